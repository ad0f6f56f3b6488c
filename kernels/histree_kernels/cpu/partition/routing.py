"""Send a node's entries to its children, by splits of any kind."""

import numpy as np

from histree_kernels.cpu.binning.encode import find_bin
from histree_kernels.cpu.columns import LOOK_AHEAD, value_at
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import prefetch_address, stay_scalar
from histree_kernels.cpu.statistics.quantise import entry_moment, entry_weight
from histree_kernels.records import (
    BY_CATEGORY,
    BY_INTERVAL,
    BY_THRESHOLD,
    LIGHTEST,
    NO_BRANCH,
    RANKED_WEIGHT,
    STAYS,
    Array,
    Bins,
    Columns,
    Float64s,
    Int,
    Int32s,
    Int64Matrix,
    Int64s,
    Nodes,
    Record,
    Routes,
    Routing,
    Sample,
)


@inline
def _listed_branch(test: Record, categories: Array, category: int) -> int:
    low = test.first_category
    size = test.stop_category - test.first_category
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
        elif test.kind == BY_INTERVAL:
            branch = test.low_branch if value <= test.threshold else NO_BRANCH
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


@helper
def _find_branches_by_codes(
    route: Record, routing: Routing, columns: Array, bins: Bins, rows: Array, branches: Array
) -> None:
    """Do the same where the first test is a threshold, and read values only in its bin."""
    test = routing.tests[route.first_test]
    edges = bins.edges[bins.offsets[test.feature] : bins.offsets[test.feature + 1]]
    codes = bins.by_column[test.feature]
    cut_code = find_bin(edges, test.threshold)
    for i in range(len(rows)):
        code = codes[rows[i]]
        branches[i] = test.low_branch ^ (code > cut_code)
        if code == cut_code or code == len(edges) - 1:
            branches[i] = branch_of(route, routing, columns, rows[i])


@kernel
def route_entries(
    nodes: Nodes,
    routes: Routes,
    routing: Routing,
    columns: Columns,
    bins: Bins,
    sample: Sample,
    ranks: Int64s,
    branches: Int32s,
    totals: Int64Matrix,
) -> None:
    """Fill each entry's branch, and add its row, its weight and its rank to that child's totals.

    A rank sum adds moments or, for classes, weight x rank. Only surrogates need it, and give
    `ranks`. `bins` may be empty.
    """
    for i in range(len(nodes)):
        node, route = nodes[i], routes[i]
        rows = sample.rows[node.start : node.stop]
        if len(bins.by_column) and routing.tests[route.first_test].kind == BY_THRESHOLD:
            _find_branches_by_codes(route, routing, columns, bins, rows, branches[node.start :])
        else:
            find_branches(route, routing, columns, rows, branches[node.start :])
        for entry in range(node.start, node.stop):
            branch = branches[np.uintp(entry)]
            if branch == NO_BRANCH:
                continue
            total = totals[np.uintp(route.first_child + branch)]
            weight = entry_weight(node, sample, entry)
            total[0] += 1
            total[1] += weight
            if len(ranks) and len(sample.targets):
                total[2] += entry_moment(node, sample, entry, weight)
            elif len(ranks):
                total[2] += min(weight, RANKED_WEIGHT) * ranks[sample.labels[sample.rows[entry]]]


@kernel
def scatter_entries(
    nodes: Nodes,
    routes: Routes,
    branches: Int32s,
    shares: Float64s,
    cursors: Int64s,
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
