"""Random forests of CART trees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, hstack
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from histree import parameters
from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import is_collection, refuse_collections, refuse_on_cluster
from histree.estimators.base import Fit
from histree.estimators.cart import CartSettings, DecisionTreeClassifier, DecisionTreeRegressor
from histree.estimators.docs import with_shared_docs
from histree.estimators.ensemble import TreeEnsemble
from histree.estimators.loading import built_in
from histree.estimators.on_cluster import predict_lazily
from histree.estimators.out_of_bag import check_same_rows, score_out_of_bag
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.settings import draw_seed
from histree.estimators.single_tree import BaseTree, fit_of_tree
from histree.estimators.training_set import TrainingSet
from histree.growing.bootstrap import MAX_RATE, Bootstrap, ForestTasks
from histree.storage.models import Family
from histree.tree.paths import paths_to
from histree.user_warnings import warn
from histree_kernels.records import Array


@dataclass(kw_only=True, repr=False, eq=False)
class BaseForest(CartSettings, TreeEnsemble):
    """The base of the estimators that average many trees."""

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    warm_start: bool = False

    _family: ClassVar[Family] = Family.FOREST

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, text, categories or times. NaN and null are missing; infinity is a value.
            A Dask array or DataFrame trains on the current ``distributed.Client``.
        y : array-like of shape (n_samples,)
            Hashable labels for a classifier, or finite targets for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A row of weight 0 is left out.

        Returns
        -------
        self
        """
        earlier = vars(self)  # read once, since a fit in another thread would replace it
        is_warm = parameters.flag("warm_start", self.warm_start) and "estimators_" in earlier
        kept = list(earlier["estimators_"]) if is_warm else []
        n_trees = parameters.integer("n_estimators", self.n_estimators, max(len(kept), 1))
        if is_collection(X) and self.oob_score:
            refuse_on_cluster(
                "oob_score", "It keeps a prediction for each row; score on other rows."
            )
        if is_collection(X) and self.warm_start:
            refuse_on_cluster("warm_start", "Fit all the trees at once.")
        # Only its columns and classes are wanted, and `estimators_` may have been emptied.
        model = (
            replace(earlier["_model"], trees=(), classes=earlier.get("classes_"))
            if is_warm
            else None
        )
        learn = partial(self._learn, kept, n_trees, earlier.get("device_"))
        return self._fit(self, Inputs(X, y, sample_weight), learn, model)

    def apply(self, X: ArrayLike) -> Array:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
        """
        if is_collection(X):
            return predict_lazily(self, "apply", X)
        predictor = self._predictor()
        with working_beside(X):
            return np.stack(predictor.leaves(predictor.read(X)), axis=1)

    def decision_path(self, X: ArrayLike) -> tuple[csr_matrix, Array]:
        """Return the nodes that each row passes through, in every tree.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            1 where a row passes through a node.
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            Tree i has the columns from ``n_nodes_ptr[i]`` up to ``n_nodes_ptr[i + 1]``.
        """
        refuse_collections("decision_path", X)
        predictor = self._predictor()
        trees = predictor.model.trees
        with working_beside(X):
            leaves = map(to_host, predictor.leaves(predictor.read(X)))
            paths = list(map(paths_to, trees, leaves))
        return hstack(paths, "csr"), np.cumsum([0, *(tree.node_count for tree in trees)])

    @property
    def feature_importances_(self) -> Array:
        """The mean of the trees' importances, over those that have a split."""
        totals: Array = np.sum(
            [tree.compute_feature_importances() for tree in self._fitted_model().trees], axis=0
        )
        return totals / totals.sum() if totals.any() else totals

    def _learn(
        self, kept: list[BaseTree], n_trees: int, device: str | None, data: TrainingSet
    ) -> Fit:
        """Add trees to those of a warm start, which grew on `device`, and score them all."""
        rate = self._bootstrap_rate(data.task.n_entries)
        if kept:
            self._check_warm_start(n_trees)
        if kept and self.oob_score:
            tasks = ForestTasks(data.task, self._bootstrap_of(kept, rate))
            check_same_rows([member.tree_ for member in kept], tasks)
        added = self._new_members(len(kept), n_trees)
        if added:
            with data.trainer(self._resources()) as trainer:
                grown = trainer.grow_forest(self._bootstrap_of(added, rate))
            device = trainer.device
            trees = self._cut_back(grown, data.task.params.criterion)
            for member, tree in zip(added, trees, strict=True):
                member._set_fitted(*fit_of_tree(data, tree, device))
        members = kept + added
        model = data.model_of([member.tree_ for member in members])
        attributes = {"estimators_": members, "device_": device}
        if self.oob_score:
            attributes |= score_out_of_bag(
                model.trees,
                ForestTasks(data.task, self._bootstrap_of(members, rate)),
                data.examples.on_host(),
                self.oob_score if callable(self.oob_score) else None,
                parameters.job_count(self.n_jobs),
            )
        return Fit(model, attributes)

    def _check_warm_start(self, n_trees: int) -> None:
        n_kept = len(self)
        for name in "missing", "categorical_features":
            first = getattr(self.estimators_[0], name)
            if not np.array_equal(first, getattr(self, name)):
                raise ValueError(
                    f"With warm_start, {name} must stay {first!r}, as in the first fit."
                )
        if n_trees == n_kept:
            warn("With warm_start, a fit adds no trees unless n_estimators is raised.")

    def _bootstrap_of(self, members: list[BaseTree], rate: float | None) -> Bootstrap:
        generator = np.random.RandomState(0)  # a new one costs ten times what seeding it does
        seeds = []
        for member in members:
            generator.seed(cast(int, member.random_state))
            seeds.append(draw_seed(generator))
        balances = getattr(self, "class_weight", None) == "balanced_subsample"
        return Bootstrap(seeds, rate, balances)

    def _class_weight(self) -> Any:
        weight = super()._class_weight()
        if not isinstance(weight, str):
            return weight
        by_name = {"balanced": False, "balanced_subsample": self.bootstrap}
        return None if parameters.option("class_weight", weight, by_name) else "balanced"

    def _new_members(self, start: int, stop: int) -> list[BaseTree]:
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=stop)
        return [self._new_member(int(seed)) for seed in seeds[start:]]

    def _new_member(self, seed: int) -> BaseTree:
        tree = DecisionTreeClassifier() if is_classifier(self) else DecisionTreeRegressor()
        shared = {name: getattr(self, name) for name in vars(tree) if name != "pruning"}
        tree.__dict__.update(shared, random_state=seed, verbose=0)
        if "class_weight" in shared:
            tree.__dict__.update(class_weight=self._class_weight())
        return tree

    def _bootstrap_rate(self, n_rows: int) -> float | None:
        """Return how often a row is drawn on average, or None if there is no bootstrap."""
        if not callable(self.oob_score):
            parameters.flag("oob_score", self.oob_score)
        if not parameters.flag("bootstrap", self.bootstrap):
            if self.oob_score or self.max_samples is not None:
                raise ValueError("oob_score and max_samples need bootstrap=True.")
            return None
        if isinstance(self.max_samples, Integral):
            return (
                parameters.integer("max_samples", self.max_samples, 1, MAX_RATE * n_rows) / n_rows
            )
        if self.max_samples is None:
            return 1.0
        return parameters.fraction("max_samples", self.max_samples, MAX_RATE)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(BaseForest, Classifier):
    """The mean of the probabilities of many randomised CART classifiers.

    The forest is the same for a `random_state` on any device and number of threads.

    Parameters
    ----------
    {forest}
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits reduce. The last two are the same.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        How many features each node draws at random; a float is a fraction.
    class_weight : dict, "balanced", "balanced_subsample" or None, default=None
        A weight for each label, which multiplies `sample_weight`. The names give weights in inverse
        proportion to the number of rows whose weight is not 0: in all, or in each bootstrap.
    {cart}
    {min_samples_split}
    {settings}

    Attributes
    ----------
    {classes}
    {trees}
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The probabilities behind it.
    {attributes}

    Examples
    --------
    >>> from histree import RandomForestClassifier
    >>> from sklearn.datasets import load_iris
    >>> model = RandomForestClassifier(oob_score=True, random_state=0)
    >>> model.fit(*load_iris(return_X_y=True)).oob_score_ > 0.9
    True
    """

    max_features: float | str | None = "sqrt"
    class_weight: Mapping[Any, float] | str | None = None


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestRegressor(BaseForest, Regressor):
    """The mean of the predictions of many randomised CART regressors.

    The forest is the same for a `random_state` on any device and number of threads.

    Parameters
    ----------
    {forest}
    criterion : {"squared_error", "friedman_mse"}, default="squared_error"
        The impurity that splits reduce. The two are the same.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        How many features each node draws at random; a float is a fraction.
    {cart}
    {min_samples_split}
    {settings}

    Attributes
    ----------
    {trees}
    oob_prediction_ : ndarray of shape (n_samples,)
        The predictions behind it.
    {attributes}
    """

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0
