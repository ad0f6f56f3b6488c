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
    """A few short rules that overlap and vote, as in C5.0.

    Each leaf of a pruned C4.5 tree gives a rule, which keeps only the conditions that pay for
    themselves, and is kept only if the set is the better for it. A row's probabilities are the mean
    of the votes of the rules that it meets. A missing value meets no condition. As in C4.5, weights
    are taken as numbers of rows.

    Parameters
    ----------
    confidence : float, default=0.25
        That of the tree's pruning. Less prunes more, and leaves fewer rules to choose from.
    min_branch_weight : float, default=2.0
        A split of the tree needs two branches that weigh this much.
    categorical_split : {"subset", "multiway"}, default="subset"
        The tree has a branch for each group of categories that are alike, or for each category.
    max_depth : int, default=None
        The most splits on a path of the tree, and so the most conditions in a rule.
    {class_weight}
    cost_matrix : array-like of shape (n_classes, n_classes), DataFrame or dict, default=None
        As for `C45Classifier`. The tree and the rules heed the costs, and ``predict`` gives the
        class of least expected cost. ``predict_proba`` still gives probabilities.
    random_state : int, RandomState or None, default=None
        Accepted for scikit-learn's sake. Nothing is drawn at random.
    max_bins : int, default=255
        Bins for each feature in the tree's search, from 2 to 255. It never changes the rules.
    {reading}
    {resources}

    Attributes
    ----------
    {classes}
    n_rules_ : int
        The number of rules, without the default. `export_rules` lists them.
    {attributes}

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
        """Grow a tree, and make rules of it.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, text, categories or times. NaN and null are missing; infinity is a value.
            For a Dask collection, the rows must fit on one worker, which makes the rules.
        y : array-like of shape (n_samples,)
            Hashable labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A row of weight 0 is left out.

        Returns
        -------
        self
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
        """The number of rules, without the default."""
        return len(_rules_of(self._fitted_model()).rules)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of what the rules tell of their rows' classes.

        That is a rule's cover times the divergence of its classes from those of all rows. Its
        features have equal parts in it.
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
