"""Pick the histree estimator that suits a target."""

import numpy as np

from histree import DecisionTreeClassifier, DecisionTreeRegressor

Model = DecisionTreeClassifier | DecisionTreeRegressor


def tree_for(y: np.ndarray, depth: int | None, threads: int | None, device: str = "cpu") -> Model:
    """Return an unfitted regressor for floats, or a classifier."""
    estimator = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    return estimator(max_depth=depth, n_jobs=threads, device=device)
