"""What a model of one tree does to prune it after the fit."""

import copy
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike
from sklearn.base import clone, is_regressor
from sklearn.utils import Bunch

from histree import parameters
from histree.data.examples import Examples
from histree.estimators.trials import PRUNERS, hold_out, make_folds
from histree.estimators.walking import Walking
from histree.pruning.base import Evidence, Needs, Pruner
from histree.pruning.held_out import HeldOut
from histree.pruning.recognition import Likeness, recognise
from histree.pruning.weakest_links import weakest_links
from histree_kernels.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class Pruning(Walking):
    """The parameter `pruning`, and the methods that prune."""

    pruning: Pruner | str | None = None

    if TYPE_CHECKING:
        _weights_by_class: Array = field(init=False)

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            Values by name. Those of a pruner object are ``pruning__alpha`` and so on.

        Returns
        -------
        self
        """
        pruning = params.get("pruning", self.pruning)
        nested = [name for name in params if name.startswith("pruning__")]
        if nested and not isinstance(pruning, Pruner):
            example = self._as_pruner("cost_complexity" if pruning is None else pruning)
            raise ValueError(
                f"{nested[0]} needs a pruner object, but pruning={pruning!r}. Use one from "
                f"histree.pruning, as in pruning={example!r}."
            )
        return super().set_params(**params)

    def prune(
        self,
        pruner: Pruner | str,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Return a pruned copy of the model, which is itself left as it is.

        Parameters
        ----------
        pruner : str or pruner
            As for the parameter `pruning`.
        X, y, sample_weight : array-like, default=None
            Rows, if the pruner uses any: the training rows for cross-validation and for subtree
            raising, or else validation rows. ``CostComplexity()`` cross-validates if these are the
            training rows with their weights, and otherwise validates on them.
        groups : array-like of shape (n_samples,), default=None
            For the splitter of a cross-validating pruner.

        Returns
        -------
        estimator
            A fitted model with the same parameters, `pruning` included. So a clone or a new
            ``fit`` grows the tree again without this pruning.

        Warns
        -----
        UserWarning
            If rows that are used for validation seem to be, or to overlap with, the training rows.
        """
        pruned = copy.copy(self)  # first, so that a fit in another thread cannot change it
        fitted = pruned._predictor()
        method = pruned._as_pruner(pruner)
        needs, evidence = method._needs(is_regressor(self)), Evidence(pruned._criterion)
        if (X is None) != (y is None):
            raise ValueError("prune takes both X and y, or neither.")
        needs_rows = needs.cv is not None or needs.held_out_share is not None
        if X is None and needs_rows:
            raise ValueError(f"{method!r} needs rows to judge the tree by; pass X and y to prune.")
        if groups is not None and needs.cv is None:
            raise ValueError(f"groups was given, but {method!r} does not cross-validate.")
        pruned._check_total_weight(needs.counts_rows)
        if X is not None and (needs_rows or needs.training_rows):
            rows = pruned._read_more(X, y, sample_weight, fitted.schema, fitted.classes)
            evidence = pruned._gather_evidence(rows, needs, groups)
        pruned.tree_, table = method._prune(fitted.trees[0], evidence)
        pruned.__dict__.pop("pruning_table_", None)
        if table is not None:
            pruned.pruning_table_ = table
        return pruned

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Grow an unpruned tree, and return the values of `ccp_alpha` at which it changes.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        Bunch
            ``ccp_alphas``, and the ``impurities`` of the leaves at each.
        """
        model = clone(self).set_params(ccp_alpha=0.0, pruning=None).fit(X, y, sample_weight)
        alphas, _, risks = weakest_links(model.tree_, model._criterion, False).path()
        return Bunch(ccp_alphas=alphas, impurities=risks)

    def _as_pruner(self, pruner: object) -> Pruner:
        return (
            pruner
            if isinstance(pruner, Pruner)
            else parameters.option("pruning", pruner, PRUNERS)()
        )

    def _gather_evidence(self, rows: Examples, needs: Needs, groups: Any) -> Evidence:
        """Use rows that were passed to `prune` as the pruner needs."""
        by_class = self._weights_by_class if len(self._weights_by_class) else None
        held_out = hold_out(rows, by_class)
        is_known = rows.classes is None or rows.y.max() < len(rows.classes)
        task = self._task(rows) if is_known else None
        as_grown = HeldOut(rows.table, task.sample, task.params.weight_unit) if task else held_out
        likeness = recognise(self.tree_, self._criterion, as_grown)
        if task and likeness == Likeness.SAME and needs.held_out_share is None:
            if needs.training_rows:
                return Evidence(self._criterion, training=task)
            folds = make_folds(self, rows, needs.cv, groups)
            trees, _ = self._grow([fold.task for fold in folds])
            judged = [(tree, fold.held_out) for tree, fold in zip(trees, folds, strict=True)]
            return Evidence(self._criterion, folds=judged)
        if needs.training_rows or needs.prefers_folds or groups is not None:
            raise ValueError(
                "Cross-validation and subtree raising need the rows, y and weights that the tree "
                f"was grown from, and these {likeness.value}."
            )
        if likeness != Likeness.OTHER:
            warnings.warn(
                f"X and y are used for validation, but they {likeness.value}, so too little will "
                "be pruned. Pass rows that the tree has not seen; or, to cross-validate, pass "
                "CostComplexity() exactly the X, y and sample_weight of the fit.",
                stacklevel=3,
            )
        return Evidence(self._criterion, held_out=held_out)

    def _check_total_weight(self, counts_rows: bool) -> None:
        """Point out weights that were normalised, if they are taken as numbers of rows."""
        n_rows, weight = self.tree_.n_node_samples[0], self.tree_.weighted_n_node_samples[0]
        if counts_rows and weight < 1.5 < n_rows:
            warnings.warn(
                f"The weights of {n_rows:,} rows add up to {weight:.3g}, but C4.5 and error-based, "
                "pessimistic and minimum-error pruning take weights as numbers of rows, so few "
                "splits will be left. Scale them to a mean of 1.",
                stacklevel=3,
            )
