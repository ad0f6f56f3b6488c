"""Walk rows down a tree that has splits by weighted sums."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.columns import gather, value_at
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    BY_SUM,
    LEFT,
    NO_BRANCH,
    Array,
    Columns,
    Float64s,
    Int,
    Int64Matrix,
    Int64s,
    Record,
    Routing,
    record,
)

_BLOCK_ROWS = 4096  # whose values stay in the second cache, unless they are very many
_LEAST_GROUP = 6  # fewer rows are faster one by one

# One feature's part in a node's sum: weight x (value - mean). Taking the mean off first keeps the
# digits of values that lie far from 0, as times do.
TERM = record(
    node="i8",  # whose sum it is
    feature="i8",  # rising within a node
    weight="f8",  # finite, and not 0
    mean="f8",  # about the feature's mean in the node; it stands in for a missing value
    size="f8",  # the term's standard deviation in the node, over the sum's; large if terms cancel
)
Terms: TypeAlias = Annotated[Array, TERM, 1]


@by_reference
class SumTree(NamedTuple):
    """A tree with sums, as its walk reads it."""

    routing: Routing  # of every node
    children: Int64s  # which the routes point into
    terms: Terms  # of all the sums
    first_terms: Int64s  # by node, and then the number of all


@by_reference
class SumWalkWorkspace(NamedTuple):
    """One thread's scratch arrays, for a block of rows."""

    rows: Int64s  # grouped by the node that they have reached
    right: Int64s  # those of one node that go right
    values: Float64s  # of one feature
    totals: Float64s  # of one node's sum
    pending: Int64Matrix  # the node, start and stop of each group that has further to go


def sum_walk_workspace(n_rows: int) -> SumWalkWorkspace:
    """Allocate a SumWalkWorkspace."""
    size = min(max(n_rows, 1), _BLOCK_ROWS)
    rows, right = np.empty((2, size), np.int64)
    values, totals = np.empty((2, size))
    pending = np.empty((size, 3), np.int64)  # groups do not overlap, and none is empty
    return SumWalkWorkspace(rows, right, values, totals, pending)


@inline
def _value_of_term(weight: float, mean: float, value: float) -> float:
    return weight * (0.0 if np.isnan(value) else value - mean)


@inline
def weighted_sum(terms: Array, columns: Array, row: Int) -> float:
    """Add up a row's terms in their order, as growth and SQL also do, so that all round alike."""
    total = 0.0
    for term in terms:
        value = value_at(columns[np.uintp(term.feature)], row)
        total += _value_of_term(term.weight, term["mean"], value)
    return total


@helper
def weighted_sums(terms: Array, columns: Array, rows: Array, values: Array, totals: Array) -> None:
    """Fill `totals` with each row's `weighted_sum`, in vector instructions. `values` is scratch."""
    for i in range(len(rows)):
        totals[i] = 0.0
    for term in terms:
        weight = term.weight
        mean = term["mean"]
        gather(columns[term.feature], rows, values)
        for i in range(len(rows)):
            totals[i] += _value_of_term(weight, mean, values[i])


@inline
def _branch_of_sum(total: float, test: Record) -> int:
    """Infinities of both signs leave a sum undecided."""
    return NO_BRANCH if np.isnan(total) else int(total > test.threshold)


@helper
def _walk_row(node: int, row: int, tree: SumTree, columns: Array) -> int:
    """Return where one row comes to rest, from a node on."""
    routing = tree.routing
    while routing.routes[node].n_children:
        route = routing.routes[node]
        test = routing.tests[route.first_test]
        if test.kind == BY_SUM:
            terms = tree.terms[tree.first_terms[node] : tree.first_terms[node + 1]]
            branch = _branch_of_sum(weighted_sum(terms, columns, row), test)
        else:
            branch = branch_of(route, routing, columns, row)
        branch = route.missing_branch if branch == NO_BRANCH else branch
        if branch < 0:
            break
        node = tree.children[route.first_child + branch]
    return node


@helper
def _divide_rows(
    node: int, rows: Array, tree: SumTree, columns: Array, workspace: SumWalkWorkspace
) -> int:
    """Put first the rows that go left at a binary split, and return their number."""
    route = tree.routing.routes[node]
    test = tree.routing.tests[route.first_test]
    terms = tree.terms[tree.first_terms[node] : tree.first_terms[node + 1]]
    weighted_sums(terms, columns, rows, workspace.values, workspace.totals)
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        if test.kind == BY_SUM:
            branch = _branch_of_sum(workspace.totals[i], test)
        else:
            branch = branch_of(route, tree.routing, columns, row)
        branch = route.missing_branch if branch == NO_BRANCH else branch
        rows[np.uintp(n_left)] = workspace.right[np.uintp(i - n_left)] = row
        n_left += branch == LEFT
    for i in range(len(rows) - n_left):
        rows[n_left + i] = workspace.right[i]
    return n_left


@inline
def _push(node: Int, start: Int, stop: Int, pending: Array, n_pending: Int) -> Int:
    """Add a group, unless it is empty, and return the number of all."""
    if start == stop:
        return n_pending
    pending[n_pending, 0] = node
    pending[n_pending, 1] = start
    pending[n_pending, 2] = stop
    return n_pending + 1


@kernel
def walk_sums(
    tree: SumTree, columns: Columns, first_row: int, leaves: Int64s, workspace: SumWalkWorkspace
) -> None:
    """Find the leaf of each row from `first_row` on.

    Rows go down in groups, for as long as those are large enough for `weighted_sums` to pay.
    """
    pending = workspace.pending
    for first in range(0, len(leaves), len(workspace.rows)):
        size = min(len(workspace.rows), len(leaves) - first)
        for i in range(size):
            workspace.rows[i] = first_row + first + i
        n_pending = _push(np.int64(0), np.int64(0), size, pending, np.int64(0))
        while n_pending:
            n_pending -= 1
            node, start, stop = pending[n_pending]
            rows = workspace.rows[start:stop]
            route = tree.routing.routes[node]
            if len(rows) < _LEAST_GROUP or route.n_children != 2 or route.missing_branch < 0:
                for row in rows:
                    leaves[row - first_row] = _walk_row(node, row, tree, columns)
                continue
            middle = start + _divide_rows(node, rows, tree, columns, workspace)
            left, right = tree.children[route.first_child : route.first_child + 2]
            n_pending = _push(right, middle, stop, pending, n_pending)
            n_pending = _push(left, start, middle, pending, n_pending)
