"""Hand a tree or a forest to scikit-learn, and warn of what it would predict otherwise."""

import copy
from dataclasses import replace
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
from histree.model.predictor import Predictor, apply_tree
from histree.storage import sklearn_trees
from histree.user_warnings import warn
from histree_kernels.records import SplitParams

_SHARED_WITH_SKLEARN = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_features", "random_state", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
)


def convert_to_sklearn(estimator: Estimator, X: ArrayLike | None) -> Any:
    """Do the work of a tree's `to_sklearn`."""
    predictor = estimator._predictor()
    _check(predictor, X)
    model = predictor.model
    kind = sklearn_tree.DecisionTreeClassifier
    if model.classes is None:
        kind = sklearn_tree.DecisionTreeRegressor
    converted = _tree_like(estimator, model, kind)
    _copy_labels(estimator, model, converted)
    return converted


def convert_forest_to_sklearn(forest: Any, X: ArrayLike | None) -> Any:
    """Do the work of a forest's `to_sklearn`."""
    from sklearn import ensemble  # here, since it would slow every import of histree

    predictor = forest._predictor()
    _check(predictor, X)
    model = predictor.model
    if _has_own_tie_order(model):
        warn(
            "scikit-learn may predict another label where the forest's votes tie. It picks the "
            "first class in classes_, and this forest picks the first in the order of y's "
            "categories."
        )
    family = "ExtraTrees" if forest.splitter == "random" else "RandomForest"
    kind = getattr(ensemble, family + ("Regressor" if model.classes is None else "Classifier"))
    converted = _fitted_like(forest, model, kind(n_estimators=1))
    converted.set_params(
        n_estimators=len(model.trees), bootstrap=forest.bootstrap, max_samples=forest.max_samples
    )
    # scikit-learn would draw `estimators_samples_` from this, and those are not our trees' rows.
    del converted._n_samples
    converted.estimators_ = [
        _tree_like(member, replace(model, trees=(tree,)), type(converted.estimator_))
        for member, tree in zip(forest.estimators_, model.trees, strict=True)
    ]
    _copy_labels(forest, model, converted)
    return converted


def _check(predictor: Predictor, X: ArrayLike | None) -> None:
    """Refuse the columns that scikit-learn cannot read, and warn once of each kind of loss."""
    model = predictor.model
    for i, feature in enumerate(model.schema.features):
        if feature.kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.EMPTY):
            raise ValueError(
                f"scikit-learn's trees accept only numbers, but column {_name(model.schema, i)!r} "
                f"is a {feature.kind}. Encode it as numbers, and fit again."
            )
    if any(np.isnan(tree.threshold).any() for tree in model.trees):
        raise ValueError(
            "This model cannot be converted, because it has splits into several intervals (CHAID) "
            "or on sums of features (oblique), and scikit-learn's trees support only one "
            "threshold on one feature."
        )
    if model.trees[0]._costs is not None:
        warn(
            "scikit-learn's trees do not support cost_matrix. The converted model gives the same "
            "probabilities, but predicts the most probable class instead of the one with the "
            "lowest expected cost."
        )
    if problem := _doubt_thresholds(model) if X is None else _doubt_rows(predictor, X):
        warn(f"scikit-learn rounds its input to float32, {problem}")
    if not all(map(sklearn_trees.routes_missing_alike, model.trees)):
        warn(
            "scikit-learn sends all of a split's missing values the same way, and this model does "
            "not, so predictions may differ for rows with missing values."
        )


def _name(schema: Schema, feature: int) -> str | int:
    return feature if schema.names is None else schema.names[feature]


def _doubt_thresholds(model: Model) -> str | None:
    features = np.unique(np.concatenate(list(map(sklearn_trees.features_too_fine, model.trees))))
    names = [_name(model.schema, i) for i in features.tolist()]
    if not names:
        return None
    return (
        f"which may send some training rows down another branch at the splits on columns {names}. "
        "To check, pass the rows to to_sklearn."
    )


def _doubt_rows(predictor: Predictor, X: ArrayLike) -> str | None:
    with working_beside(X):
        table = predictor.read(X).moved(to_host)
    rounded = table.moved(sklearn_trees.to_float32)
    is_changed = np.zeros(table.n_rows, np.bool_)
    for tree in predictor.model.trees:
        leaves = apply_tree(tree, table, predictor.n_jobs)
        is_changed |= leaves != apply_tree(tree, rounded, predictor.n_jobs)
    changed = np.flatnonzero(is_changed)
    if len(changed) == 0:
        return None
    return (
        f"which sends {len(changed):,} of these {table.n_rows:,} rows to another leaf (the first "
        f"is row {changed[0]}). To avoid this, fit on float32 values."
    )


def _has_own_tie_order(model: Model) -> bool:
    return bool(np.any(np.diff(model.trees[0]._tie_order) < 0))


def _fitted_like(estimator: Estimator, model: Model, converted: Any) -> Any:
    """Fit an estimator of scikit-learn's to the shapes of ours, and give it our parameters."""
    is_known = model.classes is not None or model.criterion.options
    converted.set_params(criterion=model.criterion.name if is_known else "squared_error")
    # A fit on one row sets whichever private attributes this release of scikit-learn needs.
    one_row = np.zeros((1, len(model.schema.features)))
    converted.fit(one_row, np.ones((1, model.n_outputs) if model.n_outputs > 1 else 1, int))
    converted.set_params(**{name: getattr(estimator, name) for name in _SHARED_WITH_SKLEARN})
    if model.classes is not None:
        converted.set_params(class_weight=estimator.class_weight)
        converted.n_classes_ = copy.copy(vars(estimator)["n_classes_"])
        # The trees of scikit-learn's forests know a class only by its position.
        positions = [np.arange(n, dtype=np.float64) for n in model.trees[0].n_classes]
        converted.classes_ = positions if model.n_outputs > 1 else positions[0]
    if (monotonic := getattr(estimator, "monotonic_cst", None)) is not None:
        params = SplitParams(model.criterion, n_classes=0)
        converted.set_params(monotonic_cst=read_directions(monotonic, model.schema, params))
    return converted


def _tree_like(estimator: Estimator, model: Model, kind: Any) -> Any:
    converted = _fitted_like(estimator, model, kind())
    converted.max_features_ = estimator.max_features_
    tree = replace(model.tree, _costs=None)
    converted.tree_ = sklearn_trees.build_sklearn_tree(tree, model.criterion, converted.tree_)
    return converted


def _copy_labels(estimator: Estimator, model: Model, converted: Any) -> None:
    """Give the converted estimator the names of our columns and classes."""
    if model.schema.names is not None:
        converted.feature_names_in_ = estimator.feature_names_in_.copy()
    if isinstance(model.classes, list):
        # scikit-learn gives every output's labels the type of the first's.
        dtype = class_table(model.classes).dtype
        converted.classes_ = [own.astype(dtype) for own in model.classes]
    elif model.classes is not None:
        converted.classes_ = copy.deepcopy(model.classes)
