"""Oblique trees: binary splits that may test a weighted sum of features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from histree import parameters
from histree.data.examples import Examples
from histree.data.lazy import refuse_on_cluster
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.predicting import Classifier, Regressor
from histree.estimators.single_tree import BaseTree
from histree.growing.algorithms.oblique import Oblique
from histree.growing.task import Task
from histree_kernels.criteria import SQUARED_ERROR, Criterion

_MOST_TERMS = 256  # SQL engines refuse expressions that are about 1,000 deep


@dataclass(kw_only=True, repr=False, eq=False)
class BaseObliqueTree(BaseTree):
    """The parameters of the sums."""

    max_terms: int = 32
    ridge_alpha: float = 10.0

    def _criterion(self) -> Criterion:
        return SQUARED_ERROR

    def _check_for_cluster(self) -> None:
        refuse_on_cluster(type(self).__name__, "Fit it on data in memory.")

    def _with_algorithm(self, task: Task, examples: Examples) -> Task:
        schema = examples.schema
        algorithm = Oblique(
            features=tuple(np.flatnonzero(schema.is_number).tolist()),
            ridge_alpha=parameters.real("ridge_alpha", self.ridge_alpha),
            max_terms=parameters.integer("max_terms", self.max_terms, 1, _MOST_TERMS),
        )
        has_categories = schema.count_categories(algorithm.cuts_ordered_categories) is not None
        params = task.params._replace(criterion=self._criterion(), charges_subsets=has_categories)
        return task._replace(params=params).with_algorithm(algorithm)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ObliqueTreeClassifier(BaseObliqueTree, Classifier):
    """A decision tree for classification that can split on weighted sums of features.

    A split such as ``0.8 * x - 1.4 * z <= 3`` follows a slanted boundary that an ordinary tree
    needs many splits for. Try it when many numeric features each carry a little information. The
    features need no scaling. Fitting runs on the CPU only.

    Parameters
    ----------
    {class_criteria}
    {oblique}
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
    ObliqueTreeRegressor : The same tree for a numeric target.
    DecisionTreeClassifier : A tree that tests one feature at each split.

    Notes
    -----
    Each node finds its sums by ridge regression, one for each of its 8 largest classes. It uses a
    sum only if that gives a better split than any single feature does.

    Examples
    --------
    >>> from histree import ObliqueTreeClassifier
    >>> X = [[a, b] for a in range(10) for b in range(10)]
    >>> y = [a > b for a, b in X]
    >>> model = ObliqueTreeClassifier().fit(X, y)
    >>> model.get_n_leaves(), model.predict([[30, 20], [20, 30]]).tolist()
    (2, [True, False])
    """

    criterion: str = "gini"
    class_weight: Mapping[Any, float] | str | None = None

    def _criterion(self) -> Criterion:
        return parameters.option("criterion", self.criterion, parameters.CLASS_CRITERIA)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ObliqueTreeRegressor(BaseObliqueTree, Regressor):
    """A decision tree for regression that can split on weighted sums of features.

    A split such as ``0.8 * x - 1.4 * z <= 3`` follows a slanted boundary that an ordinary tree
    needs many splits for. Try it when many numeric features each carry a little information. The
    features need no scaling. Fitting runs on the CPU only.

    Parameters
    ----------
    {oblique}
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
    ObliqueTreeClassifier : The same tree for class labels.
    DecisionTreeRegressor : A tree that tests one feature at each split.

    Notes
    -----
    Each node finds its sum by a ridge regression on y. It uses the sum only if that reduces the
    squared error more than any single feature does. Each leaf predicts its mean.

    Examples
    --------
    >>> from histree import ObliqueTreeRegressor
    >>> X = [[a, b] for a in range(10) for b in range(10)]
    >>> y = [5.0 if a + b > 9 else 1.0 for a, b in X]
    >>> model = ObliqueTreeRegressor().fit(X, y)
    >>> model.get_n_leaves(), model.predict([[8, 1], [8, 2]]).tolist()
    (2, [1.0, 5.0])
    """
