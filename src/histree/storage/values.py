"""Write labels, categories and parameters as JSON's own values, or as records that name a type."""

import datetime as dt
import math
import operator
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from histree.storage.fields import (
    Fields,
    InvalidModelError,
    require,
    take,
    take_array,
    take_meaning,
    word_for,
)
from histree.storage.files import is_storable, is_storable_shape
from histree.storage.recipes import PRUNERS, SPLITTERS, arguments_of, construct
from histree.storage.times import TIME_TYPES, decode_time, encode_time
from histree_kernels.records import Array

Encoder: TypeAlias = Callable[[Any], Any]
Decoder: TypeAlias = Callable[[Any], Any]

_PLAIN = type(None), bool, int, float, str
_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_TWISTER_WORDS = 624


class UnsavableError(TypeError):
    """What a file cannot hold, as a noun phrase."""


def for_pickle(value: Any) -> Any:
    """Encode only histree's own classes, which may move, and leave the rest to pickle."""
    if type(value) in _PLAIN:
        return value
    if type(value) in PRUNERS.values() and vars(value).keys() == arguments_of(value).keys():
        return _encode_recipe("pruner", value, PRUNERS, for_pickle)
    return {"type": "pickled", "value": value}


def for_file(value: Any) -> Any:
    """Encode a value, or raise UnsavableError."""
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if kind in _PLAIN:
        return value
    if kind is bytes:
        return {"type": "bytes", "value": value.hex()}
    if kind is Decimal:
        return {"type": "decimal", "value": str(value)}
    if kind is Fraction:
        return {"type": "fraction", "value": list(value.as_integer_ratio())}
    if kind is complex:
        return {"type": "complex", "value": str(value)}
    if kind in _COLLECTIONS.values() or kind is range:
        tag = "list" if kind is range else word_for(kind, _COLLECTIONS)
        return {"type": tag, "value": [for_file(item) for item in value]}
    if isinstance(value, Mapping):
        return {"type": "dict", "value": [[for_file(k), for_file(v)] for k, v in value.items()]}
    return _encode_object(value)


def _encode_object(value: Any) -> Fields:
    kind = type(value)
    pandas = sys.modules.get("pandas")  # no value is of its types unless it has been imported
    if isinstance(value, tuple(TIME_TYPES.values())):
        record = encode_time(value)
        if value == value and decode_time(record) == value:
            return record
    elif isinstance(value, np.generic):
        if is_storable(np.asarray(value).dtype):
            return {"type": "scalar", "value": np.asarray(value)}
    elif kind is np.random.RandomState:
        state = value.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            spare = state["gauss"] if state["has_gauss"] else None
            key = state["state"]["key"]
            position = state["state"]["pos"]
            return {"type": "random_state", "key": key, "position": position, "normal": spare}
    elif kind in PRUNERS.values():
        return _encode_recipe("pruner", value, PRUNERS, for_file)
    elif kind in SPLITTERS.values():
        return _encode_recipe("splitter", value, SPLITTERS, for_file)
    elif pandas is not None and kind is pandas.Interval:
        parts = value.left, value.right, value.closed
        return {"type": "interval", "value": list(map(for_file, parts))}
    elif pandas is not None and kind is pandas.Period:
        return {"type": "period", "value": [value.ordinal, value.freqstr]}
    elif pandas is not None and kind is pandas.DataFrame and value.index.is_unique:
        return {"type": "frame", "value": for_file(value.to_dict("index"))}
    elif pandas is not None and kind is pandas.Series and _has_labels(value):
        return {"type": "series", "value": for_file(value.to_dict())}
    elif hasattr(value, "__array__") and not np.ma.isMaskedArray(value):
        return _encode_array(np.asarray(value))
    raise UnsavableError(f"{value!r:.80}, of the type {kind.__name__}")


def _has_labels(series: Any) -> bool:
    return bool(series.index.is_unique) and series.index.tolist() != list(range(len(series)))


def _encode_array(array: Array) -> Fields:
    if is_storable_shape(array.shape):
        if is_storable(array.dtype):
            return {"type": "array", "value": array}
        if array.ndim == 1 and (array.dtype == object or array.dtype == np.dtype("T")):
            tag = "object_array" if array.dtype == object else "text_array"
            return {"type": tag, "value": [for_file(item) for item in array]}
    raise UnsavableError(f"an array of {array.dtype} with the shape {array.shape}")


def _encode_recipe(tag: str, value: Any, kinds: dict[str, type], encode: Encoder) -> Fields:
    parameters = {name: encode(held) for name, held in arguments_of(value).items()}
    return {"type": tag, "name": word_for(type(value), kinds), "parameters": parameters}


