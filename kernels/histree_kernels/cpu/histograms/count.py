"""Count a range of entries over a group of features, in scratch that stays in the cache.

Each class has a plane of counters, so that all of a row's additions fall in one.
"""

from typing import Any, NamedTuple

import numpy as np

from histree_kernels.cpu.columns import LOOK_AHEAD
from histree_kernels.cpu.jit.compilation import helper, inline, spliced
from histree_kernels.cpu.jit.intrinsics import add_vector, prefetch, stay_scalar
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.statistics.blocks import BLOCK_ROWS, block_workspace, quantise_block
from histree_kernels.records import (
    Array,
    Bins,
    Int,
    Record,
    Sample,
    SplitParams,
    bin_bytes,
    bin_layout,
)

GROUP_BYTES, MOST_FEATURES = 768 << 10, 64
_STRIDE = (
    272  # bins from one feature to the next; with 256, their first bins would evict each other
)
# The features are any, or a run, or so few that their codes are kept. Regression adds a flag.
_LISTED, _RUN, _KEPT, _REGRESSION = np.array([0, 1, 2, 4])


@by_reference
class CountWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    counters: Array  # (channels, features x _STRIDE), or the transpose of that for regression
    amounts: Array
    kept: Array  # (features, entries): the codes that were counted; no rows if none are kept


def group_size(n_features: int, params: SplitParams) -> int:
    """Return how many features one pass over the rows counts."""
    most = min(max(GROUP_BYTES // (_STRIDE * bin_bytes(params)), 1), MOST_FEATURES)
    return -(-n_features // -(-n_features // most))


def count_workspace(n_features: int, params: SplitParams, n_kept: int = 0) -> CountWorkspace:
    """Allocate a CountWorkspace from the start of a cache line, so that no bin straddles two."""
    (n_channels, counter), n_bins = bin_layout(params), (n_features | 1) * _STRIDE
    buffer = np.empty(n_bins * bin_bytes(params) + 64, np.uint8)
    counters = buffer[-buffer.ctypes.data % 64 :][: len(buffer) - 64].view(counter)
    kept = np.empty((n_features if n_kept else 0, (n_kept + 64) | 64), np.uint8)
    shape = (n_channels, n_bins) if params.n_classes else (n_bins, n_channels)
    return CountWorkspace(counters.reshape(shape), block_workspace(), kept)


@spliced
def counted(place: int, n_bins: int, sample: Sample, workspace: CountWorkspace) -> Array:
    """Return the (bins, channels) histogram at a place in the group."""
    first = place * _STRIDE
    if len(sample.labels):
        return workspace.counters[:, first : first + n_bins].T
    return workspace.counters[first : first + n_bins]


@inline
def _add(counters: Array, place: int, amounts: Any, is_regression: bool) -> None:
    if is_regression:
        add_vector(counters, place * 4, amounts)
    else:
        add_vector(counters, place + amounts[0], (amounts[2],))


@inline
def _count_rows(
    rows: Array,
    kept: Array,
    features: Array,
    by_row: Array,
    first: int,
    workspace: CountWorkspace,
    way: int,
) -> None:
    """Count a staged block, which the rest of the rows follow. `way` must be a constant."""
    counters, amounts, is_regression = workspace.counters, workspace.amounts, way & _REGRESSION > 0
    low, high, width = np.int64(features[0]), np.int64(features[-1]), by_row.shape[1]
    for i in range(min(len(rows), BLOCK_ROWS)):
        later = np.int64(rows[np.uintp(min(i + LOOK_AHEAD, len(rows) - 1))]) * width
        prefetch(by_row, later + low)
        prefetch(by_row, later + high)
        codes, moment = by_row[rows[i]], amounts[1, i]
        added = (
            moment if is_regression else moment * counters.shape[1],
            1,
            amounts[0, i],
            amounts[2, i],
        )
        if way & _RUN:
            for j in range(len(features)):
                _add(counters, first + j * _STRIDE + codes[np.uintp(low + j)], added, is_regression)
        else:
            for j in range(len(features)):
                stay_scalar()
                code = codes[features[j]]
                if way & _KEPT:
                    kept[j, i] = code
                _add(counters, first + j * _STRIDE + code, added, is_regression)


@helper
def _count_block(
    rows: Array,
    kept: Array,
    features: Array,
    by_row: Array,
    first: int,
    workspace: CountWorkspace,
    way: int,
) -> None:
    """Give each way of counting a loop of its own."""
    if way == _RUN:
        _count_rows(rows, kept, features, by_row, first, workspace, _RUN)
    elif way == _KEPT:
        _count_rows(rows, kept, features, by_row, first, workspace, _KEPT)
    elif way == _LISTED:
        _count_rows(rows, kept, features, by_row, first, workspace, _LISTED)
    elif way == _RUN | _REGRESSION:
        _count_rows(rows, kept, features, by_row, first, workspace, _RUN | _REGRESSION)
    else:
        _count_rows(rows, kept, features, by_row, first, workspace, way & _KEPT | _REGRESSION)


@helper
def count_group(
    node: Record,
    entries: tuple[int, int],
    features: Array,
    place: Int,
    sample: Sample,
    bins: Bins,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Count a range of entries, with the scale of `node`, over rising features from `place` on.

    If the SplitParams are unweighted but the Sample is not, a row counts as many times as its
    weight.
    """
    counters, first = workspace.counters, place * _STRIDE
    for j in range(len(features)):
        start, n_bins = (
            first + j * _STRIDE,
            bins.offsets[features[j] + 1] - bins.offsets[features[j]],
        )
        if params.n_classes:
            for channel in range(len(counters)):
                plane = counters[channel][start:]
                for code in range(n_bins):
                    plane[code] = 0
        else:
            for code in range(n_bins):
                for channel in range(4):
                    counters[np.uintp(start + code), channel] = 0
    is_run = np.int64(features[-1]) - np.int64(features[0]) == len(features) - 1
    way = _KEPT if len(workspace.kept) else _RUN if is_run else _LISTED
    way |= 0 if params.n_classes else _REGRESSION
    for start in range(entries[0], entries[1], BLOCK_ROWS):
        rows, kept = sample.rows[start : entries[1]], workspace.kept[place:, start - entries[0] :]
        n_rows = min(BLOCK_ROWS, len(rows))
        quantise_block(node, start, n_rows, sample, workspace.amounts)
        _count_block(rows, kept, features, bins.by_row, first, workspace, way)
        if params.n_classes and params.is_weighted:  # the rows themselves go in one more plane
            for i in range(n_rows):
                workspace.amounts[0, i], workspace.amounts[1, i] = 1, params.n_classes
            _count_block(rows, kept, features, bins.by_row, first, workspace, way)
