"""Bound the score of every allowed cut in or beside each bin of one feature."""

import numpy as np

from histree_kernels.cpu.criteria.interface import bound_bins
from histree_kernels.cpu.histograms.cumulative import padded
from histree_kernels.cpu.jit import inline, subroutine
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.cpu.search.bins import BoundWorkspace
from histree_kernels.cpu.statistics.quantise import weight_step
from histree_kernels.records import BEST, NO_SCORE, ROWS, WEIGHT, Bools, Node, SplitParams

_NO_SCORE_BITS = int(np.float64(NO_SCORE).view(np.int64))


@inline
def _ordered(score: float) -> int:
    """Return an integer that orders scores. Unlike a maximum of doubles, theirs is vectorised."""
    return max(reinterpret(score, np.int64), 0)


@subroutine
def bound_feature(
    is_mixed: Bools, node: Node, params: SplitParams, workspace: BoundWorkspace
) -> tuple[float, float]:
    """Fill `workspace.upper_bounds` from `workspace.cumulative`.

    Return a score that some allowed cut reaches, and one that none exceeds.
    """
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    n_bins = len(is_mixed) - 1
    rows = sums[ROWS]
    weights = sums[WEIGHT]
    n_rows = total[ROWS]
    n_edges = padded(n_bins)
    unit = weight_step(node)
    weight = total[WEIGHT]
    lightest = params.min_leaf_weight
    looks_inside = params.splitter == BEST
    upper_bounds = workspace.upper_bits
    lower_bound = _NO_SCORE_BITS
    upper_bound = _NO_SCORE_BITS
    for side in range(2 if missing[ROWS] else 1):
        extra_weight = side * missing[WEIGHT]
        for j in range(n_edges + 1):
            left[j], right[j] = weights[j] + extra_weight, weight - weights[j] - extra_weight
        bound_bins(n_edges, side, node, params, workspace)

        fewest = params.min_leaf_rows - side * missing[ROWS]
        most = n_rows - params.min_leaf_rows - side * missing[ROWS]
        for j in range(n_bins):
            size = rows[j + 1] - rows[j]
            has_inside = (is_mixed[j] & looks_inside) & (size > 1)
            may_hold_cut = (size > 0) & (has_inside | (size < n_rows))
            may_hold_cut &= (rows[j + 1] >= fewest) & (left[j + 1] * unit >= lightest)
            may_hold_cut &= (rows[j] <= most) & (right[j] * unit >= lightest)
            ends_in_cut = may_hold_cut & (rows[j + 1] <= most) & (right[j + 1] * unit >= lightest)
            low = _ordered(lows[j + 1])
            inside = _ordered(insides[j])
            other = upper_bounds[j]
            high = max(_ordered(highs[j]), _ordered(highs[j + 1]), inside if has_inside else 0)
            high = high if may_hold_cut else _NO_SCORE_BITS
            upper_bounds[j] = max(high, other if side else _NO_SCORE_BITS)
            lower_bound = max(lower_bound, low if ends_in_cut else _NO_SCORE_BITS)
            upper_bound = max(upper_bound, high)
    return reinterpret(lower_bound, np.float64), reinterpret(upper_bound, np.float64)
