"""Score a forest on the rows that its trees did not draw."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from histree.data.examples import Examples
from histree.data.outputs import as_labels, class_width, labels_at
from histree.dispatch.devices import on_host
from histree.growing.bootstrap import ForestTasks
from histree.growing.task import Task
from histree.model.predictor import mean_values
from histree.pruning.held_out import HeldOut, count_rows
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree.user_warnings import warn
from histree_kernels.records import Array


def grew_from(tree: Tree, task: Task) -> bool:
    """Tell whether a task's rows reach the nodes of a tree in the numbers that it grew from."""
    task = on_host(task)
    rows = HeldOut(task.table, task.sample, task.params.weight_unit)
    return np.array_equal(count_rows(tree, rows), tree.n_node_samples)


def check_same_rows(trees: Sequence[Tree], tasks: ForestTasks, wanted: str) -> None:
    """Refuse draws that some trees did not grow from: they would be scored on their own rows."""
    # A higher rate only adds to a draw, so the same number of rows means the same draw.
    if not grew_from(trees[0], tasks[0]) or any(
        task.n_entries != tree.n_node_samples[0] for tree, task in zip(trees, tasks, strict=True)
    ):
        raise ValueError(
            f"With warm_start, {wanted} needs the same rows in the same order as the earlier fit, "
            "and the same weights, bootstrap and max_samples. Otherwise the earlier trees' "
            "out-of-bag rows are not known. Restore those, or set warm_start=False. Trees that an "
            "older release grew with weights must be fitted again."
        )


def score_out_of_bag(
    trees: Sequence[Tree],
    tasks: ForestTasks,
    examples: Examples,
    metric: Callable[[Array, Array], float] | None,
    n_jobs: int | None,
) -> dict[str, Any]:
    """Return the fitted attributes that `oob_score` adds. The rows are on the host."""
    n_rows = examples.table.n_rows
    sums = np.zeros((n_rows, trees[0].value[0].size))
    counts = np.zeros(n_rows)
    for tree, task in zip(trees, tasks, strict=True):
        is_out = np.ones(n_rows)
        is_out[task.sample.rows] = 0
        sums += mean_values(PackedTrees([tree]), examples.table, n_jobs) * is_out[:, None]
        counts += is_out
    is_scored = (counts > 0) & (True if examples.weights is None else examples.weights > 0)
    if not is_scored.any():
        raise ValueError(
            "Every row is in every tree's bootstrap sample, so there is no out-of-bag score. "
            "Raise n_estimators, or lower max_samples."
        )
    if n_always_in := np.count_nonzero(counts == 0):
        warn(
            f"{n_always_in:,} rows are in every tree's bootstrap sample. They are left out of "
            "oob_score_, and their out-of-bag prediction is the mean of all rows. Raise "
            "n_estimators."
        )
    prior = np.mean([tree._flat_values[0] for tree in trees], axis=0)
    values = np.where(counts[:, None] > 0, sums / np.maximum(counts, 1)[:, None], prior)
    y = examples.y[is_scored]
    classes = examples.classes
    if classes is None:
        predicted = values.reshape(examples.y.shape)
        score = (metric or r2_score)(y, predicted[is_scored])
        return {"oob_score_": score, "oob_prediction_": predicted}
    positions = trees[0]._first_best(values[is_scored])
    if metric:
        score = metric(labels_at(classes, y % class_width(classes)), labels_at(classes, positions))
    else:
        is_right = y == as_labels(positions, classes)
        score = float(is_right.reshape(len(y), -1).all(axis=1).mean())
    if y.ndim > 1:  # in scikit-learn's order of axes
        values = values.reshape(n_rows, len(classes), -1).transpose(0, 2, 1).copy()
    return {"oob_score_": score, "oob_decision_function_": values}
