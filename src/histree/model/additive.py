"""Any model as a constant plus one value from each tree, which is the form that is explained."""

from typing import NamedTuple

import numpy as np

from histree.model.fitted import Model
from histree.model.voting import vote_table
from histree.tree.packed import PackedTrees
from histree.tree.trimming import subtree_sums
from histree_kernels.boosting import BINOMIAL_LOSS, GAMMA_LOSS, MULTINOMIAL_LOSS, POISSON_LOSS
from histree_kernels.records import Array

_SCALE_OF_LOSS = {
    BINOMIAL_LOSS: "log-odds",
    MULTINOMIAL_LOSS: "score",
    POISSON_LOSS: "log",
    GAMMA_LOSS: "log",
}


class TreeSum(NamedTuple):
    """Some trees whose values add up. Arrays are by node, for one tree after another."""

    packed: PackedTrees
    values: Array  # (nodes, columns): what a row gets that ends at the node
    covers: Array  # the training rows that reached the node, or their weight
    constant: float = 0.0  # is added to each column


def scale_of(model: Model) -> str:
    """Name what the sums are."""
    if model.boosting is not None:
        return _SCALE_OF_LOSS.get(model.boosting.loss, "prediction")
    if model.weights is not None:
        return "vote"
    return "prediction" if model.classes is None else "probability"


def sums_of(model: Model) -> list[TreeSum]:
    """Return sums whose columns, side by side, are `decision_function` or else the predictions."""
    if model.boosting is not None:
        outputs = zip(model.packed_outputs, model.boosting.baseline, strict=True)
        return [_boosted_sum(packed, constant) for packed, constant in outputs]
    if model.weights is None:
        values = [tree._flat_values / len(model.trees) for tree in model.trees]
    else:
        votes = _votes(model.trees[0].max_n_classes)
        voters = zip(np.divide(model.weights, sum(model.weights)), model.trees, strict=True)
        values = [share * votes[tree._majority] for share, tree in voters]
    covers = np.concatenate([tree.weighted_n_node_samples for tree in model.trees])
    return [TreeSum(model.packed, np.concatenate(values), covers)]


def _boosted_sum(packed: PackedTrees, constant: float) -> TreeSum:
    """Give an inner node the mean of its leaves over the rows.

    Its own value and weight will not do: they come from gradients and hessians, and a leaf's
    value may have been fitted anew.
    """
    covers = np.concatenate([tree.n_node_samples for tree in packed.trees]).astype(np.float64)
    means = []
    for tree in packed.trees:
        is_leaf, values, n_rows = tree.feature < 0, tree.value[:, 0, 0], tree.n_node_samples
        totals = subtree_sums(tree, is_leaf * n_rows * values)
        means.append(np.where(is_leaf, values, totals / np.maximum(n_rows, 1)))
    return TreeSum(packed, np.concatenate(means)[:, None], covers, constant)


def _votes(n_classes: int) -> Array:
    """Return AdaBoost's votes by the predicted class or, of two classes, the second's lead."""
    votes = vote_table(n_classes)
    return votes if n_classes > 2 else votes[:, -1:] - votes[:, :1]
