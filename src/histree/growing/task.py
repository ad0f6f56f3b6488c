"""Everything that decides a tree."""

from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree_kernels.records import CART, LEARN, Array, Rules, Sample


class Task(NamedTuple):
    """One tree to grow. It has the limits that no kernel needs, beside the Rules."""

    table: Table
    sample: Sample
    rules: Rules
    n_levels: Array | None = None  # by feature, with 0 where it gets thresholds; None if all do
    key: int = 0  # seeds the random draws
    max_bins: int = 255
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    min_node_gain: float = 0.0  # ID3 needs a drop in the node's impurity above this
    min_variation: float = 0.0  # a node is a leaf if its standard deviation / |mean| is below this

    tie_order: Array = np.empty(0, np.intp)  # of the classes, if it is not their own

    @property
    def uses_histograms(self) -> bool:
        """Whether each row takes one branch, and only a node's best split is needed."""
        return self.rules.algorithm == CART and self.rules.missing == LEARN
