"""Walk rows down finished trees whose splits are of any kind."""

from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    NO_BRANCH,
    STAYS,
    Array,
    Columns,
    Float64Matrix,
    Int64Matrix,
    Int64s,
    Paths,
    Routing,
)


@kernel
def walk_routes(
    routing: Routing, paths: Paths, columns: Columns, first_row: int, leaves: Int64s
) -> None:
    """Fill `leaves` with the node at which each row from `first_row` on comes to rest."""
    for i in range(len(leaves)):
        node = 0
        while routing.routes[node].n_children:
            route = routing.routes[node]
            branch = branch_of(route, routing, columns, first_row + i)
            branch = route.missing_branch if branch == NO_BRANCH else branch
            if branch == STAYS:
                break
            node = paths.children[route.first_child + branch]
        leaves[i] = node


@helper
def _blend_row(
    routing: Routing,
    paths: Paths,
    values: Array,
    spreads: bool,
    columns: Array,
    row: int,
    sums: Array,
) -> None:
    """Add the values of all the leaves that a row may reach, by their shares.

    It climbs back up from each leaf, in place of keeping a stack, as the CUDA twin must.
    """
    node = 0
    has_forked = False
    while True:
        while routing.routes[node].n_children:
            route = routing.routes[node]
            branch = branch_of(route, routing, columns, row)
            branch = route.missing_branch if branch == NO_BRANCH and not spreads else branch
            if branch == STAYS:
                break
            has_forked |= branch == NO_BRANCH
            node = paths.children[route.first_child + max(branch, 0)]
        share = 1.0
        upcoming = 0
        below = node
        while has_forked and below > 0:
            above = paths.parents[below]
            if branch_of(routing.routes[above], routing, columns, row) == NO_BRANCH:
                share *= paths.shares[below]
                upcoming = upcoming or paths.next_siblings[below]
            below = above
        for k in range(len(sums)):
            stay_scalar()
            sums[k] += share * values[node, k]
        if upcoming == 0:
            return
        node = upcoming


@kernel
def blend_leaves(
    firsts: Int64Matrix,
    routing: Routing,
    paths: Paths,
    values: Float64Matrix,
    spreads: bool,
    columns: Columns,
    first_row: int,
    sums: Float64Matrix,
) -> None:
    """Add to `sums` the values that each packed tree gives the rows from `first_row` on."""
    for tree in range(len(firsts)):
        node = firsts[tree, 0]
        test = firsts[tree, 1]
        category = firsts[tree, 2]
        child = firsts[tree, 3]
        own_routing = Routing(
            routing.routes[node:], routing.tests[test:], routing.categories[category:]
        )
        own_paths = Paths(
            paths.children[child:],
            paths.parents[node:],
            paths.next_siblings[node:],
            paths.shares[node:],
        )
        for i in range(len(sums)):
            _blend_row(
                own_routing, own_paths, values[node:], spreads, columns, first_row + i, sums[i]
            )
