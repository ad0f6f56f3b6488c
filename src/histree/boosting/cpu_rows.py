"""Boosted rows in this process's memory."""

from typing import NamedTuple

import numpy as np

from histree.boosting.backend import GrowingTree, Items
from histree.boosting.bundles import encode
from histree.boosting.features import Layout
from histree.boosting.partitions import Partition
from histree.data.table import Table
from histree.threads.workers import Workers
from histree_kernels.boosting import (
    BOOST_NODE,
    N_CODES,
    SUM_BUCKETS,
    TREE_SETUP,
    VALIDATION,
    has_own_means,
)
from histree_kernels.cpu.boost import phases
from histree_kernels.cpu.boost.growth import search_scratch
from histree_kernels.cpu.boost.histograms import count_node
from histree_kernels.cpu.boost.quantiles import count_digits, find_residuals
from histree_kernels.cpu.boost.refine import gather_job
from histree_kernels.cpu.boost.rows import (
    BLOCK_ROWS,
    LOOK_AHEAD,
    TILE_ROWS,
    Codes,
    Counters,
    Rows,
    row_scratch,
)
from histree_kernels.cpu.boost.team import JOBS_PER_THREAD
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import Array

_LINE = 128  # bytes that keep two threads' writes apart
_SHARD_ROWS = 1 << 15  # whose scores fit in L2. A thread that falls behind leaves shards to others
_LEAST_SHARD_ROWS = 2048


class BinnedPartition(NamedTuple):
    """A Partition whose blocks are those of the Layout's features, and their bins."""

    part: Partition
    codes: Codes
    is_mixed: Array  # as in Bins


def bin_partition(
    layout: Layout,
    n_jobs: int | None,
    part: Partition,
    n_threads: int = 1,
    needs_parts: bool = False,
) -> BinnedPartition:
    """Bin a partition that is on the host, for so many threads to count."""
    features = layout.features_of(part.table)
    with Workers(n_jobs) as workers:
        codes, is_mixed = encode(features, layout, workers, n_threads, needs_parts)
    return BinnedPartition(part._replace(blocks=features.blocks), codes, is_mixed)


class Residuals(NamedTuple):
    """What `find_residuals` notes of each row."""

    keys: Array
    leaves: Array


class RowShape(NamedTuple):
    """What decides the sizes of the arrays of some Rows."""

    loss: int  # SQUARED_LOSS or one of its kin
    is_exact: bool
    n_nodes: int = 1  # whose ranges are kept
    n_threads: int = 1


