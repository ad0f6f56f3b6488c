"""Score sums that were added up over the partitions of a cluster.

These read no rows, so they run on the host for every device.
"""

import numpy as np

from histree_kernels.cpu.categories.subsets import add_sums
from histree_kernels.cpu.criteria.scores import cut_score, is_allowed, midpoint, xlogx
from histree_kernels.cpu.jit.compilation import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import Sweep, clear, offer
from histree_kernels.cpu.statistics.quantise import gain_of
from histree_kernels.records import (
    BIN_ROWS,
    BIN_WEIGHT,
    MISSING_UNSEEN,
    MOMENTS,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    SplitParams,
)


@inline
def _bin_size(histogram: Array, code: int, params: SplitParams) -> tuple[int, int]:
    """Return the rows and the weight in a bin of one feature's (bins, channels) histogram."""
    counters = histogram[np.uintp(code)]
    if params.n_classes == 0:
        return counters[BIN_ROWS], counters[BIN_WEIGHT]
    weight = 0
    for k in range(params.n_classes):
        stay_scalar()
        weight += counters[k]
    return (counters[np.uintp(params.n_classes)] if params.is_weighted else weight), weight


@helper
def _add_bin(sums: Array, histogram: Array, code: int, params: SplitParams) -> None:
    """Add a bin to a sums vector."""
    rows, weight = _bin_size(histogram, code, params)
    sums[ROWS] += rows
    sums[WEIGHT] += weight
    for k in range(len(sums) - MOMENTS):
        stay_scalar()
        sums[MOMENTS + k] += histogram[code, k]


@helper
def _sum_bins(total: Array, histogram: Array, params: SplitParams) -> None:
    """Total one feature's histogram, which gives the node's sums."""
    clear(total)
    for code in range(len(histogram)):
        _add_bin(total, histogram, code, params)


@kernel
def sweep_open_bins(
    nodes: Array,
    feature: int,
    bins: tuple[Array, Array, Array, Array],
    tallies: tuple[Array, Array],
    params: SplitParams,
    splits: Array,
    sweep: Sweep,
) -> None:
    """Fill one SPLIT of one node with the best cut in or between a feature's open bins.

    `bins` is the histogram, the edges, and which bins are open and mixed. `tallies` is the distinct
    values of those that are both, in rising order, and their sums.
    """
    (histogram, edges, is_open, is_mixed), (values, sums) = bins, tallies
    node, split, left, total = nodes[0], splits[0], sweep.left, sweep.total
    missing_code = len(histogram) - 1
    has_missing = _bin_size(histogram, missing_code, params)[0] > 0
    _sum_bins(total, histogram, params)
    split.feature, split.score = NO_FEATURE, NO_SCORE
    for side in range(1 + has_missing):
        missing = side if has_missing else MISSING_UNSEEN
        clear(left)
        if side:
            _add_bin(left, histogram, missing_code, params)
        low, follows_known, i = 0.0, False, 0
        for code in range(len(histogram)):
            rows_to_come = _bin_size(histogram, code, params)[0]
            is_known = is_open[code] if code < missing_code else side == 0
            is_tallied = code < missing_code and is_known and is_mixed[code]
            while rows_to_come > 0:
                value = values[i] if is_tallied else edges[code]
                is_cut = follows_known and is_known
                if is_cut and is_allowed(left[ROWS], left[WEIGHT], total, node, params):
                    score = cut_score(left, total, params, sweep.logs)
                    offer(split, score, feature, midpoint(low, value), missing)
                if is_tallied:
                    add_sums(left, sums[i], 1)
                    rows_to_come, i = rows_to_come - sums[i, ROWS], i + 1
                else:
                    _add_bin(left, histogram, code, params)
                    rows_to_come = 0
                low, follows_known = value, is_known
    split.gain = gain_of(split.score, node, params)


@kernel
def take_xlogx(values: Array) -> None:
    """Replace each x by x log2 x, rounded as in every kernel."""
    for i in range(len(values)):
        values[i] = xlogx(values[i])
