"""Convert values to a type that kernels read, without losing what tells them apart."""

from collections.abc import Sequence

import numpy as np

from histree_kernels.records import VALUE_TYPES, Array

WHOLE_DOUBLES = 2**53  # above this, doubles skip integers
_NULL_TYPES = {"NoneType", "NAType", "NaTType"}  # by name, so that pandas need not be imported


def as_numbers(values: Array, what: str) -> Array:
    """Return values of a type in VALUE_TYPES, without a copy if they have one."""
    if values.dtype in VALUE_TYPES:
        return values
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    if values.dtype.kind == "O":
        return _objects_as_numbers(values, what)
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{what} has the type {values.dtype}, but only numbers are supported.")
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)


def _objects_as_numbers(values: Array, what: str) -> Array:
    kinds = set(map(type, values.flat))
    # NumPy would parse these, or take their inner integer.
    if odd := [k for k in kinds if issubclass(k, str | bytes | np.datetime64 | np.timedelta64)]:
        raise ValueError(f"{what} holds {odd[0].__name__} values, but only numbers are supported.")
    if nulls := {kind for kind in kinds if kind.__name__ in _NULL_TYPES}:
        is_null = np.fromiter((type(value) in nulls for value in values.flat), np.bool_)
        values = np.where(is_null.reshape(values.shape), np.nan, values)
    try:
        return values.astype(np.float64)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold only numbers: {error}") from error


def refuse_merged_values(values: Array, numbers: Array, names: Sequence[object]) -> None:
    """Refuse values that differ, but not as the doubles that thresholds are."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if size < 8 or (kind == "f" and size == 8):
        return
    if kind in "iu" and numbers.min() > -WHOLE_DOUBLES and numbers.max() < WHOLE_DOUBLES:
        return
    for name, column, converted in zip(names, values.T, numbers.T, strict=True):
        doubles = converted.astype(np.float64)
        at_risk = np.abs(doubles) >= (WHOLE_DOUBLES if kind in "iu" else 0)
        distinct = set(column[at_risk]) if kind == "O" else np.unique(column[at_risk])
        if len(distinct) > len(np.unique(doubles[at_risk])):
            raise ValueError(
                f"Column {name!r} has different values that are equal as 64-bit floats. Subtract "
                "an offset from it, or convert it to float64 to accept that they merge."
            )
