"""The Backend for CPU threads."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from histree.backends.cpu.binning import bin_table
from histree.backends.cpu.describe import describe
from histree.backends.cpu.histograms import count
from histree.backends.cpu.partition import partition
from histree.backends.cpu.search import Batch, search
from histree.backends.cpu.workers import Workers
from histree.backends.slots import Slots
from histree.data.table import Table
from histree.growing.backend import NewNodes, Subtrees
from histree_kernels.cpu.draws import draw_features
from histree_kernels.cpu.random_cuts import random_cut_space, score_random_cuts
from histree_kernels.cpu.refine import Dataset
from histree_kernels.cpu.subtree import SubtreeSpace, grow_subtrees, growth_for, subtree_space
from histree_kernels.records import (
    BEST,
    ENTROPY,
    HIST,
    NODE,
    RANDOM,
    SPLIT,
    Array,
    Rules,
    Sample,
    bin_layout,
    may_split,
    n_rows_of,
)

SMALL_NODE_ROWS = 1024
BATCH_BYTES = 16 << 20  # of histograms
_MAX_BATCH_NODES = 512
_MAX_NODE_BYTES = 64 << 20  # past this, the exact search makes do with fewer bins
_BATCHES_KEPT = 3  # room for the histograms of parents whose children wait
_SMALL_NODE_WORK = 2e8  # rows**2 x features: the longest call if every split takes off one row
_RANDOM_CUT_COST, _SUBTREE_COST = 10.0, 50.0  # nanoseconds a cell


class CpuBackend:
    """Reads a table in place, and bins it when a node first needs a histogram."""

    def __init__(
        self, table: Table, sample: Sample, rules: Rules, max_bins: int, workers: Workers
    ) -> None:
        self._table, self._sample, self._rules, self._workers = table, sample, rules, workers
        self._max_bins = max_bins
        self.n_features = table.n_features
        takes_logs = rules.criterion == ENTROPY and rules.is_weighted
        work = _SMALL_NODE_WORK / (8 if takes_logs else 1) / table.n_features
        self.small_node_rows = min(SMALL_NODE_ROWS, int(work**0.5))

    @cached_property
    def _data(self) -> Dataset:
        max_bins = self._max_bins
        if self._rules.splitter == BEST:
            affordable = _MAX_NODE_BYTES // (self.n_features * self._bin_bytes)
            max_bins = min(max_bins, max(affordable, 2))
        bins = bin_table(self._table, self._sample.rows, max_bins, self._workers)
        return Dataset(self._table.columns, bins, self._sample)

    @cached_property
    def _spare(self) -> Sample:
        sample = self._sample
        return sample._replace(rows=np.empty_like(sample.rows), weights=sample.weights.copy())

    @property
    def _bin_bytes(self) -> int:
        n_channels, counter = bin_layout(self._rules)
        return n_channels * np.dtype(counter).itemsize

    @cached_property
    def _histograms(self) -> Array:
        most_at_once = len(self._sample.rows) // (self.small_node_rows + 1)
        most_at_once = min(most_at_once, 2 ** min(self._rules.max_depth - 1, 32))
        capacity = max(min(_BATCHES_KEPT * self.batch_size(), most_at_once), 1)
        n_channels, counter = bin_layout(self._rules)
        return np.empty((capacity, self._data.bins.offsets[-1], n_channels), counter)

    @cached_property
    def _slots(self) -> Slots:
        return Slots(len(self._histograms))

    def batch_size(self) -> int:
        """Return the number of histograms that fit in BATCH_BYTES."""
        node_bytes = int(self._data.bins.offsets[-1]) * self._bin_bytes
        return min(max(BATCH_BYTES // node_bytes, 2), _MAX_BATCH_NODES)

    def open_root(self, key: int) -> NewNodes:
        """Return the node that holds every entry."""
        root = np.zeros(1, NODE)
        root["parent"], root["stop"], root["key"] = -1, len(self._sample.rows), key
        return describe(root, self._sample, self._rules, self._workers)

    def find_candidates(self, nodes: Array, rules: Rules) -> Array:
        """Return SPLITs that include every node's winner."""
        is_drawn = self._draw_features(nodes, rules)
        if rules.splitter == RANDOM:
            return self._score_random_cuts(nodes, is_drawn, rules)
        slots, jobs = self._slots.assign(nodes)
        count(jobs, nodes, self._sample, self._data.bins, self._histograms, self._workers)
        batch = Batch(nodes, slots, self._histograms, is_drawn)
        return search(batch, self._data, rules, self._workers)

    def divide(self, nodes: Array, splits: Array, rules: Rules) -> NewNodes:
        """Partition the nodes' entries, and return the children."""
        children = partition(nodes, splits, self._data, self._spare, self._workers)
        new = describe(children, self._sample, rules, self._workers)
        if rules.splitter != RANDOM:
            n_rows = n_rows_of(children)
            is_open = may_split(children["depth"], n_rows, children["is_pure"], rules)
            self._slots.bequeath(children, is_open & (n_rows > self.small_node_rows))
        return new

    def grow_subtrees(
        self, nodes: Array, rules: Rules, on_progress: Callable[[int], object]
    ) -> list[Subtrees]:
        """Finish small nodes, each within one kernel call."""
        n_rows, groups = n_rows_of(nodes), []
        most_leaves = np.minimum(n_rows, 1 << np.minimum(rules.max_depth - nodes["depth"], 32))
        needs_codes = rules.splitter == HIST
        codes = self._data.bins.by_column if needs_codes else np.empty((0, 0), np.uint8)
        shared = self._table.columns, codes, self._sample, rules

        def finish(part: slice, space: SubtreeSpace) -> None:
            roots = nodes[part]
            growth = growth_for(len(roots), 2 * int(most_leaves[part].sum()), rules)
            n_grown = grow_subtrees(roots, *shared, growth, space)
            grown, values = growth.nodes[:n_grown].copy(), growth.values[:n_grown].copy()
            groups.append(Subtrees(roots["id"], growth.splits[:-1], grown, values))
            on_progress(int(n_rows[part].sum()))

        self._workers.run(
            finish,
            _SUBTREE_COST * n_rows * self.n_features,
            lambda: subtree_space(int(n_rows.max()), self.n_features, rules),
        )
        return groups

    def _draw_features(self, nodes: Array, rules: Rules) -> Array:
        is_drawn = np.ones((len(nodes), self.n_features), np.bool_)
        if rules.max_features < self.n_features:
            columns, deck = self._table.columns, np.empty(self.n_features, np.int64)
            draw_features(nodes, columns, self._sample, rules.max_features, is_drawn, deck)
        return is_drawn

    def _score_random_cuts(self, nodes: Array, is_drawn: Array, rules: Rules) -> Array:
        splits = np.empty(np.count_nonzero(is_drawn), SPLIT)
        splits["node"], splits["feature"] = np.nonzero(is_drawn)
        n_rows, shared = n_rows_of(nodes), (nodes, self._table.columns, self._sample, rules)
        self._workers.run(
            lambda part, space: score_random_cuts(splits[part], *shared, space),
            _RANDOM_CUT_COST * n_rows[splits["node"]],
            lambda: random_cut_space(int(n_rows.max()), rules),
        )
        return splits
