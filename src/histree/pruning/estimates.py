"""Pruners that correct the training errors by a formula, and so need no rows."""

from dataclasses import dataclass

import numpy as np

from histree import parameters
from histree.pruning.base import ROUNDING, Evidence, Needs, Pruner, cheapest_subtree, resting_shares
from histree.tree.costs import as_searched, error_rates, training_errors
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums


@dataclass(kw_only=True, repr=False, eq=False)
class Pessimistic(Pruner):
    """Prune a classifier by Quinlan's (1987) pessimistic estimate of its errors.

    It needs no validation rows. Half an error is added to the training errors of each leaf that has
    rows. Working down from the root, a subtree is replaced by a leaf if that leaf's errors are
    within one standard error of the subtree's. A sample weight of 3 counts as three rows.

    ``pruning="pessimistic"`` is short for ``pruning=Pessimistic()``.

    Examples
    --------
    The fifth row is noise, and pruning removes the two splits that isolate it.

    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import Pessimistic
    >>> X, y = [[i] for i in range(20)], [0, 0, 0, 0, 1, 0, 0, 0, 0, 0] + [1] * 10
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> model.get_n_leaves(), model.prune(Pessimistic()).get_n_leaves()
    (4, 2)
    """

    def _needs(self, is_regression: bool) -> Needs:
        self._refuse_regression(is_regression)
        return Needs(counts_rows=True)

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, None]:
        searched = as_searched(tree)
        errors = training_errors(searched)
        weight = searched.weighted_n_node_samples
        is_filled_leaf = (tree.feature < 0) & (weight > 0)
        below = subtree_sums(tree, errors * resting_shares(searched) + 0.5 * is_filled_leaf)
        variance = below * (np.maximum(weight - below, 0.0) / np.where(weight > 0, weight, 1.0))
        return keep_splits(tree, errors + 0.5 > (below + np.sqrt(variance)) * (1 + ROUNDING)), None


@dataclass(kw_only=True, repr=False, eq=False)
class MinimumError(Pruner):
    """Prune a classifier by smoothed error rates, as Niblett and Bratko (1986) do.

    It needs no validation rows. Working up from the leaves, a split is kept only if the expected
    error rates of its children, weighted by their sizes, are lower than the node's own. A sample
    weight of 3 counts as three rows.

    ``pruning="minimum_error"`` is short for ``pruning=MinimumError()``.

    Parameters
    ----------
    m : float, default=None
        The amount of smoothing. Raise it to prune more. A class's probability in a node is
        estimated as ``(weight + m * prior) / (total + m)``, where the prior is its fraction of all
        training rows (Cestnik and Bratko, 1991). None uses the original Laplace rule, which adds
        one row to each class.

    Examples
    --------
    The fifth row is noise, and pruning removes the two splits that isolate it.

    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import MinimumError
    >>> X, y = [[i] for i in range(20)], [0, 0, 0, 0, 1, 0, 0, 0, 0, 0] + [1] * 10
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> model.get_n_leaves(), model.prune(MinimumError()).get_n_leaves()
    (4, 2)
    """

    m: float | None = None

    def _needs(self, is_regression: bool) -> Needs:
        self._refuse_regression(is_regression)
        if self.m is not None:
            parameters.real("m", self.m, np.finfo(np.float64).max)
        return Needs(counts_rows=True)

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, None]:
        searched = as_searched(tree)
        shares = searched.value[:, 0]
        weight = searched.weighted_n_node_samples
        added = np.ones(tree.max_n_classes) if self.m is None else self.m * shares[0]
        totals = np.where(weight > 0, weight + added.sum(), 1.0)
        estimates = (shares * weight[:, None] + added) / totals[:, None]
        expected = weight * error_rates(searched, estimates)
        at_rest = expected * resting_shares(searched)
        return cheapest_subtree(tree, expected, at_rest, ROUNDING * expected), None
