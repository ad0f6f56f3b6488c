"""Random forests of CART trees."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, hstack
from sklearn.base import is_classifier
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from histree import parameters
from histree.cluster.collection import is_collection, refuse_collections
from histree.data.arrays import to_host, working_beside
from histree.data.examples import Examples
from histree.dispatch.devices import apply_tree, mean_values
from histree.dispatch.fitting import read_input
from histree.estimators.base import BaseTree
from histree.estimators.cart import CartSettings, DecisionTreeClassifier, DecisionTreeRegressor
from histree.estimators.docs import with_shared_docs
from histree.estimators.fitted import Classifier, Regressor
from histree.estimators.keeping import Saving
from histree.estimators.on_cluster import fit_forest, predict_lazily
from histree.growing.bootstrap import MAX_RATE, ForestTasks
from histree.growing.task import Task
from histree.tree.grove import cached_grove, grove_of
from histree.tree.paths import paths_to
from histree.tree.structure import Tree
from histree_kernels.records import Array, Sample


@dataclass(kw_only=True, repr=False, eq=False)
class BaseForest(CartSettings, Saving):
    """The base of the estimators that average many trees."""

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    warm_start: bool = False

    if TYPE_CHECKING:
        estimators_: list[BaseTree] = field(init=False)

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
        is_warm = parameters.flag("warm_start", self.warm_start) and "estimators_" in vars(self)
        kept = self.estimators_ if is_warm else []
        n_trees = parameters.integer("n_estimators", self.n_estimators, max(len(kept), 1))
        if is_collection(X):
            fit_forest(self, (X, y, sample_weight), n_trees)
            return self

        def read(X: Any, y: Any, weights: Any) -> tuple[Examples, Task]:
            examples = self._read_again(X, y, weights) if is_warm else self._read(X, y, weights)
            task = self._task(examples)
            return examples, task._replace(sample=Sample(*map(to_host, task.sample)))

        examples, task = read_input(read, (X, y, sample_weight), self.device)
        rate = self._bootstrap_rate(len(task.sample.rows))
        if kept:
            self._check_warm_start(kept, task, rate)
        added, balances = self._new_trees(len(kept), n_trees), self._balances_bootstraps()
        tasks = ForestTasks(task, [model._key(draws=True) for model in added], rate, balances)
        trees, device = self._grow(tasks) if added else ([], vars(self)["device_"])
        by_class = self._class_weights(examples)
        for model, tree in zip(added, trees, strict=True):
            model._hold(tree, examples, task, device, by_class)
        models, out_of_bag = kept + added, {}
        if self.oob_score:
            tasks = ForestTasks(task, [model._key(draws=True) for model in models], rate, False)
            out_of_bag = self._score_out_of_bag(
                [m.tree_ for m in models], tasks, examples.on_host()
            )
        self._set_fitted(
            examples.schema, examples.classes, estimators_=models, device_=device, **out_of_bag
        )
        return self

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
        trees, n_jobs = self._trees(), parameters.job_count(self.n_jobs)
        if is_collection(X):
            return predict_lazily(self, "apply", X, np.intp, np.arange(len(trees)))
        with working_beside(X):
            table = self._read_features(X, self._schema)
            return np.stack([apply_tree(tree, table, n_jobs) for tree in trees], axis=1)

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
        trees, leaves = self._trees(), to_host(self.apply(X))
        paths = [paths_to(tree, leaves[:, i].copy()) for i, tree in enumerate(trees)]
        return hstack(paths, "csr"), np.cumsum([0, *(tree.node_count for tree in trees)])

    def __len__(self) -> int:
        return len(self._trees())

    def __bool__(self) -> bool:  # or `if model` would ask an unfitted one for its length
        return True

    def __getitem__(self, index: Any) -> Any:
        self._check_fitted()
        return self.estimators_[index]

    def __iter__(self) -> Iterator[BaseTree]:
        self._check_fitted()
        return iter(self.estimators_)

    @property
    def feature_importances_(self) -> Array:
        """The mean of the trees' importances, over those that have a split."""
        totals: Array = np.sum(
            [tree.compute_feature_importances() for tree in self._trees()], axis=0
        )
        return totals / totals.sum() if totals.any() else totals

    def _trees(self) -> list[Tree]:
        self._check_fitted()
        return [model.tree_ for model in self.estimators_]

    def _predict_values(self, X: ArrayLike) -> Array:
        grove, n_jobs = cached_grove(self, self._trees()), parameters.job_count(self.n_jobs)
        return mean_values(grove, self._read_features(X, self._schema), n_jobs)

    def _predict_positions(self, X: ArrayLike) -> Array:
        shares = self._predict_values(X)
        return self.estimators_[0].tree_._first_best(shares)

    def _read_again(self, X: Any, y: Any, weights: Any) -> Examples:
        classes = vars(self).get("classes_")
        examples = self._read_more(X, y, weights, self._schema, classes)
        if classes is not None and examples.y.max() == len(classes):
            raise ValueError("With warm_start, y may have only the classes of the first fit.")
        return examples

    def _check_warm_start(self, kept: list[BaseTree], task: Task, rate: float | None) -> None:
        if (missing := getattr(kept[0], "missing", self.missing)) != self.missing:
            raise ValueError(
                f"With warm_start, missing must stay {missing!r}, as in the first fit."
            )
        if not self.oob_score:
            return
        # A higher rate only adds to a draw, so the same number of rows means the same rows.
        draws = ForestTasks(task, [model._key(draws=True) for model in kept], rate, False)
        for model, draw in zip(kept, draws, strict=True):
            if draw.n_entries != model.tree_.n_node_samples[0]:
                raise ValueError(
                    "With warm_start, oob_score needs the rows, bootstrap and max_samples that "
                    "the earlier trees had, to tell which rows they left out."
                )

    def _class_weight(self) -> Any:
        weight = super()._class_weight()
        if isinstance(weight, str) and weight == "balanced_subsample":
            return None if self.bootstrap else "balanced"
        return weight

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

    def _score_out_of_bag(
        self, trees: list[Tree], tasks: ForestTasks, examples: Examples
    ) -> dict[str, Any]:
        table, n_jobs = examples.table, parameters.job_count(self.n_jobs)
        sums, counts = np.zeros((table.n_rows, trees[0].max_n_classes)), np.zeros(table.n_rows)
        for tree, task in zip(trees, tasks, strict=True):
            is_out = np.ones(table.n_rows)
            is_out[task.sample.rows] = 0
            sums += mean_values(grove_of([tree]), table, n_jobs) * is_out[:, None]
            counts += is_out
        is_scored = (counts > 0) & (True if examples.weights is None else examples.weights > 0)
        if not is_scored.any():
            raise ValueError("Every tree drew every row, so there is no out-of-bag score.")
        if n_always_in := np.count_nonzero(counts == 0):
            warnings.warn(
                f"{n_always_in:,} rows were drawn by every tree, so the out-of-bag score leaves "
                "them out, and they are given the mean of all rows. Use more trees.",
                stacklevel=3,
            )
        prior = np.mean([tree.value[0, 0] for tree in trees], axis=0)
        values = np.where(counts[:, None] > 0, sums / np.maximum(counts, 1)[:, None], prior)
        y, metric = examples.y[is_scored], self.oob_score if callable(self.oob_score) else None
        if examples.classes is None:
            score = (metric or r2_score)(y, values[is_scored, 0])
            return {"oob_score_": score, "oob_prediction_": values[:, 0]}
        predicted, classes = trees[0]._first_best(values[is_scored]), examples.classes
        score = metric(classes[y], classes[predicted]) if metric else float(np.mean(y == predicted))
        return {"oob_score_": score, "oob_decision_function_": values}


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(BaseForest, Classifier):
    """The mean of the probabilities of many randomised `DecisionTreeClassifier`s.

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
        proportion to the number of rows: in all, or in each bootstrap.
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
    """The mean of the predictions of many randomised `DecisionTreeRegressor`s.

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
