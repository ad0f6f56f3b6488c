"""Find the statistics of nodes whose rows are spread over the partitions."""

from functools import partial, reduce

import numpy as np

from histree.backends.statistics import Gathered, make_passes
from histree.cluster.rows import Rows
from histree.cluster.shard import Entries, Shard, share_of
from histree.growing.backend import NewNodes
from histree_kernels.cpu.statistics.nodes import gather_summaries
from histree_kernels.cpu.statistics.summary import MERGED_BY, n_sums, statistics_workspace
from histree_kernels.records import Array, SplitParams


def compute_statistics(nodes: Array, params: SplitParams, rows: Rows) -> NewNodes:
    """Fill in each node's weight, impurity and scale, and find its value."""

    def gather(waiting: Array, summaries: Array) -> Gathered:
        found = rows.total(partial(_gather, waiting.copy(), params, summaries), _merge)
        # Arrays that came from a worker may be read-only, or be the worker's own.
        return Gathered(found.summaries.copy(), found.limbs.copy())

    return make_passes(nodes, params, gather)


def _gather(
    nodes: Array, params: SplitParams, summaries: Array, shard: Shard, entries: Entries
) -> Gathered:
    nodes, sample = share_of(nodes, shard, entries)
    found = Gathered(summaries.copy(), np.empty((len(nodes), 2, n_sums(params)), np.int64))
    workspace = statistics_workspace(params, has_one_node=False)
    gather_summaries(nodes, sample, params, found.summaries, found.limbs, workspace)
    return found


def _merge(*parts: Gathered) -> Gathered:
    summaries = parts[0].summaries.copy()
    for name, operation in MERGED_BY.items():
        summaries[name] = reduce(operation, (part.summaries[name] for part in parts))
    return Gathered(summaries, reduce(np.add, (part.limbs for part in parts)))
