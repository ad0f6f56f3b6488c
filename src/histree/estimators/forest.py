"""Forests of CART trees: what they share, and random forests."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, hstack
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from histree import parameters
from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import is_collection, refuse_collections, refuse_on_cluster
from histree.data.outputs import check_output_count
from histree.estimators import quantiles as leaf_quantiles
from histree.estimators.base import Fit
from histree.estimators.cart import (
    CartSettings,
    ClassWeight,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from histree.estimators.converting import convert_forest_to_sklearn
from histree.estimators.docs import with_shared_docs
from histree.estimators.draw_rates import plan_bootstrap
from histree.estimators.ensemble import TreeEnsemble
from histree.estimators.loading import built_in
from histree.estimators.on_cluster import predict_lazily
from histree.estimators.out_of_bag import check_same_rows, grew_from, score_out_of_bag
from histree.estimators.permutation import permutation_importances
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.samples import record_draws, samples_of, seeds_of
from histree.estimators.single_tree import BaseTree, fit_of_tree
from histree.estimators.training_set import TrainingSet
from histree.growing.bootstrap import Bootstrap, ForestTasks
from histree.model.draws import Draws
from histree.model.members import mark_of
from histree.storage.models import Family
from histree.training.trainer import Trainer
from histree.tree.structure import Tree
from histree.user_warnings import warn
from histree_kernels.records import Array

# The options that need the rows in this process, and what to do on a cluster.
_NOT_ON_CLUSTER = {
    "oob_score": "Score on validation rows instead, or fit on data in memory.",
    "oob_importances": "Turn it off, or fit on data in memory.",
    "keep_targets": "To use predict_quantiles, fit on data in memory.",
    "warm_start": "Set warm_start=False, and fit all the trees at once.",
}
_OF_ONE_TREE = "pruning", "cost_matrix", "class_prior"  # parameters that a forest lacks


@dataclass(kw_only=True, repr=False, eq=False)
class BaseForest(CartSettings, TreeEnsemble):
    """The base of the estimators that average many trees."""

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    oob_importances: bool = False
    warm_start: bool = False

    _family: ClassVar[Family] = Family.FOREST

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the forest from training data.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The training rows. Columns may hold numbers, text, categories, dates or times. NaN and
            null are missing values; infinity is an ordinary value. A Dask array or DataFrame is
            fitted on the current ``distributed.Client``.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels of any hashable type, or finite numbers for regression.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Weights must not be negative, and a row of weight 0 is left
            out. With `bootstrap`, they set each row's chance of being sampled.

        Returns
        -------
        self
            The fitted estimator.
        """
        earlier = vars(self)  # read once, since a fit in another thread would replace it
        is_warm = parameters.flag("warm_start", self.warm_start) and "estimators_" in earlier
        kept = list(earlier["estimators_"]) if is_warm else []
        n_trees = parameters.integer("n_estimators", self.n_estimators, max(len(kept), 1))
        for name, advice in _NOT_ON_CLUSTER.items():
            if is_collection(X) and getattr(self, name, False):
                refuse_on_cluster(name, advice)
        self._check_options()
        # Only its columns and classes are wanted, and `estimators_` may have been emptied.
        model = (
            replace(earlier["_model"], trees=(), classes=earlier.get("classes_"))
            if is_warm
            else None
        )
        learn = partial(self._learn, kept, n_trees, earlier)
        return self._fit(self, Inputs(X, y, sample_weight), learn, model)

    def apply(self, X: ArrayLike) -> Array:
        """Return the number of the leaf that each row ends up in, for every tree.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
            Column i holds node numbers of ``estimators_[i].tree_``.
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
            1 where a row passes through a node. The columns are the nodes of all the trees, one
            tree after another.
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            Tree i has the columns ``n_nodes_ptr[i]:n_nodes_ptr[i + 1]``.
        """
        refuse_collections("decision_path", X)
        predictor = self._predictor()
        trees = predictor.model.trees
        with working_beside(X):
            leaves = map(to_host, predictor.leaves(predictor.read(X)))
            paths = list(map(Tree._paths_to, trees, leaves))
        return hstack(paths, "csr"), np.cumsum([0, *(tree.node_count for tree in trees)])

    def to_sklearn(self, X: ArrayLike | None = None) -> Any:
        """Convert the forest to a fitted scikit-learn estimator, for tools that need one.

        All features must be numbers or booleans. scikit-learn rounds its input to float32, so a
        value very close to a threshold may take another branch there. Rows of float32 values with
        none missing reach the same leaves in both models.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features), default=None
            Rows on which to check that this rounding changes nothing, usually the training rows.
            Without them only the thresholds are checked, which can miss some differences.

        Returns
        -------
        estimator
            An independent copy, as scikit-learn's random forest or, with ``splitter="random"``, its
            extra trees. It has no out-of-bag results and no ``estimators_samples_``.

        Warns
        -----
        UserWarning
            In the same cases as a single tree's ``to_sklearn``. Also if y was categorical and its
            categories were not in the order of ``classes_``, because scikit-learn then breaks ties
            between classes differently.
        """
        # Another thread's fit cannot change a copy.
        return convert_forest_to_sklearn(copy.copy(self), X)

    @property
    def feature_importances_(self) -> Array:
        """The trees' feature importances, averaged over the trees that have at least one split."""
        totals: Array = np.sum(
            [tree.compute_feature_importances() for tree in self._fitted_model().trees], axis=0
        )
        return totals / totals.sum() if totals.any() else totals

    @property
    def estimator(self) -> BaseTree:
        """An unfitted tree of the kind that the forest grows, without the forest's parameters."""
        kind = DecisionTreeClassifier if is_classifier(self) else DecisionTreeRegressor
        return kind(splitter=self.splitter)

    @property
    def estimator_(self) -> BaseTree:
        """An unfitted tree of the kind that the forest grew. Before fitting, use `estimator`."""
        self._check_fitted()
        return self.estimator

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each tree, the indices of the rows in its bootstrap sample, sorted and with repeats.

        They are recomputed each time that you read this attribute. Without `bootstrap`, each tree
        lists every row once. If they cannot be recomputed, AttributeError says why.
        """
        self._check_fitted()
        state = vars(self)
        return samples_of(state["estimators_"], state.get("_draws_"), state["device_"])

    def _learn(
        self, kept: list[BaseTree], n_trees: int, earlier: Mapping[str, Any], data: TrainingSet
    ) -> Fit:
        """Add trees to those of a warm start, whose attributes were `earlier`, and score them."""
        device = earlier.get("device_")
        n_outputs = data.task.params.n_outputs
        if kept:
            check_output_count(n_outputs, earlier["n_outputs_"])
        if n_outputs > 1 and getattr(self, "keep_targets", False):
            raise ValueError(f"keep_targets supports only one output, but y has {n_outputs:,}.")
        with data.trainer(self._resources()) as trainer:
            bootstrap = self._plan_bootstrap(data, trainer)
            if kept:
                self._check_warm_start(n_trees)
            if kept and (wanted := self._out_of_bag_option()):
                tasks = _tasks_of(kept, data, bootstrap)
                check_same_rows([member.tree_ for member in kept], tasks, wanted)
            added = self._new_members(len(kept), n_trees)
            grown = trainer.grow_forest(bootstrap._replace(seeds=seeds_of(added))) if added else []
        if added:
            device = trainer.device
            trees = self._cut_back(grown, data.task.params.criterion)
            for member, tree in zip(added, trees, strict=True):
                own, own_attributes = fit_of_tree(data, tree, device)
                has_weights = own.has_weights or bootstrap.balances
                member._set_fitted(replace(own, has_weights=has_weights), own_attributes)
        members = kept + added
        draws = record_draws(data, trainer.n_rows, bootstrap)
        if draws is not None:
            known = _drawn_alike(kept, earlier.get("_draws_"), draws, data, bootstrap) + added
            draws = draws._replace(marks=tuple(map(mark_of, known)))
        # Private names end in "_" too, so that the next fit drops them.
        attributes = {"estimators_": members, "device_": device, "_draws_": draws}
        model = data.model_of([member.tree_ for member in members])
        model = replace(model, has_weights=any(member._model.has_weights for member in members))
        return Fit(model, attributes | self._learn_from_rows(members, data, bootstrap))

    def _learn_from_rows(
        self, members: list[BaseTree], data: TrainingSet, bootstrap: Bootstrap
    ) -> dict[str, Any]:
        """Return the optional attributes, for which the rows go down the finished trees."""
        keeps_targets = getattr(self, "keep_targets", False)
        if not (keeps_targets or self._out_of_bag_option()):
            return {}
        examples = data.examples.on_host()
        n_jobs = parameters.job_count(self.n_jobs)
        trees = [member.tree_ for member in members]
        attributes: dict[str, Any] = {}
        if self.oob_score:
            metric = self.oob_score if callable(self.oob_score) else None
            tasks = _tasks_of(members, data, bootstrap)
            attributes |= score_out_of_bag(trees, tasks, examples, metric, n_jobs)
        if self.oob_importances:
            tasks = _tasks_of(members, data, bootstrap)
            attributes |= permutation_importances(trees, tasks, examples, n_jobs)
        if keeps_targets:
            attributes["_leaf_targets_"] = leaf_quantiles.keep_targets(members, examples, n_jobs)
        return attributes

    def _out_of_bag_option(self) -> str | None:
        """Return the name of an option that is set, and needs the rows that trees left out."""
        return next((n for n in ("oob_score", "oob_importances") if getattr(self, n)), None)

    def _check_options(self) -> None:
        if not callable(self.oob_score):
            parameters.flag("oob_score", self.oob_score)
        parameters.flag("oob_importances", self.oob_importances)
        parameters.flag("keep_targets", getattr(self, "keep_targets", False))
        needs_draws = self._out_of_bag_option() or self.max_samples is not None
        if not parameters.flag("bootstrap", self.bootstrap) and needs_draws:
            raise ValueError("oob_score, oob_importances and max_samples need bootstrap=True.")

    def _check_warm_start(self, n_trees: int) -> None:
        n_kept = len(self)
        for name in "missing", "categorical_features", "monotonic_cst":
            first = getattr(self.estimators_[0], name)
            if not np.array_equal(first, getattr(self, name)):
                raise ValueError(
                    f"With warm_start, {name} must stay {first!r}, as in the first fit."
                )
        if n_trees == n_kept:
            warn("With warm_start, a fit adds no trees unless n_estimators is raised.")

    def _plan_bootstrap(self, data: TrainingSet, trainer: Trainer) -> Bootstrap:
        """Return how the trees draw their rows, with no seeds yet."""
        if not self.bootstrap:
            return Bootstrap(())
        class_weight = getattr(self, "class_weight", None)
        # No one rate for each class could even out the classes of several outputs.
        is_balanced = class_weight == "balanced" and data.task.params.n_outputs == 1
        balancing = data.class_weights if is_balanced else None
        bootstrap = plan_bootstrap(trainer, self.max_samples, balancing)
        return bootstrap._replace(balances=class_weight == "balanced_subsample")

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
        tree = self.estimator
        shared = {name: getattr(self, name) for name in vars(tree) if name not in _OF_ONE_TREE}
        tree.__dict__.update(shared, random_state=seed, verbose=0)
        if "class_weight" in shared:  # a bootstrap's counts have the classes' weights in them
            tree.__dict__.update(class_weight=None if self.bootstrap else self._class_weight())
        return tree


def _tasks_of(members: list[BaseTree], data: TrainingSet, bootstrap: Bootstrap) -> ForestTasks:
    return ForestTasks(data.task, bootstrap._replace(seeds=seeds_of(members)))


def _drawn_alike(
    kept: list[BaseTree], old: Draws | None, new: Draws, data: TrainingSet, bootstrap: Bootstrap
) -> list[BaseTree]:
    """Return the members of a warm start whose rows the record of the new fit still tells."""
    if not kept or old is None or not old.is_like(new):
        return []
    marks = set(old.marks)
    known = [member for member in kept if mark_of(member) in marks]
    # They all grew from one table, so one of them tells whether it is this one.
    is_same = known and grew_from(known[0].tree_, _tasks_of(known[:1], data, bootstrap)[0])
    return known if is_same else []


@dataclass(kw_only=True, repr=False, eq=False)
class ForestClassifier(BaseForest, Classifier):
    """The base of the forests that predict classes."""

    max_features: float | str | None = "sqrt"
    class_weight: ClassWeight = None


@dataclass(kw_only=True, repr=False, eq=False)
class ForestRegressor(BaseForest, Regressor):
    """The base of the forests that predict quantities."""

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0
    poisson_shrink: float | None = None
    keep_targets: bool = False

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> Array:
        """Predict quantiles of each row's target, for example to make prediction intervals.

        The forest must have been fitted with ``keep_targets=True``. Fully grown trees often give
        intervals that are too narrow, so check them on validation rows, and raise
        `min_samples_leaf` if they are.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            As for `predict`, except that Dask collections are not supported.
        quantiles : float or sequence of float
            The quantiles to predict, from 0 to 1, in any order. 0.5 is the median.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_quantiles)
            The first shape if `quantiles` is one number. Every value is one of the training
            targets.

        Notes
        -----
        This is Meinshausen's quantile regression forest. Each tree divides one vote among the
        training rows that share the row's leaf, in proportion to their sample weights. Quantile q
        is the smallest target at which the cumulative vote reaches the fraction q.

        Examples
        --------
        >>> from histree import RandomForestRegressor
        >>> X, y = [[0]] * 5 + [[1]] * 5, [1, 2, 3, 4, 5, 10, 20, 30, 40, 50]
        >>> model = RandomForestRegressor(bootstrap=False, keep_targets=True).fit(X, y)
        >>> model.predict_quantiles([[0], [1]], [0.1, 0.5, 0.9]).tolist()
        [[1.0, 3.0, 5.0], [10.0, 30.0, 50.0]]
        """
        refuse_collections("predict_quantiles", X)
        return leaf_quantiles.predict_quantiles(copy.copy(self), X, quantiles)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(ForestClassifier):
    """A random forest for classification: the average of many randomised decision trees.

    Each tree is grown on a bootstrap sample of the rows, and each split chooses among a random
    sample of the features. The forest averages the trees' class probabilities, which overfits far
    less than one tree does. A given `random_state` produces the same forest on any device and with
    any number of threads.

    Parameters
    ----------
    {random_forest}
    {forest_classifier}

    Attributes
    ----------
    {forest_classifier_attributes}

    See Also
    --------
    ExtraTreesClassifier : A forest whose trees split at random thresholds.
    HistGradientBoostingClassifier : Boosted trees, which usually predict better on large data.
    DecisionTreeClassifier : A single tree, which is easier to read.

    Examples
    --------
    >>> from histree import RandomForestClassifier
    >>> from sklearn.datasets import load_iris
    >>> model = RandomForestClassifier(oob_score=True, random_state=0)
    >>> model.fit(*load_iris(return_X_y=True)).oob_score_ > 0.9
    True
    """


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestRegressor(ForestRegressor):
    """A random forest for regression: the average of many randomised decision trees.

    Each tree is grown on a bootstrap sample of the rows. The forest averages the trees'
    predictions, which overfits far less than one tree does. A given `random_state` produces the
    same forest on any device and with any number of threads.

    Parameters
    ----------
    {random_forest}
    {forest_regressor}

    Attributes
    ----------
    {forest_regressor_attributes}

    See Also
    --------
    ExtraTreesRegressor : A forest whose trees split at random thresholds.
    HistGradientBoostingRegressor : Boosted trees, which usually predict better on large data.
    DecisionTreeRegressor : A single tree, which is easier to read.

    Examples
    --------
    >>> from histree import RandomForestRegressor
    >>> X, y = [[0], [1], [4], [5]] * 20, [1, 1, 8, 8] * 20
    >>> model = RandomForestRegressor(random_state=0).fit(X, y)
    >>> model.predict([[0.5], [4.5]]).round(1).tolist()
    [1.0, 8.0]
    """
