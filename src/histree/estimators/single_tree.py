"""The base of the estimators that hold one tree."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_regressor
from sklearn.utils import Bunch

from histree import parameters
from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import is_collection, refuse_collections
from histree.estimators.base import Estimator, Fit
from histree.estimators.converting import convert_to_sklearn
from histree.estimators.on_cluster import predict_lazily
from histree.estimators.pruning import (
    PRUNERS,
    PruningPlan,
    check_pruner_suits,
    check_rows_to_prune_by,
    evidence_of,
    plan_pruning,
    prepare_trials,
    prune_grown,
    warn_of_normalised_weights,
)
from histree.estimators.settings import TreeSettings
from histree.estimators.training_set import TrainingSet, read_further_rows
from histree.export.plot.notebook import tree_html
from histree.pruning.base import Evidence, Pruner
from histree.pruning.table import PruningTable
from histree.pruning.weakest_links import weakest_links
from histree.storage.models import Family
from histree.training.trainer import Trainer
from histree.tree.structure import Tree
from histree_kernels.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class BaseTree(TreeSettings, Estimator):
    """The parameter `pruning`, and the methods of one tree."""

    pruning: Pruner | str | None = None

    _family: ClassVar[Family] = Family.TREE
    _counts_rows: ClassVar[bool] = False  # the algorithm takes weights as numbers of rows

    if TYPE_CHECKING:
        tree_: Tree = field(init=False)
        _weights_by_class: Array = field(init=False)  # empty without `class_weight`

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
        """Grow the tree from training data, and prune it if `pruning` is set.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training rows. Columns may hold numbers, text, categories, dates or times. NaN and
            null are missing values; infinity is an ordinary value. A Dask array or DataFrame is
            fitted on the current ``distributed.Client``. CART trees also accept a sparse matrix.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels of any hashable type, or finite numbers for regression. Only CART trees
            accept several outputs.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Weights must not be negative, and a row of weight 0 is left
            out. None gives every row weight 1.
        check_input : bool, default=True
            Ignored, and accepted for compatibility with scikit-learn. Input is always checked.
        X_val, y_val, sample_weight_val : array-like, default=None
            Validation rows, with their targets and weights, for a pruner that uses them. A row
            whose label is not in y counts as misclassified.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, for a pruner that cross-validates with a splitter such as
            ``GroupKFold``.

        Returns
        -------
        self
            The fitted estimator.
        """
        pruner = None if self.pruning is None else self._as_pruner(self.pruning)
        validation = Inputs(X_val, y_val, sample_weight_val)
        inputs = Inputs(X, y, sample_weight)
        plan = plan_pruning(self, pruner, validation, groups, is_collection(X), inputs)
        return self._fit(self, inputs, partial(self._learn, plan))

    def apply(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Return the number of the leaf that each row ends up in.

        With ``missing="fractional"``, a row with a missing value follows the child with the most
        training weight. With ``missing="surrogate"``, a row that no surrogate can place stops at
        the split if both children have the same weight, and that node's number is returned.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Node numbers, which index the arrays of ``tree_``.
        """
        if is_collection(X):
            return predict_lazily(self, "apply", X)
        predictor = self._predictor()
        with working_beside(X):
            return predictor.leaves(predictor.read(X))[0]

    def decision_path(self, X: ArrayLike, check_input: bool = True) -> csr_matrix:
        """Return the nodes that each row passes through on its way to a leaf.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            1 where a row passes through a node. Each path ends at the node that `apply` returns.
            The matrix is in main memory even if X is on a GPU.
        """
        refuse_collections("decision_path", X)
        predictor = self._predictor()
        with working_beside(X):
            (leaves,) = predictor.leaves(predictor.read(X))
            return predictor.model.tree._paths_to(to_host(leaves))

    def get_depth(self) -> int:
        """Return the depth of the tree: the number of splits on its longest path."""
        return self._fitted_model().tree.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._fitted_model().tree.n_leaves

    @property
    def feature_importances_(self) -> Array:
        """Each feature's fraction of the total reduction in impurity over all splits."""
        return self._fitted_model().tree.compute_feature_importances()

    def to_sklearn(self, X: ArrayLike | None = None) -> Any:
        """Convert the tree to a fitted scikit-learn estimator, for tools that need one.

        All features must be numbers or booleans. scikit-learn rounds its input to float32, so a
        value very close to a threshold may take another branch there. Rows of float32 values with
        none missing reach the same leaf in both models.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features), default=None
            Rows on which to check that this rounding changes nothing, usually the training rows.
            Without them only the thresholds are checked, which can miss some differences.

        Returns
        -------
        sklearn.tree.DecisionTreeClassifier or sklearn.tree.DecisionTreeRegressor
            An independent copy of the tree.

        Warns
        -----
        UserWarning
            If rounding to float32 sends a row of X to another leaf or, without X, seems likely to
            do so for a training row. Also if the tree uses fractional rows, surrogates or a
            ``cost_matrix``, which scikit-learn does not support.
        """
        return convert_to_sklearn(copy.copy(self), X)  # another thread's fit cannot change a copy

    def set_params(self, **params: Any) -> Self:
        """Change parameters of the estimator, or of its pruner.

        Parameters
        ----------
        **params
            The new values, by name. If `pruning` is a pruner object, its parameters are named
            ``pruning__alpha`` and so on.

        Returns
        -------
        self
            The estimator.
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
        """Return a pruned copy of the fitted model. The original is not changed.

        Parameters
        ----------
        pruner : str or pruner
            A name or an object from `histree.pruning`, as for the parameter `pruning`.
        X, y, sample_weight : array-like, default=None
            The rows to prune with, if the pruner needs any. Pass the training rows for
            cross-validation or subtree raising, and validation rows otherwise. ``CostComplexity()``
            accepts either: it cross-validates if it recognises the training rows and their weights,
            and treats any other rows as validation rows.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, for a pruner that cross-validates with a splitter such as
            ``GroupKFold``.

        Returns
        -------
        estimator
            The pruned model. It has the same parameters as the original, including `pruning`, so
            cloning it or fitting it again does not repeat this pruning.

        Warns
        -----
        UserWarning
            If the validation rows seem to be the training rows, or to overlap with them.

        Examples
        --------
        >>> from histree import DecisionTreeClassifier
        >>> from histree.pruning import CostComplexity
        >>> from sklearn.datasets import load_iris
        >>> model = DecisionTreeClassifier().fit(*load_iris(return_X_y=True))
        >>> model.prune(CostComplexity(max_leaves=3)).get_n_leaves()
        3
        """
        pruned = copy.copy(self)  # first, so that a fit in another thread cannot change it
        model = pruned._predictor().model
        method = pruned._as_pruner(pruner)
        needs = method._needs(is_regressor(self))
        inputs = Inputs(X, y, sample_weight)
        check_rows_to_prune_by(method, needs, inputs, groups)
        check_pruner_suits(pruned, method, needs, model.n_outputs)
        if needs.counts_rows:
            warn_of_normalised_weights(model.tree)
        evidence = Evidence(model.criterion)
        if X is not None and (needs.judges_by_rows or needs.training_rows):
            rows = read_further_rows(pruned, inputs, model.schema, model.classes, model.n_outputs)
            class_weights = pruned._weights_by_class if len(pruned._weights_by_class) else None
            evidence = evidence_of(pruned, model, inputs, rows, class_weights, needs, groups)
        tree, table = method._prune(model.tree, evidence)
        pruned.__dict__.pop("pruning_table_", None)
        pruned.tree_ = tree
        pruned._model = replace(model, trees=(tree,))
        if table is not None:
            pruned.pruning_table_ = table
        return pruned

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Find the values of `ccp_alpha` at which the pruned tree changes.

        Use them as the candidates in a search for `ccp_alpha`. This grows a separate, unpruned
        tree, and does not fit or change the estimator.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        Bunch
            ``ccp_alphas`` holds the values in increasing order. ``impurities`` holds the total
            impurity of the leaves of the tree that each value gives.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0, pruning=None).fit(X, y, sample_weight)
        model = unpruned._fitted_model()
        alphas, _, risks = weakest_links(model.tree, model.criterion, False).path()
        return Bunch(ccp_alphas=alphas, impurities=risks)

    def _boosting_step(self) -> float:
        """Return the share of SAMME's step by which AdaBoost reweights the rows after this tree."""
        return 1.0

    def _learn(self, plan: PruningPlan, data: TrainingSet) -> Fit:
        with data.trainer(self._resources()) as trainer:
            return self._learn_with(trainer, plan, data)

    def _learn_with(self, trainer: Trainer, plan: PruningPlan, data: TrainingSet) -> Fit:
        """Grow the tree, together with those of any folds, and prune it."""
        if plan.pruner is not None:
            check_pruner_suits(self, plan.pruner, plan.needs, data.task.params.n_outputs)
        trials = prepare_trials(self, plan, data)
        grown = trainer.grow_each([trials.task, *(fold.task for fold in trials.folds)])
        tree, *fold_trees = self._cut_back(grown, data.task.params.criterion)
        table = None
        if plan.pruner is not None:
            tree, table = prune_grown(plan.pruner, plan.needs, data, trials, tree, fold_trees)
        if plan.needs.counts_rows or self._counts_rows:
            warn_of_normalised_weights(tree)
        return fit_of_tree(data, tree, trainer.device, table)

    def _trees_in(self, state: Mapping[str, Any]) -> tuple[Tree, ...]:
        return (state["tree_"],)

    def _as_pruner(self, pruner: object) -> Pruner:
        if isinstance(pruner, Pruner):
            return pruner
        return parameters.option("pruning", pruner, PRUNERS)()

    def _repr_html_inner(self) -> str:
        return tree_html(self) if "tree_" in vars(self) else super()._repr_html_inner()


def fit_of_tree(
    data: TrainingSet, tree: Tree, device: str, table: PruningTable | None = None
) -> Fit:
    """Return what a BaseTree is to hold."""
    attributes = {
        "device_": device,
        "max_features_": data.task.params.max_features,
        "pruning_table_": table,
        "_weights_by_class": np.empty(0) if data.class_weights is None else data.class_weights,
    }
    return Fit(data.model_of([tree]), attributes)
