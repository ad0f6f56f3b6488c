"""Everything that decides a boosted model, beside its rows."""

from collections.abc import Callable
from typing import NamedTuple

from histree.model.fitted import Model
from histree_kernels.records import Array


class Loss(NamedTuple):
    """What is minimised."""

    name: str  # as the user gave it
    kind: int  # SQUARED_LOSS or one of its kin
    quantile: float = 0.5  # of PINBALL_LOSS
    factor: float = 1.0  # from the kernels' loss to the one that is reported


class Constraints(NamedTuple):
    """Which splits are allowed. All refer to the user's columns."""

    directions: Array  # by column: 1 if predictions must rise with it, -1 if fall, or else 0
    interactions: Array  # (sets, columns): a path keeps to one set; no sets for no limit
    most_interacting: int  # different columns on a path


class Stopping(NamedTuple):
    """When to stop early."""

    held_out: float | int | None  # the share or number of rows to set aside; None for none
    patience: int  # rounds
    tolerance: float  # the least rise of the score that counts


class Plan(NamedTuple):
    """The checked parameters of a fit. The limits that any tree has are in its Task."""

    loss: Loss
    n_rounds: int  # at most, with those of a warm start
    learning_rate: float
    l2: float  # in the user's units of weight
    feature_share: float  # that each node draws
    row_share: float  # that each round draws
    constraints: Constraints
    seed: int  # of every random draw
    stopping: Stopping | None = None


class Boosted(NamedTuple):
    """What the rounds so far have made."""

    model: Model
    train_scores: tuple[float, ...] = ()  # before any round and after each, with early stopping
    validation_scores: tuple[float, ...] = ()  # the same, if there are such rows


class ScoredRows(NamedTuple):
    """Some rows, for a scorer to judge a model by."""

    rows: Array | None  # of the training table; None for those that were given for validation
    scores: Array  # (outputs, rows)


Scorer = Callable[[Model, ScoredRows], float]
