"""Find the group with which another has the largest p, without a test of every pair.

Groups whose positions lie far apart must have a high statistic. So a nominal feature's groups are
lined up by position, and a search goes outwards only until none that is left can win.
"""

import math

import numpy as np

from histree_kernels.cpu.chaid.statistics import compare_pair, has_freedom, log_p_of
from histree_kernels.cpu.chaid.workspace import (
    ENLARGING,
    F_TEST,
    GONE,
    NOBODY,
    MergeWorkspace,
)
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.records import MOMENTS, WEIGHT, Array, Int

_DROPPED_BITS = 20  # of the 52 in a mantissa
_MARGIN = 1.0 + 1e-6  # on a limit, for all that rounding


@inline
def rounded(log_p: float) -> float:
    """Round to about nine digits, so that the order of a sum does not decide a tie."""
    bits = reinterpret(log_p, np.int64) + (1 << _DROPPED_BITS - 1)
    return reinterpret(bits >> _DROPPED_BITS << _DROPPED_BITS, np.float64)


@inline
def _link(lower: Int, higher: Int, groups: Array) -> None:
    if lower != NOBODY:
        groups[lower].higher = higher
    if higher != NOBODY:
        groups[higher].lower = lower


@helper
def line_up(sums: Array, work: MergeWorkspace) -> int:
    """Fill `work.order` and give each group its neighbours. Return the number of groups."""
    state = work.states[0]
    state.lightest = np.inf
    n_groups = 0
    for g in range(state.n_lined):
        if work.groups[g].born != GONE:
            work.positions[n_groups] = work.groups[g].position + 0.0
            work.order[n_groups] = g
            state.lightest = min(state.lightest, float(sums[g, WEIGHT]))
            n_groups += 1
    if not state.is_ordinal:
        sort_by_value(work.positions[:n_groups], work.order[:n_groups], work.sorting)
    for i in range(n_groups):
        group = work.groups[work.order[i]]
        group.lower = np.int64(work.order[i - 1]) if i > 0 else NOBODY
        group.higher = np.int64(work.order[i + 1]) if i + 1 < n_groups else NOBODY
    return n_groups


@helper
def close_ranks(kept: Int, absorbed: Int, work: MergeWorkspace) -> None:
    """After a merge, take one group out of the line, and move the other to its new position."""
    state = work.states[0]
    groups = work.groups
    if absorbed < state.n_lined:
        _link(groups[absorbed].lower, groups[absorbed].higher, groups)
    if state.is_ordinal:
        return
    lower = groups[kept].lower
    higher = groups[kept].higher
    _link(lower, higher, groups)
    while higher != NOBODY and groups[higher].position < groups[kept].position:
        lower = higher
        higher = groups[higher].higher
    while lower != NOBODY and groups[lower].position > groups[kept].position:
        higher = lower
        lower = groups[lower].lower
    _link(lower, kept, groups)
    _link(kept, higher, groups)


@helper
def _consider(g: Int, other: Int, sums: Array, work: MergeWorkspace) -> None:
    """Make another group the partner, if it is the best so far.

    While MERGING, a pair is left to the younger of the two, so that it is tested only once.
    """
    state = work.states[0]
    group = work.groups[g]
    if other == NOBODY or (state.step != ENLARGING and work.groups[other].born > group.born):
        return
    tested = compare_pair(g, other, sums, work)
    df = int(tested.df)
    if tested.statistic > work.limits[df]:  # which spares most of the p-values
        return
    log_p = rounded(log_p_of(tested))
    if state.test != F_TEST:
        work.limits[df] = min(work.limits[df], _MARGIN * tested.statistic)
    is_first = group.partner == NOBODY or other < group.partner
    if log_p > group.priority or (log_p == group.priority and is_first):
        group.partner = other
        group.priority = log_p
        if state.test == F_TEST:  # no t distribution has heavier tails than Cauchy's
            t = _MARGIN / math.tan(math.exp(log_p) * math.pi / 2) + 1e-15
            work.limits[df] = t * t


@inline
def _steepness(weight: float, work: MergeWorkspace) -> float:
    """Return the least statistic of a group and any other, over the square of their distance.

    The sum of squares between two groups is distance**2 x the product of their weights, over their
    sum. Chi-square is at least 4 times that, since scores from 0 to 1 vary by at most 1/4.
    """
    state = work.states[0]
    both = weight + state.lightest
    between = weight * state.lightest / both
    if state.test != F_TEST:
        return 4.0 * between * state.unit
    if not has_freedom(both, 2, state):
        return 0.0
    return between * (state.unit - 2.0 / both) / state.variance


@inline
def _most_df(work: MergeWorkspace) -> int:
    """Return the most degrees of freedom of a pair. At a given statistic, fewer give a lower p."""
    if work.states[0].test == F_TEST:
        return 1
    n_classes = 0
    for k in range(MOMENTS, len(work.total)):
        stay_scalar()
        n_classes += work.total[k] > 0
    return n_classes - 1


@helper
def find_partner(g: Int, sums: Array, work: MergeWorkspace) -> None:
    """Fill a group's `partner`, and its `priority` with their log p. The first wins a tie."""
    state = work.states[0]
    groups = work.groups
    group = groups[g]
    group.partner = NOBODY
    group.priority = -np.inf
    for df in range(len(work.limits)):
        work.limits[df] = np.inf
    if g == state.n_lined:  # the missing values of an ordinal feature may join any group
        for other in range(g):
            if groups[other].born != GONE:
                _consider(g, other, sums, work)
        return
    lower = group.lower
    higher = group.higher
    if state.is_ordinal:
        _consider(g, lower, sums, work)
        _consider(g, higher, sums, work)
        if len(sums) > state.n_lined and groups[state.n_lined].born != GONE:
            _consider(g, state.n_lined, sums, work)
        return
    steepness = _steepness(float(sums[g, WEIGHT]), work)
    most_df = _most_df(work)
    while lower != NOBODY or higher != NOBODY:
        below = np.inf if lower == NOBODY else group.position - groups[lower].position
        above = np.inf if higher == NOBODY else groups[higher].position - group.position
        distance = min(below, above)
        if steepness * distance * distance > work.limits[most_df]:
            return
        state.effort += 1
        if below <= above:
            _consider(g, lower, sums, work)
            lower = groups[lower].lower
        else:
            _consider(g, higher, sums, work)
            higher = groups[higher].higher
