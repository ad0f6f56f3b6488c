"""Boosted rows on the workers of a cluster.

Each step is a pure function of a partition's futures, so Dask can repeat it if a worker is lost.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from histree.boosting.backend import GrowingTree, Items
from histree.boosting.batches import grow_in_batches
from histree.boosting.cpu_rows import (
    BinnedPartition,
    CpuRows,
    Residuals,
    RowShape,
    bin_partition,
    new_rows,
)
from histree.boosting.features import Layout
from histree.boosting.partitions import Partition
from histree.cluster.link import Future, Link
from histree.cluster.rows import by
from histree.data.table import Table
from histree.threads.workers import Workers
from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.records import Array


class _Round(NamedTuple):
    """What a partition finds at the start of a round."""

    means: Array
    extremes: Array


class _Root(NamedTuple):
    """What a partition keeps while one tree grows."""

    words: Array  # as in Rows
    drawn: Array  # as in Rows
    setup: Array  # of the tree
    totals: Array  # of the drawn rows


class ClusterRows:
    """Holds futures. Only histograms, sums and the exact search's open bins reach the client."""

    def __init__(
        self,
        link: Link,
        parts: list[Future],
        layout: Layout,
        first_scores: Callable[[Table], Any],
        shape: RowShape,
        n_jobs: int | None,
        workers: Workers,
    ) -> None:
        self._link = link
        self._shape = shape
        self._workers = workers
        self._binned = link.map(partial(bin_partition, layout, n_jobs), parts)
        self._scores = link.map(partial(_first_scores, first_scores), parts)
        self.is_mixed = link.total(_is_mixed, by(np.logical_or), self._binned)
        self._rounds: list[Future] = []
        self._roots: list[Future] = []
        self._residuals: list[Future] = []

    def find_extremes(self, setup: Array) -> Array:
        """Find the means, and return the largest derivatives."""
        self._rounds = self._map(partial(_start_round, setup.copy()))
        return self._link.total(_extremes, by(np.maximum), self._rounds)

    def make_root(self, setup: Array) -> Array:
        """Make the words, draw the rows, and return their totals."""
        self._roots = self._map(partial(_make_root, setup.copy()), self._rounds)
        return self._link.total(_totals, by(np.add), self._roots)

    def grow(self, growth: Growth) -> None:
        """Grow the tree, with a round of messages for each batch of nodes."""
        grow_in_batches(self, growth, self._workers)

    def count(self, tree: GrowingTree, divided: Array, counted: Array) -> Array:
        """Return the cumulative histograms of some nodes. Partitions follow the whole tree anew."""
        return self._sum(partial(_count, _copied(tree), counted), self._roots)

    def gather(self, tree: GrowingTree, jobs: Array, is_wanted: Array) -> list[Items]:
        """Return the Items of each GATHER_JOB."""
        found = self._map(partial(_gather, _copied(tree), jobs, is_wanted), self._roots)
        by_job = zip(*self._link.gather(found), strict=True)
        return [Items(*map(np.concatenate, zip(*parts, strict=True))) for parts in by_job]

    def add_tree(self, setup: Array, tree: GrowingTree) -> None:
        """Send the rows down a tree, and add its outputs."""
        self._scores = self._map(partial(_add_tree, setup.copy(), _copied(tree)))
        self._roots = self._residuals = []

    def add_constant(self, value: float) -> None:
        """Add to every score."""
        self._scores = self._link.map(partial(np.add, value), self._scores)

    def sum_losses(self, setup: Array) -> Array:
        """Return the limbs of each role's loss."""
        return self._sum(partial(_sum_losses, setup.copy()))

    def find_residuals(self, setup: Array, tree: GrowingTree) -> None:
        """Note each row's leaf and residual."""
        self._residuals = self._map(partial(_find_residuals, _copied(tree)), self._roots)

    def count_digits(self, lowest: Array, shift: int, n_digits: int) -> Array:
        """Count those residuals by one digit."""
        return self._sum(partial(_count_digits, lowest, shift, n_digits), self._residuals)

    def scores_of(self, rows: Array) -> Array:
        """Refuse: only a scorer asks for them, and a cluster takes none."""
        raise TypeError("The scores of a cluster's rows stay on its workers.")

    def _map(self, step: Callable[..., Any], *others: list[Future]) -> list[Future]:
        function = partial(step, self._shape)
        return self._link.map(function, self._binned, self._scores, *others)

    def _sum(self, step: Callable[..., Any], *others: list[Future]) -> Array:
        return self._link.gather([self._link.merged(by(np.add), self._map(step, *others))])[0]


def _copied(tree: GrowingTree) -> GrowingTree:
    """Copy a tree, for its Growth goes on while Dask keeps the call."""
    return GrowingTree(tree.nodes.copy(), tree.sides.copy())


def _first_scores(first_scores: Callable[[Table], Any], part: Partition) -> Array:
    return first_scores(part.table)


def _is_mixed(binned: BinnedPartition) -> Array:
    return binned.is_mixed


def _extremes(found: _Round) -> Array:
    return found.extremes


def _totals(root: _Root) -> Array:
    return root.totals


def _open(shape: RowShape, binned: BinnedPartition, scores: Array, **fields: Array) -> CpuRows:
    return CpuRows(binned, new_rows(binned, scores, shape)._replace(**fields))  # type: ignore[arg-type]


def _with_root(shape: RowShape, binned: BinnedPartition, scores: Array, root: _Root) -> CpuRows:
    return _open(shape, binned, scores, words=root.words, drawn=root.drawn, setup=root.setup)


def _start_round(setup: Array, shape: RowShape, binned: BinnedPartition, scores: Array) -> _Round:
    own = _open(shape, binned, scores)
    return _Round(own.rows.means, own.find_extremes(setup))


def _make_root(
    setup: Array, shape: RowShape, binned: BinnedPartition, scores: Array, found: _Round
) -> _Root:
    own = _open(shape, binned, scores, means=found.means)
    totals = own.make_root(setup)
    return _Root(own.rows.words, own.rows.drawn, setup, totals)


def _count(
    tree: GrowingTree,
    counted: Array,
    shape: RowShape,
    binned: BinnedPartition,
    scores: Array,
    root: _Root,
) -> Array:
    return _with_root(shape, binned, scores, root).histograms(tree, counted)


def _gather(
    tree: GrowingTree,
    jobs: Array,
    is_wanted: Array,
    shape: RowShape,
    binned: BinnedPartition,
    scores: Array,
    root: _Root,
) -> list[Items]:
    return _with_root(shape, binned, scores, root).gather(tree, jobs, is_wanted)


def _add_tree(
    setup: Array, tree: GrowingTree, shape: RowShape, binned: BinnedPartition, scores: Array
) -> Array:
    own = _open(shape, binned, scores.copy())
    own.add_tree(setup, tree)
    return own.rows.scores


def _sum_losses(setup: Array, shape: RowShape, binned: BinnedPartition, scores: Array) -> Array:
    return _open(shape, binned, scores).sum_losses(setup)


def _find_residuals(
    tree: GrowingTree, shape: RowShape, binned: BinnedPartition, scores: Array, root: _Root
) -> Residuals | None:
    own = _with_root(shape, binned, scores, root)
    own.find_residuals(root.setup, tree)
    return own.residuals


def _count_digits(
    lowest: Array,
    shift: int,
    n_digits: int,
    shape: RowShape,
    binned: BinnedPartition,
    scores: Array,
    residuals: Residuals,
) -> Array:
    own = _open(shape, binned, scores)
    own.residuals = residuals
    return own.count_digits(lowest, shift, n_digits)
