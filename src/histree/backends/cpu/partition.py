"""Send the entries of split nodes to their children."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.backends.tiling import tile_ranges
from histree_kernels.cpu.partition import collect_tiles, divide_tiles, make_children
from histree_kernels.cpu.refine import Dataset
from histree_kernels.records import TILE, Array, Sample, n_rows_of

_TILE_ROWS = 1 << 16
_DIVIDE_COST, _COLLECT_COST = 1.5, 0.3  # nanoseconds a row


def partition(nodes: Array, splits: Array, data: Dataset, spare: Sample, workers: Workers) -> Array:
    """Reorder each node's entries, and return its two children, not yet described."""
    owners, starts, stops = tile_ranges(nodes["start"], nodes["stop"], _TILE_ROWS)
    tiles = np.empty(len(owners), TILE)
    tiles["node"], tiles["start"], tiles["stop"] = owners, starts, stops
    workers.run(
        lambda part, sides: divide_tiles(tiles[part], splits, *data, spare, sides),
        _DIVIDE_COST * n_rows_of(tiles),
        lambda: np.empty(256, np.uint8),
    )

    n_left, firsts = tiles["n_left"], np.searchsorted(owners, np.arange(len(nodes)))
    left_before = np.cumsum(n_left) - n_left
    left_before -= left_before[firsts][owners]
    middles = nodes["start"] + np.add.reduceat(n_left, firsts)
    tiles["left_to"] = nodes["start"][owners] + left_before
    tiles["right_to"] = middles[owners] + starts - tiles["left_to"]
    workers.run(
        lambda part, _: collect_tiles(tiles[part], spare, data.sample),
        _COLLECT_COST * n_rows_of(tiles),
        lambda: None,
    )
    children = np.repeat(nodes, 2)
    make_children(children, middles)
    return children
