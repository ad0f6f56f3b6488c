"""The median of a node's targets, and their mean distance from it."""

import numpy as np

from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.statistics.quantise import entry_weight
from histree_kernels.cpu.statistics.rows import of_output
from histree_kernels.cpu.statistics.summary import LIMB, StatisticsWorkspace, below_one, to_limbs
from histree_kernels.records import Array, Int, Record, Sample, SplitParams


@helper
def sort_targets(
    node: Record, output: Int, sample: Sample, params: SplitParams, workspace: OrderWorkspace
) -> None:
    """Fill the workspace with one output's targets in order, and their positions in the node."""
    rows = sample.rows[node.start : node.stop]
    targets = of_output(sample.targets, output, params)
    for i in range(len(rows)):
        stay_scalar()
        workspace.values[i] = targets[rows[i]] + 0.0
        workspace.ids[i] = i
    sort_by_value(workspace.values[: len(rows)], workspace.ids[: len(rows)], workspace.sort)


@inline
def _median(node: Record, sample: Sample, targets: Array, ids: Array) -> float:
    """Where the weight parts evenly between two targets, the median is their midpoint."""
    balance = 0  # the weight above a target, less that up to it
    for entry in range(node.start, node.stop):
        balance += entry_weight(node, sample, entry)
    i = -1
    while balance > 0:
        i += 1
        balance -= 2 * entry_weight(node, sample, node.start + np.int64(ids[i]))
    if balance < 0 or targets[i] == targets[i + 1]:
        return targets[i]
    return targets[i] / 2 + targets[i + 1] / 2


@helper
def find_medians(
    node: Record, sample: Sample, params: SplitParams, value: Array, workspace: StatisticsWorkspace
) -> None:
    """Replace the value and the impurity of a node that has had all its passes."""
    if node.is_pure:
        return
    targets = workspace.medians.values[: node.stop - node.start]
    ids = workspace.medians.ids
    weights = sample.weights[node.start : node.stop]
    weight_factor = below_one(workspace.summary[0].heaviest)
    node.impurity = 0.0
    for output in range(params.n_outputs):
        sort_targets(node, output, sample, params, workspace.medians)
        value[output] = median = _median(node, sample, targets, ids)
        range_factor = below_one(targets[-1] - targets[0])
        highs = lows = 0  # limbs, so that the order of equal targets leaves no trace
        for i in range(len(targets)):
            weight = weights[ids[i]] if len(weights) else 1.0
            high, low = to_limbs(weight * weight_factor * (abs(targets[i] - median) * range_factor))
            highs, lows = highs + high, lows + low
        distance = (highs + lows / LIMB) / LIMB / (node.weight * weight_factor) / range_factor
        node.impurity += distance / params.n_outputs
    node.is_pure = node.impurity < params.min_impurity
