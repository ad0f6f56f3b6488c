"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

from dataclasses import dataclass

from histree.data.lazy import refuse_on_cluster
from histree.estimators.docs import with_shared_docs
from histree.estimators.forest import BaseForest, ForestClassifier, ForestRegressor
from histree.estimators.loading import built_in


def _refuse_random_cuts(forest: BaseForest, other: str) -> None:
    """Name the class, since its user never asked for a splitter."""
    if forest.splitter == "random":
        advice = f"Use {other}, or fit on data in memory."
        refuse_on_cluster(type(forest).__name__, advice)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesClassifier(ForestClassifier):
    """A forest of extremely randomised trees for classification.

    It differs from a random forest in two ways: each split tries only one random threshold for each
    sampled feature, and by default every tree uses all the rows. A given `random_state` produces
    the same forest on any device and with any number of threads. Fitting on Dask collections is not
    supported.

    Parameters
    ----------
    {extra_trees}
    {forest_classifier}

    Attributes
    ----------
    {forest_classifier_attributes}

    See Also
    --------
    RandomForestClassifier : A forest whose trees search for the best thresholds.
    ExtraTreesRegressor : The same forest for a numeric target.

    Examples
    --------
    >>> from histree import ExtraTreesClassifier
    >>> model = ExtraTreesClassifier(random_state=0).fit([[0], [1], [4], [5]], list("aabb"))
    >>> model.predict([[0.5], [4.5]]).tolist()
    ['a', 'b']
    """

    splitter: str = "random"
    bootstrap: bool = False

    def _check_for_cluster(self) -> None:
        _refuse_random_cuts(self, "RandomForestClassifier")
        super()._check_for_cluster()


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesRegressor(ForestRegressor):
    """A forest of extremely randomised trees for regression.

    It differs from a random forest in two ways: each split tries only one random threshold for each
    sampled feature, and by default every tree uses all the rows. A given `random_state` produces
    the same forest on any device and with any number of threads. Fitting on Dask collections is not
    supported.

    Parameters
    ----------
    {extra_trees}
    {forest_regressor}

    Attributes
    ----------
    {forest_regressor_attributes}

    See Also
    --------
    RandomForestRegressor : A forest whose trees search for the best thresholds.
    ExtraTreesClassifier : The same forest for class labels.

    Examples
    --------
    >>> from histree import ExtraTreesRegressor
    >>> model = ExtraTreesRegressor(random_state=0).fit([[0], [1], [4], [5]], [1, 1, 8, 8])
    >>> model.predict([[0.5], [4.5]]).round(1).tolist()
    [1.0, 8.0]
    """

    splitter: str = "random"
    bootstrap: bool = False

    def _check_for_cluster(self) -> None:
        _refuse_random_cuts(self, "RandomForestRegressor")
        super()._check_for_cluster()
