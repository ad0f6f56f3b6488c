"""Describe new nodes."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.growing.backend import NewNodes
from histree_kernels.cpu.statistics.nodes import describe_nodes, describe_space
from histree_kernels.records import Array, Rules, Sample, n_moments, n_rows_of

_ROW_COST = 3.0  # nanoseconds


def describe(nodes: Array, sample: Sample, rules: Rules, workers: Workers) -> NewNodes:
    """Fill in each node's weight, impurity and scale, and find its value."""
    values = np.empty((len(nodes), n_moments(rules)))
    workers.run(
        lambda part, space: describe_nodes(nodes[part], sample, rules, values[part], space),
        _ROW_COST * n_rows_of(nodes),
        lambda: describe_space(rules),
    )
    return NewNodes(nodes, values)
