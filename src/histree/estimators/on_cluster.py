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
from histree.estimators.base import Estimator
from histree.storage.models import Family
from histree_kernels.records import Array


def predict_lazily(estimator: Estimator, method: str, X: Any) -> Any:
    """Return the Dask collection of what a method gives for each partition."""
    estimator = _for_workers(estimator)
    model = estimator._predictor().model
    columns = model.classes  # of the result, if it is a matrix
    dtype: Any = np.float64
    if method == "apply":
        columns = None if estimator._family is Family.TREE else np.arange(len(model.trees))
        dtype = np.intp
    elif method == "decision_function" and columns is not None and len(columns) <= 2:
        columns = None
    elif method == "predict" and model.classes is not None:
        columns = None
        dtype = model.classes.dtype
    nothing = np.empty(0 if columns is None else (0, len(columns)), dtype)
    like = model.classes if model.classes is not None and nothing.dtype == object else nothing
    return map_rows(partial(_predict, method, nothing), estimator, X, like, columns)


def score_on_cluster(estimator: Estimator, inputs: Inputs) -> float:
    """Return the accuracy or the R² of an estimator."""
    estimator = _for_workers(estimator)
    classes = estimator._fitted_model().classes
    predict = estimator.predict if classes is None else partial(_class_positions, estimator)
    return scoring.score(predict, inputs, classes)


def _for_workers(estimator: Estimator) -> Estimator:
    estimator._check_fitted()
    snapshot = copy.copy(estimator)  # a later fit must not reach it
    snapshot.n_jobs = on_a_worker(estimator._resources()).n_jobs
    return snapshot


def _class_positions(estimator: Estimator, X: Any) -> Array:
    predictor = estimator._predictor()
    return predictor.class_positions(predictor.read(X))


def _predict(method: str, nothing: Array, X: Any, estimator: Estimator) -> Array:
    return to_host(getattr(estimator, method)(X)) if len(X) else nothing
