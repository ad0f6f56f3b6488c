"""Score the cuts of one round of sorted segments."""

from typing import Any

import numpy as np

from histree.backends.cuda.batch import Context
from histree.backends.cuda.segments import Sorter
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import empty
from histree_kernels.cuda.records import WARP, Batch, Buffer
from histree_kernels.cuda.runtime import filling_blocks
from histree_kernels.records import SplitParams, n_channels


def sweep_bytes(params: SplitParams) -> int:
    """Return the most that a sweep takes for each tile: two vectors of sums twice, and a score."""
    return 32 * n_channels(params) + 12


def sum_tiles(sorter: Sorter, batch: Batch, context: Context) -> tuple[Any, ...]:
    """Total the tiles before each one, and return the first arguments of a kernel that scores."""
    items = sorter.items
    shared = items, batch, context.data, context.params
    width = 2 * n_channels(context.params)
    bases = empty(sorter.capacity * width, np.int64)
    totals = empty(sorter.most_segments * width, np.int64)
    launch("sum_tiles", sorter.tile_blocks, sorter.tile_size, *shared, bases)
    n_blocks = min(sorter.most_segments * width, filling_blocks(WARP))
    launch("accumulate_tiles", n_blocks, WARP, items, context.params, bases, totals)
    return *shared, bases, totals


def pick_cuts(sorter: Sorter, batch: Batch, context: Context, candidates: Buffer) -> None:
    """Write the best CANDIDATE of each of the round's segments, at its position among all."""
    size = sorter.tile_size
    summed = sum_tiles(sorter, batch, context)
    by_tile = empty(sorter.capacity, np.float64), empty(sorter.capacity, np.int32)
    launch("score_tiles", sorter.tile_blocks, size, *summed, *by_tile)
    launch("pick_cuts", sorter.segment_blocks(size), size, *summed, *by_tile, candidates)
