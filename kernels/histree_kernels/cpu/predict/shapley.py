"""Find exact path-dependent Shapley values, by quadrature, for a tile of rows at a time.

Let each feature be *known* with chance t. A walk follows the row at a split whose feature is known,
and otherwise draws a branch by the covers. A feature's Shapley value is the integral over t, from 0
to 1, of how much more the walk is expected to end with if that feature is known than if it is not.
That is a polynomial, which a few Gauss-Legendre points integrate.

One depth-first pass serves all features. Every quantity in it is a chance or a mean of the nodes'
values, so no depth makes it overflow or cancel. docs/internals/shapley.md has the formulas.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import read_tile
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import aligned_empty
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.cpu.predict.links import Links
from histree_kernels.cpu.predict.routing import routing_of
from histree_kernels.cpu.predict.steps import entry_of
from histree_kernels.records import (
    LACKING,
    NO_BRANCH,
    STAYS,
    UNTABLED,
    Array,
    BoolMatrix,
    Columns,
    Float64Cube,
    Float64Matrix,
    Float64s,
    Int64Matrix,
    Int64s,
    PackedTests,
    Record,
    Walks,
)

_TINY = 1e-300  # in place of a divisor of 0, whose dividend is 0 too


class Game(NamedTuple):
    """Some trees, and what is to be shared out among their features."""

    links: Links  # by node
    values: Float64Matrix  # (nodes, columns): what a row gets that ends there
    places: Int64s  # by feature: its position among those that some step reads
    n_points: Int64s  # by tree: of its quadrature
    points: Float64Matrix  # by that number: each t
    weights: Float64Matrix  # the same: each point's weight, over t (1 - t)


@by_reference
class ShapleyWorkspace(NamedTuple):
    """One thread's scratch arrays. The last axis is a tile's rows.

    A level holds the split of that depth on the path in hand, and level 0 stands above the root.
    """

    cells: Float64Matrix  # (features that are read, rows)
    sums: Float64Cube  # (features that are read, columns, rows): the Shapley values so far
    nodes: Int64s  # by level
    is_live: (
        BoolMatrix  # (levels, columns): whether any value below is not 0; `means` is unset else
    )
    branches: Int64Matrix  # (levels, rows): the row's own; or STAYS; or NO_BRANCH if it is spread
    leads: Float64Matrix  # (levels, rows): the row's share of the branch to it, less the cover's
    reach: Float64Cube  # (levels, points, rows): the chance that the walk comes here
    known: Float64Cube  # the same: the chance that the split's feature is known, if it does
    means: Float64Cube  # (levels x columns, points, rows): the expected value from here on
    leaf_lead: Float64s  # the row's lead in the value of one split's leaves


def row_bytes(n_levels: int, n_points: int, n_features: int, n_columns: int) -> int:
    """Return the size of a ShapleyWorkspace, for each row."""
    return 8 * (n_levels * (2 + n_points * (2 + n_columns)) + n_features * (1 + n_columns))


def shapley_workspace(
    n_levels: int, n_points: int, n_features: int, n_columns: int, n_rows: int
) -> ShapleyWorkspace:
    """Allocate a ShapleyWorkspace."""

    def floats(*shape: int) -> Array:
        return aligned_empty((*shape, n_rows), np.float64)

    workspace = ShapleyWorkspace(
        cells=floats(n_features),
        sums=floats(n_features, n_columns),
        nodes=aligned_empty((n_levels,), np.int64),
        is_live=aligned_empty((n_levels, n_columns), np.bool_),
        branches=aligned_empty((n_levels, n_rows), np.int64),
        leads=floats(n_levels),
        reach=floats(n_levels, n_points),
        known=floats(n_levels, n_points),
        means=floats(n_levels * n_columns, n_points),
        leaf_lead=floats(),
    )
    workspace.branches[0] = 0
    workspace.reach[0] = 1.0
    workspace.known[0] = 0.0
    return workspace


@inline
def _lead(taken: int, branch: int, share: float) -> float:
    """Return the share of a row that takes a branch, less the share of the cover that does."""
    return 0.0 if taken == NO_BRANCH else (1.0 if taken == branch else 0.0) - share


@helper
def _route(walks: Walks, step: int, cells: Array, branches: Array) -> bool:
    """Find some rows' branches at a step, and tell whether any is UNTABLED."""
    table = walks.branches[walks.tables[step] :]
    threshold = walks.steps[step].threshold
    width = walks.widths[walks.steps[step].feature]
    if width == 0:
        missing = np.int64(table[LACKING])
        for i in range(len(branches)):
            branches[i] = missing if np.isnan(cells[i]) else np.int64(cells[i] > threshold)
        return bool(missing == UNTABLED)
    highest = 0
    for i in range(len(branches)):
        branches[i] = table[np.uintp(entry_of(cells[i], width))]
        highest = max(highest, branches[i])
    return highest == UNTABLED


@helper
def _route_by_tests(
    tests: PackedTests, tree: int, node: int, columns: Array, first_row: int, branches: Array
) -> None:
    routing = routing_of(tests, tree)
    route = routing.routes[node]
    undecided = NO_BRANCH if tests.spreads_missing else route.missing_branch
    for i in range(len(branches)):
        if branches[i] == UNTABLED:
            branch = branch_of(route, routing, columns, first_row + i)
            branches[i] = undecided if branch == NO_BRANCH else branch


