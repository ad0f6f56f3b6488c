"""Copy the numeric columns of a few rows in one step.

A visit to a column of a frame costs up to 0.1 ms, however short it is, which for a row of many
columns is nearly all that a prediction takes. narwhals would visit each, so the frame's own library
is asked.
"""

from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from histree.data.source import Source
from histree_kernels.records import Array

# Those that polars can join in one matrix of a type that NumPy has.
_POLARS_TYPES = {
    "Float32",
    "Float64",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "UInt8",
    "UInt16",
    "UInt32",
}


def copy_numbers(source: Source, is_wanted: Array) -> tuple[Array, Array]:
    """Return which of some columns hold plain numbers, and a matrix of those."""
    is_copied = is_wanted.copy()
    matrix = np.empty((source.n_rows, 0))
    if is_wanted.any():
        is_copied[is_wanted], matrix = _copy(source, np.array(source.places)[is_wanted])
    return is_copied, matrix


def _copy(source: Source, places: Array) -> tuple[Array, Array]:
    frame = source.frame
    if frame is None and source.matrix.dtype == object and not source.is_masked:
        is_plain = _are_plain(source.matrix[:, places])
        return is_plain, source.matrix[:, places[is_plain]].astype(np.float64)
    if frame is not None and frame.implementation.is_pandas():
        return _from_pandas(frame.to_native(), places)
    if frame is not None and frame.implementation.is_polars():
        return _from_polars(frame.to_native(), places)
    if frame is not None and frame.implementation.is_pyarrow():
        return _from_arrow(frame.to_native(), places)
    return np.zeros(len(places), np.bool_), np.empty((source.n_rows, 0))


def _are_plain(objects: Array) -> Array:
    """Tell which columns of objects hold only None and numbers that a double can stand for."""

    def is_plain(value: object) -> bool:
        if isinstance(value, float | np.floating | None):
            return True
        return type(value) is int and abs(value) < 2**64

    return np.array([all(map(is_plain, column)) for column in objects.T.tolist()], np.bool_)


def _from_pandas(frame: Any, places: Array) -> tuple[Array, Array]:
    dtypes = frame.dtypes.to_numpy()[places]
    is_plain = np.array([dtype.kind in "biuf" for dtype in dtypes])
    others = np.flatnonzero(~is_plain)
    if objects := [i for i in others if isinstance(dtypes[i], np.dtypes.ObjectDType)]:
        is_plain[objects] = _are_plain(frame.take(places[objects], axis=1).to_numpy())
    if not np.array_equal(places[is_plain], np.arange(frame.shape[1])):
        frame = frame.take(places[is_plain], axis=1)
    return is_plain, frame.to_numpy(np.float64, na_value=np.nan)


def _from_polars(frame: Any, places: Array) -> tuple[Array, Array]:
    dtypes = frame.dtypes
    names = frame.columns
    is_plain = np.array(
        [type(dtypes[place]).__name__ in _POLARS_TYPES for place in places.tolist()]
    )
    if not is_plain.any():  # polars would take an empty list for rows, and keep every column
        return is_plain, np.empty((len(frame), 0))
    numbers = frame[[names[place] for place in places[is_plain].tolist()]].to_numpy()
    return is_plain, numbers.astype(np.float64)


def _from_arrow(table: Any, places: Array) -> tuple[Array, Array]:
    types = nw.dependencies.get_pyarrow().types
    columns = table.select(places.tolist()).columns
    is_plain = np.array([types.is_integer(c.type) or types.is_floating(c.type) for c in columns])
    plain = [column.to_numpy() for column in compress(columns, is_plain)]
    return is_plain, np.array(plain, np.float64).reshape(len(plain), len(table)).T
