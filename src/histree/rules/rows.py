"""The training rows, as the stages of a rule set's fit need them."""

from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree.growing.task import Task
from histree.tree.costs import relative_costs, without_rounding_errors
from histree_kernels.records import Array

# Bits are differences of sums such as w log w. Past this total, rounding would swamp them.
_MOST_EVIDENCE = 2.0**40


class TrainingRows(NamedTuple):
    """All are on the host."""

    table: Table  # the features
    labels: Array  # by row
    weights: Array  # by row, in the user's units; 0 for one that is left out
    # By true and predicted class: the errors that a unit of weight counts as. Without costs, 1.
    losses: Array
    stakes: Array  # by class: the rows that a unit of weight counts as, which is its mean loss
    class_weights: Array  # the total of each class

    @property
    def n_present(self) -> int:
        """The number of classes that have any weight."""
        return int(np.count_nonzero(self.class_weights))


def training_rows(task: Task) -> TrainingRows:
    """Take any costs out of a task's weights. The stakes put them back."""
    sample = task.sample
    weights = np.zeros(task.table.n_rows)
    weights[sample.rows] = sample.weights if len(sample.weights) else 1.0
    weights *= task.params.weight_unit
    labels = sample.labels.astype(np.int32)
    n_classes = task.params.n_classes
    losses = 1 - np.eye(n_classes)
    stakes = np.ones(n_classes)
    scale = min(_MOST_EVIDENCE / max(weights.sum(), 1.0), 1.0)
    if task.weighing is not None and (costs := task.weighing.costs) is not None:
        stakes = task.weighing.by_cost
        losses = relative_costs(costs) * stakes[:, None]
        weights = without_rounding_errors(weights / stakes[labels])
    totals = np.bincount(labels, weights, n_classes)
    return TrainingRows(task.table, labels, weights, losses * scale, stakes * scale, totals)
