"""Read the costs of mistakes, and the priors of classes: by position, or by label."""

import sys
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from histree.data.arrays import to_host
from histree.data.examples import Examples
from histree.data.outputs import Classes
from histree.user_warnings import warn
from histree_kernels.records import Array

_MAX_COST = 1e100  # pruning sums the squares of costs
_MIN_COST = 1e-100  # of those above 0, so that their ratios are finite
_SUM_ROUNDING = 1e-6  # priors in float32 miss 1 by less than this


def read_cost_matrix(given: Any, examples: Examples) -> Array | None:
    """Return the cost of predicting each column's class where the truth is each row's.

    A class that y's type lists may be named, even if it has no rows.
    """
    if given is None:
        return None
    classes = examples.classes
    _refuse_outputs("cost_matrix", classes)
    n_classes = len(classes)
    by_pair = _costs_by_pair(given)
    if by_pair is None:
        costs = _read_numbers("cost_matrix", given, (n_classes, n_classes))
        _warn_of_order("cost_matrix", costs, examples)
    else:
        rows = _positions("cost_matrix", [pair[0] for pair in by_pair], examples)
        columns = _positions("cost_matrix", [pair[1] for pair in by_pair], examples)
        padded = 1 - np.eye(n_classes + 1)  # its last row and column take the absent classes
        padded[rows, columns] = _read_numbers("cost_matrix", [*by_pair.values()], rows.shape)
        costs = padded[:-1, :-1].copy()
    _check_costs(costs, classes.tolist())
    return costs


def read_class_prior(given: Any, examples: Examples) -> Array | None:
    """Return the prior of each class. Labels are matched as in `read_cost_matrix`."""
    if given is None:
        return None
    classes = examples.classes
    _refuse_outputs("class_prior", classes)
    if isinstance(given, Mapping) or _is_pandas(given, "Series"):
        _refuse_repeats("class_prior", list(given.keys()))
        places = _positions("class_prior", list(given.keys()), examples)
        shares = _read_numbers("class_prior", [share for _, share in given.items()], places.shape)
        lacking = np.setdiff1d(np.arange(len(classes)), places)
        if len(lacking):
            raise ValueError(
                "class_prior must have a value for every class, but has none for "
                f"{classes[lacking[:5]].tolist()}."
            )
    else:
        shares = _read_numbers("class_prior", given, (len(classes),))
        _warn_of_order("class_prior", shares, examples)
        places = np.arange(len(classes))
    priors = np.bincount(places, shares)[: len(classes)]
    is_bad = ~(np.isfinite(priors) & (priors > 0))
    if is_bad.any():
        first = is_bad.argmax()
        raise ValueError(
            f"class_prior must be positive and finite, but is {priors[first]:g} for "
            f"{classes.tolist()[first]!r}. To leave a class out, give it a class_weight of 0."
        )
    if not abs(shares.sum() - 1) <= _SUM_ROUNDING:
        raise ValueError(f"class_prior must sum to 1, but sums to {shares.sum():.9g}.")
    return priors


def _warn_of_order(name: str, numbers: Array, examples: Examples) -> None:
    """Point out unlabelled numbers that would mean something else in the order of y's type."""
    order = examples.tie_order()
    if len(order) == 0:
        return
    if not np.array_equal(numbers, numbers[np.ix_(*[order] * numbers.ndim)], equal_nan=True):
        labels = examples.classes[:5].tolist()
        warn(
            f"{name} has no labels, so it is read in the sorted order {labels}, which differs from "
            "the order of y's categories. Pass a dict keyed by class label to avoid a mix-up."
        )


def _refuse_outputs(name: str, classes: Classes) -> None:
    if isinstance(classes, list):
        raise ValueError(f"{name} supports only one output, but y has {len(classes):,}.")


