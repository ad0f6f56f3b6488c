"""What makes an estimator a classifier or a regressor."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import is_collection
from histree.data.outputs import (
    Classes,
    as_labels,
    check_output_count,
    columns_of,
    count_columns,
    labels_at,
    match_label_outputs,
    shares_by_output,
    side_by_side,
)
from histree.data.targets import as_targets
from histree.estimators.base import Estimator
from histree.estimators.on_cluster import predict_lazily, score_on_cluster
from histree_kernels.records import Array


class Classifier(ClassifierMixin, Estimator):
    """Predicts classes."""

    if TYPE_CHECKING:
        classes_: Array

    def predict(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Predict the class of each row.

        This is the most probable class or, if the model has a ``cost_matrix``, the class with the
        lowest expected cost. A tie goes to the class that comes first in `classes_` or, if y was
        one categorical column, in the order of its categories.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to predict. A data frame's columns are matched by name, and categories by
            value, so their order does not matter.
        check_input : bool, default=True
            Ignored, and accepted for compatibility with scikit-learn. Input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predicted labels. If X is a Dask collection, the result is a lazy one.
        """
        if is_collection(X):
            return predict_lazily(self, "predict", X)
        predictor = self._predictor()
        classes = predictor.model.classes
        assert classes is not None
        with working_beside(X):
            return labels_at(classes, predictor.class_positions(predictor.read(X)))

    def predict_proba(self, X: ArrayLike, check_input: bool = True) -> Any:
        """Predict the probability of each class for each row.

        In a single tree, this is the class's fraction of the training weight in the row's leaf.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with columns in the order of `classes_`. With several outputs, a list
            with one such array for each.
        """
        if is_collection(X):
            return predict_lazily(self, "predict_proba", X)
        predictor = self._predictor()
        with working_beside(X):
            return shares_by_output(predictor.values(predictor.read(X)), predictor.model.classes)

    def predict_log_proba(self, X: ArrayLike) -> Any:
        """Predict the natural logarithm of each class's probability.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithm of `predict_proba`. A probability of 0 gives minus infinity.
        """
        if is_collection(X):
            return predict_lazily(self, "predict_log_proba", X)
        with working_beside(X), np.errstate(divide="ignore"):
            shares = self.predict_proba(X)
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy: the fraction of the rows that `predict` gets right.

        Parameters
        ----------
        X
            As for `predict`. A Dask collection is scored straight away, on the cluster.
        y : array-like of shape (n_samples,)
            The true labels. A row whose label is not in `classes_` counts as wrong. With several
            outputs, a row counts as right only if all its labels are.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. None gives every row weight 1.

        Returns
        -------
        float
            The accuracy, from 0 to 1.
        """
        if is_collection(X):
            return score_on_cluster(self, Inputs(X, y, sample_weight))
        predictor = self._predictor()
        classes = predictor.model.classes
        assert classes is not None
        with working_beside(X):
            positions = predictor.class_positions(predictor.read(X))
        return accuracy_of(positions, y, sample_weight, classes)


def accuracy_of(positions: Array, y: Any, sample_weight: Any, classes: Classes) -> float:
    """Return the accuracy of predicted positions among the classes."""
    with working_beside(positions, y, sample_weight):
        predicted, weights = to_host(positions), to_host(sample_weight)
        labels = match_label_outputs(to_host(y), len(predicted), classes, needs_any=False)
    is_right = (labels == as_labels(predicted, classes)).reshape(len(labels), -1).all(axis=1)
    return float(accuracy_score(is_right, np.ones_like(is_right), sample_weight=weights))


class Regressor(RegressorMixin, Estimator):
    """Predicts quantities."""

    def predict(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Predict the target of each row.

        In a single tree, this is the mean of the training targets in the row's leaf, or their
        median with ``criterion="absolute_error"``.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to predict. A data frame's columns are matched by name, and categories by
            value, so their order does not matter.
        check_input : bool, default=True
            Ignored, and accepted for compatibility with scikit-learn. Input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions. If X is a Dask collection, the result is a lazy one.
        """
        if is_collection(X):
            return predict_lazily(self, "predict", X)
        predictor = self._predictor()
        with working_beside(X):
            values = predictor.values(predictor.read(X))
            return values.ravel() if values.shape[1] == 1 else values

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of the predictions, averaged over the outputs if there are several.

        Parameters
        ----------
        X
            As for `predict`. A Dask collection is scored straight away, on the cluster.
        y : array-like of shape (n_samples,)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. None gives every row weight 1.

        Returns
        -------
        float
            1 for perfect predictions, 0 for always predicting the mean of y, and negative for
            worse than that.
        """
        if is_collection(X):
            return score_on_cluster(self, Inputs(X, y, sample_weight))
        predicted = to_host(self.predict(X))
        weights = to_host(sample_weight)
        y = to_host(y)
        if np.shape(y)[1:] == (1,):  # r2_score takes a column, so this is no cause for a warning
            y = np.ravel(y)
        columns = [as_targets(column, len(predicted)) for column in columns_of(y)]
        check_output_count(len(columns), count_columns(predicted))
        return float(r2_score(side_by_side(columns), predicted, sample_weight=weights))
