"""Send the entries of split nodes to their children."""

import numpy as np

from histree.backends.tiling import place_tiles, tiles_of
from histree_kernels.cuda.launcher import download, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, Dataset, DeviceArray
from histree_kernels.records import Array, Routing

_TILE_ROWS = 4096


def partition(nodes: Array, splits: Array, data: Dataset) -> Array:
    """Reorder each node's entries, and return its two children, which lack statistics."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    n_entries = len(data.rows)
    sides = empty(n_entries, np.uint8)
    n_left = empty(len(tiles), np.int64)
    launch("mark_sides", len(tiles), BLOCK, tiles, splits, data, sides, n_left)
    tiles["n_left"] = download(n_left)
    children = place_tiles(tiles, nodes)
    placed = upload(tiles)
    rows, weights = _spare(data, n_entries)
    launch("scatter_entries", len(tiles), BLOCK, placed, sides, data, rows, weights)
    launch("collect_entries", len(tiles), BLOCK, placed, rows, weights, data)
    return children


def route(nodes: Array, routing: Routing, ranks: Array, data: Dataset) -> Array:
    """Fill `data.branches`, and return each child's totals."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    totals = zeros(3 * routing.routes["n_children"].sum(), "u8")
    routing = Routing(*map(upload, routing))
    launch(
        "route_entries",
        len(tiles),
        BLOCK,
        tiles,
        nodes,
        routing,
        data,
        ranks if len(ranks) else None,
        totals,
    )
    return download(totals).view(np.int64).reshape(-1, 3)


def scatter(nodes: Array, routes: Array, shares: Array, children: Array, data: Dataset) -> Dataset:
    """Move routed entries to the children, and return the Dataset, which may have had to grow."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    size = int(children["stop"].max())
    cursors = upload(children["start"].astype(np.uint64))
    spare = _spare(data, size)
    launch("spread_entries", len(tiles), BLOCK, tiles, routes, data, shares, cursors, *spare)
    if size > (n_entries := len(data.rows)):
        rows, weights = _spare(data, size + size // 4)
        rows[:n_entries] = data.rows
        weights[:n_entries] = data.weights
        data = data._replace(rows=rows, weights=weights, branches=None)
    tiles = tiles_of(children, _TILE_ROWS)
    launch("collect_entries", len(tiles), BLOCK, tiles, *spare, data)
    return data


def _spare(data: Dataset, size: int) -> tuple[DeviceArray, DeviceArray]:
    return empty(size, np.uint32), None if data.weights is None else empty(size, np.float64)
