"""Arrays on the host, with an element for each entry, that one tree leaves to the next."""

import numpy as np
from numpy.typing import DTypeLike

from histree_kernels.records import Array

_SLACK = 16  # an array that has to grow takes one part in this many more: bootstraps vary in size


class EntryBuffers:
    """Named arrays for one tree at a time. Fresh memory would cost a page fault for each 4 KiB."""

    def __init__(self) -> None:
        self._arrays: dict[str, Array] = {}

    def take(self, name: str, size: int, dtype: DTypeLike) -> Array:
        """Return an uninitialised array, in the memory last given out under this name."""
        if name not in self._arrays:
            self._arrays[name] = np.empty(size, dtype)
        elif len(self._arrays[name]) < size:
            del self._arrays[name]  # first, so that both need not be in memory
            self._arrays[name] = np.empty(size + size // _SLACK, dtype)
        return self._arrays[name][:size]
