"""Walk rows down a tree."""

import numpy as np

from histree.data.table import Table
from histree.tree.structure import Tree
from histree_kernels.cuda.launcher import blocks_for, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, DeviceArray
from histree_kernels.records import Paths, Routing


def apply_tree(tree: Tree, table: Table) -> DeviceArray:
    """Return the node at which each row of a table on the device comes to rest."""
    n_blocks, ends = blocks_for(table.n_rows), empty(table.n_rows, np.int64)
    if tree._steps is None:
        launch("walk_routes", n_blocks, BLOCK, *_uploaded(tree), table.columns, table.n_rows, ends)
    else:
        launch("find_leaves", n_blocks, BLOCK, tree._steps, table.columns, table.n_rows, ends)
    return ends


def blend_values(tree: Tree, table: Table) -> DeviceArray:
    """Return the mean value of the leaves that each row may reach, by their shares."""
    n_rows, width = table.n_rows, tree.max_n_classes
    blends = zeros(n_rows * width, np.float64)
    arguments = *_uploaded(tree), tree.value, width, table.columns, n_rows, blends
    launch("blend_leaves", blocks_for(n_rows), BLOCK, *arguments)
    return blends.reshape(n_rows, width)


def _uploaded(tree: Tree) -> tuple[Routing, Paths]:
    return Routing(*map(upload, tree._routing)), Paths(*map(upload, tree._paths))
