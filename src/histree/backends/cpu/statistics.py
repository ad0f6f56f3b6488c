"""Find the statistics of new nodes."""

from functools import partial

import numpy as np

from histree.backends.statistics import Gathered, make_passes
from histree.backends.tiling import tiles_of
from histree.growing.backend import NewNodes
from histree.threads.workers import Workers
from histree_kernels.cpu.statistics.nodes import fill_statistics, gather_summaries
from histree_kernels.cpu.statistics.summary import MERGED_BY, n_sums, statistics_workspace
from histree_kernels.records import Array, Sample, SplitParams, n_moments, n_rows_of

_TILE_ROWS = 1 << 16
_WORTH_TILING = 800_000  # nanoseconds that a node would keep one thread after the others


def compute_statistics(
    nodes: Array, sample: Sample, params: SplitParams, workers: Workers
) -> NewNodes:
    """Fill in each node's weight, impurity and scale, and find its value."""
    costs = _row_cost(params) * n_rows_of(nodes)
    longest = costs.max(initial=0)
    is_uneven = (
        longest > _WORTH_TILING and longest - costs.sum() / workers.n_threads > _WORTH_TILING / 2
    )
    if is_uneven and not params.criterion.is_median:  # a median needs all rows at once
        return make_passes(nodes, params, partial(_gather_tiles, sample, params, workers))
    values = np.empty((len(nodes), n_moments(params)))
    workers.run(
        lambda part, workspace: fill_statistics(
            nodes[part], sample, params, values[part], workspace
        ),
        costs,
        lambda: statistics_workspace(params, int(n_rows_of(nodes).max())),
    )
    return NewNodes(nodes, values)


def _row_cost(params: SplitParams) -> float:
    """Return the nanoseconds of all passes."""
    cost = (4.0 if params.criterion.is_regression else 1.0) * (1 + 2 * params.is_weighted)
    return (cost + 30.0 * params.criterion.is_median) * params.n_outputs


def _gather_tiles(
    sample: Sample, params: SplitParams, workers: Workers, nodes: Array, summaries: Array
) -> Gathered:
    tiles = tiles_of(nodes, _TILE_ROWS)
    parts = nodes[tiles["node"]]
    parts["start"], parts["stop"] = tiles["start"], tiles["stop"]
    found = summaries[tiles["node"]]
    limbs = np.empty((len(tiles), 2, n_sums(params)), np.int64)
    workers.run(
        lambda part, workspace: gather_summaries(
            parts[part], sample, params, found[part], limbs[part], workspace
        ),
        _row_cost(params) * n_rows_of(tiles),
        lambda: statistics_workspace(params, has_one_node=False),
    )
    firsts = np.searchsorted(tiles["node"], np.arange(len(nodes)))
    for name, operation in MERGED_BY.items():
        summaries[name] = operation.reduceat(found[name], firsts)
    return Gathered(summaries, np.add.reduceat(limbs, firsts))