def _is_pandas(value: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")  # no value is of its types unless it has been imported
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def _costs_by_pair(given: Any) -> dict[tuple[Any, Any], Any] | None:
    """Return labelled costs by (truth, prediction), or None if they have no labels."""
    if _is_pandas(given, "DataFrame"):
        _refuse_repeats("cost_matrix", list(given.index))
        _refuse_repeats("cost_matrix", list(given.columns))
        given = given.to_dict("index")
    elif isinstance(nw.from_native(given, pass_through=True), nw.DataFrame):
        raise ValueError(
            "cost_matrix is a data frame without row labels. Pass a pandas DataFrame indexed by "
            "the true class, a dict, or an array in the order of classes_."
        )
    if not isinstance(given, Mapping):
        return None
    by_pair: dict[tuple[Any, Any], Any] = {}
    for key, value in given.items():
        if isinstance(value, Mapping):
            by_pair |= {(key, prediction): cost for prediction, cost in value.items()}
        elif isinstance(key, tuple) and len(key) == 2:
            by_pair[key] = value
        else:
            raise ValueError(
                "A dict for cost_matrix must be {truth: {prediction: cost}} or "
                f"{{(truth, prediction): cost}}, but it has {key!r}: {value!r:.80}."
            )
    return by_pair


def _refuse_repeats(name: str, labels: list[Any]) -> None:
    if len(set(labels)) < len(labels):
        raise ValueError(f"{name} has a label more than once, among {labels!r:.200}.")


def _positions(name: str, labels: list[Any], examples: Examples) -> Array:
    """Return the labels' positions among the classes; one past them for a class without rows."""
    classes = examples.classes
    places = dict.fromkeys(examples.declared_classes or (), len(classes))
    # NumPy's scalars and Python's are not always equal keys: a datetime64 may become an int.
    for forms in classes, classes.tolist():
        places |= {label: i for i, label in enumerate(forms)}
    unknown = list(dict.fromkeys(label for label in labels if label not in places))
    if unknown:
        raise ValueError(
            f"{name} has the unknown labels {unknown[:5]}, which are not among y's classes, such "
            f"as {classes[:5].tolist()}. To include a class that has no rows, make y categorical. "
            "With cross_val_predict, which may replace the labels by numbers, pass an array "
            "instead."
        )
    return np.array([places[label] for label in labels], np.intp)


def _read_numbers(name: str, given: Any, shape: tuple[int, ...]) -> Array:
    try:
        numbers = np.ma.filled(np.asanyarray(to_host(given), np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers, in the shape {shape}: {error}") from error
    if numbers.shape != shape:
        raise ValueError(
            f"{name} has the shape {numbers.shape}, but the classes of y need the shape {shape}."
        )
    return np.array(numbers, order="C")


def _check_costs(costs: Array, labels: list[Any]) -> None:
    faults = {
        "must be finite": ~np.isfinite(costs),
        "must not be negative": costs < 0,
        f"must be at most {_MAX_COST:g}": costs > _MAX_COST,
        f"must be 0 or at least {_MIN_COST:g}": (costs > 0) & (costs < _MIN_COST),
        "must be 0 on its diagonal (subtract that value from its row)": np.diag(np.diag(costs) > 0),
    }
    for rule, is_bad in faults.items():
        if is_bad.any():
            truth, prediction = np.argwhere(is_bad)[0]
            raise ValueError(
                f"cost_matrix {rule}, but has {costs[truth, prediction]:g} for predicting "
                f"{labels[prediction]!r} where the truth is {labels[truth]!r}."
            )
    is_free = ~costs.any(axis=1)
    if len(labels) > 1 and is_free.all():
        raise ValueError("cost_matrix is all zeros, so no prediction is better than another.")
    if len(labels) > 1 and is_free.any():
        raise ValueError(
            f"cost_matrix has a row of zeros for {labels[is_free.argmax()]!r}, so mistakes on that "
            "class would cost nothing. To ignore the class, give it any non-zero cost and a "
            "class_weight of 0."
        )
