"""What is done to a whole tree once it has grown."""

from dataclasses import replace

import numpy as np

from histree.data.arrays import beside, to_host
from histree.growing.best_first import first_splits
from histree.growing.task import Task
from histree.tree.splits import with_tolerance
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums, with_gains_of_children
from histree_kernels.records import C45, C45_TOLERANCE, LEARN

_LEAST_SAVING = 1e-3  # of training errors, for which C4.5 keeps a subtree


def finish(tree: Tree, task: Task) -> Tree:
    """Apply the limit on leaves, and the last steps of the task's algorithm."""
    if task.max_leaf_nodes is not None:
        tree = keep_splits(tree, first_splits(tree, task.max_leaf_nodes))
    if task.rules.algorithm == C45:
        tree = _lower_thresholds(_collapse(tree), task)
    return tree if task.rules.missing == LEARN else with_gains_of_children(tree)


def _collapse(tree: Tree) -> Tree:
    errors = tree.weighted_n_node_samples * (1 - tree.value[:, 0].max(axis=1))
    below = subtree_sums(tree, errors * (tree.feature < 0))
    return keep_splits(tree, below < errors - _LEAST_SAVING)


def _lower_thresholds(tree: Tree, task: Task) -> Tree:
    """Move each threshold down to the nearest value of any training row, as C4.5 does."""
    thresholds, nodes = tree.threshold.copy(), np.flatnonzero(~np.isnan(tree.threshold))
    nodes = nodes[np.argsort(tree.feature[nodes], kind="stable")]
    bounds = np.searchsorted(tree.feature[nodes], np.arange(tree.n_features + 1))
    rows = beside(task.sample.rows, task.table.blocks[0])
    for column, start, stop in zip(task.table.each_column(), bounds, bounds[1:], strict=False):
        if own := nodes[start:stop].tolist():
            values = np.sort(column[rows]).astype(np.float64)
            limits = beside(with_tolerance(thresholds[own], C45_TOLERANCE), values)
            thresholds[own] = to_host(values[np.searchsorted(values, limits, side="right") - 1])
    return replace(tree, threshold=thresholds + 0.0, tolerance=C45_TOLERANCE)
