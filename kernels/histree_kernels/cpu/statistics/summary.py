"""What is gathered from a node's rows, in passes, to find its statistics and its scale.

    EXTREMES -> CENTRE -> SPREAD -> SUMS -> WEIGHT_DIVISOR -> TARGET_DIVISOR -> DONE

A node skips the passes that it does not need: unweighted classes take only SUMS. Each pass finds
only extremes, integer sums or common divisors. So any parts of the rows can make it on their own,
and merging their results gives the same bits.

What a tree reports is finer than the integers that choose its splits. Each term of a sum is scaled
by the node's largest and added as two integers, its *limbs*, which keeps 62 bits.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.bits import bit_length, nearest_integer, power_of_two
from histree_kernels.cpu.jit import by_reference, inline
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace, order_workspace
from histree_kernels.records import (
    Array,
    Float64s,
    Int64Matrix,
    Record,
    SplitParams,
    Uint16s,
    record,
)

# As NumPy integers, since Numba would compile a helper anew for each plain constant.
EXTREMES, CENTRE, SPREAD, SUMS, WEIGHT_DIVISOR, TARGET_DIVISOR, DONE = np.arange(7)

SUMMARY = record(
    next_pass="i8",
    output="i8",  # whose targets the passes read. Each output has those up to SUMS in turn
    all_low="f8",  # the lowest target of the outputs that have had them
    all_high="f8",  # and the highest
    heaviest="f8",  # EXTREMES: the largest weight
    low="f8",  # EXTREMES: the lowest target
    high="f8",  # EXTREMES: the highest
    centre="f8",  # CENTRE: a target near the mean, which sums are taken about
    # These two count targets in units of 2**bit_length(high - low), and so does the variance.
    largest_moment="f8",  # SPREAD: of weight x |target - centre|
    largest_square="f8",  # SPREAD: of weight x (target - centre)**2
    weight_squares="i8",  # SUMS: of the scaled weights, as a high limb; 0 in any other pass
    mean="f8",  # known after SUMS
    variance="f8",  # known after SUMS
    weight_divisor="i8",  # WEIGHT_DIVISOR: of the rounded weights
    spare_bits="i8",  # known after that: what an int64 has left beside the total integer weight
    target_divisor="i8",  # TARGET_DIVISOR: of the rounded targets
)
Summaries: TypeAlias = Annotated[Array, SUMMARY, 1]
Summary: TypeAlias = Annotated[Record, SUMMARY, 0]

# How the summaries of parts merge. Passes leave the other fields alone, and limbs are added.
MERGED_BY = {
    "heaviest": np.maximum,
    "low": np.minimum,
    "high": np.maximum,
    "centre": np.minimum,
    "largest_moment": np.maximum,
    "largest_square": np.maximum,
    "weight_squares": np.add,
    "weight_divisor": np.gcd,
    "target_divisor": np.gcd,
}

LIMB = 2.0**31  # a limb is at most this, so those of 2**32 rows add up within an int64
HIGH, LOW = range(2)  # the rows of an array of limbs, which has a column for each sum
GATHERED_ROWS = 4096  # whose labels or targets are gathered at once, for vector loops to read


_NO_ORDER = order_workspace(0)


@by_reference
class StatisticsWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    has_one_node: bool  # it makes all passes of a node before it turns to the next
    summary: Summaries  # one SUMMARY
    limbs: Int64Matrix  # (2, sums)
    labels: Uint16s  # of GATHERED_ROWS rows
    targets: Float64s  # the same
    medians: OrderWorkspace  # for the rows of a whole node, if the criterion sorts their targets


def n_sums(params: SplitParams) -> int:
    """Return the number of columns of limbs: the classes, or the four sums of targets.py."""
    return 4 if params.criterion.is_regression else params.n_classes


def statistics_workspace(
    params: SplitParams, n_rows: int = 0, has_one_node: bool = True
) -> StatisticsWorkspace:
    """Allocate a StatisticsWorkspace. Only medians need `n_rows`, the size of the largest node."""
    return StatisticsWorkspace(
        has_one_node=has_one_node,
        summary=padded_zeros(1, SUMMARY),
        limbs=padded_zeros((2, n_sums(params)), np.int64),
        labels=np.empty(GATHERED_ROWS, np.uint16),
        targets=np.empty(GATHERED_ROWS),
        medians=order_workspace(n_rows) if params.criterion.is_median else _NO_ORDER,
    )


@inline
def to_limbs(term: float) -> tuple[int, int]:
    """Split a term within [-1, 1]."""
    high = np.rint(term * LIMB)
    return nearest_integer(high), nearest_integer((term * LIMB - high) * LIMB)


@inline
def from_limbs(limbs: Array, column: int) -> float:
    """Return one of the sums."""
    return (limbs[HIGH, column] + limbs[LOW, column] / LIMB) / LIMB


@inline
def below_one(largest: float) -> float:
    """Return the power of two that brings a number to between 1/2 and 1."""
    return power_of_two(-bit_length(largest))
