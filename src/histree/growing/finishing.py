"""What is done to a whole tree once it has grown."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from histree.growing.best_first import first_splits
from histree.growing.task import C45, Task
from histree.tree.splits import with_tolerance
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums, with_gains_of_children
from histree_kernels.records import C45_TOLERANCE, LEARN, Array

_LEAST_SAVING = 1e-3  # of training errors, for which C4.5 keeps a subtree


def finish(tree: Tree, task: Task, look_up: Callable[[Array, Array], Array]) -> Tree:
    """Apply the limit on leaves, and the last steps of the task's algorithm.

    `look_up` is `highest_values` for the training rows.
    """
    if task.max_leaf_nodes is not None:
        tree = keep_splits(tree, first_splits(tree, task.max_leaf_nodes))
    if task.algorithm == C45:
        tree = _lower_thresholds(_collapse(tree), look_up)
    return tree if task.params.missing == LEARN else with_gains_of_children(tree)


def _collapse(tree: Tree) -> Tree:
    errors = tree.weighted_n_node_samples * (1 - tree.value[:, 0].max(axis=1))
    below = subtree_sums(tree, errors * (tree.feature < 0))
    return keep_splits(tree, below < errors - _LEAST_SAVING)


def _lower_thresholds(tree: Tree, look_up: Callable[[Array, Array], Array]) -> Tree:
    """Move each threshold down to the nearest value of any training row, as C4.5 does."""
    thresholds = tree.threshold.copy()
    nodes = np.flatnonzero(~np.isnan(thresholds) & (tree.feature >= 0))
    nodes = nodes[np.argsort(tree.feature[nodes], kind="stable")]
    limits = with_tolerance(thresholds[nodes], C45_TOLERANCE)
    thresholds[nodes] = look_up(tree.feature[nodes], limits)
    return replace(tree, threshold=thresholds + 0.0, tolerance=C45_TOLERANCE)
