"""What each operation of tuned/intrinsics.py does, in plain loops whose indices can be checked."""

from typing import Any

import numpy as np

from histree_kernels.cpu.jit.memory import load, store
from histree_kernels.cpu.jit.plain.compiler import helper
from histree_kernels.records import Array


@helper
def prefetch(array: Array, index: int) -> None:
    """Do nothing."""


@helper
def prefetch_address(address: int) -> None:
    """Do nothing."""


@helper
def stay_scalar() -> None:
    """Do nothing."""


@helper
def choose(condition: bool, if_true: int, if_false: int) -> Any:
    """Pick one of two integers."""
    return np.int64(if_true) if condition else np.int64(if_false)


@helper
def rarely_unordered(first: float, second: float) -> bool:
    """Tell whether either double is NaN."""
    return np.isnan(first) or np.isnan(second)


@helper
def add_vector(array: Array, index: int, amounts: tuple[int, ...]) -> None:
    """Add a tuple to consecutive elements of an integer array."""
    for lane in range(len(amounts)):
        array[index + lane] += amounts[lane]


@helper
def add_with_carry(address: int, amount: int, n_carries: int) -> int:
    """Add to the 64 bits at an address. Return `n_carries`, plus 1 if they overflowed."""
    total = load(address, np.uint64) + np.uint64(amount)
    store(address, total)
    return n_carries + (total < np.uint64(amount))


@helper
def transpose_square(source: int, stride: int, target: int, stride_to: int, kind: Any) -> None:
    """Transpose 8 x 8 numbers of a NumPy type, given addresses and strides in bytes."""
    size = np.empty(0, kind).itemsize
    for i in range(8):
        for j in range(8):
            store(target + j * stride_to + i * size, load(source + i * stride + j * size, kind))


@helper
def mask_between(array: Array, index: int, low: np.uint8, high: np.uint8) -> np.uint64:
    """Return a bit for each of up to 64 consecutive bytes, set if it lies from `low` to `high`."""
    mask = np.uint64(0)
    for lane in range(min(64, len(array) - index)):
        if low <= array[index + lane] <= high:
            mask |= np.uint64(1) << np.uint64(lane)
    return mask


@helper
def fill_masked(array: Array, index: int, mask: np.uint64, value: np.uint8) -> None:
    """Set those of 64 consecutive bytes that have a bit in a mask."""
    for lane in range(64):
        if mask >> np.uint64(lane) & np.uint64(1):
            array[index + lane] = value


@helper
def copy_vector(source: int, target: int) -> None:
    """Copy 16 bytes from one address to another."""
    store(target, load(source, np.int64))
    store(target + 8, load(source + 8, np.int64))


@helper
def trailing_zeros(bits: np.uint64) -> int:
    """Return the position of the lowest bit that is set, or 64."""
    return count_ones(~bits & (bits - np.uint64(1)))


@helper
def count_ones(bits: np.uint64) -> int:
    """Return the number of bits that are set."""
    n_ones = 0
    while bits:
        bits &= bits - np.uint64(1)
        n_ones += 1
    return n_ones
