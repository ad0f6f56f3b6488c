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
    """Prune a classifier by a cautious estimate of each leaf's errors, as C4.5 does.

    It needs no validation rows. Each leaf's errors on new data are estimated by an upper confidence
    limit on its training errors. Working up from the leaves, a subtree is replaced by a leaf, or by
    its child with the most training weight, unless it is expected to make at least 0.1 fewer
    errors. A sample weight of 3 counts as three rows.

    ``pruning="error_based"`` is short for ``pruning=ErrorBased()``. The defaults are those of
    Weka's J48.

    Parameters
    ----------
    confidence : float, default=0.25
        The probability that a leaf's true error rate is above the estimate, at most 0.5. Lower it
        to prune more.
    bound : {"weka", "binomial"}, default="weka"
        How the limit is computed: by Weka's normal approximation, or exactly from the binomial
        distribution.
    subtree_raising : bool or "auto", default="auto"
        Whether a child's subtree may replace its parent, and take over the rows of the other
        children. This needs the training rows. "auto" turns it on when they are available, as they
        are in ``fit``, except for oblique and CHAID trees. If you turn it on for CHAID, a split
        whose rows change loses its test statistic.

    Examples
    --------
    The fifth row is noise, and pruning removes the two splits that isolate it.

    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import ErrorBased
    >>> X, y = [[i] for i in range(20)], [0, 0, 0, 0, 1, 0, 0, 0, 0, 0] + [1] * 10
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> model.get_n_leaves(), model.prune(ErrorBased()).get_n_leaves()
    (4, 2)
    """

    confidence: float = 0.25
    bound: str = "weka"
    subtree_raising: bool | str = "auto"

    def estimate_errors(self, weight: ArrayLike, errors: ArrayLike) -> Array:
        """Return the number of errors that this pruner expects of each of some leaves.

        Parameters
        ----------
        weight : array-like
            The number of training rows in each leaf, or their total weight.
        errors : array-like
            How many of those rows each leaf misclassifies.

        Returns
        -------
        ndarray
            The upper confidence limit on each leaf's errors. In C4.5's notation, this is
            ``weight * U(errors, weight)``.

        Examples
        --------
        >>> from histree.pruning import ErrorBased
        >>> ErrorBased().estimate_errors([6, 16], [0, 1]).round(3).tolist()
        [1.238, 2.476]
        """
        totals, wrong = np.broadcast_arrays(np.asarray(weight, float), np.asarray(errors, float))
        if not np.all((wrong >= 0) & (wrong <= totals) & np.isfinite(totals)):
            raise ValueError("errors must be between 0 and weight, and weight must be finite.")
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
            raise ValueError(
                "Subtree raising is not supported for oblique trees; use subtree_raising=False."
            )
        is_suited = not tree._is_oblique and len(tree._significance) == 0
        if evidence.training is not None and (must_raise or is_suited):
            return prune_with_raising(tree, evidence.training, self._bound()), None
        if must_raise:
            raise ValueError(
                "Subtree raising needs the training rows. Pass them to prune as X and y, or use "
                "subtree_raising=False."
            )
        searched = as_searched(tree)
        as_leaf = self.estimate_errors(searched.weighted_n_node_samples, training_errors(searched))
        return cheapest_subtree(tree, as_leaf, as_leaf * resting_shares(searched), MARGIN), None
