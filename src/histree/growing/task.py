"""Everything that decides a tree."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree_kernels.records import FRACTIONAL, LEARN, Array, Sample, SplitParams

CART, ID3, C45 = range(3)


class WholeTree(NamedTuple):
    """What must be known of all of a tree's rows where only some are at hand."""

    n_entries: int
    weight: float
    weight_floor: float  # see stopping.py


class Root(NamedTuple):
    """One of several trees that grow together."""

    key: int  # seeds its random draws
    n_entries: int  # that it has in the Sample, after those of the trees before it


class Task(NamedTuple):
    """One tree to grow. It has the limits that no kernel needs, beside the SplitParams."""

    table: Table
    sample: Sample
    params: SplitParams
    n_categories: Array | None = None  # by feature, with 0 where it gets thresholds; None if all do
    algorithm: int = CART
    key: int = 0  # seeds the random draws
    max_bins: int = 255
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    min_node_gain: float = 0.0  # ID3 needs a drop in the node's impurity above this
    min_variation: float = 0.0  # a node is a leaf if its standard deviation / |mean| is below this

    tie_order: Array = np.empty(0, np.intp)  # of the classes, if it is not their own

    bin_rows: Array | None = None  # that choose the bins, if the Sample was drawn from them
    roots: tuple[Root, ...] = ()  # if the Sample holds the entries of several trees in turn
    whole: WholeTree | None = None  # if the Sample is that of some subtrees

    @property
    def n_entries(self) -> int:
        """The number of entries at the root."""
        return len(self.sample.rows) if self.whole is None else self.whole.n_entries

    @property
    def can_be_joined(self) -> bool:
        """Whether other trees may share the batches. These limits refer to one tree's total."""
        has_limits = (
            self.min_weight_fraction_leaf or self.min_impurity_decrease or self.max_leaf_nodes
        )
        return not has_limits and self.params.missing != FRACTIONAL

    @property
    def n_trees(self) -> int:
        """The number of trees that grow together."""
        return max(len(self.roots), 1)

    @property
    def uses_histograms(self) -> bool:
        """Whether each row takes one branch, and only a node's best split is needed."""
        return self.algorithm == CART and self.params.missing == LEARN


def joined(tasks: Iterable[Task], most_entries: int) -> Iterator[Task]:
    """Join the tasks of a forest, so that batches can hold the nodes of many trees."""
    group: list[Task] = []
    for task in tasks:
        if task.bin_rows is None or not task.can_be_joined:
            yield task
            continue
        group.append(task)
        if sum(len(member.sample.rows) for member in group) >= most_entries:
            yield _join(group)
            group = []
    if group:
        yield _join(group)


def _join(tasks: list[Task]) -> Task:
    sample = tasks[0].sample._replace(
        rows=np.concatenate([task.sample.rows for task in tasks]),
        weights=np.concatenate([task.sample.weights for task in tasks]),
    )
    roots = tuple(Root(task.key, len(task.sample.rows)) for task in tasks)
    return tasks[0]._replace(sample=sample, roots=roots)
