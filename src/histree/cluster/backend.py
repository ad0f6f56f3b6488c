"""The Backend for rows that lie on the workers of a cluster.

At the client a node's range only counts its entries. Each partition finds its own by the node's id.
"""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Self

import numpy as np

from histree.backends.categories import category_jobs, category_tables
from histree.backends.cpu.search import Batch
from histree.backends.histogram_pool import HistogramPool
from histree.backends.tiling import in_groups
from histree.backends.training_values import highest_values
from histree.cluster import shard
from histree.cluster.binning import SpreadBins
from histree.cluster.categories import split_summed_categories
from histree.cluster.gathering import finish_subtrees, pack, sort_features
from histree.cluster.histograms import add_counts, count_part
from histree.cluster.link import Future
from histree.cluster.rows import Rows, by
from histree.cluster.search import search
from histree.cluster.statistics import compute_statistics
from histree.cluster.value_sums import merge_value_sums, sum_by_category
from histree.cluster.workers import WorkerResources
from histree.data.table import Table
from histree.growing.backend import NewNodes, Subtrees, new_root
from histree.growing.category_tables import CategoryTable, Histograms
from histree.growing.search_plan import Capabilities, plan_search
from histree.growing.task import Task
from histree.tree.splits import threshold_tests
from histree_kernels.cpu.columns import directions_of
from histree_kernels.cpu.grow.draws import draw_features
from histree_kernels.cpu.partition.binary import make_children
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    LEFT,
    ROUTE,
    Array,
    Routing,
    SplitParams,
    n_channels,
    n_rows_of,
)

SMALL_NODE_BYTES = 8 << 20  # of values; a node up to this size is finished on one worker
BATCH_BYTES = 8 << 20  # of histograms
BATCH_ENTRIES = 1 << 22  # whose values of some features are sorted on one worker
_MAX_BATCH_NODES = 512


def without_rows(task: Task) -> Task:
    """Return a task that is fit to be sent."""
    return task._replace(sample=task.sample._replace(rows=np.empty(0, np.uint32)))


