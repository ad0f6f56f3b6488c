"""Bound the statistic of one group and any of many others, so that most pairs need no test.

Groups whose positions lie far apart must have a high statistic. So a nominal feature's groups are
sorted by position, and a binary tree of BOXes sums up ever longer runs of them. Merged groups lie
close together, so the one that is kept can stay in its place.
"""

import numpy as np

from histree_kernels.cpu.chaid.statistics import has_freedom
from histree_kernels.cpu.chaid.workspace import F_TEST, GONE, Boxes, MergeWorkspace
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.records import ROWS, WEIGHT, Array, Int, Record


@helper
def sort_groups(n_rows: Int, work: MergeWorkspace) -> int:
    """Fill `work.positions` and `work.order`, and return the number of groups."""
    n_groups = 0
    for g in range(n_rows):
        if work.groups[g].born != GONE:
            work.positions[n_groups] = work.groups[g].position + 0.0
            work.order[n_groups] = g
            n_groups += 1
    sort_by_value(work.positions[:n_groups], work.order[:n_groups], work.sorting)
    return n_groups


@inline
def _enclose_group(g: Int, sums: Array, work: MergeWorkspace) -> None:
    group = work.groups[g]
    box = work.boxes[group.place]
    is_gone = group.born == GONE
    box.lowest = np.inf if is_gone else group.position
    box.highest = -np.inf if is_gone else group.position
    box.lightest = np.inf if is_gone else float(sums[g, WEIGHT])
    # A spread that rounding has hidden must not make the bound infinite.
    error = max(group.error, sums[g, ROWS] * work.states[0].square_unit)
    box.variance = 0.0 if is_gone else error / sums[g, WEIGHT]
    box.first = GONE if is_gone else g
    box.born = group.born


@inline
def _enclose_boxes(place: Int, boxes: Boxes) -> None:
    box = boxes[place]
    left = boxes[2 * place]
    right = boxes[2 * place + 1]
    box.lowest = min(left.lowest, right.lowest)
    box.highest = max(left.highest, right.highest)
    box.lightest = min(left.lightest, right.lightest)
    box.variance = max(left.variance, right.variance)
    box.first = min(left.first, right.first)
    box.born = min(left.born, right.born)


@helper
def build_boxes(sums: Array, work: MergeWorkspace) -> None:
    """Make the tree of the present groups."""
    n_groups = sort_groups(len(sums), work)
    work.states[0].n_boxed = n_groups
    for i in range(n_groups):
        g = np.int64(work.order[i])
        work.groups[g].place = n_groups + i
        _enclose_group(g, sums, work)
    for place in range(n_groups - 1, 0, -1):
        _enclose_boxes(place, work.boxes)


@helper
def refit_boxes(g: Int, sums: Array, work: MergeWorkspace) -> None:
    """Take note that a group has grown or gone."""
    _enclose_group(g, sums, work)
    place = work.groups[g].place >> 1
    while place > 0:
        _enclose_boxes(place, work.boxes)
        place >>= 1


@inline
def distance_between(own: Record, box: Record) -> float:
    """Return how far a group, given by its own box, lies from those in another."""
    return max(box.lowest - own.lowest, own.lowest - box.highest, 0.0)


@inline
def least_statistic(own: Record, box: Record, state: Record) -> float:
    """Bound the statistic of a group and any in a box.

    The sum of squares between two groups is their distance**2 x the product of their weights, over
    their sum. Chi-square is at least 4 times that, as scores from 0 to 1 vary by at most 1/4.
    """
    both = own.lightest + box.lightest
    between = distance_between(own, box) ** 2 * own.lightest * box.lightest / both
    if state.test != F_TEST:
        return 4.0 * between * state.unit
    if between == 0.0 or not has_freedom(both, 2, state):
        return 0.0
    return between * (state.unit - 2.0 / both) / max(own.variance, box.variance)
