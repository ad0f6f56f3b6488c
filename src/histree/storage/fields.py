"""Take fields out of records that may be damaged."""

from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from histree_kernels.records import Array

Fields: TypeAlias = dict[str, Any]  # holds what JSON can, and arrays
Value = TypeVar("Value")


class InvalidModelError(ValueError):
    """What is wrong with a stored model, as a clause."""


def require(condition: Any, problem: str) -> None:
    """Refuse the model unless a condition, or every element of one, holds."""
    if not (condition.all() if isinstance(condition, np.ndarray) else condition):
        raise InvalidModelError(problem)


def take(record: Any, name: str, kind: type[Value]) -> Value:
    """Return a field of exactly this type."""
    if type(record) is not dict or type(record.get(name)) is not kind:
        raise InvalidModelError(f"{name!r} is absent, or is not of the type {kind.__name__}")
    return record[name]


def take_optional(record: Fields, name: str, kind: type[Value]) -> Value | None:
    """Return a field that may be absent or null."""
    return None if record.get(name) is None else take(record, name, kind)


def take_meaning(record: Any, name: str, meanings: Mapping[str, Value]) -> Value:
    """Return the meaning of a field that is one of some words."""
    word = take(record, name, str)
    require(word in meanings, f"the {name} {word[:50]!r} is unknown")
    return meanings[word]


def word_for(meaning: object, meanings: Mapping[str, object]) -> str:
    """Return the word that `take_meaning` reads as this."""
    return next(word for word, other in meanings.items() if other == meaning)


def take_array(record: Any, name: str, dtype: str, *shape: int | None) -> Array:
    """Return a new, aligned copy of an array. None in the shape stands for any length."""
    array: Any = record.get(name) if type(record) is dict else None
    require(
        isinstance(array, np.ndarray) and array.dtype.str[1:] == dtype,
        f"{name!r} is absent, or is not an array of {dtype}",
    )
    require(
        array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)),
        f"{name!r} has the wrong shape, {array.shape}",
    )
    return np.array(array, dtype, order="C")


def take_columns(record: Any, dtypes: Mapping[str, str]) -> dict[str, Array]:
    """Return vectors that have one length."""
    first, dtype = next(iter(dtypes.items()))
    length = len(take_array(record, first, dtype, None))
    return {name: take_array(record, name, dtype, length) for name, dtype in dtypes.items()}


def as_columns(dtypes: Mapping[str, str], **columns: Array) -> Fields:
    """Return vectors as `take_columns` reads them."""
    return {name: np.ascontiguousarray(columns[name], dtype) for name, dtype in dtypes.items()}
