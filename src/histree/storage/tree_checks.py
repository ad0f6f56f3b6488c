"""All that kernels take on trust about a tree. Each check relies on those before it."""

from typing import NamedTuple

import numpy as np

from histree.data.outputs import Classes, class_counts, class_width
from histree.data.schema import Kind, Schema
from histree.storage.fields import require
from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import number_depth_first
from histree_kernels.records import BY_CATEGORY, BY_LIST, BY_THRESHOLD, STAYS, Array

_SHARE_ROUNDING = 1e-6


class Bounds(NamedTuple):
    """What the trees of one model may refer to."""

    n_categories: Array  # by feature
    has_order: Array  # by feature
    n_classes: int  # the places that each output has; 0 for regression
    n_outputs: int
    class_counts: tuple[int, ...]  # of each of several outputs


def bounds_of(schema: Schema, classes: Classes, n_outputs: int) -> Bounds:
    """Return the Bounds of some columns and classes."""
    n_categories = [len(feature.categories) for feature in schema.features]
    has_order = [feature.kind not in (Kind.CATEGORY, Kind.EMPTY) for feature in schema.features]
    n_classes = 0 if classes is None else class_width(classes)
    counts = class_counts(classes)
    return Bounds(np.array(n_categories), np.array(has_order), n_classes, n_outputs, counts)


def check_tree(tree: Tree, bounds: Bounds) -> None:
    """Refuse a tree that no fit on these columns could have made."""
    _check_order(tree.parent)
    n_children = np.bincount(tree.parent[1:], minlength=tree.node_count)
    _check_nodes(tree, n_children)
    _check_tests(tree, n_children)
    _check_categories(tree, bounds, n_children)
    _check_thresholds(tree, bounds)
    _check_statistics(tree)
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
    """Check the categorical splits, which are first among their node's tests, and surrogates."""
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
    require(n_children[nodes[~is_split]] == 2, "a surrogate does not have two branches")
    require(np.isin(tests["low_branch"], (0, 1)), "low values take a branch that does not exist")
    require(tests["other_branch"] < n_children[nodes], "other categories' branch does not exist")
    agreement = tests["agreement"]
    require((agreement >= 0) & (agreement <= 1 + _SHARE_ROUNDING), "an agreement is not a share")


def _check_categories(tree: Tree, bounds: Bounds, n_children: Array) -> None:
    tests = tree._tests
    categories = tree._categories
    kinds = tests["kind"]
    sizes = tests["stop_category"] - tests["first_category"]
    n_categories = bounds.n_categories[tests["feature"]]
    require(
        n_categories[kinds != BY_THRESHOLD] > 0, "categories are tested in a feature that has none"
    )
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
    surrogates = tree._tests[tree._tests["kind"] == BY_THRESHOLD]
    require(~np.isnan(surrogates["threshold"]), "a threshold is not a number")
    is_cut = (tree.feature >= 0) & ~np.isnan(tree.threshold)
    features = np.concatenate([tree.feature[is_cut], surrogates["feature"]])
    thresholds = np.concatenate([tree.threshold[is_cut], surrogates["threshold"]])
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


def _check_values(tree: Tree, n_classes: int) -> None:
    values = tree.value
    order = tree._tie_order
    require(np.isfinite(values), "a node's value is not finite")
    require(
        len(order) == 0 or np.array_equal(np.sort(order), np.arange(n_classes)),
        "the order of ties does not list each class once",
    )
    if n_classes:
        require((values >= 0) & (values <= 1 + _SHARE_ROUNDING), "a class's share is out of range")
        require(abs(values.sum(axis=2) - 1) <= _SHARE_ROUNDING, "shares do not add up to 1")
        is_class = np.arange(n_classes) < tree.n_classes[:, None]
        require(values[:, ~is_class] == 0, "a class that does not exist has a share")
