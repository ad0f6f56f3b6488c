"""histree and its peers, each set up at its fastest to fit a tree or a forest from the raw array.

The boosting libraries make one unshrunk, unregularised round of squared error on 0/1 or one-hot
targets, which ranks splits as Gini does. Peers are imported on use: a race needs only its own.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import histree
from asv_benchmarks.benchmarks.models import tree_for
from asv_benchmarks.benchmarks.workloads import count_classes

THREADS = 2
_FOREST_TREES = 20
_BINNING_ROWS = 20_000  # the peers' defaults take more rows to choose edges, and longer
_LIGHTGBM_LEAF_BITS = 17  # it allows no more than 2**17 leaves

Predict = Callable[[np.ndarray], np.ndarray]


class Runner(NamedTuple):
    name: str
    module: str
    package: str  # to install
    fit: Callable[[np.ndarray, np.ndarray, int | None], Predict]  # from X, y and the depth


def _fit_histree(X: np.ndarray, y: np.ndarray, depth: int | None) -> Predict:
    return tree_for(y, depth, THREADS).fit(X, y).predict


def _fit_lightgbm(X: np.ndarray, y: np.ndarray, depth: int | None) -> Predict:
    import lightgbm

    n_classes = count_classes(y)
    if n_classes > 2:
        raise ValueError("LightGBM grows a tree for each class, so it is no peer of one tree.")
    params = {
        "objective": "l2",
        "learning_rate": 1.0,
        "max_depth": depth or -1,
        "num_leaves": min(2 ** min(depth or _LIGHTGBM_LEAF_BITS, _LIGHTGBM_LEAF_BITS), len(y)),
        "min_data_in_leaf": 1,
        "max_bin": 255,
        "bin_construct_sample_cnt": _BINNING_ROWS,
        "force_col_wise": True,
        "histogram_pool_size": 128,
        "num_threads": THREADS,
        "verbose": -1,
    }
    types = _category_types(X)
    encode = (lambda rows: rows.astype(types)) if types else (lambda rows: rows)
    data = lightgbm.Dataset(encode(X), y, params=params).construct()
    model = lightgbm.train(params, data, 1, keep_training_booster=True)
    return lambda rows: _decode(model.predict(encode(rows), num_threads=THREADS), n_classes)


def _fit_xgboost(X: np.ndarray, y: np.ndarray, depth: int | None) -> Predict:
    import xgboost

    n_classes = count_classes(y)
    params = {
        "objective": "reg:squarederror",
        "tree_method": "hist",
        "multi_strategy": "multi_output_tree" if n_classes > 2 else "one_output_per_tree",
        "eta": 1.0,
        "lambda": 0.0,
        "max_depth": depth or 0,
        "max_cached_hist_node": 1024,  # the default takes gigabytes on deep trees
        "nthread": THREADS,
    }
    sample = np.ascontiguousarray(X[:: max(1, len(X) // _BINNING_ROWS)])
    edges = xgboost.QuantileDMatrix(sample, nthread=THREADS)
    targets = np.eye(n_classes, dtype=np.float32)[y] if n_classes > 2 else y.astype(np.float32)
    data = xgboost.QuantileDMatrix(X, targets, ref=edges, nthread=THREADS)
    model = xgboost.train(params, data, 1)
    return lambda rows: _decode(model.inplace_predict(rows), n_classes)


def _fit_onedal(X: np.ndarray, y: np.ndarray, depth: int | None, **options) -> Predict:
    from sklearnex import config_context
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier if count_classes(y) else RandomForestRegressor
    options = options or {"n_estimators": 1, "bootstrap": False, "max_features": None}
    model = forest(max_depth=depth, max_bins=256, n_jobs=THREADS, random_state=0, **options)
    types = _category_types(X)

    def encode(rows):
        if types:  # it takes neither text nor gaps
            codes = {name: kind.categories.get_indexer(rows[name]) for name, kind in types.items()}
            rows = rows.assign(**codes).to_numpy(np.float32, na_value=-1)
        return np.ascontiguousarray(rows, np.float32)  # it would widen uint8 to float64

    with config_context(assume_finite=True):
        model.fit(encode(X), y)
    if not hasattr(model, "_onedal_estimator"):
        raise RuntimeError("scikit-learn-intelex fell back to scikit-learn.")
    return lambda rows: model.predict(encode(rows))


def _category_types(X) -> dict:
    """Return a categorical type for each of a frame's text columns."""
    if isinstance(X, np.ndarray):
        return {}
    import pandas as pd

    texts = X.select_dtypes(exclude="number")
    return {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in texts}


def _decode(outputs: np.ndarray, n_classes: int) -> np.ndarray:
    """Turn a booster's outputs into labels, if it was given classes."""
    if n_classes > 2:
        return outputs.argmax(axis=1)
    return outputs > 0.5 if n_classes else outputs


def _histree(kind: Callable[..., Any], **options) -> Runner:
    def fit(X: np.ndarray, y: np.ndarray, depth: int | None) -> Predict:
        return kind(max_depth=depth, n_jobs=THREADS, device="cpu", **options).fit(X, y).predict

    return Runner("histree", "histree", "histree", fit)


HISTREE = {  # all but the first are classifiers
    "tree": Runner("histree", "histree", "histree", _fit_histree),
    "forest": _histree(histree.RandomForestClassifier, n_estimators=_FOREST_TREES, random_state=0),
    "id3": _histree(histree.ID3Classifier),
    "c4.5": _histree(histree.C45Classifier),
    "surrogates": _histree(histree.DecisionTreeClassifier, missing="surrogate"),
}
LIGHTGBM = Runner("LightGBM", "lightgbm", "lightgbm", _fit_lightgbm)
XGBOOST = Runner("XGBoost", "xgboost", "xgboost-cpu", _fit_xgboost)
ONEDAL = Runner("oneDAL", "sklearnex", "scikit-learn-intelex", _fit_onedal)
ONEDAL_FOREST = ONEDAL._replace(fit=partial(_fit_onedal, n_estimators=_FOREST_TREES))
