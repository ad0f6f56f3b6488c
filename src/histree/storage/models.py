"""The state of a whole estimator, which files and pickles share.

Estimators are a layer above, so they come as arguments, and are read through their attributes.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from sklearn.base import ClassifierMixin

from histree.storage.fields import Fields, require, take
from histree.storage.fits import TREE_ATTRIBUTES, decode_tree_fit, encode_tree_fit
from histree.storage.recipes import known_arguments
from histree.storage.schemas import decode_classes, decode_schema, encode_schema
from histree.storage.values import Encoder, UnsavableError, decode_parameters
from histree.storage.versions import FORMAT_VERSION
from histree.version import __version__

_SHARED_ATTRIBUTES = (
    *("_schema", "n_features_in_", "feature_names_in_", "n_outputs_"),
    *("classes_", "n_classes_", "device_"),
)


def encode_model(model: Any, encode: Encoder) -> Fields:
    """Return the state of an estimator, fitted or not."""
    attributes = vars(model)
    state = {"format": FORMAT_VERSION, "written_by": __version__} | _encode_settings(model, encode)
    if "_schema" not in attributes:
        return state
    return state | {
        **_labelled("a level", encode_schema, model._schema, encode),
        "classes": _labelled("a label", encode, attributes.get("classes_")),
        "device": model.device_,
        "tree": encode_tree_fit(attributes),
    }


def other_attributes(model: Any) -> dict[str, Any]:
    """Return the attributes that the state does not hold, such as a subclass's."""
    held = set(_parameter_names(model))
    if "_schema" in vars(model):
        held.update(_SHARED_ATTRIBUTES, TREE_ATTRIBUTES)
    return {name: value for name, value in vars(model).items() if name not in held}


def restore_model(model: Any, state: Fields, estimators: Mapping[str, type]) -> None:
    """Fill a new estimator from a state of the current version."""
    if "features" in state:
        schema, classes = decode_schema(state), decode_classes(state)
        is_classifier = isinstance(model, ClassifierMixin)
        require(is_classifier == (classes is not None), "its classes do not suit its estimator")
        n_classes = 0 if classes is None else len(classes)
        fit = decode_tree_fit(take(state, "tree", dict), schema, n_classes)
        model._set_fitted(schema, classes, device_=take(state, "device", str), **fit)
    _restore_settings(model, state)


def _parameter_names(model: Any) -> list[str]:
    """Return the dataclass's fields, since a subclass's constructor may defeat get_params."""
    return [field.name for field in dataclasses.fields(model)]


def _encode_settings(model: Any, encode: Encoder) -> Fields:
    names = [name for name in _parameter_names(model) if name in vars(model)]
    return {
        "estimator": type(model).__name__,
        "parameters": {
            name: _labelled(f"the parameter {name}", encode, vars(model)[name]) for name in names
        },
    }


def _restore_settings(model: Any, record: Fields) -> None:
    """Set the parameters. Those that were added after the state was written take their defaults."""
    fields = dataclasses.fields(model)
    vars(model).update({f.name: f.default for f in fields if f.default is not dataclasses.MISSING})
    stored = decode_parameters(record)
    vars(model).update(known_arguments(type(model), stored, _parameter_names(model)))


def _labelled(what: str, encode: Any, *values: Any) -> Any:
    try:
        return encode(*values)
    except UnsavableError as error:
        raise UnsavableError(f"{what}, which is or holds {error}") from None
