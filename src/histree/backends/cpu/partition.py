"""Send the entries of split nodes to their children."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.backends.tiling import place_tiles, tiles_of
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.partition.binary import collect_tiles, divide_tiles, divide_workspace
from histree_kernels.cpu.partition.routing import route_entries, scatter_entries
from histree_kernels.records import Array, Routing, Sample, n_rows_of

_TILE_ROWS = 1 << 16
_DIVIDE_COST = 1.5
_ROUTE_COST = 5.0
_COLLECT_COST = 0.3  # nanoseconds a row


def partition(nodes: Array, splits: Array, data: Dataset, spare: Sample, workers: Workers) -> Array:
    """Reorder each node's entries, and return its two children, which lack statistics."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    order = np.argsort(splits["feature"][tiles["node"]], kind="stable")  # its codes stay cached
    by_feature = tiles[order]
    workers.run(
        lambda part, workspace: divide_tiles(by_feature[part], nodes, splits, data, workspace),
        _DIVIDE_COST * n_rows_of(by_feature),
        lambda: divide_workspace(spare),
    )
    tiles[order] = by_feature
    children = place_tiles(tiles, nodes)
    _collect(tiles, spare, data.sample, workers)
    return children


def route(
    nodes: Array,
    routing: Routing,
    ranks: Array,
    data: tuple[Array, Sample, Array],
    workers: Workers,
) -> Array:
    """Return each child's totals. `data` is the columns, the Sample and the branches."""
    columns, sample, branches = data
    routes = routing.routes
    totals = np.zeros((routes["n_children"].sum(), 3), np.int64)
    shared = routing, columns, sample, ranks, branches, totals
    workers.run(
        lambda part, _: route_entries(nodes[part], routes[part], *shared),
        _ROUTE_COST * n_rows_of(nodes),
        lambda: None,
    )
    return totals


def scatter(
    nodes: Array,
    routes: Array,
    shares: Array,
    children: Array,
    entries: tuple[Array, Sample, Sample],
    workers: Workers,
) -> None:
    """Move routed entries to the children. `entries` is the branches, the Sample and its spare."""
    branches, sample, spare = entries
    cursors = children["start"].copy()
    shared = branches, shares, cursors, sample, spare
    workers.run(
        lambda part, _: scatter_entries(nodes[part], routes[part], *shared),
        _ROUTE_COST * n_rows_of(nodes),
        lambda: None,
    )
    tiles = tiles_of(children, _TILE_ROWS)
    tiles["n_left"], tiles["left_to"] = n_rows_of(tiles), tiles["start"]
    _collect(tiles, spare, sample, workers)


def _collect(tiles: Array, spare: Sample, sample: Sample, workers: Workers) -> None:
    workers.run(
        lambda part, _: collect_tiles(tiles[part], spare, sample),
        _COLLECT_COST * n_rows_of(tiles),
        lambda: None,
    )
