"""Exact decision trees at histogram speed."""

from histree import ops
from histree.estimators.classifier import DecisionTreeClassifier
from histree.estimators.regressor import DecisionTreeRegressor

__version__ = "0.1.0"
__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor", "ops"]
