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
    """Quinlan's (1987) pessimistic pruning of a classifier, from the root down.

    Half an error is added for each leaf that has rows. A subtree becomes a leaf if the leaf's
    errors are within one standard error of its own. Weights count as numbers of rows. The name is
    ``"pessimistic"``.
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
    """Niblett and Bratko's (1986) pruning of a classifier, from the leaves up.

    A split stays if its children's expected error rates, weighted by their sizes, are below its
    own. Weights count as numbers of rows. The name ``"minimum_error"`` stands for the default.

    Parameters
    ----------
    m : float, default=None
        Estimate a class's probability as ``(weight + m * prior) / (total + m)``, with its share of
        all rows as the prior (Cestnik and Bratko, 1991). A larger m prunes more. None is the
        original rule, Laplace's, which adds one row to each class.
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
