"""The Backend for a CUDA device, which must be CuPy's current one."""

from collections.abc import Callable
from functools import cached_property

from histree.backends.cuda.binning import Binned, bin_by_edges, choose_edges
from histree.backends.cuda.dataset import dataset_of, with_sample
from histree.backends.cuda.describe import describe
from histree.backends.cuda.draws import draw_features, random_cut_words, score_random_cuts
from histree.backends.cuda.histograms import count, feature_groups
from histree.backends.cuda.partition import partition
from histree.backends.cuda.search import batch_of, search
from histree.backends.cuda.subtrees import grow_subtrees
from histree.backends.edges import affordable_bins
from histree.backends.store import HistogramStore
from histree.data.arrays import to_device
from histree.growing.backend import NewNodes, Subtrees
from histree.growing.task import Task
from histree_kernels.cuda.launcher import empty, upload
from histree_kernels.cuda.records import BLOCK
from histree_kernels.records import HIST, RANDOM, Array, Rules

SMALL_NODE_ROWS = BLOCK  # at most: a block has a thread for each row
BATCH_BYTES = 512 << 20  # of histograms
_MAX_BATCH_NODES = 8192


class CudaBackend:
    """Keeps the rows on the device. Only records of nodes, jobs and splits travel."""

    def __init__(self, task: Task) -> None:
        self._task, self._table = task, task.table.moved(to_device)
        self._data = with_sample(dataset_of(self._table), task.sample, task.rules)
        self.small_node_rows = SMALL_NODE_ROWS

    @cached_property
    def _bins(self) -> Binned:
        edges = choose_edges(self._data, affordable_bins(self._task))
        return bin_by_edges(self._data, self._table.n_rows, edges)

    @cached_property
    def _groups(self) -> Array:
        return feature_groups(self._bins.offsets, self._task.rules)

    @cached_property
    def _store(self) -> HistogramStore:
        n_bins, limits = int(self._bins.offsets[-1]), (BATCH_BYTES, _MAX_BATCH_NODES)
        return HistogramStore(self._task, n_bins, self.small_node_rows, limits, empty)

    def batch_size(self) -> int:
        """Return the number of nodes whose counters fit in BATCH_BYTES."""
        if self._task.rules.splitter != RANDOM:
            return self._store.batch_size
        node_bytes = 8 * random_cut_words(self._table.n_features, self._task.rules)
        return min(max(BATCH_BYTES // node_bytes, 1), _MAX_BATCH_NODES)

    def describe(self, nodes: Array) -> NewNodes:
        """Return the nodes, described."""
        return describe(nodes, self._data, self._task.rules)

    def find_candidates(self, nodes: Array, rules: Rules) -> Array:
        """Return SPLITs that include every node's winner."""
        on_device = upload(nodes)
        is_drawn = draw_features(on_device, len(nodes), self._data, rules)
        if rules.splitter == RANDOM:
            return score_random_cuts(nodes, on_device, self._data, rules, is_drawn)
        (slots, jobs), histograms = self._store.slots.assign(nodes), self._store.counters
        count(jobs, on_device, self._bins.data, rules, self._groups, histograms)
        batch = batch_of(on_device, slots, histograms, self._table.n_features)
        return search(nodes, batch, self._bins, rules, is_drawn)

    def divide(self, nodes: Array, splits: Array, rules: Rules) -> NewNodes:
        """Partition the nodes' entries, and return the children."""
        children = self.describe(partition(nodes, splits, self._data))
        if rules.splitter != RANDOM:
            self._store.pass_on(children.nodes, rules)
        return children

    def grow_subtrees(
        self, nodes: Array, rules: Rules, on_progress: Callable[[int], object]
    ) -> list[Subtrees]:
        """Finish small nodes."""
        vars(self).pop("_store", None)  # no large node is left
        data = self._bins.data if rules.splitter == HIST else self._data
        return grow_subtrees(nodes, data, rules, on_progress)
