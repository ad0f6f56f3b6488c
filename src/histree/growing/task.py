"""Everything that decides a tree."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from histree.data.arrays import beside, to_host, working_beside
from histree.data.table import Table
from histree.growing.algorithms.base import Algorithm
from histree.growing.algorithms.cart import Cart
from histree.growing.algorithms.oblique import Oblique
from histree.growing.costs import Weighing
from histree_kernels.records import FRACTIONAL, Array, Sample, SplitParams


class WholeTree(NamedTuple):
    """What must be known of all of a tree's rows where only some are at hand."""

    n_entries: int  # at the root
    weight: float  # of those
    weight_floor: float  # the least weight of a node that may split; see stopping.py


class Root(NamedTuple):
    """One of several trees that grow together."""

    seed: int  # seeds its random draws
    n_entries: int  # that it has in the Sample, after those of the trees before it


class Task(NamedTuple):
    """One tree to grow. It has the limits that no kernel needs, beside the SplitParams."""

    table: Table  # the features of every row
    sample: Sample  # the rows to grow from, and what they are to predict
    params: SplitParams  # as the algorithm has configured them
    n_categories: Array | None = None  # by feature, with 0 where it gets thresholds; None if all do
    algorithm: Algorithm = Cart()  # chooses among candidates, stops and finishes
    seed: int = 0  # seeds the random draws
    max_bins: int = 255  # of each feature
    min_weight_fraction_leaf: float = 0.0  # of the root's weight
    min_impurity_decrease: float = 0.0  # times the node's share of the root's weight
    max_leaf_nodes: int | None = None  # None for no limit
    tie_order: Array = np.empty(0, np.intp)  # of the classes, if it is not their own
    has_weights: bool = False  # whether the rows that the user gave weigh differently

    directions: Array | None = None  # by feature, of its monotonic constraint; None if none has one
    weighing: Weighing | None = None  # if costs or priors are in the Sample's weights
    class_counts: tuple[int, ...] = ()  # of each of several outputs
    offsets: Array | None = None  # by output: what has been taken from the Sample's targets
    shrink: float | None = None  # how little rates are drawn to the root's; None for not at all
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
    def cpu_only_part(self) -> str | None:
        """What keeps it off a GPU, if anything."""
        if self.table.is_sparse:
            return "a sparse X"
        if isinstance(self.algorithm, Oblique):
            return "an oblique tree"
        return "criterion='absolute_error'" if self.params.criterion.is_median else None

    def with_algorithm(self, algorithm: Algorithm) -> "Task":
        """Return the task of an algorithm, which sets its part of the SplitParams."""
        return self._replace(algorithm=algorithm, params=algorithm.configure(self.params))


def shifted_targets(sample: Sample, offsets: Array | None) -> Sample:
    """Add an offset to the targets of each output."""
    if offsets is None:
        return sample
    by_output = sample.targets.reshape(len(offsets), -1)
    return sample._replace(targets=(by_output + beside(offsets, by_output)[:, None]).ravel())


def sample_on_host(task: Task) -> Sample:
    """Return a task's Sample, on the host."""
    with working_beside(*task.sample):
        return Sample(*map(to_host, task.sample))


def joined(tasks: Iterable[Task], most_entries: int) -> Iterator[Task]:
    """Join the tasks of a forest, so that batches can hold the nodes of many trees."""
    group: list[Task] = []
    for task in tasks:
        if task.bin_rows is None or not task.can_be_joined:
            if group:  # so that the trees keep their order
                yield _join(group)
            yield task
            group = []
            continue
        group.append(task)
        if sum(len(member.sample.rows) for member in group) >= most_entries:
            yield _join(group)
            group = []
    if group:
        yield _join(group)


def _join(tasks: list[Task]) -> Task:
    if len(tasks) == 1:
        return tasks[0]
    sample = tasks[0].sample._replace(
        rows=np.concatenate([task.sample.rows for task in tasks]),
        weights=np.concatenate([task.sample.weights for task in tasks]),
    )
    roots = tuple(Root(task.seed, len(task.sample.rows)) for task in tasks)
    return tasks[0]._replace(sample=sample, roots=roots)
