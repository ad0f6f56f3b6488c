"""Walk rows down a tree."""

from collections.abc import Callable
from functools import partial

import numpy as np

from histree.data.table import Table
from histree.threads.workers import Workers
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.cpu.predict.binary import LANES, add_leaves, find_leaves
from histree_kernels.cpu.predict.routing import blend_leaves, walk_routes
from histree_kernels.records import Array

_TILE_ROWS = 4096
_LEAST_TILE_ROWS = 128
_ROW_COST = 50.0  # nanoseconds


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Array:
    """Return the node at which each row comes to rest."""
    columns = table.columns_for(tree.n_features)
    leaves = np.empty(table.n_rows, np.intp)
    steps = tree._steps
    if steps is None:
        return _fill(leaves, partial(walk_routes, tree._routing, tree._paths, columns), n_jobs)

    def walk(start: int, leaves: Array) -> None:
        find_leaves(steps, columns, start, leaves, np.empty((3, LANES), np.int64))

    return _fill(leaves, walk, n_jobs)


def mean_values(packed: PackedTrees, table: Table, n_jobs: int | None) -> Array:
    """Return the mean of the values that some trees give each row."""
    firsts, values, steps, routing, paths, spreads, n_features = packed
    columns = table.columns_for(n_features)

    def add(start: int, sums: Array) -> None:
        if routing is not None and paths is not None:
            blend_leaves(firsts, routing, paths, values, spreads, columns, start, sums)
        elif steps is not None:
            workspace = np.empty(len(sums), np.intp), np.empty((3, LANES), np.int64)
            add_leaves(firsts, steps, values, columns, start, sums, *workspace)
        sums /= len(firsts)

    return _fill(np.zeros((table.n_rows, values.shape[1])), add, n_jobs, len(firsts))


def _fill(
    results: Array, fill_rows: Callable[[int, Array], object], n_jobs: int | None, n_trees: int = 1
) -> Array:
    if len(results) * n_trees <= _TILE_ROWS or len(results) <= _LEAST_TILE_ROWS:
        fill_rows(0, results)
        return results
    with Workers(n_jobs) as workers:
        # The longer a tile, the less often each tree has to come into the cache.
        size = min(max(-(-len(results) // workers.n_threads), _LEAST_TILE_ROWS), _TILE_ROWS)

        def fill(tiles: slice, _: None) -> None:
            fill_rows(tiles.start * size, results[tiles.start * size : tiles.stop * size])

        costs = np.full(-(-len(results) // size), _ROW_COST * size * n_trees)
        workers.run(fill, costs, lambda: None)
    return results
