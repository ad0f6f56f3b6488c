"""All that kernels take on trust about a tree. Each check relies on those before it."""

from typing import NamedTuple

import numpy as np

from histree.data.outputs import Classes, class_counts, class_width
from histree.data.schema import Kind, Schema
from histree.storage.fields import require
from histree.tree.significance import TEST_NAMES
from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import number_depth_first
from histree_kernels.records import (
    BY_CATEGORY,
    BY_INTERVAL,
    BY_LIST,
    BY_SUM,
    BY_THRESHOLD,
    STAYS,
    Array,
)

_SHARE_ROUNDING = 1e-6
_LARGEST_TERM = 1e12  # times its sum; a fit gives less than 1e5


class Bounds(NamedTuple):
    """What the trees of one model may refer to."""

    n_categories: Array  # by feature
    has_order: Array  # by feature
    is_number: Array  # by feature: whether it may be a term of a sum
    n_classes: int  # the places that each output has; 0 for regression
    n_outputs: int
    class_counts: tuple[int, ...]  # of each of several outputs


def bounds_of(schema: Schema, classes: Classes, n_outputs: int) -> Bounds:
    """Return the Bounds of some columns and classes."""
    n_categories = [len(feature.categories) for feature in schema.features]
    has_order = [feature.kind not in (Kind.CATEGORY, Kind.EMPTY) for feature in schema.features]
    n_classes = 0 if classes is None else class_width(classes)
    counts = class_counts(classes)
    by_feature = np.array(n_categories), np.array(has_order), schema.is_number
    return Bounds(*by_feature, n_classes, n_outputs, counts)


def check_tree(tree: Tree, bounds: Bounds) -> None:
    """Refuse a tree that no fit on these columns could have made."""
    _check_order(tree.parent)
    n_children = np.bincount(tree.parent[1:], minlength=tree.node_count)
    _check_nodes(tree, n_children)
    _check_tests(tree, n_children)
    _check_intervals(tree, n_children)
    _check_sums(tree, bounds, n_children)
    _check_categories(tree, bounds, n_children)
    _check_thresholds(tree, bounds)
    _check_statistics(tree)
    _check_significance(tree)
    _check_values(tree, bounds.n_classes)


def _check_order(parent: Array) -> None:
    nodes = np.arange(len(parent))
    require(len(parent) > 0 and parent[0] == -1, "a tree has no root")
    require((parent[1:] >= 0) & (parent[1:] < nodes[1:]), "a node does not follow its parent")
    numbers = np.empty_like(nodes)
    number_depth_first(parent.copy(), numbers, np.ones_like(nodes))
    require(numbers == nodes, "the nodes are not in depth-first order")


def _check_nodes(tree: Tree, n_children: Array) -> None:
    is_split = tree.feature >= 0
    require(tree.feature < tree.n_features, "a split tests a feature that does not exist")
    require(is_split == (n_children > 0), "a leaf has children, or a split has none")
    is_cut = is_split & ~np.isnan(tree.threshold)
    require(n_children[is_cut] == 2, "a threshold does not have two branches")
    require(tree.missing_branch < n_children, "missing values take a branch that does not exist")
    require(
        not (tree.spreads_missing and np.any(tree.missing_branch[is_split] == STAYS)),
        "missing values are both spread and kept at a split",
    )


