"""Walk rows down a tree."""

import numpy as np

from histree.data.table import Table
from histree.tree import Tree
from histree_kernels.cuda.launcher import blocks_for, empty, launch
from histree_kernels.cuda.records import BLOCK, DeviceArray


def apply_tree(tree: Tree, table: Table) -> DeviceArray:
    """Return the leaf that each row of a table on the device reaches."""
    n_rows, leaves = table.n_rows, empty(table.n_rows, np.int64)
    launch("find_leaves", blocks_for(n_rows), BLOCK, tree._steps, table.columns, n_rows, leaves)
    return leaves
