"""The client's handle on the rows of the nodes that are growing."""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from histree.cluster.link import Function, Future, Link
from histree_kernels.records import Array


class Rows(NamedTuple):
    """A Shard and its Entries for each partition."""

    link: Link  # to the cluster that holds them
    shards: list[Future]  # which stay the same for the whole tree
    entries: list[Future]  # which each batch of splits replaces

    def map(self, function: Function, *others: list[Future]) -> list[Future]:
        """Call a function on each Shard, its Entries and its other futures."""
        return self.link.map(function, self.shards, self.entries, *others)

    def total(self, function: Function, merge: Function, *others: list[Future]) -> Any:
        """Map, merge, and return the result."""
        return self.link.total(function, merge, self.shards, self.entries, *others)


def _merge(operation: np.ufunc, *arrays: Array) -> Array:
    return reduce(operation, arrays)


def by(operation: np.ufunc) -> partial[Array]:
    """Return the function that merges arrays element by element."""
    return partial(_merge, operation)
