"""Read cuDF's frames and series, without importing cuDF.

Numbers stay on the GPU. Text and categories are numbered there, and only their distinct values
come to the host. Any other type, such as dates, is read by way of pandas.

narwhals is passed over: it takes cuDF for pandas, whose `tolist` and `to_numpy` cuDF refuses, or
serves by a download.
"""

import sys
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from histree.data.columns import Coded, Quantities, empty_column, read_series, read_vector
from histree.data.schema import Kind
from histree_kernels.cuda.records import DeviceArray
from histree_kernels.cuda.runtime import cupy


class Factors(NamedTuple):
    """A series of text or categories."""

    codes: DeviceArray  # positions among `values`, or -1 for a null
    values: Any  # a pandas index


def is_gpu_frame(value: object) -> bool:
    """Tell whether something is a cuDF DataFrame."""
    return isinstance(value, getattr(sys.modules.get("cudf"), "DataFrame", ()))


def is_gpu_series(value: object) -> bool:
    """Tell whether something is a cuDF Series."""
    return isinstance(value, getattr(sys.modules.get("cudf"), "Series", ()))


def _is_numeric(series: Any) -> bool:
    return series.dtype.kind in "biuf"


def _is_categorical(series: Any) -> bool:
    return isinstance(series.dtype, sys.modules["cudf"].CategoricalDtype)


def _with_nans(series: Any) -> DeviceArray:
    """Return a numeric series, in place unless it has nulls. `values` refuses most of those."""
    if series.null_count == 0:
        return series.values
    known = series.dropna().values
    filled = cupy().full(len(series), np.nan, known.dtype if known.dtype.kind == "f" else float)
    filled[~series.isna().values] = known
    return filled


def gpu_frame_values(value: Any) -> Any:
    """Return a frame or a series as an array: on the GPU if it is numeric, or else on the host."""
    columns = [value] if is_gpu_series(value) else [value[key] for key in value.columns]
    if not (columns and all(map(_is_numeric, columns))):
        return np.asarray(value.to_pandas())
    arrays = list(map(_with_nans, columns))
    return arrays[0] if is_gpu_series(value) else np.stack(arrays, axis=1)


def gpu_categories(series: Any) -> list[Any] | None:
    """Return the categories that a series' type lists."""
    return series.cat.categories.to_pandas().tolist() if _is_categorical(series) else None


def factors_of(series: Any) -> Factors | None:
    """Number the values of a series, if they are text or categories."""
    if _is_categorical(series):
        return Factors(series.cat.codes.fillna(-1).values, series.cat.categories.to_pandas())
    if sys.modules["cudf"].api.types.is_string_dtype(series.dtype):
        codes, distinct = series.factorize()
        return Factors(codes, distinct.to_pandas())
    return None


def read_gpu_series(series: Any, what: str, is_for_fit: bool) -> Quantities | Coded:
    """Read a column of a frame, as `read_series` would its copy in pandas."""
    if (factors := factors_of(series)) is not None:
        values = factors.values.tolist()
        if not _is_categorical(series):
            return Coded(factors.codes, values, is_text=True)
        return Coded(factors.codes, values, Kind.ORDERED if series.cat.ordered else Kind.CATEGORY)
    if not _is_numeric(series):
        return read_series(nw.from_native(series.to_pandas(), series_only=True), what, is_for_fit)
    if series.null_count == 0 or series.dtype.kind == "f":
        return read_vector(_with_nans(series), what)
    if series.null_count == len(series):
        return empty_column(len(series))
    # As floats, large integers would merge unseen, and booleans would lose their kind.
    column = read_vector(series.dropna().values, what)
    assert isinstance(column, Quantities)
    return column._replace(is_null=series.isna().values)
