"""Turn weights and targets into integers, whose sums do not depend on the order of the rows.

Each is multiplied by a power of two, rounded, and divided by the greatest common divisor of the
results. So whole numbers stay exact, and a common factor leaves no trace.
"""

import math

import numpy as np

from histree_kernels.cpu.compilation import helper, inline
from histree_kernels.cpu.intrinsics import reinterpret
from histree_kernels.records import GINI, SQUARED_ERROR, Record, Rules, Sample

SUM_BITS = 62
EXACT_BITS = 52  # up to here a double divides whole numbers exactly
MIN_TARGET_BITS = 40
# A node keeps its parent's scale until its targets or weights use less than this share of it.
COLLAPSE = 2.0**-8


@inline
def bit_length(value: float) -> int:
    """Return the least e, down to -1022, with value < 2**e."""
    return (reinterpret(np.float64(value), np.int64) >> 52) - 1022


@inline
def power_of_two(exponent: int) -> float:
    """Return 2**exponent, held within the normal doubles."""
    return reinterpret((min(max(exponent, -1022), 1023) + 1023) << 52, np.float64)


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
def target_moment(node: Record, target: float, weight: int) -> int:
    """Return weight x target as an integer."""
    whole = _whole_target(node, target)
    if node.moment_factor == 1.0:
        return weight * int(whole)
    return int(np.rint(weight * whole * node.moment_factor))


@inline
def target_square(node: Record, moment: int, weight: int) -> int:
    """Return weight x target**2, rounded up: it feeds only the bounds."""
    return int(float(moment) * float(moment) / weight * node.square_factor) + 1


@inline
def weight_unit(node: Record) -> float:
    """Return the weight that the integer 1 stands for."""
    return node.weight_divisor / node.weight_factor


@inline
def gain_of(score: float, node: Record, rules: Rules) -> float:
    """Convert a score to the drop in weight x impurity."""
    gain = score * weight_unit(node)
    if rules.criterion == SQUARED_ERROR:
        target_unit = node.target_divisor / node.target_factor / node.moment_factor
        return gain * target_unit * target_unit
    # Two classes are scored on one of them; the other's term is the same.
    return 2.0 * gain if rules.criterion == GINI and rules.n_classes == 2 else gain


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
def _scale_targets(node: Record, sample: Sample, low: float, high: float, weight: int) -> None:
    spare_bits = SUM_BITS - bit_length(weight)
    bits = min(EXACT_BITS, max(spare_bits, MIN_TARGET_BITS))
    node.origin, node.span = low, high - low
    node.target_factor, node.target_divisor = power_of_two(bits - bit_length(high - low)), 1.0
    divisor = 0
    for row in sample.rows[node.start : node.stop]:
        divisor = _common_divisor(divisor, _whole_target(node, sample.targets[row]))
        if divisor == 1:
            break
    node.target_divisor = max(divisor, 1)
    largest = _whole_target(node, high)
    # Fine weights leave too few bits for exact products, which are then rounded in their turn.
    node.moment_factor = power_of_two(min(spare_bits - bit_length(max(largest - 1, 0.5)), 0))
    largest = max(largest * node.moment_factor, 2.0**-64)
    node.square_factor = power_of_two(spare_bits - 3 - 2 * bit_length(largest))


@helper
def keep_or_rescale(node: Record, sample: Sample, low: float, high: float, heaviest: float) -> None:
    """Give a root, or a node whose range has collapsed, a scale of its own.

    Otherwise it keeps the one it was given, so that its histogram can come by subtraction.
    """
    has_collapsed = high - low < COLLAPSE * node.span or heaviest < COLLAPSE * node.heaviest
    node.is_rescaled = node.depth == 0 or has_collapsed
    if node.is_rescaled:
        weight = _scale_weights(node, sample, heaviest)
        if len(sample.targets) > 0:
            _scale_targets(node, sample, low, high, weight)
