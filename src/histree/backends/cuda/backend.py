"""The Backend for a CUDA device, which must be CuPy's current one."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from histree.backends.categories import category_jobs, split_summed_categories
from histree.backends.cuda.binning import Binned, bin_by_edges, choose_edges
from histree.backends.cuda.categories import sum_categories
from histree.backends.cuda.dataset import dataset_of, with_sample
from histree.backends.cuda.draws import draw_features, random_cut_words, score_random_cuts
from histree.backends.cuda.full_sort_search import best_cuts
from histree.backends.cuda.histograms import count, feature_groups
from histree.backends.cuda.partition import partition, route, scatter
from histree.backends.cuda.search import batch_of, search
from histree.backends.cuda.statistics import compute_statistics
from histree.backends.cuda.subtrees import grow_subtrees
from histree.backends.edges import affordable_bins, edge_rows
from histree.backends.histogram_pool import HistogramPool
from histree.backends.training_values import highest_values
from histree.data.arrays import to_device
from histree.data.table import Table
from histree.growing.backend import NewNodes, Subtrees
from histree.growing.search_plan import Capabilities, Search, plan_search
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cuda.launcher import download, empty, upload
from histree_kernels.cuda.records import BLOCK
from histree_kernels.records import HIST, Array, Routing, SplitParams

SMALL_NODE_ROWS = BLOCK  # at most: a block has a thread for each row
BATCH_BYTES = 512 << 20  # of histograms
BATCH_ENTRIES = 1 << 23
_MAX_BATCH_NODES = 8192


class CudaBins:
    """A task's table on the device, and its bins. Tasks on its other rows may share them."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._table = task.table.moved(to_device)

    def on_device(self, table: Table) -> Table:
        """Return a table, which is uploaded unless it is the shared one."""
        return self._table if table is self._task.table else table.moved(to_device)

    @cached_property
    def binned(self) -> Binned:
        """The bins, made at first need."""
        data = dataset_of(self._table)
        with_rows = data._replace(rows=to_device(edge_rows(self._task)))
        edges = choose_edges(with_rows, affordable_bins(self._task))
        return bin_by_edges(data, self._table.n_rows, edges)


class CudaBackend:
    """Keeps the rows on the device. Only records of nodes, jobs and splits travel."""

    def __init__(self, task: Task, shared: CudaBins, workers: Workers) -> None:
        self._task = task
        self._shared = shared
        self._workers = workers
        self._table = shared.on_device(task.table)
        self._data = with_sample(dataset_of(self._table), task.sample)
        self.capabilities = Capabilities(SMALL_NODE_ROWS, BATCH_ENTRIES)
        self.plan = plan_search(task, self.capabilities)

    @cached_property
    def _bins(self) -> Binned:
        binned = self._shared.binned
        names = ("codes", "offsets", "edges", "is_mixed")
        return binned._replace(
            data=self._data._replace(**{n: getattr(binned.data, n) for n in names})
        )

    @cached_property
    def _groups(self) -> Array:
        return feature_groups(self._bins.offsets, self._task.params)

    @cached_property
    def _pool(self) -> HistogramPool:
        n_bins = int(self._bins.offsets[-1])
        return HistogramPool(
            self._task,
            n_bins,
            self.plan.small_node_rows,
            empty,
            most_bytes=BATCH_BYTES,
            most_nodes=_MAX_BATCH_NODES,
        )

    def batch_size(self) -> int:
        """Return the number of nodes whose counters fit in BATCH_BYTES."""
        if self.plan.large is Search.HISTOGRAMS:
            return self._pool.batch_size
        node_bytes = 8 * random_cut_words(self._table.n_features, self._task.params)
        return min(max(BATCH_BYTES // node_bytes, 1), _MAX_BATCH_NODES)

    def compute_statistics(self, nodes: Array) -> NewNodes:
        """Return the nodes with their statistics."""
        return compute_statistics(nodes, self._data, self._task.params)

    def draw_features(self, nodes: Array, params: SplitParams) -> Array:
        """Return the features that each node drew."""
        return draw_features(nodes, self._data, params)

    def find_candidates(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs that include every node's winner."""
        on_device = upload(nodes)
        mask = None if is_drawn.all() else upload(is_drawn.view(np.uint8))
        if self.plan.large is Search.RANDOM_CUTS:
            return score_random_cuts(nodes, on_device, self._data, params, mask)
        slots, jobs = self._pool.assign(nodes)
        histograms = self._pool.counters
        count(jobs, on_device, self._bins.data, params, self._groups, histograms)
        batch = batch_of(on_device, slots, histograms, self._table.n_features)
        return search(nodes, batch, self._bins, params, mask)

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs for numeric features."""
        data = self._bins.data if params.splitter == HIST else self._data
        return best_cuts(nodes, is_drawn, data, params)

    def find_category_splits(
        self, nodes: Array, is_drawn: Array, to_beat: Array, params: SplitParams
    ) -> tuple[Array, Array]:
        """Return CANDIDATEs for categorical features, and their CATEGORY_BRANCHes."""
        assert self._task.n_categories is not None
        jobs = category_jobs(nodes, is_drawn, self._task.n_categories, to_beat)
        sum_own = partial(sum_categories, nodes=nodes, data=self._data, params=params)
        return split_summed_categories(jobs, nodes, params, sum_own, self._workers)

    def partition(self, nodes: Array, splits: Array, categories: Array) -> Array:
        """Partition the nodes' entries, and return the children."""
        return partition(nodes, splits, self._data)

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Note each entry's branch."""
        if self._data.branches is None:
            self._data = self._data._replace(branches=empty(len(self._data.rows), np.int32))
        return route(nodes, routing, ranks, self._data)

    def scatter(self, nodes: Array, routes: Array, shares: Array, children: Array) -> None:
        """Move routed entries to the children."""
        self._data = scatter(nodes, routes, shares, children, self._data)

    def keep_parent_histograms(self, children: Array, params: SplitParams) -> None:
        """Keep the parents' histograms."""
        self._pool.keep_parent_histograms(children, params)

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: Callable[[float], object]
    ) -> list[Subtrees]:
        """Finish small nodes."""
        vars(self).pop("_pool", None)  # no large node is left
        data = self._bins.data if params.splitter == HIST else self._data
        return grow_subtrees(nodes, data, params, on_progress)

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Look limits up among the training values, where the user's table is."""
        return highest_values(self._task.table, self._task.sample.rows, features, limits)

    def entry_rows(self) -> Array:
        """Return each entry's row."""
        return download(self._data.rows)
