"""What the grower asks of a device. Every call takes an array of NODE records."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from histree.growing.task import Task
from histree_kernels.records import NODE, Array, Rules, n_rows_of


class NewNodes(NamedTuple):
    """Nodes that have rows but no id yet."""

    nodes: Array  # NODE
    values: Array  # (nodes, moments): class shares, or the mean


class Subtrees(NamedTuple):
    """Finished subtrees."""

    root_ids: Array
    splits: Array  # SPLIT of each root
    nodes: Array  # GROWN descendants. A parent is a position here, or ~id for a root
    values: Array


class Backend(Protocol):
    """Holds the rows of one fit. All backends return the same numbers, bit for bit."""

    small_node_rows: int  # nodes up to this size go to grow_subtrees

    def batch_size(self) -> int:
        """Return the most nodes that find_candidates has the memory for."""

    def describe(self, nodes: Array) -> NewNodes:
        """Find the weight, impurity, scale and value of nodes that have only their entries."""

    def find_candidates(self, nodes: Array, rules: Rules) -> Array:
        """Return SPLITs, whose `node` is a position in `nodes`, that include every winner."""

    def divide(self, nodes: Array, splits: Array, rules: Rules) -> NewNodes:
        """Partition each node's entries by its split, and return the children in order."""

    def grow_subtrees(
        self, nodes: Array, rules: Rules, on_progress: Callable[[int], object]
    ) -> list[Subtrees]:
        """Finish small nodes, and report the number of their rows as they are done."""


def new_root(task: Task) -> Array:
    """Return the NODE that holds every entry, not yet described."""
    root = np.zeros(1, NODE)
    root["parent"], root["stop"], root["key"] = -1, len(task.sample.rows), task.key
    return root


def most_descendants(nodes: Array, rules: Rules) -> Array:
    """Return a bound on the number of nodes that can grow below each one."""
    return 2 * np.minimum(n_rows_of(nodes), 1 << np.minimum(rules.max_depth - nodes["depth"], 32))
