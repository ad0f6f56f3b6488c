"""The nodes that wait for a split."""

import numpy as np

from histree_kernels.records import NODE, Array, Rules, may_split, n_rows_of


class Frontier:
    """A stack of large nodes, and a pile of small ones that are finished last, all at once.

    The newest nodes go first, so that few parents' histograms have to be kept.
    """

    def __init__(self, small_node_rows: int) -> None:
        self._small_node_rows = small_node_rows
        self._large: list[Array] = []
        self._small: list[Array] = []

    def __bool__(self) -> bool:
        return bool(self._large)

    def push(self, nodes: Array, rules: Rules) -> int:
        """Add the nodes that may split, and return the number of their rows."""
        n_rows = n_rows_of(nodes)
        is_open = may_split(nodes["depth"], n_rows, nodes["is_pure"], rules)
        is_small = n_rows <= self._small_node_rows
        for pile, is_taken in (self._large, is_open & ~is_small), (self._small, is_open & is_small):
            if is_taken.any():
                pile.append(nodes[is_taken])
        return int(n_rows[is_open].sum())

    def pop_batch(self, size: int) -> Array:
        """Remove and return up to `size` large nodes."""
        nodes = self._large.pop()
        if len(nodes) > size:
            cut = len(nodes) - size
            cut += size > 1 and nodes["parent"][cut] == nodes["parent"][cut - 1]  # siblings
            self._large.append(nodes[:cut])
            nodes = nodes[cut:]
        return nodes

    def small_nodes(self) -> Array:
        """Return all the small nodes."""
        if len(self._small) == 1:
            return self._small[0]
        return np.concatenate([np.empty(0, NODE), *self._small], dtype=NODE)
