"""Turn weights and targets into integers, whose sums do not depend on the order of the rows.

Each is multiplied by a power of two, rounded, and divided by the greatest common divisor of the
results, so whole numbers stay exact. A row's *moment* is the product of the two integers. Where
fine weights leave too few bits for that, it is the rounded product of the real numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.intrinsics import reinterpret
from histree_kernels.records import DEVIATION, GINI, Record, Sample, SplitParams

SUM_BITS = 62
EXACT_BITS = 52  # up to here a double divides whole numbers exactly
MIN_TARGET_BITS = 40
# A node keeps its parent's scale until its targets or weights use less than this share of it.
COLLAPSE = 2.0**-8


class Targets(NamedTuple):
    """What a node's regression targets are like; zeros for classes."""

    low: float
    high: float
    mean: float
    # These two count targets in units of 2**bit_length(high - low).
    variance: float
    largest_moment: float  # about the largest weight x distance from the mean


@inline
def bit_length(value: float) -> int:
    """Return the least e, down to -1022, with value < 2**e."""
    return (reinterpret(np.float64(value), np.int64) >> 52) - 1022


@inline
def power_of_two(exponent: int) -> float:
    """Return 2**exponent, held within the normal doubles."""
    return reinterpret((min(max(exponent, -1022), 1023) + 1023) << 52, np.float64)


@inline
def _flip_negative(bits: int) -> int:
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inline
def as_ordered(value: float) -> int:
    """Return an integer in the same order. Unlike those of doubles, their extremes vectorise."""
    return _flip_negative(reinterpret(value + 0.0, np.int64))


@inline
def from_ordered(ordered: int) -> float:
    """Undo `as_ordered`."""
    return reinterpret(_flip_negative(ordered), np.float64) + 0.0


@inline
def _whole_weight(node: Record, weight: float) -> float:
    return max(np.rint(weight * node.weight_factor), 1.0) / node.weight_divisor


@inline
def _whole_target(node: Record, target: float) -> float:
    return np.rint((target - node.origin) * node.target_factor) / node.target_divisor


@inline
def entry_weight(node: Record, sample: Sample, entry: int) -> int:
    """Return an entry's integer weight, which is at least 1."""
    if len(sample.weights) == 0:
        return 1
    return int(_whole_weight(node, sample.weights[np.uintp(entry)]))


@inline
def entry_moment(node: Record, sample: Sample, entry: int, weight: int) -> int:
    """Return an entry's weight x target as an integer, given its integer weight."""
    return moment_of(node, sample, entry, weight, sample.targets[sample.rows[np.uintp(entry)]])


@inline
def moment_of(node: Record, sample: Sample, entry: int, weight: int, target: float) -> int:
    """Return `entry_moment`, given the target too."""
    if node.is_whole:
        return weight * int(_whole_target(node, target))
    real_weight = sample.weights[np.uintp(entry)] * node.weight_factor / node.weight_divisor
    offset = (target - node.origin) * node.target_factor * node.moment_factor
    return int(np.rint(real_weight * offset))


@inline
def target_square(node: Record, moment: int, weight: int) -> int:
    """Return weight x target**2, rounded up: it feeds only the bounds."""
    return int(float(moment) * float(moment) / weight * node.square_factor) + 1


@inline
def nearest_square(node: Record, moment: int, weight: int) -> int:
    """Return weight x target**2, to the nearest integer."""
    return int(np.rint(float(moment) * float(moment) / weight * node.square_factor))


@inline
def weight_unit(node: Record) -> float:
    """Return the weight that the integer 1 stands for."""
    return node.weight_divisor / node.weight_factor


@inline
def gain_of(score: float, node: Record, params: SplitParams) -> float:
    """Convert a score to the drop in weight x impurity."""
    gain = score * weight_unit(node)
    if params.n_classes == 0:
        target_unit = node.target_divisor / node.target_factor / node.moment_factor
        return gain * target_unit * (1.0 if params.criterion == DEVIATION else target_unit)
    # Two classes are scored on one of them; the other's term is the same.
    return 2.0 * gain if params.criterion == GINI and params.n_classes == 2 else gain


