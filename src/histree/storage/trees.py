"""The record of a Tree. Its columns and numbers are the format's own, and not the kernels'."""

from typing import Any

import numpy as np

from histree.storage.fields import (
    Fields,
    as_columns,
    require,
    take,
    take_array,
    take_columns,
)
from histree.storage.tree_checks import Bounds, check_tree
from histree.tree.significance import SIGNIFICANCE
from histree.tree.splits import pack_categories
from histree.tree.structure import Tree
from histree_kernels.cpu.oblique.walk import TERM
from histree_kernels.records import (
    BY_CATEGORY,
    BY_INTERVAL,
    BY_LIST,
    BY_SUM,
    BY_THRESHOLD,
    CATEGORY_BRANCH,
    NO_BRANCH,
    NO_FEATURE,
    STAYS,
    TEST,
    Array,
)

_NONE = -1  # in the format: no parent, no feature or no branch
# By the format's number for each.
_TEST_KINDS = np.array([BY_THRESHOLD, BY_LIST, BY_CATEGORY, BY_INTERVAL, BY_SUM])
_NODES = {
    "parent": "i4",
    "feature": "i4",
    "threshold": "f8",
    "missing_branch": "i4",
    "gain": "f8",
    "impurity": "f8",
    "n_rows": "i8",
    "weight": "f8",
}
_TESTS = {
    "node": "i4",
    "kind": "u1",
    "feature": "i4",
    "threshold": "f8",
    "low_branch": "i4",
    "n_levels": "i4",
    "other_branch": "i4",
    "agreement": "f8",
}
_CATEGORIES = {"level": "i4", "branch": "i4"}
_TERMS = {"node": "i4", "feature": "i4", "weight": "f8", "mean": "f8", "size": "f8"}
_SIGNIFICANCE = {
    "node": "i4",
    "test": "u1",
    "statistic": "f8",
    "df": "f8",
    "df_within": "f8",
    "log_p": "f8",
    "log_multiplier": "f8",
}
_SAME_IN_TESTS = "node", "feature", "threshold", "low_branch", "agreement"


def encode_tree(tree: Tree) -> Fields:
    """Return the fields that describe a tree."""
    tests = tree._tests.copy()
    categories = pack_categories(tests, tree._categories)
    return {
        "nodes": as_columns(
            _NODES,
            parent=tree.parent,
            feature=_marked(tree.feature, NO_FEATURE),
            threshold=np.where(tree.feature < 0, np.nan, tree.threshold),
            missing_branch=_marked(tree.missing_branch, STAYS),
            gain=tree.gain,
            impurity=tree.impurity,
            n_rows=tree.n_node_samples,
            weight=tree.weighted_n_node_samples,
        ),
        "values": tree._flat_values,
        "tests": as_columns(
            _TESTS,
            kind=(tests["kind"][:, None] == _TEST_KINDS).argmax(axis=1),
            n_levels=tests["stop_category"] - tests["first_category"],
            other_branch=_marked(tests["other_branch"], NO_BRANCH),
            **{name: tests[name] for name in _SAME_IN_TESTS},
        ),
        "levels": as_columns(
            _CATEGORIES, level=categories["category"], branch=categories["branch"]
        ),
        "spreads_missing": bool(tree.spreads_missing),
        "tolerance": float(tree.tolerance),
        **_encode_decision(tree),
        "met_gaps": tree._met_gaps,
        **_encode_optional("terms", _TERMS, tree._terms),
        **_encode_optional("significance", _SIGNIFICANCE, tree._significance),
    }


def _encode_decision(tree: Tree) -> Fields:
    """Return how a class is picked.

    With costs the order of ties moves, so that a release which would ignore them refuses the file.
    """
    fields = {"tie_order": tree._tie_order.astype("i4")}
    return fields if tree._costs is None else {"decision": fields | {"costs": tree._costs}}


