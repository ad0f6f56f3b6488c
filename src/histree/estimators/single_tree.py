"""The fit of every estimator of one tree."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.utils import check_random_state

from histree.data.examples import Examples
from histree.data.lazy import is_collection
from histree.dispatch.devices import on_host
from histree.estimators.converting import Converting
from histree.estimators.on_cluster import fit_tree
from histree.estimators.pruning import Pruning
from histree.estimators.saving import Saving
from histree.estimators.showing import Showing
from histree.estimators.trials import Fold, hold_out, make_folds, weighty_rows
from histree.growing.task import Task
from histree.pruning.base import Evidence, Needs
from histree.pruning.held_out import HeldOut, set_aside
from histree.pruning.table import PruningTable
from histree.training.fallback import read_input
from histree.tree.structure import Tree
from histree_kernels.records import Array


class BaseTree(Pruning, Showing, Converting, Saving):
    """The base of the estimators that hold one tree."""

    _has_one_tree: ClassVar[bool] = True
    _counts_rows: ClassVar[bool] = False  # the algorithm takes weights as numbers of rows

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
        table, criterion = None, task.params.criterion
        if pruner is not None:
            training = on_host(task) if needs.training_rows else None
            judged = [(other, fold.held_out) for other, fold in zip(others, folds, strict=True)]
            tree, table = pruner._prune(tree, Evidence(criterion, training, held_out, judged))
        self._hold(tree, examples, task, device, by_class, table)
        self._check_total_weight(needs.counts_rows or self._counts_rows)
        return self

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
            max_features_=task.params.max_features,
            pruning_table_=table,
            _criterion=task.params.criterion,
            _weights_by_class=np.empty(0) if by_class is None else by_class,
        )

    def _set_aside(self, examples: Examples, needs: Needs) -> Fold:
        assert needs.held_out_share is not None
        examples = examples.on_host()
        seed = check_random_state(self.random_state or 0).randint(2**31)
        train, test = set_aside(examples.y, weighty_rows(examples), needs.held_out_share, seed)
        held_out = hold_out(examples, self._class_weights(examples, train), test)
        return Fold(self._task(examples, train), held_out)

    def _read_validation(
        self, given: tuple[Any, Any, Any], examples: Examples, by_class: Array | None
    ) -> HeldOut:
        try:
            return hold_out(self._read_more(*given, examples.schema, examples.classes), by_class)
        except ValueError as error:
            raise ValueError(f"In the validation rows (X_val, y_val): {error}") from error


def _check_extra_rows(needs: Needs, X_val: Any, y_val: Any, weights: Any, groups: Any) -> bool:
    """Refuse arguments of `fit` that would be ignored, and tell if there are validation rows."""
    has_validation = X_val is not None
    if has_validation != (y_val is not None) or (weights is not None and not has_validation):
        raise ValueError("Validation rows need both X_val and y_val.")
    takes_rows = needs.held_out_share is not None or (
        needs.cv is not None and not needs.prefers_folds
    )
    if has_validation and not takes_rows:
        raise ValueError("X_val and y_val were given, but `pruning` has no use for them.")
    if groups is not None and (needs.cv is None or has_validation):
        raise ValueError("groups was given, but `pruning` does not cross-validate.")
    return has_validation
