"""Read X, an array, a list of rows or a data frame, as a Table."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from histree.data.arrays import as_array, is_on_device
from histree.data.columns import Coded, Quantities, read_series, read_vector
from histree.data.encoding import encode_column, learn_column
from histree.data.limits import check_shape
from histree.data.numbers import WHOLE_DOUBLES, as_numbers, refuse_merged_values
from histree.data.schema import NUMBER, Schema
from histree.data.table import Table
from histree_kernels.records import Array

FROM_DTYPE = "from_dtype"
_FEW_ROWS = 1000  # up to here, a copy of a frame costs less than a visit to each column


class Source:
    """X as a frame or a matrix, and the names of the columns to read."""

    def __init__(self, X: Any, wanted: Sequence[str] | None = None) -> None:
        self.frame = _as_frame(X)
        self.matrix = _as_matrix(X) if self.frame is None else np.empty((0, 0))
        self.is_masked = np.ma.is_masked(X)
        self.mask: Any = X.mask if self.is_masked else None
        self.names: tuple[str, ...] | None = None
        self.keys: Sequence[Any]
        if self.frame is None:
            self.keys = range(self.matrix.shape[1])
        else:
            self.keys, self.names = _column_keys(self.frame, wanted)
        check_shape(len(self.matrix if self.frame is None else self.frame), len(self.keys))

    @property
    def is_numeric_matrix(self) -> bool:
        """Whether all columns can be read at once, as they are."""
        return self.frame is None and self.matrix.dtype.kind not in "OSTUmM" and not self.is_masked

    def column(self, key: Any) -> Quantities | Coded:
        """Read the column that one of `keys` stands for."""
        if self.frame is not None:
            return read_series(self.frame.get_column(key), f"Column {key!r}")
        values = self.matrix[:, key]
        if self.is_masked and self.mask[:, key].any():
            if values.dtype.kind in "biuf":
                return Quantities(values[~self.mask[:, key]], NUMBER, self.mask[:, key])
            values = np.where(self.mask[:, key], np.array(None), values.astype(object))
        return read_vector(values, f"Column {key!r}")


def read_training_features(X: Any, categorical: Any = None) -> tuple[Table, Schema]:
    """Read the features of a fit. `categorical` is the parameter `categorical_features`."""
    source = Source(X)
    is_categorical = _categorical_mask(categorical, source)
    if source.is_numeric_matrix and (is_categorical is None or not is_categorical.any()):
        numbers = as_numbers(source.matrix, "X")
        refuse_merged_values(source.matrix, numbers, source.keys)
        return Table([numbers]), Schema((NUMBER,) * len(source.keys))
    wishes = [None] * len(source.keys) if is_categorical is None else is_categorical.tolist()
    learnt = map(learn_column, map(source.column, source.keys), source.keys, wishes)
    blocks, features = zip(*learnt, strict=True)
    return Table(blocks, source.names), Schema(features, source.names)


def read_features(X: Any, schema: Schema, model: str) -> Table:
    """Read features as those of a fit were. If both have names, columns are matched by them."""
    source = Source(X, schema.names)
    if len(source.keys) != len(schema.features):
        raise ValueError(
            f"X has {len(source.keys)} features, but {model} is expecting "
            f"{len(schema.features)} features as input."
        )
    frame = source.frame
    if schema.is_numeric and source.is_numeric_matrix:
        return Table([as_numbers(source.matrix, "X")])
    is_short = frame is not None and len(frame) <= _FEW_ROWS
    if frame is not None and is_short and schema.is_numeric and frame.implementation.is_pandas():
        native = frame.to_native()
        native = native if source.keys == frame.columns else native[source.keys]
        if all(isinstance(t, np.dtype) and t.kind in "biuf" for t in set(native.dtypes)):
            return Table([native.to_numpy(np.float64)], source.names)
    columns = map(source.column, source.keys)
    return Table(list(map(encode_column, columns, source.keys, schema.features)), source.names)


def _as_frame(X: Any) -> nw.DataFrame[Any] | None:
    if isinstance(X, np.ndarray) or is_on_device(X):
        return None
    if issparse(X):
        raise TypeError("Sparse input is not supported; pass X.toarray().")
    first = X[0] if isinstance(X, list | tuple) and X else X
    if isinstance(first, Mapping):
        raise ValueError(
            "X holds a dict, but must be a data frame or a 2D array. Convert it, as with "
            "pandas.DataFrame(columns) or pandas.DataFrame([row])."
        )
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy {type(X).__name__}. Run it first, as with polars' collect(), "
            "DuckDB's df() or Dask's compute()."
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


def _column_keys(
    frame: nw.DataFrame[Any], wanted: Sequence[str] | None
) -> tuple[list[Any], tuple[str, ...] | None]:
    keys = frame.columns
    n_named = sum(isinstance(key, str) for key in keys)
    if n_named and wanted is not None:
        present = set(keys)
        if absent := [name for name in wanted if name not in present]:
            raise ValueError(f"X lacks columns that were present at fit: {absent}.")
        keys = list(wanted)
    elif 0 < n_named < len(keys):
        raise ValueError(
            "Only some of X's column names are text, so its columns could not be matched by name. "
            "Convert them all, as with X.columns = X.columns.astype(str)."
        )
    return keys, tuple(keys) if n_named else None


def _categorical_mask(categorical: Any, source: Source) -> Array | None:
    """Return which columns are to be categorical, or None if their types decide."""
    if isinstance(categorical, str) and categorical == FROM_DTYPE:
        return None
    mask = np.zeros(len(source.keys), np.bool_)
    chosen = np.asarray([] if categorical is None else categorical)
    if chosen.ndim == 1 and chosen.dtype.kind in "OU":
        if unknown := [name for name in chosen.tolist() if name not in (source.names or ())]:
            raise ValueError(f"categorical_features names columns that X lacks: {unknown}.")
        return np.isin(np.array(source.keys, object), chosen)
    if chosen.dtype.kind == "b" and chosen.shape == mask.shape:
        return chosen
    is_indices = chosen.dtype.kind in "iu" and np.all((chosen >= 0) & (chosen < len(mask)))
    if chosen.ndim != 1 or not (is_indices or chosen.size == 0):
        raise ValueError(
            f"categorical_features must be {FROM_DTYPE!r}, None, or a list of names, of indices "
            f"below {len(mask)} or of {len(mask)} booleans, not {categorical!r}."
        )
    mask[chosen.astype(np.intp)] = True
    return mask
