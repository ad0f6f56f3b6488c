"""What a criterion reads and writes to bound the cuts of one feature's histogram.

docs/internals/exact-search.md proves the bounds. These scores only decide which bins are opened, so
they may be computed in any order, as long as a padding covers the rounding. Each loop over them is
written to become vector instructions.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.histograms.cumulative import (
    PADDING_ROOM,
    CumulativeHistogram,
    cumulative_workspace,
)
from histree_kernels.cpu.jit import by_reference
from histree_kernels.records import Float64Matrix, Float64s, Int64s, SplitParams

# Far above the relative rounding error of a score, even one summed over thousands of classes.
PADDING = 1e-11
FORBIDDEN = -np.inf  # in place of a bound, where there is no allowed cut


class EdgeScores(NamedTuple):
    """What is known by edge or by bin, with the missing rows on one side."""

    left: Float64s  # input: the weight left of each edge
    right: Float64s  # input: the weight right of it
    lows: Float64s  # output: a lower bound on the score at each edge
    highs: Float64s  # output: an upper bound on it
    insides: Float64s  # output: an upper bound on the score of any cut inside each bin


@by_reference
class BoundWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    cumulative: CumulativeHistogram  # of the feature in hand
    edges: EdgeScores
    scratch: Float64Matrix  # (2, edges), for the criterion's own use
    upper_bounds: Float64s  # the result: each bin's bound
    upper_bits: Int64s  # the same memory, as integers


def bound_workspace(params: SplitParams, n_bins: int = 256) -> BoundWorkspace:
    """Allocate a BoundWorkspace."""
    real = np.empty((8, n_bins + PADDING_ROOM))
    return BoundWorkspace(
        cumulative_workspace(params, n_bins),
        EdgeScores(*real[:5]),
        real[5:7],
        real[7],
        real[7].view(np.int64),
    )
