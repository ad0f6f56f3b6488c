"""Random forests of CART trees."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from histree import parameters
from histree.data.arrays import to_host
from histree.data.examples import Examples
from histree.data.lazy import is_collection
from histree.estimators.averaging import Averaging
from histree.estimators.cart import CartSettings, DecisionTreeClassifier, DecisionTreeRegressor
from histree.estimators.docs import with_shared_docs
from histree.estimators.on_cluster import fit_forest
from histree.estimators.out_of_bag import check_same_rows, score_out_of_bag
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.saving import Saving
from histree.estimators.single_tree import BaseTree
from histree.growing.task import Task
from histree.training.bootstrap import MAX_RATE, ForestTasks
from histree.training.fallback import read_input
from histree_kernels.records import Array, Sample


@dataclass(kw_only=True, repr=False, eq=False)
class BaseForest(CartSettings, Averaging, Saving):
    """The base of the estimators that average many trees."""

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    warm_start: bool = False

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
        if is_collection(X):
            fit_forest(self, (X, y, sample_weight), n_trees)
            return self

        def read(X: Any, y: Any, weights: Any) -> tuple[Examples, Task]:
            rows = X, y, weights
            examples = self._read_again(rows, earlier) if is_warm else self._read(*rows)
            task = self._task(examples)
            return examples, task._replace(sample=Sample(*map(to_host, task.sample)))

        examples, task = read_input(read, (X, y, sample_weight), self.device)
        rate = self._bootstrap_rate(len(task.sample.rows))
        if kept:
            self._check_warm_start(n_trees)
            if self.oob_score:
                check_same_rows(kept, self._draws(kept, task, rate))
        added = self._new_trees(len(kept), n_trees)
        tasks = self._draws(added, task, rate)
        trees, device = self._grow(tasks) if added else ([], earlier["device_"])
        by_class = self._class_weights(examples)
        for model, tree in zip(added, trees, strict=True):
            model._hold(tree, examples, task, device, by_class)
        models, out_of_bag = kept + added, {}
        if self.oob_score:
            out_of_bag = score_out_of_bag(
                [model.tree_ for model in models],
                self._draws(models, task, rate),
                examples.on_host(),
                self.oob_score if callable(self.oob_score) else None,
                parameters.job_count(self.n_jobs),
            )
        self._set_fitted(
            examples.schema, examples.classes, estimators_=models, device_=device, **out_of_bag
        )
        return self

    def _read_again(self, rows: tuple[Any, Any, Any], earlier: Mapping[str, Any]) -> Examples:
        classes = earlier.get("classes_")
        examples = self._read_more(*rows, earlier["_schema"], classes)
        if classes is not None and examples.y.max() == len(classes):
            raise ValueError("With warm_start, y may have only the classes of the first fit.")
        return examples

    def _check_warm_start(self, n_trees: int) -> None:
        n_kept = len(self._trees())
        for name in "missing", "categorical_features":
            first = getattr(self.estimators_[0], name)
            if not np.array_equal(first, getattr(self, name)):
                raise ValueError(
                    f"With warm_start, {name} must stay {first!r}, as in the first fit."
                )
        if n_trees == n_kept:
            warnings.warn(
                "With warm_start, a fit adds no trees unless n_estimators is raised.", stacklevel=3
            )

    def _draws(self, models: list[BaseTree], task: Task, rate: float | None) -> ForestTasks:
        keys = [model._key(draws=True) for model in models]
        return ForestTasks(task, keys, rate, self._balances_bootstraps())

    def _class_weight(self) -> Any:
        weight = super()._class_weight()
        if not isinstance(weight, str):
            return weight
        by_name = {"balanced": False, "balanced_subsample": self.bootstrap}
        return None if parameters.option("class_weight", weight, by_name) else "balanced"

    def _balances_bootstraps(self) -> bool:
        return getattr(self, "class_weight", None) == "balanced_subsample"

    def _new_trees(self, start: int, stop: int) -> list[BaseTree]:
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=stop)
        return [self._new_tree(int(seed)) for seed in seeds[start:]]

    def _new_tree(self, seed: int) -> BaseTree:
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
