"""The state of a whole estimator, which files and pickles share.

It is a Model, the parameters and the other fitted attributes. Estimators are a layer above, so they
come as arguments.
"""

import dataclasses
from collections.abc import Mapping
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from sklearn.base import ClassifierMixin

from histree.data.outputs import Classes, same_classes
from histree.data.schema import Schema
from histree.model.fitted import Model
from histree.storage.boosted import (
    BOOSTED_ATTRIBUTES,
    VOTE_ATTRIBUTES,
    decode_boosted,
    decode_votes,
    encode_boosted,
    encode_votes,
)
from histree.storage.fields import Fields, require, take, take_meaning
from histree.storage.fits import (
    OUT_OF_BAG_ATTRIBUTES,
    TREE_ATTRIBUTES,
    decode_out_of_bag,
    decode_tree_attributes,
    decode_tree_model,
    encode_out_of_bag,
    encode_tree_fit,
    usual_criterion,
)
from histree.storage.forests import FOREST_ATTRIBUTES, decode_forest_fit, encode_forest_fit
from histree.storage.recipes import known_arguments
from histree.storage.rule_sets import decode_rule_set, encode_rule_set
from histree.storage.schemas import decode_outputs, decode_schema, encode_schema
from histree.storage.tree_checks import Bounds, bounds_of
from histree.storage.values import (
    Decoder,
    Encoder,
    UnsavableError,
    decode,
    decode_parameters,
    for_file,
)
from histree.storage.versions import FORMAT_VERSION
from histree.version import __version__


class Family(Enum):
    """The kinds of estimator that are stored differently."""

    TREE = auto()
    FOREST = auto()
    ADABOOST = auto()  # a forest whose trees have weights
    BOOSTED = auto()  # by gradients
    RULES = auto()


Estimators: TypeAlias = Mapping[str, Any]  # histree's own classes, by their stored names

# What every fitted estimator has, or may have.
_COMMON_ATTRIBUTES = (
    *("_model", "n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_"),
    "device_",
)
_ATTRIBUTES = {
    Family.TREE: TREE_ATTRIBUTES,
    Family.FOREST: ("estimators_", *OUT_OF_BAG_ATTRIBUTES, *FOREST_ATTRIBUTES),
    Family.ADABOOST: ("estimators_", *VOTE_ATTRIBUTES),
    Family.BOOSTED: BOOSTED_ATTRIBUTES,
    Family.RULES: (),
}


def encode_estimator(estimator: Any, encode: Encoder, estimators: Estimators) -> Fields:
    """Return the state of an estimator, fitted or not."""
    attributes = vars(estimator)
    state = {"format": FORMAT_VERSION, "written_by": __version__}
    state |= _encode_settings(estimator, partial(_encode_parameter, encode, estimators))
    if "_model" not in attributes:
        return state
    state |= _named("a category", encode_schema, estimator._model.schema, encode)
    state["classes"] = _named("a label", encode, attributes.get("classes_"))
    if estimator.n_outputs_ > 1:
        state["n_outputs"] = estimator.n_outputs_
    state["device"] = estimator.device_
    if estimator._family is Family.TREE:
        return state | _encode_tree_estimator(estimator)
    if estimator._family is Family.BOOSTED:
        return state | {"boosting": encode_boosted(estimator._model, attributes)}
    if estimator._family is Family.RULES:
        return state | {"rule_set": encode_rule_set(estimator._model)}
    # Each member is stored by itself, since a pickle must keep even those that cannot predict.
    members = [
        _encode_member(tree, estimator, encode, estimators) for tree in estimator.estimators_
    ]
    if estimator._family is Family.ADABOOST:
        return state | {"members": members, "votes": encode_votes(attributes)}
    out_of_bag = _named("oob_score_", encode_out_of_bag, attributes, encode)
    return state | {"members": members, "out_of_bag": out_of_bag} | encode_forest_fit(attributes)


def other_attributes(estimator: Any) -> dict[str, Any]:
    """Return the attributes that the state does not hold, such as a subclass's."""
    held = set(_parameter_names(estimator))
    if "_model" in vars(estimator):
        held.update(_COMMON_ATTRIBUTES)
        held.update(_ATTRIBUTES[estimator._family])
    return {name: value for name, value in vars(estimator).items() if name not in held}


def restore_estimator(estimator: Any, state: Fields, estimators: Estimators) -> None:
    """Fill a new estimator from a state of the current version."""
    if "features" in state:
        schema = decode_schema(state)
        classes, n_outputs = decode_outputs(state)
        shared = _Shared(schema, classes, bounds_of(schema, classes, n_outputs))
        _check_task(estimator, shared)
        if estimator._family is Family.TREE:
            _restore_tree_estimator(estimator, state, shared)
        elif estimator._family is Family.BOOSTED:
            model, attributes = decode_boosted(take(state, "boosting", dict), *shared)
            estimator._set_fitted(model, attributes | {"device_": take(state, "device", str)})
        elif estimator._family is Family.RULES:
            model = decode_rule_set(take(state, "rule_set", dict), *shared)
            estimator._set_fitted(model, {"device_": take(state, "device", str)})
        else:
            _restore_forest(estimator, state, shared, estimators)
    _restore_settings(estimator, state, partial(_decode_parameter, estimators))


