"""Walk single rows by their TESTs: those that need surrogates, or go down several branches."""

from histree_kernels.cpu.jit import helper, kernel, spliced
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    NO_BRANCH,
    STAYS,
    Array,
    Columns,
    Int64s,
    PackedTests,
    Paths,
    Routing,
)


@kernel
def walk_routes(
    routing: Routing, paths: Paths, columns: Columns, first_row: int, leaves: Int64s
) -> None:
    """Find where each row from `first_row` on comes to rest, if its leaf is still negative."""
    for i in range(len(leaves)):
        if leaves[i] >= 0:
            continue
        node = 0
        while routing.routes[node].n_children:
            route = routing.routes[node]
            branch = branch_of(route, routing, columns, first_row + i)
            branch = route.missing_branch if branch == NO_BRANCH else branch
            if branch == STAYS:
                break
            node = paths.children[route.first_child + branch]
        leaves[i] = node


@spliced
def routing_of(tests: PackedTests, tree: int) -> Routing:
    """Return the splits of one of some trees."""
    firsts = tests.firsts[tree]
    routes, all_tests, categories = tests.routing
    return Routing(routes[firsts[0] :], all_tests[firsts[1] :], categories[firsts[2] :])


@helper
def blend_row(tests: PackedTests, tree: int, columns: Array, row: int, sums: Array) -> None:
    """Add the values of all the leaves of one tree that a row may reach, by their shares.

    It climbs back up from each leaf, in place of keeping a stack, as the CUDA twin must.
    """
    first_node, first_child = tests.firsts[tree, 0], tests.firsts[tree, 3]
    routing = routing_of(tests, tree)
    children, parents, next_siblings, shares = tests.paths
    paths = Paths(
        children[first_child:],
        parents[first_node:],
        next_siblings[first_node:],
        shares[first_node:],
    )
    values = tests.values[first_node:]
    spreads = tests.spreads_missing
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
