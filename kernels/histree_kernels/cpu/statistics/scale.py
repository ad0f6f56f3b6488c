"""Choose a node's scale: the factors by which quantise.py turns its rows into integers.

A node keeps its parent's scale while it can, so that its histogram can come by subtraction.
"""

from histree_kernels.cpu.bits import bit_length, power_of_two
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.statistics.quantise import integer_target, integer_weight
from histree_kernels.cpu.statistics.summary import HIGH, below_one
from histree_kernels.records import Array, Record, SplitParams

SUM_BITS = 62  # that a node's sums may fill, so that two of them add up within an int64
EXACT_BITS = 52  # up to here a double divides whole numbers exactly
MIN_TARGET_BITS = 40  # if the weights leave fewer, moments are rounded products of real numbers
COLLAPSE = 2.0**-8  # a node whose targets or weights use less than this share of a scale drops it


@inline
def _largest_moment(summary: Record) -> float:
    """Return the summary's `largest_moment` in the units of the user's targets."""
    return summary.largest_moment * power_of_two(bit_length(summary.high - summary.low))


@inline
def has_plain_scale(params: SplitParams) -> bool:
    """Tell whether targets are scaled by their range alone.

    Several outputs share one scale, as their scores are added. Rates must be measured from 0.
    """
    return params.n_outputs > 1 or params.criterion.is_rate


@inline
def widen_to_plain_scale(params: SplitParams, summary: Record) -> None:
    """After the last SUMS, describe the targets by only what their whole range implies."""
    summary.low = summary.mean = 0.0 if params.criterion.is_rate else summary.all_low
    summary.high = summary.all_high
    summary.largest_moment = summary.heaviest
    summary.variance = params.n_outputs


@inline
def needs_own_scale(node: Record, params: SplitParams, summary: Record) -> bool:
    """After SUMS, tell whether the parent's scale has become too coarse for a node."""
    if node.depth == 0 or summary.heaviest < COLLAPSE * node.heaviest:
        return True
    if not params.criterion.is_regression:
        return False
    if summary.high - summary.low < COLLAPSE * node.span:
        return True
    scaled_for = max(node.largest_moment, summary.heaviest * abs(summary.mean - node.origin))
    return not node.has_exact_moments and _largest_moment(summary) < COLLAPSE * scaled_for


@inline
def choose_weight_factor(node: Record, params: SplitParams, summary: Record) -> None:
    """Give the weights as many bits as their sum has room for."""
    summary.spare_bits = SUM_BITS - bit_length(node.stop - node.start)
    node.heaviest = summary.heaviest
    node.weight_factor = node.weight_divisor = 1.0
    if params.is_weighted:
        bits = min(EXACT_BITS, summary.spare_bits)
        node.weight_factor = power_of_two(bits - bit_length(summary.heaviest))


@inline
def _common_divisor(divisor: int, integer: float) -> int:
    """Euclid's algorithm. Mostly the divisor is 1 already, or divides the number at once."""
    number = int(integer)
    if divisor > 0 and (divisor | number) & (divisor - 1) == 0:  # a power of two needs no division
        return divisor
    while divisor > 1:
        number, divisor = divisor, number % divisor
    return 1 if divisor == 1 else number


@helper
def find_weight_divisor(node: Record, weights: Array, summary: Record, limbs: Array) -> None:
    """Make the pass WEIGHT_DIVISOR. The first limb gets the total of the rounded weights."""
    divisor = total = 0
    for weight in weights:
        integer = integer_weight(node, weight)
        divisor = _common_divisor(divisor, integer)
        total += int(integer)
    summary.weight_divisor = divisor
    limbs[HIGH, 0] = total


@inline
def set_weight_divisor(node: Record, summary: Record, limbs: Array) -> None:
    """After WEIGHT_DIVISOR, complete the scale of the weights."""
    node.weight_divisor = summary.weight_divisor
    summary.spare_bits = SUM_BITS - bit_length(limbs[HIGH, 0] // summary.weight_divisor)


@helper
def choose_target_factors(node: Record, params: SplitParams, summary: Record) -> None:
    """Give the targets the bits that the weights left. Exact moments then need TARGET_DIVISOR."""
    node.has_exact_moments = not params.is_weighted or summary.spare_bits >= MIN_TARGET_BITS
    node.span = summary.high - summary.low
    node.largest_moment = _largest_moment(summary)
    node.target_divisor = 1.0
    if node.has_exact_moments:
        node.origin = summary.low
        node.moment_factor = 1.0
        bits = min(EXACT_BITS, summary.spare_bits)
        node.target_factor = power_of_two(bits - bit_length(node.span))
        return
    # Size the moments by the largest: the range may come from rows that weigh next to nothing.
    node.origin = summary.mean
    node.target_factor = below_one(node.span)
    largest = summary.largest_moment * node.weight_factor / node.weight_divisor
    # It was measured from the centre and not from the mean, so 3 bits are kept in hand.
    bits = SUM_BITS - 3 - bit_length(node.stop - node.start) - bit_length(largest)
    node.moment_factor = power_of_two(bits)
    # The squares add up to total weight x variance x moment_factor**2, which has so many bits:
    square_bits = SUM_BITS - summary.spare_bits + bit_length(summary.variance) + 2 * bits + 3
    node.square_factor = power_of_two(SUM_BITS - 1 - min(max(square_bits, SUM_BITS), 2 * SUM_BITS))


@helper
def find_target_divisor(node: Record, rows: Array, targets: Array, summary: Record) -> None:
    """Make the pass TARGET_DIVISOR."""
    divisor = 0
    for row in rows:
        divisor = _common_divisor(divisor, integer_target(node, targets[row]))
        if divisor == 1:
            break
    summary.target_divisor = divisor


@inline
def set_target_divisor(node: Record, params: SplitParams, summary: Record) -> None:
    """After TARGET_DIVISOR, complete the scale of a node that has exact moments."""
    node.target_divisor = max(summary.target_divisor, 1)
    largest = max(integer_target(node, summary.high), 1.0)
    # Each output's squares add up to at most total weight x largest**2. The 3 bits allow for
    # rounding up.
    bits = summary.spare_bits - 3 - (bit_length(2 * params.n_outputs - 1) - 1)
    node.square_factor = power_of_two(bits - 2 * bit_length(largest))
