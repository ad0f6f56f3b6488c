"""Walk rows down a tree."""

import numpy as np

from histree.data.table import Table
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.cuda.launcher import blocks_for, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, DeviceArray
from histree_kernels.records import Paths, Routing


def apply_tree(tree: Tree, table: Table) -> DeviceArray:
    """Return the node at which each row of a table on the device comes to rest."""
    columns = table.columns_for(tree.n_features)
    n_blocks = blocks_for(table.n_rows)
    leaves = empty(table.n_rows, np.int64)
    if tree._steps is None:
        splits = _uploaded(tree._routing, tree._paths)
        launch("walk_routes", n_blocks, BLOCK, *splits, columns, table.n_rows, leaves)
    else:
        launch("find_leaves", n_blocks, BLOCK, tree._steps, columns, table.n_rows, leaves)
    return leaves


def mean_values(packed: PackedTrees, table: Table) -> DeviceArray:
    """Return the mean of the values that some trees give each row."""
    n_rows = table.n_rows
    width = packed.values.shape[1]
    trees = (packed.firsts, len(packed.firsts))
    sums = zeros(n_rows * width, np.float64)
    shared = packed.values, width, table.columns_for(packed.n_features), n_rows, sums
    if packed.routing is None or packed.paths is None:
        launch("add_leaves", blocks_for(n_rows), BLOCK, *trees, packed.steps, *shared)
    else:
        splits = *_uploaded(packed.routing, packed.paths), packed.spreads_missing
        launch("blend_leaves", blocks_for(n_rows), BLOCK, *trees, *splits, *shared)
    return sums.reshape(n_rows, width) / len(packed.firsts)


def _uploaded(routing: Routing, paths: Paths) -> tuple[Routing, Paths]:
    return Routing(*map(upload, routing)), Paths(*map(upload, paths))
