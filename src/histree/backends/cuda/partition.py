"""Send the entries of split nodes to their children."""

import numpy as np

from histree.backends.tiling import place_tiles, tiles_of
from histree_kernels.cuda.launcher import download, empty, launch, upload
from histree_kernels.cuda.records import BLOCK, Dataset
from histree_kernels.records import Array

_TILE_ROWS = 4096


def partition(nodes: Array, splits: Array, data: Dataset) -> Array:
    """Reorder each node's entries, and return its two children, not yet described."""
    tiles, n_entries = tiles_of(nodes, _TILE_ROWS), len(data.rows)
    sides, n_left = empty(n_entries, np.uint8), empty(len(tiles), np.int64)
    launch("mark_sides", len(tiles), BLOCK, tiles, splits, data, sides, n_left)
    tiles["n_left"] = download(n_left)
    children = place_tiles(tiles, nodes)
    placed, rows = upload(tiles), empty(n_entries, np.uint32)
    weights = None if data.weights is None else empty(n_entries, np.float64)
    launch("scatter_entries", len(tiles), BLOCK, placed, sides, data, rows, weights)
    launch("collect_entries", len(tiles), BLOCK, placed, rows, weights, data)
    return children
