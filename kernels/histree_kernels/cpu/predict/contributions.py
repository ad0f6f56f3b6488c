"""Credit each change of value on a row's way to the feature that sent it there."""

from typing import Annotated, TypeAlias

from histree_kernels.cpu.jit import kernel
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    NO_BRANCH,
    Array,
    Columns,
    Float64Cube,
    Float64Matrix,
    Paths,
    Routes,
    Routing,
    record,
)

# A node that a row reaches.
VISIT = record(
    node="i8",
    share="f8",  # of the row
    test="i8",  # the position, among the node's tests, of the one that decided there; or -1
)
Visits: TypeAlias = Annotated[Array, VISIT, 1]


@kernel
def credit_features(
    routing: Routing,
    lone_routes: Routes,
    paths: Paths,
    values: Float64Matrix,
    columns: Columns,
    first_row: int,
    visits: Visits,
    credits: Float64Cube,
) -> int:
    """Add to `credits`, which is (rows, features, values), for the rows from `first_row` on.

    `lone_routes` has a ROUTE for each test alone. A `missing_branch` of NO_BRANCH is all of them.
    `visits` has room for every node, and is left with the last row's; their number is returned.
    """
    n_visits = 0
    for i in range(len(credits)):
        visits[0].node = 0
        visits[0].share = 1.0
        n_done = 0
        n_visits = 1
        while n_done < n_visits:
            visit = visits[n_done]
            route = routing.routes[visit.node]
            branch = NO_BRANCH
            n_done += 1
            visit.test = -1
            if route.n_children == 0:
                continue
            feature = routing.tests[route.first_test].feature
            for test in range(route.first_test, route.stop_test):
                branch = branch_of(lone_routes[test], routing, columns, first_row + i)
                if branch != NO_BRANCH:
                    visit.test = test - route.first_test
                    feature = routing.tests[test].feature
                    break
            branch = route.missing_branch if branch == NO_BRANCH else branch
            first = route.first_child + max(branch, 0)
            count = route.n_children if branch == NO_BRANCH else branch >= 0
            for place in range(first, first + count):
                child = paths.children[place]
                share = visit.share * (paths.shares[child] if branch == NO_BRANCH else 1.0)
                if share > 0:
                    visits[n_visits].node = child
                    visits[n_visits].share = share
                    n_visits += 1
                    for k in range(values.shape[1]):
                        credits[i, feature, k] += share * (values[child, k] - values[visit.node, k])
    return n_visits
