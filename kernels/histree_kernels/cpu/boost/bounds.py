"""The exact search's first half: bound the gain inside each bin.

The rows of a bin can add to the left sum of gradients anything between the sum of their negative
ones and that of their positive ones. With the hessians that makes a box. The gain is convex, so it
is highest at a corner. A bin is *open* if that reaches the *incumbent*: the best gain at any edge.
"""

import numpy as np

from histree_kernels.boosting import (
    GRADIENT_SUM,
    HESSIAN_SUM,
    POSITIVE_SUM,
    ROW_COUNT,
)
from histree_kernels.cpu.boost.gains import (
    ROUNDING,
    Judge,
    Sums,
    free_gain,
    held_value,
    in_bin,
    in_missing_bin,
    judge_of,
    least_gain,
)
from histree_kernels.cpu.boost.growth import NO_NODE, Growth
from histree_kernels.cpu.jit import helper, inline, subroutine
from histree_kernels.records import (
    Array,
    Bools,
    Float64Matrix,
)


@helper
def find_incumbents(growth: Growth) -> None:
    """Fill the incumbent of each node that has been searched at the edges."""
    for place in range(2 * growth.progress[0].n_steps):
        position = growth.steps[place >> 1, place & 1]
        if position != NO_NODE:
            best = least_gain(growth.nodes[position])
            for cut in growth.cuts[place]:
                best = max(best, cut.gain)
            growth.incumbents[place] = best


@inline
def _most_worth(low: float, high: float, hessian: float, judge: Judge) -> float:
    return max(-low * held_value(low, hessian, judge), -high * held_value(high, hessian, judge))


@inline
def _bound(
    is_held: bool, low: float, high: float, light: float, heavy: float, judge: Judge
) -> float:
    """Bound the gain of the cuts whose left sums lie in a box."""
    if is_held:  # the gain is not convex then, but each side's worth is highest at a corner
        left = _most_worth(low, high, light, judge)
        others = judge.gradient - high, judge.gradient - low
        right = _most_worth(others[0], others[1], judge.hessian - heavy, judge)
        return left + right - judge.worth + ROUNDING * (abs(left) + abs(right))
    at_low = max(free_gain(low, light, judge), free_gain(low, heavy, judge))
    at_high = max(free_gain(high, light, judge), free_gain(high, heavy, judge))
    return max(at_low, at_high) * (1 + ROUNDING)


@inline
def _may_reach(
    is_held: bool, before: Sums, after: Sums, extra: Sums, least: float, judge: Judge
) -> bool:
    """Tell whether a bin may hold such a cut, from the cumulative sums on its two sides."""
    rise = after[POSITIVE_SUM] - before[POSITIVE_SUM]
    low = after[GRADIENT_SUM] - rise + extra[GRADIENT_SUM]
    high = before[GRADIENT_SUM] + rise + extra[GRADIENT_SUM]
    light = max(before[HESSIAN_SUM] + extra[HESSIAN_SUM], judge.min_hessian)
    heavy = min(after[HESSIAN_SUM] + extra[HESSIAN_SUM], judge.hessian - judge.min_hessian)
    may_hold_cut = (after[ROW_COUNT] > before[ROW_COUNT]) & (light <= heavy)
    may_hold_cut &= after[ROW_COUNT] + extra[ROW_COUNT] >= judge.min_rows
    may_hold_cut &= judge.n_rows - (before[ROW_COUNT] + extra[ROW_COUNT]) >= judge.min_rows
    return may_hold_cut & (_bound(is_held, low, high, light, heavy, judge) >= least)


@inline
def _mark(
    is_held: bool,
    histogram: Array,
    first: int,
    has_extra: bool,
    least: float,
    judge: Judge,
    is_open: Array,
) -> None:
    """Open the bins whose bound reaches `least`, with the missing rows on the left or not."""
    stop = first + len(is_open) + 1
    gradients, hessians = histogram[GRADIENT_SUM][first:stop], histogram[HESSIAN_SUM][first:stop]
    counts, positives = histogram[ROW_COUNT][first:stop], histogram[POSITIVE_SUM][first:stop]
    extra = (
        in_missing_bin(gradients) * has_extra,
        in_missing_bin(hessians) * has_extra,
        in_missing_bin(counts) * has_extra,
    )
    after = gradients[0], hessians[0], counts[0], positives[0]
    is_open[0] |= _may_reach(is_held, (0.0, 0.0, 0.0, 0.0), after, extra, least, judge)
    for j in range(len(is_open) - 1):
        before = gradients[j], hessians[j], counts[j], positives[j]
        after = gradients[j + 1], hessians[j + 1], counts[j + 1], positives[j + 1]
        is_open[j + 1] |= _may_reach(is_held, before, after, extra, least, judge)


@subroutine
def mark_open(
    place: int, feature: int, histogram: Float64Matrix, first: int, growth: Growth, is_open: Bools
) -> None:
    """Fill `is_open` for the bins of a cumulative histogram from `first` on. The missing follow."""
    node = growth.nodes[growth.steps[place >> 1, place & 1]]
    judge = judge_of(node, feature, growth)
    least = growth.incumbents[place] - 2 * ROUNDING * abs(judge.worth)
    for code in range(len(is_open)):
        is_open[code] = False
    n_missing = in_missing_bin(histogram[ROW_COUNT][first : first + len(is_open) + 1])
    for has_extra in range(1 + (n_missing > 0)):
        if node.lowest > -np.inf or node.highest < np.inf:
            _mark(True, histogram, first, has_extra > 0, least, judge, is_open)
        else:
            _mark(False, histogram, first, has_extra > 0, least, judge, is_open)


@subroutine
def open_bins(place: int, feature: int, growth: Growth, is_open: Bools, is_wanted: Bools) -> int:
    """Mark a feature's open bins, and those whose rows are wanted, since they are also mixed.

    Return the number of those rows, or -1 if no bin is open.
    """
    features = growth.features
    position = growth.steps[place >> 1, place & 1]
    if position == NO_NODE or features.is_categorical[feature]:
        return -1
    if not growth.is_allowed[place, features.owners[feature]]:
        return -1
    first, stop = features.offsets[feature], features.offsets[feature + 1]
    histogram = growth.pool[growth.nodes[position].slot]
    counts = histogram[ROW_COUNT][first:stop]
    mark_open(place, feature, histogram, first, growth, is_open[: stop - first - 1])
    growth.cuts[place, feature].gain = 0.0  # if it was the best, the sweep finds it again
    for code in range(len(is_wanted)):
        is_wanted[code] = False
    n_items = -1
    for code in range(stop - first - 1):
        if is_open[code]:
            is_wanted[code] = features.is_mixed[first + code]
            n_items = max(n_items, 0) + int(in_bin(counts, code)) * is_wanted[code]
    return n_items
