"""Predict by the weighted votes of AdaBoost's trees, as SAMME does (Zhu and others, 2009)."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from histree.data.arrays import look_up
from histree.data.table import Table
from histree.model.predictor import Predictor
from histree.model.scoring import ScoringPredictor, means_of
from histree_kernels.boosting import MULTINOMIAL_LOSS
from histree_kernels.records import Array


def vote_against(n_classes: int) -> float:
    """Return a tree's vote for each class that it does not predict. Its own gets 1."""
    return -1 / max(n_classes - 1, 1)


def vote_table(n_classes: int) -> Array:
    """Return the votes of a tree that predicts each class."""
    return np.where(np.eye(n_classes), 1.0, vote_against(n_classes))


class VotingPredictor(ScoringPredictor):
    """The scores are the weighted means of the trees' votes, as (classes, rows)."""

    def scores(self, table: Table) -> Array:
        """Return the scores of all the trees."""
        ((sums, weight),) = deque(self._running_sums(table), maxlen=1)
        return (sums / weight).T

    def staged_scores(self, table: Table) -> Iterator[Array]:
        """Yield the scores of the first tree, of the first two, and so on."""
        return ((sums / weight).T for sums, weight in self._running_sums(table))

    def values_of(self, scores: Array) -> Array:
        """Return probabilities."""
        return means_of(MULTINOMIAL_LOSS, (scores / max(len(scores) - 1, 1)).copy()).T.copy()

    def positions_of(self, scores: Array) -> Array:
        """Return the class of the highest score; of those that tie, the first."""
        return scores.argmax(axis=0)

    def decisions_of(self, scores: Array) -> Array:
        """Return scores in the shape of `decision_function`."""
        return scores.T.copy() if len(scores) > 2 else scores[-1] - scores[0]

    def _running_sums(self, table: Table) -> Iterator[tuple[Array, float]]:
        model = self.model
        assert model.weights is not None
        votes = vote_table(model.trees[0].max_n_classes)
        sums: Any = 0.0
        total = 0.0
        for tree, weight in zip(model.trees, model.weights, strict=True):
            alone = replace(model, trees=(tree,), weights=None)
            member = Predictor(alone, self.name, self.n_jobs, self.unknown_policy)
            sums = sums + look_up(weight * votes, member.class_positions(table))
            total += weight
            yield sums, total
