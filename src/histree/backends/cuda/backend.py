"""The Backend for a CUDA device, which must be CuPy's current one."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from histree.backends.cuda import categories
from histree.backends.cuda.batch import Context, DeviceNodes, put_on_device
from histree.backends.cuda.binning import Binned, bin_by_edges, choose_edges, given_edges
from histree.backends.cuda.bounded_sort import CudaBoundedFeatures
from histree.backends.cuda.budget import plan_budget
from histree.backends.cuda.dataset import dataset_of, with_sample
from histree.backends.cuda.draws import drawn_mask, random_cut_words, with_drawn_features
from histree.backends.cuda.full_sort_search import best_cuts
from histree.backends.cuda.gpus import free_bytes
from histree.backends.cuda.histograms import count, count_own_rows
from histree.backends.cuda.partition import route, scatter
from histree.backends.cuda.splitting import split_nodes
from histree.backends.cuda.statistics import compute_statistics
from histree.backends.cuda.subtrees import grow_subtrees
from histree.backends.edges import affordable_bins, edge_rows
from histree.backends.equal_bins import find_edges
from histree.backends.histogram_pool import HistogramPool
from histree.backends.training_values import highest_among
from histree.data.arrays import is_on_device, to_device
from histree.growing.backend import NewNodes, OnProgress, SplitNodes, Subtrees
from histree.growing.category_tables import CategoryTable, Histograms
from histree.growing.costs import weights_without
from histree.growing.search_plan import Capabilities, Search, plan_search
from histree.growing.shortlist import BoundedFeatures
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import download, empty
from histree_kernels.cuda.records import BLOCK, DeviceArray
from histree_kernels.records import HIST, Array, Routing, SplitParams, bin_bytes

SMALL_NODE_ROWS = BLOCK  # at most: a block has a thread for each row
BATCH_ENTRIES = 1 << 23
_MAX_BATCH_NODES = 8192
_PAIR_BYTES = 200  # of records, for each feature that a node searches
# If a node draws at most one feature in this many, only those are counted.
DRAWN_HISTOGRAM_RATIO = 3
_OF_ENTRIES = "rows", "weights", "labels", "targets", "branches"  # in a Dataset


class CudaBins:
    """A task's table on the device, and its bins. Tasks on its other rows may share them."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.table = task.table if task.table.is_on_device else task.table.moved(to_device)
        self.raw = dataset_of(self.table, task.n_categories, task.directions)
        self.budget = plan_budget(task, free_bytes())

    @cached_property
    def binned(self) -> Binned:
        """The bins, made at first need."""
        task = self._task
        if task.algorithm.n_equal_bins:
            edges = given_edges(find_edges(task, self.table, Workers(1)))
        else:
            edges = choose_edges(self.raw, edge_rows(task), affordable_bins(task))
        return bin_by_edges(self.raw, edges, self.budget.has_columns)


