"""The nodes that wait for a split."""

import numpy as np

from histree_kernels.records import NODE, Array, n_rows_of


class Frontier:
    """A stack of nodes. The newest go first, so that few histograms and entries have to be kept."""

    def __init__(self) -> None:
        self._stack: list[Array] = []

    def __bool__(self) -> bool:
        return bool(self._stack)

    def push(self, nodes: Array) -> None:
        """Add nodes."""
        if len(nodes):
            self._stack.append(nodes)

    def pop_batch(self, most_nodes: int, most_entries: int | None = None) -> Array:
        """Remove and return the last nodes: as many as the limits allow, or else one."""
        nodes = self._stack.pop()
        if most_entries is not None:
            totals = np.cumsum(n_rows_of(nodes[: -most_nodes - 1 : -1]))
            most_nodes = max(int(np.searchsorted(totals, most_entries, side="right")), 1)
        if len(nodes) > most_nodes:
            cut = len(nodes) - most_nodes
            cut += most_nodes > 1 and nodes["parent"][cut] == nodes["parent"][cut - 1]  # siblings
            self._stack.append(nodes[:cut])
            nodes = nodes[cut:]
        return nodes

    def pop_all(self) -> Array:
        """Remove and return all nodes."""
        stack = self._stack
        self._stack = []
        return (
            stack[0] if len(stack) == 1 else np.concatenate([np.empty(0, NODE), *stack], dtype=NODE)
        )
