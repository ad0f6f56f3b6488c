"""CART: binary splits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from histree import parameters
from histree.data.examples import Examples
from histree.data.lazy import refuse_on_cluster
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.settings import TreeSettings
from histree.estimators.single_tree import BaseTree
from histree.growing.algorithms.cart import Cart
from histree.growing.task import Task
from histree_kernels.records import BEST, LEARN, SUBSET


@dataclass(kw_only=True, repr=False, eq=False)
class CartSettings(TreeSettings):
    """The parameters of CART."""

    criterion: str = "gini"
    splitter: str = "best"
    missing: str = "learn"
    categorical_split: str = "subset"
    pool_rare_levels: bool = True
    monotonic_cst: None = None

    def _check_for_cluster(self) -> None:
        if self.splitter in ("hist", "random"):
            refuse_on_cluster(f"splitter={self.splitter!r}", "Use splitter='best'.")

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        if self.monotonic_cst is not None:
            raise ValueError("monotonic_cst is not supported; leave it at None.")
        criteria = (
            parameters.CLASS_CRITERIA if task.params.n_classes else parameters.TARGET_CRITERIA
        )
        params = task.params._replace(
            criterion=parameters.option("criterion", self.criterion, criteria),
            splitter=parameters.option("splitter", self.splitter, parameters.SPLITTERS),
            missing=parameters.option("missing", self.missing, parameters.MISSING),
            category_split=parameters.option(
                "categorical_split", self.categorical_split, parameters.CATEGORY_SPLITS
            ),
        )
        charges = parameters.flag("pool_rare_levels", self.pool_rare_levels)
        has_categories = examples.schema.count_categories(Cart.cuts_ordered_categories) is not None
        params = params._replace(
            charges_subsets=charges and has_categories and params.category_split == SUBSET
        )
        if params.splitter != BEST and params.missing != LEARN:
            raise ValueError(f"splitter={self.splitter!r} needs missing='learn'.")
        return task._replace(params=params).with_algorithm(Cart())


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeClassifier(CartSettings, BaseTree, Classifier):
    """A CART classifier: the tree that a search of every threshold would grow.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits reduce. The last two are the same.
    {cart}
    {pruning}
    {class_weight}
    {min_samples_split}
    {max_features}
    {settings}

    Attributes
    ----------
    {classes}
    {tree}
    {attributes}

    Examples
    --------
    >>> from histree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4], [5]], ["no", "no", "yes", "yes"])
    >>> model.predict([[2], [3]]).tolist()
    ['no', 'yes']
    """

    class_weight: Mapping[Any, float] | str | None = None


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeRegressor(CartSettings, BaseTree, Regressor):
    """A CART regressor: the tree that a search of every threshold would grow.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse"}, default="squared_error"
        The impurity that splits reduce. The two are the same.
    {cart}
    {pruning}
    {min_samples_split}
    {max_features}
    {settings}

    Attributes
    ----------
    {tree}
    {attributes}

    Examples
    --------
    >>> from histree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[0], [1], [4], [5]], [1, 2, 7, 9])
    >>> model.predict([[2], [3]]).tolist()
    [1.5, 8.0]
    """

    criterion: str = "squared_error"
