"""Describe a new node from its rows: weight, value, impurity, and the scale of its integers.

What a tree reports is finer than the integers that choose its splits. Each term is scaled by the
node's largest and added as two integer limbs, which gives 62 bits in any order of the rows.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import take
from histree_kernels.cpu.criteria.scores import xlogx
from histree_kernels.cpu.jit.compilation import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import reinterpret, stay_scalar
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.statistics.quantise import (
    Targets,
    as_ordered,
    bit_length,
    from_ordered,
    keep_or_rescale,
    power_of_two,
)
from histree_kernels.records import GINI, Array, Record, Sample, SplitParams, n_moments

LIMB = 2.0**31
_BLOCK_ROWS = 4096  # whose labels or targets are gathered at once, for vector loops to read


@by_reference
class StatisticsWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    limbs: Array  # (2, moments)
    labels: Array
    targets: Array


def statistics_workspace(params: SplitParams) -> StatisticsWorkspace:
    """Allocate a StatisticsWorkspace."""
    limbs = np.empty((2, n_moments(params)), np.int64)
    return StatisticsWorkspace(limbs, np.empty(_BLOCK_ROWS, np.uint16), np.empty(_BLOCK_ROWS))


@inline
def _limbs(term: float) -> tuple[int, int]:
    """Split a term within [-1, 1]."""
    high = np.rint(term * LIMB)
    return int(high), int(np.rint((term * LIMB - high) * LIMB))


@inline
def _joined(high: int, low: int) -> float:
    return (high + low / LIMB) / LIMB


@helper
def _heaviest(weights: Array) -> float:
    bits = 0
    for i in range(len(weights)):
        bits = max(bits, reinterpret(weights[i], np.int64))
    return reinterpret(bits, np.float64) if len(weights) else 1.0


@helper
def _count_classes(rows: Array, labels: Array, value: Array, limbs: Array) -> None:
    if len(value) == 2:  # a register is much faster than a counter in memory
        ones = 0
        for row in rows:
            ones += labels[row]
        value[0], value[1] = len(rows) - ones, ones
        return
    counts = limbs[0]
    for k in range(len(value)):
        counts[k] = 0
    for row in rows:
        counts[labels[row]] += 1
    for k in range(len(value)):
        stay_scalar()
        value[k] = counts[k]


@inline
def _class_limbs(weight: float, factor: float) -> tuple[int, int]:
    """The floor keeps a very light class from vanishing, which would make the node pure."""
    return _limbs(max(weight * factor, 1 / LIMB / LIMB))


@helper
def _weigh_classes(
    rows: Array,
    weights: Array,
    labels: Array,
    heaviest: float,
    value: Array,
    workspace: StatisticsWorkspace,
) -> None:
    factor, limbs, block = power_of_two(-bit_length(heaviest)), workspace.limbs, workspace.labels
    for k in range(len(value)):
        stay_scalar()
        limbs[0, k] = limbs[1, k] = 0
    for start in range(0, len(rows), _BLOCK_ROWS):
        part = weights[start : start + _BLOCK_ROWS]
        take(labels, rows[start : start + _BLOCK_ROWS], block)
        if len(value) > 2:
            for i in range(len(part)):
                stay_scalar()
                high, low = _class_limbs(part[i], factor)
                limbs[0, block[i]], limbs[1, block[i]] = (
                    limbs[0, block[i]] + high,
                    limbs[1, block[i]] + low,
                )
            continue
        for k in range(len(value)):
            highs = lows = 0
            for i in range(len(part)):
                high, low = _class_limbs(part[i], factor)
                highs, lows = highs + high * (block[i] == k), lows + low * (block[i] == k)
            limbs[0, k], limbs[1, k] = limbs[0, k] + highs, limbs[1, k] + lows
    for k in range(len(value)):
        stay_scalar()
        value[k] = _joined(limbs[0, k], limbs[1, k]) / factor


@helper
def _summarise_classes(node: Record, params: SplitParams, value: Array) -> None:
    """Turn class weights into shares, and set the node's weight and impurity."""
    weight, n_present = 0.0, 0
    for k in range(len(value)):
        stay_scalar()
        weight += value[k]
        n_present += value[k] > 0
    impurity = 0.0
    for k in range(len(value)):
        if value[k] > 0:
            share = value[k] / weight
            if params.criterion == GINI:
                impurity += share * ((weight - value[k]) / weight)
            else:
                impurity -= xlogx(share)
            value[k] = share
    node.weight, node.impurity, node.is_pure = weight, impurity, n_present == 1


