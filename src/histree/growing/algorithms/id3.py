"""ID3: a branch for each category, on the feature with the highest gain."""

from dataclasses import dataclass

import numpy as np

from histree.growing.algorithms.base import REJECTED, Algorithm, CandidateBatch, Merits
from histree.growing.selection import integer_weights
from histree.growing.shortlist import BoundedBatch, reaching
from histree_kernels.records import MULTIWAY, Array, SplitParams

# Gains tie within these shares of a node's impurity.
_TOLERANCE = 1e-10  # sums over categories round differently from those at a threshold
_DEVIATION_TOLERANCE = 1e-7  # a square root enlarges the error of a variance near 0


@dataclass(frozen=True)
class ID3(Algorithm):
    """Serves classes by entropy, and targets by their standard deviation."""

    min_gain: float = 0.0  # a split must lower its node's impurity by more than this
    min_variation: float = 0.0  # a node is a leaf if its standard deviation / |mean| is below this

    needs_every_feature = True
    cuts_ordered_categories = False

    def configure(self, params: SplitParams) -> SplitParams:
        """Ask for a branch for each category."""
        return super().configure(params)._replace(category_split=MULTIWAY)

    def merits(self, batch: CandidateBatch) -> Merits:
        """Rate by the drop in the node's impurity."""
        owners = batch.splits["node"]
        impurity = batch.nodes["impurity"][owners]
        if batch.params.criterion.is_deviation:  # a NODE has the variance
            tolerances = _DEVIATION_TOLERANCE * np.sqrt(impurity)
        else:
            tolerances = _TOLERANCE * impurity
        gains = batch.splits["gain"] / batch.nodes["weight"][owners]
        return Merits(np.where(gains > self.min_gain + tolerances, gains, REJECTED), tolerances)

    def shortlist(self, batch: BoundedBatch) -> Array:
        """Keep the features that may tie with the best."""
        nodes = batch.nodes
        margins = _TOLERANCE * nodes["impurity"]
        if batch.params.criterion.is_deviation:
            step = nodes["target_divisor"] / nodes["target_factor"] / nodes["moment_factor"]
            margins = _DEVIATION_TOLERANCE * np.sqrt(nodes["impurity"]) / step
        best = batch.features.bounds["lower"].max(axis=1)
        return reaching(batch, best - 2 * margins * integer_weights(nodes))

    def may_split(self, nodes: Array, values: Array, params: SplitParams) -> Array | bool:
        """Stop where the targets vary little beside their mean."""
        if not self.min_variation:
            return True
        return np.sqrt(nodes["impurity"]) >= self.min_variation * np.abs(values[:, 0])
