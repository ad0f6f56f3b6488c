"""Read X, an array or a data frame, as a Table."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from histree.data.arrays import as_array, is_on_device
from histree.data.limits import check_shape
from histree.data.numbers import WHOLE_DOUBLES, as_numbers, refuse_merged_values
from histree.data.table import Table
from histree_kernels.records import Array

_FEW_ROWS = 1000  # up to here, a copy of a frame costs less than a visit to each column


def read_training_features(X: Any) -> Table:
    """Read the features of a fit, and refuse values that a threshold could not tell apart."""
    return _read(X, None, is_training=True)


def read_features(X: Any, names: Sequence[str] | None) -> Table:
    """Read features to predict from. If both sides have names, columns are matched by them."""
    return _read(X, names, is_training=False)


def _read(X: Any, wanted: Sequence[str] | None, is_training: bool) -> Table:
    if is_on_device(X):
        return _read_device_matrix(as_array(X), is_training)
    if not isinstance(X, np.ndarray):
        if issparse(X):
            raise TypeError("Sparse input is not supported; pass X.toarray().")
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _read_frame(frame, wanted, is_training)
    return _read_matrix(X, is_training)


def _read_device_matrix(matrix: Any, is_training: bool) -> Table:
    if matrix.ndim != 2:
        raise ValueError(f"Expected a 2D array for X, but it has the shape {matrix.shape}.")
    check_shape(*matrix.shape)
    numbers = as_numbers(matrix, "X")
    if is_training:
        refuse_merged_values(matrix, numbers, range(matrix.shape[1]))
    return Table([numbers])


def _read_matrix(X: Any, is_training: bool) -> Table:
    matrix = X
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biufO"):
        options = {"ensure_min_samples": 0, "ensure_min_features": 0, "ensure_all_finite": False}
        matrix = check_array(X, dtype=None, input_name="X", **options)
    check_shape(*matrix.shape)
    matrix = np.asarray(matrix)
    if isinstance(X, list) and matrix.dtype.kind == "f" and np.any(abs(matrix) >= WHOLE_DOUBLES):
        matrix = np.array(X, dtype=object)  # beside a float, NumPy has rounded the integers
    if np.ma.is_masked(X):
        matrix = np.where(X.mask, np.zeros((), matrix.dtype), matrix)
    numbers = as_numbers(matrix, "X")
    if is_training:
        refuse_merged_values(matrix, numbers, range(matrix.shape[1]))
    return Table([np.where(X.mask, np.nan, numbers) if np.ma.is_masked(X) else numbers])


def _read_frame(frame: nw.DataFrame[Any], wanted: Sequence[str] | None, is_training: bool) -> Table:
    names = frame.columns
    n_named = sum(isinstance(name, str) for name in names)
    if n_named and wanted is not None:
        present = set(names)
        if absent := [name for name in wanted if name not in present]:
            raise ValueError(f"X lacks columns that were present at fit: {absent}.")
        names = list(wanted)
    elif 0 < n_named < len(names):
        raise ValueError(
            "Only some of X's column names are text, so its columns could not be matched by name. "
            "Convert them all, as with X.columns = X.columns.astype(str)."
        )
    check_shape(len(frame), len(names))
    if not is_training and len(frame) <= _FEW_ROWS and frame.implementation.is_pandas():
        native = frame.to_native() if names == frame.columns else frame.to_native()[names]
        if all(isinstance(t, np.dtype) and t.kind in "biuf" for t in set(native.dtypes)):
            return Table([native.to_numpy(np.float64)], names if n_named else None)
    blocks = [_read_column(frame.get_column(name), is_training) for name in names]
    return Table(blocks, names if n_named else None)


def _read_column(series: nw.Series[Any], is_training: bool) -> Array:
    dtype, what = series.dtype, f"Column {series.name!r}"
    n_nulls = 0 if dtype.is_float() else series.null_count()
    if n_nulls == len(series):  # whatever type was guessed for it
        return np.full((len(series), 1), np.nan)
    if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
        raise ValueError(
            f"{what} has the type {dtype}, but only numbers are supported; encode or cast it."
        )
    known = (series.drop_nulls() if n_nulls else series).to_numpy()[:, None]
    numbers = as_numbers(known, what)
    if is_training:
        refuse_merged_values(known, numbers, [series.name])
    if not n_nulls:
        return numbers
    filled = np.full((len(series), 1), np.nan)
    filled[~series.is_null().to_numpy()] = numbers
    return filled
