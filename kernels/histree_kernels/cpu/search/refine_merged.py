"""Score sums that were added up over the partitions of a cluster.

These read no rows, so they run on the host for every device.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.criteria.interface import cut_score, gain_of
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import (
    midpoint,
    missing_branch_of,
    offer,
    reset_candidate,
)
from histree_kernels.cpu.search.sweep import Sweep, allows
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SUM,
    BIN_WEIGHT,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Bools,
    Candidates,
    Float64s,
    Int64Matrix,
    Nodes,
    SplitParams,
)


class OpenBins(NamedTuple):
    """One feature of one node, by bin."""

    histogram: Int64Matrix  # (bins, channels)
    edges: Float64s  # the lower ones
    is_open: Bools  # whether its cuts are to be scored
    is_mixed: Bools  # whether it may hold a value other than its edge


@inline
def _bin_size(histogram: Array, code: int, params: SplitParams) -> tuple[int, int]:
    """Return the rows and the weight in a bin of one feature's (bins, channels) histogram."""
    counters = histogram[np.uintp(code)]
    if params.criterion.is_regression:
        return counters[BIN_ROWS], counters[BIN_WEIGHT]
    weight = 0
    for k in range(params.n_classes // params.n_outputs):
        stay_scalar()
        weight += counters[k]
    return (counters[np.uintp(params.n_classes)] if params.is_weighted else weight), weight


@helper
def _add_bin(sums: Array, histogram: Array, code: int, params: SplitParams) -> None:
    """Add a bin to a sums vector."""
    rows, weight = _bin_size(histogram, code, params)
    sums[ROWS] += rows
    sums[WEIGHT] += weight
    first = BIN_SUM if params.criterion.is_regression else 0
    for k in range(len(sums) - MOMENTS):
        stay_scalar()
        sums[MOMENTS + k] += histogram[code, first + k]


@helper
def _sum_bins(total: Array, histogram: Array, params: SplitParams) -> None:
    """Total one feature's histogram, which gives the node's sums."""
    clear(total)
    for code in range(len(histogram)):
        _add_bin(total, histogram, code, params)


@kernel
def sweep_open_bins(
    nodes: Nodes,
    feature: int,
    direction: int,
    bins: OpenBins,
    values: Float64s,
    sums: Int64Matrix,
    params: SplitParams,
    splits: Candidates,
    sweep: Sweep,
) -> None:
    """Fill one CANDIDATE of one node with the best cut in or between a feature's open bins.

    `values` has the distinct values of the bins that are both open and mixed, in rising order, and
    `sums` has the sums vector of each.
    """
    histogram, edges, is_open, is_mixed = bins
    node = nodes[0]
    split = splits[0]
    left = sweep.left
    total = sweep.total
    missing_code = len(histogram) - 1
    has_missing = _bin_size(histogram, missing_code, params)[0] > 0
    _sum_bins(total, histogram, params)
    reset_candidate(split)
    for side in range(1 + has_missing):
        missing = missing_branch_of(side, has_missing)
        clear(left)
        if side:
            _add_bin(left, histogram, missing_code, params)
        low = 0.0
        follows_known = False
        i = 0
        for code in range(len(histogram)):
            rows_to_come = _bin_size(histogram, code, params)[0]
            is_known = is_open[code] if code < missing_code else side == 0
            has_values = code < missing_code and is_known and is_mixed[code]
            while rows_to_come > 0:
                value = values[i] if has_values else edges[code]
                is_cut = follows_known and is_known
                if is_cut and allows(left, total, direction, node, params):
                    score = cut_score(left, total, node, params)
                    offer(split, score, feature, midpoint(low, value), missing)
                if has_values:
                    add_sums(left, sums[i], 1)
                    rows_to_come -= sums[i, ROWS]
                    i += 1
                else:
                    _add_bin(left, histogram, code, params)
                    rows_to_come = 0
                low = value
                follows_known = is_known
    split.gain = gain_of(split.score, node, params)
