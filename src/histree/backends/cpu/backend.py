"""The Backend for CPU threads."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from threading import Lock
from typing import Self

import numpy as np

from histree.backends.categories import category_jobs, category_tables
from histree.backends.cpu.binning import bin_equally, bin_parts, bin_table, discrete_features
from histree.backends.cpu.bounded_sort import CpuBoundedFeatures
from histree.backends.cpu.categories import NO_HISTOGRAMS, best_category_splits, sum_categories
from histree.backends.cpu.full_sort_search import best_cuts
from histree.backends.cpu.histograms import count, count_own_rows
from histree.backends.cpu.medians import best_median_cuts, best_median_subsets
from histree.backends.cpu.partition import Routed, partition, route, scatter
from histree.backends.cpu.random_cuts import best_random_cuts
from histree.backends.cpu.search import Batch, search, search_few
from histree.backends.cpu.second_count import SecondCount, can_count_finely
from histree.backends.cpu.statistics import compute_statistics
from histree.backends.cpu.subtrees import finish_subtrees, rows_worth_sorting
from histree.backends.edges import affordable_bins, edge_rows
from histree.backends.entry_buffers import EntryBuffers
from histree.backends.histogram_pool import HistogramPool
from histree.backends.training_values import highest_by_bins, highest_values
from histree.growing.backend import NewNodes, Subtrees
from histree.growing.category_tables import CategoryTable, Histograms
from histree.growing.costs import weights_without
from histree.growing.search_plan import Capabilities, Search, plan_search
from histree.growing.shortlist import BoundedFeatures
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import NO_PARTS, Dataset, directions_of
from histree_kernels.cpu.grow.draws import draw_features
from histree_kernels.records import (
    BEST,
    HIST,
    NO_BINS,
    Array,
    Bins,
    Routing,
    Sample,
    SplitParams,
    bin_bytes,
    n_rows_of,
)

SMALL_NODE_ROWS = 1024  # the most that are sorted
CACHED_NODE_ROWS = 1 << 13  # the most that one thread finishes alone
_RECOUNTED_ROWS = 1 << 15  # in a smaller node, even noise leaves few bins open
BATCH_BYTES = 16 << 20  # of histograms
BATCH_ENTRIES = 1 << 20
_MAX_BATCH_NODES = 512
_FIRST_POOL_SHARE = 8  # a tree on noise has few large nodes, and never needs the rest
_NODE_BYTES = 1024
_SUBTREES_PER_HELPER = 8
_SUBTREE_CELLS = 1 << 18  # rows x features x classes; less grows faster than Python can divide it
# If a node draws at most one feature in this many, only those are counted.
_DRAWN_HISTOGRAM_RATIO = 3


class CpuBins:
    """The bins of a task's table, made at first need. Tasks on its other rows may share them."""

    def __init__(self, task: Task, n_jobs: int | None) -> None:
        self._task = task
        self._n_jobs = n_jobs
        self._lock = Lock()
        self._bins: Bins | None = None
        self.parts = NO_PARTS  # of the bins, once a search has asked for them

    @property
    def bins(self) -> Bins:
        """The bins. Any thread may ask."""
        with self._lock:
            if self._bins is None:
                with Workers(self._n_jobs) as workers:
                    self._bins = self._bin(workers)
            return self._bins

    def _bin(self, workers: Workers) -> Bins:
        task = self._task
        if task.algorithm.n_equal_bins:
            return bin_equally(task, workers)
        is_exact = task.params.splitter == BEST
        rows = edge_rows(task)
        return bin_table(
            task.table, rows, affordable_bins(task), workers, is_exact, task.n_categories
        )

    def with_parts(self, data: Dataset) -> Dataset:
        """Return a Dataset of these bins, with their parts. Any thread may ask."""
        with self._lock:
            if self.parts is NO_PARTS:
                with Workers(self._n_jobs) as workers:
                    self.parts = bin_parts(data.columns, data.bins, data.n_categories, workers)
        return data._replace(parts=self.parts)


