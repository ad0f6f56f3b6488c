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
    """Keep the splits that lower the mistakes, or a regression's loss, on validation rows.

    The name ``"reduced_error"`` stands for the defaults, and ``"pre_pruning"`` for `top_down`.
    With a ``cost_matrix``, a mistake counts as its cost.

    Under ``missing="fractional"``, each part of a validation row is judged in its own leaf, so the
    errors are not those of ``predict``, which blends the leaves first.

    Parameters
    ----------
    prune_ties : bool, default=True
        Whether a split that leaves the validation score as it is goes. Then the result is the
        smallest of the best subtrees (Quinlan, 1987).
    top_down : bool, default=False
        Pre-pruning: judge each split by its children alone, and not by the best tree below it.
        This gives the tree that stopping at the first split that does not help would grow.
    validation_fraction : float, default=0.25
        The share of the rows to set aside, if ``fit`` is given no validation rows. It is
        stratified, and seeded by the model's `random_state`, or by 0.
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
