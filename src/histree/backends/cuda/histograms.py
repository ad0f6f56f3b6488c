"""Count the histograms of a batch."""

from dataclasses import replace

import numpy as np

from histree.backends.cuda.batch import first_tiles, prefix_sums
from histree.backends.primitives import jobs_for
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import empty, upload_together
from histree_kernels.cuda.records import (
    BLOCK,
    COUNT_THREADS,
    NARROW_COUNT_THREADS,
    WARP,
    Batch,
    Dataset,
    DeviceArray,
    Quantised,
    Tiling,
)
from histree_kernels.cuda.runtime import gpu_limits
from histree_kernels.records import Array, SplitParams, bin_layout, n_rows_of

_LEAST_TILE_ROWS = 4096  # enough to repay a block's adding its counters to the stored ones
_BLOCKS_PER_SM = 8  # several waves of them, so that the last leaves little of the GPU idle
_MOST_GROUP_FEATURES = 32  # one for each bank of shared memory
_CLEARED_WORDS = 16 * BLOCK  # by one block


def threads_for_bins(data: Dataset) -> int:
    """Return the size of a block that has a thread for each bin of any feature."""
    return data.most_bins + -data.most_bins % WARP


def count_own_rows(
    nodes: Array, batch: Batch, data: Dataset, params: SplitParams, n_bins: int
) -> Batch:
    """Return the Batch with a new histogram of so many bins for each node, with no subtraction."""
    width, counter = bin_layout(params)
    width += params.criterion.counts_branches  # see histograms/layout.cuh
    histograms = empty(len(nodes) * n_bins * width, counter).reshape(len(nodes), n_bins, width)
    return count(jobs_for(nodes), np.arange(len(nodes)), histograms, batch, data, params)


def count(
    jobs: Array,
    slots: Array,
    histograms: DeviceArray,
    batch: Batch,
    data: Dataset,
    params: SplitParams,
) -> Batch:
    """Run COUNT_JOBs on some histograms, and return the Batch with those and its nodes' slots."""
    n_counted = batch.n_searched if batch.has_drawn_only else data.n_features
    limits = gpu_limits()
    n_planes = _count_planes(params)
    feature_bytes = 4 * n_planes * data.most_bins
    group_size = _group_size(n_counted, limits.shared_bytes // feature_bytes, batch.has_drawn_only)
    if group_size == 0:  # so the counts go straight to global memory
        group_size = min(n_counted, _MOST_GROUP_FEATURES)
        n_planes = feature_bytes = 0
    n_groups = -(-n_counted // group_size)

    sizes = n_rows_of(jobs)
    first_entries = prefix_sums(sizes)
    n_entries = int(first_entries[-1])
    tile_rows = max(n_entries * n_groups // (_BLOCKS_PER_SM * limits.n_sms), _LEAST_TILE_ROWS)
    firsts = first_tiles(sizes, tile_rows)
    jobs_there, firsts_there, entries_there, slots_there = upload_together(
        jobs, firsts, first_entries, slots
    )
    batch = replace(batch, slots=slots_there, histograms=histograms)

    slot_words = histograms.nbytes // len(histograms) // 4
    n_parts = -(-slot_words // _CLEARED_WORDS)
    launch("clear_histograms", len(jobs) * n_parts, BLOCK, jobs_there, n_parts, slot_words, batch)
    is_regression = params.criterion.is_regression
    entries = Quantised(
        firsts=entries_there,
        output=0,
        labels=None if is_regression else empty(n_entries, np.uint16),
        weights=empty(n_entries, np.int64) if params.is_weighted else None,
        moments=empty(n_entries, np.int64) if is_regression else None,
        squares=empty(n_entries, np.int64) if is_regression else None,
    )
    shared = batch, data, params
    for output in range(params.n_outputs):
        entries = replace(entries, output=output) if output else entries
        launch(
            "quantise_entries",
            blocks_for(n_entries),
            BLOCK,
            jobs_there,
            len(jobs),
            *shared,
            entries,
        )
        launch(
            "count_weighted" if params.is_weighted else "count_unweighted",
            int(firsts[-1]) * n_groups,
            COUNT_THREADS if is_regression or params.is_weighted else NARROW_COUNT_THREADS,
            *(jobs_there, Tiling(firsts_there, len(jobs), tile_rows), entries),
            *(*shared, group_size, n_planes),
            shared_bytes=group_size * feature_bytes,
        )
    return batch


def _count_planes(params: SplitParams) -> int:
    """Return the words of shared memory that a bin takes; see histograms/count.cu."""
    if params.criterion.is_regression:
        return 7 if params.is_weighted else 5
    n_labels = params.n_classes // params.n_outputs + params.criterion.counts_branches
    return 2 * n_labels + 1 if params.is_weighted else n_labels


def _group_size(n_features: int, n_fitting: int, is_scattered: bool) -> int:
    """Return how many features one block counts, or 0 if its shared memory has room for none."""
    most = min(n_fitting, _MOST_GROUP_FEATURES)
    if most == 0:
        return 0
    if is_scattered:
        n_groups = -(-n_features // most)
        return -(-n_features // n_groups)
    # A power of two keeps each group's vector loads aligned.
    return 1 << min(most.bit_length() - 1, (n_features - 1).bit_length())
