"""Count the words of boosted rows; see histree_kernels/boosting.py."""

from typing import Any, NamedTuple

import numpy as np

from histree.backends.cuda.batch import first_tiles
from histree_kernels.boosting import GRADIENT_SUM, N_CODES, POSITIVE_SUM
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import upload_together, zeros
from histree_kernels.cuda.records import (
    BOOST_TILE_ROWS,
    COUNT_THREADS,
    ENTRY_RANGE,
    VECTOR_CODES,
    BoostData,
    Buffer,
    Dataset,
    DeviceArray,
    Tiling,
)
from histree_kernels.cuda.runtime import filling_blocks
from histree_kernels.records import Array

_LEAST_TILE_ROWS = 2048  # enough to repay a block's clearing and adding up of its counters
_COUNTER_BYTES = 3 * 4 * VECTOR_CODES * N_CODES


class Tiles(NamedTuple):
    """Ranges of entries, cut into tiles."""

    n_tiles: int
    tiling: Tiling
    ranges: Buffer  # ENTRY_RANGE


def cut_into_tiles(starts: Array, sizes: Array, n_wanted: int) -> Tiles:
    """Cut some ranges into about so many tiles."""
    ranges = np.empty(len(starts), ENTRY_RANGE)
    ranges["start"], ranges["stop"] = starts, starts + sizes
    tile_rows = min(max(int(sizes.sum()) // max(n_wanted, 1), _LEAST_TILE_ROWS), BOOST_TILE_ROWS)
    firsts = first_tiles(sizes, tile_rows)
    firsts_there, ranges_there = upload_together(firsts, ranges)
    return Tiles(int(firsts[-1]), Tiling(firsts_there, len(ranges), tile_rows), ranges_there)


def count_words(
    starts: Array, sizes: Array, data: Dataset, rows: BoostData, setup: Any, shape: tuple[int, int]
) -> DeviceArray:
    """Return a histogram of (channels, bins) for each range of entries."""
    n_groups = -(-data.n_features // VECTOR_CODES)
    n_tiles, *tiles = cut_into_tiles(starts, sizes, filling_blocks(COUNT_THREADS) // n_groups)
    histograms = zeros(len(starts) * shape[0] * shape[1], np.uint64)
    for channel in range(GRADIENT_SUM, shape[0], POSITIVE_SUM):
        inputs = *tiles, data, rows, setup, channel, shape[0], histograms
        launch(
            "count_words", n_tiles * n_groups, COUNT_THREADS, *inputs, shared_bytes=_COUNTER_BYTES
        )
    return histograms.view(np.int64).reshape(len(starts), *shape)
