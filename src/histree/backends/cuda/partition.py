"""Send the entries of split nodes to their children."""

from dataclasses import replace

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes, put_on_device
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import download, empty, upload, upload_together, zeros
from histree_kernels.cuda.records import BLOCK, WARP, Buffer, Dataset, DeviceArray
from histree_kernels.records import Array, Routing


def partition(
    nodes: DeviceNodes,
    context: Context,
    progress: Buffer,
    winners: Buffer,
    listed: Buffer | None,
    children: Buffer,
) -> None:
    """Reorder the entries of each node that has a winner, and write its two children."""
    data, params, _ = context
    n_entries = len(data.rows)
    tiled = nodes.tiling, nodes.batch
    sides = empty(n_entries, np.uint8)
    n_left = empty(nodes.n_tiles, np.int64)
    spare = _spare(data, n_entries)
    launch("mark_sides", nodes.n_tiles, BLOCK, *tiled, data, winners, listed, sides, n_left)
    least_gain = params.min_gain
    launch(
        "make_children",
        len(nodes.sizes),
        WARP,
        *tiled,
        least_gain,
        progress,
        winners,
        n_left,
        children,
    )
    launch("scatter_entries", nodes.n_tiles, BLOCK, *tiled, data, children, sides, n_left, *spare)
    launch("collect_entries", nodes.n_tiles, BLOCK, *tiled, data, winners, *spare)


def route(nodes: DeviceNodes, routing: Routing, ranks: Array, data: Dataset) -> Array:
    """Fill `data.branches`, and return each child's totals."""
    totals = zeros(3 * routing.routes["n_children"].sum(), np.uint64)
    routed = Routing(*upload_together(*routing)), ranks if len(ranks) else None, totals
    launch("route_entries", nodes.n_tiles, BLOCK, nodes.tiling, nodes.batch, data, *routed)
    return download(totals).view(np.int64).reshape(-1, 3)


def scatter(
    nodes: DeviceNodes, routes: Array, shares: Array, children: Array, data: Dataset
) -> Dataset:
    """Move routed entries to the children, and return the Dataset, which may have had to grow."""
    size = int(children["stop"].max())
    cursors = upload(children["start"].astype(np.uint64))
    spare = _spare(data, size)
    tiled = nodes.tiling, nodes.batch, data
    launch("spread_entries", nodes.n_tiles, BLOCK, *tiled, routes, shares, cursors, *spare)
    if size > (n_entries := len(data.rows)):
        rows, weights = _spare(data, size + size // 4)
        rows[:n_entries] = data.rows
        weights[:n_entries] = data.weights
        data = replace(data, rows=rows, weights=weights, branches=None)
    filled = put_on_device(children, data.n_features)
    launch(
        "collect_entries", filled.n_tiles, BLOCK, filled.tiling, filled.batch, data, None, *spare
    )
    return data


def _spare(data: Dataset, size: int) -> tuple[DeviceArray, DeviceArray]:
    return empty(size, np.uint32), None if data.weights is None else empty(size, np.float64)
