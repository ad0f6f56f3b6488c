"""Everything that decides a tree."""

from typing import NamedTuple

from histree.data.table import Table
from histree_kernels.records import Rules, Sample


class Task(NamedTuple):
    """One tree to grow. The last limits refer to the whole tree, and so are not among the Rules."""

    table: Table
    sample: Sample
    rules: Rules
    weight_unit: float = 1.0  # the weight that 1 stands for in the sample
    key: int = 0  # seeds the random draws
    max_bins: int = 255
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
