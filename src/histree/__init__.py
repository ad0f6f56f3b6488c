"""Exact decision trees at histogram speed."""

from histree import ops
from histree.config import show_config
from histree.estimators.classifier import DecisionTreeClassifier
from histree.estimators.regressor import DecisionTreeRegressor
from histree.version import __version__

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor", "__version__", "ops", "show_config"]