class _Shared(NamedTuple):
    """What a forest and its trees have in common."""

    schema: Schema  # the columns
    classes: Classes  # None for regression
    bounds: Bounds  # that those put on a tree


def _check_task(estimator: Any, shared: _Shared) -> None:
    is_suited = isinstance(estimator, ClassifierMixin) == (shared.classes is not None)
    require(is_suited, f"its classes do not suit a {type(estimator).__name__}")
    is_suited = shared.bounds.n_outputs == 1 or getattr(estimator, "_takes_several_outputs", False)
    require(is_suited, f"a {type(estimator).__name__} cannot have several outputs")


def _encode_tree_estimator(estimator: Any) -> Fields:
    tree = encode_tree_fit(estimator._fitted_model(), vars(estimator))
    return {"device": estimator.device_, "tree": tree}


def _restore_tree_estimator(estimator: Any, record: Fields, shared: _Shared) -> None:
    tree = take(record, "tree", dict)
    attributes = decode_tree_attributes(tree, shared.bounds)
    model = decode_tree_model(tree, shared.schema, shared.classes, shared.bounds)
    estimator._set_fitted(model, attributes | {"device_": take(record, "device", str)})


def _restore_forest(forest: Any, state: Fields, shared: _Shared, estimators: Estimators) -> None:
    records = take(state, "members", list)
    require(records, "a forest has no trees")
    members = [_decode_member(record, shared, estimators) for record in records]
    # A member that pickle kept whole is unchecked. It joins the Model when that is first used.
    checked = [m._model for m, r in zip(members, records, strict=True) if "type" not in r]
    criterion = checked[0].criterion if checked else usual_criterion(shared.bounds)
    trees = tuple(member.tree for member in checked)
    # AdaBoost's later trees have weights of its own making.
    telling = checked[:1] if forest._family is Family.ADABOOST else checked
    has_weights = any(member.has_weights for member in telling)
    model = Model(shared.schema, shared.classes, criterion, trees, has_weights=has_weights)
    attributes = {
        "estimators_": members,
        "device_": take(state, "device", str),
        "n_outputs_": shared.bounds.n_outputs,
    }
    if forest._family is Family.ADABOOST:
        attributes |= decode_votes(take(state, "votes", dict), len(members))
    else:
        attributes |= decode_out_of_bag(state, shared.bounds)
        attributes |= decode_forest_fit(state, members, shared.bounds)
    forest._set_fitted(model, attributes)


def _encode_member(tree: Any, forest: Any, encode: Encoder, estimators: Estimators) -> Fields:
    attributes = vars(tree)
    is_ordinary = (
        type(tree) in estimators.values()
        and "tree_" in attributes
        and tree._model.schema.agrees_with(forest._model.schema)
        and same_classes(attributes.get("classes_", ()), vars(forest).get("classes_", ()))
        and attributes["tree_"].n_outputs == forest.n_outputs_
        and (encode is for_file or not other_attributes(tree))
    )
    if not is_ordinary:
        return _named("a tree of another class, or of other columns or labels", encode, tree)
    return _encode_settings(tree, encode) | _encode_tree_estimator(tree)


def _decode_member(record: Any, shared: _Shared, estimators: Estimators) -> Any:
    require(type(record) is dict, "a forest's member is not an object")
    if "type" in record:
        tree = decode(record)
        require(hasattr(tree, "fit"), "a forest's member is not an estimator")
        return tree
    tree = take_meaning(record, "estimator", estimators)()
    require(tree._family is Family.TREE, "a forest's member is not a tree")
    _check_task(tree, shared)
    _restore_settings(tree, record)
    _restore_tree_estimator(tree, record, shared)
    return tree


def _parameter_names(estimator: Any) -> list[str]:
    """Return the dataclass's fields, since a subclass's constructor may defeat get_params."""
    return [field.name for field in dataclasses.fields(estimator)]


def _encode_settings(estimator: Any, encode: Encoder) -> Fields:
    names = [name for name in _parameter_names(estimator) if name in vars(estimator)]
    return {
        "estimator": type(estimator).__name__,
        "parameters": {
            name: _named(f"the parameter {name}", encode, vars(estimator)[name]) for name in names
        },
    }


def _encode_parameter(encode: Encoder, estimators: Estimators, value: Any) -> Any:
    """Of the tree that AdaBoost copies, a file holds only the parameters."""
    if encode is for_file and type(value) in estimators.values():
        return {"type": "estimator"} | _encode_settings(value, encode)
    return encode(value)


def _decode_parameter(estimators: Estimators, encoded: Any) -> Any:
    if type(encoded) is not dict or encoded.get("type") != "estimator":
        return decode(encoded)
    estimator = take_meaning(encoded, "estimator", estimators)()
    _restore_settings(estimator, encoded)
    return estimator


def _restore_settings(estimator: Any, record: Fields, decoder: Decoder = decode) -> None:
    """Set the parameters. Those that were added after the state was written take their defaults."""
    fields = dataclasses.fields(estimator)
    vars(estimator).update(
        {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
    )
    stored = decode_parameters(record, decoder)
    vars(estimator).update(known_arguments(type(estimator), stored, _parameter_names(estimator)))


def _named(what: str, encode: Any, *values: Any) -> Any:
    """Encode something, and say what it was if a file cannot hold it."""
    try:
        return encode(*values)
    except UnsavableError as error:
        raise UnsavableError(f"{what}: the format cannot hold {error}") from None
