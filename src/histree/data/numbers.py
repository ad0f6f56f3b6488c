"""Convert values to a type that kernels read, without losing what tells them apart."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from histree_kernels.records import VALUE_TYPES, Array

WHOLE_DOUBLES = 2**53  # above this, doubles skip integers
_NULL_TYPES = {"NoneType", "NAType", "NaTType"}  # by name, so that pandas need not be imported


def as_numbers(values: Array, what: str, advice: str = "") -> Array:
    """Return values of a type in VALUE_TYPES, without a copy if they have one.

    `advice` ends the error for objects that are no numbers.
    """
    if values.dtype in VALUE_TYPES:
        return values
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    if values.dtype.kind == "O":
        return _objects_as_numbers(values, what, advice)
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{what} has the type {values.dtype}, but only numbers are supported.")
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)


def _objects_as_numbers(values: Array, what: str, advice: str) -> Array:
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        problem = f"{what} holds objects that are not numbers: {str(error).rstrip('.')}."
        raise kind(f"{problem} {advice}".strip()) from error


def null_mask(values: Array) -> Array:
    """Tell which of a vector of objects are None, NaN, or the like of pandas' NA."""
    is_null = (type(v) is not str and _is_null(v) for v in values.tolist())
    return np.fromiter(is_null, np.bool_, len(values))


def _is_null(value: object) -> bool:
    if type(value).__name__ in _NULL_TYPES:
        return True
    return isinstance(value, float | np.generic | Decimal) and bool(value != value)


def refuse_merged_values(values: Array, numbers: Array, names: Sequence[object]) -> None:
    """Refuse values that differ, but not as the doubles that thresholds are."""
    kind = values.dtype.kind
    size = values.dtype.itemsize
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
                f"Column {name!r} has different values that are equal as 64-bit floats, so a tree "
                "could not tell them apart. Subtract an offset to make them smaller, or convert "
                "the column to float64 if that loss is acceptable."
            )