@inline
def _common_divisor(divisor: int, whole: float) -> int:
    if divisor == 1 or (divisor > 0 and int(whole) % divisor == 0):
        return divisor
    return math.gcd(divisor, int(whole))


@helper
def _scale_weights(node: Record, sample: Sample, heaviest: float) -> int:
    """Set the scale of the weights, and return their integer total."""
    node.heaviest, node.weight_factor, node.weight_divisor = heaviest, 1.0, 1.0
    n_rows = node.stop - node.start
    if len(sample.weights) == 0:
        return n_rows
    bits = min(EXACT_BITS, SUM_BITS - bit_length(n_rows))
    node.weight_factor = power_of_two(bits - bit_length(heaviest))
    divisor, total = 0, 0
    for weight in sample.weights[node.start : node.stop]:
        whole = _whole_weight(node, weight)
        divisor = _common_divisor(divisor, whole)
        total += int(whole)
    node.weight_divisor = divisor
    return total // divisor


@helper
def _scale_whole_targets(node: Record, sample: Sample, targets: Targets, spare_bits: int) -> None:
    bits = min(EXACT_BITS, spare_bits)
    node.origin, node.moment_factor = targets.low, 1.0
    node.target_factor = power_of_two(bits - bit_length(node.span))
    divisor = 0
    for row in sample.rows[node.start : node.stop]:
        divisor = _common_divisor(divisor, _whole_target(node, sample.targets[row]))
        if divisor == 1:
            break
    node.target_divisor = max(divisor, 1)
    largest = max(_whole_target(node, targets.high), 1.0)
    node.square_factor = power_of_two(spare_bits - 3 - 2 * bit_length(largest))


@inline
def _scale_moments(node: Record, targets: Targets, spare_bits: int) -> None:
    """Size the moments by the largest. The range may come from rows that weigh next to nothing."""
    node.origin, node.target_factor = targets.mean, power_of_two(-bit_length(node.span))
    largest_moment = targets.largest_moment * node.weight_factor / node.weight_divisor
    bits = SUM_BITS - 3 - bit_length(node.stop - node.start) - bit_length(largest_moment)
    node.moment_factor = power_of_two(bits)
    loss_bits = SUM_BITS - spare_bits + bit_length(targets.variance) + 2 * bits + 3
    node.square_factor = power_of_two(SUM_BITS - 1 - min(max(loss_bits, SUM_BITS), 2 * SUM_BITS))


@helper
def keep_or_rescale(node: Record, sample: Sample, targets: Targets, heaviest: float) -> None:
    """Give a root, or a node whose range has collapsed, a scale of its own.

    Otherwise it keeps the one it was given, so that its histogram can come by subtraction.
    """
    span = targets.high - targets.low
    largest_moment = targets.largest_moment * power_of_two(bit_length(span))
    reach = max(node.largest_moment, heaviest * abs(targets.mean - node.origin))
    node.is_rescaled = (
        node.depth == 0
        or heaviest < COLLAPSE * node.heaviest
        or span < COLLAPSE * node.span
        or (not node.is_whole and largest_moment < COLLAPSE * reach)
    )
    if not node.is_rescaled:
        return
    spare_bits = SUM_BITS - bit_length(_scale_weights(node, sample, heaviest))
    if len(sample.targets) > 0:
        node.is_whole = len(sample.weights) == 0 or spare_bits >= MIN_TARGET_BITS
        node.span, node.largest_moment, node.target_divisor = span, largest_moment, 1.0
        if node.is_whole:
            _scale_whole_targets(node, sample, targets, spare_bits)
        else:
            _scale_moments(node, targets, spare_bits)
