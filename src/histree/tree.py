"""The fitted tree: immutable flat arrays, with nodes in depth-first order."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from histree_kernels.cpu.topology import measure_depths
from histree_kernels.records import STEP, Array

NO_CHILD = -1


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """The structure of a fitted tree, with one element of each array for each node.

    Nodes are numbered depth-first from the root, 0, so a node's first child is the next node.
    The arrays are read-only. Names that scikit-learn's ``tree_`` has mean the same here.

    Attributes
    ----------
    n_features : int
        The number of features at fit.
    parent : ndarray of int
        Each node's parent; -1 for the root.
    feature : ndarray of int
        The feature that a node tests; -2 in a leaf.
    threshold : ndarray of float
        Rows with a value up to this go left; -2 in a leaf. It is infinite in a split that
        parts the known values from the missing.
    missing_go_to_left : ndarray of uint8
        1 if rows that lack the value go left.
    gain : ndarray of float
        The drop in impurity that a split brings, times the node's share of the root's weight.
    impurity : ndarray of float
        The criterion's value on the node's training rows.
    n_node_samples : ndarray of int
        The number of those rows, not counting any of zero weight.
    weighted_n_node_samples : ndarray of float
        Their weight.
    value : ndarray of shape (node_count, 1, n_classes or 1)
        Each class's share of that weight, or the mean target.
    """

    n_features: int
    parent: Array
    feature: Array
    threshold: Array
    missing_go_to_left: Array
    gain: Array
    impurity: Array
    n_node_samples: Array
    weighted_n_node_samples: Array
    value: Array

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                _frozen(array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count:,} nodes>"

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self.parent)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(np.count_nonzero(self.feature < 0))

    @property
    def max_depth(self) -> int:
        """The number of splits on the longest path."""
        return int(self._depths.max())

    @property
    def n_outputs(self) -> int:
        """The number of outputs, which is 1."""
        return self.value.shape[1]

    @property
    def max_n_classes(self) -> int:
        """The number of classes, or 1 for regression."""
        return self.value.shape[2]

    @property
    def n_classes(self) -> Array:
        """`max_n_classes`, once for each output."""
        return np.full(self.n_outputs, self.max_n_classes)

    @cached_property
    def children_left(self) -> Array:
        """Each node's first child; -1 in a leaf."""
        return _frozen(np.where(self.feature < 0, NO_CHILD, np.arange(1, self.node_count + 1)))

    @cached_property
    def children_right(self) -> Array:
        """Each node's last child; -1 in a leaf."""
        children = np.full(self.node_count, NO_CHILD)
        np.maximum.at(children, self.parent[1:], np.arange(1, self.node_count))
        return _frozen(children)

    def compute_node_depths(self) -> Array:
        """Return the number of nodes on the path to each node, which is 1 for the root."""
        return self._depths + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Return the sum of `gain` for each feature, by default as shares of the total."""
        is_split = self.feature >= 0
        gains = np.bincount(self.feature[is_split], self.gain[is_split], self.n_features)
        return gains / gains.sum() if normalize and gains.any() else gains.astype(np.float64)

    @cached_property
    def _depths(self) -> Array:
        depths = np.empty(self.node_count, np.int64)
        measure_depths(self.parent, depths)
        return depths

    @cached_property
    def _majority(self) -> Array:
        return self.value[:, 0].argmax(axis=1)

    @cached_property
    def _steps(self) -> Array:
        """The tree as prediction kernels read it."""
        steps = np.empty(self.node_count, STEP)
        steps["threshold"], steps["right"] = self.threshold, np.maximum(self.children_right, 0)
        steps["feature_and_side"] = 2 * self.feature + self.missing_go_to_left
        return steps
