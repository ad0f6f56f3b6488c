"""CART: binary splits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from histree import parameters
from histree.data.arrays import beside, to_host
from histree.data.examples import Examples
from histree.data.lazy import refuse_on_cluster
from histree.data.outputs import exact_offsets
from histree.estimators.constraints import read_directions
from histree.estimators.costs import ByClass
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.settings import TreeSettings
from histree.estimators.single_tree import BaseTree
from histree.growing.algorithms.cart import Cart
from histree.growing.task import Task, shifted_targets
from histree_kernels.records import BEST, HIST, LEARN, SUBSET

ClassWeight: TypeAlias = Mapping[Any, float] | list[Mapping[Any, float]] | str | None


@dataclass(kw_only=True, repr=False, eq=False)
class CartSettings(TreeSettings):
    """The parameters of CART."""

    criterion: str = "gini"
    splitter: str = "best"
    missing: str = "learn"
    categorical_split: str = "subset"
    pool_rare_levels: bool = True
    monotonic_cst: Any = None

    _takes_sparse: ClassVar[bool] = True
    _takes_several_outputs: ClassVar[bool] = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = True
        tags.target_tags.positive_only = self.criterion == "poisson"
        return tags

    def _check_for_cluster(self) -> None:
        if self.splitter in ("hist", "random"):
            refuse_on_cluster(f"splitter={self.splitter!r}", "Use splitter='best'.")
        if self.criterion == "absolute_error":
            refuse_on_cluster(
                "criterion='absolute_error'", "Use another criterion, or fit on data in memory."
            )

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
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
        directions = read_directions(self.monotonic_cst, examples.schema, params)
        task = task._replace(params=params, directions=directions if directions.any() else None)
        self._refuse_combinations(task)
        if params.criterion.is_rate:
            task = self._with_rates(task, examples)
        elif params.criterion.is_regression and params.n_outputs > 1:
            offsets = exact_offsets(examples.y)
            if offsets.any():
                task = task._replace(sample=shifted_targets(task.sample, -offsets), offsets=offsets)
        return task.with_algorithm(Cart())

    def _refuse_combinations(self, task: Task) -> None:
        params = task.params
        needs_learn = {
            f"splitter={self.splitter!r}": params.splitter != BEST,
            "monotonic_cst": task.directions is not None,
            "criterion='absolute_error'": params.criterion.is_median,
            "A sparse X": task.table.is_sparse,
        }
        for what, is_used in needs_learn.items():
            if is_used and params.missing != LEARN:
                raise ValueError(f"{what} needs missing='learn'.")
        if task.table.is_sparse and params.splitter == HIST:
            raise ValueError(
                "splitter='hist' is not supported with a sparse X; use splitter='best' or 'random'."
            )
        if getattr(self, "poisson_shrink", None) is not None and not params.criterion.is_rate:
            raise ValueError("poisson_shrink needs criterion='poisson'.")

    def _with_rates(self, task: Task, examples: Examples) -> Task:
        y = examples.y
        lowest = float(y.min())
        if lowest < 0:
            raise ValueError(
                f"criterion='poisson' takes counts or rates, but y has the negative value {lowest}."
            )
        if examples.weights is not None:
            y = y[beside(examples.weights > 0, y)]
        if not to_host(y.max(axis=0)).all():
            raise ValueError(
                "criterion='poisson' needs at least one positive value in each output of y, among "
                "the rows whose weight is not 0."
            )
        shrink = getattr(self, "poisson_shrink", None)
        if shrink is not None:
            return task._replace(shrink=parameters.positive("poisson_shrink", shrink))
        return task._replace(params=task.params._replace(needs_events=True))


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeClassifier(CartSettings, BaseTree, Classifier):
    """A decision tree for classification, grown by the CART algorithm.

    Each split divides the rows in two. By default it is exactly the best split that trying every
    threshold would find. Text columns, categories and missing values need no preprocessing.

    With the default settings the tree grows until its leaves are pure, which usually overfits. Set
    `pruning`, or a limit such as `max_depth` or `min_samples_leaf`.

    Parameters
    ----------
    {class_criteria}
    {cart}
    {pruning}
    {class_weight}
        {class_weight_of_outputs}
    {cost_matrix}
    {class_prior}
    {min_samples_split}
    {max_features}
    {settings}

    Attributes
    ----------
    {classes}
    {tree}
    {attributes}

    See Also
    --------
    DecisionTreeRegressor : The same tree for a numeric target.
    RandomForestClassifier : Many such trees averaged, which usually predicts better.
    C45Classifier : A tree with one branch for each category.
    export_text : Print a fitted tree.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4], [5]], ["no", "no", "yes", "yes"])
    >>> model.predict([[2], [3]]).tolist()
    ['no', 'yes']
    """

    class_weight: ClassWeight = None
    cost_matrix: ByClass = None
    class_prior: ByClass = None


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeRegressor(CartSettings, BaseTree, Regressor):
    """A decision tree for regression, grown by the CART algorithm.

    Each split divides the rows in two. By default it is exactly the best split that trying every
    threshold would find. Text columns, categories and missing values need no preprocessing.

    With the default settings the tree grows until it fits the training rows as closely as it can,
    which usually overfits. Set `pruning`, or a limit such as `max_depth` or `min_samples_leaf`.

    Parameters
    ----------
    {target_criteria}
    {cart}
    {pruning}
    {min_samples_split}
    {max_features}
    {settings}

    Attributes
    ----------
    {tree}
    {attributes}

    See Also
    --------
    DecisionTreeClassifier : The same tree for class labels.
    RandomForestRegressor : Many such trees averaged, which usually predicts better.
    export_text : Print a fitted tree.

    Examples
    --------
    >>> from histree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[0], [1], [4], [5]], [1, 2, 7, 9])
    >>> model.predict([[2], [3]]).tolist()
    [1.5, 8.0]
    """

    criterion: str = "squared_error"
    poisson_shrink: float | None = None
