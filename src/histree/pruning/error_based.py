"""C4.5's pruning."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.pruning.base import Evidence, Needs, Pruner, cheapest_subtree, resting_shares
from histree.pruning.raising import prune_with_raising
from histree.tree.costs import as_searched, training_errors
from histree.tree.structure import Tree
from histree_kernels.cpu.prune.error_bounds import Bound, estimate_errors
from histree_kernels.cpu.prune.raising import MARGIN
from histree_kernels.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class ErrorBased(Pruner):
    """C4.5's pruning of a classifier, by an upper confidence limit on each leaf's errors.

    From the leaves up, a subtree gives way to a leaf, or to its heaviest branch, unless it is
    expected to make 0.1 fewer errors. Weights count as numbers of rows. The name
    ``"error_based"`` stands for the defaults, which are J48's.

    Parameters
    ----------
    confidence : float, default=0.25
        The chance that a leaf's error rate is above the limit; at most 0.5. Less prunes more.
    bound : {"weka", "binomial"}, default="weka"
        Weka's normal approximation, or the exact binomial limit.
    subtree_raising : bool or "auto", default="auto"
        Whether a branch may take its parent's place, and its siblings' rows. That needs the
        training rows; "auto" does it if they are at hand, as they are in ``fit``, and the
        tree is neither oblique nor CHAID's. A CHAID split that gets other rows loses its statistic.
    """

    confidence: float = 0.25
    bound: str = "weka"
    subtree_raising: bool | str = "auto"

    def estimate_errors(self, weight: ArrayLike, errors: ArrayLike) -> Array:
        """Return the upper limit on the errors of some leaves.

        Parameters
        ----------
        weight : array-like
            Each leaf's number or weight of rows.
        errors : array-like
            How many of them it misclassifies.

        Returns
        -------
        ndarray
            The weight times C4.5's U(errors, weight).

        Examples
        --------
        >>> from histree.pruning import ErrorBased
        >>> ErrorBased().estimate_errors([6, 16], [0, 1]).round(3).tolist()
        [1.238, 2.476]
        """
        totals, wrong = np.broadcast_arrays(np.asarray(weight, float), np.asarray(errors, float))
        if not np.all((wrong >= 0) & (wrong <= totals) & np.isfinite(totals)):
            raise ValueError("errors must lie from 0 to weight, which must be finite.")
        estimates = np.empty(totals.size)
        estimate_errors(totals.flatten(), wrong.flatten(), self._bound(), estimates)
        return estimates.reshape(totals.shape)

    def _bound(self) -> Bound:
        confidence = parameters.fraction("confidence", self.confidence, 0.5)
        is_exact = parameters.option("bound", self.bound, {"weka": False, "binomial": True})
        return Bound(confidence, -NormalDist().inv_cdf(confidence), is_exact)

    def _needs(self, is_regression: bool) -> Needs:
        self._refuse_regression(is_regression)
        self._bound()
        raises = self.subtree_raising == "auto" or parameters.flag(
            "subtree_raising", self.subtree_raising
        )
        return Needs(training_rows=raises, counts_rows=True)

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, None]:
        must_raise = self.subtree_raising != "auto" and bool(self.subtree_raising)
        if tree._is_oblique and must_raise:
            raise ValueError("Subtree raising is not for oblique trees; use subtree_raising=False.")
        is_suited = not tree._is_oblique and len(tree._significance) == 0
        if evidence.training is not None and (must_raise or is_suited):
            return prune_with_raising(tree, evidence.training, self._bound()), None
        if must_raise:
            raise ValueError("Subtree raising needs the training rows; pass them to prune.")
        searched = as_searched(tree)
        as_leaf = self.estimate_errors(searched.weighted_n_node_samples, training_errors(searched))
        return cheapest_subtree(tree, as_leaf, as_leaf * resting_shares(searched), MARGIN), None
