"""Tell whether some rows are those that a tree grew from, by where in the tree they go."""

from enum import Enum

import numpy as np
from scipy.special import pdtr, pdtrc

from histree.pruning.base import shares_of
from histree.pruning.held_out import HeldOut, count_rows, loss_unit, measure_losses
from histree.tree.costs import as_searched, costs_of
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion

_CONVINCING = 10.0  # leaves that chance would put on the other side of their training counts


class Likeness(Enum):
    """How rows compare with a tree's training rows. The values complete "these ..."."""

    SAME = "are the rows that the tree was grown from"
    REWEIGHTED = "seem to be the rows that the tree was grown from, with other weights"
    MORE = "seem to include the rows that the tree was grown from"
    FEWER = "seem to be some of the rows that the tree was grown from"
    OTHER = "are different"


def recognise(tree: Tree, criterion: Criterion, rows: HeldOut, is_clipped: bool) -> Likeness:
    """Compare the rows' number, weight and loss in each node with those of the training rows.

    Where monotonic constraints have clipped a tree's values, they no longer tell its losses.
    """
    is_leaf = tree.feature < 0
    found = count_rows(tree, rows)[is_leaf]
    trained = tree.n_node_samples[is_leaf]
    n_rows = len(rows.sample.rows)
    n_trained = tree.n_node_samples[0]
    if n_rows == n_trained:
        likeness = _compare_sums(tree, criterion, rows, is_clipped)
        is_alike = likeness == Likeness.SAME or np.array_equal(found, trained)
        return likeness if is_alike else Likeness.OTHER
    expected = trained * (n_rows / n_trained)
    if np.all(found >= trained) and np.nansum(pdtr(trained - 1, expected)) > _CONVINCING:
        return Likeness.MORE
    if np.all(found <= trained) and pdtrc(trained, expected).sum() > _CONVINCING:
        return Likeness.FEWER
    return Likeness.OTHER


def _compare_sums(tree: Tree, criterion: Criterion, rows: HeldOut, is_clipped: bool) -> Likeness:
    unit = loss_unit([(tree, rows)], criterion)
    expected = tree.weighted_n_node_samples / rows.weight_unit
    paths = as_searched(tree)._paths  # by which growth divided the rows that lack a value
    weights, losses, _ = measure_losses(tree, criterion, rows, True, unit, paths).as_leaf.T
    if not np.allclose(weights, expected, rtol=1e-9, atol=1e-12 * weights[0]):
        return Likeness.REWEIGHTED
    if is_clipped:
        return Likeness.SAME
    if criterion.is_regression:
        risks = tree.impurity ** (2 if criterion.is_deviation else 1) / unit
    elif tree._costs is not None:
        risks = costs_of(tree, tree.value[:, 0], tree._majority)
    else:
        risks = 1 - shares_of(tree.value, tree._majority).mean(axis=1)
    # A mean is rounded, which adds to the losses about it.
    error = 1e-15 * abs(tree.value).max()
    is_squared = not (criterion.is_rate or criterion.is_median)
    rounding = 1e-9 * losses[0] + weights[0] * (error**2 if is_squared else 1e3 * error) / unit
    is_same = np.allclose(losses, risks * weights, rtol=1e-6, atol=rounding)
    return Likeness.SAME if is_same else Likeness.OTHER
