"""Read the rows that a function of `ops` scores."""

from typing import Any

import numpy as np

from histree import parameters
from histree.data.arrays import as_array, gpu_of, to_host
from histree.data.features import read_training_features
from histree.data.limits import check_shape
from histree.data.table import Table
from histree.data.targets import read_labels, read_targets
from histree.data.weights import make_sample, read_weights
from histree.growing.task import Task
from histree.training.local import LocalTrainer
from histree.training.trainer import Resources
from histree_kernels.criteria import Criterion, Statistics
from histree_kernels.records import Array, Sample, SplitParams

# Those whose cuts the public histograms can score.
CRITERIA = parameters.CLASS_CRITERIA | {
    name: criterion
    for name, criterion in parameters.TARGET_CRITERIA.items()
    if criterion.statistics is Statistics.TARGET_SUM
}
_ONLY_NUMBERS = (
    "This function takes only numbers. Encode or drop the column; or use ops.score_features or an "
    "estimator, which split categories."
)


def read_numbers(X: Any) -> Table:
    """Read features for a function that has only thresholds."""
    return read_training_features(X, None, _ONLY_NUMBERS)[0]


def read_codes(given: Any) -> Array:
    """Return a matrix of bin numbers, where it is."""
    codes = as_array(given)
    if codes.ndim != 2 or codes.dtype != np.uint8:
        raise ValueError(f"codes must be a matrix of uint8, not {codes.ndim}-D {codes.dtype}.")
    check_shape(*codes.shape)
    return codes


def read_indices(name: str, array: Array, least: int, stop: int) -> Array:
    """Return a vector of integers that lie in a range."""
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a vector of integers, not {array.ndim}-D {array.dtype}.")
    if array.size and not least <= int(array.min()) <= int(array.max()) < stop:
        raise ValueError(f"{name} must be from {least} to {stop - 1}.")
    return array.astype(np.intp, copy=False)


def read_task(table: Table, y: Any, criterion: Criterion, sample_weight: Any) -> Task:
    """Return the task of a tree with no limits."""
    if criterion.is_regression:
        n_classes = 0
        y = read_targets(y, table.n_rows)
    else:
        classes, y = read_labels(y, table.n_rows)
        n_classes = len(classes)
    weights = None if sample_weight is None else read_weights(sample_weight, table.n_rows)
    sample, _ = make_sample(y, weights)
    if not table.is_on_device:
        sample = Sample(*map(to_host, sample))
    params = SplitParams(criterion, n_classes, is_weighted=len(sample.weights) > 0)
    return Task(table, sample, params)


def trainer_beside(task: Task, n_jobs: int | None) -> LocalTrainer:
    """Return a trainer on the device that holds a task's table."""
    gpu = gpu_of(task.table.blocks[0])
    device = "cpu" if gpu is None else f"cuda:{gpu}"
    return LocalTrainer(task, Resources(device, parameters.job_count(n_jobs)))
