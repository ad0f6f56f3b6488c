"""Decide where each node's histogram lives, and which come from a parent's by subtraction."""

import numpy as np

from histree_kernels.records import COUNT_JOB, Array, n_rows_of

_NOBODY = -1


class SlotTable:
    """The bookkeeping of a fixed number of histograms.

    A split node's histogram passes to its larger child, which subtracts its sibling's rows in
    place. When slots run out, the children that have waited longest count their own rows.
    """

    def __init__(self, capacity: int) -> None:
        self._owner = np.full(capacity, _NOBODY)  # a node of the latest batch
        self._parent = np.full(capacity, _NOBODY)  # or one whose larger child has yet to come
        self._larger_start = np.zeros(capacity, np.int64)
        self._sibling = np.zeros((capacity, 2), np.int64)  # its range of entries

    def assign(self, nodes: Array) -> tuple[Array, Array]:
        """Return a slot for each node, and the COUNT_JOBs, without features, that fill them."""
        slots = _positions(nodes["parent"], self._parent)
        is_larger = (slots >= 0) & (self._larger_start[slots] == nodes["start"])
        inherited = slots[is_larger]
        by_preference = np.argsort(self._parent, kind="stable")  # free slots, then the oldest
        is_available = np.ones(len(self._parent), np.bool_)
        is_available[inherited] = False
        slots[~is_larger] = by_preference[is_available[by_preference]][
            : len(nodes) - len(inherited)
        ]
        self._owner[:] = _NOBODY
        self._owner[slots] = nodes["id"]
        self._parent[slots] = _NOBODY

        jobs = np.zeros(len(nodes), COUNT_JOB)
        jobs["node"] = np.arange(len(nodes))
        jobs["start"] = np.where(is_larger, self._sibling[slots, 0], nodes["start"])
        jobs["stop"] = np.where(is_larger, self._sibling[slots, 1], nodes["stop"])
        jobs["add_to"] = np.where(is_larger, _NOBODY, slots)
        jobs["take_from"] = np.where(is_larger, slots, _NOBODY)
        # One count serves both siblings, if they share a scale.
        larger_children = _positions(nodes["parent"], np.where(is_larger, nodes["parent"], _NOBODY))
        is_merged = ~is_larger & (larger_children >= 0) & ~nodes["is_rescaled"]
        jobs["add_to"][larger_children[is_merged]] = slots[is_merged]
        return slots, jobs.compress(~is_merged)

    def keep_for_subtraction(self, children: Array, will_be_counted: Array) -> None:
        """Keep the histograms of the latest batch that some of its children, in pairs, can use."""
        n_rows = n_rows_of(children)
        larger = np.arange(0, len(children), 2) + (n_rows[1::2] > n_rows[::2])
        larger = larger[will_be_counted[larger] & ~children["is_rescaled"][larger]]
        larger_children = children.take(larger)
        siblings = children.take(larger ^ 1)
        slots = _positions(larger_children["parent"], self._owner)
        self._parent[slots] = larger_children["parent"]
        self._larger_start[slots] = larger_children["start"]
        self._sibling[slots, 0] = siblings["start"]
        self._sibling[slots, 1] = siblings["stop"]


def _positions(ids: Array, among: Array) -> Array:
    """Return where each id is in `among`, or -1."""
    order = np.argsort(among)
    found = order[np.minimum(np.searchsorted(among, ids, sorter=order), len(among) - 1)]
    return np.where((among[found] == ids) & (ids != _NOBODY), found, -1)
