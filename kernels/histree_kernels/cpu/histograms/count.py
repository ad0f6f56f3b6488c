"""Count a range of entries over a group of features, in scratch that stays in the cache.

The plain loop is: for each row, for each feature, add the row to the bin of its code. For classes
there is a plane of counters for each, so that all of a row's additions fall in one. For targets a
bin's four counters lie together, and take one vector addition.
"""

from typing import Any, NamedTuple

import numpy as np

from histree_kernels.cpu.columns import LOOK_AHEAD
from histree_kernels.cpu.histograms.counters import Counters, counters_of
from histree_kernels.cpu.jit import by_reference, helper, inline, specialised, subroutine
from histree_kernels.cpu.jit.intrinsics import add_vector, prefetch, stay_scalar
from histree_kernels.cpu.statistics.rows import BLOCK_ROWS, RowBlock, quantise_block, row_block
from histree_kernels.records import (
    Array,
    Bins,
    ByteMatrix,
    Int,
    Node,
    Sample,
    SplitParams,
    Uint32s,
    bin_bytes,
    bin_layout,
)

GROUP_BYTES = 768 << 10  # of counters; about a core's second cache
MOST_FEATURES = 64  # in a group: a cache line of codes
FEATURE_STRIDE = 272  # bins from one feature to the next; with 256, they would evict each other
# How a loop finds its codes: by a list of features, as one run, or by a list while it keeps them.
_LISTED, _RUN, _KEPT = np.arange(3)


@by_reference
class CountWorkspace(NamedTuple):
    """One thread's scratch arrays. The feature at place p has the bins from p x FEATURE_STRIDE."""

    counters: Counters
    block: RowBlock  # the entries in hand
    kept: ByteMatrix  # (features, entries): the codes that were counted; no rows if none are kept


