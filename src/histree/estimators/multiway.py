"""ID3 and C4.5: a branch for each category."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from histree import parameters
from histree.data.examples import Examples
from histree.estimators.costs import ByClass
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.single_tree import BaseTree
from histree.growing.algorithms.base import Algorithm
from histree.growing.algorithms.c45 import C45
from histree.growing.algorithms.id3 import ID3
from histree.growing.task import Task
from histree.pruning import ErrorBased
from histree.pruning.base import Pruner
from histree_kernels.criteria import ENTROPY, STANDARD_DEVIATION, Criterion
from histree_kernels.records import FRACTIONAL, LEARN


def _multiway(task: Task, algorithm: Algorithm, criterion: Criterion, missing: int) -> Task:
    params = task.params._replace(criterion=criterion, missing=missing)
    return task._replace(params=params).with_algorithm(algorithm)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ID3Classifier(BaseTree, Classifier):
    """Quinlan's ID3: split on the feature with the highest information gain.

    A categorical feature gets a branch for each category, and a numeric one a threshold. A branch
    with no rows predicts as its parent does.

    Parameters
    ----------
    min_gain : float, default=0.0
        A node is split only if that gains more than this, in bits.
    missing : {"fractional", "learn"}, default="fractional"
        A row that lacks a split's value goes down every branch, with its weight divided, or down
        the best one.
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
    >>> from histree import ID3Classifier
    >>> model = ID3Classifier().fit([["sun"], ["rain"], ["snow"]], ["walk", "read", "ski"])
    >>> model.get_n_leaves(), model.predict([["snow"]]).tolist()
    (3, ['ski'])
    """

    min_gain: float = 0.0
    missing: str = "fractional"
    class_weight: Mapping[Any, float] | str | None = None

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        missing = parameters.option(
            "missing", self.missing, {"fractional": FRACTIONAL, "learn": LEARN}
        )
        algorithm = ID3(min_gain=parameters.real("min_gain", self.min_gain))
        return _multiway(task, algorithm, ENTROPY, missing)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ID3Regressor(BaseTree, Regressor):
    """ID3 for quantities: split on the feature that most reduces the standard deviation.

    A categorical feature gets a branch for each category, and a numeric one a threshold. A node's
    impurity is its standard deviation.

    Parameters
    ----------
    min_variation : float, default=0.1
        A node is a leaf if its coefficient of variation, the standard deviation over the size of
        the mean, is below this. Use 0 for targets whose zero is arbitrary.
    min_samples_split : int or float, default=4
        The fewest rows that a node needs to be split. A float is a fraction of all rows.
    min_gain : float, default=0.0
        A node is split only if that reduces its standard deviation by more than this.
    missing : {"fractional"}, default="fractional"
        A row that lacks a split's value goes down every branch, with its weight divided.
    {pruning}
    {max_features}
    {settings}

    Attributes
    ----------
    {tree}
    {attributes}

    Examples
    --------
    >>> from histree import ID3Regressor
    >>> model = ID3Regressor().fit([["sun"], ["sun"], ["rain"], ["rain"]], [40, 44, 10, 20])
    >>> model.predict([["sun"]]).tolist()
    [42.0]
    """

    min_variation: float = 0.1
    min_samples_split: float = 4
    min_gain: float = 0.0
    missing: str = "fractional"

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        missing = parameters.option("missing", self.missing, {"fractional": FRACTIONAL})
        algorithm = ID3(
            min_gain=parameters.real("min_gain", self.min_gain),
            min_variation=parameters.real("min_variation", self.min_variation),
        )
        return _multiway(task, algorithm, STANDARD_DEVIATION, missing)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class C45Classifier(BaseTree, Classifier):
    """Quinlan's C4.5, release 8. The defaults give the tree of Weka's J48.

    Of the features whose information gain is at least average, it splits on the one with the
    highest gain ratio. Like J48, it takes weights as numbers of rows, numbers within 1e-6 as equal,
    and cuts only between values that are more than 1e-5 apart: rescale tiny values and weights.

    Parameters
    ----------
    pruning : str, pruner or None, default="error_based"
        None turns pruning off (J48's ``-U``). Any name or object that `DecisionTreeClassifier`
        takes will do; ``ErrorBased(subtree_raising=False)`` is J48's ``-S``.
    confidence : float, default=0.25
        That of the pruner which the name "error_based" stands for (``-C``). Less prunes more.
        It has no effect on any other `pruning`: an ``ErrorBased`` object has its own.
    min_branch_weight : float, default=2.0
        A split needs two branches that weigh this much (``-M``).
    categorical_split : {"multiway", "subset"}, default="multiway"
        A branch for each category, or for each of up to 16 groups of categories whose classes are
        alike, as in C5.0. Groups make smaller trees where a column has many categories.
    missing : {"fractional"}, default="fractional"
        A row that lacks a split's value goes down every branch, with its weight divided.
    {class_weight}
    {cost_matrix}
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
    >>> from histree import C45Classifier
    >>> from sklearn.datasets import load_iris
    >>> C45Classifier().fit(*load_iris(return_X_y=True)).get_n_leaves()
    5
    """

    pruning: Pruner | str | None = "error_based"
    confidence: float = 0.25
    min_branch_weight: float = 2.0
    categorical_split: str = "multiway"
    missing: str = "fractional"
    class_weight: Mapping[Any, float] | str | None = None
    cost_matrix: ByClass = None

    _counts_rows: ClassVar[bool] = True

    def _boosting_step(self) -> float:
        """Halve it for a whole tree. That errs mostly on noise, which must not gain weight fast."""
        return 0.5 if self.max_depth is None and self.max_leaf_nodes is None else 1.0

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        missing = parameters.option("missing", self.missing, {"fractional": FRACTIONAL})
        algorithm = C45(
            min_branch_weight=parameters.real("min_branch_weight", self.min_branch_weight),
            n_declared_classes=len(examples.declared_classes or ()),
            makes_subsets=parameters.option(
                "categorical_split", self.categorical_split, {"multiway": False, "subset": True}
            ),
        )
        return _multiway(task, algorithm, ENTROPY, missing)

    def _as_pruner(self, pruner: object) -> Pruner:
        is_own = isinstance(pruner, str) and pruner == "error_based"
        return ErrorBased(confidence=self.confidence) if is_own else super()._as_pruner(pruner)
