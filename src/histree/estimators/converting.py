"""Hand one tree to scikit-learn, and warn of what it would predict otherwise."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import tree as sklearn_tree

from histree.data.arrays import to_host, working_beside
from histree.data.outputs import class_table
from histree.data.schema import Kind, Schema
from histree.estimators.base import Estimator
from histree.estimators.constraints import read_directions
from histree.model.fitted import Model
from histree.model.predictor import Predictor
from histree.storage import sklearn_trees
from histree.user_warnings import warn
from histree_kernels.records import SplitParams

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
    one_y = np.ones((1, model.n_outputs), int)
    if model.classes is None:
        name = model.criterion.name if model.criterion.options else "squared_error"
        converted = sklearn_tree.DecisionTreeRegressor(criterion=name).fit(one_row, one_y)
        converted.set_params(**shared)
    else:
        criterion = model.criterion.name
        converted = sklearn_tree.DecisionTreeClassifier(criterion=criterion).fit(one_row, one_y)
        converted.set_params(class_weight=estimator.class_weight, **shared)
        converted.classes_ = copy.deepcopy(model.classes)
        if model.n_outputs > 1:  # scikit-learn gives every output's labels the type of the first's
            dtype = class_table(model.classes).dtype
            converted.classes_ = [own.astype(dtype) for own in model.classes]
        converted.n_classes_ = copy.copy(vars(estimator)["n_classes_"])
    if model.schema.names is not None:
        converted.feature_names_in_ = estimator.feature_names_in_.copy()
    if (monotonic := getattr(estimator, "monotonic_cst", None)) is not None:
        params = SplitParams(model.criterion, n_classes=0)
        converted.set_params(monotonic_cst=read_directions(monotonic, model.schema, params))
    converted.max_features_ = estimator.max_features_
    converted.tree_ = sklearn_trees.build_sklearn_tree(model.tree, model.criterion, converted.tree_)
    return converted
