"""Bound the score of every allowed cut in or beside each bin of one feature."""

import numpy as np

from histree_kernels.cpu.bits import to_double
from histree_kernels.cpu.criteria.interface import bound_bins
from histree_kernels.cpu.histograms.cumulative import padded
from histree_kernels.cpu.jit import inline, subroutine
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.cpu.search.bins import FORBIDDEN, BoundWorkspace
from histree_kernels.cpu.search.monotonic import forbid_cuts
from histree_kernels.cpu.statistics.quantise import weight_step
from histree_kernels.records import BEST, NO_SCORE, ROWS, WEIGHT, Bools, Node, SplitParams

_NO_SCORE_BITS = int(np.float64(NO_SCORE).view(np.int64))


@inline
def _ordered(score: float) -> int:
    """Return an integer that orders scores. Unlike a maximum of doubles, theirs is vectorised."""
    return max(reinterpret(score, np.int64), 0) if score != FORBIDDEN else _NO_SCORE_BITS


@subroutine
def bound_feature(
    is_mixed: Bools, direction: int, node: Node, params: SplitParams, workspace: BoundWorkspace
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
            left[j] = to_double(weights[j] + extra_weight)
            right[j] = to_double(weight - weights[j] - extra_weight)
        bound_bins(n_edges, side, node, params, workspace)
        if direction:
            forbid_cuts(n_edges, side, direction, node, params, workspace)

        # The edges from `first` on leave enough on the left, and those up to `last` on the right.
        fewest = params.min_leaf_rows - side * missing[ROWS]
        most = n_rows - params.min_leaf_rows - side * missing[ROWS]
        first, last = 1, n_bins
        while first <= n_bins and (rows[first] < fewest or left[first] * unit < lightest):
            first += 1
        while last >= 0 and (rows[last] > most or right[last] * unit < lightest):
            last -= 1
        for j in range(n_bins):
            size = rows[j + 1] - rows[j]
            has_inside = (is_mixed[j] & looks_inside) & (size > 1)
            may_hold_cut = (size > 0) & (has_inside | (size < n_rows))
            may_hold_cut &= (j + 1 >= first) & (j <= last)
            ends_in_cut = may_hold_cut & (j < last)
            low = _ordered(lows[j + 1])
            high = _ordered(max(highs[j], highs[j + 1], insides[j] if has_inside else FORBIDDEN))
            high = high if may_hold_cut else _NO_SCORE_BITS
            upper_bounds[j] = max(high, upper_bounds[j]) if side else high
            lower_bound = max(lower_bound, low if ends_in_cut else _NO_SCORE_BITS)
            upper_bound = max(upper_bound, high)
    return reinterpret(lower_bound, np.float64), reinterpret(upper_bound, np.float64)
