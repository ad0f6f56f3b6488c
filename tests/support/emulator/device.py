"""The emulated device, as host code sees it."""

import operator
import random
import weakref
from pathlib import Path

from emulator.build import build_module
from emulator.memory import process_heap
from emulator.module import Module


class Buffer:
    """Device memory that lives as long as this object."""

    __slots__ = ("__weakref__", "address", "n_bytes")

    def __init__(self, address, n_bytes):
        self.address = address
        self.n_bytes = n_bytes


class Emulator:
    """A CUDA device on the CPU.

    Parameters
    ----------
    seed : int
        Decides the order of blocks and threads, which differs from launch to launch.
    checks : bool
        Whether kernels check each load and store.
    memory_limit : int or None
        The most bytes that may be allocated at once.
    seconds_per_block : float
        The CPU time that a block is sure to get. By twice that, it is stopped as a runaway.
    shared_limit : int
        The most shared memory that a block can opt in to, in bytes.
    """

    def __init__(
        self, seed=0, checks=True, memory_limit=None, seconds_per_block=5.0, shared_limit=64 << 10
    ):
        self.shared_limit = shared_limit
        self.checks = checks
        self.memory_limit = memory_limit
        self.bytes_in_use = 0
        self._seconds_per_block = seconds_per_block
        self._seeds = random.Random(operator.index(seed))
        self._heap = process_heap()

    def allocate(self, n_bytes):
        """Return a poisoned, uninitialised buffer, aligned to 256 bytes."""
        n_bytes = operator.index(n_bytes)
        if n_bytes < 0:
            raise ValueError(f"cannot allocate {n_bytes} bytes")
        if self.memory_limit is not None and self.bytes_in_use + n_bytes > self.memory_limit:
            raise MemoryError(
                f"cannot allocate {n_bytes} bytes with {self.bytes_in_use} "
                f"of {self.memory_limit} in use"
            )
        slot = self._heap.allocate(n_bytes)
        self.bytes_in_use += n_bytes
        buffer = Buffer(slot.address, n_bytes)
        weakref.finalize(buffer, self._free, slot).atexit = False
        return buffer

    def write(self, address, array):
        """Upload an array's bytes in C order."""
        self._heap.write(address, array)

    def read(self, address, n_bytes):
        """Download bytes as a uint8 array; those never written hold the poison."""
        return self._heap.read(address, n_bytes)

    def fill(self, address, n_bytes, byte):
        self._heap.fill(address, n_bytes, byte)

    def copy(self, to, source, n_bytes):
        """Copy between ranges that do not overlap; uninitialised bytes stay so in the copy."""
        self._heap.copy(to, source, n_bytes)

    def load(self, path):
        """Compile a .cu file, unless it is cached, and return its kernels."""
        path = Path(path).resolve()
        return self.load_text(f'#include "{path.name}"', path.parent)

    def load_text(self, text, root):
        """Do the same for a text that includes files from under `root`."""
        library_path = build_module(text, root, self.checks)
        return Module(
            library_path, self._seeds, self.checks, self._seconds_per_block, self.shared_limit
        )

    def _free(self, slot):
        self.bytes_in_use -= slot.n_bytes
        self._heap.free(slot)
