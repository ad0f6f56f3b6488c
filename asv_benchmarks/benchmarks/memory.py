"""Measure the memory that one call needs.

asv's `peakmem_` is the peak of the whole process, where the compiler and the making of the data
would hide the call. The kernels never allocate, so tracemalloc sees every buffer, on any thread.
"""

import tracemalloc
from collections.abc import Callable


def peak_bytes(call: Callable[[], object]) -> int:
    """Return the most bytes that `call` has allocated at one time."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
