"""Merge two groups, undo merges, and merge at once all that no test can tell apart."""

import numpy as np

from histree_kernels.cpu.chaid.boxes import sort_groups
from histree_kernels.cpu.chaid.partners import rounded
from histree_kernels.cpu.chaid.queue import put_last
from histree_kernels.cpu.chaid.statistics import (
    compare_pair,
    conclude,
    describe,
    has_freedom,
    log_p_of,
    term_of,
)
from histree_kernels.cpu.chaid.workspace import F_TEST, GONE, MergeWorkspace
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.statistics.rows import add_sums
from histree_kernels.records import WEIGHT, Array, Int


@helper
def merge(
    kept: Int, absorbed: Int, is_staged: bool | np.bool_, sums: Array, work: MergeWorkspace
) -> None:
    """Add a group to an earlier one. If `is_staged`, see whether all groups now differ most."""
    state = work.states[0]
    groups = work.groups
    if is_staged:
        state.signal -= term_of(kept, work.total, sums, work)
        state.signal -= term_of(absorbed, work.total, sums, work)
        state.error -= groups[kept].error + groups[absorbed].error
    add_sums(sums[kept], sums[absorbed], 1)
    describe(kept, sums, work)
    work.absorbed[state.n_merges] = absorbed
    state.n_merges += 1
    state.n_groups -= 1
    groups[kept].born = state.n_merges
    groups[absorbed].born = GONE
    groups[absorbed].joined = kept
    put_last(absorbed, work)
    if is_staged:
        state.signal += term_of(kept, work.total, sums, work)
        state.error += groups[kept].error
        tested = conclude(state.signal, state.error, state.n_groups, work.total, state)
        log_p = rounded(log_p_of(tested))
        if log_p < state.best_log_p:
            state.best_log_p = log_p
            state.best_merges = state.n_merges


@helper
def undo_merges(n_kept: Int, sums: Array, work: MergeWorkspace) -> None:
    """Go back to the groups that the first merges left. They must then be lined up again."""
    state = work.states[0]
    while state.n_merges > n_kept:
        state.n_merges -= 1
        state.n_groups += 1
        absorbed = work.absorbed[state.n_merges]
        kept = work.groups[absorbed].joined
        add_sums(sums[kept], sums[absorbed], -1)
        describe(kept, sums, work)
        work.groups[absorbed].born = -absorbed


@inline
def _first_at(position: float, n_sorted: Int, work: MergeWorkspace) -> int:
    """Return the first place among the sorted positions that is not below one."""
    low = 0
    high = n_sorted
    while low < high:
        middle = (low + high) >> 1
        if work.positions[middle] < position:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _next_twin(g: Int, place: Int, n_sorted: Int, sums: Array, work: MergeWorkspace) -> Int:
    """Return the first sorted place, from one on, of a later group that is just like another.

    Return `n_sorted` if there is none. The sort is stable, so equal groups are in their own order.
    """
    while place < n_sorted and work.positions[place] == work.groups[g].position:
        other = np.int64(work.order[place])
        is_open = other > g and work.groups[other].born != GONE
        if is_open and compare_pair(g, other, sums, work).statistic == 0.0:
            return place
        place += 1
    return n_sorted


@helper
def merge_twins(is_staged: bool, sums: Array, work: MergeWorkspace) -> None:
    """Merge a nominal feature's pairs that have a p of 1, the first pair first.

    These have the same shares or mean or, in an F test, are single rows. They would be the first to
    merge anyway. But an ID column has little else, and its ties would defeat `find_partner`.
    """
    state = work.states[0]
    groups = work.groups
    n_rows = len(sums)
    n_sorted = sort_groups(n_rows, work)
    single = 0  # no group between the one in hand and this is too light for a test
    for g in range(n_rows):
        if groups[g].born == GONE:
            continue
        place = _first_at(groups[g].position, n_sorted, work)
        while state.n_groups > 2:
            place = _next_twin(g, place, n_sorted, sums, work)
            twin = np.int64(work.order[place]) if place < n_sorted else n_rows
            single = max(single, g + 1)
            if state.test == F_TEST and _is_single(g, sums, work):
                while single < n_rows and not _is_single(single, sums, work):
                    single += 1
                if single < twin:
                    merge(g, single, is_staged, sums, work)
                    place = _first_at(groups[g].position, n_sorted, work)
                    continue
            if twin == n_rows:
                break
            merge(g, twin, is_staged, sums, work)


@inline
def _is_single(g: Int, sums: Array, work: MergeWorkspace) -> bool:
    """Tell whether a group is there, and so light that two like it could not be tested."""
    return work.groups[g].born != GONE and not has_freedom(2.0 * sums[g, WEIGHT], 2, work.states[0])