def _check_tests(tree: Tree, n_children: Array) -> None:
    """Check the splits that are TESTs, which come first at their nodes, and surrogates."""
    tests = tree._tests
    nodes = tests["node"]
    kinds = tests["kind"]
    features = tests["feature"]
    require((nodes >= 0) & (nodes < tree.node_count), "a test's node does not exist")
    require(np.diff(nodes) >= 0, "the tests are not in the order of their nodes")
    require(n_children[nodes] > 0, "a leaf has a test")
    require((features >= 0) & (features < tree.n_features), "a test's feature does not exist")
    is_split = (np.diff(nodes, prepend=-1) > 0) & np.isnan(tree.threshold[nodes])
    require(is_split.sum() == np.isnan(tree.threshold).sum(), "a split has no test")
    require(
        ((kinds != BY_THRESHOLD) & (features == tree.feature[nodes]))[is_split],
        "a split and its test do not match",
    )
    require(is_split[kinds == BY_CATEGORY], "a surrogate has a branch for each category")
    # A split by a list may have many branches: that of ID3 or C4.5, on very many categories, does.
    require(n_children[nodes] >= 2, "a test has only one branch")
    is_interval = kinds == BY_INTERVAL
    is_surrogate = ~is_split & ~is_interval
    require(n_children[nodes[is_surrogate]] == 2, "a surrogate does not have two branches")
    require(is_split[kinds == BY_SUM], "a surrogate tests a sum")
    low_branches = tests["low_branch"][~is_interval]
    require(np.isin(low_branches, (0, 1)), "low values take a branch that does not exist")
    require(tests["other_branch"] < n_children[nodes], "other categories' branch does not exist")
    agreement = tests["agreement"]
    require((agreement >= 0) & (agreement <= 1 + _SHARE_ROUNDING), "an agreement is not a share")


def _check_intervals(tree: Tree, n_children: Array) -> None:
    is_interval = tree._tests["kind"] == BY_INTERVAL
    tests = tree._tests[is_interval]
    nodes = tests["node"]
    require(~np.isin(tree._tests["node"][~is_interval], nodes), "intervals have another test")
    require(np.isnan(tree.threshold[nodes]), "a surrogate tests an interval")
    require(tests["feature"] == tree.feature[nodes], "a split and its test do not match")
    places = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    require(tests["low_branch"] == places, "intervals are not in the order of their branches")
    is_last = np.diff(nodes, append=-1) != 0
    ends = tests["threshold"]
    require((ends[:-1] < ends[1:]) | is_last[:-1], "intervals do not rise")
    require(((ends == np.inf) & (places > 0))[is_last], "intervals do not cover all values")
    # One more branch may take the missing values alone.
    has_own = tree.missing_branch[nodes] == places + 1
    require(
        (n_children[nodes] == places + 1 + has_own)[is_last], "intervals and branches do not match"
    )
    require(tree.missing_branch[nodes] >= 0, "missing values take no branch at intervals")
    require(not (len(nodes) and tree.spreads_missing), "missing values are spread over intervals")


def _check_sums(tree: Tree, bounds: Bounds, n_children: Array) -> None:
    tests = tree._tests[tree._tests["kind"] == BY_SUM]
    terms = tree._terms
    features = terms["feature"]
    require(np.diff(terms["node"]) >= 0, "the terms are not in the order of their nodes")
    require(np.array_equal(np.unique(terms["node"]), tests["node"]), "sums and terms do not match")
    require(n_children[tests["node"]] == 2, "a sum does not have two branches")
    require(~np.isnan(tests["threshold"]), "a threshold is not a number")
    require(tests["low_branch"] == 0, "low sums do not take the first branch")
    require((features >= 0) & (features < tree.n_features), "a term's feature does not exist")
    require(bounds.is_number[features], "a term's feature is not a number")
    require((np.diff(features) > 0) | (np.diff(terms["node"]) > 0), "terms are not in order")
    require(np.isfinite(terms["weight"]) & np.isfinite(terms["mean"]), "a term is not finite")
    require((terms["size"] > 0) & (terms["size"] < _LARGEST_TERM), "a term's size is out of range")
    if len(tests):
        has_one_test = np.all(tree._tests["agreement"] == 0) and not tree.spreads_missing
        is_routed = np.all(tree.missing_branch[tree.feature >= 0] >= 0)
        require(has_one_test and is_routed, "missing values take no one branch in an oblique tree")


