"""The histograms that a fit keeps."""

from collections.abc import Callable
from typing import Any

from histree.backends.slots import SlotTable
from histree.growing.task import Task
from histree_kernels.records import Array, SplitParams, bin_bytes, bin_layout, may_split, n_rows_of

BATCHES_KEPT = 3  # room for the histograms of parents whose children wait


class HistogramPool:
    """Counters of the shape (slots, bins, channels), on any device, and their SlotTable.

    `most_bytes` and `most_nodes` limit the histograms of one batch. At first, only one slot in
    `first_share` is allocated.
    """

    def __init__(
        self,
        task: Task,
        n_bins: int,
        small_node_rows: int,
        allocate: Callable[[int, Any], Any],
        *,
        most_bytes: int,
        most_nodes: int,
        first_share: int = 1,
    ) -> None:
        self.batch_size = min(max(most_bytes // (n_bins * bin_bytes(task.params)), 2), most_nodes)
        most_at_once = len(task.sample.rows) // (small_node_rows + 1)
        most_at_once = min(most_at_once, task.n_trees << min(task.params.max_depth - 1, 32))
        capacity = max(min(BATCHES_KEPT * self.batch_size, most_at_once), 1)
        n_channels, counter = bin_layout(task.params)
        self._allocate = lambda n_slots: allocate(n_slots * n_bins * n_channels, counter).reshape(
            n_slots, n_bins, n_channels
        )
        self._capacity = capacity
        self.counters = self._allocate(-(-capacity // first_share))
        self._slots = SlotTable(capacity)
        self._small_node_rows = small_node_rows

    def assign(self, nodes: Array) -> tuple[Array, Array]:
        """Return a slot for each node, and the COUNT_JOBs that fill them. `counters` may move."""
        slots, jobs = self._slots.assign(nodes)
        if slots.max() >= len(self.counters):
            kept = self.counters
            self.counters = self._allocate(self._capacity)
            self.counters[: len(kept)] = kept
        return slots, jobs

    def keep_parent_histograms(self, children: Array, params: SplitParams) -> None:
        """Keep the parents' histograms that these children will use."""
        n_rows = n_rows_of(children)
        is_splittable = may_split(children["depth"], n_rows, children["is_pure"], params)
        self._slots.keep_for_subtraction(children, is_splittable & (n_rows > self._small_node_rows))
