"""C4.5's error-based pruning, in which a node's heaviest child may be raised into its place.

Rows are poured down the tree depth-first, by a loop over explicit frames that can stop and resume.
Each frame owns a range of one array of rows, and a row's weight is scaled in place on its way into
a branch and restored on its way out, so memory does not grow with the depth times the rows.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.partition.routing import branch_of, find_branches
from histree_kernels.cpu.prune.error_bounds import Bound, estimated_errors
from histree_kernels.records import (
    C45_TOLERANCE,
    NO_BRANCH,
    Array,
    Bools,
    Columns,
    Float64Matrix,
    Float64s,
    Int32s,
    Int64Matrix,
    Int64s,
    Record,
    Routing,
    Uint16s,
    Uint32s,
)

ENTER, NEXT_CHILD, AFTER_CHILD, AFTER_TRIAL = range(4)
MARGIN = 0.1 + C45_TOLERANCE  # the smaller tree wins unless it is expected to err this much more

# One visit to a node. A trial only estimates the errors of its rows in a subtree as it stands.
FRAME = np.dtype(
    [
        *((name, "i8") for name in ("node", "start", "stop", "step", "is_trial", "branch")),
        *((name, "i8") for name in ("missing_at", "n_missing", "first_total", "first_saved")),
        ("has_new_shares", "i8"),  # a trial has divided some rows, so their weights may differ
        *((name, "f8") for name in ("known_weight", "as_leaf", "below", "returned")),
    ]
)
Frames: TypeAlias = Annotated[Array, FRAME, 1]


class Terms(NamedTuple):
    """How leaves are judged."""

    bound: Bound  # on a leaf's error rate
    scale: float  # turns a weight into an integer, so that sums ignore the order of the rows
    unit: float  # the user's weight that 1 stands for in those integers
    costs: Float64Matrix  # in errors, with a row for each truth; empty if each mistake is one


class Pruning(NamedTuple):
    """The tree as it is being pruned, and the rows in flight."""

    children: Int64s  # as in Paths; raising changes them
    parents: Int64s  # as in Paths; raising changes them
    is_removed: Bools  # a node that has given way to its child
    class_weights: Int64Matrix  # (nodes, classes) integers
    n_rows: Int64s  # that reach each node
    estimates: Float64s  # of the errors of each pruned subtree
    rows: Uint32s  # each node's lie together
    spare_rows: Uint32s  # to partition those
    branches: Int32s  # by position in `rows`
    weights: Float64s  # by row
    labels: Uint16s  # by row
    saved_rows: Uint32s  # a stack of the rows that lack a value on the path, and their weights
    saved_weights: Float64s  # the whole weights of those
    branch_totals: Int64Matrix  # a stack of (rows, weight, cursor) for the path's branches
    trial_weights: Int64s  # of each class, in a leaf that a trial reaches
    leaf_costs: Float64s  # of predicting each class in one leaf
    frames: Frames  # the stack that stands in for recursion


@inline
def _branch(route: Record, routing: Routing, columns: Array, row: int) -> int:
    """Return a row's branch, or NO_BRANCH if it goes down all."""
    branch = branch_of(route, routing, columns, row)
    return route.missing_branch if branch == NO_BRANCH else branch


@helper
def _least_cost(totals: Array, costs: Array, sums: Array) -> float:
    """Return the cost of the best prediction. Most leaves have few of the classes."""
    for j in range(len(sums)):
        sums[j] = 0.0
    for k in range(len(totals)):
        if totals[k]:
            for j in range(len(sums)):
                sums[j] += totals[k] * costs[k, j]
    least = np.inf
    for j in range(len(sums)):
        least = min(least, sums[j])
    return least


@helper
def _estimate_as_leaf(frame: Record, terms: Terms, state: Pruning) -> float:
    totals = state.trial_weights if frame.is_trial else state.class_weights[frame.node]
    for k in range(len(totals)):
        stay_scalar()
        totals[k] = 0
    for row in state.rows[frame.start : frame.stop]:
        totals[state.labels[row]] += int(state.weights[row] * terms.scale)
    weight = heaviest = 0
    for k in range(len(totals)):
        stay_scalar()
        weight += totals[k]
        heaviest = max(heaviest, totals[k])
    if not frame.is_trial:
        state.n_rows[frame.node] = frame.stop - frame.start
    errors = float(weight - heaviest)
    if len(terms.costs):
        errors = _least_cost(totals, terms.costs, state.leaf_costs)
    return estimated_errors(weight * terms.unit, errors * terms.unit, terms.bound)


@helper
def _sort_by_branch(
    frame: Record, routing: Routing, columns: Array, terms: Terms, state: Pruning
) -> None:
    """Put the rows that lack the value first, and then each branch's."""
    route = routing.routes[frame.node]
    rows = state.rows[frame.start : frame.stop]
    branch_totals = state.branch_totals[frame.first_total :][: route.n_children + 1]
    for i in range(len(branch_totals)):
        stay_scalar()
        branch_totals[i, 0] = branch_totals[i, 1] = 0
    find_branches(route, routing, columns, rows, state.branches)
    for i in range(len(rows)):
        branch = route.missing_branch if state.branches[i] == NO_BRANCH else state.branches[i]
        place = np.uintp(branch + 1)
        state.branches[i] = place
        state.spare_rows[i] = rows[i]
        branch_totals[place, 0] += 1
        branch_totals[place, 1] += int(state.weights[rows[i]] * terms.scale)
    filled = 0
    known_weight = -branch_totals[0, 1]
    for i in range(len(branch_totals)):
        branch_totals[i, 2], filled = filled, filled + branch_totals[i, 0]
        known_weight += branch_totals[i, 1]
    for i in range(len(rows)):
        place = np.uintp(state.branches[i])
        rows[np.uintp(branch_totals[place, 2])] = state.spare_rows[i]
        branch_totals[place, 2] += 1
    frame.missing_at = frame.start
    frame.n_missing = branch_totals[0, 0]
    frame.known_weight = known_weight
    for i in range(frame.n_missing):
        state.saved_rows[frame.first_saved + i] = rows[i]
        state.saved_weights[frame.first_saved + i] = state.weights[rows[i]]


