"""The record of a rule set. Its last rule is the default."""

from itertools import islice

import numpy as np

from histree.data.outputs import Classes
from histree.data.schema import Schema
from histree.model.clauses import Clause
from histree.model.fitted import Model
from histree.model.rules import Rule, RuleSet
from histree.storage.fields import Fields, require, take, take_array, take_columns
from histree.storage.tree_checks import Bounds
from histree.storage.trees import decode_tree, encode_tree
from histree_kernels.criteria import ENTROPY

_CLAUSES = {"feature": "i4", "threshold": "f8", "is_above": "b1", "n_levels": "i4"}
_SHARE_ROUNDING = 1e-9


def encode_rule_set(model: Model) -> Fields:
    """Return the fields that describe a Model of rules."""
    assert model.rule_set is not None
    rules = [*model.rule_set.rules, model.rule_set.default]
    clauses = [clause for rule in rules for clause in rule.clauses]
    records = [(c.feature, c.threshold, c.is_above, len(c.categories)) for c in clauses]
    table = np.array(records, list(_CLAUSES.items()))
    return {
        "root": encode_tree(model.tree),
        "has_weights": model.has_weights,
        "n_clauses": np.array([len(rule.clauses) for rule in rules], "i4"),
        "n_rows": np.array([rule.n_rows for rule in rules], "i8"),
        "weights": np.array([rule.weights for rule in rules]),
        "votes": np.array([rule.votes for rule in rules]),
        "clauses": {name: table[name].copy() for name in _CLAUSES},
        "levels": np.array([level for c in clauses for level in sorted(c.categories)], "i4"),
    }


def decode_rule_set(record: Fields, schema: Schema, classes: Classes, bounds: Bounds) -> Model:
    """Return a Model whose rules kernels can safely apply."""
    root = decode_tree(take(record, "root", dict), bounds)
    require(root.node_count == 1, "the root of a rule set has a split")
    clauses = _decode_clauses(record, bounds)
    sizes = take_array(record, "n_clauses", "i4", None)
    require(len(sizes) > 0 and sizes[-1] == 0, "a rule set has no default")
    require(
        (sizes[:-1] > 0).all() and sizes.sum() == len(clauses), "rules and clauses do not match"
    )
    n_rows = take_array(record, "n_rows", "i8", len(sizes))
    weights = take_array(record, "weights", "f8", len(sizes), bounds.n_classes)
    votes = take_array(record, "votes", "f8", len(sizes), bounds.n_classes)
    require(n_rows >= 0, "a number of rows is negative")
    require(np.isfinite(weights) & (weights >= 0), "a rule's weight is out of range")
    require((votes >= 0) & (votes <= 1 + _SHARE_ROUNDING), "a vote is out of range")
    require(abs(votes.sum(axis=1) - 1) <= _SHARE_ROUNDING, "a rule's votes do not add up to 1")
    remaining = iter(clauses)
    by_rule = [tuple(islice(remaining, size)) for size in sizes.tolist()]
    *rules, default = map(Rule, by_rule, n_rows.tolist(), weights, votes)
    return Model(
        schema,
        classes,
        ENTROPY,
        (root,),
        has_weights=take(record, "has_weights", bool),
        rule_set=RuleSet(tuple(rules), default),
    )


def _decode_clauses(record: Fields, bounds: Bounds) -> list[Clause]:
    columns = take_columns(take(record, "clauses", dict), _CLAUSES)
    features, thresholds, is_above, sizes = columns.values()
    levels = take_array(record, "levels", "i4", None)
    n_features = len(bounds.n_categories)
    require((features >= 0) & (features < n_features), "a clause's feature does not exist")
    require((sizes >= 0).all() and sizes.sum() == len(levels), "clauses and levels do not match")
    n_categories = bounds.n_categories[features]
    is_suited = np.where(sizes > 0, ~is_above, bounds.has_order[features] & (n_categories == 0))
    require(is_suited, "a clause does not suit its feature")
    require(~np.isnan(thresholds), "a threshold is not a number")
    exists = (levels >= 0) & (levels < n_categories.repeat(sizes))
    require(exists, "a clause's category does not exist")
    remaining = iter(levels.tolist())
    categories = [frozenset(islice(remaining, size)) for size in sizes.tolist()]
    return list(map(Clause, features.tolist(), thresholds.tolist(), is_above.tolist(), categories))
