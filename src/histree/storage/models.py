"""The state of a whole estimator, which files and pickles share.

Estimators are a layer above, so they come as arguments, and are read through their attributes.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import ClassifierMixin

from histree.storage.fields import Fields, require, take, take_meaning
from histree.storage.fits import (
    OUT_OF_BAG_ATTRIBUTES,
    TREE_ATTRIBUTES,
    decode_out_of_bag,
    decode_tree_fit,
    encode_out_of_bag,
    encode_tree_fit,
)
from histree.storage.recipes import known_arguments
from histree.storage.schemas import decode_classes, decode_schema, encode_schema
from histree.storage.tree_checks import Bounds, bounds_of
from histree.storage.values import Encoder, UnsavableError, decode, decode_parameters, for_file
from histree.storage.versions import FORMAT_VERSION
from histree.version import __version__

Estimators: TypeAlias = Mapping[str, Any]  # histree's own classes, by their stored names

# What a forest and its trees have in common.
_SHARED = "_schema", "n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_"


def encode_model(model: Any, encode: Encoder, estimators: Estimators) -> Fields:
    """Return the state of an estimator, fitted or not."""
    attributes = vars(model)
    state = {"format": FORMAT_VERSION, "written_by": __version__} | _encode_settings(model, encode)
    if "_schema" not in attributes:
        return state
    state |= _named("a category", encode_schema, model._schema, encode)
    state["classes"] = _named("a label", encode, attributes.get("classes_"))
    state["device"] = model.device_
    if model._has_one_tree:
        return state | {"tree": encode_tree_fit(attributes)}
    return state | {
        "members": [_encode_member(tree, model, encode, estimators) for tree in model.estimators_],
        "out_of_bag": _named("oob_score_", encode_out_of_bag, attributes, encode),
    }


def other_attributes(model: Any) -> dict[str, Any]:
    """Return the attributes that the state does not hold, such as a subclass's."""
    held = set(_parameter_names(model))
    if "_schema" in vars(model):
        own = TREE_ATTRIBUTES if model._has_one_tree else ("estimators_", *OUT_OF_BAG_ATTRIBUTES)
        held.update(_SHARED, own, ["device_"])
    return {name: value for name, value in vars(model).items() if name not in held}


def restore_model(model: Any, state: Fields, estimators: Estimators) -> None:
    """Fill a new estimator from a state of the current version."""
    if "features" in state:
        schema, classes = decode_schema(state), decode_classes(state)
        _check_task(model, classes is not None)
        bounds = bounds_of(schema, 0 if classes is None else len(classes))
        model._set_fitted(schema, classes, device_=take(state, "device", str))
        if model._has_one_tree:
            vars(model).update(decode_tree_fit(take(state, "tree", dict), bounds))
        else:
            members = take(state, "members", list)
            require(members, "a forest has no trees")
            model.estimators_ = [_decode_member(m, model, bounds, estimators) for m in members]
            vars(model).update(decode_out_of_bag(state, bounds.n_classes))
    _restore_settings(model, state)


def _check_task(model: Any, has_classes: bool) -> None:
    is_classifier = isinstance(model, ClassifierMixin)
    require(is_classifier == has_classes, f"its classes do not suit a {type(model).__name__}")


def _encode_member(tree: Any, forest: Any, encode: Encoder, estimators: Estimators) -> Fields:
    attributes = vars(tree)
    is_ordinary = (
        type(tree) in estimators.values()
        and "tree_" in attributes
        and tree._schema.agrees_with(forest._schema)
        and np.array_equal(attributes.get("classes_", ()), vars(forest).get("classes_", ()))
        and (encode is for_file or not other_attributes(tree))
    )
    if not is_ordinary:
        return _named("a tree of another class, or of other columns or labels", encode, tree)
    fit = {"device": tree.device_, "tree": encode_tree_fit(attributes)}
    return _encode_settings(tree, encode) | fit


def _decode_member(record: Any, forest: Any, bounds: Bounds, estimators: Estimators) -> Any:
    require(type(record) is dict, "a forest's member is not an object")
    if "type" in record:
        tree = decode(record)
        require(hasattr(tree, "fit"), "a forest's member is not an estimator")
        return tree
    tree = take_meaning(record, "estimator", estimators)()
    require(tree._has_one_tree, "a forest's member is not a tree")
    _check_task(tree, bounds.n_classes > 0)
    _restore_settings(tree, record)
    vars(tree).update({name: value for name, value in vars(forest).items() if name in _SHARED})
    vars(tree).update(decode_tree_fit(take(record, "tree", dict), bounds))
    tree.device_ = take(record, "device", str)
    return tree


def _parameter_names(model: Any) -> list[str]:
    """Return the dataclass's fields, since a subclass's constructor may defeat get_params."""
    return [field.name for field in dataclasses.fields(model)]


def _encode_settings(model: Any, encode: Encoder) -> Fields:
    names = [name for name in _parameter_names(model) if name in vars(model)]
    return {
        "estimator": type(model).__name__,
        "parameters": {
            name: _named(f"the parameter {name}", encode, vars(model)[name]) for name in names
        },
    }


def _restore_settings(model: Any, record: Fields) -> None:
    """Set the parameters. Those that were added after the state was written take their defaults."""
    fields = dataclasses.fields(model)
    vars(model).update({f.name: f.default for f in fields if f.default is not dataclasses.MISSING})
    stored = decode_parameters(record)
    vars(model).update(known_arguments(type(model), stored, _parameter_names(model)))


def _named(what: str, encode: Any, *values: Any) -> Any:
    """Encode something, and say what it was if a file cannot hold it."""
    try:
        return encode(*values)
    except UnsavableError as error:
        raise UnsavableError(f"{what}: the format cannot hold {error}") from None
