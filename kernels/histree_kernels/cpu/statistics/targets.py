"""The statistics of a node's targets.

Its value is their mean. Its impurity is their variance or, for rates, half their Poisson deviance.
Several outputs have their passes in turn, and the impurity is the mean of theirs.
"""

from histree_kernels.cpu.bits import as_ordered, bit_length, from_ordered, power_of_two, xlogx
from histree_kernels.cpu.columns import take
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.statistics.rows import of_output
from histree_kernels.cpu.statistics.scale import find_target_divisor
from histree_kernels.cpu.statistics.summary import (
    CENTRE,
    EXTREMES,
    GATHERED_ROWS,
    HIGH,
    LOW,
    SPREAD,
    TARGET_DIVISOR,
    StatisticsWorkspace,
    below_one,
    from_limbs,
    to_limbs,
)
from histree_kernels.logarithm import LN_2
from histree_kernels.records import LIGHTEST, Array, Record, Sample, SplitParams

_WEIGHTS, _OFFSETS, _SQUARES, _LOGS = range(4)  # the columns of the limbs


@inline
def _find_range(rows: Array, targets: Array, summary: Record, gathered: Array) -> None:
    low, high = as_ordered(summary.low), as_ordered(summary.high)
    for start in range(0, len(rows), GATHERED_ROWS):
        part = rows[start : start + GATHERED_ROWS]
        take(targets, part, gathered)
        for i in range(len(part)):
            low = min(low, as_ordered(gathered[i]))
            high = max(high, as_ordered(gathered[i]))
    summary.low, summary.high = from_ordered(low), from_ordered(high)


@inline
def _find_centre(rows: Array, weights: Array, targets: Array, summary: Record) -> None:
    """Take a heaviest row's target, which is near the mean however far off light rows may be."""
    centre = summary.centre
    heaviest = summary.heaviest
    for i in range(len(rows)):
        if weights[i] == heaviest:
            centre = min(centre, targets[rows[i]])
    summary.centre = centre


@inline
def _find_spread(rows: Array, weights: Array, targets: Array, summary: Record) -> None:
    range_factor = below_one(summary.high - summary.low)
    centre = summary.centre
    moment = square = 0.0
    for i in range(len(rows)):
        stay_scalar()
        offset = abs(targets[rows[i]] - centre) * range_factor
        moment = max(moment, weights[i] * offset)
        square = max(square, weights[i] * offset * offset)
    summary.largest_moment = moment
    summary.largest_square = square


@inline
def _centre(summary: Record, params: SplitParams) -> float:
    return summary.centre if params.is_weighted else summary.low + (summary.high - summary.low) / 2


@inline
def _magnification(summary: Record, params: SplitParams) -> float:
    """Return the power of two m that brings the largest weight x (m x offset)**2 near to 1.

    Without it, a light row far from the others would leave them too few bits.
    """
    if not params.is_weighted:
        return 1.0
    return power_of_two(-bit_length(summary.largest_square * below_one(summary.heaviest)) >> 1)


@inline
def _sum_targets(
    rows: Array,
    weights: Array,
    targets: Array,
    params: SplitParams,
    summary: Record,
    limbs: Array,
    gathered: Array,
    is_gathered: bool,
) -> None:
    weight_factor = below_one(summary.heaviest)
    range_factor = below_one(summary.high - summary.low)
    centre = _centre(summary, params)
    magnification = _magnification(summary, params)
    weight_high = weight_low = sum_high = sum_low = square_high = square_low = 0
    log_high = log_low = 0
    rate_factor = below_one(summary.high)
    for start in range(0, len(rows), GATHERED_ROWS):
        part = rows[start : start + GATHERED_ROWS]
        part_weights = weights[start:]
        if not is_gathered:
            take(targets, part, gathered)
        for i in range(len(part)):
            weight = part_weights[i] * weight_factor if len(weights) else 1.0
            high, low = to_limbs(weight)
            weight_high, weight_low = weight_high + high, weight_low + low
            offset = (gathered[i] - centre) * range_factor * magnification
            high, low = to_limbs(weight * offset)
            sum_high, sum_low = sum_high + high, sum_low + low
            high, low = to_limbs(weight * offset * offset)
            square_high, square_low = square_high + high, square_low + low
            if params.criterion.is_rate:
                high, low = to_limbs(weight * xlogx(gathered[i] * rate_factor))
                log_high, log_low = log_high + high, log_low + low
    limbs[HIGH, _WEIGHTS] = weight_high
    limbs[LOW, _WEIGHTS] = weight_low
    limbs[HIGH, _OFFSETS] = sum_high
    limbs[LOW, _OFFSETS] = sum_low
    limbs[HIGH, _SQUARES] = square_high
    limbs[LOW, _SQUARES] = square_low
    limbs[HIGH, _LOGS] = log_high
    limbs[LOW, _LOGS] = log_low


@helper
def gather_targets(
    node: Record,
    rows: Array,
    weights: Array,
    sample: Sample,
    params: SplitParams,
    summary: Record,
    limbs: Array,
    workspace: StatisticsWorkspace,
) -> None:
    """Make one of the passes that read targets."""
    targets = of_output(sample.targets, summary.output, params)
    if summary.next_pass == EXTREMES:
        _find_range(rows, targets, summary, workspace.targets)
    elif summary.next_pass == CENTRE:
        _find_centre(rows, weights, targets, summary)
    elif summary.next_pass == SPREAD:
        _find_spread(rows, weights, targets, summary)
    elif summary.next_pass == TARGET_DIVISOR:
        find_target_divisor(node, rows, targets, summary)
    else:
        # A small node that makes its passes in a row still has the targets that EXTREMES read.
        is_gathered = workspace.has_one_node and len(rows) <= GATHERED_ROWS
        _sum_targets(rows, weights, targets, params, summary, limbs, workspace.targets, is_gathered)


@helper
def conclude_targets(
    node: Record, params: SplitParams, summary: Record, limbs: Array, value: Array
) -> None:
    """After SUMS, fill in the node's weight, and one output's part of its impurity and value."""
    if params.is_weighted:
        weight = from_limbs(limbs, _WEIGHTS)
        node.weight = weight / below_one(summary.heaviest)
    else:
        node.weight = weight = float(node.stop - node.start)
    offset = from_limbs(limbs, _OFFSETS) / weight
    variance = max(from_limbs(limbs, _SQUARES) / weight - offset * offset, 0.0)
    magnification = _magnification(summary, params)
    unit = 1.0 / magnification / below_one(summary.high - summary.low)
    mean = _centre(summary, params) + offset * unit
    value[summary.output] = summary.mean = min(max(mean, summary.low), summary.high) + 0.0
    summary.variance = variance / magnification / magnification
    summary.all_low = min(summary.all_low, summary.low)
    summary.all_high = max(summary.all_high, summary.high)
    if summary.output == 0:
        node.impurity = node.dispersion = 0.0
        node.is_pure = True
    if summary.low == summary.high:
        return

    node.is_pure = False
    impurity = variance * unit * unit
    if params.criterion.is_rate:
        node.dispersion += impurity / max(summary.mean, LIGHTEST) / params.n_outputs
        factor = below_one(summary.high)
        logs = from_limbs(limbs, _LOGS) / weight
        impurity = max(logs - xlogx(summary.mean * factor), 0.0) * LN_2 / factor
    node.impurity += impurity / params.n_outputs
