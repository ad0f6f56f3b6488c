"""Collect nodes as they are grown, and build the finished Tree."""

import numpy as np

from histree.growing.backend import NewNodes, Subtrees
from histree.tree import Tree
from histree_kernels.cpu.topology import number_depth_first
from histree_kernels.records import (
    GROWN,
    MISSING_LEFT,
    MISSING_UNSEEN,
    NO_FEATURE,
    Array,
    n_rows_of,
)


class Assembler:
    """GROWN records and their values. A node's id is its position, which follows its parent's."""

    def __init__(self, n_moments: int) -> None:
        self._nodes, self._values = np.empty(0, GROWN), np.empty((0, n_moments))
        self._size = 0

    @property
    def nodes(self) -> Array:
        """The nodes so far."""
        return self._nodes[: self._size]

    def add_nodes(self, new: NewNodes) -> None:
        """Add leaves, and give them their ids."""
        nodes = new.nodes
        nodes["id"] = np.arange(self._size, self._size + len(nodes))
        grown = self._append(new.values)
        grown["n_rows"], grown["feature"] = n_rows_of(nodes), NO_FEATURE
        for field in "parent", "weight", "impurity":
            grown[field] = nodes[field]

    def set_splits(self, ids: Array, splits: Array) -> None:
        """Record the SPLITs of some nodes."""
        for field in "feature", "threshold", "missing", "gain":
            self._nodes[field][ids] = splits[field]

    def graft(self, groups: list[Subtrees]) -> None:
        """Attach finished subtrees to their roots."""
        self._reserve(self._size + sum(len(group.nodes) for group in groups))
        while groups:
            group, offset = groups.pop(), self._size  # popped, so that its memory is freed
            self.set_splits(group.root_ids, group.splits)
            grown, parents = self._append(group.values), group.nodes["parent"]
            grown[:] = group.nodes
            grown["parent"] = np.where(parents < 0, ~parents, parents + offset)

    def keep_splits(self, is_kept: Array) -> None:
        """Make leaves of the other nodes, and drop all below. Kept nodes need kept parents."""
        nodes = self.nodes
        nodes["feature"][~is_kept] = NO_FEATURE
        survives = is_kept[nodes["parent"]]
        survives[0] = True
        self._nodes, self._values = nodes[survives], self._values[: self._size][survives]
        self._size = len(self._nodes)
        self._nodes["parent"][1:] = (np.cumsum(survives) - 1)[self._nodes["parent"][1:]]

    def depth_first_numbers(self) -> Array:
        """Return the number that each node will have in the tree."""
        numbers = np.empty(self._size, np.int64)
        number_depth_first(self.nodes["parent"].copy(), numbers, np.ones_like(numbers))
        return numbers

    def finish(self, n_features: int, weight_unit: float) -> Tree:
        """Renumber the nodes depth-first, so that the order of growth leaves no trace."""
        numbers = self.depth_first_numbers()
        order = np.empty_like(numbers)
        order[numbers] = np.arange(self._size)
        nodes = self.nodes.take(order)
        parent, weight = numbers[nodes["parent"]], nodes["weight"]
        parent[0] = -1
        is_leaf = nodes["feature"] == NO_FEATURE
        return Tree(
            n_features=n_features,
            parent=parent,
            feature=nodes["feature"].astype(np.intp),
            threshold=np.where(is_leaf, float(NO_FEATURE), nodes["threshold"]),
            missing_go_to_left=(~is_leaf & _missing_go_left(nodes, parent)).view(np.uint8),
            gain=np.where(is_leaf, 0.0, nodes["gain"]) / weight[0],
            impurity=nodes["impurity"].copy(),
            n_node_samples=nodes["n_rows"].copy(),
            weighted_n_node_samples=weight * weight_unit,
            value=self._values.take(order, axis=0)[:, None],
        )

    def _reserve(self, size: int) -> None:
        if size > len(self._nodes):
            size = max(size, 2 * len(self._nodes))
            nodes, values = np.empty(size, GROWN), np.empty((size, self._values.shape[1]))
            nodes[: self._size], values[: self._size] = self.nodes, self._values[: self._size]
            self._nodes, self._values = nodes, values

    def _append(self, values: Array) -> Array:
        """Add nodes with these values, and return their records to be filled."""
        start, stop = self._size, self._size + len(values)
        self._reserve(stop)
        self._values[start:stop], self._size = values, stop
        return self._nodes[start:stop]


def _missing_go_left(nodes: Array, parent: Array) -> Array:
    """Follow the side that was learnt or, where no row was missing, the heavier child."""
    right = np.flatnonzero(parent != np.arange(-1, len(parent) - 1))
    is_left_heavier = np.zeros(len(parent), np.bool_)
    is_left_heavier[parent[right]] = nodes["weight"][parent[right] + 1] > nodes["weight"][right]
    missing = nodes["missing"]
    return (missing == MISSING_LEFT) | ((missing == MISSING_UNSEEN) & is_left_heavier)
