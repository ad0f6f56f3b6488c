"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

from dataclasses import dataclass

from histree.data.lazy import refuse_on_cluster
from histree.estimators.docs import with_shared_docs
from histree.estimators.forest import BaseForest, ForestClassifier, ForestRegressor
from histree.estimators.loading import built_in


def _refuse_random_cuts(forest: BaseForest, other: str) -> None:
    """Name the class, since its user never asked for a splitter."""
    if forest.splitter == "random":
        advice = f"Its random thresholds need the rows in memory; use {other}."
        refuse_on_cluster(type(forest).__name__, advice)


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesClassifier(ForestClassifier):
    """The mean of the probabilities of many CART classifiers that cut at random thresholds.

    The forest is the same for a `random_state` on any device and number of threads. It cannot be
    fitted on a Dask collection.

    Parameters
    ----------
    {extra_trees}
    {forest_classifier}

    Attributes
    ----------
    {forest_classifier_attributes}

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
    """The mean of the predictions of many CART regressors that cut at random thresholds.

    The forest is the same for a `random_state` on any device and number of threads. It cannot be
    fitted on a Dask collection.

    Parameters
    ----------
    {extra_trees}
    {forest_regressor}

    Attributes
    ----------
    {forest_regressor_attributes}
    """

    splitter: str = "random"
    bootstrap: bool = False

    def _check_for_cluster(self) -> None:
        _refuse_random_cuts(self, "RandomForestRegressor")
        super()._check_for_cluster()