def _check_categories(tree: Tree, bounds: Bounds, n_children: Array) -> None:
    tests = tree._tests
    categories = tree._categories
    kinds = tests["kind"]
    sizes = tests["stop_category"] - tests["first_category"]
    n_categories = bounds.n_categories[tests["feature"]]
    has_categories = (kinds == BY_LIST) | (kinds == BY_CATEGORY)
    require(n_categories[has_categories] > 0, "categories are tested in a feature that has none")
    require(
        (n_children[tests["node"]] == n_categories)[kinds == BY_CATEGORY],
        "a split does not have a branch for each category",
    )
    require(sizes[kinds != BY_LIST] == 0, "a test has categories that it does not use")
    owners = np.repeat(np.arange(len(tests)), sizes)
    positions = categories["category"]
    require(
        (positions >= 0) & (positions < n_categories[owners]), "a test's category does not exist"
    )
    require(
        (np.diff(positions) > 0) | (np.diff(owners) > 0), "a test's categories are not in order"
    )
    branches = categories["branch"]
    n_branches = n_children[tests["node"]][owners]
    require(
        (branches >= 0) & (branches < n_branches), "a category takes a branch that does not exist"
    )


def _check_thresholds(tree: Tree, bounds: Bounds) -> None:
    tests = tree._tests[np.isin(tree._tests["kind"], (BY_THRESHOLD, BY_INTERVAL))]
    require(~np.isnan(tests["threshold"]), "a threshold is not a number")
    is_cut = (tree.feature >= 0) & ~np.isnan(tree.threshold)
    features = np.concatenate([tree.feature[is_cut], tests["feature"]])
    thresholds = np.concatenate([tree.threshold[is_cut], tests["threshold"]])
    require(bounds.has_order[features], "a feature that has no order has a threshold")
    n_categories = bounds.n_categories[features]
    is_among_categories = (thresholds >= 0) & ((thresholds < n_categories) | (thresholds == np.inf))
    require(
        is_among_categories[n_categories > 0], "a threshold lies outside its feature's categories"
    )


def _check_statistics(tree: Tree) -> None:
    weight = tree.weighted_n_node_samples
    require(np.isfinite(tree.impurity), "an impurity is not finite")
    require(weight >= 0, "a weight is negative or not a number")
    # Extreme weights may overflow or vanish in a fit, which spoils its gains but not its splits.
    if 0 < weight[0] < np.inf:
        require(np.isfinite(tree.gain), "a gain is not finite")
    require(tree.n_node_samples >= 0, "a number of rows is negative")
    require(0 <= tree.tolerance < 1, "the tolerance is out of range")


def _check_significance(tree: Tree) -> None:
    found = tree._significance
    require(np.isin(found["node"], np.flatnonzero(tree.feature >= 0)), "a p-value has no split")
    require(np.diff(found["node"]) > 0, "the p-values are not in the order of their nodes")
    require(found["test"] < len(TEST_NAMES), "a statistical test is of an unknown kind")
    require((found["statistic"] >= 0) & (found["log_p"] <= 0), "a p-value is out of range")
    for name in "df", "df_within", "log_multiplier":
        require(np.isfinite(found[name]), "a statistical test's figure is not finite")


def _check_values(tree: Tree, n_classes: int) -> None:
    values = tree.value
    order = tree._tie_order
    require(np.isfinite(values), "a node's value is not finite")
    require(
        len(order) == 0 or np.array_equal(np.sort(order), np.arange(n_classes)),
        "the order of ties does not list each class once",
    )
    if tree._costs is not None:
        require(n_classes > 0 and tree.n_outputs == 1, "costs are not for one output of classes")
        require(np.isfinite(tree._costs) & (tree._costs >= 0), "a cost is out of range")
    if n_classes:
        require((values >= 0) & (values <= 1 + _SHARE_ROUNDING), "a class's share is out of range")
        require(abs(values.sum(axis=2) - 1) <= _SHARE_ROUNDING, "shares do not add up to 1")
        is_class = np.arange(n_classes) < tree.n_classes[:, None]
        require(values[:, ~is_class] == 0, "a class that does not exist has a share")
