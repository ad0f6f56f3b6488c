"""Find the statistics of new nodes."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.growing.backend import NewNodes
from histree_kernels.cpu.statistics.nodes import fill_statistics
from histree_kernels.cpu.statistics.summary import statistics_workspace
from histree_kernels.records import Array, Sample, SplitParams, n_moments, n_rows_of

_ROW_COST = 3.0  # nanoseconds


def compute_statistics(
    nodes: Array, sample: Sample, params: SplitParams, workers: Workers
) -> NewNodes:
    """Fill in each node's weight, impurity and scale, and find its value."""
    values = np.empty((len(nodes), n_moments(params)))
    workers.run(
        lambda part, workspace: fill_statistics(
            nodes[part], sample, params, values[part], workspace
        ),
        _ROW_COST * n_rows_of(nodes),
        lambda: statistics_workspace(params),
    )
    return NewNodes(nodes, values)
