"""Work on the bits of doubles, with no branch, so that loops become vector instructions."""

import numpy as np

from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.exponential import (
    LEAST_EXPONENT,
    LN2_HIGH,
    LN2_LOW,
    LOG2_E,
    MOST_EXPONENT,
    exp_near_zero,
)
from histree_kernels.logarithm import SQRT_HALF, log2_near_one
from histree_kernels.records import Array

_log2_near_one = inline(log2_near_one)
_exp_near_zero = inline(exp_near_zero)
_SQRT_HALF_BITS = int(np.float64(SQRT_HALF).view(np.int64))
_TWO_TO_52_BITS = int(np.float64(2.0**52).view(np.int64))
_TWO_TO_84_BITS = int(np.float64(2.0**84).view(np.int64))
_ROUNDER = 1.5 * 2.0**52  # in a sum with this, the last bit of the mantissa stands for 1
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


@inline
def bit_length(value: float) -> int:
    """Return the least e, down to -1022, with value < 2**e."""
    return (reinterpret(np.float64(value), np.int64) >> 52) - 1022


@inline
def power_of_two(exponent: int) -> float:
    """Return 2**exponent, held within the normal doubles."""
    return reinterpret((min(max(exponent, -1022), 1023) + 1023) << 52, np.float64)


@inline
def nearest_integer(value: float) -> int:
    """Return int(rint(value)), for a magnitude below 2**51. AVX2 has no such conversion."""
    return reinterpret(value + _ROUNDER, np.int64) - _ROUNDER_BITS


@inline
def whole_to_integer(value: float) -> int:
    """Return int(value), for a whole number from 0 to 2**52."""
    return reinterpret(value + 2.0**52, np.int64) - _TWO_TO_52_BITS


@inline
def to_double(integer: int) -> float:
    """Return float(integer), with the same rounding. Each half is planted in a mantissa."""
    high = np.int64(np.uint64(integer) >> np.uint64(32)) ^ (_TWO_TO_84_BITS + 2**31)
    low = (integer & 0xFFFFFFFF) | _TWO_TO_52_BITS
    offset = 2.0**84 + 2.0**63 + 2.0**52
    return (reinterpret(high, np.float64) - offset) + reinterpret(low, np.float64)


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
def log2(value: float) -> float:
    """Return log2 of a positive number, and something finite for 0. It has no branches."""
    bits = reinterpret(value, np.int64)
    biased = np.int64(np.uint64(bits - _SQRT_HALF_BITS + (1023 << 52)) >> np.uint64(52))
    mantissa = reinterpret(bits - ((biased - 1023) << 52), np.float64)
    # AVX2 cannot convert an int64, so the exponent is planted in the mantissa of 2**52.
    exponent = reinterpret(_TWO_TO_52_BITS + biased, np.float64) - (2.0**52 + 1023)
    return exponent + _log2_near_one(mantissa)


@inline
def xlogx(value: float) -> float:
    """Return x log2 x, which is 0 at 0."""
    return value * log2(value)


@helper
def fill_exp(values: Array, powers: Array) -> None:
    """Replace each value by e to its power, which is 2**k x exp(rest). `powers` is scratch.

    In two loops, the chain of operations in each is short enough for many turns to overlap.
    """
    for i in range(len(values)):
        held = min(max(values[i], LEAST_EXPONENT), MOST_EXPONENT)
        rounded = held * LOG2_E + _ROUNDER
        k = rounded - _ROUNDER
        biased = reinterpret(rounded, np.int64) - _ROUNDER_BITS + 1023
        powers[i] = reinterpret(biased << 52, np.float64)
        values[i] = (held - k * LN2_HIGH) - k * LN2_LOW
    for i in range(len(values)):
        values[i] = powers[i] * _exp_near_zero(values[i])
