"""Plan the quadrature of some trees' Shapley values, and share the rows among threads."""

import math
from functools import cache, partial
from itertools import pairwise

import numpy as np
from scipy.special import roots_sh_legendre

from histree.data.table import Table
from histree.threads.workers import Workers
from histree.tree.packed import PackedTrees
from histree_kernels.cpu.predict.links import LINK, link_nodes
from histree_kernels.cpu.predict.shapley import (
    Game,
    ShapleyWorkspace,
    add_shapley_values,
    row_bytes,
    shapley_workspace,
)
from histree_kernels.records import Array

_TILE_ROWS = 128  # fewer leave the vector loops too short, and more overflow the cache
_WORKSPACE_BYTES = 1 << 25  # a tile has fewer rows if it would need more
_GROUP_NODES = 1 << 15  # the trees of one call, which is short so that Ctrl-C works
_NODE_COST = 2.0  # nanoseconds for each row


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
    sizes = {
        "n_levels": int(walks.heights.max()) + 1,
        "n_points": game.points.shape[1],
        "n_features": len(walks.features),
        "n_columns": values.shape[1],
    }
    # The groups of trees depend on the model alone, and so do the sums' last bits.
    groups = np.flatnonzero(np.diff(walks.roots // _GROUP_NODES, prepend=-1, append=-1)).tolist()
    first_nodes = [*(walks.roots - 1).tolist(), len(values)]
    with Workers(n_jobs) as workers:
        n_rows = min(_TILE_ROWS, -(-table.n_rows // workers.n_threads))
        n_rows = max(min(n_rows, _WORKSPACE_BYTES // row_bytes(**sizes)), 1)
        make_workspace = partial(shapley_workspace, **sizes, n_rows=n_rows)

        def add(first: int, stop: int, tiles: slice, work: ShapleyWorkspace) -> None:
            for start in range(tiles.start * n_rows, tiles.stop * n_rows, n_rows):
                own = credits[start : start + n_rows]
                add_shapley_values(walks, tests, game, first, stop, columns, start, own, work)

        for first, stop in pairwise(groups):
            cost = _NODE_COST * n_rows * (first_nodes[stop] - first_nodes[first])
            costs = np.full(-(-table.n_rows // n_rows), cost)
            workers.run(partial(add, first, stop), costs, make_workspace)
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