def _subtrees_for_threads(task: Task, workers: Workers) -> int:
    """Return into how many subtrees it pays to divide a task."""
    n_features = min(task.table.n_features, task.params.max_features)
    n_cells = len(task.sample.rows) * n_features * max(task.params.n_classes, 2)
    if n_cells < 2 * _SUBTREE_CELLS:
        return 1  # without counting the cores, which takes a good part of a tiny fit
    return max(min(n_cells // _SUBTREE_CELLS, _SUBTREES_PER_HELPER * (workers.n_threads - 1)), 1)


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
        self.capabilities = Capabilities(
            small_rows=SMALL_NODE_ROWS,
            batch_entries=BATCH_ENTRIES,
            divides_subsets=True,
            cached_rows=CACHED_NODE_ROWS,
            min_subtrees=_subtrees_for_threads(task, workers),
            drawn_histogram_ratio=_DRAWN_HISTOGRAM_RATIO,
            bounded_rows=max(SMALL_NODE_ROWS * max(task.params.n_classes, 2) // 8, 1),
        )
        self.plan = plan_search(task, self.capabilities)
        self._counted: Batch | None = None  # the latest batch whose histograms are in the pool
        self._routed: Routed | None = None  # the latest nodes to be routed

    @cached_property
    def _n_categories(self) -> Array:
        n_categories = self._task.n_categories
        return np.zeros(self._table.n_features, np.int64) if n_categories is None else n_categories

    def _dataset(self, bins: Bins, is_discrete: Array) -> Dataset:
        directions = directions_of(self._task.directions)
        return Dataset(
            self._table.columns, bins, self._sample, self._n_categories, is_discrete, directions
        )

    @cached_property
    def _data(self) -> Dataset:
        bins = self._shared.bins
        is_discrete = discrete_features(bins, self._n_categories, self._task.params)
        return self._dataset(bins, is_discrete)

    def _raw_data(self, params: SplitParams) -> Dataset:
        """Return a Dataset that is not to be counted. Only "hist" needs bins even so."""
        bins = self._shared.bins if params.splitter == HIST else NO_BINS
        is_discrete = np.zeros(self._table.n_features, np.bool_)
        return self._dataset(bins, is_discrete)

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
            first_share=_FIRST_POOL_SHARE,
        )

    @cached_property
    def _second_count(self) -> SecondCount:
        data = self._data._replace(parts=self._shared.parts)
        return SecondCount(data, partial(self._shared.with_parts, data), self._workers)

    def _data_for(self, nodes: Array) -> Dataset:
        """Return the Dataset in which single threads are to search some nodes."""
        is_large = n_rows_of(nodes).max() >= _RECOUNTED_ROWS
        needs_parts = is_large and can_count_finely(self._task.params)
        return self._shared.with_parts(self._data) if needs_parts else self._data

    def batch_size(self) -> int:
        """Return the number of histograms that fit in BATCH_BYTES."""
        if self.plan.large in (Search.BOUNDED_SORT, Search.GROUPED_BINS):
            node_bytes = self._data.bins.offsets[-1] * bin_bytes(self._task.params)
            return max(int(BATCH_BYTES // node_bytes), 1)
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
            return best_random_cuts(nodes, is_drawn, self._raw_data(params), params, self._workers)
        if self.plan.large is Search.DRAWN_HISTOGRAMS:
            return search_few(nodes, is_drawn, self._data_for(nodes), params, self._workers)
        slots, jobs = self._pool.assign(nodes)
        histograms = self._pool.counters
        bins = self._data.bins
        count(jobs, nodes, self._sample, bins, params, histograms, self._workers, may_pack=True)
        self._counted = Batch(nodes, slots, histograms, is_drawn)
        return search(self._counted, self._data, params, self._workers, self._second_count)

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs for numeric features."""
        data = self._labelled(self._raw_data(params), nodes, params)
        find = best_median_cuts if params.criterion.is_median else best_cuts
        return find(nodes, is_drawn, data, params, self._workers)

    def bound_features(self, nodes: Array, is_drawn: Array, params: SplitParams) -> BoundedFeatures:
        """Count the nodes' histograms, and bound their numeric features."""
        data = self._labelled(self._data._replace(sample=self._sample), nodes, params)
        return CpuBoundedFeatures(nodes, is_drawn, data, params, self._workers)

    def find_category_splits(
        self, nodes: Array, is_drawn: Array, to_beat: Array, params: SplitParams
    ) -> tuple[Array, Array]:
        """Return CANDIDATEs for categorical features, from the histograms if those are at hand."""
        jobs = category_jobs(nodes, is_drawn, self._n_categories, to_beat)
        if params.criterion.is_median:
            return best_median_subsets(jobs, nodes, self._raw_data(params), params, self._workers)
        if self._counted is not None and self._counted.nodes is nodes:
            histograms, data = (self._counted.slots, self._counted.histograms), self._data
        else:
            histograms, data = NO_HISTOGRAMS, self._raw_data(params)
        data = self._labelled(data, nodes, params)
        return best_category_splits(jobs, nodes, histograms, data, params, self._workers)

    def sum_categories(
        self, nodes: Array, is_drawn: Array, params: SplitParams
    ) -> Iterator[CategoryTable]:
        """Sum the nodes' rows by the categories of the drawn features."""
        jobs = category_jobs(nodes, is_drawn, self._n_categories, np.full(len(nodes), -np.inf))
        rows = nodes, self._table.columns, self._sample, params, self._workers
        return category_tables(jobs, params, lambda group: sum_categories(group, *rows))

    def count_histograms(self, nodes: Array, params: SplitParams) -> Histograms:
        """Count each node from its own rows."""
        bins = self._shared.bins
        counters = count_own_rows(nodes, self._sample, bins, params, self._workers)
        return Histograms(counters, bins.offsets, bins.edges)

    def partition(self, nodes: Array, splits: Array, categories: Array) -> Array:
        """Partition the nodes' entries, and return the children."""
        return partition(nodes, splits, categories, self._data, self._spare, self._workers)

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Note each entry's branch."""
        return self._route_by(self._table.columns, nodes, routing, ranks)

    def _route_by(self, columns: Array, nodes: Array, routing: Routing, ranks: Array) -> Array:
        bins = self._shared.bins if self.plan.large is Search.BOUNDED_SORT else NO_BINS
        entries = self._sample, self._branches
        self._routed = route(nodes, routing, ranks, columns, bins, entries, self._workers)
        return self._routed.node_totals()

    def scatter(self, nodes: Array, routes: Array, shares: Array, children: Array) -> None:
        """Move routed entries to the children."""
        branches = self._branches
        size = int(children["stop"].max())
        if size > len(self._sample.rows):
            del self._branches
            vars(self).pop("_spare", None)
            self._sample = self._with_room(self._sample, size + size // 4)
        entries = branches, self._sample, self._spare
        assert self._routed is not None
        scatter(self._routed, routes["missing_branch"], shares, children, entries, self._workers)

    def reweighed(self, nodes: Array, factors: Array) -> Self:
        """Return a twin that has other weights."""
        sample = self._sample
        entries = slice(nodes["start"].min(), nodes["stop"].max())
        own = sample._replace(rows=sample.rows[entries], weights=sample.weights[entries])
        weights = self._buffers.take("other weights", len(sample.weights), np.float64)
        weights[entries] = weights_without(own, factors)
        twin = copy.copy(self)
        twin._sample = sample._replace(weights=weights)
        return twin

    def keep_parent_histograms(self, children: Array, will_be_counted: Array) -> None:
        """Keep the parents' histograms."""
        self._pool.keep_parent_histograms(children, will_be_counted)

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: Callable[[float], object]
    ) -> list[Subtrees]:
        """Finish small nodes. A small table needs no bins for that."""
        if not self.plan.counts_in_subtrees:
            data = self._raw_data(params)
            return finish_subtrees(nodes, data, params, None, self._workers, on_progress)
        counting = min(rows_worth_sorting(self._data, params), SMALL_NODE_ROWS), self._spare
        return finish_subtrees(
            nodes, self._data_for(nodes), params, counting, self._workers, on_progress
        )

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Look limits up among the training values."""
        rows = self._task.sample.rows
        if self.plan.large is Search.BOUNDED_SORT:
            return highest_by_bins(
                self._table, self._shared.bins, rows, features, limits, self._workers
            )
        return highest_values(self._table, rows, features, limits)

    def entry_rows(self) -> Array:
        """Return each entry's row."""
        return self._sample.rows.copy()

    def _labelled(self, data: Dataset, nodes: Array, params: SplitParams) -> Dataset:
        """If surrogates are sought, give the nodes' entries their branches as labels."""
        if not params.criterion.counts_branches:
            return data
        labels = self._buffers.take("branch labels", len(self._branches), np.uint16)
        own = slice(nodes["start"].min(), nodes["stop"].max())
        labels[own] = self._branches[own]
        return data._replace(sample=data.sample._replace(labels=labels))

    def _with_room(self, sample: Sample, size: int) -> Sample:
        """Copy the entries to arrays of some size."""
        rows = self._buffers.take("rows", size, np.uint32)
        weights = self._buffers.take("weights", size if len(sample.weights) else 0, np.float64)
        rows[: len(sample.rows)] = sample.rows
        weights[: len(sample.weights)] = sample.weights
        return sample._replace(rows=rows, weights=weights)