def _encode_optional(name: str, types: dict[str, str], records: Array) -> Fields:
    """Return a table that most trees lack, and then no field."""
    return {name: as_columns(types, **{key: records[key] for key in types})} if len(records) else {}


def _decode_optional(record: Fields, name: str, types: dict[str, str], dtype: Any) -> Array:
    if name not in record:
        return np.empty(0, dtype)
    columns = take_columns(take(record, name, dict), types)
    records = np.empty(len(columns["node"]), dtype)
    for key, column in columns.items():
        records[key] = column
    return records


def decode_tree(record: Fields, bounds: Bounds) -> Tree:
    """Return a tree that kernels can safely walk."""
    nodes = take_columns(take(record, "nodes", dict), _NODES)
    categories = _decode_categories(take(record, "levels", dict))
    shape = len(nodes["parent"]), bounds.n_outputs, max(bounds.n_classes, 1)
    values = take_array(record, "values", "f8", shape[0], shape[1] * shape[2])
    met_gaps = None
    if record.get("met_gaps") is not None:
        met_gaps = take_array(record, "met_gaps", "b1", shape[0])
    costs = None
    decision = record
    if "decision" in record:
        decision = take(record, "decision", dict)
        costs = take_array(decision, "costs", "f8", bounds.n_classes, bounds.n_classes)
    tree = Tree(
        n_features=len(bounds.n_categories),
        parent=nodes["parent"].astype(np.int64),
        feature=_unmarked(nodes["feature"], NO_FEATURE).astype(np.intp),
        threshold=np.where(nodes["feature"] < 0, float(NO_FEATURE), nodes["threshold"]),
        missing_branch=_unmarked(nodes["missing_branch"], STAYS),
        gain=nodes["gain"],
        impurity=nodes["impurity"],
        n_node_samples=nodes["n_rows"],
        weighted_n_node_samples=nodes["weight"],
        value=values.reshape(shape),
        spreads_missing=take(record, "spreads_missing", bool),
        tolerance=take(record, "tolerance", float),
        _tests=_decode_tests(take(record, "tests", dict), len(categories)),
        _categories=categories,
        _tie_order=take_array(decision, "tie_order", "i4", None).astype(np.intp),
        _class_counts=bounds.class_counts,
        _met_gaps=met_gaps,
        _terms=_decode_optional(record, "terms", _TERMS, TERM),
        _significance=_decode_optional(record, "significance", _SIGNIFICANCE, SIGNIFICANCE),
        _costs=costs,
    )
    check_tree(tree, bounds)
    return tree


def _decode_tests(record: Fields, n_categories: int) -> Array:
    columns = take_columns(record, _TESTS)
    sizes = columns["n_levels"]
    tests = np.zeros(len(columns["node"]), TEST)
    require(columns["kind"] < len(_TEST_KINDS), "a test is of an unknown kind")
    require((sizes >= 0).all() and sizes.sum() == n_categories, "tests and categories do not match")
    for name in _SAME_IN_TESTS:
        tests[name] = columns[name]
    tests["kind"] = _TEST_KINDS[columns["kind"]]
    tests["stop_category"] = np.cumsum(sizes)
    tests["first_category"] = tests["stop_category"] - sizes
    tests["other_branch"] = _unmarked(columns["other_branch"], NO_BRANCH)
    return tests


def _decode_categories(record: Fields) -> Array:
    columns = take_columns(record, _CATEGORIES)
    categories = np.empty(len(columns["level"]), CATEGORY_BRANCH)
    categories["category"] = columns["level"]
    categories["branch"] = columns["branch"]
    return categories


def _marked(numbers: Array, marker: int) -> Array:
    return np.where(numbers == marker, _NONE, numbers)


def _unmarked(numbers: Array, marker: int) -> Array:
    require(numbers >= _NONE, "a feature or a branch is negative")
    return np.where(numbers == _NONE, marker, numbers)
