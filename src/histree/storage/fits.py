"""Records of what a fit leaves in an estimator, beside its columns and classes."""

from typing import Any

import numpy as np

from histree.data.outputs import Classes
from histree.data.schema import Schema
from histree.model.fitted import Model
from histree.pruning.table import PruningTable, ScoredTable
from histree.storage.fields import (
    Fields,
    as_columns,
    require,
    take,
    take_array,
    take_columns,
    take_meaning,
    take_optional,
    word_for,
)
from histree.storage.tree_checks import Bounds
from histree.storage.trees import decode_tree, encode_tree
from histree.storage.values import Encoder, decode
from histree_kernels.criteria import CRITERIA, GINI, SQUARED_ERROR, Criterion

TREE_ATTRIBUTES = "tree_", "max_features_", "pruning_table_", "_weights_by_class"
OUT_OF_BAG_ATTRIBUTES = "oob_score_", "oob_decision_function_", "oob_prediction_"

_CRITERIA = {row.stored_as or row.name: row for row in CRITERIA if not row.counts_branches}
_CLASS_CRITERIA = {name: row for name, row in _CRITERIA.items() if not row.is_regression}
_TARGET_CRITERIA = {name: row for name, row in _CRITERIA.items() if row.is_regression}
_PRUNING_TABLE = {
    "alpha": "f8",
    "n_leaves": "i8",
    "risk": "f8",
    "loss": "f8",
    "standard_error": "f8",
    "is_chosen": "b1",
}
_SCORED_TABLE = _PRUNING_TABLE | {"score": "f8"}


def encode_tree_fit(model: Model, attributes: dict[str, Any]) -> Fields:
    """Return the record of a Model of one tree, and of its estimator's TREE_ATTRIBUTES."""
    table = attributes.get("pruning_table_")
    by_class = attributes["_weights_by_class"]
    return encode_tree(model.tree) | {
        "criterion": word_for(model.criterion, _CRITERIA),
        "has_weights": model.has_weights,
        "max_features": int(attributes["max_features_"]),
        "class_weights": by_class[:-1] if len(by_class) else None,  # the last is for other labels
        "pruning_table": None if table is None else _encode_table(table),
    }


def decode_tree_model(record: Fields, schema: Schema, classes: Classes, bounds: Bounds) -> Model:
    """Return the Model of one tree."""
    tree = decode_tree(record, bounds)
    criteria = _CLASS_CRITERIA if bounds.n_classes else _TARGET_CRITERIA
    criterion = take_meaning(record, "criterion", criteria)
    has_weights = take_optional(record, "has_weights", bool)
    if has_weights is None:  # an earlier release noted only those of the classes
        has_weights = record.get("class_weights") is not None
    return Model(schema, classes, criterion, (tree,), has_weights=has_weights)


def usual_criterion(bounds: Bounds) -> Criterion:
    """Return the default criterion, for a forest that has no stored tree to tell its own."""
    return GINI if bounds.n_classes else SQUARED_ERROR


def decode_tree_attributes(record: Fields, bounds: Bounds) -> dict[str, Any]:
    """Return the TREE_ATTRIBUTES that are not the Model's, with None for one that was unset."""
    max_features = take(record, "max_features", int)
    require(1 <= max_features <= len(bounds.n_categories), "'max_features' is out of range")
    by_class = np.empty(0)
    if record.get("class_weights") is not None:
        n_labels = bounds.n_classes * bounds.n_outputs
        by_class = np.append(take_array(record, "class_weights", "f8", n_labels), 1.0)
        require(np.isfinite(by_class) & (by_class >= 0), "a class's weight is out of range")
    table = take_optional(record, "pruning_table", dict)
    return {
        "max_features_": max_features,
        "pruning_table_": None if table is None else _decode_table(table),
        "_weights_by_class": by_class,
    }


def _encode_table(table: PruningTable) -> Fields:
    dtypes = _SCORED_TABLE if isinstance(table, ScoredTable) else _PRUNING_TABLE
    return as_columns(dtypes, **vars(table))


def _decode_table(record: Fields) -> PruningTable:
    table: PruningTable
    if "score" in record:
        table = ScoredTable(**take_columns(record, _SCORED_TABLE))
    else:
        table = PruningTable(**take_columns(record, _PRUNING_TABLE))
    require(table.is_chosen.sum() == 1, "the pruning table does not choose one tree")
    return table


def encode_out_of_bag(attributes: dict[str, Any], encode: Encoder) -> Fields | None:
    """Return the record of a forest's OUT_OF_BAG_ATTRIBUTES, if it has any."""
    if "oob_score_" not in attributes:
        return None
    values = attributes.get("oob_decision_function_", attributes.get("oob_prediction_"))
    return {"score": encode(attributes["oob_score_"]), "values": values}


def decode_out_of_bag(state: Fields, bounds: Bounds) -> dict[str, Any]:
    """Return those of the OUT_OF_BAG_ATTRIBUTES that the forest had."""
    record = take_optional(state, "out_of_bag", dict)
    if record is None:
        return {}
    attributes = {"oob_score_": decode(record.get("score"))}
    if record.get("values") is None:  # they have a row for each training row, so users delete them
        return attributes
    outputs = (bounds.n_outputs,) if bounds.n_outputs > 1 else ()
    if bounds.n_classes:
        shares = take_array(record, "values", "f8", None, bounds.n_classes, *outputs)
        return attributes | {"oob_decision_function_": shares}
    return attributes | {"oob_prediction_": take_array(record, "values", "f8", None, *outputs)}
