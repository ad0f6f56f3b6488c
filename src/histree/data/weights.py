"""Read the rows' weights, and make the Sample that a tree grows from."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from histree.data.arrays import as_array, beside, is_on_device, namespace_of, to_host, together
from histree.data.bad_rows import BadRowsError, non_numbers, refuse_non_finite, refuse_rows
from histree.data.outputs import Classes, class_width
from histree_kernels.records import LIGHTEST, Array, Sample


def read_weights(sample_weight: Any, n_rows: int, name: str = "sample_weight") -> Array:
    """Return one finite, non-negative double a row."""
    try:
        if is_on_device(sample_weight):
            weights = as_array(sample_weight).astype(np.float64)
        else:
            weights = np.ma.filled(np.asanyarray(sample_weight, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise non_numbers(sample_weight, f"{name} must hold only numbers", error) from error
    if weights.ndim == 0:
        weights = np.full(n_rows, float(weights))
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has the shape {weights.shape}, but X has {n_rows:,} rows.")
    refuse_non_finite(weights, name)
    refuse_rows(weights < 0, f"Negative values in {name} are not allowed, but are found")
    return weights


def count_classes(labels: Array, weights: Array | None, n_classes: int) -> Array:
    """Return the number of rows in each class, without those of weight 0."""
    if weights is not None:
        labels, weights = together(labels, weights)
        labels = labels[weights > 0]
    labels = labels.ravel()
    return to_host(np.bincount(labels, minlength=n_classes)) if len(labels) else np.zeros(n_classes)


class AtMostOne(NamedTuple):
    """A `class_weight` that is to be scaled, so that the heaviest class with rows weighs 1."""

    class_weight: Any


def weigh_classes(
    class_weight: Any, classes: Classes, sizes: Array, is_part: bool = False
) -> Array:
    """Return a weight for each class, and then 1 for any other label.

    `sizes` is what `count_classes` gave. `is_part` says that those are only some of a fit's rows,
    so they may lack some of its classes.
    """
    if isinstance(classes, list):
        return _weigh_outputs(class_weight, classes, sizes, is_part)
    by_class: Any
    if isinstance(class_weight, AtMostOne):
        given = weigh_classes(class_weight.class_weight, classes, sizes, is_part)[:-1]
        by_class = given / (given[sizes > 0].max(initial=0.0) or 1.0)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        by_class = sizes.sum() / np.maximum(np.count_nonzero(sizes) * np.maximum(sizes, 1), 1)
    elif isinstance(class_weight, Mapping):
        # NumPy's scalars and Python's are not always equal keys: a datetime64 may become an int.
        forms = zip(classes, classes.tolist(), strict=True)
        keys = [own if own in class_weight else plain for own, plain in forms]
        # As in scikit-learn, keys may be spare if no class lacks one: a fold may have lost a class.
        known = set(keys)
        spare = [key for key in class_weight if key not in known]
        if spare and not is_part and not known <= class_weight.keys():
            raise ValueError(
                f"class_weight has the keys {spare[:5]}, which are not among y's classes, such as "
                f"{classes[:5].tolist()}."
            )
        by_class = [class_weight.get(key, 1.0) for key in keys]
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}.")
    try:
        return np.append(read_weights(by_class, len(classes), "class_weight"), 1.0)
    except BadRowsError as error:  # these are classes, and not rows
        raise ValueError(f"{error.problem} for {classes.tolist()[error.first]!r}.") from None


def _weigh_outputs(class_weight: Any, classes: list[Array], sizes: Array, is_part: bool) -> Array:
    if isinstance(class_weight, str):
        class_weight = [class_weight] * len(classes)
    if not isinstance(class_weight, list | tuple) or len(class_weight) != len(classes):
        raise ValueError(
            f"y has {len(classes):,} outputs, so class_weight must be 'balanced', None, or a list "
            f"with a dict for each, not {class_weight!r}."
        )
    width = class_width(classes)
    by_label = np.ones(len(classes) * width + 1)
    for k, own in enumerate(classes):
        places = slice(k * width, k * width + len(own))
        if class_weight[k] is not None:
            by_label[places] = weigh_classes(class_weight[k], own, sizes[places], is_part)[:-1]
    return by_label


def times_class_weights(weights: Array | None, by_class: Array | None, y: Array) -> Array | None:
    """Return the rows' weights times those of their classes, in every output."""
    if by_class is None:
        return weights
    by_class = beside(by_class, y)
    if y.ndim > 1:
        for labels in y.T:
            weights = times_class_weights(weights, by_class, labels)
        return weights
    of_class = by_class[y]
    if weights is None:
        return of_class
    return read_weights(np.multiply(*together(of_class, weights)), len(y), "class_weight")


def weight_unit_of(lightest: float, heaviest: float) -> float:
    """Return the weight that 1 is to stand for in a Sample."""
    if lightest == heaviest:
        return float(heaviest)
    return math.ldexp(0.5, math.frexp(heaviest)[1])  # a power of two divides exactly


def make_sample(y: Array, weights: Array | None, rows: Array | None = None) -> tuple[Sample, float]:
    """Return the entries of positive weight, and the weight that 1 stands for in them.

    `y` is what read_labels or read_targets gave. `rows`, if given, limits the entries.
    """
    if weights is not None:
        y, weights = together(y, weights)
    rows = (
        namespace_of(y).arange(len(y), dtype="u4") if rows is None else beside(rows, y).astype("u4")
    )
    scaled = np.empty(0)
    unit = 1.0
    if weights is not None:
        rows = rows[weights[rows] > 0]
        if len(rows) == 0:
            raise ValueError("All weights are zero; at least one row needs a non-zero weight.")
        kept = weights[rows]
        lightest = float(kept.min())
        heaviest = float(kept.max())
        unit = weight_unit_of(lightest, heaviest)
        if lightest < heaviest:
            scaled = np.maximum(kept / unit, LIGHTEST)
    y = y.T.ravel() if y.ndim > 1 else y  # one output after another
    if y.dtype == np.uint16:
        return Sample(rows, scaled, y, np.empty(0)), unit
    return Sample(rows, scaled, np.empty(0, np.uint16), y), unit
