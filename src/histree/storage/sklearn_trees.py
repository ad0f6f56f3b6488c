"""Build scikit-learn's tree from ours, and find where its float32 input would matter."""

import numpy as np
from sklearn.tree import _tree

from histree.tree.splits import with_tolerance
from histree.tree.structure import Tree
from histree.tree.trimming import subtree_sums
from histree_kernels.criteria import Criterion
from histree_kernels.records import STAYS, Array

_WHOLE_FLOATS = 2**24  # above this, float32 skips integers


def to_float32(values: Array) -> Array:
    """Round as scikit-learn rounds its input."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def float32_thresholds(tree: Tree) -> Array:
    """Return the largest float32 that goes left at each node.

    Tools such as ONNX round thresholds to float32, and then these lose nothing.
    """
    limits = with_tolerance(tree.threshold, tree.tolerance)
    nearest = to_float32(limits)
    with np.errstate(over="ignore"):
        below = np.nextafter(nearest, np.float32(-np.inf))
    return np.where(tree.feature < 0, tree.threshold, np.where(nearest > limits, below, nearest))


def routes_missing_alike(tree: Tree) -> bool:
    """Tell whether each split of a numeric tree has one branch for all the missing values."""
    return tree.node_count == 1 or not (tree.spreads_missing or len(tree._tests) or _rests(tree))


def _rests(tree: Tree) -> bool:
    return bool(np.any(tree.missing_branch[tree.feature >= 0] == STAYS))


def build_sklearn_tree(tree: Tree, criterion: Criterion, stump: _tree.Tree) -> _tree.Tree:
    """Return a binary tree of thresholds as scikit-learn's ``tree_``, with the same nodes.

    `stump` is one leaf on as many features. It supplies what differs between releases.
    """
    _, (n_features, _, *arguments), state = stump.__reduce__()
    nodes = np.zeros(tree.node_count, _tree.NODE_DTYPE)
    weight = tree.weighted_n_node_samples
    nodes[tree.feature < 0] = state["nodes"][0]
    if _rests(tree):  # SHAP's values add up only if a node weighs what its children do
        weight = subtree_sums(tree, weight * (tree.feature < 0))
    nodes["left_child"], nodes["right_child"] = tree.children_left, tree.children_right
    nodes["feature"] = tree.feature
    nodes["threshold"] = float32_thresholds(tree)
    nodes["impurity"] = tree.impurity**2 if criterion.is_deviation else tree.impurity
    nodes["n_node_samples"] = tree.n_node_samples
    nodes["weighted_n_node_samples"] = weight
    nodes["missing_go_to_left"] = tree.missing_go_to_left
    built = _tree.Tree(n_features, tree.n_classes.astype(np.intp), *arguments)
    size = {"max_depth": tree.max_depth, "node_count": tree.node_count}
    built.__setstate__(size | {"nodes": nodes, "values": _with_ties_decided(tree)})
    return built


def _with_ties_decided(tree: Tree) -> Array:
    """Lift the share of a class that wins a tie here, but would lose it to the first there."""
    values = tree.value.reshape(-1, tree.max_n_classes).copy()
    winners = tree._majority.ravel()
    lost = np.flatnonzero(values.argmax(axis=1) != winners)
    values[lost, winners[lost]] = np.nextafter(values[lost].max(axis=1), np.inf)
    return values.reshape(tree.value.shape)[:, :, : tree.n_classes.max()].copy()


def features_too_fine(tree: Tree) -> Array:
    """Return the features whose thresholds alone suggest that float32 would reroute a row."""
    nodes = np.flatnonzero((tree.feature >= 0) & np.isfinite(tree.threshold))
    rounded = float32_thresholds(tree)
    nodes = nodes[np.lexsort((nodes, rounded[nodes], tree.feature[nodes]))]
    features = tree.feature[nodes]
    exact = tree.threshold[nodes]
    rounded = rounded[nodes]
    size = abs(exact)
    is_fine = (size > _WHOLE_FLOATS) | ((size > 0) & (size < np.finfo(np.float32).tiny))
    if tree.tolerance:  # C4.5's thresholds are training values, which may round to the other side
        is_fine |= to_float32(exact) > rounded
    # Two thresholds on one path have rows between them, and here no float32.
    subtree_stops = nodes + subtree_sums(tree, np.ones(tree.node_count))[nodes]
    is_same = (features[1:] == features[:-1]) & (rounded[1:] == rounded[:-1])
    is_fine[1:] |= is_same & (nodes[1:] < subtree_stops[:-1])
    return np.unique(features[is_fine])
