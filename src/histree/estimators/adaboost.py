"""AdaBoost for classes: SAMME (Zhu, Zou, Rosset and Hastie, 2009)."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from histree import parameters
from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import is_collection, refuse_on_cluster
from histree.estimators.base import Fit
from histree.estimators.cart import DecisionTreeClassifier
from histree.estimators.costs import cost_parameters
from histree.estimators.docs import with_shared_docs
from histree.estimators.ensemble import TreeEnsemble
from histree.estimators.loading import built_in
from histree.estimators.predicting import accuracy_of
from histree.estimators.pruning import plan_pruning
from histree.estimators.single_tree import BaseTree
from histree.estimators.staged import StagedClassifier, each_stage
from histree.estimators.training_set import TrainingSet
from histree.growing.task import sample_on_host
from histree.model.fitted import Model
from histree.model.predictor import Predictor
from histree.model.voting import VotingPredictor
from histree.storage.models import Family
from histree.training.progress import round_bar
from histree.training.trainer import Trainer
from histree_kernels.records import Array

_LIGHTEST = float(np.finfo(np.float64).eps)  # of a row's share of the weight, as in scikit-learn
_RESOURCES = "device", "n_jobs", "handle_unknown"  # the ensemble's count, unless they are defaults


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class AdaBoostClassifier(TreeEnsemble, StagedClassifier):
    """An AdaBoost classifier: a sequence of trees that vote on the class.

    Each tree is grown with more weight on the rows that the previous tree got wrong, and more
    accurate trees get a larger vote. This is the SAMME algorithm.

    Parameters
    ----------
    estimator : single-tree classifier, default=None
        The tree to boost: any of histree's single-tree classifiers, with the parameters that every
        tree should have. None means ``DecisionTreeClassifier(max_depth=1)``. Its `cost_matrix` and
        `class_prior` must not be set; weight the classes with `sample_weight` instead.
    n_estimators : int, default=50
        The maximum number of trees. Fitting stops early if a tree makes no errors, or is no better
        than chance.
    learning_rate : float, default=1.0
        Scales each tree's vote, and how fast the rows' weights change. Lower values learn more
        slowly and need more trees. For a `C45Classifier` with no limit on its depth or leaves, the
        weights change at half this rate, to resist noisy labels.
    random_state : int, RandomState or None, default=None
        The seed for the trees' random choices. Pass an int to get the same model each time.
    {resources}

    Attributes
    ----------
    {classes}
    estimators_ : list
        The trees, each an ordinary fitted estimator.
    estimator_weights_ : ndarray of shape (n_estimators,)
        The weight of each tree's vote. If fitting stopped early, the remaining elements are 0.
    estimator_errors_ : ndarray of shape (n_estimators,)
        Each tree's weighted error rate on the training rows. If fitting stopped early, the
        remaining elements are 1.
    {attributes}

    See Also
    --------
    HistGradientBoostingClassifier : Gradient boosting, the usual choice for noisy labels.

    Examples
    --------
    >>> from histree import AdaBoostClassifier, DecisionTreeClassifier
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> AdaBoostClassifier(DecisionTreeClassifier(max_depth=2)).fit(X, y).score(X, y)
    1.0
    """

    estimator: BaseTree | None = field(default=None, kw_only=False)
    n_estimators: int = 50
    learning_rate: float = 1.0

    _family: ClassVar[Family] = Family.ADABOOST
    _predictor_type: ClassVar[type[Predictor]] = VotingPredictor

    if TYPE_CHECKING:
        estimator_weights_: Array = field(init=False)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees, one after another, from training data.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training rows. Columns may hold numbers, text, categories, dates or times. NaN and
            null are missing values; infinity is an ordinary value.
        y : array-like of shape (n_samples,)
            Class labels, of any hashable type.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts at the start. Weights must not be negative, and a row of weight
            0 is left out. None gives every row weight 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        if is_collection(X):
            refuse_on_cluster("AdaBoostClassifier", "Use HistGradientBoostingClassifier.")
        template = self._template()
        return self._fit(template, Inputs(X, y, sample_weight), partial(self._learn, template))

    def staged_score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield the accuracy after each tree is added, to see how many trees are needed.

        Parameters
        ----------
        X, y, sample_weight
            As for `score`, except that Dask collections are not supported.
        """
        classes = self._fitted_model().classes
        assert classes is not None
        for positions in each_stage(
            self, X, lambda predictor, scores: predictor.positions_of(scores)
        ):
            yield accuracy_of(positions, y, sample_weight, classes)

    @property
    def estimator_(self) -> BaseTree:
        """An unfitted tree with the parameters that all the trees have."""
        self._check_fitted()
        return clone(self.estimators_[0]).set_params(random_state=None)

    @property
    def feature_importances_(self) -> Array:
        """The average of the trees' feature importances, weighted by their votes."""
        model = self._fitted_model()
        importances = [tree.compute_feature_importances() for tree in model.trees]
        return np.average(importances, axis=0, weights=model.weights)

    def _fitted_model(self) -> Model:
        """Return the Model with the weights of its votes, which users trim as they do the trees."""
        snapshot = copy.copy(self)  # which a fit in another thread cannot change
        model = TreeEnsemble._fitted_model(snapshot)
        return replace(
            model, weights=tuple(snapshot.estimator_weights_[: len(model.trees)].tolist())
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.estimator is None or getattr(
            self.estimator, "_takes_sparse", False
        )
        return tags

    def _template(self) -> BaseTree:
        tree = DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator
        if not (isinstance(tree, BaseTree) and is_classifier(tree)):
            raise TypeError(
                "estimator must be one of histree's single-tree classifiers, such as "
                f"DecisionTreeClassifier, not {type(tree).__module__}.{type(tree).__name__}."
            )
        if names := cost_parameters(tree):
            raise ValueError(
                f"AdaBoostClassifier cannot boost trees that have a {names[0]}, because boosting "
                "treats all mistakes alike and would cancel its effect. Remove it, and weight the "
                "classes with sample_weight instead."
            )
        own = {name: getattr(self, name) for name in _RESOURCES}
        changed = {name: value for name, value in own.items() if value != getattr(type(self), name)}
        return clone(tree).set_params(**changed, verbose=0)

    def _learn(self, template: BaseTree, data: TrainingSet) -> Fit:
        if data.task.params.n_outputs > 1:
            raise ValueError("Several outputs are not supported by AdaBoostClassifier.")
        n_trees = parameters.integer("n_estimators", self.n_estimators, 1)
        rate = parameters.positive("learning_rate", self.learning_rate)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=n_trees).tolist()
        examples = data.examples.on_host()
        n_classes = data.task.params.n_classes
        weights = np.ones(len(examples.y)) if examples.weights is None else examples.weights
        is_used = weights > 0
        # The weights keep their first sum, since C4.5 takes them as numbers of rows.
        total = float(weights[is_used].sum())
        members: list[BaseTree] = []
        votes, errors = np.zeros(n_trees), np.ones(n_trees)
        verbose = self._resources().verbose
        resources = template._resources()
        with data.trainer(resources) as trainer, round_bar(verbose, 0, n_trees) as on_round:
            for i, seed in enumerate(seeds):
                member = _grow_member(template, seed, trainer, data, weights)
                with working_beside(data.task.table.blocks[0]):
                    is_wrong = (
                        to_host(member._predictor().class_positions(data.task.table)) != examples.y
                    )
                error = float(weights[is_used & is_wrong].sum() / weights[is_used].sum())
                if error > 0 and error >= 1 - 1 / n_classes:
                    break
                members.append(member)
                errors[i] = error
                votes[i] = (
                    1.0 if error == 0 else rate * math.log((1 - error) / error * (n_classes - 1))
                )
                on_round(f"error {error:.4f}")
                if error == 0:
                    break
                # Lowering the right rows, in place of raising the wrong ones, cannot overflow.
                step = template._boosting_step() * votes[i]
                weights = weights * np.where(is_wrong, 1.0, math.exp(-step))
                weights = np.maximum(weights / weights[is_used].sum(), _LIGHTEST) * total * is_used
        if not members:
            raise ValueError(
                "The first tree is no better than chance, so AdaBoost cannot be fitted. Pass a "
                "stronger estimator, such as a deeper tree."
            )
        attributes = {
            "estimators_": members,
            "estimator_weights_": votes,
            "estimator_errors_": errors,
            "device_": trainer.device,
        }
        return Fit(data.model_of([member.tree_ for member in members]), attributes)


def _grow_member(
    template: BaseTree, seed: int, trainer: Trainer, data: TrainingSet, weights: Array
) -> BaseTree:
    """Fit a tree, with its pruning, to the same rows under other weights."""
    member = copy.copy(template)
    member.random_state = seed
    examples = data.examples._replace(weights=weights)
    with working_beside(examples.y):
        task = member._task(examples)._replace(bin_rows=sample_on_host(data.task).rows)
    pruner = None if member.pruning is None else member._as_pruner(member.pruning)
    plan = plan_pruning(member, pruner, Inputs(None, None, None), None, is_on_cluster=False)
    member._set_fitted(
        *member._learn_with(trainer, plan, replace(data, examples=examples, task=task))
    )
    return member
