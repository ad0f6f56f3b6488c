"""scikit-learn's usual metrics of a regression, at every step of a collapse.

Each judges one output, given its y and its value in each node. It returns None for numbers that it
leaves to the scorer itself.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.special import xlogy
from sklearn import metrics

from histree.pruning.scoring.collapse import Collapse
from histree_kernels.records import Array

Metric: TypeAlias = Callable[[Collapse, Array, Array], Array | None]


def _squared(collapse: Collapse, y: Array, values: Array) -> Array:
    return collapse.mean_loss(lambda true, value: (true - value) ** 2, y, values)


def _squared_log(collapse: Collapse, y: Array, values: Array) -> Array | None:
    if min(y.min(), values.min()) <= -1:
        return None
    return _squared(collapse, np.log1p(y), np.log1p(values))


def _root_of(metric: Metric) -> Metric:
    def root(collapse: Collapse, y: Array, values: Array) -> Array | None:
        means = metric(collapse, y, values)
        return None if means is None else np.sqrt(np.maximum(means, 0.0))

    return root


def _r2(collapse: Collapse, y: Array, values: Array) -> Array | None:
    if y.min() == y.max():
        return None
    weights = collapse.weights
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return 1 - _squared(collapse, y, values) / variance


def _absolute(collapse: Collapse, y: Array, values: Array) -> Array:
    return collapse.mean_loss(lambda true, value: abs(true - value), y, values)


def _relative(collapse: Collapse, y: Array, values: Array) -> Array | None:
    # A y of 0 has a loss so large that, once it had been in a running sum, it would blur the rest.
    if abs(y).min() <= np.finfo(np.float64).eps:
        return None
    return collapse.mean_loss(lambda true, value: abs((true - value) / true), y, values)


def _poisson(collapse: Collapse, y: Array, values: Array) -> Array | None:
    if y.min() < 0 or values.min() <= 0:
        return None
    return 2 * collapse.mean_loss(
        lambda true, value: xlogy(true, true / value) - true + value, y, values
    )


def _gamma(collapse: Collapse, y: Array, values: Array) -> Array | None:
    if min(y.min(), values.min()) <= 0:
        return None
    return 2 * collapse.mean_loss(
        lambda true, value: np.log(value / true) + true / value - 1, y, values
    )


TARGET_METRICS: dict[Any, Metric] = {
    metrics.r2_score: _r2,
    metrics.mean_squared_error: _squared,
    metrics.root_mean_squared_error: _root_of(_squared),
    metrics.mean_squared_log_error: _squared_log,
    metrics.root_mean_squared_log_error: _root_of(_squared_log),
    metrics.mean_absolute_error: _absolute,
    metrics.mean_absolute_percentage_error: _relative,
    metrics.mean_poisson_deviance: _poisson,
    metrics.mean_gamma_deviance: _gamma,
}
