"""Read one column of any type, as numbers or as codes of its distinct values."""

import datetime as dt
from collections import defaultdict
from enum import Enum
from itertools import count
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from histree.data.numbers import null_mask
from histree.data.schema import NUMBER, Feature, Kind
from histree_kernels.records import Array

_MICROSECOND = dt.timedelta(microseconds=1)
_GLANCE = 16  # objects; if one of the first is text, the types of the rest do not matter
_EPOCH = dt.datetime(1970, 1, 1)


class Quantities(NamedTuple):
    """Values that have an order."""

    values: Array  # of the rows that have one
    feature: Feature = NUMBER  # what kind of values they are
    is_null: Array | None = None  # by row; None if no row lacks a value
    exact: Array | None = None  # times as they were given, which may be finer than `values`


class Coded(NamedTuple):
    """Values that are only told apart."""

    codes: Array  # positions among `values`, or -1 for a missing one
    values: list[Any]
    kind: Kind | None = None  # if the type declares the values and their order
    is_text: bool = False  # and not a categorical type


def read_series(series: nw.Series[Any], what: str, is_for_fit: bool) -> Quantities | Coded:
    """Read a column of a frame. Only a fit needs all the categories that its type declares."""
    series = _in_plain_arrow(series if is_for_fit else _short_enum_as_text(series))
    dtype = series.dtype
    if dtype.is_float():
        return Quantities(series.to_numpy())
    if dtype in (nw.String, nw.Categorical, nw.Enum, nw.Binary):
        # pandas guesses the type of a column of objects from its first few.
        if not (series.implementation.is_pandas() and series.to_native().dtype == object):
            return _factorise(series, is_for_fit)
        return read_vector(series.to_numpy(), what)
    if series.null_count() == len(series):  # whatever type was guessed for it
        return empty_column(len(series))
    if dtype in (nw.Object, nw.Unknown, nw.Time, nw.Int128, nw.UInt128):
        column = read_vector(np.fromiter(series.to_list(), object, len(series)), what)
        is_fine = series.implementation.is_polars() or _arrow_type(series) == "time64[ns]"
        if dtype == nw.Time and is_fine and isinstance(column, Quantities):
            return column._replace(exact=series.drop_nulls().cast(nw.Int64).to_numpy())
        return column
    if not (dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean):
        raise ValueError(
            f"{what} has the type {dtype}, which is not supported. Convert it to numbers or text, "
            "or drop it."
        )
    is_null = series.is_null().to_numpy() if series.null_count() else None
    known = series if is_null is None else series.drop_nulls()
    if isinstance(dtype, nw.Datetime):
        feature = Feature(Kind.DATETIME, zone=dtype.time_zone)
        is_fine = dtype.time_unit == "ns"
        ticks = known.dt.timestamp("ns" if is_fine else "us").to_numpy()
        micros = ticks // 1000 if is_fine else ticks
        return Quantities(micros.astype(np.float64), feature, is_null, ticks)
    column = read_vector(known.to_numpy(), what)
    assert isinstance(column, Quantities)
    return column._replace(is_null=is_null)


def _short_enum_as_text(series: nw.Series[Any]) -> nw.Series[Any]:
    """Recast a polars Enum that has more categories than rows: narwhals would hash them all."""
    if not series.implementation.is_polars():
        return series
    polars = nw.dependencies.get_polars()
    native = series.to_native()
    if isinstance(dtype := native.dtype, polars.Enum) and len(dtype.categories) > len(native):
        return nw.from_native(native.cast(polars.String), series_only=True)
    return series


def _arrow_type(series: nw.Series[Any]) -> str:
    """Return the name of a column's Arrow type, or nothing if pyarrow does not hold it."""
    native = series.to_native()
    if series.implementation.is_pandas():
        return str(getattr(native.dtype, "pyarrow_dtype", ""))
    return str(native.type) if series.implementation.is_pyarrow() else ""


def _in_plain_arrow(series: nw.Series[Any]) -> nw.Series[Any]:
    """Recast the Arrow types that pandas, or most of pyarrow's own functions, cannot work on."""
    if not _arrow_type(series).startswith(("dictionary", "string_view")):
        return series
    native = series.to_native()
    native = native.array.__arrow_array__() if series.implementation.is_pandas() else native
    arrow = nw.dependencies.get_pyarrow()
    kind = native.type
    if kind == arrow.string_view():
        native = native.cast(arrow.large_string())
    elif kind.value_type == arrow.string_view():
        native = native.cast(arrow.dictionary(kind.index_type, arrow.large_string(), kind.ordered))
    return nw.from_native(native, series_only=True)


def declared_categories(series: nw.Series[Any]) -> list[Any] | None:
    """Return the categories that a column's type lists. Other dictionaries are only storage."""
    series = _in_plain_arrow(series)
    native = series.to_native()
    if series.implementation.is_pandas_like() and native.dtype == "category":
        return native.cat.categories.tolist()
    if isinstance(series.dtype, nw.Enum):
        return list(series.dtype.categories)
    if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        return series.cat.get_categories().to_list()
    return None


