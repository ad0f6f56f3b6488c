"""Sum the rows of nodes by the categories of some features."""

import numpy as np

from histree.backends.tiling import tiles_of
from histree_kernels.cuda.launcher import download, launch, zeros
from histree_kernels.cuda.records import BLOCK, WARP, Dataset
from histree_kernels.records import Array, SplitParams, n_channels, n_rows_of

_TILE_ROWS = 8192


def sum_categories(
    jobs: Array, nodes: Array, data: Dataset, params: SplitParams
) -> tuple[Array, Array]:
    """Run CATEGORY_JOBs."""
    size = jobs["stop"][-1]
    tiles = tiles_of(nodes[jobs["node"]], _TILE_ROWS)
    categories = zeros(size, np.int32)
    sums = zeros(size * n_channels(params), np.uint64)
    n_threads = WARP if n_rows_of(tiles).max() <= WARP else BLOCK
    launch(
        "sum_by_category", len(tiles), n_threads, tiles, jobs, nodes, data, params, categories, sums
    )
    return download(categories), download(sums).view(np.int64).reshape(size, -1)
