"""Share out the values that some trees give each row among the features."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import roots_sh_legendre

from histree.data.table import Table
from histree.threads.workers import Workers
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.cpu.predict.contributions import VISIT, credit_features
from histree_kernels.cpu.predict.links import LINK, link_nodes
from histree_kernels.cpu.predict.shapley import (
    Game,
    ShapleyWorkspace,
    add_shapley_values,
    row_bytes,
    shapley_workspace,
)
from histree_kernels.records import NO_BRANCH, Array

_TILE_ROWS = 128
_WORKSPACE_BYTES = 1 << 25  # a tile has fewer rows if it would need more
_GROUP_NODES = 1 << 15  # the trees of one call, which is short so that Ctrl-C works
_NODE_COST = 2.0  # nanoseconds for each row
_PATH_ROWS = 1024
_STEP_COST = 15.0


def shapley_values(
    packed: PackedTrees, covers: Array, values: Array, table: Table, n_jobs: int | None
) -> tuple[Array, Array]:
    """Return the expected sum of some trees' values, and each row's and feature's part in its own.

    `covers` and `values`, which has columns, are by node, for one tree after another.
    """
    game, reach = _game(packed, covers, values)
    walks, tests = packed.walks, packed.tests
    columns = table.columns_for(packed.n_features)
    credits = np.zeros((table.n_rows, table.n_features, values.shape[1]))
    shape = int(walks.heights.max()) + 1, game.points.shape[1], len(walks.features), values.shape[1]
    # The groups depend on the model alone, and so do the sums' last bits.
    groups = np.flatnonzero(np.diff(walks.roots // _GROUP_NODES, prepend=-1, append=-1)).tolist()
    stops = [*(walks.roots - 1).tolist(), len(values)]
    with Workers(n_jobs) as workers:
        size = min(_TILE_ROWS, -(-table.n_rows // workers.n_threads))
        size = max(min(size, _WORKSPACE_BYTES // row_bytes(*shape)), 1)
        for trees in pairwise(groups):

            def add(tiles: slice, work: ShapleyWorkspace, trees: tuple[int, int] = trees) -> None:
                for start in range(tiles.start * size, tiles.stop * size, size):
                    own = credits[start : start + size]
                    add_shapley_values(walks, tests, game, *trees, columns, start, own, work)

            cost = _NODE_COST * size * (stops[trees[1]] - stops[trees[0]])
            costs = np.full(-(-table.n_rows // size), cost)
            workers.run(add, costs, lambda: shapley_workspace(*shape, size))
    is_leaf = game.links["n_features"] == 0
    return (reach[:, None] * values).sum(axis=0, where=is_leaf[:, None]), credits


def _game(packed: PackedTrees, covers: Array, values: Array) -> tuple[Game, Array]:
    """Return the Game, and the share of each tree's cover that reaches each of its nodes."""
    walks = packed.walks
    roots = walks.roots - 1
    parents = np.concatenate([t.parent + root for t, root in zip(packed.trees, roots, strict=True)])
    parents[roots] = -1
    links, reach = np.empty(len(covers), LINK), np.empty(len(covers))
    link_nodes(walks, parents, covers, np.zeros(packed.n_features, np.int64), links, reach)

    n_features = np.maximum.reduceat(links["n_features"], roots)
    n_points = np.array([count_points(count) for count in n_features.tolist()])
    points, weights = np.zeros((2, n_points.max() + 1, n_points.max()))
    for count in np.unique(n_points).tolist():
        points[count, :count], weights[count, :count] = _quadrature(count)
    places = np.searchsorted(walks.features, np.arange(packed.n_features))
    return Game(links, np.ascontiguousarray(values), places, n_points, points, weights), reach


def count_points(n_features: int) -> int:
    """Return the points that a tree needs, from the most distinct features on one of its paths.

    Half as many integrate the polynomial exactly. But it is so smooth that q points err by about
    exp(-2 q**2 / n_features), and there is no use in taking that below the rounding of doubles.
    """
    return max(math.ceil(min(n_features / 2, math.sqrt(21 * n_features))), 1)


@cache
def _quadrature(n_points: int) -> tuple[Array, Array]:
    points, weights = roots_sh_legendre(n_points)
    return points, weights / (points * (1 - points))


class PathWalker:
    """Follows rows down one tree, and credits each change of value to the feature that decided."""

    def __init__(self, tree: Tree, values: Array) -> None:
        routing = tree._routing._replace(routes=tree._routes.copy())
        if tree.spreads_missing:
            routing.routes["missing_branch"] = NO_BRANCH
        lone_routes = tree._routes[routing.tests["node"]]
        lone_routes["first_test"] = np.arange(len(lone_routes))
        lone_routes["stop_test"] = lone_routes["first_test"] + 1
        self._tree = tree
        self._arguments = routing, lone_routes, tree._paths, np.ascontiguousarray(values)

    def walk(self, table: Table, first_row: int, credits: Array) -> Array:
        """Add to some rows' credits, and return the last one's VISITs."""
        visits = np.empty(self._tree.node_count, VISIT)
        columns = table.columns_for(self._tree.n_features)
        return visits[: credit_features(*self._arguments, columns, first_row, visits, credits)]


def path_credits(
    trees: Sequence[Tree], values: Array, table: Table, n_jobs: int | None
) -> tuple[Array, Array]:
    """Return the sum of the roots' values, and the changes from it by row and feature."""
    credits = np.zeros((table.n_rows, table.n_features, values.shape[1]))
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])
    with Workers(n_jobs) as workers:
        for tree, own in zip(trees, np.split(values, roots[1:-1]), strict=True):

            def add(blocks: slice, _: None, walker: PathWalker = PathWalker(tree, own)) -> None:  # noqa: B008
                start = blocks.start * _PATH_ROWS
                walker.walk(table, start, credits[start : blocks.stop * _PATH_ROWS])

            cost = _STEP_COST * _PATH_ROWS * tree.max_depth
            workers.run(add, np.full(-(-table.n_rows // _PATH_ROWS), cost), lambda: None)
    return values[roots[:-1]].sum(axis=0), credits
