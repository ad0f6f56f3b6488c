"""Find the statistics of nodes whose rows are in parts: the tiles of threads, or partitions.

The passes are those of cpu/statistics/nodes.py. Each part gathers, and the caller concludes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from histree.growing.backend import NewNodes
from histree_kernels.cpu.statistics.nodes import begin_summaries, conclude_summaries
from histree_kernels.cpu.statistics.summary import DONE, SUMMARY
from histree_kernels.records import Array, SplitParams, n_moments


class Gathered(NamedTuple):
    """The results of one pass over some parts."""

    summaries: Array  # SUMMARY, by node
    limbs: Array  # (nodes, 2, sums)


def make_passes(
    nodes: Array, params: SplitParams, gather: Callable[[Array, Array], Gathered]
) -> NewNodes:
    """Fill in the nodes. `gather` makes the next pass of some nodes, given their summaries."""
    values = np.empty((len(nodes), n_moments(params)))
    summaries = np.zeros(len(nodes), SUMMARY)
    begin_summaries(params, summaries)
    waiting = np.arange(len(nodes))
    while len(waiting):
        own_nodes, own_values = nodes[waiting], values[waiting]
        summaries, limbs = gather(own_nodes, summaries)
        conclude_summaries(own_nodes, params, summaries, limbs, own_values)
        nodes[waiting], values[waiting] = own_nodes, own_values
        goes_on = summaries["next_pass"] != DONE
        waiting, summaries = waiting[goes_on], summaries[goes_on]
    return NewNodes(nodes, values)
