"""The histograms that a fit keeps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from histree.growing.task import Task
from histree_kernels.cpu.histograms.slots import NOBODY, SLOT, assign_slots, keep_slots
from histree_kernels.records import COUNT_JOB, Array, bin_bytes, bin_layout

BATCHES_KEPT = 3  # room for the histograms of parents whose children wait
_FIRST_IDS = 4096


class HistogramPool:
    """Counters of the shape (slots, bins, channels), on any device, and who has which slot.

    `most_bytes` and `most_nodes` limit the histograms of one batch. At first, only one slot in
    `first_share` is allocated. When slots run out, the children that have waited longest lose
    their parent's histogram, and count their own rows.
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
        self._table = np.full(capacity, NOBODY, SLOT)
        self._slot_by_id = np.full(_FIRST_IDS, NOBODY)  # that each node had when it was counted

    def assign(self, nodes: Array) -> tuple[Array, Array]:
        """Return a slot for each node, and the COUNT_JOBs that fill them. `counters` may move."""
        n_ids = int(nodes["id"].max()) + 1
        if n_ids > len(self._slot_by_id):
            self._slot_by_id = np.append(self._slot_by_id, np.full(n_ids, NOBODY))
        parents = self._table["parent"]
        (offered,) = (parents == NOBODY).nonzero()
        if len(offered) < len(nodes):
            offered = np.argsort(parents, kind="stable")  # the free slots, and then the oldest
        slots = np.empty(len(nodes), np.int64)
        jobs = np.zeros(len(nodes), COUNT_JOB)
        n_jobs = assign_slots(nodes, self._table, self._slot_by_id, offered, slots, jobs)
        if slots.max() >= len(self.counters):
            kept = self.counters
            self.counters = self._allocate(self._capacity)
            self.counters[: len(kept)] = kept
        return slots, jobs[:n_jobs]

    def keep_parent_histograms(self, children: Array, will_be_counted: Array) -> None:
        """Keep the parents' histograms that these children will use."""
        keep_slots(children, will_be_counted, self._table, self._slot_by_id)
