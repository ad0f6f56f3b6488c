"""Send the entries of split nodes to their children."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.backends.tiling import place_tiles, tiles_of
from histree_kernels.cpu.partition import collect_tiles, divide_tiles
from histree_kernels.cpu.refine import Dataset
from histree_kernels.records import Array, Sample, n_rows_of

_TILE_ROWS = 1 << 16
_DIVIDE_COST, _COLLECT_COST = 1.5, 0.3  # nanoseconds a row


def partition(nodes: Array, splits: Array, data: Dataset, spare: Sample, workers: Workers) -> Array:
    """Reorder each node's entries, and return its two children, not yet described."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    workers.run(
        lambda part, sides: divide_tiles(tiles[part], splits, *data, spare, sides),
        _DIVIDE_COST * n_rows_of(tiles),
        lambda: np.empty(256, np.uint8),
    )
    children = place_tiles(tiles, nodes)
    workers.run(
        lambda part, _: collect_tiles(tiles[part], spare, data.sample),
        _COLLECT_COST * n_rows_of(tiles),
        lambda: None,
    )
    return children