class ClusterBackend:
    """Adds up what the partitions count. The task's Sample only outlines the entries."""

    def __init__(
        self,
        task: Task,
        rows: Rows,
        bins: Callable[[], SpreadBins],
        row_bytes: int,
        resources: WorkerResources,
    ) -> None:
        self._task = task
        self._rows = rows
        self._bins = bins
        self._resources = resources
        small_rows = max(SMALL_NODE_BYTES // row_bytes, 1)
        self.capabilities = Capabilities(small_rows, BATCH_ENTRIES, finishes_any_subtree=True)
        self.plan = plan_search(task, self.capabilities)
        # By id, where each node's range starts, or -1 once it is split or if it is empty.
        self._starts = new_root(task)["start"]
        self._routing: Routing | None = None  # of the latest nodes to be routed

    @cached_property
    def _pool(self) -> HistogramPool:
        n_bins = len(self._bins().layout.edges)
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
        return self._pool.batch_size

    def compute_statistics(self, nodes: Array) -> NewNodes:
        """Return the nodes with their statistics."""
        if nodes["depth"][0] == 0:
            nodes["id"] = np.arange(len(nodes))
        return compute_statistics(nodes, self._task.params, self._rows)

    def draw_features(self, nodes: Array, params: SplitParams) -> Array:
        """Draw from two made-up rows for each node, which differ wherever any of its own do."""
        n_features = self._task.table.n_features
        is_drawn = np.ones((len(nodes), n_features), np.bool_)
        if params.max_features < n_features:
            found = self._rows.total(partial(shard.find_extremes, nodes), shard.merge_extremes)
            table = Table([found.reshape(-1, n_features)])
            sample = self._task.sample._replace(rows=np.arange(table.n_rows, dtype=np.uint32))
            pairs = shard.with_sizes(nodes, np.full(len(nodes), 2))
            deck = np.empty(n_features, np.int64)
            draw_features(pairs, table.columns, sample, params.max_features, is_drawn, deck)
        return is_drawn

    def find_candidates(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs that include every node's winner."""
        slots, jobs = self._pool.assign(nodes)
        histograms = self._pool.counters
        # A sibling may have been split since, and its range is then that of several nodes.
        members = [
            np.flatnonzero((self._starts >= job["start"]) & (self._starts < job["stop"]))
            for job in jobs
        ]
        counts = self._count(nodes[jobs["node"]], members, params)
        adds = jobs["add_to"] >= 0
        takes = jobs["take_from"] >= 0
        histograms[jobs["add_to"][adds]] = counts[adds]
        histograms[jobs["take_from"][takes]] -= counts[takes]
        batch = Batch(nodes, slots, histograms, is_drawn)
        return search(batch, self._bins(), directions_of(self._task.directions), params, self._rows)

    def count_histograms(self, nodes: Array, params: SplitParams) -> Histograms:
        """Count each node from its own rows."""
        layout = self._bins().layout
        counters = self._count(nodes, list(nodes["id"][:, None]), params)
        return Histograms(counters, layout.offsets, layout.edges)

    def _count(self, nodes: Array, members: list[Array], params: SplitParams) -> Array:
        count = partial(count_part, nodes, members, params, self._task.algorithm, self._resources)
        return self._rows.total(count, add_counts, self._bins().parts)

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Send the values of each few features to one worker, which sorts them."""
        rows = self._rows
        task = without_rows(self._task)
        features = np.flatnonzero(is_drawn.any(0))
        width = min(
            BATCH_ENTRIES // n_rows_of(nodes).sum(), -(-len(features) // rows.link.n_threads)
        )

        def start() -> Iterator[Future]:
            for group in in_groups(np.ones_like(features), max(width, 1)):
                is_taken = np.isin(np.arange(is_drawn.shape[1]), features[group])
                parts = rows.map(partial(pack, nodes, is_taken, self._mimicked(params)))
                sort = partial(
                    sort_features, task, nodes, is_drawn & is_taken, params, self._resources
                )
                yield rows.link.submit(sort, *parts)

        return np.concatenate(list(rows.link.in_waves(start())), dtype=CANDIDATE)

    def find_category_splits(
        self, nodes: Array, is_drawn: Array, to_beat: Array, params: SplitParams
    ) -> tuple[Array, Array]:
        """Return CANDIDATEs for categorical features, and their CATEGORY_BRANCHes."""
        assert self._task.n_categories is not None
        jobs = category_jobs(nodes, is_drawn, self._task.n_categories, to_beat)
        return split_summed_categories(jobs, nodes, params, partial(self._sum_jobs, nodes, params))

    def sum_categories(
        self, nodes: Array, is_drawn: Array, params: SplitParams
    ) -> Iterator[CategoryTable]:
        """Sum the nodes' rows by the categories of the drawn features."""
        assert self._task.n_categories is not None
        jobs = category_jobs(nodes, is_drawn, self._task.n_categories, np.full(len(nodes), -np.inf))
        return category_tables(jobs, params, partial(self._sum_jobs, nodes, params))

    def _sum_jobs(self, nodes: Array, params: SplitParams, jobs: Array) -> tuple[Array, Array]:
        size = jobs["stop"][-1]
        categories = np.zeros(size, np.int32)
        sums = np.zeros((size, n_channels(params)), np.int64)
        count = partial(sum_by_category, jobs, nodes, params, self._mimicked(params))
        by_job = self._rows.total(count, merge_value_sums)
        for start, found in zip(jobs["start"], by_job, strict=True):
            own = slice(start, start + len(found.values))
            categories[own], sums[own] = found
        return categories, sums

    def partition(self, nodes: Array, splits: Array, categories: Array) -> Array:
        """Partition the nodes' entries, and return the children."""
        routes = np.empty(len(nodes), ROUTE)
        positions = np.arange(len(nodes))
        routes["first_test"], routes["stop_test"] = positions, positions + 1
        routes["first_child"] = 2 * positions
        routes["n_children"] = 2
        routes["missing_branch"] = splits["missing_branch"] != LEFT
        tests = threshold_tests(positions, splits["feature"], splits["threshold"])
        routing = Routing(routes, tests, np.empty(0, CATEGORY_BRANCH))
        n_left, n_right = self.route(nodes, routing, np.empty(0, np.int64))[:, 0].reshape(-1, 2).T
        middles = np.where(
            routes["missing_branch"], nodes["start"] + n_left, nodes["stop"] - n_right
        )
        children = np.repeat(nodes, 2)
        make_children(children, middles)
        self.scatter(nodes, routes, np.eye(2)[routes["missing_branch"]].ravel(), children)
        return children

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Return each child's sums. Branches are not kept, but found again where needed."""
        self._routing = routing = Routing(*map(np.copy, routing))
        return self._rows.total(partial(shard.sum_children, nodes, routing, ranks), by(np.add))

    def scatter(self, nodes: Array, routes: Array, shares: Array, children: Array) -> None:
        """Move routed entries to the children, and give those the ids that the assembler will."""
        assert self._routing is not None
        divide = partial(shard.divide_entries, nodes, self._routing._replace(routes=routes), shares)
        self._rows = self._rows._replace(entries=self._rows.map(divide))
        children["id"] = len(self._starts) + np.arange(len(children))
        self._starts[nodes["id"]] = -1
        self._starts = np.append(self._starts, np.where(n_rows_of(children), children["start"], -1))

    def reweighed(self, nodes: Array, factors: Array) -> Self:
        """Return a twin that has other weights."""
        twin = copy.copy(self)
        twin._rows = self._rows._replace(entries=self._rows.map(partial(shard.reweighed, factors)))
        return twin

    def keep_parent_histograms(self, children: Array, will_be_counted: Array) -> None:
        """Keep the parents' histograms."""
        self._pool.keep_parent_histograms(children, will_be_counted)

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: Callable[[float], object]
    ) -> list[Subtrees]:
        """Send the rows of small nodes to workers, which finish them."""
        rows = self._rows
        sizes = n_rows_of(nodes)
        task = without_rows(self._task)._replace(params=params)
        most_rows = min(self.plan.small_node_rows, -(-sizes.sum() // rows.link.n_threads))
        groups = in_groups(sizes, 1 if task.max_leaf_nodes else most_rows)
        futures = (
            rows.link.submit(
                partial(finish_subtrees, task, nodes[group], self._resources),
                *rows.map(partial(pack, nodes[group], None, None)),
            )
            for group in groups
        )
        finished = []
        for group, subtrees in zip(groups, rows.link.in_waves(futures), strict=True):
            finished.append(subtrees)
            on_progress(int(sizes[group].sum()))
        return finished

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Return the highest of the partitions' values."""
        find = partial(_highest_values, features, limits)
        return self._rows.link.total(find, by(np.maximum), self._rows.shards)

    def _mimicked(self, params: SplitParams) -> Routing | None:
        return self._routing if params.criterion.counts_branches else None


def _highest_values(features: Array, limits: Array, part: shard.Shard) -> Array:
    return highest_values(part.table, part.sample.rows, features, limits)
