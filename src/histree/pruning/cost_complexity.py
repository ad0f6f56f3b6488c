"""CART's pruning, and the choice of its alpha."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from histree import parameters
from histree.pruning.base import ROUNDING, Evidence, Needs, Pruner
from histree.pruning.held_out import HeldOut, loss_unit, measure_losses
from histree.pruning.table import PruningTable
from histree.pruning.weakest_links import WeakestLinks, weakest_links
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array

_RISKS = {"impurity": False, "error": True}
_RULES = {"min": 0.0, "one_se": 1.0}
_FOLDS = 5


@dataclass(kw_only=True, repr=False, eq=False)
class CostComplexity(Pruner):
    """Keep the subtree that minimises risk + alpha x leaves, as CART does.

    Unless alpha is given, held-out rows choose it. The model keeps the trees that were compared as
    ``pruning_table_``. The name ``"cost_complexity"`` stands for the defaults.

    Under ``missing="fractional"``, each part of a held-out row is judged in its own leaf, so the
    loss is not that of ``predict``, which blends the leaves first.

    Parameters
    ----------
    alpha : float, default=None
        The price of a leaf, in mean risk. rpart's ``cp`` is alpha over the risk of the root.
    risk : {"impurity", "error"}, default="impurity"
        The leaves' impurity, as in scikit-learn, or their misclassified weight, as in rpart.
        Held-out rows are then judged by the squared error of the probabilities, or by mistakes.
        A regression tree's error and loss are those of its criterion.
    cv : int, splitter or iterable, default=None
        The folds, as for scikit-learn's ``cross_val_score``; so a number does not shuffle. None
        means the validation rows if there are any, and otherwise 5 folds. A generator of folds is
        read at once, and kept as a list.
    rule : {"min", "one_se"}, default="min"
        Keep the smallest tree that has the least loss, or is within one standard error of it.
    validation_fraction : float, default=None
        A share of the rows to set aside for validation, in place of folds.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import CostComplexity
    >>> from sklearn.datasets import load_iris
    >>> model = DecisionTreeClassifier(pruning=CostComplexity(alpha=0.1))
    >>> model.fit(*load_iris(return_X_y=True)).get_n_leaves()
    3
    """

    alpha: float | None = None
    risk: str = "impurity"
    cv: Any = None
    rule: str = "min"
    validation_fraction: float | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        """Keep a generator of folds as a list, which can be used again, cloned and saved."""
        is_folds = name == "cv" and isinstance(value, Iterable) and not hasattr(value, "split")
        is_lasting = isinstance(value, list | tuple | np.ndarray)
        super().__setattr__(name, list(value) if is_folds and not is_lasting else value)

    def _needs(self, is_regression: bool) -> Needs:
        parameters.option("risk", self.risk, _RISKS)
        parameters.option("rule", self.rule, _RULES)
        ways = [n for n in ("alpha", "cv", "validation_fraction") if getattr(self, n) is not None]
        if len(ways) > 1:
            raise ValueError(f"CostComplexity takes only one of {' and '.join(ways)}.")
        if self.alpha is not None:
            parameters.real("alpha", self.alpha)
            return Needs()
        if self.validation_fraction is not None:
            return Needs(parameters.fraction("validation_fraction", self.validation_fraction))
        return Needs(cv=_FOLDS if self.cv is None else self.cv, prefers_folds=self.cv is not None)

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, PruningTable]:
        is_error = _RISKS[self.risk]
        links = weakest_links(tree, evidence.criterion, is_error)
        alphas, n_leaves, risks = links.path()
        if self.alpha is not None:
            loss = error = np.full(len(alphas), np.nan)
            chosen = np.searchsorted(alphas, self.alpha * (1 + ROUNDING), side="right") - 1
        else:
            if evidence.held_out is not None:
                tests = [(links, evidence.held_out)]
                probes = alphas
            else:
                tests = [
                    (weakest_links(t, evidence.criterion, is_error), h) for t, h in evidence.folds
                ]
                # Each tree is judged at the geometric middle of its range of alphas.
                probes = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
            loss, error = _held_out_loss(tests, probes, evidence.criterion, is_error)
            best = np.flatnonzero(loss <= loss.min() + ROUNDING * loss.max())[-1]
            limit = loss[best] + _RULES[self.rule] * error[best]
            chosen = np.flatnonzero(loss <= limit)[-1]
        table = PruningTable(alphas, n_leaves, risks, loss, error, np.arange(len(alphas)) == chosen)
        return links.pruned(alphas[chosen]), table


def _held_out_loss(
    tests: Sequence[tuple[WeakestLinks, HeldOut]],
    alphas: Array,
    criterion: Criterion,
    counts_errors: bool,
) -> tuple[Array, Array]:
    """Return the mean loss at each alpha over all held-out rows, and its standard error."""
    sums = np.zeros((3, len(alphas)))
    squared_weights = 0.0
    heaviest = max(held_out.weight_unit for _, held_out in tests)
    scale = loss_unit(((links.tree, held_out) for links, held_out in tests), criterion)
    for links, held_out in tests:
        losses = measure_losses(links.tree, criterion, held_out, counts_errors, scale)
        unit = held_out.weight_unit / heaviest
        sums += unit * losses.as_leaf[0, :, None]
        for moment, savings in enumerate(losses.savings(links.tree).T[1:], 1):
            sums[moment] -= unit * links.sum_over_splits(savings, alphas)
        rows, weights = held_out.sample[:2]
        squared_weights += unit**2 * (np.square(weights).sum() if len(weights) else len(rows))
    loss, mean_square = np.maximum(sums[1:] / sums[0], 0.0)
    error = np.sqrt(np.maximum(mean_square - loss**2, 0.0) * squared_weights) / sums[0]
    return loss * scale, error * scale
