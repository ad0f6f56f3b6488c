"""Predict and score for Dask collections, with a copy of the estimator on each worker."""

import copy
from functools import partial
from typing import Any

import numpy as np

from histree.cluster import scoring
from histree.cluster.collection import map_rows
from histree.cluster.workers import on_a_worker
from histree.data.arrays import to_host
from histree.data.examples import Inputs
from histree.data.outputs import as_labels, class_table
from histree.estimators.base import Estimator
from histree.storage.models import Family
from histree_kernels.records import Array


def predict_lazily(estimator: Estimator, method: str, X: Any) -> Any:
    """Return the Dask collection of what a method gives for each partition."""
    estimator = _for_workers(estimator)
    model = estimator._predictor().model
    if isinstance(model.classes, list) and method in ("predict_proba", "predict_log_proba"):
        return [
            map_rows(
                partial(_predict_output, method, k, len(own)),
                estimator,
                X,
                np.empty((0, len(own))),
                own,
            )
            for k, own in enumerate(model.classes)
        ]
    columns = model.classes  # of the result, if it is a matrix
    dtype: Any = np.float64
    if method == "apply":
        columns = None if estimator._family is Family.TREE else np.arange(len(model.trees))
        dtype = np.intp
    elif model.n_outputs > 1:
        columns = np.arange(model.n_outputs)
        dtype = np.float64 if model.classes is None else class_table(model.classes).dtype
    elif method == "decision_function" and columns is not None and len(columns) <= 2:
        columns = None
    elif method == "predict" and model.classes is not None:
        columns = None
        dtype = model.classes.dtype
    nothing = np.empty(0 if columns is None else (0, len(columns)), dtype)
    like = model.classes if columns is None and nothing.dtype == object else nothing
    return map_rows(partial(_predict, method, nothing), estimator, X, like, columns)


def score_on_cluster(estimator: Estimator, inputs: Inputs) -> float:
    """Return the accuracy or the R² of an estimator."""
    estimator = _for_workers(estimator)
    model = estimator._fitted_model()
    predict = estimator.predict if model.classes is None else partial(_labels, estimator)
    return scoring.score(predict, inputs, model.classes, model.n_outputs)


def _for_workers(estimator: Estimator) -> Estimator:
    estimator._check_fitted()
    snapshot = copy.copy(estimator)  # a later fit must not reach it
    snapshot.n_jobs = on_a_worker(estimator._resources()).n_jobs
    return snapshot


def _labels(estimator: Estimator, X: Any) -> Array:
    predictor = estimator._predictor()
    return as_labels(predictor.class_positions(predictor.read(X)), predictor.model.classes)


def _predict(method: str, nothing: Array, X: Any, estimator: Estimator) -> Array:
    return to_host(getattr(estimator, method)(X)) if X.shape[0] else nothing


def _predict_output(
    method: str, output: int, n_classes: int, X: Any, estimator: Estimator
) -> Array:
    if X.shape[0] == 0:
        return np.empty((0, n_classes))
    return to_host(getattr(estimator, method)(X)[output])