def _rows_in_a_shard(n_rows: int, n_threads: int) -> int:
    for_each_thread = min(max(n_rows // (n_threads * _SHARD_ROWS), 1), JOBS_PER_THREAD)
    size = max(-(-n_rows // (n_threads * for_each_thread)), _LEAST_SHARD_ROWS)
    return size + -size % TILE_ROWS


def new_rows(binned: BinnedPartition, scores: Array, shape: RowShape) -> Rows:
    """Allocate Rows. Memory that a caller never writes to costs nothing."""
    part, codes = binned.part, binned.codes
    n_outputs, n_rows = scores.shape
    shard_rows = _rows_in_a_shard(n_rows, shape.n_threads)
    n_shards, n_bundles = -(-n_rows // shard_rows), len(codes.sizes)
    words = np.empty((1 + shape.is_exact, n_rows), np.int64)
    if not has_own_means(shape.loss):
        means = scores
    elif n_outputs == 1:  # a row's mean is not needed once its word is made
        means = words[:1].view(np.float64)
    else:
        means = np.empty_like(scores)
    n_sets = shape.n_threads * len(words)
    return Rows(
        columns=Table(part.blocks).columns,
        codes=codes,
        first_row=part.first_row,
        roles=part.roles,
        labels=part.labels,
        targets=part.targets,
        weights=part.weights,
        scores=scores,
        means=means,
        words=words,
        drawn=np.empty(-(-n_rows // BLOCK_ROWS), np.uint64),
        shard_rows=shard_rows,
        blocks=np.empty(n_rows + LOOK_AHEAD, np.uint32),
        masks=np.empty(n_rows, np.uint64),
        ranges=np.zeros((n_shards, shape.n_nodes + _LINE // 16, 2), np.int64),
        counters=Counters(
            packed=np.zeros((n_sets, n_bundles, N_CODES), np.int64),
            wide=np.zeros((n_sets, n_bundles, 3, N_CODES), np.int64),
            has_wide=np.zeros((n_sets, n_bundles + _LINE), np.uint8),
        ),
        setup=padded_zeros(1, TREE_SETUP),
        nodes=np.zeros(1, BOOST_NODE),
        sides=np.zeros((1, N_CODES), np.uint8),
        extremes=np.zeros((n_shards, n_outputs + _LINE // 16, 2), np.int64),
        totals=np.zeros((n_shards, _LINE // 8), np.int64),
        loss_sums=np.zeros((n_shards, VALIDATION + 1, 2 * SUM_BUCKETS), np.int64),
    )


class CpuRows:
    """Rows that the calling thread works on alone: those for validation, or a worker's."""

    def __init__(self, binned: BinnedPartition, rows: Rows) -> None:
        self._binned = binned  # which holds the memory that the columns point at
        self.is_mixed = binned.is_mixed
        self.rows = rows
        self._scratch = row_scratch(rows.shard_rows)
        self.residuals: Residuals | None = None

    def find_extremes(self, setup: Array) -> Array:
        """Find the means, and return the largest derivatives."""
        self._run(phases.FIND_EXTREMES, setup)
        return self.rows.extremes[:, : len(self.rows.scores)].max(axis=0).view(np.float64)

    def make_root(self, setup: Array) -> Array:
        """Make the words, draw the rows, and return their totals."""
        self._run(phases.MAKE_ROOT, setup)
        return self.rows.totals[:, :4].sum(axis=0)

    def add_tree(self, setup: Array, tree: GrowingTree) -> None:
        """Send the rows down a tree, and add its outputs."""
        self.rows.setup[:] = setup
        phases.add_alone(self._in_leaves(tree), self._scratch)

    def add_constant(self, value: float) -> None:
        """Add to every score."""
        self.rows.scores[...] += value

    def sum_losses(self, setup: Array) -> Array:
        """Return the limbs of each role's loss."""
        self._run(phases.SUM_LOSSES, setup)
        return self.rows.loss_sums.sum(axis=0)

    def find_residuals(self, setup: Array, tree: GrowingTree) -> None:
        """Note each row's leaf and residual."""
        n_rows = len(self.rows.roles)
        self.residuals = Residuals(np.empty(n_rows, np.int64), np.full(n_rows, -1, np.int32))
        find_residuals(self._in_leaves(tree), *self.residuals, self._scratch)

    def count_digits(self, lowest: Array, shift: int, n_digits: int) -> Array:
        """Count those residuals by one digit."""
        assert self.residuals is not None
        counts = np.zeros((*lowest.shape, n_digits), np.int64)
        count_digits(*self.residuals, self.rows.weights, lowest, shift, counts)
        return counts

    def scores_of(self, rows: Array) -> Array:
        """Return a copy of some scores."""
        return self.rows.scores.take(rows, axis=1)

    def histograms(self, tree: GrowingTree, counted: Array) -> Array:
        """Return the cumulative histograms of some nodes that have no children."""
        rows = self._divided(tree, tree.nodes["left"])
        found = np.empty((len(counted), 2 + len(rows.words), len(self.is_mixed)))
        for node, histogram in zip(counted.tolist(), found, strict=True):
            count_node(node, rows, histogram, self._scratch)
        return found

    def gather(self, tree: GrowingTree, jobs: Array, is_wanted: Array) -> list[Items]:
        """Return the Items that these rows have for each GATHER_JOB."""
        rows = self._divided(tree, tree.nodes["left"])
        scratch = search_scratch(int(jobs["n_items"].max()))
        found = []
        for job, mask in zip(jobs, is_wanted, strict=True):
            n_items = gather_job(job["node"], job["feature"], mask, rows, scratch)
            found.append(Items(scratch.values[:n_items].copy(), scratch.words[:n_items].copy()))
        return found

    def _in_leaves(self, tree: GrowingTree) -> Rows:
        return self._divided(tree, tree.nodes["is_split"])

    def _divided(self, tree: GrowingTree, is_divided: Array) -> Rows:
        """Divide the rows anew from the root. That costs little, and keeps no state."""
        ranges = np.empty((len(self.rows.ranges), len(tree.nodes), 2), np.int64)
        rows = self.rows._replace(nodes=tree.nodes, sides=tree.sides, ranges=ranges)
        phases.follow_splits(np.flatnonzero(is_divided), rows, self._scratch)
        return rows

    def _run(self, phase: int, setup: Array) -> None:
        self.rows.setup[:] = setup
        phases.run_alone(phase, self.rows, self._scratch)
