"""Let a scikit-learn scorer judge a boosted model after each round."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from histree.boosting.plan import ScoredRows
from histree.data.arrays import to_host, working_beside
from histree.data.examples import Examples
from histree.estimators.base import Estimator
from histree.model.boosted import BoostedPredictor
from histree.model.fitted import Model
from histree_kernels.records import Array


class GivenRows(NamedTuple):
    """Some rows, as the user gave them and as they were read."""

    X: Any
    examples: Examples
    weights: Array | None  # for training rows, with those of the classes


@dataclass(frozen=True)
class _Remembering(BoostedPredictor):
    """Knows the scores of one X, so that a round does not walk all the trees before it."""

    known: Any = None
    known_scores: Any = None

    def read(self, X: Any) -> Any:
        return X if X is self.known else super().read(X)

    def scores(self, table: Any) -> Array:
        return self.known_scores if table is self.known else super().scores(table)

    def staged_scores(self, table: Any) -> Iterator[Array]:
        return super().staged_scores(super().read(table) if table is self.known else table)


class RoundScorer:
    """Calls `scoring` with an estimator that holds the rounds so far, and the user's rows."""

    def __init__(
        self, estimator: Estimator, scoring: Any, training: GivenRows, given: GivenRows | None
    ) -> None:
        self._estimator = estimator
        self._scorer = check_scoring(estimator, scoring)
        self._training = training
        self._given = given
        # By the id of some rows.
        self._arguments: dict[int, tuple[Any, Array, dict[str, Array]]] = {}

    def __call__(self, model: Model, scored: ScoredRows) -> float:
        """Return the score on some rows."""
        if id(scored.rows) not in self._arguments:
            self._arguments[id(scored.rows)] = self._select(scored.rows)
        X, y, weights = self._arguments[id(scored.rows)]
        snapshot: Any = copy.copy(self._estimator)
        snapshot._set_fitted(model, {})
        predictor = _Remembering(**vars(snapshot._predictor()), known=X, known_scores=scored.scores)
        snapshot._predictor = lambda: predictor
        return float(self._scorer(snapshot, X, y, **weights))

    def _select(self, rows: Array | None) -> tuple[Any, Array, dict[str, Array]]:
        source = self._training if rows is not None or self._given is None else self._given
        with working_beside(source.X, source.examples.y, source.weights):
            X, y, weights = map(to_host, (source.X, source.examples.y, source.weights))
        if rows is not None:
            X, y = _safe_indexing(X, rows), y[rows]
            weights = None if weights is None else weights[rows]
        classes = source.examples.classes
        y = y if classes is None else classes[np.minimum(y, len(classes) - 1)]
        return X, y, {} if weights is None else {"sample_weight": weights}
