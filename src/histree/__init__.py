"""Exact decision trees at histogram speed."""

from histree import ops, pruning
from histree.config import show_config
from histree.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from histree.estimators.forest import RandomForestClassifier, RandomForestRegressor
from histree.estimators.multiway import C45Classifier, ID3Classifier, ID3Regressor
from histree.version import __version__

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "ID3Regressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "__version__",
    "ops",
    "pruning",
    "show_config",
]
