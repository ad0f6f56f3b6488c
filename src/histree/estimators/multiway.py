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
    """A decision tree for classification, grown by Quinlan's ID3 algorithm.

    Each node splits on the feature with the highest information gain. A categorical feature gets
    one branch for each category, and a numeric feature is split at a threshold. A branch that gets
    no training rows predicts the same as its parent.

    Parameters
    ----------
    min_gain : float, default=0.0
        Split a node only if the information gain, in bits, is above this. Raise it for a smaller
        tree.
    missing : {"fractional", "learn"}, default="fractional"
        {fractional}
        "learn" sends it down the branch that gave the best split in training.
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

    See Also
    --------
    C45Classifier : ID3's successor, which prunes and is less drawn to many categories.
    ID3Regressor : ID3 for a numeric target.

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
    """A decision tree for regression, with one branch for each category as in ID3.

    Each node splits on the feature that most reduces the standard deviation of the target, which is
    also the impurity that the tree reports. A numeric feature is split at a threshold.

    Parameters
    ----------
    min_variation : float, default=0.1
        Do not split a node whose coefficient of variation (the standard deviation of its targets
        divided by their absolute mean) is below this. Set it to 0 if the target's zero is
        arbitrary, as for temperatures or years.
    min_samples_split : int or float, default=4
        A node with fewer rows than this is not split. A float is a fraction of the training rows.
        Raise it for a smaller tree.
    min_gain : float, default=0.0
        Split a node only if that reduces its standard deviation by more than this. Raise it for a
        smaller tree.
    missing : {"fractional"}, default="fractional"
        {fractional}
    {pruning}
    {max_features}
    {settings}

    Attributes
    ----------
    {tree}
    {attributes}

    See Also
    --------
    DecisionTreeRegressor : A regression tree with two branches at each split.
    ID3Classifier : ID3 for class labels.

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
    """A pruned decision tree for classification, grown by Quinlan's C4.5 algorithm.

    Each node splits on the feature with the highest gain ratio, among those whose information gain
    is at least average. A categorical feature gets one branch for each category. The default
    settings give the same tree as Weka's J48, which implements C4.5 release 8.

    Parameters
    ----------
    pruning : str, pruner or None, default="error_based"
        How to prune the tree after it is grown. The default is C4.5's own method. None turns
        pruning off (J48's ``-U``), and ``ErrorBased(subtree_raising=False)`` is J48's ``-S``. Any
        other value that `DecisionTreeClassifier` accepts works too.
    confidence : float, default=0.25
        The confidence factor of the default pruning (J48's ``-C``), at most 0.5. Lower it to prune
        more. It applies only to ``pruning="error_based"``; an ``ErrorBased`` object uses its own.
    min_branch_weight : float, default=2.0
        A split must have at least two branches with this many rows, or this much sample weight
        (J48's ``-M``). Raise it for a smaller tree.
    categorical_split : {"multiway", "subset"}, default="multiway"
        "multiway" gives each category its own branch. "subset" lets categories with similar classes
        share a branch, as C5.0 does, with up to 16 branches. That gives smaller trees when a
        feature has many categories.
    missing : {"fractional"}, default="fractional"
        {fractional}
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

    See Also
    --------
    RuleSetClassifier : A short list of rules made from a C4.5 tree.
    DecisionTreeClassifier : A tree with two branches at each split.

    Notes
    -----
    As in J48, a sample weight of 3 counts as three rows, numbers within 1e-6 of each other count as
    equal, and a threshold is placed only between values more than 1e-5 apart. Rescale very small
    values or weights before you fit.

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
