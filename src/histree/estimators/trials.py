"""Choose the rows that a pruner judges a tree by: given ones, a share set aside, or folds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from histree.data.examples import Examples
from histree.data.weights import make_sample, times_class_weights
from histree.estimators.settings import Settings
from histree.growing.task import Task
from histree.pruning import CostComplexity, ErrorBased, MinimumError, Pessimistic, ReducedError
from histree.pruning.base import Pruner
from histree.pruning.held_out import HeldOut, measure_losses
from histree.tree.structure import Tree
from histree_kernels.records import Array

PRUNERS: dict[str, Callable[[], Pruner]] = {
    "cost_complexity": CostComplexity,
    "reduced_error": ReducedError,
    "pre_pruning": lambda: ReducedError(top_down=True),
    "pessimistic": Pessimistic,
    "error_based": ErrorBased,
    "minimum_error": MinimumError,
}


class Fold(NamedTuple):
    """A tree to grow, and the rows to judge it by."""

    task: Task
    held_out: HeldOut


def hold_out(examples: Examples, by_class: Array | None, rows: Array | None = None) -> HeldOut:
    """Return rows on the host, weighted by class as the training rows were."""
    weights = times_class_weights(examples.weights, by_class, examples.y)
    return HeldOut(examples.table, *make_sample(examples.y, weights, rows))


def weighty_rows(examples: Examples) -> Array:
    """Return the rows whose weight is not 0."""
    weights = examples.weights
    return np.arange(examples.table.n_rows) if weights is None else np.flatnonzero(weights)


def make_folds(model: Settings, examples: Examples, cv: Any, groups: Any) -> list[Fold]:
    """Return a Fold for each split of rows on the host."""
    y, folds = examples.y, []
    splitter = check_cv(cv, y, classifier=examples.classes is not None)
    is_weighty = np.ones(len(y), np.bool_) if examples.weights is None else examples.weights > 0
    # Folds that a number stands for are made as if the weightless rows were absent.
    rows = np.flatnonzero(is_weighty) if isinstance(cv, int) else np.arange(len(y))
    for train, test in splitter.split(np.empty((len(rows), 1)), y[rows], groups):
        train, test = rows[train], rows[test]
        if is_weighty[train].any() and is_weighty[test].any():
            seen = examples.as_seen_from(train)
            held_out = hold_out(seen, model._class_weights(seen, train), test)
            folds.append(Fold(model._task(seen, train), held_out))
    if not folds:
        raise ValueError("cv gives no fold that has rows both to train on and to test on.")
    return folds


def grew_from(tree: Tree, task: Task) -> bool:
    """Tell whether a task's rows weigh, in every node, what the tree's training rows did."""
    if len(task.sample.rows) != tree.n_node_samples[0]:
        return False
    if len(task.sample.labels) and task.sample.labels.max() >= tree.max_n_classes:
        return False
    rows = HeldOut(task.table, task.sample, task.rules.weight_unit)
    weights = measure_losses(tree, rows, counts_errors=True).as_leaf[:, 0] * rows.weight_unit
    expected = tree.weighted_n_node_samples
    return bool(np.allclose(weights, expected, rtol=1e-9, atol=1e-12 * expected[0]))
