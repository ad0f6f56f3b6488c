"""Read X, an array or a data frame, as a Table."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from histree.data.limits import check_shape
from histree.data.table import Table
from histree_kernels.records import VALUE_TYPES, Array

_WHOLE_DOUBLES = 2**53  # above this, doubles skip integers


def read_training_features(X: Any) -> Table:
    """Read the features of a fit, and refuse values that a threshold could not tell apart."""
    return _read(X, None, is_training=True)


def read_features(X: Any, names: Sequence[str] | None) -> Table:
    """Read features to predict from. If both sides have names, columns are matched by them."""
    return _read(X, names, is_training=False)


def _read(X: Any, wanted: Sequence[str] | None, is_training: bool) -> Table:
    if not isinstance(X, np.ndarray):
        if issparse(X):
            raise TypeError("Sparse input is not supported; pass X.toarray().")
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _read_frame(frame, wanted, is_training)
    matrix = X
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"):
        options = {"ensure_min_samples": 0, "ensure_min_features": 0, "ensure_all_finite": False}
        matrix = check_array(X, dtype=None, input_name="X", **options)
    check_shape(*matrix.shape)
    matrix = np.asarray(matrix)
    if np.ma.is_masked(X):
        matrix = np.where(X.mask, np.zeros((), matrix.dtype), matrix)
    numbers = _as_numbers(matrix, "X")
    if is_training:
        _refuse_merged_values(matrix, numbers, range(matrix.shape[1]))
    return Table([np.where(X.mask, np.nan, numbers) if np.ma.is_masked(X) else numbers])


def _read_frame(frame: nw.DataFrame[Any], wanted: Sequence[str] | None, is_training: bool) -> Table:
    names = frame.columns
    has_names = all(isinstance(name, str) for name in names)
    if has_names and wanted is not None:
        present = set(names)
        if absent := [name for name in wanted if name not in present]:
            raise ValueError(f"X lacks columns that were present at fit: {absent}.")
        names = list(wanted)
    check_shape(len(frame), len(names))
    blocks = [_read_column(frame.get_column(name), is_training) for name in names]
    return Table(blocks, names if has_names else None)


def _read_column(series: nw.Series[Any], is_training: bool) -> Array:
    dtype, what = series.dtype, f"Column {series.name!r}"
    if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
        raise ValueError(f"{what} has the type {dtype}, but only numbers are supported.")
    has_nulls = not dtype.is_float() and series.null_count() > 0
    known = (series.drop_nulls() if has_nulls else series).to_numpy()[:, None]
    numbers = _as_numbers(known, what)
    if is_training and len(known):
        _refuse_merged_values(known, numbers, [series.name])
    if not has_nulls:
        return numbers
    filled = np.full((len(series), 1), np.nan)
    filled[~series.is_null().to_numpy()] = numbers
    return filled


def _as_numbers(values: Array, what: str) -> Array:
    """Return values of a type that kernels read, without a copy if they have one."""
    if values.dtype in VALUE_TYPES:
        return values
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    if values.dtype.kind not in "iufO":
        raise ValueError(f"{what} has the type {values.dtype}, but only numbers are supported.")
    try:
        return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold only numbers: {error}") from error


def _refuse_merged_values(values: Array, numbers: Array, names: Sequence[object]) -> None:
    """Thresholds are doubles, so values that differ must still differ as doubles."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if size < 8 or (kind == "f" and size == 8):
        return
    if kind != "f" and numbers.min() > -_WHOLE_DOUBLES and numbers.max() < _WHOLE_DOUBLES:
        return
    for name, column, doubles in zip(names, values.T, numbers.T, strict=True):
        at_risk = np.abs(doubles.astype(np.float64)) >= (0 if kind == "f" else _WHOLE_DOUBLES)
        distinct = np.unique(column[at_risk]).astype(np.float64)
        if np.any(distinct[1:] == distinct[:-1]):
            raise ValueError(
                f"Column {name!r} has different values that are equal as 64-bit floats. Subtract "
                "an offset from it, or convert it to float64 to accept that they merge."
            )
