"""Score the model after each round, and tell when to stop."""

from typing import NamedTuple

import numpy as np

from histree.boosting.backend import BoostRows
from histree.boosting.exact_sums import total_of
from histree.boosting.partitions import Partition, pick_evenly
from histree.boosting.plan import Plan, ScoredRows, Scorer, Stopping
from histree.boosting.rounds import overflow_error, plain_setup
from histree.model.fitted import Model
from histree_kernels.boosting import TRAINING, VALIDATION
from histree_kernels.records import Array

SCORED_ROWS = 10_000  # the most training rows that a scorer is given


class Scores(NamedTuple):
    """How good a model is. Higher is better."""

    train: float
    validation: float | None

    @property
    def judged(self) -> float:
        """The score that early stopping goes by."""
        return self.train if self.validation is None else self.validation


class WeighedRows(NamedTuple):
    """Some rows, and the total weight of each role among them."""

    rows: BoostRows
    weights: list[float]


def negative_losses(plan: Plan, own: WeighedRows, given: WeighedRows | None) -> Scores:
    """Score by the mean loss."""
    setup = plain_setup(plan)

    def score(limbs: Array, role: int, weights: list[float]) -> float:
        loss = total_of(limbs[role]) / weights[role] * plan.loss.factor
        if loss == np.inf:
            raise overflow_error(plan)
        return -loss

    limbs = own.rows.sum_losses(setup)
    train = score(limbs, TRAINING, own.weights)
    if given is not None:
        return Scores(train, score(given.rows.sum_losses(setup), VALIDATION, given.weights))
    return Scores(train, score(limbs, VALIDATION, own.weights) if own.weights[VALIDATION] else None)


class ScorerRows:
    """The rows that a user's scorer judges, which must be in this process."""

    def __init__(self, scorer: Scorer, part: Partition, n_given: int, seed: int) -> None:
        self._scorer = scorer
        training = np.flatnonzero(part.roles == TRAINING)
        if len(part.labels) and len(training) > SCORED_ROWS:  # so that each class has its share
            training = training[np.argsort(part.labels[training], kind="stable")]
        self._training = training[pick_evenly(len(training), SCORED_ROWS, seed, 0, len(training))]
        self._held_out = np.flatnonzero(part.roles == VALIDATION)
        self._n_given = n_given

    def scores(self, model: Model, own: BoostRows, given: BoostRows | None) -> Scores:
        """Score a model, whose scores the rows have."""
        train = self._scorer(model, ScoredRows(self._training, own.scores_of(self._training)))
        if given is not None:
            scored = ScoredRows(None, given.scores_of(np.arange(self._n_given)))
        elif len(self._held_out):
            scored = ScoredRows(self._held_out, own.scores_of(self._held_out))
        else:
            return Scores(train, None)
        return Scores(train, self._scorer(model, scored))


def has_stalled(scores: list[float], stopping: Stopping) -> bool:
    """Tell whether none of the latest scores beats the one before them by the tolerance."""
    if len(scores) <= stopping.patience:
        return False
    to_beat = scores[-stopping.patience - 1] + stopping.tolerance
    return not any(score > to_beat for score in scores[-stopping.patience :])
