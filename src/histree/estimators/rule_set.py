"""Rules that vote, made from a C4.5 tree."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from histree.data.examples import Inputs
from histree.data.lazy import is_collection
from histree.estimators.base import Fit
from histree.estimators.costs import ByClass
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.multiway import C45Classifier
from histree.estimators.predicting import Classifier
from histree.estimators.pruning import PruningPlan, plan_pruning
from histree.estimators.settings import TaskSettings
from histree.estimators.training_set import TrainingSet
from histree.export.explain.explanation import Explanation
from histree.export.rule_sets.explanation import RuleExplanation
from histree.export.rule_sets.table import rules_html
from histree.model.fitted import Model
from histree.model.predictor import Predictor
from histree.model.rule_votes import RulePredictor
from histree.model.rules import RuleSet
from histree.rules.learn import learn_rules
from histree.storage.models import Family
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits
from histree_kernels.records import Array


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class RuleSetClassifier(TaskSettings, Classifier):
    """A classifier made of a few short if-then rules, in the style of C5.0.

    Use it when people must read and check the model. It grows a pruned C4.5 tree, turns each leaf
    into a rule, and then drops the conditions and rules that add too little.

    Rules may overlap. A row's probabilities are the average of the votes of all the rules that it
    matches, and a default rule covers rows that match none. A missing value matches no condition.

    Parameters
    ----------
    confidence : float, default=0.25
        The confidence factor for pruning the tree, at most 0.5. Lower it to prune more, which
        leaves fewer rules to choose from.
    min_branch_weight : float, default=2.0
        A split of the tree must have at least two branches with this many rows, or this much sample
        weight. Raise it for fewer rules.
    categorical_split : {"subset", "multiway"}, default="subset"
        With "subset", the tree groups similar categories, so one condition can list several. With
        "multiway", it gives each category its own branch.
    max_depth : int, default=None
        The maximum depth of the tree, and so the maximum number of conditions in a rule. None sets
        no limit.
    {class_weight}
    cost_matrix : array-like of shape (n_classes, n_classes), DataFrame or dict, default=None
        The cost of each kind of mistake, as for `C45Classifier`. The tree and the rules take the
        costs into account, and ``predict`` returns the class with the lowest expected cost.
        ``predict_proba`` still returns probabilities.
    random_state : int, RandomState or None, default=None
        Accepted for compatibility with scikit-learn. Nothing in the fit is random.
    max_bins : int, default=255
        The number of histogram bins for each feature, from 2 to 255. The bins only speed up the
        search, and do not change the rules.
    {reading}
    {resources}

    Attributes
    ----------
    {classes}
    n_rules_ : int
        The number of rules, not counting the default rule.
    {attributes}

    See Also
    --------
    export_text : Print the rules.
    export_rules : List the rules as records, or evaluate them on other rows.
    C45Classifier : The tree from which the rules are made.

    Notes
    -----
    As in C4.5, a sample weight of 3 counts as three rows. Weights that sum to 1 therefore give no
    rules; scale them to a mean of 1.

    Examples
    --------
    >>> from histree import RuleSetClassifier, export_rules
    >>> from sklearn.datasets import load_iris
    >>> model = RuleSetClassifier().fit(*load_iris(return_X_y=True, as_frame=True))
    >>> model.n_rules_, export_rules(model)[1]["rule"]
    (3, 'petal width (cm) > 1.7')
    """

    confidence: float = 0.25
    min_branch_weight: float = 2.0
    categorical_split: str = "subset"
    max_depth: int | None = None
    class_weight: Mapping[Any, float] | str | None = None
    cost_matrix: ByClass = None

    _family: ClassVar[Family] = Family.RULES
    _predictor_type: ClassVar[type[Predictor]] = RulePredictor
    _explanation_type: ClassVar[type[Explanation]] = RuleExplanation

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the rules from training data.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training rows. Columns may hold numbers, text, categories, dates or times. NaN and
            null are missing values; infinity is an ordinary value. A Dask collection must fit in
            the memory of one worker.
        y : array-like of shape (n_samples,)
            Class labels, of any hashable type.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as. Weights must not be negative, and a row of weight 0 is
            left out. None gives every row weight 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        grower = C45Classifier(**{f.name: getattr(self, f.name) for f in fields(RuleSetClassifier)})
        pruner = grower._as_pruner(grower.pruning)
        inputs = Inputs(X, y, sample_weight)
        plan = plan_pruning(
            grower, pruner, Inputs(None, None, None), None, is_collection(X), inputs
        )
        return self._fit(grower, inputs, partial(_learn, grower, plan))

    @property
    def n_rules_(self) -> int:
        """The number of rules, not counting the default rule."""
        return len(_rules_of(self._fitted_model()).rules)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's fraction of the information that the rules give about the classes.

        A rule counts for more the more rows it covers, and the more their classes differ from those
        of all the rows (by Kullback-Leibler divergence). Its features share that equally.
        """
        model = self._fitted_model()
        priors = model.tree.value[0, 0]
        gains = np.zeros(len(model.schema.features))
        for rule in _rules_of(model).rules:
            gain = rel_entr(rule.weights, priors * rule.weights.sum())[priors > 0].sum()
            gains[rule.features] += max(gain, 0.0) / len(rule.features)
        return gains / (gains.sum() or 1.0)

    def _trees_in(self, state: Mapping[str, Any]) -> tuple[Tree, ...]:
        model: Model = state["_model"]
        return model.trees

    def _repr_html_inner(self) -> str:
        return rules_html(self) if "_model" in vars(self) else super()._repr_html_inner()


def _learn(grower: C45Classifier, plan: PruningPlan, data: TrainingSet) -> Fit:
    model, attributes = grower._learn(plan, data)
    learn = partial(learn_rules, model.tree, grower._resources().n_jobs)
    rule_set = data.call_beside_rows(learn, data.task)
    root = keep_splits(model.tree, np.zeros(model.tree.node_count, np.bool_))
    return Fit(replace(model, trees=(root,), rule_set=rule_set), {"device_": attributes["device_"]})


def _rules_of(model: Model) -> RuleSet:
    assert model.rule_set is not None
    return model.rule_set
