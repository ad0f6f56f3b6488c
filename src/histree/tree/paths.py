"""The nodes above some leaves."""

import numpy as np
from scipy.sparse import csr_matrix

from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import trace_paths
from histree_kernels.records import Array


def paths_to(tree: Tree, leaves: Array) -> csr_matrix:
    """Return a row for each leaf, with 1 at each node on the way to it."""
    row_starts = np.concatenate([[0], np.cumsum(tree._depths[leaves] + 1)])
    paths = np.empty(row_starts[-1], np.intp)
    trace_paths(tree.parent, leaves, row_starts, paths)
    return csr_matrix((np.ones_like(paths), paths, row_starts), (len(leaves), tree.node_count))
