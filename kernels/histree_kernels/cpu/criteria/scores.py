"""The score of a cut: the one formula for each criterion that every winner is chosen by.

A score is the drop in weight x impurity, in a node's integer units. The order of the arithmetic
is part of the definition, since every device must round alike.
"""

import numpy as np

from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.intrinsics import reinterpret, stay_scalar
from histree_kernels.cpu.statistics.quantise import weight_unit
from histree_kernels.logarithm import (
    SQRT_HALF,
    TABLE_LIMIT,
    TABLE_UNIT,
    log2_near_one,
)
from histree_kernels.records import (
    GINI,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Int,
    Record,
    SplitParams,
)

_log2_near_one = inline(log2_near_one)
_SQRT_HALF_BITS = int(np.float64(SQRT_HALF).view(np.int64))
_TWO_TO_52_BITS = int(np.float64(2.0**52).view(np.int64))


@inline
def log2(value: float) -> float:
    """Return log2 of a positive number, and something finite for 0. It has no branches."""
    bits = reinterpret(value, np.int64)
    biased = np.int64(np.uint64(bits - _SQRT_HALF_BITS + (1023 << 52)) >> np.uint64(52))
    mantissa = reinterpret(bits - ((biased - 1023) << 52), np.float64)
    # AVX2 cannot convert an int64, so the exponent is planted in the mantissa of 2**52.
    exponent = reinterpret(_TWO_TO_52_BITS + biased, np.float64) - (2.0**52 + 1023)
    return exponent + _log2_near_one(mantissa)


@inline
def xlogx(value: float) -> float:
    """Return x log2 x, which is 0 at 0."""
    return value * log2(value)


@inline
def first_scored_moment(params: SplitParams) -> int:
    """Return 1 for two-class Gini, whose classes have equal terms, and otherwise 0."""
    return 1 if params.criterion == GINI and params.n_classes == 2 else 0


@inline
def imbalance(left: Int, total: int, left_weight: float, right_weight: float) -> float:
    """Return the gap between the two sides' means of one moment, times both weights."""
    return float(left) * right_weight - float(total - left) * left_weight


@inline
def tabulated_terms(left: int, total: int, logs: Array) -> int:
    """Return x log2 x summed over both sides, in units of TABLE_UNIT."""
    return logs[np.uintp(left)] + logs[np.uintp(total - left)]


@inline
def tabulated_change(left: int, total: int, logs: Array) -> int:
    """Return what cutting a weight in two adds to its x log2 x, in units of TABLE_UNIT."""
    return tabulated_terms(left, total, logs) - logs[np.uintp(total)]


@inline
def _change(left: int, total: int) -> float:
    return xlogx(float(left)) + xlogx(float(total - left)) - xlogx(float(total))


@helper
def entropy_score(left: Array, total: Array, logs: Array) -> float:
    """Return `cut_score` for entropy."""
    if total[WEIGHT] <= TABLE_LIMIT:
        fixed = -tabulated_change(left[WEIGHT], total[WEIGHT], logs)
        for k in range(MOMENTS, len(total)):
            stay_scalar()
            fixed += tabulated_change(left[k], total[k], logs)
        return max(fixed * TABLE_UNIT, 0.0)
    score = 0.0
    for k in range(MOMENTS, len(total)):
        if 0 < left[k] < total[k]:
            score += _change(left[k], total[k])
    return max(score - _change(left[WEIGHT], total[WEIGHT]), 0.0)


@helper
def squared_error_score(left: Array, total: Array, params: SplitParams) -> float:
    """Return `cut_score` for squared error, or for Gini, which is that of one-hot labels."""
    left_weight, right_weight = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
    squares = 0.0
    for k in range(MOMENTS + first_scored_moment(params), len(total)):
        stay_scalar()
        gap = imbalance(left[k], total[k], left_weight, right_weight)
        squares += gap * gap
    # A single division keeps true ties tied.
    return squares / (left_weight * right_weight * float(total[WEIGHT]))


@inline
def cut_score(left: Array, total: Array, params: SplitParams, logs: Array | None) -> float:
    """Score the cut that leaves the sums `left` on one side, out of the node's `total`."""
    if logs is None:
        return squared_error_score(left, total, params)
    return entropy_score(left, total, logs)


@inline
def is_allowed(
    left_rows: int, left_weight: int, total: Array, node: Record, params: SplitParams
) -> bool:
    """Tell whether both sides of a cut are large enough to be leaves."""
    if min(left_rows, total[ROWS] - left_rows) < params.min_leaf_rows:
        return False
    if params.min_leaf_weight == 0.0:
        return True
    lighter = min(left_weight, total[WEIGHT] - left_weight)
    return lighter * weight_unit(node) >= params.min_leaf_weight


@inline
def midpoint(low: float, high: float) -> float:
    """Return the threshold between neighbouring values, with low <= threshold < high.

    If `high` is NaN the cut parts the known values from the missing, and that is infinity.
    """
    if np.isnan(high):
        return np.inf
    middle = low / 2 + high / 2
    return (middle if low <= middle < high else low) + 0.0
