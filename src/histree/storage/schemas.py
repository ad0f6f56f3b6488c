"""Records of the columns and the classes of a fit."""

from typing import Any

import numpy as np

from histree.data.categories import CATEGORY_TYPES
from histree.data.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_FEATURES, MAX_OUTPUTS
from histree.data.outputs import Classes, count_labels
from histree.data.schema import NUMBER, Feature, Kind, Schema
from histree.storage.fields import (
    Fields,
    InvalidModelError,
    require,
    take,
    take_meaning,
    take_optional,
    word_for,
)
from histree.storage.values import Encoder, decode, for_file
from histree_kernels.records import Array

_KINDS = {
    "number": Kind.NUMBER,
    "boolean": Kind.BOOLEAN,
    "category": Kind.CATEGORY,
    "ordered": Kind.ORDERED,
    "date": Kind.DATE,
    "datetime": Kind.DATETIME,
    "time": Kind.TIME,
    "duration": Kind.DURATION,
    "empty": Kind.EMPTY,
}
_AS_BASE: dict[type, Any] = {str: str.__str__, int: int.__int__, float: float.__float__}


def encode_schema(schema: Schema, encode: Encoder) -> Fields:
    """Return the fields that describe the columns."""
    return {
        "features": [_encode_feature(feature, encode) for feature in schema.features],
        "feature_names": None if schema.names is None else list(map(str.__str__, schema.names)),
        "column_labels": None if schema.column_labels is None else list(schema.column_labels),
    }


def _encode_feature(feature: Feature, encode: Encoder) -> Fields:
    record: Fields = {"kind": word_for(feature.kind, _KINDS)}
    if feature.has_categories:
        categories = (
            map(_without_subclass, feature.categories) if encode is for_file else feature.categories
        )
        record |= {"levels": list(map(encode, categories)), "is_declared": feature.is_declared}
    return record if feature.zone is None else record | {"zone": feature.zone}


def _without_subclass(category: Any) -> Any:
    """Return the plain value of such as an enum's member. Categories are matched only by value."""
    if type(category) in _AS_BASE or type(category) is bool:
        return category
    plain = next(
        (get(category) for base, get in _AS_BASE.items() if isinstance(category, base)), category
    )
    return plain if category in {plain} else category


def decode_schema(state: Fields) -> Schema:
    """Return the columns that a state describes."""
    features = take(state, "features", list)
    require(1 <= len(features) <= MAX_FEATURES, f"it has {len(features):,} features")
    names = _decode_names(state, "feature_names", len(features))
    column_labels = _decode_names(state, "column_labels", len(features))
    return Schema(tuple(map(_decode_feature, features)), names, column_labels)


def _decode_names(state: Fields, field: str, n_features: int) -> tuple[str, ...] | None:
    names = take_optional(state, field, list)
    if names is None:
        return None
    require(all(type(name) is str for name in names), "a feature's name is not text")
    require(len(set(names)) == len(names) == n_features, "features and names do not match")
    return tuple(names)


def _decode_feature(record: Fields) -> Feature:
    kind = take_meaning(record, "kind", _KINDS)
    if kind not in (Kind.CATEGORY, Kind.ORDERED):
        zone = take_optional(record, "zone", str)
        return NUMBER if kind == Kind.NUMBER else Feature(kind, zone=zone)
    categories = tuple(map(decode, take(record, "levels", list)))
    require(1 <= len(categories) <= MAX_CATEGORIES, f"a feature has {len(categories):,} categories")
    require(
        all(issubclass(kind, CATEGORY_TYPES) for kind in set(map(type, categories))),
        "a category is not text, a number or a time",
    )
    require(len(set(categories)) == len(categories), "a feature has the same category twice")
    return Feature(kind, categories, is_declared=take(record, "is_declared", bool))


def decode_outputs(state: Fields) -> tuple[Classes, int]:
    """Return the labels, or None for regression; and the number of outputs."""
    n_outputs = take(state, "n_outputs", int) if "n_outputs" in state else 1
    require(1 <= n_outputs <= MAX_OUTPUTS, f"it has {n_outputs:,} outputs")
    classes = decode(state.get("classes"))
    if classes is None:
        return None, n_outputs
    if n_outputs == 1:
        return _checked_classes(classes), 1
    is_listed = type(classes) is list and len(classes) == n_outputs
    require(is_listed, "the classes do not have a vector for each output")
    classes = list(map(_checked_classes, classes))
    require(count_labels(classes) <= MAX_CLASSES, "its outputs have too many classes")
    return classes, n_outputs


def _checked_classes(classes: Any) -> Array:
    require(isinstance(classes, np.ndarray) and classes.ndim == 1, "the classes are not a vector")
    require(1 <= len(classes) <= MAX_CLASSES, f"it has {len(classes):,} classes")
    try:
        hash(tuple(classes))
    except TypeError as error:
        raise InvalidModelError(f"a label cannot be hashed ({error})") from error
    return classes
