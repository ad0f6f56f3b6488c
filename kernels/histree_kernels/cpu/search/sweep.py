"""What a sweep over sorted rows reads, and which of its cuts are allowed.

The rows come as an *order*: int64 items with a rank in the high half and an id in the low half,
which finds the row's statistics. A cut may fall wherever the rank changes.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import by_reference, helper, inline
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.monotonic import obeys
from histree_kernels.cpu.statistics.quantise import weight_step
from histree_kernels.cpu.statistics.rows import ROW_STATS, RowStatsArray
from histree_kernels.records import (
    ROWS,
    WEIGHT,
    Array,
    Int,
    Int64s,
    Record,
    SplitParams,
    n_channels,
)

MISSING_RANK = (1 << 31) - 1  # above that of any value
NO_CUT = -1
EPSILON = 2.0**-52  # the relative rounding of one operation is at most this


@by_reference
class Sweep(NamedTuple):
    """What a sweep reads besides the order."""

    row_stats: RowStatsArray  # ROW_STATS, by id
    left: Int64s  # the sums left of the first item; a sweep leaves them undefined
    total: Int64s  # the node's sums


def sweep_workspace(n_rows: int, params: SplitParams) -> Sweep:
    """Allocate a Sweep."""
    row_stats = np.empty(n_rows * params.n_outputs, ROW_STATS)
    return Sweep(row_stats, *padded_zeros((2, n_channels(params)), np.int64))


@inline
def make_item(rank: Int, row_id: Int) -> Int:
    """Pack an item of an order."""
    return (np.int64(rank) << 32) | np.int64(row_id)


@inline
def id_of(item: int) -> np.uint32:
    """Return an item's id."""
    return np.uint32(item)


@inline
def rank_of(item: int) -> int:
    """Return an item's rank."""
    return item >> 32


@helper
def rank_values(values: Array, ids: Array, order: Array) -> None:
    """Make an order from sorted values."""
    rank = 0
    previous = np.nan
    for i in range(len(values)):
        rank += values[i] != previous
        previous = values[i]
        order[i] = make_item(rank, ids[i])


@inline
def is_allowed(
    left_rows: int, left_weight: int, total: Array, node: Record, params: SplitParams
) -> bool:
    """Tell whether both sides of a cut are large enough to be leaves."""
    if min(left_rows, total[ROWS] - left_rows) < params.min_leaf_rows:
        return False
    if params.min_leaf_weight == 0.0:
        return True
    lighter = min(left_weight, total[WEIGHT] - left_weight)
    return lighter * weight_step(node) >= params.min_leaf_weight


@inline
def may_cut(
    order: Array, i: int, left_weight: int, sweep: Sweep, node: Record, params: SplitParams
) -> bool:
    """Tell whether a cut may follow item i, in a sweep that leaves `sweep.left[ROWS]` alone."""
    return rank_of(order[i]) != rank_of(order[i + 1]) and is_allowed(
        sweep.left[ROWS] + i + 1, left_weight, sweep.total, node, params
    )


@inline
def allows(left: Array, total: Array, direction: int, node: Record, params: SplitParams) -> bool:
    """Tell whether the cut with a sums vector on its left is allowed, and obeys a direction."""
    return is_allowed(left[ROWS], left[WEIGHT], total, node, params) and obeys(
        direction, left[WEIGHT], left[-1], total, node, params
    )
