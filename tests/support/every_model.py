"""Run a test on a small model of every public class."""

from functools import partial

import pytest

from histree import AdaBoostClassifier, DecisionTreeClassifier
from histree.estimators.loading import ESTIMATORS

# What it takes for each to learn a few rows by heart.
_BY_HEART = {"min_samples_leaf": 1, "learning_rate": 1.0, "max_iter": 3, "random_state": 0}
_CHAID = {"min_samples_split": 2, "min_samples_leaf": 1, "max_depth": None, "n_bins": 255}
_CHAID |= {"alpha_merge": 1.0, "alpha_split": 1.0}
_UNLIMITED = {
    "CHAIDClassifier": _CHAID,
    "CHAIDRegressor": _CHAID,
    "HistGradientBoostingClassifier": _BY_HEART,
    "HistGradientBoostingRegressor": _BY_HEART,
    "C45Classifier": {"pruning": None, "min_branch_weight": 1},
    "ExtraTreesClassifier": {"n_estimators": 3, "max_features": None, "random_state": 0},
    "ExtraTreesRegressor": {"n_estimators": 3, "random_state": 0},
    "ID3Regressor": {"min_samples_split": 2, "min_variation": 0},
    "RandomForestClassifier": {"n_estimators": 3, "bootstrap": False, "max_features": None},
    "RuleSetClassifier": {"min_branch_weight": 1},
    "RandomForestRegressor": {"n_estimators": 3, "bootstrap": False},
}
MAKERS = {name: partial(kind, **_UNLIMITED.get(name, {})) for name, kind in ESTIMATORS.items()}


def trees_of(model):
    return model._fitted_model().trees


def make_with(make, **options):
    """Make a model with the parameters of a tree, which AdaBoost takes through its `estimator`."""
    if make.func is AdaBoostClassifier:
        return make(DecisionTreeClassifier(**options), n_estimators=3, random_state=0)
    return make(**options)


each_model = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
# Those that predict by trees, and so have leaves, Shapley values and a form in ONNX.
_OF_TREES = {name: make for name, make in MAKERS.items() if name != "RuleSetClassifier"}
each_tree_model = pytest.mark.parametrize("make", _OF_TREES.values(), ids=_OF_TREES)
_CLASSIFIERS = {name: make for name, make in MAKERS.items() if name.endswith("Classifier")}
each_classifier = pytest.mark.parametrize("make", _CLASSIFIERS.values(), ids=_CLASSIFIERS)
_OF_BOTH = {name: make for name, make in _CLASSIFIERS.items() if name in _OF_TREES}
each_tree_classifier = pytest.mark.parametrize("make", _OF_BOTH.values(), ids=_OF_BOTH)