class CudaBackend:
    """Keeps the rows on the device. Only records of nodes, jobs and splits travel."""

    def __init__(self, task: Task, shared: CudaBins) -> None:
        self._task = task
        self._shared = shared
        self._batch_bytes = shared.budget.batch_bytes
        # A fit reorders the entries, so those that are on the device already are copied.
        rows, weights = (part.copy() if is_on_device(part) else part for part in task.sample[:2])
        self._data = with_sample(shared.raw, task.sample._replace(rows=rows, weights=weights))
        self.capabilities = Capabilities(
            small_rows=SMALL_NODE_ROWS,
            batch_entries=BATCH_ENTRIES,
            chooses_winners=True,
            drawn_histogram_ratio=DRAWN_HISTOGRAM_RATIO,
            bounded_rows=SMALL_NODE_ROWS * max(task.params.n_classes, 2),
        )
        self.plan = plan_search(task, self.capabilities)

    def _context(self, params: SplitParams, needs_bins: bool = False) -> Context:
        """Return what the stages are given. The table is binned only once one needs that."""
        if (needs_bins or params.splitter == HIST) and self._data.by_row is None:
            own = {name: value for name, value in vars(self._data).items() if name in _OF_ENTRIES}
            self._data = replace(self._shared.binned.data, **own)
        return Context(self._data, params, self._batch_bytes)

    def _on_device(self, nodes: Array) -> DeviceNodes:
        return put_on_device(nodes, self._data.n_features)

    @cached_property
    def _n_bins(self) -> int:
        """The bins of one node's histograms."""
        binned = self._shared.binned
        if self.plan.large is Search.DRAWN_HISTOGRAMS:
            return self._task.params.max_features * binned.data.most_bins
        return int(binned.offsets[-1])

    @cached_property
    def _pool(self) -> HistogramPool:
        return HistogramPool(
            self._task,
            self._n_bins,
            self.plan.small_node_rows,
            empty,
            most_bytes=self._batch_bytes,
            most_nodes=self.batch_size(),
        )

    def batch_size(self) -> int:
        """Return the number of nodes whose counters and records the budget has room for."""
        params = self._task.params
        n_features = self._data.n_features
        n_searched = min(params.max_features, n_features)
        node_bytes = n_searched * _PAIR_BYTES + 4 * n_features
        if self.plan.large is Search.RANDOM_CUTS:
            node_bytes += 8 * random_cut_words(n_searched, params)
        else:
            node_bytes += self._n_bins * bin_bytes(params)
        return min(max(self._batch_bytes // node_bytes, 2), _MAX_BATCH_NODES)

    def compute_statistics(self, nodes: Array) -> NewNodes:
        """Return the nodes with their statistics."""
        return compute_statistics(nodes, self._data, self._task.params)

    def split_nodes(self, nodes: Array, params: SplitParams) -> SplitNodes:
        """Find each node's winner, and divide its entries."""
        is_counted = self.plan.large is not Search.RANDOM_CUTS
        context = self._context(params, needs_bins=is_counted)
        there = with_drawn_features(self._on_device(nodes), context)
        if is_counted:
            there = self._counted(nodes, there, context)
        return split_nodes(there, context, self._task.n_categories)

    def _counted(self, nodes: Array, there: DeviceNodes, context: Context) -> DeviceNodes:
        data, params, _ = context
        if self.plan.large is Search.DRAWN_HISTOGRAMS:
            batch = replace(there.batch, has_drawn_only=True)
            return there._replace(batch=count_own_rows(nodes, batch, data, params, self._n_bins))
        slots, jobs = self._pool.assign(nodes)
        batch = count(jobs, slots, self._pool.counters, there.batch, data, params)
        return there._replace(batch=batch)

    def draw_features(self, nodes: Array, params: SplitParams) -> Array:
        """Return the features that each node drew, but for some that are constant in it."""
        there = with_drawn_features(self._on_device(nodes), self._context(params))
        return drawn_mask(there, self._data.n_features)

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs for numeric features."""
        return best_cuts(self._on_device(nodes), is_drawn, self._context(params))

    def bound_features(self, nodes: Array, is_drawn: Array, params: SplitParams) -> BoundedFeatures:
        """Count the nodes' histograms, and bound their numeric features."""
        context = self._context(params, needs_bins=True)
        return CudaBoundedFeatures(nodes, is_drawn, context, self._n_bins)

    def find_category_splits(
        self, nodes: Array, is_drawn: Array, to_beat: Array, params: SplitParams
    ) -> tuple[Array, Array]:
        """Return CANDIDATEs for categorical features, and their CATEGORY_BRANCHes."""
        assert self._task.n_categories is not None
        there = self._on_device(nodes)
        jobs = categories.plan_jobs(there, is_drawn, self._task.n_categories)
        jobs["to_beat"] = to_beat[jobs["node"]]
        return categories.best_splits(jobs, there, self._context(params))

    def sum_categories(
        self, nodes: Array, is_drawn: Array, params: SplitParams
    ) -> Iterator[CategoryTable]:
        """Sum the nodes' rows by the categories of the drawn features."""
        assert self._task.n_categories is not None
        there = self._on_device(nodes)
        jobs = categories.plan_jobs(there, is_drawn, self._task.n_categories)
        return categories.category_tables(jobs, there, self._context(params))

    def count_histograms(self, nodes: Array, params: SplitParams) -> Histograms:
        """Count each node from its own rows, and download the counters."""
        data = self._context(params, needs_bins=True).data
        batch = count_own_rows(nodes, self._on_device(nodes).batch, data, params, self._n_bins)
        binned = self._shared.binned
        return Histograms(download(batch.histograms), binned.offsets, binned.edges)

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Note each entry's branch."""
        if self._data.branches is None:
            self._data = replace(self._data, branches=empty(len(self._data.rows), np.int32))
        return route(self._on_device(nodes), routing, ranks, self._data)

    def scatter(self, nodes: Array, routes: Array, shares: Array, children: Array) -> None:
        """Move routed entries to the children."""
        self._data = scatter(self._on_device(nodes), routes, shares, children, self._data)

    def reweighed(self, nodes: Array, factors: Array) -> Self:
        """Return a twin that has other weights."""
        data = self._data
        sample = self._task.sample._replace(
            rows=data.rows, weights=data.weights, labels=data.labels
        )
        twin = copy.copy(self)
        twin._data = replace(data, weights=weights_without(sample, factors))
        return twin

    def keep_parent_histograms(self, children: Array, will_be_counted: Array) -> None:
        """Keep the parents' histograms."""
        self._pool.keep_parent_histograms(children, will_be_counted)

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: OnProgress
    ) -> list[Subtrees]:
        """Finish small nodes."""
        vars(self).pop("_pool", None)  # no large node is left
        return grow_subtrees(nodes, self._context(params), on_progress)

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Look limits up among the training values."""
        rows = to_device(self._task.sample.rows)

        def values_of(feature: int) -> DeviceArray:
            values = empty(len(rows), np.float64)
            launch(
                "gather_values",
                blocks_for(len(rows)),
                BLOCK,
                self._data,
                feature,
                rows,
                len(rows),
                values,
            )
            return values

        return highest_among(values_of, features, limits)

    def entry_rows(self) -> Array:
        """Return each entry's row."""
        return download(self._data.rows)