def decode(encoded: Any) -> Any:
    """Return the value that `for_file` or `for_pickle` encoded."""
    if type(encoded) in _PLAIN:
        return encoded
    decoder = take_meaning(encoded, "type", _DECODERS)
    try:
        return decoder(encoded)
    except InvalidModelError:
        raise
    # These come from constructors that were given the wrong thing. The last two are a time zone's.
    except (ValueError, TypeError, ArithmeticError, RecursionError, KeyError, OSError) as error:
        raise InvalidModelError(f"a {encoded['type']} cannot be read ({error})") from error


def decode_parameters(record: Any, decoder: Decoder = decode) -> dict[str, Any]:
    """Return the parameters of an estimator, a pruner or a splitter."""
    return {name: decoder(value) for name, value in take(record, "parameters", dict).items()}


def _items(record: Fields) -> list[Any]:
    return [decode(item) for item in take(record, "value", list)]


def _decode_dict(record: Fields) -> dict[Any, Any]:
    pairs = take(record, "value", list)
    require(all(type(pair) is list for pair in pairs), "a dict is not a list of pairs")
    return {decode(key): decode(value) for key, value in pairs}


def _decode_array(record: Fields) -> Array:
    array: Any = record.get("value")
    require(isinstance(array, np.ndarray), "an array is absent")
    return np.array(array, array.dtype.newbyteorder("="))


def _decode_text_array(record: Fields) -> Array:
    items = take(record, "value", list)
    require(all(type(item) is str for item in items), "an array of text holds something else")
    return np.array(items, "T")


def _decode_random_state(record: Fields) -> np.random.RandomState:
    key = take_array(record, "key", "u4", _TWISTER_WORDS)
    position = take(record, "position", int)
    require(0 <= position <= _TWISTER_WORDS, "a random state's position is out of range")
    generator = np.random.RandomState(0)
    spare = record.get("normal")
    generator.set_state(("MT19937", key, position, spare is not None, spare or 0.0))
    return generator


def _decode_interval(record: Fields) -> Any:
    import pandas

    *ends, closed = _items(record)
    for kind, own_kind in (dt.datetime, pandas.Timestamp), (dt.timedelta, pandas.Timedelta):
        ends = [own_kind(end) if isinstance(end, kind) else end for end in ends]
    left, right = ends
    return pandas.Interval(left, right, closed)


def _decode_period(record: Fields) -> Any:
    import pandas

    ordinal, frequency = take(record, "value", list)
    require(type(ordinal) is int and type(frequency) is str, "a period is malformed")
    return pandas.Period(ordinal=ordinal, freq=frequency)


def _decode_labelled(record: Fields) -> Any:
    """Return a DataFrame or a Series. Without pandas, a dict does as well for a parameter."""
    by_label = decode(take(record, "value", dict))
    require(type(by_label) is dict, "labelled values are not a dict")
    if find_spec("pandas") is None:
        return by_label
    import pandas

    if record["type"] == "series":
        return pandas.Series(by_label)
    require(all(type(row) is dict for row in by_label.values()), "a frame's row is not a dict")
    return pandas.DataFrame(list(by_label.values()), list(by_label))


def _decode_splitter(record: Fields) -> Any:
    arguments = decode_parameters(record)
    # Their constructors compute with these, which for a Decimal such as 1e999999 would not end.
    for value in arguments.values():
        is_numeric = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"
        require(
            is_numeric or isinstance(value, int | float | np.random.RandomState | None),
            "a splitter's parameter is not a number",
        )
    return construct(take_meaning(record, "name", SPLITTERS), arguments)


_DECODERS: dict[str, Callable[[Fields], Any]] = {
    "float": lambda record: float(take(record, "value", str)),
    "bytes": lambda record: bytes.fromhex(take(record, "value", str)),
    "decimal": lambda record: Decimal(take(record, "value", str)),
    "fraction": lambda record: Fraction(*map(operator.index, take(record, "value", list))),
    "complex": lambda record: complex(take(record, "value", str)),
    **dict.fromkeys(_COLLECTIONS, lambda record: _COLLECTIONS[record["type"]](_items(record))),
    **dict.fromkeys(TIME_TYPES, decode_time),
    "interval": _decode_interval,
    "period": _decode_period,
    "dict": _decode_dict,
    "frame": _decode_labelled,
    "series": _decode_labelled,
    "array": _decode_array,
    "scalar": lambda record: _decode_array(record).reshape(())[()],
    "object_array": lambda record: np.fromiter(_items(record), object),
    "text_array": _decode_text_array,
    "random_state": _decode_random_state,
    "pruner": lambda record: construct(
        take_meaning(record, "name", PRUNERS), decode_parameters(record)
    ),
    "splitter": _decode_splitter,
    "pickled": lambda record: record["value"],  # from a file, this is only more JSON
}