@helper
def _restore_missing(
    frame: Record, stop: int, routing: Routing, columns: Array, state: Pruning
) -> None:
    """Move the rows that lack the value to the end of the range that a child has shuffled."""
    route = routing.routes[frame.node]
    kept = frame.missing_at
    for row in state.rows[frame.missing_at : stop]:
        state.rows[kept] = row
        kept += _branch(route, routing, columns, row) != NO_BRANCH
    for i in range(frame.n_missing):
        row = state.rows[kept + i] = state.saved_rows[frame.first_saved + i]
        state.weights[row] = state.saved_weights[frame.first_saved + i]


@inline
def _call(frame: Record, callee: Record, node: int, start: int, stop: int, n_totals: int) -> None:
    callee.node = node
    callee.start = start
    callee.stop = stop
    callee.step = ENTER
    callee.first_total = frame.first_total + n_totals
    callee.is_trial = frame.is_trial
    callee.first_saved = frame.first_saved + frame.n_missing
    callee.has_new_shares = (frame.n_missing > 0) | (frame.is_trial & frame.has_new_shares)


@helper
def _heaviest_child(frame: Record, route: Record, terms: Terms, state: Pruning) -> int:
    heaviest = 0
    most = 0.0
    for branch in range(route.n_children):
        weight = state.branch_totals[frame.first_total + 1 + branch, 1] * terms.unit
        if weight > most - C45_TOLERANCE:  # the last wins a tie
            heaviest = branch
            most = weight
    return state.children[route.first_child + heaviest]


@kernel
def prune_some(
    routing: Routing, columns: Columns, terms: Terms, state: Pruning, height: int, effort: int
) -> int:
    """Go on from `height` frames, and return their number when done, at 0, or to be called again.

    It also returns if `saved_rows` may not hold a frame's rows. Pruned routes lose their children.
    """
    while height > 0 and effort > 0:
        frame = state.frames[height]
        callee = state.frames[height + 1]
        route = routing.routes[frame.node]
        if frame.step == ENTER:
            if frame.first_saved + frame.stop - frame.start > len(state.saved_rows):
                break
            is_unchanged = frame.stop - frame.start == state.n_rows[frame.node]
            if frame.is_trial and is_unchanged and not frame.has_new_shares:
                # No row of a sibling came here. Pouring the rest again would be cubic in a chain.
                height -= 1
                state.frames[height].returned = state.estimates[frame.node]
                continue
            effort -= frame.stop - frame.start + 1
            is_leaf = route.n_children == 0 or frame.start == frame.stop
            if is_leaf or not frame.is_trial:
                frame.as_leaf = _estimate_as_leaf(frame, terms, state)
            if is_leaf:
                route.n_children *= frame.is_trial
                height -= 1
                state.frames[height].returned = frame.as_leaf
                continue
            _sort_by_branch(frame, routing, columns, terms, state)
            frame.branch = 0
            frame.below = 0.0
            frame.step = NEXT_CHILD
        elif frame.step == AFTER_CHILD:
            if not frame.is_trial:
                state.estimates[callee.node] = frame.returned
            if callee.stop - callee.start >= frame.n_missing > 0:
                _restore_missing(frame, callee.stop, routing, columns, state)
            frame.missing_at += state.branch_totals[frame.first_total + 1 + frame.branch, 0]
            frame.branch += 1
            frame.below += frame.returned
            frame.step = NEXT_CHILD
        elif frame.step == NEXT_CHILD and frame.branch < route.n_children:
            totals = state.branch_totals[frame.first_total + 1 + frame.branch]
            start = frame.missing_at
            share = totals[1] / frame.known_weight if frame.known_weight else 1 / route.n_children
            stop = start + frame.n_missing + totals[0] if share > 0 or totals[0] else start
            for row in state.rows[start : min(start + frame.n_missing, stop)]:
                state.weights[row] *= share
            child = state.children[route.first_child + frame.branch]
            _call(frame, callee, child, start, stop, route.n_children + 1)
            frame.step = AFTER_CHILD
            height += 1
        elif frame.is_trial:
            height -= 1
            state.frames[height].returned = frame.below
        elif frame.step == NEXT_CHILD:
            child = _heaviest_child(frame, route, terms, state)
            _call(frame, callee, child, frame.start, frame.stop, route.n_children + 1)
            frame.step = AFTER_TRIAL
            callee.is_trial = 1
            height += 1
        elif frame.as_leaf < min(frame.below, frame.returned) + MARGIN:
            route.n_children = 0
            height -= 1
            state.frames[height].returned = frame.as_leaf
        elif frame.returned < frame.below + MARGIN:
            above = state.frames[height - 1]
            state.parents[callee.node] = state.parents[frame.node]
            state.is_removed[frame.node] = True
            if height > 1:
                state.children[routing.routes[above.node].first_child + above.branch] = callee.node
            frame.node = callee.node
            frame.step = ENTER
        else:
            height -= 1
            state.frames[height].returned = frame.below
    return height
