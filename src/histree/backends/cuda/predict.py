"""Walk rows down trees: by their steps or, if those may give a row up, by their TESTs."""

import numpy as np

from histree.data.table import Table
from histree.tree.packed import PackedTrees, steps_of
from histree.tree.structure import Tree
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import empty, upload_together
from histree_kernels.cuda.records import BLOCK, DeviceArray
from histree_kernels.cuda.runtime import cupy
from histree_kernels.records import Array, Paths, Routing, Walks


def apply_tree(tree: Tree, table: Table) -> DeviceArray:
    """Return the node at which each row of a table on the device comes to rest."""
    rows = table.columns_for(tree.n_features), table.n_rows
    n_blocks = blocks_for(table.n_rows)
    leaves = empty(table.n_rows, np.int64)
    walks, nodes, is_complete = steps_of(tree)
    if is_complete:
        launch("find_leaves", n_blocks, BLOCK, *_steps(walks), nodes, *rows, leaves)
    else:
        splits = _uploaded(tree._routing, tree._paths)
        launch("walk_routes", n_blocks, BLOCK, *splits, *rows, leaves)
    return leaves


def sum_values(packed: PackedTrees, table: Table, first: float, divisor: int) -> DeviceArray:
    """Add to `first` the values that some trees give each row, in order, and divide the sum."""
    n_rows = table.n_rows
    width = packed.values.shape[1]
    sums = cupy().full(n_rows * width, first, np.float64)
    shared = width, table.columns_for(packed.n_features), n_rows, sums
    if packed.is_complete:
        trees = packed.walks.roots, packed.n_trees, *_steps(packed.walks), packed.values
        launch("add_leaves", blocks_for(n_rows), BLOCK, *trees, *shared)
    else:
        firsts, routing, paths, values, spreads = packed.tests
        splits = *_uploaded(routing, paths), spreads, values
        launch("blend_leaves", blocks_for(n_rows), BLOCK, firsts, packed.n_trees, *splits, *shared)
    return sums.reshape(n_rows, width) / divisor


def _steps(walks: Walks) -> tuple[Array, ...]:
    return walks.steps, walks.tables, walks.branches, walks.widths


def _uploaded(routing: Routing, paths: Paths) -> tuple[Routing, Paths]:
    return Routing(*upload_together(*routing)), Paths(*upload_together(*paths))
