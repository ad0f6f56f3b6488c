"""Find the statistics of nodes whose rows are spread over the partitions.

The passes are those of cpu/statistics/nodes.py. Each partition gathers, and the client concludes.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from histree.cluster.rows import Rows
from histree.cluster.shard import Entries, Shard, share_of
from histree.growing.backend import NewNodes
from histree_kernels.cpu.statistics.nodes import (
    begin_summaries,
    conclude_summaries,
    gather_summaries,
)
from histree_kernels.cpu.statistics.summary import (
    DONE,
    MERGED_BY,
    SUMMARY,
    n_sums,
    statistics_workspace,
)
from histree_kernels.records import Array, SplitParams, n_moments


class _Gathered(NamedTuple):
    """The results of one pass over some partitions."""

    summaries: Array  # SUMMARY, by node
    limbs: Array  # (nodes, 2, sums)


def compute_statistics(nodes: Array, params: SplitParams, rows: Rows) -> NewNodes:
    """Fill in each node's weight, impurity and scale, and find its value."""
    values = np.empty((len(nodes), n_moments(params)))
    summaries = np.zeros(len(nodes), SUMMARY)
    begin_summaries(params, summaries)
    waiting = np.arange(len(nodes))
    while len(waiting):
        summaries, limbs = rows.total(partial(_gather, nodes[waiting], params, summaries), _merge)
        # Arrays that came from a worker may be read-only, or be the worker's own.
        summaries, limbs = summaries.copy(), limbs.copy()
        own_nodes, own_values = nodes[waiting], values[waiting]
        conclude_summaries(own_nodes, params, summaries, limbs, own_values)
        nodes[waiting], values[waiting] = own_nodes, own_values
        goes_on = summaries["next_pass"] != DONE
        waiting, summaries = waiting[goes_on], summaries[goes_on]
    return NewNodes(nodes, values)


def _gather(
    nodes: Array, params: SplitParams, summaries: Array, shard: Shard, entries: Entries
) -> _Gathered:
    nodes, sample = share_of(nodes, shard, entries)
    found = _Gathered(summaries.copy(), np.empty((len(nodes), 2, n_sums(params)), np.int64))
    workspace = statistics_workspace(params, has_one_node=False)
    gather_summaries(nodes, sample, params, found.summaries, found.limbs, workspace)
    return found


def _merge(*parts: _Gathered) -> _Gathered:
    summaries = parts[0].summaries.copy()
    for name, operation in MERGED_BY.items():
        summaries[name] = reduce(operation, (part.summaries[name] for part in parts))
    return _Gathered(summaries, reduce(np.add, (part.limbs for part in parts)))
