"""Pick the histree estimator that suits a target."""

import numpy as np

import histree
from histree import DecisionTreeClassifier, DecisionTreeRegressor

Model = DecisionTreeClassifier | DecisionTreeRegressor
BOOSTED_SHAPES = {"leaves": {}, "depth": {"max_depth": 6, "max_leaf_nodes": None}}


def tree_for(y: np.ndarray, depth: int | None, threads: int | None, device: str = "cpu") -> Model:
    """Return an unfitted regressor for floats, or a classifier."""
    estimator = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    return estimator(max_depth=depth, n_jobs=threads, device=device)


def booster_for(y: np.ndarray, **parameters):
    """Return an unfitted booster that makes all its rounds, with the peers' regularisation."""
    task = "Regressor" if y.dtype.kind == "f" else "Classifier"
    usual = {"l2_regularization": 1.0, "early_stopping": False, "n_jobs": 2, "device": "cpu"}
    return getattr(histree, f"HistGradientBoosting{task}")(random_state=0, **usual | parameters)
