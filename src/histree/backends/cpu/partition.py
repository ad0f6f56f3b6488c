"""Send the entries of split nodes to their children."""

from typing import NamedTuple

import numpy as np

from histree.backends.tiling import place_tiles, tiles_of
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.binary import collect_tiles, divide_tiles, divide_workspace
from histree_kernels.cpu.partition.routing import route_entries, scatter_entries
from histree_kernels.cpu.partition.sides import side_workspace
from histree_kernels.records import Array, Bins, Routing, Sample, n_rows_of

_TILE_ROWS = 1 << 16
_DIVIDE_COST = 1.5
_ROUTE_COST = 5.0
_COLLECT_COST = 0.3  # nanoseconds a row


def partition(
    nodes: Array, splits: Array, categories: Array, data: Dataset, spare: Sample, workers: Workers
) -> Array:
    """Reorder each node's entries, and return its two children, which lack statistics."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    order = np.argsort(splits["feature"][tiles["node"]], kind="stable")  # its codes stay cached
    by_feature = tiles.take(order)
    workers.run(
        lambda part, workspace: divide_tiles(
            by_feature[part], nodes, splits, categories, data, workspace
        ),
        _DIVIDE_COST * n_rows_of(by_feature),
        lambda: divide_workspace(spare, side_workspace(int(data.n_categories.max()))),
    )
    tiles["n_left"][order] = by_feature["n_left"]
    children = place_tiles(tiles, nodes)
    _collect(tiles, spare, data.sample, workers)
    return children


class Routed(NamedTuple):
    """The tiles of some nodes, each as a node with children of its own."""

    tiles: Array  # NODE
    routes: Array  # of those
    owners: Array  # the position of each one's node
    children: Array  # for each child of a tile, the position of that child among the nodes'
    totals: Array  # for each child of a tile, a row of what `Backend.route` returns

    def node_totals(self) -> Array:
        """Return the same for each child of a node."""
        totals = np.zeros((self.children.max() + 1, 3), np.int64)
        np.add.at(totals, self.children, self.totals)
        return totals


def route(
    nodes: Array,
    routing: Routing,
    ranks: Array,
    columns: Array,
    bins: Bins,
    entries: tuple[Sample, Array],
    workers: Workers,
) -> Routed:
    """Fill each entry's branch. `entries` is the Sample and the branches; `bins` may be empty."""
    sample, branches = entries
    ranges = tiles_of(nodes, _TILE_ROWS, keeps_empty=True)
    owners = ranges["node"]
    tiles = nodes.take(owners)
    tiles["start"], tiles["stop"] = ranges["start"], ranges["stop"]
    routes = routing.routes[owners]
    n_children = routes["n_children"]
    firsts = np.cumsum(n_children) - n_children
    children = np.repeat(routes["first_child"] - firsts, n_children) + np.arange(n_children.sum())
    routes["first_child"] = firsts
    totals = np.zeros((len(children), 3), np.int64)

    def find(part: slice, _: None) -> None:
        own, span = _own_children(routes[part])
        found = padded_zeros(totals[span].shape, np.int64)
        route_entries(tiles[part], own, routing, columns, bins, sample, ranks, branches, found)
        totals[span] = found

    workers.run(find, _ROUTE_COST * n_rows_of(tiles), lambda: None)
    return Routed(tiles, routes, owners, children, totals)


def scatter(
    routed: Routed,
    missing_branches: Array,
    shares: Array,
    children: Array,
    entries: tuple[Array, Sample, Sample],
    workers: Workers,
) -> None:
    """Move routed entries to the children. `entries` is the branches, the Sample and its spare."""
    branches, sample, spare = entries
    tiles = routed.tiles
    routes = routed.routes.copy()
    routes["missing_branch"] = missing_branches[routed.owners]
    shares = shares[routed.children]
    sizes = routed.totals[:, 0]
    n_undecided = n_rows_of(tiles) - np.add.reduceat(sizes, routes["first_child"])
    sizes = sizes + np.repeat(n_undecided, routes["n_children"]) * (shares > 0)
    # Each child takes the entries of its tiles in turn.
    order = np.argsort(routed.children, kind="stable")
    child_sizes = n_rows_of(children)
    gaps = children["start"] - (np.cumsum(child_sizes) - child_sizes)
    cursors = np.empty_like(sizes)
    cursors[order] = np.cumsum(sizes[order]) - sizes[order] + gaps[routed.children[order]]

    def move(part: slice, _: None) -> None:
        own, span = _own_children(routes[part])
        own_cursors = padded_zeros(cursors[span].shape, np.int64)
        own_cursors[:] = cursors[span]
        scatter_entries(tiles[part], own, branches, shares[span], own_cursors, sample, spare)

    workers.run(move, _ROUTE_COST * n_rows_of(tiles), lambda: None)
    moved = tiles_of(children, _TILE_ROWS)
    moved["n_left"], moved["left_to"] = n_rows_of(moved), moved["start"]
    _collect(moved, spare, sample, workers)


def _own_children(routes: Array) -> tuple[Array, slice]:
    """Number some routes' children from 0, so that a thread can count them in its own memory."""
    own = routes.copy()
    first = int(own["first_child"][0])
    own["first_child"] -= first
    return own, slice(first, first + int(own["n_children"].sum()))


def _collect(tiles: Array, spare: Sample, sample: Sample, workers: Workers) -> None:
    workers.run(
        lambda part, _: collect_tiles(tiles[part], spare, sample),
        _COLLECT_COST * n_rows_of(tiles),
        lambda: None,
    )
