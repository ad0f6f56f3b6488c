"""Walk rows down a tree."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.data.table import Table
from histree.tree import Tree
from histree_kernels.cpu.predict import LANES, find_leaves
from histree_kernels.records import Array

_TILE_ROWS = 4096
_ROW_COST = 50.0  # nanoseconds


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Array:
    """Return the leaf that each row reaches."""
    leaves, steps = np.empty(table.n_rows, np.intp), tree._steps

    def walk(tiles: slice, lanes: Array) -> None:
        start, stop = tiles.start * _TILE_ROWS, tiles.stop * _TILE_ROWS
        find_leaves(steps, table.columns, start, leaves[start:stop], lanes)

    with Workers(n_jobs) as workers:
        costs = np.full(-(-table.n_rows // _TILE_ROWS), _ROW_COST * _TILE_ROWS)
        workers.run(walk, costs, lambda: np.empty(LANES, np.uint32))
    return leaves
