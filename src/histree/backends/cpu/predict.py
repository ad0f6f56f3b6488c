"""Walk rows down a tree."""

from collections.abc import Callable
from functools import partial

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.data.table import Table
from histree.tree.grove import Grove
from histree.tree.structure import Tree
from histree_kernels.cpu.predict import LANES, add_leaves, find_leaves
from histree_kernels.cpu.routing import blend_leaves, walk_routes
from histree_kernels.records import Array

_TILE_ROWS = 4096
_ROW_COST = 50.0  # nanoseconds


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Array:
    """Return the node at which each row comes to rest."""
    ends, steps, columns = np.empty(table.n_rows, np.intp), tree._steps, table.columns
    if steps is None:
        return _fill(ends, partial(walk_routes, tree._routing, tree._paths, columns), n_jobs)

    def walk(start: int, leaves: Array) -> None:
        find_leaves(steps, columns, start, leaves, np.empty(LANES, np.uint32))

    return _fill(ends, walk, n_jobs)


def mean_values(grove: Grove, table: Table, n_jobs: int | None) -> Array:
    """Return the mean of the values that some trees give each row."""
    firsts, values, steps, routing, paths, spreads = grove

    def add(start: int, sums: Array) -> None:
        if routing is not None and paths is not None:
            blend_leaves(firsts, routing, paths, values, spreads, table.columns, start, sums)
        elif steps is not None:
            space = np.empty(len(sums), np.intp), np.empty(LANES, np.uint32)
            add_leaves(firsts, steps, values, table.columns, start, sums, space)
        sums /= len(firsts)

    return _fill(np.zeros((table.n_rows, values.shape[1])), add, n_jobs, len(firsts))


def _fill(
    results: Array, fill_rows: Callable[[int, Array], object], n_jobs: int | None, n_trees: int = 1
) -> Array:
    def fill(tiles: slice, _: None) -> None:
        start = tiles.start * _TILE_ROWS
        fill_rows(start, results[start : tiles.stop * _TILE_ROWS])

    if len(results) <= _TILE_ROWS:
        fill_rows(0, results)
        return results
    with Workers(n_jobs) as workers:
        costs = np.full(-(-len(results) // _TILE_ROWS), _ROW_COST * _TILE_ROWS * n_trees)
        workers.run(fill, costs, lambda: None)
    return results
