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
        """Grow the tree, and prune it if `pruning` says so.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, text, categories or times. NaN and null are missing; infinity is a value.
            A Dask array or DataFrame trains on the current ``distributed.Client``. CART also
            takes a sparse matrix.
        y : array-like of shape (n_samples,) or, for CART, (n_samples, n_outputs)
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
        validation = Inputs(X_val, y_val, sample_weight_val)
        inputs = Inputs(X, y, sample_weight)
        plan = plan_pruning(self, pruner, validation, groups, is_collection(X), inputs)
        return self._fit(self, inputs, partial(self._learn, plan))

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
        if is_collection(X):
            return predict_lazily(self, "apply", X)
        predictor = self._predictor()
        with working_beside(X):
            return predictor.leaves(predictor.read(X))[0]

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
        predictor = self._predictor()
        with working_beside(X):
            (leaves,) = predictor.leaves(predictor.read(X))
            return predictor.model.tree._paths_to(to_host(leaves))

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        return self._fitted_model().tree.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._fitted_model().tree.n_leaves

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the drop in impurity that the splits bring."""
        return self._fitted_model().tree.compute_feature_importances()

    def to_sklearn(self, X: ArrayLike | None = None) -> Any:
        """Return the same tree as a fitted scikit-learn estimator, for SHAP, ONNX and the like.

        All features must be numbers or booleans. scikit-learn rounds its input to float32; every
        complete row of float32 values reaches the same node there as here.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features), default=None
            Rows to check, usually the training rows. Without them only the thresholds are checked,
            which cannot reveal every loss.

        Returns
        -------
        sklearn.tree.DecisionTreeClassifier or sklearn.tree.DecisionTreeRegressor
            It shares no arrays with this model.

        Warns
        -----
        UserWarning
            If rounding to float32 changes the route of a row of X or, without X, looks likely to
            change a training row's. Also if missing values are spread or follow surrogates, which
            scikit-learn cannot do.
        """
        return convert_to_sklearn(copy.copy(self), X)  # another thread's fit cannot change a copy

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
