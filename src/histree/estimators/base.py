"""What every estimator of one tree does: grow it, prune it, and walk rows down it."""

import copy
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_regressor
from sklearn.utils import Bunch, check_random_state

from histree import parameters
from histree.cluster.collection import is_collection, refuse_collections
from histree.data.arrays import look_up, to_host, working_beside
from histree.data.examples import Examples
from histree.dispatch.devices import apply_tree, mean_values, on_host
from histree.dispatch.fitting import read_input
from histree.estimators.keeping import Converting, Saving
from histree.estimators.on_cluster import fit_tree, predict_lazily
from histree.estimators.showing import Showing
from histree.estimators.trials import PRUNERS, Fold, hold_out, make_folds, weighty_rows
from histree.growing.task import Task
from histree.pruning.base import Evidence, Needs, Pruner
from histree.pruning.held_out import HeldOut, set_aside
from histree.pruning.recognition import Likeness, recognise
from histree.pruning.table import PruningTable
from histree.pruning.weakest_links import weakest_links
from histree.tree.grove import cached_grove
from histree.tree.paths import paths_to
from histree.tree.structure import Tree
from histree_kernels.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class BaseTree(Showing, Converting, Saving):
    """The base of the estimators that hold one tree."""

    pruning: Pruner | str | None = None

    _counts_rows: ClassVar[bool] = False  # the algorithm takes weights as numbers of rows

    if TYPE_CHECKING:
        tree_: Tree = field(init=False)
        _criterion: int = field(init=False)
        _weights_by_class: Array = field(init=False)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the tree, and prune it if `pruning` says so.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, text, categories or times. NaN and null are missing; infinity is a value.
            A Dask array or DataFrame trains on the current ``distributed.Client``.
        y : array-like of shape (n_samples,)
            Hashable labels for a classifier, or finite targets for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A row of weight 0 is left out.
        check_input : bool, default=True
            Accepted for scikit-learn's sake. Input is always checked.
        X_val, y_val, sample_weight_val : array-like, default=None
            Validation rows, for a pruner that uses them. A label that y lacks is a mistake.
        groups : array-like of shape (n_samples,), default=None
            For the splitter of a cross-validating pruner.

        Returns
        -------
        self
        """
        pruner = None if self.pruning is None else self._as_pruner(self.pruning)
        needs = Needs() if pruner is None else pruner._needs(is_regressor(self))
        has_validation = _check_extra_rows(needs, X_val, y_val, sample_weight_val, groups)
        sets_aside = needs.held_out_share is not None and not has_validation
        if is_collection(X):
            given = (X_val, y_val, sample_weight_val) if has_validation else None
            fit_tree(self, (X, y, sample_weight), pruner, needs, given)
            self._check_total_weight(needs.counts_rows or self._counts_rows)
            return self

        def read(X: Any, y: Any, weights: Any) -> tuple[Examples, Task, Array | None]:
            examples = self._read(X, y, weights)
            return examples, self._task(examples), self._class_weights(examples)

        examples, task, by_class = read_input(read, (X, y, sample_weight), self.device)
        held_out, folds = None, []
        if has_validation:
            given = X_val, y_val, sample_weight_val
            held_out = self._read_validation(given, examples, by_class)
        elif sets_aside:
            task, held_out = self._set_aside(examples, needs)
        elif needs.cv is not None:
            folds = make_folds(self, examples.on_host(), needs.cv, groups)

        (tree, *others), device = self._grow([task, *(fold.task for fold in folds)])
        table, criterion = None, task.rules.criterion
        if pruner is not None:
            training = on_host(task) if needs.training_rows else None
            judged = [(other, fold.held_out) for other, fold in zip(others, folds, strict=True)]
            tree, table = pruner._prune(tree, Evidence(criterion, training, held_out, judged))
        self._hold(tree, examples, task, device, by_class, table)
        self._check_total_weight(needs.counts_rows or self._counts_rows)
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of a pruner object are ``pruning__alpha`` and so on."""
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
        tree, method = self._fitted_tree(), self._as_pruner(pruner)
        needs, evidence = method._needs(is_regressor(self)), Evidence(self._criterion)
        if (X is None) != (y is None):
            raise ValueError("prune takes both X and y, or neither.")
        needs_rows = needs.cv is not None or needs.held_out_share is not None
        if X is None and needs_rows:
            raise ValueError(f"{method!r} needs rows to judge the tree by; pass X and y to prune.")
        if groups is not None and needs.cv is None:
            raise ValueError(f"groups was given, but {method!r} does not cross-validate.")
        self._check_total_weight(needs.counts_rows)
        if X is not None and (needs_rows or needs.training_rows):
            rows = self._read_more(X, y, sample_weight, self._schema, vars(self).get("classes_"))
            evidence = self._gather_evidence(rows, needs, groups)
        pruned = copy.copy(self)
        pruned.tree_, table = method._prune(tree, evidence)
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

    def apply(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Return the leaf that each row reaches.

        Under ``missing="fractional"``, a row that lacks a value follows the heaviest branch. Under
        ``"surrogate"``, one that nothing decides stays at a split whose sides weigh the same.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positions in the arrays of ``tree_``.
        """
        tree, n_jobs = self._fitted_tree(), parameters.job_count(self.n_jobs)
        if is_collection(X):
            return predict_lazily(self, "apply", X, np.intp)
        with working_beside(X):
            return apply_tree(tree, self._read_features(X, self._schema), n_jobs)

    def decision_path(self, X: ArrayLike, check_input: bool = True) -> csr_matrix:
        """Return the nodes that each row passes through, on its way to the leaf of `apply`.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            1 where a row passes through a node. It is on the host, wherever X is.
        """
        refuse_collections("decision_path", X)
        return paths_to(self._fitted_tree(), to_host(self.apply(X)))

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        return self._fitted_tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._fitted_tree().n_leaves

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the drop in impurity that the splits bring."""
        return self._fitted_tree().compute_feature_importances()

    def _hold(
        self,
        tree: Tree,
        examples: Examples,
        task: Task,
        device: str,
        by_class: Array | None,
        table: PruningTable | None = None,
    ) -> None:
        self._set_fitted(
            examples.schema,
            examples.classes,
            tree_=tree,
            device_=device,
            max_features_=task.rules.max_features,
            pruning_table_=table,
            _criterion=task.rules.criterion,
            _weights_by_class=np.empty(0) if by_class is None else by_class,
        )

    def _fitted_tree(self) -> Tree:
        self._check_fitted()
        return self.tree_

    def _predict_values(self, X: ArrayLike) -> Array:
        tree, n_jobs = self._fitted_tree(), parameters.job_count(self.n_jobs)
        table = self._read_features(X, self._schema)
        if tree.spreads_missing:
            return mean_values(cached_grove(self, [tree]), table, n_jobs)
        return look_up(tree.value[:, 0], apply_tree(tree, table, n_jobs))

    def _predict_positions(self, X: ArrayLike) -> Array:
        tree = self._fitted_tree()
        if tree.spreads_missing:
            return tree._first_best(self._predict_values(X))
        return look_up(tree._majority, self.apply(X))

    def _as_pruner(self, pruner: object) -> Pruner:
        return (
            pruner
            if isinstance(pruner, Pruner)
            else parameters.option("pruning", pruner, PRUNERS)()
        )

    def _set_aside(self, examples: Examples, needs: Needs) -> Fold:
        assert needs.held_out_share is not None
        examples = examples.on_host()
        seed = check_random_state(self.random_state or 0).randint(2**31)
        train, test = set_aside(examples.y, weighty_rows(examples), needs.held_out_share, seed)
        held_out = hold_out(examples, self._class_weights(examples, train), test)
        return Fold(self._task(examples, train), held_out)

    def _gather_evidence(self, rows: Examples, needs: Needs, groups: Any) -> Evidence:
        """Use rows that were passed to `prune` as the pruner needs."""
        by_class = self._weights_by_class if len(self._weights_by_class) else None
        held_out = hold_out(rows, by_class)
        is_known = rows.classes is None or rows.y.max() < len(rows.classes)
        task = self._task(rows) if is_known else None
        as_grown = HeldOut(rows.table, task.sample, task.rules.weight_unit) if task else held_out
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

    def _read_validation(
        self, given: tuple[Any, Any, Any], examples: Examples, by_class: Array | None
    ) -> HeldOut:
        try:
            return hold_out(self._read_more(*given, examples.schema, examples.classes), by_class)
        except ValueError as error:
            raise ValueError(f"In the validation rows (X_val, y_val): {error}") from error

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


def _check_extra_rows(needs: Needs, X_val: Any, y_val: Any, weights: Any, groups: Any) -> bool:
    """Refuse arguments of `fit` that would be ignored, and tell if there are validation rows."""
    has_validation = X_val is not None
    if has_validation != (y_val is not None) or (weights is not None and not has_validation):
        raise ValueError("Validation rows need both X_val and y_val.")
    takes_rows = needs.held_out_share is not None or (needs.cv and not needs.prefers_folds)
    if has_validation and not takes_rows:
        raise ValueError("X_val and y_val were given, but `pruning` has no use for them.")
    if groups is not None and (needs.cv is None or has_validation):
        raise ValueError("groups was given, but `pruning` does not cross-validate.")
    return has_validation