def group_size(n_features: int, params: SplitParams) -> int:
    """Return how many features one pass over the rows counts. The groups are about equal."""
    most = min(max(GROUP_BYTES // (FEATURE_STRIDE * bin_bytes(params)), 1), MOST_FEATURES)
    n_groups = -(-n_features // most)
    return -(-n_features // n_groups)


def count_workspace(n_features: int, params: SplitParams, n_kept: int = 0) -> CountWorkspace:
    """Allocate a CountWorkspace from the start of a cache line, so that no bin straddles two."""
    n_channels, counter = bin_layout(params)
    n_bins = (n_features | 1) * FEATURE_STRIDE  # odd, so that the planes spread over the cache
    buffer = np.empty(n_bins * bin_bytes(params) + 64, np.uint8)
    aligned = buffer[-buffer.ctypes.data % 64 :][: len(buffer) - 64].view(counter)
    if params.criterion.is_regression:
        counters = counters_of(aligned.reshape(n_bins, n_channels))
    else:
        counters = counters_of(aligned.reshape(n_channels, n_bins), is_by_channel=True)
    # `find_codes` reads up to 63 bytes past the last entry.
    kept = np.empty((n_features if n_kept else 0, (n_kept + 64) | 64), np.uint8)
    return CountWorkspace(counters, row_block(), kept)


@inline
def _class_terms(block: RowBlock, i: int, plane_size: int, params: SplitParams) -> Any:
    return block.labels[i] * plane_size, (block.weights[i],)


@inline
def _target_terms(block: RowBlock, i: int, plane_size: int, params: SplitParams) -> Any:
    return 0, (block.moments[i], 1, block.weights[i], block.squares[i])


# Return where a row's counters of bin 0 begin, and what it adds to them.
_terms = specialised(lambda criterion: _target_terms if criterion.is_regression else _class_terms)


@inline
def _count_rows(
    counters: Array,
    rows: Array,
    kept: Array,
    features: Array,
    by_row: Array,
    first: int,
    params: SplitParams,
    workspace: CountWorkspace,
    way: Int,
) -> None:
    """Count the block in hand, which the rest of `rows` follow. `way` must be a constant."""
    low, high = np.int64(features[0]), np.int64(features[-1])
    width = by_row.shape[1]
    for i in range(min(len(rows), BLOCK_ROWS)):
        later = np.int64(rows[np.uintp(min(i + LOOK_AHEAD, len(rows) - 1))]) * width
        prefetch(by_row, later + low)
        prefetch(by_row, later + high)
        codes = by_row[rows[i]]
        plane, terms = _terms(workspace.block, i, workspace.counters.channel_stride, params)
        if way == _RUN:
            for j in range(len(features)):
                own_bin = first + j * FEATURE_STRIDE + codes[np.uintp(low + j)]
                add_vector(counters, plane + own_bin * len(terms), terms)
        else:
            for j in range(len(features)):
                stay_scalar()
                code = codes[features[j]]
                if way == _KEPT:
                    kept[j, i] = code
                own_bin = first + j * FEATURE_STRIDE + code
                add_vector(counters, plane + own_bin * len(terms), terms)


@helper
def _count_block(
    counters: Array,
    rows: Array,
    kept: Array,
    features: Array,
    by_row: Array,
    first: int,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Give each way of finding the codes a loop of its own."""
    if len(workspace.kept):
        _count_rows(counters, rows, kept, features, by_row, first, params, workspace, _KEPT)
    elif np.int64(features[-1]) - np.int64(features[0]) == len(features) - 1:
        _count_rows(counters, rows, kept, features, by_row, first, params, workspace, _RUN)
    else:
        _count_rows(counters, rows, kept, features, by_row, first, params, workspace, _LISTED)


@inline
def _count_targets(
    rows: Array,
    kept: Array,
    features: Array,
    by_row: Array,
    first: int,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    _count_block(workspace.counters.wide, rows, kept, features, by_row, first, params, workspace)


@inline
def _count_classes(
    rows: Array,
    kept: Array,
    features: Array,
    by_row: Array,
    first: int,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    counters = workspace.counters
    if not params.is_weighted:
        _count_block(counters.narrow, rows, kept, features, by_row, first, params, workspace)
        return
    _count_block(counters.wide, rows, kept, features, by_row, first, params, workspace)
    # The rows themselves go in one more plane, as a last class in which each weighs 1.
    for i in range(min(len(rows), BLOCK_ROWS)):
        workspace.block.weights[i] = 1
        workspace.block.labels[i] = params.n_classes
    _count_block(counters.wide, rows, kept, features, by_row, first, params, workspace)


_count = specialised(
    lambda criterion: _count_targets if criterion.is_regression else _count_classes
)


@inline
def _clear_bins(first: int, n_bins: int, params: SplitParams, counters: Counters) -> None:
    if params.criterion.is_regression:
        wide = counters.wide[4 * first :]
        for i in range(4 * n_bins):
            wide[i] = 0
        return
    for channel in range(params.n_classes + params.is_weighted):
        start = first + channel * counters.channel_stride
        if params.is_weighted:
            wide = counters.wide[start:]
            for code in range(n_bins):
                wide[code] = 0
        else:
            narrow = counters.narrow[start:]
            for code in range(n_bins):
                narrow[code] = 0


@subroutine
def count_group(
    node: Node,
    start: int,
    stop: int,
    features: Uint32s,
    place: int,
    sample: Sample,
    bins: Bins,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Count entries start:stop, with the scale of `node`, over rising features from `place` on.

    If the parameters are unweighted but the Sample is not, a row counts as often as its weight.
    """
    first = place * FEATURE_STRIDE
    for j in range(len(features)):
        n_bins = bins.offsets[features[j] + 1] - bins.offsets[features[j]]
        _clear_bins(first + j * FEATURE_STRIDE, n_bins, params, workspace.counters)
    for block_start in range(start, stop, BLOCK_ROWS):
        rows = sample.rows[block_start:stop]
        kept = workspace.kept[place:, block_start - start :]
        n_rows = min(BLOCK_ROWS, len(rows))
        quantise_block(node, block_start, n_rows, sample, params, workspace.block)
        _count(rows, kept, features, bins.by_row, first, params, workspace)
