"""Records of what a fit leaves in a forest, beside its trees. Each is optional."""

from typing import Any

import numpy as np

from histree.data.limits import MAX_ROWS
from histree.growing.bootstrap import MAX_RATE
from histree.model.draws import Draws
from histree.model.members import has_seed, mark_of
from histree.model.quantiles import LeafTargets, list_targets
from histree.storage.fields import Fields, require, take, take_array, take_optional
from histree.storage.tree_checks import Bounds
from histree_kernels.records import Array

FOREST_ATTRIBUTES = "oob_importances_", "oob_importances_std_", "_draws_", "_leaf_targets_"

_ROUNDING = 1e-6  # by this part, rates may sum to more than their limit


def encode_forest_fit(attributes: dict[str, Any]) -> Fields:
    """Return the fields that hold a forest's FOREST_ATTRIBUTES."""
    marks = list(map(mark_of, attributes["estimators_"]))
    fields = {}
    if "oob_importances_" in attributes:
        fields["importances"] = {
            "means": attributes["oob_importances_"],
            "deviations": attributes.get("oob_importances_std_"),
        }
    if "_draws_" in attributes:
        fields["draws"] = _encode_draws(attributes["_draws_"], marks)
    if "_leaf_targets_" in attributes:
        fields["leaf_targets"] = _encode_targets(attributes["_leaf_targets_"], marks)
    return fields


def decode_forest_fit(state: Fields, members: list[Any], bounds: Bounds) -> dict[str, Any]:
    """Return those of the FOREST_ATTRIBUTES that the forest had."""
    attributes: dict[str, Any] = {}
    if (record := take_optional(state, "importances", dict)) is not None:
        n_features = len(bounds.n_categories)
        attributes["oob_importances_"] = take_array(record, "means", "f8", n_features)
        attributes["oob_importances_std_"] = _optional_array(record, "deviations", "f8", n_features)
    if (record := take_optional(state, "draws", dict)) is not None:
        attributes["_draws_"] = _decode_draws(record, members)
    if (record := take_optional(state, "leaf_targets", dict)) is not None:
        require(bounds.n_classes == 0, "a classifier has 'leaf_targets'")
        require(bounds.n_outputs == 1, "a model of several outputs has 'leaf_targets'")
        attributes["_leaf_targets_"] = _decode_targets(record, members)
    return attributes


def _optional_array(record: Fields, name: str, dtype: str, length: int | None) -> Array | None:
    return None if record.get(name) is None else take_array(record, name, dtype, length)


def _encode_draws(draws: Draws, marks: list[bytes]) -> Fields:
    known = set(draws.marks)
    is_even = not isinstance(draws.rates, np.ndarray)
    return {
        "n_rows": draws.n_rows,
        "rows": draws.rows,
        "rate": draws.rates if is_even else None,
        "rates": None if is_even else draws.rates,
        "is_known": np.array([mark in known for mark in marks], np.bool_),
    }


def _decode_draws(record: Fields, members: list[Any]) -> Draws:
    n_rows = take(record, "n_rows", int)
    require(1 <= n_rows <= MAX_ROWS, "'n_rows' is out of range")
    rows = _optional_array(record, "rows", "u4", None)
    if rows is not None:
        require(len(rows) > 0 and rows[-1] < n_rows, "the drawn 'rows' are out of range")
        require(rows[:-1] < rows[1:], "the drawn 'rows' are out of order")
    rates: Any = _optional_array(record, "rates", "f8", n_rows if rows is None else len(rows))
    if rates is None:
        rates = take_optional(record, "rate", float)
    if rates is not None:
        # The time and the memory that a draw takes grow with the rates.
        most = MAX_RATE * (1 + _ROUNDING) * np.size(rates)
        is_in_range = np.all((rates > 0) & (rates <= most)) and np.sum(rates) <= most
        require(is_in_range, "a rate of draws is out of range")
    is_known = take_array(record, "is_known", "b1", len(members))
    known = [member for member, flag in zip(members, is_known, strict=True) if flag]
    require(all(map(has_seed, known)), "a tree whose draw is known has no seed")
    return Draws(tuple(filter(None, map(mark_of, known))), n_rows, rows, rates)


def _encode_targets(kept: LeafTargets, marks: list[bytes]) -> Fields:
    places = {mark: place for place, mark in enumerate(kept.marks)}
    return {
        "targets": kept.targets,
        "weights": kept.weights if len(kept.weights) else None,
        "leaves": [kept.leaves_in(places[mark]) if mark in places else None for mark in marks],
    }


def _decode_targets(record: Fields, members: list[Any]) -> LeafTargets:
    targets = take_array(record, "targets", "f8", None)
    require(1 <= len(targets) <= MAX_ROWS, "the number of kept 'targets' is out of range")
    require(np.isfinite(targets), "a kept target is not finite")
    require(targets[:-1] <= targets[1:], "the kept 'targets' are out of order")
    weights = _optional_array(record, "weights", "f8", len(targets))
    weights = np.empty(0) if weights is None else weights
    require((weights > 0) & (weights <= 1), "a kept target's weight is out of range")
    stored = take(record, "leaves", list)
    require(len(stored) == len(members), "'leaves' does not have an entry for each tree")
    marks, node_counts, leaves = [], [], []
    for member, array in zip(members, stored, strict=True):
        if array is not None and (mark := mark_of(member)):
            own = take_array({"leaves": array}, "leaves", "i4", len(targets))
            n_nodes = member.tree_.node_count
            require((own >= 0) & (own < n_nodes), "a kept target's leaf does not exist")
            marks.append(mark)
            node_counts.append(n_nodes)
            leaves.append(own)
    return list_targets(marks, node_counts, leaves, targets, weights)
