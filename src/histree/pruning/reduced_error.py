"""Pruning by the errors on validation rows."""

from dataclasses import dataclass

import numpy as np

from histree import parameters
from histree.pruning.base import ROUNDING, Evidence, Needs, Pruner, cheapest_subtree
from histree.pruning.held_out import loss_unit, measure_losses
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits


@dataclass(kw_only=True, repr=False, eq=False)
class ReducedError(Pruner):
    """Prune away the splits that do not reduce the error on validation rows.

    The error is the number of misclassified rows, their cost if the model has a ``cost_matrix``, or
    a regression tree's loss. Only one tree is grown, so this is faster than cross-validation, but
    it needs rows to spare.

    ``pruning="reduced_error"`` is short for ``pruning=ReducedError()``, and
    ``pruning="pre_pruning"`` for ``pruning=ReducedError(top_down=True)``.

    Parameters
    ----------
    prune_ties : bool, default=True
        Whether to also remove splits that leave the validation error unchanged. The result is then
        the smallest subtree with the lowest error (Quinlan, 1987).
    top_down : bool, default=False
        If True, work down from the root and cut at the first split that does not help by itself,
        even if later splits would have. This is known as pre-pruning. It gives smaller trees, but
        misses features that matter only in combination.
    validation_fraction : float, default=0.25
        The fraction of the rows to set aside as validation rows, if ``fit`` is not given ``X_val``
        and ``y_val``. They are stratified by class, and chosen with the model's `random_state`, or
        with seed 0 if that is None.

    Notes
    -----
    With ``missing="fractional"``, a validation row that goes down several branches is scored
    separately in each leaf that it reaches. ``predict`` averages those leaves first, so its errors
    can differ.

    Examples
    --------
    The fifth row is noise, and pruning removes the two splits that isolate it.

    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import ReducedError
    >>> X, y = [[i] for i in range(20)], [0, 0, 0, 0, 1, 0, 0, 0, 0, 0] + [1] * 10
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> X_val, y_val = [[2], [4], [7], [15]], [0, 0, 0, 1]
    >>> model.get_n_leaves(), model.prune(ReducedError(), X_val, y_val).get_n_leaves()
    (4, 2)
    """

    prune_ties: bool = True
    top_down: bool = False
    validation_fraction: float = 0.25

    def _needs(self, is_regression: bool) -> Needs:
        parameters.flag("prune_ties", self.prune_ties)
        parameters.flag("top_down", self.top_down)
        return Needs(parameters.fraction("validation_fraction", self.validation_fraction))

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, None]:
        assert evidence.held_out is not None
        unit = loss_unit([(tree, evidence.held_out)], evidence.criterion)
        losses = measure_losses(
            tree, evidence.criterion, evidence.held_out, counts_errors=True, unit=unit
        )
        as_leaf = losses.as_leaf[:, 1]
        margins = ROUNDING * as_leaf
        if not self.prune_ties:
            margins = -margins - np.finfo(np.float64).tiny
        if self.top_down:
            return keep_splits(tree, losses.savings(tree)[:, 1] > margins), None
        return cheapest_subtree(tree, as_leaf, losses.at_rest[:, 1], margins), None