@helper
def _find_chances(game: Game, link: Record, n_points: int, n: int, work: ShapleyWorkspace) -> None:
    """Fill a split's `leads`, `known` and `reach`."""
    level, share, branch = link.level, link.share, link.branch
    leads, taken = work.leads[level], work.branches[level - 1]
    for i in range(n):
        leads[i] = _lead(taken[i], branch, share)
    for q in range(n_points):
        known = work.known[level, q]
        if link.earlier:  # Bayes's rule, given the branch that the walk took there
            prior, prior_leads = work.known[link.earlier, q], work.leads[link.earlier + 1]
            prior_share = game.links[work.nodes[link.earlier + 1]].share
            for i in range(n):
                either = max(prior_share + prior[i] * prior_leads[i], _TINY)
                known[i] = prior[i] * (prior_share + prior_leads[i]) / either
        else:
            t = game.points[n_points, q]
            for i in range(n):
                known[i] = t
        reach = work.reach[level, q]
        reach_above, known_above = work.reach[level - 1, q], work.known[level - 1, q]
        for i in range(n):
            reach[i] = reach_above[i] * (share + known_above[i] * leads[i])


@helper
def _take_leaves(
    game: Game, node: int, column: int, sums: Array, n_points: int, work: ShapleyWorkspace
) -> bool:
    """Begin a split's `means` with its leaves, and credit those. Tell whether any is not 0."""
    n, level = len(sums), game.links[node].level
    taken, leads = work.branches[level], work.leaf_lead
    own = game.values[node, column]
    is_live = own != 0.0
    for i in range(n):
        leads[i] = own if taken[i] == STAYS else 0.0
    mean = 0.0
    child, distance = node, 1
    while distance:
        child += distance
        link, value = game.links[child], game.values[child, column]
        distance, share, branch = link.to_sibling, link.share, link.branch
        if link.n_features == 0 and value != 0.0:
            is_live = True
            mean += share * value
            for i in range(n):
                leads[i] += value * _lead(taken[i], branch, share)
    if not is_live:
        return False
    for q in range(n_points):
        means, known = work.means[level * game.values.shape[1] + column, q], work.known[level, q]
        reach, weight = work.reach[level, q], game.weights[n_points, q]
        for i in range(n):
            lift = known[i] * leads[i]
            sums[i] += weight * reach[i] * (1.0 - known[i]) * lift
            means[i] = mean + lift
    return True


@helper
def _hand_up(
    walks: Walks, game: Game, level: int, n_points: int, n: int, work: ShapleyWorkspace
) -> None:
    """Add a finished split's means to its parent's, and credit the parent's feature."""
    n_columns = game.values.shape[1]
    share, leads = game.links[work.nodes[level]].share, work.leads[level]
    place = game.places[walks.steps[game.links[work.nodes[level - 1]].step].feature]
    for column in range(n_columns):
        if not work.is_live[level, column]:
            continue
        sums = work.sums[place, column]
        for q in range(n_points):
            means = work.means[level * n_columns + column, q]
            above = work.means[(level - 1) * n_columns + column, q]
            known, reach = work.known[level - 1, q], work.reach[level - 1, q]
            weight = game.weights[n_points, q]
            if not work.is_live[level - 1, column]:
                for i in range(n):
                    above[i] = 0.0
            for i in range(n):
                lift = known[i] * leads[i] * means[i]
                credit = weight * reach[i] * (1.0 - known[i]) * lift
                above[i] += share * means[i] + lift
                sums[i] += credit
        work.is_live[level - 1, column] = True


@kernel
def add_shapley_values(
    walks: Walks,
    tests: PackedTests,
    game: Game,
    first_tree: int,
    stop_tree: int,
    columns: Columns,
    first_row: int,
    credits: Float64Cube,
    work: ShapleyWorkspace,
) -> None:
    """Add to `credits`, which is (rows, features, columns), for one tile and some of the trees."""
    n, n_columns = len(credits), game.values.shape[1]
    for place, feature in enumerate(walks.features):
        read_tile(columns[feature], first_row, work.cells[place, :n])
        for column in range(n_columns):
            for i in range(n):
                work.sums[place, column, i] = 0.0

    for tree in range(first_tree, stop_tree):
        root = walks.roots[tree] - 1
        stop = walks.roots[tree + 1] - 1 if tree + 1 < len(walks.roots) else len(game.links)
        n_points = game.n_points[tree]
        level = 0
        for node in range(root, stop):
            link = game.links[node]
            if link.n_features:
                level = link.level
                place = game.places[walks.steps[link.step].feature]
                branches = work.branches[level, :n]
                work.nodes[level] = node
                if _route(walks, link.step, work.cells[place], branches) and len(tests.firsts):
                    _route_by_tests(tests, tree, node - root, columns, first_row, branches)
                _find_chances(game, link, n_points, n, work)
                for column in range(n_columns):
                    sums = work.sums[place, column, :n]
                    work.is_live[level, column] = _take_leaves(
                        game, node, column, sums, n_points, work
                    )
            following = game.links[node + 1].level if node + 1 < stop else 2
            while level >= following:
                _hand_up(walks, game, level, n_points, n, work)
                level -= 1

    for i in range(n):
        for place, feature in enumerate(walks.features):
            for column in range(n_columns):
                stay_scalar()
                credits[i, feature, column] += work.sums[place, column, i]
