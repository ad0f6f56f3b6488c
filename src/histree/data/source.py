"""Take X, an array, a list of rows or a data frame, apart into columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from histree.data.arrays import as_array, is_on_device, to_device
from histree.data.column_labels import find_columns, name_columns
from histree.data.columns import Coded, Quantities, read_series, read_vector
from histree.data.gpu_frames import is_gpu_frame, read_gpu_series
from histree.data.limits import check_shape
from histree.data.numbers import WHOLE_DOUBLES
from histree.data.schema import NUMBER, Schema
from histree.threads.workers import Workers
from histree_kernels.records import Array

_SHARED_ROWS = 20_000  # with fewer, a column of text takes about as long as a thread does to start
_TEXT_COST = 20.0  # nanoseconds a row


class Source:
    """X as a frame or a matrix, and the columns to read: all, or those of an earlier fit."""

    def __init__(self, X: Any, fitted: Schema | None = None) -> None:
        self.frame = _as_frame(X)
        self.gpu_frame = X if is_gpu_frame(X) else None
        any_frame = self.frame if self.gpu_frame is None else self.gpu_frame
        self._is_matrix = any_frame is None
        self.matrix = _as_matrix(X) if any_frame is None else np.empty((0, 0))
        self.n_rows = len(self.matrix if any_frame is None else any_frame)
        self.is_masked = np.ma.is_masked(X)
        self.mask: Any = X.mask if self.is_masked else None
        self._is_for_fit = fitted is None
        self._read_ahead: dict[Any, Quantities | Coded] = {}
        labels = range(self.matrix.shape[1]) if any_frame is None else list(any_frame.columns)
        found = None if self._is_matrix or fitted is None else find_columns(labels, fitted)
        self.is_matched_by_label = found is not None
        self.places: Sequence[int] = range(len(labels)) if found is None else found
        self.keys: Sequence[Any] = labels if found is None else [labels[i] for i in found]
        check_shape(self.n_rows, len(self.keys))
        # What a Schema would call the columns, unless they were found by those of the fit.
        is_new_frame = not self._is_matrix and found is None
        self.names, self.column_labels = name_columns(labels) if is_new_frame else (None, None)

    @property
    def is_numeric_matrix(self) -> bool:
        """Whether all columns can be read at once, as they are."""
        return self._is_matrix and self.matrix.dtype.kind not in "OSTUmM" and not self.is_masked

    def read_text_ahead(self, n_jobs: int | None) -> None:
        """Have a large frame's library number its columns of text, several at a time."""
        if self.frame is None or self.n_rows < _SHARED_ROWS:
            return
        schema = self.frame.schema
        keys = [key for key in self.keys if schema[key] == nw.String]
        # A frame's library need not be safe for threads, so each gets a column of its own.
        series = [self.frame.get_column(key) for key in keys if self._numpy_column(key) is None]

        def read(part: slice, _: None) -> None:
            for own in series[part]:
                what = f"Column {own.name!r}"
                self._read_ahead[own.name] = read_series(own, what, self._is_for_fit)

        with Workers(n_jobs) as workers:
            workers.run(read, np.full(len(series), _TEXT_COST * self.n_rows), lambda: None)

    def column(self, key: Any) -> Quantities | Coded:
        """Read the column that one of `keys` stands for."""
        if key in self._read_ahead:
            return self._read_ahead.pop(key)
        if self.gpu_frame is not None:
            return read_gpu_series(self.gpu_frame[key], f"Column {key!r}", self._is_for_fit)
        if (values := self._numpy_column(key)) is not None:
            return read_vector(values, f"Column {key!r}")
        if self.frame is not None:
            return read_series(self.frame.get_column(key), f"Column {key!r}", self._is_for_fit)
        values = self.matrix[:, key]
        if self.is_masked and self.mask[:, key].any():
            if values.dtype.kind in "biuf":
                return Quantities(values[~self.mask[:, key]], NUMBER, self.mask[:, key])
            values = np.where(self.mask[:, key], np.array(None), values.astype(object))
        return read_vector(values, f"Column {key!r}")

    def placed(self, block: Array) -> Array:
        """Return a block of a Table where X is. Some of cuDF's columns are read on the host."""
        return block if self.gpu_frame is None else to_device(block)

    def _numpy_column(self, key: Any) -> Array | None:
        """Return a pandas column that is a plain array, which narwhals is slow to find out."""
        if self.frame is None or not self.frame.implementation.is_pandas():
            return None
        series = self.frame.to_native()[key]
        is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufO"
        return series.to_numpy() if is_plain else None


def _as_frame(X: Any) -> nw.DataFrame[Any] | None:
    if isinstance(X, np.ndarray) or is_on_device(X):
        return None
    if issparse(X):
        raise TypeError(
            "Sparse input is not supported here; pass X.toarray(). Only CART trees, their forests "
            "and AdaBoost can be fitted on a sparse X, and not through Dask."
        )
    first = X[0] if isinstance(X, list | tuple) and X else X
    if isinstance(first, Mapping):
        raise ValueError(
            "X must be a data frame or a 2D array, but it is a dict or holds dicts. Convert it, "
            "for example with pandas.DataFrame(columns) or polars.DataFrame([row])."
        )
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy {type(X).__name__}. Load it into memory first, for example with polars' "
            "collect(), DuckDB's df() or Dask's compute()."
        )
    return frame if isinstance(frame, nw.DataFrame) else None


def _as_matrix(X: Any) -> Any:
    if is_on_device(X):
        matrix = as_array(X)
        if matrix.ndim != 2:
            raise ValueError(f"Expected a 2D array for X, but it has the shape {matrix.shape}.")
        return matrix
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind != "c":
        return np.asarray(X)
    options = {"ensure_min_samples": 0, "ensure_min_features": 0, "ensure_all_finite": False}
    matrix = check_array(X, dtype=None, input_name="X", **options)
    # Beside text, NumPy has made text of numbers, and beside a float it has rounded integers.
    kind = matrix.dtype.kind
    if kind in "SU" or (kind == "f" and np.any(abs(matrix) >= WHOLE_DOUBLES)):
        return np.array(X, dtype=object)
    return matrix
