"""CART's pruning, and the choice of its alpha."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from histree import parameters
from histree.pruning.base import ROUNDING, Evidence, Needs, Pruner
from histree.pruning.held_out import HeldOut, loss_unit, measure_losses
from histree.pruning.scoring.curves import bootstrap_error, mean_scores
from histree.pruning.scoring.scorer import read_scorer
from histree.pruning.table import PruningTable, ScoredTable, middle_alphas
from histree.pruning.weakest_links import WeakestLinks, weakest_links
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array

_RISKS = {"impurity": False, "error": True}
_RULES = {"min": 0.0, "one_se": 1.0}
_FOLDS = 5
# Of each of these, at most one parameter may be given.
_RIVALS = ("alpha", "cv", "validation_fraction"), ("alpha", "scoring"), ("alpha", "max_leaves")
_SCORE_ROUNDING = 1e-12  # scores that differ by less than this share are equal


class _Verdict(NamedTuple):
    """What held-out rows say of some nested trees, from the largest."""

    loss: Array  # of each tree
    error: Array  # the standard error of that
    best: int  # the last of those that have the least loss

    def choose(self, n_errors: float) -> int:
        """Return the last tree that is within so many standard errors of the best."""
        slack = n_errors * np.nan_to_num(self.error[self.best])
        return int(np.flatnonzero(self.loss <= self.loss[self.best] + slack)[-1])


@dataclass(kw_only=True, repr=False, eq=False)
class CostComplexity(Pruner):
    """Prune a tree by trading its fit against its number of leaves, as CART does.

    It keeps the subtree that minimises ``risk + alpha * n_leaves``, where the risk measures how
    badly the tree fits the training rows. By default, alpha is chosen by 5-fold cross-validation,
    or on validation rows if you pass some. You can instead set `alpha` or `max_leaves` yourself.
    The fitted model's ``pruning_table_`` lists the subtrees that were compared.

    ``pruning="cost_complexity"`` is short for ``pruning=CostComplexity()``.

    Parameters
    ----------
    alpha : float, default=None
        The penalty for each leaf. Raise it for a smaller tree. It cannot be combined with `cv`,
        `validation_fraction`, `scoring` or `max_leaves`. rpart's ``cp`` is alpha divided by the
        risk of the root.
    risk : {"impurity", "error"}, default="impurity"
        How a classifier's fit is measured. "impurity" uses the impurity of the leaves, as
        scikit-learn does, and scores held-out rows by the squared error of their probabilities.
        "error" uses the misclassification rate for both, as rpart does. A regression tree always
        uses its criterion.
    cv : int, splitter or iterable, default=None
        The cross-validation folds, in any form that scikit-learn's ``cross_val_score`` accepts. An
        int does not shuffle the rows, so pass a shuffling splitter if they are sorted. None uses
        the validation rows if there are any, and 5 folds otherwise. A generator of folds is stored
        as a list.
    rule : {"min", "one_se"}, default="min"
        "min" keeps the subtree with the lowest held-out loss, and the smallest of any that tie.
        "one_se" keeps the smallest subtree within one standard error of that loss, which gives a
        simpler tree that is about as good.
    validation_fraction : float, default=None
        Set this fraction of the rows aside as validation rows, instead of cross-validating. It is
        faster, since only one tree is grown, but that tree learns from fewer rows.
    scoring : str or callable, default=None
        Choose the subtree with the highest mean score over the folds, instead of the lowest loss.
        Pass a scikit-learn scorer's name such as "roc_auc", the result of ``make_scorer``, or a
        function ``scorer(estimator, X, y)``. The common metrics are fast. Any other scorer is
        called once for each fold and alpha, which can be slow on large data.
    max_leaves : int, default=None
        The maximum number of leaves. On its own, it keeps the largest subtree in the pruning
        sequence that is within the limit. With `scoring`, `cv`, `validation_fraction` or
        ``rule="one_se"``, held-out rows choose among the subtrees within the limit.

    Notes
    -----
    With a ``cost_matrix``, each mistake counts as its cost, and impurities are computed with the
    classes reweighted by their costs.

    With ``missing="fractional"``, a held-out row that goes down several branches is scored
    separately in each leaf that it reaches. ``predict`` averages those leaves first, so its loss
    can differ. A `scoring` metric sees the averaged predictions.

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
    scoring: Any = None
    max_leaves: int | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        """Keep a generator of folds as a list, which can be used again, cloned and saved."""
        is_folds = name == "cv" and isinstance(value, Iterable) and not hasattr(value, "split")
        is_lasting = isinstance(value, list | tuple | np.ndarray)
        super().__setattr__(name, list(value) if is_folds and not is_lasting else value)

    def _needs(self, is_regression: bool) -> Needs:
        parameters.option("risk", self.risk, _RISKS)
        parameters.option("rule", self.rule, _RULES)
        for rivals in _RIVALS:
            given = [name for name in rivals if getattr(self, name) is not None]
            if len(given) > 1:
                raise ValueError(
                    f"CostComplexity accepts only one of {' and '.join(given)}. Leave the others "
                    "as None."
                )
        if self.alpha is not None:
            parameters.real("alpha", self.alpha)
        if self.max_leaves is not None:
            parameters.integer("max_leaves", self.max_leaves, 1)
        if self.scoring is not None:
            read_scorer(self.scoring)
        if not self._judges():
            return Needs()
        if self.validation_fraction is not None:
            return Needs(parameters.fraction("validation_fraction", self.validation_fraction))
        return Needs(cv=_FOLDS if self.cv is None else self.cv, prefers_folds=self.cv is not None)

    def _judges(self) -> bool:
        """Tell whether held-out rows choose the tree."""
        if self.max_leaves is None:
            return self.alpha is None
        ways = self.cv, self.validation_fraction, self.scoring
        return self.rule != "min" or any(way is not None for way in ways)

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, PruningTable]:
        links = weakest_links(tree, evidence.criterion, _RISKS[self.risk])
        alphas, n_leaves, risks = links.path()
        first = 0 if self.max_leaves is None else np.count_nonzero(n_leaves > self.max_leaves)
        loss, error = np.full((2, len(alphas)), np.nan)
        if self._judges():
            verdict = self._judge(links, alphas[first:], evidence)
            loss[first:] = verdict.loss
            error[first:] = verdict.error
            chosen = first + verdict.choose(_RULES[self.rule])
        elif self.alpha is not None:
            chosen = np.count_nonzero(alphas <= self.alpha * (1 + ROUNDING)) - 1
        else:
            chosen = first
        columns = alphas, n_leaves, risks, loss, error, np.arange(len(alphas)) == chosen
        table = PruningTable(*columns) if self.scoring is None else ScoredTable(*columns, -loss)
        return links.pruned(alphas[chosen]), table

    def _judge(self, links: WeakestLinks, alphas: Array, evidence: Evidence) -> _Verdict:
        """Measure the trees of some alphas, or the folds' trees in their place."""
        is_error = _RISKS[self.risk]
        criterion = evidence.criterion
        if evidence.held_out is not None:
            tests = [(links, evidence.held_out)]
        else:
            tests = [(weakest_links(t, criterion, is_error), rows) for t, rows in evidence.folds]
            alphas = middle_alphas(alphas)
        if self.scoring is not None:
            return self._score(tests, alphas, criterion)
        loss, error = _held_out_loss(tests, alphas, criterion, is_error)
        best = np.flatnonzero(loss <= loss.min() + ROUNDING * loss.max())[-1]
        return _Verdict(loss, error, best)

    def _score(
        self, tests: Sequence[tuple[WeakestLinks, HeldOut]], alphas: Array, criterion: Criterion
    ) -> _Verdict:
        scorer = read_scorer(self.scoring)
        scored = [(links, rows.scored) for links, rows in tests if rows.scored is not None]
        scores, error = mean_scores(scorer, scored, alphas, criterion)
        is_best = np.isclose(scores, np.nanmax(scores), rtol=_SCORE_ROUNDING, atol=0)
        best = np.flatnonzero(is_best)[-1]
        if len(scored) == 1 and _RULES[self.rule]:
            links, rows = scored[0]
            error[best] = bootstrap_error(scorer, links.pruned(alphas[best]), rows, criterion)
        return _Verdict(-scores, error, best)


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
