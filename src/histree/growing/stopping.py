"""Tell which new nodes are worth a search."""

import numpy as np

from histree.data.arrays import to_host
from histree.growing.backend import NewNodes
from histree.growing.task import Task
from histree_kernels.records import (
    FRACTIONAL,
    Array,
    SplitParams,
    may_split,
    n_rows_of,
)

_MOST_IGNORED = 1000  # of the lightest rows


def lightest_weights(weights: Array) -> Array:
    """Return all that `weight_floor` needs of some weights, on the host."""
    return to_host(np.sort(weights)[: _MOST_IGNORED + 1])


def weight_floor(lightest: Array, n_rows: int) -> float:
    """Return the least weight of a node that may split, where rows are divided.

    Parts of rows could be split without end, so a node must weigh as much as a light row. The
    lightest tenth of the rows is passed over, lest a few that weigh next to nothing lift the limit.
    """
    rank = min(max(n_rows // 10, 1), _MOST_IGNORED, len(lightest) - 1)
    return float(lightest[rank]) if len(lightest) else 1.0


def least_node_weight(task: Task) -> float:
    """Return the `weight_floor` of a task, or 0 if it needs none."""
    if task.params.missing != FRACTIONAL or task.algorithm.limits_node_weight:
        return 0.0
    if task.whole is not None:
        return task.whole.weight_floor
    return weight_floor(lightest_weights(task.sample.weights), task.n_entries)


def is_splittable(new: NewNodes, task: Task, params: SplitParams, least_weight: float) -> Array:
    """Return a mask of the nodes that may split."""
    nodes = new.nodes
    mask: Array = may_split(nodes["depth"], n_rows_of(nodes), nodes["is_pure"], params)
    if least_weight:
        mask &= nodes["weight"] >= least_weight
    return mask & task.algorithm.may_split(nodes, new.values, params)
