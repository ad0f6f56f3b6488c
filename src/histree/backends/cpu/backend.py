"""The Backend for CPU threads."""

from collections.abc import Callable
from functools import cached_property, partial
from threading import Lock

import numpy as np

from histree.backends.categories import find_category_splits
from histree.backends.cpu.binning import bin_table
from histree.backends.cpu.categories import sum_categories
from histree.backends.cpu.full_sort_search import best_cuts
from histree.backends.cpu.histograms import count
from histree.backends.cpu.partition import partition, route, scatter
from histree.backends.cpu.search import Batch, search, search_few
from histree.backends.cpu.statistics import compute_statistics
from histree.backends.cpu.subtrees import Counting, finish_subtrees, rows_worth_sorting
from histree.backends.cpu.workers import Workers
from histree.backends.edges import affordable_bins, edge_rows
from histree.backends.entry_buffers import EntryBuffers
from histree.backends.histogram_pool import HistogramPool
from histree.backends.training_values import highest_values
from histree.growing.backend import NewNodes, Subtrees
from histree.growing.search_plan import Capabilities, Search, plan_search
from histree.growing.task import Task
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.draws import draw_features
from histree_kernels.cpu.search.random_thresholds import random_cut_workspace, score_random_cuts
from histree_kernels.records import (
    BEST,
    CANDIDATE,
    HIST,
    Array,
    Bins,
    Routing,
    Sample,
    SplitParams,
    n_rows_of,
)

SMALL_NODE_ROWS = 1024  # the most that are sorted
CACHED_NODE_ROWS = 1 << 13  # the most that one thread finishes alone
BATCH_BYTES = 16 << 20  # of histograms
BATCH_ENTRIES = 1 << 18
_MAX_BATCH_NODES = 512
_NODE_BYTES = 1024
_SUBTREES_PER_HELPER = 8
# If a node draws at most one feature in this many, only those are counted.
_DRAWN_HISTOGRAM_RATIO = 3
_RANDOM_CUT_COST = 10.0  # nanoseconds for one row of one feature
_NO_CODES = np.empty((0, 0), np.uint8)
_NO_BINS = Bins(_NO_CODES, _NO_CODES, np.empty(0, np.int64), np.empty(0), np.empty(0, np.bool_))


class CpuBins:
    """The bins of a task's table, made at first need. Tasks on its other rows may share them."""

    def __init__(self, task: Task, n_jobs: int | None) -> None:
        self._task = task
        self._n_jobs = n_jobs
        self._lock = Lock()
        self._bins: Bins | None = None

    @property
    def bins(self) -> Bins:
        """The bins. Any thread may ask."""
        with self._lock:
            if self._bins is None:
                task = self._task
                rows = edge_rows(task)
                is_exact = task.params.splitter == BEST
                with Workers(self._n_jobs) as workers:
                    self._bins = bin_table(
                        task.table, rows, affordable_bins(task), workers, is_exact
                    )
            return self._bins


