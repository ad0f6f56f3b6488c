"""The training rows that end in each node of a new tree."""

from typing import NamedTuple

import numpy as np

from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.records import LEARN, Array


class LeafRows(NamedTuple):
    """Each row that a tree grew from, once, at the node that ``apply`` gives it.

    A fractional row is listed only where its heaviest branches lead, though parts of it weigh in
    other leaves. A row that no surrogate decides may be listed at the split where it stays. Rows
    are numbered as in the whole table, also on a cluster, and are on the host.
    """

    rows: Array  # grouped by node; within a node their order depends on the device
    bounds: Array  # node i has rows[bounds[i]:bounds[i + 1]]

    def of(self, node: int) -> Array:
        """Return the rows that end in a node."""
        return self.rows[self.bounds[node] : self.bounds[node + 1]]


def leaves_partition_entries(task: Task) -> bool:
    """Tell whether growth leaves each entry in one leaf: none is copied, or stays at a split."""
    return task.params.missing == LEARN


def from_partition(tree: Tree, entry_rows: Array) -> LeafRows:
    """Read them off the entries. Children divide their parent's range in the order of numbering."""
    return LeafRows(entry_rows, _bounds(np.where(tree.feature < 0, tree.n_node_samples, 0)))


def from_walk(tree: Tree, rows: Array, nodes: Array) -> LeafRows:
    """Group rows by the node at which each came to rest."""
    sizes = np.bincount(nodes, minlength=tree.node_count)
    return LeafRows(rows[np.argsort(nodes, kind="stable")], _bounds(sizes))


def _bounds(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)])
