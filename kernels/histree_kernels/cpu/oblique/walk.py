"""Walk rows down a tree that has splits by weighted sums."""

from typing import Annotated, TypeAlias

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    BY_SUM,
    NO_BRANCH,
    Array,
    Columns,
    Int,
    Int64s,
    Paths,
    Routing,
    record,
)

# One feature's part in a node's sum: weight x (value - centre). Taking the centre off first keeps
# the digits of values that lie far from 0, as times do.
TERM = record(
    node="i8",  # whose sum it is
    feature="i8",  # rising within a node
    weight="f8",  # finite, and not 0
    centre="f8",  # the feature's mean in the node, which also stands in for a missing value
    share="f8",  # of the split's gain: |weight| x the feature's standard deviation, over their sum
)
Terms: TypeAlias = Annotated[Array, TERM, 1]


@inline
def weighted_sum(terms: Array, columns: Array, row: Int) -> float:
    """Add up a row's terms in their order, as growth and SQL also do, so that all round alike."""
    total = 0.0
    for term in terms:
        value = value_at(columns[np.uintp(term.feature)], row)
        total += term.weight * (0.0 if np.isnan(value) else value - term.centre)
    return total


@kernel
def walk_sums(
    routing: Routing,
    paths: Paths,
    terms: Terms,
    first_terms: Int64s,
    columns: Columns,
    first_row: int,
    leaves: Int64s,
) -> None:
    """Find the leaf of each row from `first_row` on. `first_terms` is by node, and then the end."""
    for i in range(len(leaves)):
        node = 0
        while routing.routes[node].n_children:
            route = routing.routes[node]
            test = routing.tests[route.first_test]
            if test.kind == BY_SUM:
                own = terms[first_terms[node] : first_terms[node + 1]]
                total = weighted_sum(own, columns, first_row + i)
                # Infinities of both signs leave the sum undecided.
                branch = NO_BRANCH if np.isnan(total) else int(total > test.threshold)
            else:
                branch = branch_of(route, routing, columns, first_row + i)
            branch = route.missing_branch if branch == NO_BRANCH else branch
            if branch < 0:
                break
            node = paths.children[route.first_child + branch]
        leaves[i] = node
