"""Describe a column at fit, and turn it into the numbers that kernels read."""

import datetime as dt
import math
import re
import warnings
from collections import Counter
from decimal import Decimal
from typing import Any

import numpy as np

from histree.data.arrays import beside, is_on_device, to_host
from histree.data.columns import Coded, Quantities, code_objects
from histree.data.limits import MAX_LEVELS
from histree.data.numbers import WHOLE_DOUBLES, as_numbers, refuse_merged_values
from histree.data.schema import Feature, Kind
from histree_kernels.records import Array

_LOOKS_NUMERIC = re.compile(
    r"\s*[-+]?[$€£]?\s*\d[\d.,' ]*(e[-+]?\d+)?\s*[%€]?\s*|\s*[-+]?\.\d+\s*", re.I
)
_LEVEL_TYPES = str, bytes, int, float, dt.date, dt.time, dt.timedelta
_COMPARABLE = {Kind.BOOLEAN: Kind.NUMBER, Kind.DATE: Kind.DATETIME}
_HANDFUL = 10  # of rows, all of which may well have new levels


def learn_column(
    column: Quantities | Coded, name: object, is_categorical: bool | None
) -> tuple[Array, Feature]:
    """Return a column of a Table, and its Feature. For None, the type says if it is categorical."""
    what = f"Column {name!r}"
    if isinstance(column, Quantities):
        _warn_of_merged_times(column, what)
        if not is_categorical or column.feature.kind == Kind.EMPTY:
            return _as_numbers(column, what, name), column.feature
        column = as_coded(column, what)
    elif is_categorical is False:
        raise ValueError(
            f"{what} holds text or categories, such as {column.values[:3]}, but is not among the "
            "categorical features. Unless categorical_features is 'from_dtype', it must name every "
            "such column."
        )
    if len(column.values) > MAX_LEVELS:
        raise ValueError(f"{what} has {len(column.values):,} levels; the limit is {MAX_LEVELS:,}.")
    levels = list(dict.fromkeys(map(_plain, column.values)))
    if column.is_text and is_categorical is None:
        _warn_of_numbers(levels, what)
    if not levels:
        return np.full((len(column.codes), 1), np.nan), Feature(Kind.EMPTY)
    feature = Feature(Kind.CATEGORY, tuple(in_order(levels)))
    if column.kind:
        feature = Feature(column.kind, tuple(levels), is_declared=True)
    return _as_positions(column, [feature.positions[_plain(v)] for v in column.values]), feature


def encode_column(column: Quantities | Coded, name: object, feature: Feature) -> Array:
    """Return a column of a Table, read as `feature` was. An unknown level is missing."""
    what = f"Column {name!r}"
    if isinstance(column, Coded):
        n_rows, is_empty = len(column.codes), column.codes.max() < 0
    else:
        n_rows = len(column.values if column.is_null is None else column.is_null)
        is_float = column.values.dtype.kind == "f"
        is_empty = len(column.values) == 0
        if is_float and _COMPARABLE.get(feature.kind, feature.kind) != column.feature.kind:
            is_empty = bool(np.isnan(column.values).all())
    if is_empty or feature.kind == Kind.EMPTY:
        gaps = np.full((n_rows, 1), np.nan)
        return gaps if isinstance(column, Coded) else beside(gaps, column.values)
    if feature.has_levels:
        column = column if isinstance(column, Coded) else as_coded(column, what)
        _refuse_other_type(column.values, feature, what)
        return _match_levels(column, feature, what)
    if isinstance(column, Coded):
        raise ValueError(f"{what} was a {feature.kind} at fit, but now holds {column.values[:3]}.")
    found = column.feature
    if _COMPARABLE.get(found.kind, found.kind) != _COMPARABLE.get(feature.kind, feature.kind):
        raise ValueError(f"{what} was a {feature.kind} at fit, but is now a {found.kind}.")
    if (found.zone is None) != (feature.zone is None):
        raise ValueError(f"{what} had the time zone {feature.zone} at fit, but now {found.zone}.")
    return _as_numbers(column, what, None)


def in_order(values: list[Any]) -> list[Any]:
    """Sort values, by their types and their text if they cannot be compared."""
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: (type(value).__name__, repr(value)))


def _plain(level: Any) -> Any:
    """Return a level in a type that can be printed, saved and written in SQL."""
    if type(level) is str:
        return level
    level = level.item() if isinstance(level, np.generic) else level
    if isinstance(level, Decimal) and math.isfinite(number := float(level)):
        if level == int(level):
            return int(level)
        return number if Decimal(repr(number)) == level else str(level)
    return level if isinstance(level, _LEVEL_TYPES) else str(level)


