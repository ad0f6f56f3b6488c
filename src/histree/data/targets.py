"""Read y: class labels or regression targets. They stay on the host or device that they are on."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import column_or_1d

from histree.data.arrays import as_array, is_on_device, look_up, to_host
from histree.data.bad_rows import non_numbers, refuse_non_finite, refuse_rows
from histree.data.categories import in_order
from histree.data.columns import declared_categories
from histree.data.gpu_frames import Factors, factors_of, gpu_categories, is_gpu_series
from histree.data.limits import MAX_CLASSES, MAX_TARGET, MIN_TARGET_RANGE
from histree.data.numbers import null_mask
from histree_kernels.records import Array

_MISSING = "y contains missing labels"


def _read_vector(y: Any, n_rows: int) -> Array:
    if y is None:
        raise ValueError("A tree requires y to be passed, but the target y is None.")
    if issparse(y):
        raise TypeError("A sparse y is not supported; pass y.toarray().")
    vector = as_array(y)
    text_type = {"U": str, "S": bytes}.get(vector.dtype.kind)
    if text_type and isinstance(y, Sequence) and not all(isinstance(v, text_type) for v in y):
        vector = np.asarray(y, dtype=object)  # or a NaN among text would become the label "nan"
    if vector.ndim == 2 and vector.shape[1] > 1:
        raise ValueError(
            f"Several outputs are not supported here, but y has the shape {vector.shape}. Pass one "
            "column, or use a CART tree or a forest, which do support them."
        )
    if vector.ndim != 1:
        column_or_1d(np.broadcast_to(0, vector.shape), warn=True)  # for its warning or its error
        vector = vector.ravel()
    if len(vector) != n_rows:
        raise ValueError(f"X and y differ in length: {n_rows:,} rows and {len(vector):,}.")
    if vector.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    if np.ma.is_masked(y):
        refuse_rows(np.ma.getmask(y).ravel(), _MISSING)
    if vector.dtype.kind in "mM":
        refuse_rows(np.isnat(vector), _MISSING)
    if vector.dtype.kind == "f":
        refuse_non_finite(vector, "Input y")
    if hasattr(vector.dtype, "na_object"):  # NumPy's text with a marker for gaps
        refuse_rows(null_mask(vector.astype(object)), _MISSING)
    return vector


def as_targets(y: Any, n_rows: int) -> Array:
    """Return y as a new array of finite doubles."""
    vector = _read_vector(y, n_rows)
    if vector.dtype.kind in "mM":
        raise ValueError(f"y must hold numbers for regression, not {vector.dtype}.")
    try:
        targets = vector.astype(np.float64)
    except (TypeError, ValueError) as error:
        refuse_rows(null_mask(vector), _MISSING)
        raise non_numbers(vector, "y must hold only numbers for regression", error) from error
    if vector.dtype.kind not in "biuf":  # None has become NaN
        refuse_non_finite(targets, "Input y")
    return targets


def read_targets(y: Any, n_rows: int) -> Array:
    """Return `as_targets`, if they are within the limits of a fit."""
    targets = as_targets(y, n_rows)
    extremes = np.array([float(targets.min()), float(targets.max())])
    if np.abs(extremes).max() > MAX_TARGET:
        raise ValueError(f"y has values beyond the limit of ±{MAX_TARGET:g}; rescale it.")
    if 0 < extremes[1] - extremes[0] < MIN_TARGET_RANGE:
        raise ValueError(f"y has a range below the limit of {MIN_TARGET_RANGE:g}; rescale it.")
    return targets


def read_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """Return the sorted classes, which keep y's type, and each row's position among them."""
    if is_gpu_series(y) and (factors := factors_of(y)) is not None:
        return _encode_factors(factors, n_rows)
    vector = _read_vector(y, n_rows)
    if vector.dtype.kind == "O":
        return _encode_objects(vector)
    if vector.dtype.kind in "biu":
        low, high = int(vector.min()), int(vector.max())
        if low >= 0 and high < MAX_CLASSES:
            return _encode_small_integers(vector, low, high)
    classes = np.unique(vector)
    _check_classes(classes)
    return to_host(classes), np.searchsorted(classes, vector).astype(np.uint16)


def match_labels(y: Any, n_rows: int, classes: Array, needs_any: bool = True) -> Array:
    """Return each row's position among known classes, or their number for another label."""
    found, labels = read_labels(y, n_rows)
    known = {label: i for i, label in enumerate(classes.tolist())}
    positions = np.array([known.get(label, len(known)) for label in found.tolist()], np.uint16)
    is_other_type = isinstance(found[0], str) != isinstance(classes[0], str)
    if np.all(positions == len(known)) and (needs_any or is_other_type):
        raise ValueError(
            f"y has none of the classes that were seen in fit. Its labels include {found[:3]}; "
            "check their spelling and type."
        )
    return look_up(positions, labels)


def declared_classes(y: Any) -> list[Any] | None:
    """Return the classes that y's type lists, in its order."""
    if isinstance(y, np.ndarray | list):
        return None
    if is_on_device(y):
        return gpu_categories(y) if is_gpu_series(y) else None
    if hasattr(y, "categories"):
        return list(y.categories)
    series = nw.from_native(y, allow_series=True, pass_through=True)
    return declared_categories(series) if isinstance(series, nw.Series) else None


def _encode_factors(factors: Factors, n_rows: int) -> tuple[Array, Array]:
    """Encode text or categories on a GPU. Only their distinct values come to the host."""
    codes = _read_vector(factors.codes, n_rows)
    refuse_rows(codes < 0, _MISSING)
    used = to_host(np.unique(codes))
    classes, labels = read_labels(np.asarray(factors.values)[used], len(used))
    by_code = np.zeros(len(factors.values), np.uint16)
    by_code[used] = labels
    return classes, look_up(by_code, codes)


def _encode_small_integers(vector: Array, low: int, high: int) -> tuple[Array, Array]:
    """Encode without a sort, which would take a large share of a shallow fit."""
    labels = vector.astype(np.uint16)
    if (low, high) == (0, 1):
        return np.arange(2).astype(vector.dtype), labels
    is_present = np.bincount(labels) > 0
    if not is_present.all():
        labels = (np.cumsum(is_present) - 1).astype(np.uint16)[labels]
    return np.flatnonzero(to_host(is_present)).astype(vector.dtype), labels


def _encode_objects(vector: Array) -> tuple[Array, Array]:
    try:
        distinct = list(dict.fromkeys(vector))
    except TypeError as error:
        raise ValueError(f"Unknown label type: labels must be hashable ({error}).") from error
    if null_mask(np.fromiter(distinct, object)).any():
        refuse_rows(null_mask(vector), _MISSING)
    distinct = in_order(distinct)
    classes = np.fromiter(distinct, object, len(distinct))
    if all(isinstance(label, Real) for label in distinct):
        classes = np.array(distinct)  # scikit-learn's metrics refuse numbers held as objects
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        refuse_non_finite(vector.astype(np.float64), "Input y")
    _check_classes(classes)
    position = {label: i for i, label in enumerate(distinct)}
    return classes, np.fromiter(map(position.__getitem__, vector), np.uint16, len(vector))


def _check_classes(classes: Array) -> None:
    if classes.dtype.kind == "f" and np.any(classes != np.floor(classes)):
        raise ValueError(
            "Unknown label type: continuous. A classifier needs class labels in y; to predict "
            "numbers, use a regressor."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. To predict numbers, "
            "use a regressor."
        )