@inline
def _weighted_frame(
    rows: Array, weights: Array, targets: Array, heaviest: float, factor: float
) -> tuple[float, float, float]:
    """Return a centre, and the largest weight x |offset| and weight x offset**2 about it.

    The heaviest row is near the mean, however far off the light ones may be.
    """
    centre, largest_moment, square = np.inf, 0.0, 0.0
    for i in range(len(rows)):
        if weights[i] == heaviest:
            centre = min(centre, targets[rows[i]])
    for i in range(len(rows)):
        stay_scalar()
        offset = abs(targets[rows[i]] - centre) * factor
        largest_moment, square = (
            max(largest_moment, weights[i] * offset),
            max(square, weights[i] * offset * offset),
        )
    return centre, largest_moment, square


@inline
def _target_range(rows: Array, targets: Array, block: Array) -> tuple[float, float]:
    """Return the extremes, and leave the last block's targets in `block`."""
    low = high = as_ordered(targets[rows[0]])
    for start in range(0, len(rows), _BLOCK_ROWS):
        part = rows[start : start + _BLOCK_ROWS]
        take(targets, part, block)
        for i in range(len(part)):
            low, high = min(low, as_ordered(block[i])), max(high, as_ordered(block[i]))
    return from_ordered(low), from_ordered(high)


@helper
def _summarise_targets(node: Record, sample: Sample, heaviest: float, block: Array) -> Targets:
    """Set the node's weight and impurity."""
    rows, weights = sample.rows[node.start : node.stop], sample.weights[node.start : node.stop]
    low, high = _target_range(rows, sample.targets, block)
    factor = power_of_two(-bit_length(high - low))
    centre, largest_moment, zoom, weight_factor = low + (high - low) / 2, 0.0, 1.0, 1.0
    if len(weights):
        weight_factor = power_of_two(-bit_length(heaviest))
        centre, largest_moment, square = _weighted_frame(
            rows, weights, sample.targets, heaviest, factor
        )
        zoom = power_of_two(-bit_length(square * weight_factor) >> 1)
    weight_high = weight_low = sum_high = sum_low = square_high = square_low = 0
    for start in range(0, len(rows), _BLOCK_ROWS):
        part, part_weights = rows[start : start + _BLOCK_ROWS], weights[start:]
        if len(rows) > _BLOCK_ROWS:
            take(sample.targets, part, block)
        for i in range(len(part)):
            weight = part_weights[i] * weight_factor if len(weights) else 1.0
            upper, lower = _limbs(weight)
            weight_high, weight_low = weight_high + upper, weight_low + lower
            offset = (block[i] - centre) * factor * zoom
            upper, lower = _limbs(weight * offset)
            sum_high, sum_low = sum_high + upper, sum_low + lower
            upper, lower = _limbs(weight * offset * offset)
            square_high, square_low = square_high + upper, square_low + lower
    weight = _joined(weight_high, weight_low) if len(weights) else float(len(rows))
    mean = _joined(sum_high, sum_low) / weight
    variance = max(_joined(square_high, square_low) / weight - mean * mean, 0.0)
    unit = 1.0 / zoom / factor
    node.weight, node.impurity = weight / weight_factor, variance * unit * unit
    node.is_pure = low == high
    mean = min(max(centre + mean * unit, low), high) + 0.0
    return Targets(low, high, mean, variance / zoom / zoom, largest_moment)


@helper
def node_statistics(
    node: Record, sample: Sample, params: SplitParams, value: Array, workspace: StatisticsWorkspace
) -> None:
    """Fill in a node that has its range and its parent's scale."""
    rows, weights = sample.rows[node.start : node.stop], sample.weights[node.start : node.stop]
    heaviest = _heaviest(weights)
    targets = Targets(0.0, 0.0, 0.0, 0.0, 0.0)
    if params.n_classes == 0:
        targets = _summarise_targets(node, sample, heaviest, workspace.targets)
        value[0] = targets.mean
    else:
        if params.is_weighted:
            _weigh_classes(rows, weights, sample.labels, heaviest, value, workspace)
        else:
            _count_classes(rows, sample.labels, value, workspace.limbs)
        _summarise_classes(node, params, value)
    if node.depth == 0 or not node.is_pure:
        keep_or_rescale(node, sample, targets, heaviest)
    node.is_pure |= node.impurity < params.min_impurity


@kernel
def fill_statistics(
    nodes: Array, sample: Sample, params: SplitParams, values: Array, workspace: StatisticsWorkspace
) -> None:
    """Describe each node, and put its class shares or its mean in its row of `values`."""
    for i in range(len(nodes)):
        node_statistics(nodes[i], sample, params, values[i], workspace)
