"""Describe a column at fit, and turn it into the numbers that kernels read."""

from typing import Any

import numpy as np

from histree.data.arrays import beside, is_on_device, namespace_of, to_host
from histree.data.categories import in_order, plain
from histree.data.columns import Coded, Quantities, code_objects
from histree.data.limits import MAX_CATEGORIES
from histree.data.numbers import WHOLE_DOUBLES, as_numbers, refuse_merged_values
from histree.data.schema import Feature, Kind
from histree.data.unknown import UnknownPolicy, report_unknown
from histree.user_warnings import warn
from histree_kernels.records import Array

_COMPARABLE = {Kind.BOOLEAN: Kind.NUMBER, Kind.DATE: Kind.DATETIME}


def learn_column(
    column: Quantities | Coded, name: object, is_categorical: bool | None, advice: str
) -> tuple[Array, Feature]:
    """Return a column of a Table, and its Feature. For None, the type says if it is categorical."""
    what = f"Column {name!r}"
    if isinstance(column, Quantities):
        _warn_of_merged_times(column, what)
        if not is_categorical or column.feature.kind == Kind.EMPTY:
            return _as_numbers(column, what, name, advice), column.feature
        column = as_coded(column, what)
    elif is_categorical is False:
        raise ValueError(f"{what} holds text or categories, such as {column.values[:3]}. {advice}")
    if len(column.values) > MAX_CATEGORIES:
        raise ValueError(
            f"{what} has {len(column.values):,} categories; the limit is {MAX_CATEGORIES:,}. Merge "
            "rare categories, or drop the column."
        )
    values = column.values if _is_plain_text(column) else list(map(plain, column.values))
    categories = list(dict.fromkeys(values))
    if not categories:
        return np.full((len(column.codes), 1), np.nan), Feature(Kind.EMPTY)
    feature = Feature(Kind.CATEGORY, tuple(in_order(categories)))
    if column.kind:
        feature = Feature(column.kind, tuple(categories), is_declared=True)
    return _as_positions(column, list(map(feature.positions.get, values))), feature


def encode_column(
    column: Quantities | Coded, name: object, feature: Feature, policy: UnknownPolicy
) -> Array:
    """Return a column of a Table, read as `feature` was."""
    what = f"Column {name!r}"
    if isinstance(column, Coded):
        n_rows = len(column.codes)
        is_empty = column.codes.max() < 0
    else:
        n_rows = len(column.values if column.is_null is None else column.is_null)
        is_float = column.values.dtype.kind == "f"
        is_empty = len(column.values) == 0
        if is_float and _COMPARABLE.get(feature.kind, feature.kind) != column.feature.kind:
            is_empty = bool(np.isnan(column.values).all())
    if is_empty or feature.kind == Kind.EMPTY:
        gaps = np.full((n_rows, 1), np.nan)
        return gaps if isinstance(column, Coded) else beside(gaps, column.values)
    if feature.has_categories:
        column = column if isinstance(column, Coded) else as_coded(column, what)
        return _match_categories(column, feature, what, policy)
    if isinstance(column, Coded):
        raise ValueError(
            f"{what} had the type '{feature.kind}' in fit, but here it holds values such as "
            f"{column.values[:3]}. Convert it to the type that it had in fit."
        )
    found = column.feature
    if _COMPARABLE.get(found.kind, found.kind) != _COMPARABLE.get(feature.kind, feature.kind):
        raise ValueError(
            f"{what} had the type '{feature.kind}' in fit, but here it has the type "
            f"'{found.kind}'. Convert it to the type that it had in fit."
        )
    if (found.zone is None) != (feature.zone is None):
        raise ValueError(
            f"{what} had the time zone {feature.zone} in fit, but here it has {found.zone}. Times "
            "must have a time zone in both, or in neither."
        )
    return _as_numbers(column, what, None, f"It was a {feature.kind} at fit.")


def _as_numbers(column: Quantities, what: str, name_at_fit: object, advice: str) -> Array:
    numbers = as_numbers(column.values[:, None], what, advice)
    if name_at_fit is not None and len(numbers):
        refuse_merged_values(column.values[:, None], numbers, [name_at_fit])
    if column.is_null is None or not column.is_null.any():
        return numbers
    filled = namespace_of(numbers).full((len(column.is_null), 1), np.nan)
    filled[:, 0][~column.is_null] = numbers[:, 0]
    return filled


def as_coded(column: Quantities, what: str) -> Coded:
    """Number the distinct values of a column that has an order."""
    values = column.values
    feature = column.feature
    if values.dtype.kind == "O":
        codes, distinct = code_objects(values, what)[:2]
    else:
        found = np.unique(values[values == values])
        codes = np.where(values == values, np.searchsorted(found, values), -1)
        distinct = [feature.value_of(value) for value in to_host(found).tolist()]
    if column.is_null is None:
        return Coded(codes, distinct)
    filled = namespace_of(codes).full(len(column.is_null), -1)
    filled[~column.is_null] = codes
    return Coded(filled, distinct)


def _is_plain_text(column: Coded) -> bool:
    """Tell whether all values are `str` itself, so that none needs converting."""
    return set(map(type, column.values)) == {str}


def _match_categories(column: Coded, feature: Feature, what: str, policy: UnknownPolicy) -> Array:
    position_of = feature.positions.get if _is_plain_text(column) else feature.position_of
    found = list(map(position_of, column.values))
    if None in found:
        _refuse_other_type(column.values, feature, what)
        report_unknown(column, found, feature, what, policy)
    return _as_positions(column, found)


def _as_positions(column: Coded, found: list[Any]) -> Array:
    """Return each row's position among the categories, given each value's or None."""
    positions = np.array([*found, None], np.float32)
    if is_on_device(column.codes):
        positions = beside(positions, column.codes)
    return positions.take(column.codes)[:, None]


def _refuse_other_type(values: list[Any], feature: Feature, what: str) -> None:
    """Refuse text for categories that were numbers, or the reverse: all would count as unknown."""
    is_text = {type(value) is str or isinstance(plain(value), str) for value in values}
    if len(is_text) == 1 and all(isinstance(v, str) not in is_text for v in feature.categories):
        raise ValueError(
            f"{what} had categories such as {list(feature.categories[:3])} in fit, but here it "
            f"holds values of another type, such as {values[:3]}. Convert it to the type that it "
            "had in fit."
        )


def _warn_of_merged_times(column: Quantities, what: str) -> None:
    exact = column.exact
    micros = column.values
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
        warn(
            f"{what} has different times that count as equal, because times are stored as "
            "microseconds in 64-bit floats. To keep them apart, convert the column to numbers, "
            "such as the time elapsed since its earliest value."
        )
