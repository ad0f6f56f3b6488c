"""The statistics of single rows, in a node's integers, and the sums vectors that they add up to."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.bits import whole_to_integer
from histree_kernels.cpu.columns import take
from histree_kernels.cpu.jit import helper, inline, specialised, spliced
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.statistics.quantise import (
    entry_moment,
    entry_weight,
    integer_target,
    moment_of,
    nearest_square,
    target_square,
)
from histree_kernels.records import (
    MOMENTS,
    RIGHT,
    ROWS,
    WEIGHT,
    Array,
    Float64s,
    Int,
    Int64s,
    Record,
    Sample,
    SplitParams,
    record,
)

BLOCK_ROWS = 512  # whose statistics stay in the first cache

# What a row adds to the sums. With several outputs, it has one of these for each, side by side.
ROW_STATS = record(
    weight="i8",
    moment="i8",  # weight x target; for classes, the weight if the label is not 0
    label="u8",  # the moment that the row adds to: its class, or 0 for a target
)
RowStatsArray: TypeAlias = Annotated[Array, ROW_STATS, 1]


@spliced
def of_output(y: Array, output: Int, params: SplitParams) -> Array:
    """Return a Sample's labels or targets from those of one output on."""
    return y[output * (len(y) // params.n_outputs) :]


@helper
def _quantise_outputs(
    row_stats: Array, place: Int, node: Record, sample: Sample, entry: Int, params: SplitParams
) -> None:
    weight = entry_weight(node, sample, entry)
    n_rows = (len(sample.labels) + len(sample.targets)) // params.n_outputs
    for output in range(params.n_outputs):
        stay_scalar()
        stats = row_stats[np.uintp(place * params.n_outputs + output)]
        cell = np.uintp(output * n_rows + sample.rows[np.uintp(entry)])
        stats.weight = weight
        if params.criterion.is_regression:
            stats.moment = moment_of(node, sample, entry, weight, sample.targets[cell])
        else:
            stats.label = sample.labels[cell]


@inline
def quantise_row(
    row_stats: Array, place: Int, node: Record, sample: Sample, entry: Int, params: SplitParams
) -> None:
    """Fill an entry's ROW_STATS at a place. One that has no branch to mimic is weightless."""
    if params.n_outputs > 1:
        _quantise_outputs(row_stats, np.int64(place), node, sample, np.int64(entry), params)
        return
    stats = row_stats[np.uintp(place)]
    stats.weight = entry_weight(node, sample, entry)
    if params.criterion.is_regression:
        stats.label = 0
        stats.moment = entry_moment(node, sample, entry, stats.weight)
    elif params.criterion.counts_branches:
        branch = sample.labels[np.uintp(entry)]
        stats.weight *= branch <= RIGHT
        stats.label = min(branch, RIGHT)
    else:
        label = sample.labels[sample.rows[np.uintp(entry)]]
        stats.label = label
        stats.moment = stats.weight * np.int64(label != 0)


@inline
def add_row(sums: Array, row_stats: Array, place: Int, node: Record, params: SplitParams) -> None:
    """Add the row at a place to a sums vector."""
    first = np.int64(place) * params.n_outputs
    stats = row_stats[np.uintp(first)]
    sums[ROWS] += stats.weight > 0 if params.criterion.counts_branches else True
    sums[WEIGHT] += stats.weight
    for output in range(params.n_outputs):
        stay_scalar()
        own = row_stats[np.uintp(first + output)]
        if params.criterion.is_regression:
            sums[np.uintp(MOMENTS + output)] += own.moment
        else:
            sums[np.uintp(MOMENTS) + own.label] += own.weight
    if params.criterion.sums_squares:
        sums[MOMENTS + 1] += nearest_square(node, stats.moment, stats.weight)


@inline
def add_sums(sums: Array, other: Array, sign: int) -> None:
    """Add one sums vector to another, or take it away."""
    for k in range(len(sums)):
        stay_scalar()
        sums[k] += sign * other[k]


@inline
def clear(sums: Array) -> None:
    """Empty a sums vector."""
    for k in range(len(sums)):
        stay_scalar()
        sums[k] = 0


@helper
def add_up_rows(
    ids: Array, row_stats: Array, total: Array, node: Record, params: SplitParams
) -> None:
    """Fill a sums vector with some rows, given by their ids or by items of an order.

    With one moment to keep, the sums stay in registers.
    """
    clear(total)
    if params.n_outputs > 1:
        for row_id in ids:
            add_row(total, row_stats, np.uint32(row_id), node, params)
        return
    weight = moment = 0
    for row_id in ids:
        stay_scalar()
        stats = row_stats[np.uint32(row_id)]
        weight += stats.weight
        moment += stats.moment
        if params.n_classes > 2:
            total[np.uintp(MOMENTS) + stats.label] += stats.weight
    total[ROWS] = len(ids)
    total[WEIGHT] = weight
    if params.n_classes <= 2:
        total[MOMENTS] = weight - moment
        total[-1] = moment


class RowBlock(NamedTuple):
    """The statistics of up to BLOCK_ROWS entries, an array for each.

    They are made ahead of counting, in loops of their own. There the divisions, and the waits for
    scattered labels or targets, overlap.
    """

    weights: Int64s  # in the node's integers, as are the rest
    labels: Int64s  # for classes: BLOCK_ROWS of them for each output in turn
    moments: Int64s  # for targets, in the same order
    squares: Int64s  # for targets: the sum over the outputs
    targets: Float64s  # as they are


def row_block(params: SplitParams) -> RowBlock:
    """Allocate a RowBlock."""
    weights, squares = np.empty((2, BLOCK_ROWS), np.int64)
    labels, moments = np.empty((2, params.n_outputs * BLOCK_ROWS), np.int64)
    return RowBlock(weights, labels, moments, squares, np.empty(BLOCK_ROWS))


@inline
def _quantise_weights(node: Record, start: int, sample: Sample, weights: Array) -> None:
    """Do as `entry_weight`, in vector instructions."""
    if len(sample.weights) == 0:
        for i in range(len(weights)):
            weights[i] = 1
        return
    given = sample.weights[start:]
    factor = node.weight_factor
    divisor = node.weight_divisor
    if factor == divisor:  # whole numbers, such as a bootstrap's, need no division
        for i in range(len(weights)):
            weights[i] = whole_to_integer(max(given[i], 1.0))
        return
    for i in range(len(weights)):
        weights[i] = whole_to_integer(max(np.rint(given[i] * factor), 1.0) / divisor)


@helper
def _quantise_labels(
    node: Record, start: int, n_rows: int, sample: Sample, params: SplitParams, block: RowBlock
) -> None:
    _quantise_weights(node, start, sample, block.weights[:n_rows])
    if not params.criterion.counts_branches:
        for output in range(params.n_outputs):
            labels = of_output(sample.labels, output, params)
            take(labels, sample.rows[start : start + n_rows], block.labels[output * BLOCK_ROWS :])
        return
    branches = sample.labels[start:]
    for i in range(n_rows):
        block.weights[i] *= branches[i] <= RIGHT
        block.labels[i] = min(branches[i], RIGHT)


@helper
def _quantise_targets(
    node: Record, start: int, n_rows: int, sample: Sample, params: SplitParams, block: RowBlock
) -> None:
    weights = block.weights
    squares = block.squares
    targets = block.targets
    _quantise_weights(node, start, sample, weights[:n_rows])
    for output in range(params.n_outputs):
        moments = block.moments[output * BLOCK_ROWS :]
        rows = sample.rows[start : start + n_rows]
        take(of_output(sample.targets, output, params), rows, targets)
        if node.has_exact_moments:  # as `moment_of`, in vector instructions
            for i in range(n_rows):
                targets[i] = integer_target(node, targets[i])
            for i in range(n_rows):
                moments[i] = weights[i] * whole_to_integer(targets[i])
        else:
            for i in range(n_rows):
                moments[i] = moment_of(node, sample, start + i, weights[i], targets[i])
        for i in range(n_rows):
            if params.criterion.sums_squares:  # then scores are made of them
                squares[i] = nearest_square(node, moments[i], weights[i])
            else:
                earlier = squares[i] if output else 0
                squares[i] = earlier + target_square(node, moments[i], weights[i])


# Fill a RowBlock with the entries from `start` on.
quantise_block = specialised(
    lambda criterion: _quantise_targets if criterion.is_regression else _quantise_labels
)
