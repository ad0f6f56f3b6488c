"""Allocate the small arrays that a thread keeps writing, so that no other thread is slowed.

NumPy packs small arrays side by side, whichever thread asks for them. Two threads that write to
one cache line take it from each other at every write (false sharing).
"""

from math import prod

import numpy as np
from numpy.typing import DTypeLike

from histree_kernels.records import Array

_MARGIN_BYTES = 128  # two cache lines, as some processors fetch them in pairs


def padded_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros with unused memory on both sides."""
    size = prod(shape) if isinstance(shape, tuple) else shape
    margin = -(-_MARGIN_BYTES // np.dtype(dtype).itemsize)
    return np.zeros(size + 2 * margin, dtype)[margin:-margin].reshape(shape)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Allocate an array that begins with a cache line, and has one to spare behind it."""
    n_bytes = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + _MARGIN_BYTES, np.uint8)
    start = -memory.ctypes.data % (_MARGIN_BYTES // 2)
    return memory[start : start + n_bytes].view(dtype).reshape(shape)
