"""The methods of the estimators that predict from scores, round by round."""

from collections.abc import Callable, Iterator
from typing import cast

from numpy.typing import ArrayLike

from histree.data.arrays import look_up, working_beside
from histree.data.lazy import is_collection
from histree.estimators.base import Estimator
from histree.estimators.on_cluster import predict_lazily
from histree.estimators.predicting import Classifier
from histree.model.scoring import ScoringPredictor
from histree_kernels.records import Array


def each_stage(
    estimator: Estimator, X: ArrayLike, finish: Callable[[ScoringPredictor, Array], Array]
) -> Iterator[Array]:
    """Yield what `finish` makes of the scores after each round."""
    predictor = cast(ScoringPredictor, estimator._predictor())
    with working_beside(X):
        stages = predictor.staged_scores(predictor.read(X))
    while True:
        with working_beside(X):  # not across the yield, or it would choose the caller's GPU
            scores = next(stages, None)
            if scores is None:
                return
            result = finish(predictor, scores)
        yield result


def _labels(predictor: ScoringPredictor, scores: Array) -> Array:
    assert predictor.model.classes is not None
    return look_up(predictor.model.classes, predictor.positions_of(scores))


class StagedClassifier(Classifier):
    """Predicts classes from scores. Of classes whose scores tie, the first wins."""

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the raw scores from which the class probabilities are computed.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            A score for each class; higher is more likely. With two classes there is one score for
            each row, and a positive score favours the second class.
        """
        if is_collection(X):
            return predict_lazily(self, "decision_function", X)
        predictor = cast(ScoringPredictor, self._predictor())
        with working_beside(X):
            return predictor.decisions_of(predictor.scores(predictor.read(X)))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """Yield the result of `decision_function` after each boosting round.

        Parameters
        ----------
        X
            As for `predict`, except that Dask collections are not supported.
        """
        return each_stage(self, X, lambda predictor, scores: predictor.decisions_of(scores))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """Yield the predicted classes after each boosting round, to see how they improve.

        Parameters
        ----------
        X
            As for `predict`, except that Dask collections are not supported.
        """
        return each_stage(self, X, _labels)

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """Yield the class probabilities after each boosting round.

        Parameters
        ----------
        X
            As for `predict`, except that Dask collections are not supported.
        """
        return each_stage(self, X, lambda predictor, scores: predictor.values_of(scores))
