"""Send rows down splits of any kind: to partition a node's entries, and to predict."""

import numpy as np

from histree_kernels.cpu.columns import LOOK_AHEAD, value_at
from histree_kernels.cpu.jit.compilation import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import prefetch_address, stay_scalar
from histree_kernels.cpu.statistics.quantise import entry_moment, entry_weight
from histree_kernels.records import (
    BY_CATEGORY,
    BY_THRESHOLD,
    LIGHTEST,
    NO_BRANCH,
    RANKED_WEIGHT,
    STAYS,
    Array,
    Int,
    Paths,
    Record,
    Routing,
    Sample,
)


@inline
def _listed_branch(test: Record, categories: Array, category: int) -> int:
    low, size = test.first_category, test.stop_category - test.first_category
    if size == 0:
        return test.other_branch
    while size > 1:
        half = size >> 1
        low += half * (categories[np.uintp(low + half)].category <= category)
        size -= half
    return categories[low].branch if categories[low].category == category else test.other_branch


@inline
def branch_of(route: Record, routing: Routing, columns: Array, row: Int) -> int:
    """Return the branch that the first usable test picks, or NO_BRANCH."""
    for i in range(route.first_test, route.stop_test):
        test = routing.tests[np.uintp(i)]
        value = value_at(columns[np.uintp(test.feature)], row)
        if np.isnan(value):
            continue
        if test.kind == BY_THRESHOLD:
            return np.int64(test.low_branch ^ (value > test.threshold))  # type: ignore[return-value]
        if test.kind == BY_CATEGORY:  # the value is an index, so it is never taken on trust
            branch = int(value) if 0 <= value < route.n_children else NO_BRANCH
        else:
            branch = _listed_branch(test, routing.categories, int(value))
        if branch != NO_BRANCH:
            return branch
    return NO_BRANCH


@helper
def find_branches(
    route: Record, routing: Routing, columns: Array, rows: Array, branches: Array
) -> None:
    """Fill `branch_of` for scattered rows."""
    column = columns[routing.tests[route.first_test].feature]
    for i in range(len(rows)):
        ahead = np.int64(rows[np.uintp(min(i + LOOK_AHEAD, len(rows) - 1))])
        prefetch_address(column.address + ahead * column.stride)
        branches[i] = branch_of(route, routing, columns, rows[i])


@kernel
def route_entries(
    nodes: Array,
    routes: Array,
    routing: Routing,
    columns: Array,
    sample: Sample,
    ranks: Array,
    out: tuple[Array, Array],
) -> None:
    """Fill each entry's branch, and add to that child's tally its row, its weight and its height.

    A height is a moment or, for classes, weight x rank. Only surrogates need it, and give `ranks`.
    """
    branches, tallies = out
    for i in range(len(nodes)):
        node, route = nodes[i], routes[i]
        find_branches(
            route, routing, columns, sample.rows[node.start : node.stop], branches[node.start :]
        )
        for entry in range(node.start, node.stop):
            branch = branches[np.uintp(entry)]
            if branch == NO_BRANCH:
                continue
            tally, weight = (
                tallies[np.uintp(route.first_child + branch)],
                entry_weight(node, sample, entry),
            )
            tally[0] += 1
            tally[1] += weight
            if len(ranks) and len(sample.targets):
                tally[2] += entry_moment(node, sample, entry, weight)
            elif len(ranks):
                tally[2] += min(weight, RANKED_WEIGHT) * ranks[sample.labels[sample.rows[entry]]]


@kernel
def scatter_entries(
    nodes: Array,
    routes: Array,
    branches: Array,
    shares: Array,
    cursors: Array,
    sample: Sample,
    spare: Sample,
) -> None:
    """Copy entries to their children's `cursors` in `spare`.

    One that is left with NO_BRANCH goes to every child, with that child's share of its weight.
    """
    for i in range(len(nodes)):
        route = routes[i]
        for entry in range(nodes[i].start, nodes[i].stop):
            branch = branches[np.uintp(entry)]
            branch = route.missing_branch if branch == NO_BRANCH else branch
            first = route.first_child + max(branch, 0)
            count = route.n_children if branch == NO_BRANCH else branch != STAYS
            for child in range(first, first + count):
                stay_scalar()
                share = shares[np.uintp(child)] if branch == NO_BRANCH else 1.0
                if share > 0:
                    place = np.uintp(cursors[np.uintp(child)])
                    cursors[np.uintp(child)] += 1
                    spare.rows[place] = sample.rows[np.uintp(entry)]
                    if len(sample.weights):
                        spare.weights[place] = max(
                            sample.weights[np.uintp(entry)] * share, LIGHTEST
                        )


@kernel
def walk_routes(
    routing: Routing, paths: Paths, columns: Array, first_row: int, leaves: Array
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
    node, has_forked = 0, False
    while True:
        while routing.routes[node].n_children:
            route = routing.routes[node]
            branch = branch_of(route, routing, columns, row)
            branch = route.missing_branch if branch == NO_BRANCH and not spreads else branch
            if branch == STAYS:
                break
            has_forked |= branch == NO_BRANCH
            node = paths.children[route.first_child + max(branch, 0)]
        share, upcoming, below = 1.0, 0, node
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
    firsts: Array,
    routing: Routing,
    paths: Paths,
    values: Array,
    spreads: bool,
    columns: Array,
    first_row: int,
    sums: Array,
) -> None:
    """Add to `sums` the values that each packed tree gives the rows from `first_row` on."""
    for tree in range(len(firsts)):
        node, test, category, child = (
            firsts[tree, 0],
            firsts[tree, 1],
            firsts[tree, 2],
            firsts[tree, 3],
        )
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
