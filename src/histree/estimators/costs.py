"""Apply the parameters `cost_matrix` and `class_prior` of the estimators that have them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from histree.data.costs import read_class_prior, read_cost_matrix
from histree.data.examples import Examples
from histree.data.weights import times_class_weights
from histree.growing.costs import plan_weighing, prior_factors
from histree.growing.task import Task
from histree_kernels.records import Array

ByClass: TypeAlias = ArrayLike | Mapping[Any, Any] | None


def cost_parameters(settings: object) -> list[str]:
    """Return the names of those that are set."""
    names = "cost_matrix", "class_prior"
    return [name for name in names if getattr(settings, name, None) is not None]


def with_weighing(
    settings: object, examples: Examples, task: Task, class_totals: Callable[[], Array]
) -> Task:
    """Return a task that has any Weighing. Its Sample's weights have yet to take the factors."""
    if not cost_parameters(settings):
        return task
    given = getattr(settings, "cost_matrix", None)
    costs = read_cost_matrix(given, examples)
    priors = _priors(settings, examples)
    if len(examples.classes) == 1:
        return task
    weighing = plan_weighing(costs, priors, class_totals(), counts_rows=not task.has_weights)
    unit = task.params.weight_unit * weighing.scale
    return task._replace(
        params=task.params._replace(is_weighted=True, weight_unit=unit),
        weighing=weighing,
        has_weights=task.has_weights or priors is not None,
    )


def with_priors(settings: object, examples: Examples, weights: Array | None) -> Array | None:
    """Return the weights of rows on the host, with each class's share of them set to its prior."""
    if getattr(settings, "class_prior", None) is None:
        return weights
    priors = _priors(settings, examples)
    assert priors is not None
    totals = np.bincount(examples.y, weights, len(priors))[: len(priors)]
    other_labels = 1.0  # they are mistakes in every tree
    return times_class_weights(
        weights, np.append(prior_factors(priors, totals), other_labels), examples.y
    )


def _priors(settings: object, examples: Examples) -> Array | None:
    given = getattr(settings, "class_prior", None)
    return read_class_prior(given, examples)
