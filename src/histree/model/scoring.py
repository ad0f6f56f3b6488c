"""What the predictors of boosted models share: they predict from scores, round by round."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from histree.data.arrays import is_on_device, namespace_of
from histree.data.table import Table
from histree.model.predictor import Predictor
from histree_kernels.cpu.boost.losses import find_means
from histree_kernels.cpu.boost.rows import row_scratch
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.records import BLOCK
from histree_kernels.records import Array


class ScoringPredictor(Predictor, ABC):
    """Scores are (outputs, rows), and lie where the table does."""

    def values(self, table: Table) -> Array:
        """Return each row's probabilities, or a column of means."""
        return self.values_of(self.scores(table))

    def class_positions(self, table: Table) -> Array:
        """Return the position of each row's class."""
        return self.positions_of(self.scores(table))

    @abstractmethod
    def scores(self, table: Table) -> Array:
        """Return the scores after the last round."""

    @abstractmethod
    def staged_scores(self, table: Table) -> Iterator[Array]:
        """Yield the scores after each round."""

    @abstractmethod
    def values_of(self, scores: Array) -> Array:
        """Return what `values` does, from scores."""

    @abstractmethod
    def positions_of(self, scores: Array) -> Array:
        """Return the class of the highest score; of those that tie, the first."""

    @abstractmethod
    def decisions_of(self, scores: Array) -> Array:
        """Return scores in the shape of `decision_function`."""


def means_of(loss: int, scores: Any) -> Any:
    """Return what contiguous scores stand for. Every device gives the same bits."""
    means = namespace_of(scores).empty(scores.shape)
    if is_on_device(scores):
        launch("find_means", blocks_for(scores.shape[1]), BLOCK, loss, scores, *scores.shape, means)
    else:
        find_means(loss, scores, means, row_scratch())
    return means
