"""Find the group with which another has the largest p."""

import math

import numpy as np

from histree_kernels.cpu.chaid.boxes import (
    build_boxes,
    distance_between,
    least_statistic,
    refit_boxes,
)
from histree_kernels.cpu.chaid.statistics import compare_pair, log_p_of
from histree_kernels.cpu.chaid.tails import log_f_tail
from histree_kernels.cpu.chaid.workspace import (
    F_TEST,
    GONE,
    MERGING,
    NOBODY,
    Groups,
    MergeWorkspace,
)
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.records import MOMENTS, Array, Int, Record

_DROPPED_BITS = 20  # of the 52 in a mantissa
_MARGIN = 1.0 + 1e-6  # on a limit, for all that rounding


@inline
def rounded(log_p: float) -> float:
    """Round to about nine digits, so that the order of a sum does not decide a tie."""
    bits = reinterpret(log_p, np.int64) + (1 << _DROPPED_BITS - 1)
    return reinterpret(bits >> _DROPPED_BITS << _DROPPED_BITS, np.float64)


@helper
def line_up(sums: Array, work: MergeWorkspace) -> None:
    """Prepare the present groups for searches: give them neighbours, or else boxes."""
    if not work.states[0].is_ordinal:
        build_boxes(sums, work)
        return
    lower = NOBODY
    for g in range(work.states[0].n_lined):
        if work.groups[g].born != GONE:
            _link(lower, g, work.groups)
            work.groups[g].higher = NOBODY
            lower = g


@helper
def close_ranks(kept: Int, absorbed: Int, sums: Array, work: MergeWorkspace) -> None:
    """Bring up to date, after a merge, what `line_up` has made."""
    if not work.states[0].is_ordinal:
        refit_boxes(kept, sums, work)
        refit_boxes(absorbed, sums, work)
    elif absorbed < work.states[0].n_lined:
        _link(kept, work.groups[absorbed].higher, work.groups)


@inline
def _link(lower: Int, higher: Int, groups: Groups) -> None:
    if lower != NOBODY:
        groups[lower].higher = higher
    if higher != NOBODY:
        groups[higher].lower = lower


@inline
def _is_left_to_others(born: Int, group: Record, state: Record) -> bool:
    """While MERGING, a pair is left to the younger of the two, so that it is tested only once."""
    return born == GONE or (state.step == MERGING and born > group.born)


@inline
def _would_win(log_p: float, other: Int, group: Record) -> bool:
    return log_p > group.priority or (log_p == group.priority and other < group.partner)


@helper
def _consider(g: Int, other: Int, sums: Array, work: MergeWorkspace) -> None:
    """Make another group the partner, if it is the best so far."""
    state = work.states[0]
    group = work.groups[g]
    if other == NOBODY or _is_left_to_others(work.groups[other].born, group, state):
        return
    tested = compare_pair(g, other, sums, work)
    df = int(tested.df)
    if tested.statistic > work.limits[df]:  # which spares most of the p-values
        return
    log_p = rounded(log_p_of(tested))
    if state.test != F_TEST:
        work.limits[df] = min(work.limits[df], _MARGIN * tested.statistic)
    if _would_win(log_p, other, group):
        group.partner = other
        group.priority = log_p
        if state.test == F_TEST:  # no t distribution has heavier tails than Cauchy's
            t = _MARGIN / math.tan(math.exp(log_p) * math.pi / 2) + 1e-15
            work.limits[df] = t * t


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
def _may_hold_partner(box: Record, group: Record, most_df: Int, work: MergeWorkspace) -> bool:
    state = work.states[0]
    own = work.boxes[group.place]
    state.effort += 1
    if _is_left_to_others(box.born, group, state):
        return False
    least = least_statistic(own, box, state)
    if least > work.limits[most_df]:
        return False
    if state.test != F_TEST or least <= 1.0:
        return True
    # The limit on F is loose where p is small. No pair has fewer degrees of freedom than this.
    df_within = (own.lightest + box.lightest) * state.unit - 2.0
    return _would_win(rounded(log_f_tail(least / _MARGIN, 1.0, df_within)), box.first, group)


@helper
def _search_boxes(g: Int, sums: Array, work: MergeWorkspace) -> None:
    """Consider the groups that may win, from the nearest outwards."""
    group = work.groups[g]
    boxes = work.boxes
    own = boxes[group.place]
    most_df = _most_df(work)
    pending = work.pending
    n_pending = 0
    ancestor = group.place
    while n_pending or ancestor > 1:
        if n_pending:
            n_pending -= 1
            place = pending[n_pending]
        else:
            place = ancestor ^ 1
            ancestor >>= 1
        if not _may_hold_partner(boxes[place], group, most_df, work):
            continue
        if place >= work.states[0].n_boxed:
            _consider(g, boxes[place].first, sums, work)
            continue
        left = 2 * place
        nearer = left + (
            distance_between(own, boxes[left]) > distance_between(own, boxes[left + 1])
        )
        pending[n_pending] = nearer ^ 1
        pending[n_pending + 1] = nearer
        n_pending += 2


@helper
def find_partner(g: Int, log_p_to_beat: float, sums: Array, work: MergeWorkspace) -> None:
    """Fill a group's `partner`, and its `priority` with their log p. The first wins a tie.

    While ENLARGING, one that only equals `log_p_to_beat` will do.
    """
    state = work.states[0]
    group = work.groups[g]
    group.partner = NOBODY if state.step == MERGING else GONE
    group.priority = log_p_to_beat
    for df in range(len(work.limits)):
        work.limits[df] = np.inf
    if not state.is_ordinal:
        _search_boxes(g, sums, work)
    elif g == state.n_lined:  # the missing values may join any group
        for other in range(g):
            _consider(g, other, sums, work)
    else:
        _consider(g, group.lower, sums, work)
        _consider(g, group.higher, sums, work)
        if len(sums) > state.n_lined:
            _consider(g, state.n_lined, sums, work)