def _factorise(series: nw.Series[Any], is_for_fit: bool) -> Coded:
    declared = declared_categories(series) if is_for_fit else None
    is_text = series.dtype == nw.String
    kind = None
    if declared is not None:
        kind = Kind.ORDERED if nw.is_ordered_categorical(series) else Kind.CATEGORY
    if series.implementation.is_pandas_like():  # narwhals would do this by a join
        native = series.to_native()
        if declared is not None:
            return Coded(native.cat.codes.to_numpy(), declared, kind)
        if native.dtype.name == "category":
            return _used_categories(native.cat.codes.to_numpy(), native.cat.categories)
        codes, distinct = native.factorize()
        return Coded(codes, distinct.tolist(), None, is_text)
    if series.implementation.is_pyarrow() and series.dtype == nw.Categorical:
        native = series.to_native()
        series = nw.from_native(native.cast(native.type.value_type), series_only=True)
    values = series.drop_nulls().unique().to_list() if declared is None else declared
    if not values:
        return Coded(np.full(len(series), -1), values, kind, is_text)
    positions = series.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
    return Coded(positions.fill_null(-1).to_numpy(), values, kind, is_text)


def _used_categories(codes: Array, categories: Any) -> Coded:
    """Leave out a pandas index's unused categories if it has more than there are rows."""
    if len(categories) <= len(codes):
        return Coded(codes, categories.tolist())
    used = np.unique(codes[codes >= 0])
    positions = np.where(codes < 0, -1, np.searchsorted(used, codes))
    return Coded(positions, categories.take(used).tolist())


def read_vector(values: Array, what: str) -> Quantities | Coded:
    """Read a column of an array."""
    kind = values.dtype.kind
    if kind in "OSTU":
        return _read_objects(values.astype(object, copy=False), what)
    if kind not in "mM":
        return Quantities(values, Feature(Kind.BOOLEAN) if kind == "b" else NUMBER)
    is_null = np.isnat(values)
    unit = np.datetime_data(values.dtype)[0]
    micros = values[~is_null].astype(f"{kind}8[us]").view(np.int64)
    exact = values[~is_null].view(np.int64) if unit in ("ns", "ps", "fs", "as") else micros
    when = Kind.DATE if unit in ("Y", "M", "W", "D") else Kind.DATETIME
    feature = Feature(Kind.DURATION if kind == "m" else when)
    return Quantities(micros.astype(np.float64), feature, is_null, exact)


def _read_objects(values: Array, what: str) -> Quantities | Coded:
    types = {str} if str in map(type, values[:_GLANCE]) else set(map(type, values))
    if any(issubclass(kind, str | bytes) for kind in types):
        return code_objects(values, what)._replace(is_text=True)
    if any(issubclass(kind, Enum) and not issubclass(kind, Number) for kind in types):
        return code_objects(values, what)
    is_null = null_mask(values)
    known = values[~is_null]
    types = set(map(type, known))
    if not types:
        return empty_column(len(values))
    if types <= {bool, np.bool_}:
        return Quantities(known.astype(np.bool_), Feature(Kind.BOOLEAN), is_null)
    if not any(issubclass(t, _TEMPORAL) for t in types):
        return Quantities(known, NUMBER, is_null)
    micros, features = zip(*(in_microseconds(value, what) for value in known), strict=True)
    kinds = {(Kind.DATETIME if kind == Kind.DATE else kind, not zone) for kind, zone in features}
    if len(kinds) > 1:
        raise ValueError(
            f"{what} mixes different kinds of date or time, or times with and without a time zone. "
            "Convert its values to one type."
        )
    kind, zone = max(set(features))  # a datetime, if there are dates too
    feature = Feature(kind, zone=zone or None)
    is_uniform = len(types) == 1
    return Quantities(np.array(micros, np.float64), feature, is_null, known if is_uniform else None)


def code_objects(values: Array, what: str) -> Coded:
    """Number the distinct values among some objects."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(positions.__getitem__, values.tolist()), np.intp, len(values))
    except TypeError as error:
        raise TypeError(f"{what} holds values that cannot be categories: {error}") from error
    distinct = np.fromiter(positions, object, len(positions))
    is_null = null_mask(distinct)
    if is_null.any():
        codes = np.where(is_null, -1, np.cumsum(~is_null) - 1).take(codes)
    return Coded(codes, distinct[~is_null].tolist())


_TEMPORAL = dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64


def in_microseconds(value: Any, what: str) -> tuple[int, tuple[Kind, str]]:
    """Return a time as a number, with its kind and its zone, which is "UTC" or empty."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, dt.timedelta):
        return value // _MICROSECOND, (Kind.DURATION, "")
    if isinstance(value, dt.datetime):
        epoch = _EPOCH.replace(tzinfo=value.tzinfo and dt.UTC)
        return (value - epoch) // _MICROSECOND, (Kind.DATETIME, "UTC" if value.tzinfo else "")
    if isinstance(value, dt.date):
        return (value - _EPOCH.date()) // _MICROSECOND, (Kind.DATE, "")
    if isinstance(value, dt.time):
        return (dt.datetime.combine(_EPOCH, value, None) - _EPOCH) // _MICROSECOND, (Kind.TIME, "")
    raise ValueError(
        f"{what} mixes dates or times with other values, such as {value!r}. Convert its values to "
        "one type."
    )


def empty_column(n_rows: int) -> Quantities:
    """Return a column that has no value, and so no type."""
    return Quantities(np.empty(0), Feature(Kind.EMPTY), np.ones(n_rows, np.bool_))
