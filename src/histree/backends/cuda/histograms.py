"""Count the histograms of a batch."""

import numpy as np

from histree.backends.tiling import tile_jobs
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.records import BLOCK, HISTOGRAM_WORDS, Dataset, DeviceArray, Records
from histree_kernels.records import Array, SplitParams, bin_bytes

_TILE_ROWS = 1 << 15  # enough to repay a block's adding its counters to the stored ones


def feature_groups(offsets: Array, params: SplitParams) -> Array:
    """Return the bounds of runs of features that fit in shared memory, or are one feature long."""
    most_bins = 4 * HISTOGRAM_WORDS // bin_bytes(params)
    bounds = [0]
    while (first := bounds[-1]) < len(offsets) - 1:
        stop = int(np.searchsorted(offsets, offsets[first] + most_bins, side="right")) - 1
        bounds.append(min(max(stop, first + 1), first + BLOCK))
    return np.array(bounds)


def count(
    jobs: Array,
    nodes: Records,
    data: Dataset,
    params: SplitParams,
    groups: Array,
    histograms: DeviceArray,
) -> None:
    """Run COUNT_JOBs over all features, on `histograms` of shape (slots, bins, channels)."""
    fresh = jobs["add_to"][jobs["add_to"] >= 0]
    slot_words = histograms.nbytes // len(histograms) // 4
    n_blocks = blocks_for(len(fresh) * slot_words)
    launch("clear_histograms", n_blocks, BLOCK, fresh, len(fresh), slot_words, histograms)
    tiles = tile_jobs(jobs, _TILE_ROWS)
    n_groups = len(groups) - 1
    shared = nodes, data, params, histograms
    launch("count_histograms", len(tiles) * n_groups, BLOCK, tiles, groups, n_groups, *shared)
