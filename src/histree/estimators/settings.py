"""The parameters that estimators share, and the Task that they make of some rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from histree import parameters
from histree.data.arrays import namespace_of
from histree.data.examples import Examples, rows_with_a_value
from histree.data.features import FROM_DTYPE
from histree.data.outputs import class_counts, count_columns, count_labels
from histree.data.unknown import ACTIONS, UnknownPolicy
from histree.data.weights import count_classes, make_sample, times_class_weights, weigh_classes
from histree.estimators.costs import with_weighing
from histree.growing.bootstrap import joined_limbs, sum_weights
from histree.growing.costs import altered
from histree.growing.task import Task, sample_on_host
from histree.pruning.weakest_links import weakest_links
from histree.training.trainer import Resources
from histree.tree.structure import Tree
from histree_kernels.criteria import GINI, Criterion
from histree_kernels.records import (
    FRACTIONAL,
    RANDOM,
    UNLIMITED,
    Array,
    Sample,
    SplitParams,
)


@dataclass(kw_only=True, repr=False, eq=False)
class Settings(BaseEstimator):
    """The parameters that every estimator has."""

    random_state: int | np.random.RandomState | None = None
    handle_unknown: str = "missing"
    n_jobs: int | None = None
    device: str = "auto"
    verbose: int = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _unknown_policy(self, sample_weight: Any = None) -> UnknownPolicy:
        action = parameters.option("handle_unknown", self.handle_unknown, ACTIONS)
        return UnknownPolicy(action, sample_weight)

    def _resources(self) -> Resources:
        verbose = parameters.integer("verbose", self.verbose, 0)
        return Resources(self.device, parameters.job_count(self.n_jobs), verbose)


@dataclass(kw_only=True, repr=False, eq=False)
class TaskSettings(Settings):
    """The parameters by which rows are read and weighed. A subclass makes a Task of them."""

    categorical_features: Any = FROM_DTYPE
    max_bins: int = 255

    _takes_sparse: ClassVar[bool] = False
    _takes_several_outputs: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.target_tags.multi_output = self._takes_several_outputs
        return tags

    @property
    def _drops_blank_rows(self) -> bool:
        """Whether the rows that lack every feature are left out."""
        return getattr(self, "missing", None) == "surrogate"

    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def _class_weights(self, examples: Examples, rows: Array | None = None) -> Array | None:
        class_weight = self._class_weight()
        if class_weight is None or examples.classes is None:
            return None
        labels = examples.y
        weights = examples.weights
        if rows is not None:  # then all are on the host
            labels = labels[rows]
            weights = None if weights is None else weights[rows]
        sizes = count_classes(labels, weights, count_labels(examples.classes))
        return weigh_classes(class_weight, examples.classes, sizes, is_part=rows is not None)

    def _task(self, examples: Examples, rows: Array | None = None) -> Task:
        """Return the task of a fit on some of the rows, by default all."""
        y = examples.y
        weights = times_class_weights(examples.weights, self._class_weights(examples, rows), y)
        if self._drops_blank_rows and not examples.table.is_sparse:
            rows = rows_with_a_value(examples.table, rows)
        task = self._task_of(examples, *make_sample(y, weights, rows))
        task = with_weighing(self, examples, task, partial(_class_totals, task))
        if task.weighing is None:
            return task
        return task._replace(sample=altered(task.sample, task.weighing))

    def _task_of(self, examples: Examples, sample: Sample, weight_unit: float) -> Task:
        raise NotImplementedError

    def _check_for_cluster(self) -> None:
        """Refuse the parameters that need the rows in this process."""


@dataclass(kw_only=True, repr=False, eq=False)
class TreeSettings(TaskSettings):
    """The parameters of one tree. A subclass says which algorithm it is."""

    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    min_impurity_split: float = 0.0
    ccp_alpha: float = 0.0

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        """Set what the subclass's own parameters decide."""
        raise NotImplementedError

    def _cut_back(self, trees: list[Tree], criterion: Criterion) -> list[Tree]:
        """Prune trees by `ccp_alpha`."""
        if not self.ccp_alpha:
            return trees
        return [weakest_links(tree, criterion, False).pruned(self.ccp_alpha) for tree in trees]

    def _task_of(self, examples: Examples, sample: Sample, weight_unit: float) -> Task:
        table = examples.table
        classes = examples.classes
        limits = self._limits(len(sample.rows), table.n_features)
        n_leaves = self.max_leaf_nodes
        if n_leaves is not None:
            n_leaves = parameters.integer("max_leaf_nodes", n_leaves, 2)
        leaf_share = parameters.real("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0.5)
        decrease = parameters.real("min_impurity_decrease", self.min_impurity_decrease)
        task = Task(
            table,
            sample,
            limits._replace(
                n_classes=count_labels(classes),
                n_outputs=count_columns(examples.y),
                weight_unit=weight_unit,
            ),
            max_bins=parameters.integer("max_bins", self.max_bins, 2, 255),
            min_weight_fraction_leaf=leaf_share,
            min_impurity_decrease=decrease,
            max_leaf_nodes=n_leaves,
            tie_order=examples.tie_order(),
            class_counts=class_counts(classes),
            has_weights=len(sample.weights) > 1,  # on Dask, one stands for equal weights
        )
        task = self._with_algorithm(task, examples)
        params, sample = task.params, task.sample
        if params.missing == FRACTIONAL and len(sample.weights) == 0:
            sample = sample._replace(weights=namespace_of(sample.rows).zeros(len(sample.rows)) + 1)
        if params.criterion.is_deviation:  # kernels know a node's variance
            params = params._replace(min_impurity=params.min_impurity**2)
        draws = params.splitter == RANDOM or params.max_features < table.n_features
        return task._replace(
            sample=sample,
            params=params._replace(is_weighted=len(sample.weights) > 0),
            n_categories=examples.schema.count_categories(task.algorithm.cuts_ordered_categories),
            seed=self._seed(draws),
        )

    def _limits(self, n_rows: int, n_features: int) -> SplitParams:
        parameters.real("ccp_alpha", self.ccp_alpha)
        self._unknown_policy()  # so that the fit refuses a bad value, and not the first prediction
        max_depth = UNLIMITED if self.max_depth is None else self.max_depth
        leaf_rows = parameters.row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        split_rows = parameters.row_count("min_samples_split", self.min_samples_split, 2, n_rows)
        return SplitParams(
            criterion=GINI,  # until the subclass sets its own
            n_classes=0,
            max_features=parameters.feature_count(self.max_features, n_features),
            max_depth=parameters.integer("max_depth", max_depth, 1),
            min_split_rows=max(split_rows, 2 * leaf_rows),
            min_leaf_rows=leaf_rows,
            min_impurity=parameters.real("min_impurity_split", self.min_impurity_split),
        )

    def _seed(self, draws: bool) -> int:
        """Return the seed of the random draws. A tree that makes none consumes no randomness."""
        if not draws and isinstance(self.random_state, int | None):
            return 0
        generator = check_random_state(self.random_state)
        return draw_seed(generator) if draws else 0


def _class_totals(task: Task) -> Array:
    return joined_limbs(sum_weights(task.params.n_classes, sample_on_host(task)))


def draw_seed(generator: np.random.RandomState) -> int:
    """Return the seed of one tree's random draws."""
    return int(generator.randint(2**63, dtype=np.int64))