class CpuBackend:
    """Reads a table in place."""

    def __init__(
        self, task: Task, shared: CpuBins, workers: Workers, buffers: EntryBuffers
    ) -> None:
        self._task = task
        self._shared = shared
        self._workers = workers
        self._buffers = buffers
        self._table = task.table
        self._sample = self._with_room(task.sample, len(task.sample.rows))
        # Counting the cores takes a good part of a tiny fit, which would not use them.
        n_helpers = workers.n_threads - 1 if len(task.sample.rows) > SMALL_NODE_ROWS else 0
        self.capabilities = Capabilities(
            small_rows=SMALL_NODE_ROWS,
            batch_entries=BATCH_ENTRIES,
            cached_rows=CACHED_NODE_ROWS,
            min_subtrees=max(_SUBTREES_PER_HELPER * n_helpers, 1),
            drawn_histogram_ratio=_DRAWN_HISTOGRAM_RATIO,
        )
        self.plan = plan_search(task, self.capabilities)

    @cached_property
    def _data(self) -> Dataset:
        return Dataset(self._table.columns, self._shared.bins, self._sample)

    @cached_property
    def _spare(self) -> Sample:
        rows = self._buffers.take("spare rows", len(self._sample.rows), np.uint32)
        weights = self._buffers.take("spare weights", len(self._sample.weights), np.float64)
        return self._sample._replace(rows=rows, weights=weights)

    @cached_property
    def _branches(self) -> Array:
        return self._buffers.take("branches", len(self._sample.rows), np.int32)

    @cached_property
    def _pool(self) -> HistogramPool:
        n_bins = int(self._data.bins.offsets[-1])
        return HistogramPool(
            self._task,
            n_bins,
            self.plan.small_node_rows,
            np.empty,
            most_bytes=BATCH_BYTES,
            most_nodes=_MAX_BATCH_NODES,
        )

    def batch_size(self) -> int:
        """Return the number of histograms that fit in BATCH_BYTES."""
        if self.plan.large is not Search.HISTOGRAMS:
            return max(BATCH_BYTES // (_NODE_BYTES + self._table.n_features), 1)
        return self._pool.batch_size

    def compute_statistics(self, nodes: Array) -> NewNodes:
        """Return the nodes with their statistics."""
        return compute_statistics(nodes, self._sample, self._task.params, self._workers)

    def draw_features(self, nodes: Array, params: SplitParams) -> Array:
        """Return the features that each node drew."""
        is_drawn = np.ones((len(nodes), self._table.n_features), np.bool_)
        if params.max_features < self._table.n_features:
            columns = self._table.columns
            deck = np.empty(self._table.n_features, np.int64)
            draw_features(nodes, columns, self._sample, params.max_features, is_drawn, deck)
        return is_drawn

    def find_candidates(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs that include every node's winner."""
        if self.plan.large is Search.RANDOM_CUTS:
            return self._score_random_cuts(nodes, is_drawn, params)
        if self.plan.large is Search.DRAWN_HISTOGRAMS:
            return search_few(nodes, is_drawn, self._data, params, self._workers)
        slots, jobs = self._pool.slots.assign(nodes)
        histograms = self._pool.counters
        count(jobs, nodes, self._sample, self._data.bins, params, histograms, self._workers)
        return search(Batch(nodes, slots, histograms, is_drawn), self._data, params, self._workers)

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs for numeric features."""
        bins = self._data.bins if params.splitter == HIST else _NO_BINS
        data = Dataset(self._table.columns, bins, self._sample)
        return best_cuts(nodes, is_drawn, data, self._branches, params, self._workers)

    def find_category_splits(
        self, nodes: Array, is_drawn: Array, params: SplitParams
    ) -> tuple[Array, Array]:
        """Return CANDIDATEs for categorical features, and their CATEGORY_BRANCHes."""
        assert self._task.n_categories is not None
        data = (self._table.columns, self._sample, self._branches)
        workers = self._workers
        sum_own = partial(sum_categories, nodes=nodes, data=data, params=params, workers=workers)
        return find_category_splits(
            nodes, is_drawn, self._task.n_categories, params, sum_own, workers
        )

    def partition(self, nodes: Array, splits: Array) -> Array:
        """Partition the nodes' entries, and return the children."""
        return partition(nodes, splits, self._data, self._spare, self._workers)

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Note each entry's branch."""
        data = self._table.columns, self._sample, self._branches
        return route(nodes, routing, ranks, data, self._workers)

    def scatter(self, nodes: Array, routes: Array, shares: Array, children: Array) -> None:
        """Move routed entries to the children."""
        branches = self._branches
        size = int(children["stop"].max())
        if size > len(self._sample.rows):
            del self._branches
            vars(self).pop("_spare", None)
            self._sample = self._with_room(self._sample, size + size // 4)
        entries = branches, self._sample, self._spare
        scatter(nodes, routes, shares, children, entries, self._workers)

    def keep_parent_histograms(self, children: Array, params: SplitParams) -> None:
        """Keep the parents' histograms."""
        self._pool.keep_parent_histograms(children, params)

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: Callable[[float], object]
    ) -> list[Subtrees]:
        """Finish small nodes. A small table needs no bins for that."""
        counts = self.plan.counts_in_subtrees
        bins = self._data.bins if counts or params.splitter == HIST else _NO_BINS
        data = Dataset(self._table.columns, bins, self._sample)
        counting = None
        if counts:
            n_features = self._table.n_features
            n_sorted = rows_worth_sorting(len(bins.edges) / n_features, n_features, params)
            counting = Counting(min(n_sorted, SMALL_NODE_ROWS), self._spare)
        return finish_subtrees(nodes, data, params, counting, self._workers, on_progress)

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Look limits up among the training values."""
        return highest_values(self._table, self._task.sample.rows, features, limits)

    def entry_rows(self) -> Array:
        """Return each entry's row."""
        return self._sample.rows.copy()

    def _with_room(self, sample: Sample, size: int) -> Sample:
        """Copy the entries to arrays of some size."""
        rows = self._buffers.take("rows", size, np.uint32)
        weights = self._buffers.take("weights", size if len(sample.weights) else 0, np.float64)
        rows[: len(sample.rows)] = sample.rows
        weights[: len(sample.weights)] = sample.weights
        return sample._replace(rows=rows, weights=weights)

    def _score_random_cuts(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        splits = np.zeros(np.count_nonzero(is_drawn), CANDIDATE)
        splits["node"], splits["feature"] = np.nonzero(is_drawn)
        n_rows = n_rows_of(nodes)
        shared = (nodes, self._table.columns, self._sample, params)
        self._workers.run(
            lambda part, workspace: score_random_cuts(splits[part], *shared, workspace),
            _RANDOM_CUT_COST * n_rows[splits["node"]],
            lambda: random_cut_workspace(int(n_rows.max()), params),
        )
        return splits
