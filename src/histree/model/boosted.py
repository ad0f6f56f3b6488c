"""Predict by gradient-boosted trees."""

from collections.abc import Iterator

import numpy as np

from histree.data.arrays import beside, look_up, namespace_of
from histree.data.table import Table
from histree.model.fitted import Boosting
from histree.model.predictor import apply_tree, sum_values
from histree.model.scoring import ScoringPredictor, means_of
from histree_kernels.boosting import BINOMIAL_LOSS, has_own_means
from histree_kernels.records import Array


class BoostedPredictor(ScoringPredictor):
    """A score is the baseline plus the values that the trees give a row."""

    @property
    def _boosting(self) -> Boosting:
        assert self.model.boosting is not None
        return self.model.boosting

    def scores(self, table: Table) -> Array:
        """Return the scores after the last round. They are the fit's own, bit for bit."""
        if not self.model.trees:  # as when a fit begins
            return self._baseline_of(table)
        outputs = zip(self.model.packed_outputs, self._boosting.baseline, strict=True)
        return np.stack([sum_values(p, table, first, 1, self.n_jobs)[:, 0] for p, first in outputs])

    def staged_scores(self, table: Table) -> Iterator[Array]:
        """Yield the scores after each round."""
        trees = self.model.trees
        n_outputs = len(self._boosting.baseline)
        scores = self._baseline_of(table)
        for start in range(0, len(trees), n_outputs):
            own = trees[start : start + n_outputs]
            added = [look_up(t.value[:, 0, 0], apply_tree(t, table, self.n_jobs)) for t in own]
            scores = scores + np.stack(added)
            yield scores

    def _baseline_of(self, table: Table) -> Array:
        column = beside(np.array(self._boosting.baseline)[:, None], table.blocks[0])
        scores = namespace_of(column).empty((len(column), table.n_rows))
        scores[...] = column
        return scores

    def values_of(self, scores: Array) -> Array:
        """Return probabilities, or a column of means."""
        loss = self._boosting.loss
        means = means_of(loss, scores) if has_own_means(loss) else scores.copy()
        if loss != BINOMIAL_LOSS:
            return namespace_of(means).ascontiguousarray(means.T)
        assert self.model.classes is not None
        return np.stack([1.0 - means[0], means[0]][: len(self.model.classes)], axis=1)

    def positions_of(self, scores: Array) -> Array:
        """Return the class of the highest score; of those that tie, the first."""
        return scores.argmax(axis=0) if len(scores) > 1 else (scores[0] > 0).astype(np.intp)

    def decisions_of(self, scores: Array) -> Array:
        """Return scores in the shape of `decision_function`."""
        return scores.T.copy() if len(scores) > 1 else scores[0].copy()
