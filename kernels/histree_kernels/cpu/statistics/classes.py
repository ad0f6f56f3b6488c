"""The statistics of a node's classes. Its value is the share of each."""

import numpy as np

from histree_kernels.cpu.columns import take
from histree_kernels.cpu.criteria.interface import impurity
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.statistics.rows import of_output
from histree_kernels.cpu.statistics.summary import (
    GATHERED_ROWS,
    HIGH,
    LIMB,
    LOW,
    SUMS,
    StatisticsWorkspace,
    below_one,
    from_limbs,
    to_limbs,
)
from histree_kernels.records import Array, Record, Sample, SplitParams


@helper
def _count_classes(rows: Array, labels: Array, counts: Array) -> None:
    if len(counts) == 2:  # a register is much faster than a counter in memory
        ones = 0
        for row in rows:
            ones += labels[row]
        counts[0] = len(rows) - ones
        counts[1] = ones
        return
    for row in rows:
        counts[labels[row]] += 1


@helper
def _add_counts(rows: Array, counts: Array, labels: Array, factor: float, highs: Array) -> None:
    """Do as `_weigh_classes`, for weights so small and whole that they need no low limbs."""
    unit = int(factor * LIMB)
    if len(highs) == 2:
        total = ones = 0
        for i in range(len(rows)):
            stay_scalar()
            total += int(counts[i])
            ones += int(counts[i]) * labels[rows[i]]
        highs[0] = (total - ones) * unit
        highs[1] = ones * unit
        return
    for i in range(len(rows)):
        highs[labels[rows[i]]] += int(counts[i]) * unit


@inline
def _class_limbs(weight: float, factor: float) -> tuple[int, int]:
    """The floor keeps a very light class from vanishing, which would make the node pure."""
    return to_limbs(max(weight * factor, 1 / LIMB / LIMB))


@helper
def _weigh_classes(
    rows: Array, weights: Array, labels: Array, factor: float, limbs: Array, gathered: Array
) -> None:
    n_classes = limbs.shape[1]
    for start in range(0, len(rows), GATHERED_ROWS):
        part = weights[start : start + GATHERED_ROWS]
        take(labels, rows[start : start + GATHERED_ROWS], gathered)
        if n_classes > 2:
            for i in range(len(part)):
                stay_scalar()
                high, low = _class_limbs(part[i], factor)
                limbs[HIGH, gathered[i]] += high
                limbs[LOW, gathered[i]] += low
            continue
        # With so few classes, a vector loop for each is faster than the scattered additions above.
        for k in range(n_classes):
            highs = lows = 0
            for i in range(len(part)):
                high, low = _class_limbs(part[i], factor)
                highs += high * (gathered[i] == k)
                lows += low * (gathered[i] == k)
            limbs[HIGH, k] += highs
            limbs[LOW, k] += lows


@inline
def gather_classes(
    node: Record,
    rows: Array,
    weights: Array,
    sample: Sample,
    params: SplitParams,
    summary: Record,
    limbs: Array,
    workspace: StatisticsWorkspace,
) -> None:
    """Make the pass SUMS. Without weights, the high limbs count rows."""
    if summary.next_pass != SUMS:
        return
    factor = below_one(summary.heaviest)
    for output in range(params.n_outputs):
        labels = of_output(sample.labels, output, params)
        if params.has_small_counts:
            _add_counts(rows, weights, labels, factor, limbs[HIGH])
        elif params.is_weighted:
            _weigh_classes(rows, weights, labels, factor, limbs, workspace.labels)
        else:
            _count_classes(rows, labels, limbs[HIGH])


@inline
def has_whole_sums(params: SplitParams) -> bool:
    """Tell whether a node's class weights are small whole numbers, which its shares give back."""
    return not params.criterion.is_regression and (
        params.has_small_counts or not params.is_weighted
    )


@helper
def subtract_classes(
    parent: Record,
    parent_shares: Array,
    sibling: Record,
    sibling_shares: Array,
    params: SplitParams,
    workspace: StatisticsWorkspace,
) -> None:
    """Make a child's pass SUMS without reading its rows, where `has_whole_sums`."""
    factor = below_one(parent.heaviest)
    unit = int(factor * LIMB) if params.is_weighted else 1
    for k in range(len(parent_shares)):
        stay_scalar()
        weight = parent_shares[k] * parent.weight - sibling_shares[k] * sibling.weight
        workspace.limbs[HIGH, k] = int(np.rint(weight)) * unit
        workspace.limbs[LOW, k] = 0
    if params.charges_subsets:
        squares = parent.typical_weight * parent.weight - sibling.typical_weight * sibling.weight
        workspace.summary[0].weight_squares = int(np.rint(squares) * factor * factor * LIMB)


@helper
def conclude_classes(
    node: Record, params: SplitParams, summary: Record, limbs: Array, value: Array
) -> None:
    """After SUMS, fill in the node's weight, impurity and value."""
    factor = below_one(summary.heaviest)
    n_classes = len(value) // params.n_outputs
    n_present = 0
    impurities = 0.0
    for first in range(0, len(value), n_classes):
        weight = 0.0
        for k in range(first, first + n_classes):
            stay_scalar()
            value[k] = from_limbs(limbs, k) / factor if params.is_weighted else limbs[HIGH, k]
            weight += value[k]
            n_present += value[k] > 0
        node.weight = weight  # every output has the same, but for rounding
        impurities += impurity(value[first : first + n_classes], weight, params)
        for k in range(first, first + n_classes):
            stay_scalar()
            value[k] /= weight
    node.impurity = impurities / params.n_outputs
    node.is_pure = n_present == params.n_outputs