def _untyped(level: Any) -> Any:
    """Return what a level has in common with the same value in a column of a related type."""
    if isinstance(level, dt.datetime):
        return level.date() if level.tzinfo is None and level.time() == dt.time() else level
    if isinstance(level, float) and abs(level) < 2**24 and float(np.float32(level)) == level:
        return float(str(np.float32(level)))  # the decimal that a float32 stands for
    return level


def _as_numbers(column: Quantities, what: str, name_at_fit: object) -> Array:
    numbers = as_numbers(column.values[:, None], what)
    if name_at_fit is not None and len(numbers):
        refuse_merged_values(column.values[:, None], numbers, [name_at_fit])
    if column.is_null is None or not column.is_null.any():
        return numbers
    filled = np.full((len(column.is_null), 1), np.nan)
    filled[~column.is_null] = numbers
    return filled


def as_coded(column: Quantities, what: str) -> Coded:
    """Number the distinct values of a column that has an order."""
    values, feature = column.values, column.feature
    if values.dtype.kind == "O":
        codes, distinct = code_objects(values, what)[:2]
    else:
        found = np.unique(values[values == values])
        codes = np.where(values == values, np.searchsorted(found, values), -1)
        distinct = [feature.value_of(value) for value in to_host(found).tolist()]
    if column.is_null is None:
        return Coded(codes, distinct)
    filled = np.full(len(column.is_null), -1)
    filled[~column.is_null] = codes
    return Coded(filled, distinct)


def _match_levels(column: Coded, feature: Feature, what: str) -> Array:
    values = list(map(_plain, column.values))
    found = list(map(feature.positions.get, values))
    if None not in found:
        return _as_positions(column, found)
    if any(isinstance(value, float | dt.date) for value in values):
        keys = list(map(_untyped, feature.levels))
        counts = Counter(keys)
        alike = {key: i for i, key in enumerate(keys) if counts[key] == 1}
        found = [feature.positions.get(value, alike.get(_untyped(value))) for value in values]
    positions = _as_positions(column, found)
    if np.isnan(positions).all() and (column.codes >= 0).sum() > _HANDFUL:
        warnings.warn(
            f"{what} has none of its levels at fit, such as {list(feature.levels[:3])}, but values "
            f"such as {values[:3]}. All of them count as missing.",
            stacklevel=2,
        )
    return positions


def _as_positions(column: Coded, found: list[Any]) -> Array:
    """Return each row's position among the levels, given each value's or None."""
    positions = np.array([*found, None], np.float32)
    if is_on_device(column.codes):
        positions = beside(positions, column.codes)
    return positions.take(column.codes)[:, None]


def _refuse_other_type(values: list[Any], feature: Feature, what: str) -> None:
    """Refuse text for levels that were numbers, or the reverse: all would count as unknown."""
    is_text = {isinstance(_plain(value), str) for value in values}
    if len(is_text) == 1 and all(isinstance(v, str) not in is_text for v in feature.levels):
        raise ValueError(
            f"{what} had levels such as {list(feature.levels[:3])} at fit, but now holds values "
            f"of another type, such as {values[:3]}."
        )


def _warn_of_merged_times(column: Quantities, what: str) -> None:
    exact, micros = column.exact, column.values
    if exact is None:
        return
    if exact.dtype.kind == "O":
        is_merged = len(set(exact)) > len(np.unique(micros))
    else:
        is_whole = np.array_equal(exact, micros) or np.array_equal(exact, micros.astype(int) * 1000)
        if is_whole and np.abs(micros).max(initial=0) < WHOLE_DOUBLES:
            return
        is_merged = len(np.unique(exact)) > len(np.unique(micros))
    if is_merged:
        warnings.warn(
            f"{what} has different times that count as equal, since times are read as 64-bit "
            "floats of microseconds. To keep them apart, convert it to numbers from a near origin.",
            stacklevel=2,
        )


def _warn_of_numbers(levels: list[Any], what: str) -> None:
    some = levels[:: len(levels) // 200 + 1]
    numeric = [level for level in some if _LOOKS_NUMERIC.fullmatch(str(level)[:100])]
    if len(numeric) > max(len(some) / 2, 1):
        warnings.warn(
            f"{what} holds text that looks like numbers, such as {numeric[:3]}, and is used as a "
            f"category of {len(levels):,} levels. Convert it to numbers or, if that is meant, to "
            "a categorical type.",
            stacklevel=2,
        )
