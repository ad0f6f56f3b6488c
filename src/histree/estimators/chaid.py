"""CHAID: branches of categories that differ significantly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from histree import parameters
from histree.data.examples import Examples
from histree.data.schema import Kind
from histree.data.weights import AtMostOne
from histree.estimators.base import Fit
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.pruning import PruningPlan
from histree.estimators.single_tree import BaseTree
from histree.estimators.training_set import TrainingSet
from histree.growing.algorithms.chaid import Chaid
from histree.growing.category_tables import MOST_COUNTED
from histree.growing.task import Task
from histree.user_warnings import warn
from histree_kernels.cpu.chaid.workspace import LIKELIHOOD_RATIO, PEARSON
from histree_kernels.criteria import GINI, SQUARED_ERROR
from histree_kernels.records import Sample

_TESTS = {"pearson": PEARSON, "likelihood_ratio": LIKELIHOOD_RATIO}


@dataclass(kw_only=True, repr=False, eq=False)
class _BaseChaid(BaseTree):
    """The parameters of both estimators, with SPSS's defaults."""

    alpha_merge: float = 0.05
    alpha_split: float = 0.05
    exhaustive: bool = False
    bonferroni: bool = True
    n_bins: int = 10
    max_depth: int | None = 3
    min_samples_split: float = 100
    min_samples_leaf: float = 50

    max_bins: ClassVar[int] = MOST_COUNTED  # type: ignore[misc]  # no parameter: `n_bins` rules
    _counts_rows: ClassVar[bool] = True

    @property
    def _drops_blank_rows(self) -> bool:
        return True

    def _class_test(self) -> int:
        return PEARSON  # unused for a numeric target, which always takes the F test

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        kinds = [feature.kind for feature in examples.schema.features]
        algorithm = Chaid(
            alpha_merge=parameters.fraction("alpha_merge", self.alpha_merge, 1.0),
            alpha_split=parameters.fraction("alpha_split", self.alpha_split, 1.0),
            is_exhaustive=parameters.flag("exhaustive", self.exhaustive),
            class_test=self._class_test(),
            is_adjusted=parameters.flag("bonferroni", self.bonferroni),
            n_equal_bins=parameters.integer("n_bins", self.n_bins, 2, MOST_COUNTED),
            nominal=tuple(i for i, kind in enumerate(kinds) if kind == Kind.CATEGORY),
        )
        criterion = SQUARED_ERROR if examples.classes is None else GINI
        params = task.params._replace(criterion=criterion)
        return task._replace(params=params).with_algorithm(algorithm)

    def _learn(self, plan: PruningPlan, data: TrainingSet) -> Fit:
        fit = super()._learn(plan, data)
        root = fit.model.tree
        n_rows = root.n_node_samples[0]
        least = max(data.task.params.min_split_rows, 2 * data.task.params.min_leaf_rows)
        if n_rows < least <= root.weighted_n_node_samples[0] / 2:
            warn(
                f"{n_rows:,} rows are too few to split, because min_samples_split and "
                "min_samples_leaf count rows and ignore sample weights. If the weights are "
                "counts, set min_samples_split=2 and min_samples_leaf=1, and limit the size of "
                "the leaves with min_weight_fraction_leaf."
            )
        return fit

    def _task_of(self, examples: Examples, sample: Sample, weight_unit: float) -> Task:
        """Take booleans as ordered categories, since bins of equal weight would lose a rare one."""
        task = super()._task_of(examples, sample, weight_unit)
        is_boolean = np.array([f.kind == Kind.BOOLEAN for f in examples.schema.features])
        if not is_boolean.any():
            return task
        counts = 0 if task.n_categories is None else task.n_categories
        return task._replace(n_categories=np.where(is_boolean, 2, counts))


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class CHAIDClassifier(_BaseChaid, Classifier):
    """A decision tree for classification whose splits are chosen by chi-square tests.

    Kass's CHAID algorithm merges the categories of a feature that do not differ significantly, and
    gives each remaining group a branch. Each node splits on the most significant feature. The
    result is a wide, shallow tree that suits reports and segmentation. The defaults are those of
    SPSS, and suit about 1,000 rows or more.

    Parameters
    ----------
    test : {"pearson", "likelihood_ratio"}, default="pearson"
        Which chi-square statistic to use: Pearson's, or the likelihood ratio (the G-test).
    {class_weight}
    {chaid}

    Attributes
    ----------
    {classes}
    {tree}
    max_bins : int
        Always 255, the upper limit of `n_bins`. It cannot be set on this estimator.
    {attributes}

    See Also
    --------
    CHAIDRegressor : CHAID for a numeric target.
    export_rules : List the segments of a fitted tree, with their sizes and rates.

    Notes
    -----
    In the tests, a sample weight of 3 counts as three rows, so larger weights make every split more
    significant. Scale survey weights to a mean of 1. Class weights are divided by the largest of
    them, so that they never make one row count as several.

    Examples
    --------
    >>> from histree import CHAIDClassifier
    >>> X = [["north"], ["south"], ["east"], ["west"]] * 50
    >>> model = CHAIDClassifier().fit(X, ["yes", "yes", "no", "no"] * 50)
    >>> model.get_n_leaves(), model.tree_.tests(0)[0].significance.statistic
    (2, 200.0)
    """

    test: str = "pearson"
    class_weight: Mapping[Any, float] | str | None = None

    def _class_test(self) -> int:
        return parameters.option("test", self.test, _TESTS)

    def _class_weight(self) -> AtMostOne | None:
        """Let no row count as several, which would make noise significant."""
        return None if self.class_weight is None else AtMostOne(self.class_weight)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class CHAIDRegressor(_BaseChaid, Regressor):
    """A decision tree for regression whose splits are chosen by F tests.

    The CHAID algorithm merges the categories of a feature whose mean targets do not differ
    significantly, and gives each remaining group a branch. Each node splits on the most significant
    feature. The result is a wide, shallow tree that suits reports and segmentation. The defaults
    are those of SPSS, and suit about 1,000 rows or more.

    Parameters
    ----------
    {chaid}

    Attributes
    ----------
    {tree}
    max_bins : int
        Always 255, the upper limit of `n_bins`. It cannot be set on this estimator.
    {attributes}

    See Also
    --------
    CHAIDClassifier : CHAID for class labels.
    export_rules : List the segments of a fitted tree, with their sizes and means.

    Notes
    -----
    In the tests, a sample weight of 3 counts as three rows, so larger weights make every split more
    significant. Scale survey weights to a mean of 1.

    Examples
    --------
    >>> from histree import CHAIDRegressor
    >>> X = [["small"], ["medium"], ["large"]] * 60
    >>> model = CHAIDRegressor().fit(X, [1, 5, 9, 2, 6, 10] * 30)
    >>> model.get_n_leaves(), model.predict([["medium"]]).tolist()
    (3, [5.5])
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on its 200 rows, the defaults allow only 4 leaves
        return tags
