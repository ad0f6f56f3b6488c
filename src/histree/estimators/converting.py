"""Hand one tree to scikit-learn, and warn of what it would predict otherwise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import tree as sklearn_tree

from histree.data.arrays import to_host, working_beside
from histree.data.schema import Kind, Schema
from histree.estimators.base import Estimator
from histree.model.fitted import Model
from histree.model.predictor import Predictor
from histree.storage import sklearn_trees
from histree.user_warnings import warn

_SHARED_WITH_SKLEARN = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_features", "random_state", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
)


def convert_to_sklearn(estimator: Estimator, X: ArrayLike | None) -> Any:
    """Do the work of `to_sklearn`."""
    predictor = estimator._predictor()
    model = predictor.model
    for i, feature in enumerate(model.schema.features):
        if feature.kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.EMPTY):
            raise ValueError(
                f"scikit-learn's trees take only numbers, but column {_name(model.schema, i)!r} is "
                f"a {feature.kind}. Encode it as numbers, and fit again."
            )
    if problem := _doubt_thresholds(model) if X is None else _doubt_rows(predictor, X):
        warn(f"scikit-learn rounds its input to float32, {problem}")
    if not sklearn_trees.routes_missing_alike(model.tree):
        warn(
            "scikit-learn sends all of a split's missing values one way, and this tree does "
            "not, so predictions may differ for rows that have any."
        )
    return _as_sklearn(estimator, model)


def _name(schema: Schema, feature: int) -> str | int:
    return feature if schema.names is None else schema.names[feature]


def _doubt_thresholds(model: Model) -> str | None:
    names = [_name(model.schema, i) for i in sklearn_trees.features_too_fine(model.tree).tolist()]
    if not names:
        return None
    return (
        f"which may change the route of training rows at the thresholds of columns {names}. "
        "Pass the rows to to_sklearn to check."
    )


def _doubt_rows(predictor: Predictor, X: ArrayLike) -> str | None:
    with working_beside(X):
        table = predictor.read(X).moved(to_host)
    (leaves,) = predictor.leaves(table)
    (leaves_if_rounded,) = predictor.leaves(table.moved(sklearn_trees.to_float32))
    changed = np.flatnonzero(leaves != leaves_if_rounded)
    if len(changed) == 0:
        return None
    return (
        f"which changes the route of {len(changed):,} of these {table.n_rows:,} rows, first of "
        f"row {changed[0]}. A fit on float32 values converts without loss."
    )


def _as_sklearn(estimator: Estimator, model: Model) -> Any:
    shared = {name: getattr(estimator, name) for name in _SHARED_WITH_SKLEARN}
    # A fit on one row sets whichever private attributes this release of scikit-learn needs.
    one_row = np.zeros((1, len(model.schema.features)))
    if model.classes is None:
        converted = sklearn_tree.DecisionTreeRegressor().fit(one_row, [0]).set_params(**shared)
    else:
        criterion = model.criterion.name
        converted = sklearn_tree.DecisionTreeClassifier(criterion=criterion).fit(one_row, [0])
        converted.set_params(class_weight=estimator.class_weight, **shared)
        converted.classes_ = model.classes.copy()
        converted.n_classes_ = len(model.classes)
    if model.schema.names is not None:
        converted.feature_names_in_ = estimator.feature_names_in_.copy()
    converted.max_features_ = estimator.max_features_
    converted.tree_ = sklearn_trees.build_sklearn_tree(model.tree, model.criterion, converted.tree_)
    return converted
