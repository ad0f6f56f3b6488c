"""Global memory: one heap for the process, and beside it the state of each byte."""

import bisect
import collections
import ctypes
import dataclasses
import functools
import operator
import threading

import numpy as np

from emulator.errors import EmulatorError
from emulator.runtime import load_runtime

ALIGNMENT = 256
# Kernels without checks can stray this far from the heap's buffers and harm nothing.
MARGIN_BYTES = 1 << 28
# Freed slots wait their turn, so that a stale pointer seldom finds a new buffer.
QUARANTINE_SLOTS = 64
QUARANTINE_BYTES = 4 << 20

_creation_lock = threading.Lock()


@dataclasses.dataclass(slots=True)
class Slot:
    """Room for one buffer, followed by a gap at least as large."""

    address: int
    capacity: int
    n_bytes: int = 0
    live: bool = False


class Heap:
    def __init__(self):
        self._memory = load_runtime().emulator_global_memory()
        self._to_state = self._memory.states - self._memory.begin
        self._top = self._memory.begin + MARGIN_BYTES
        self._end = self._memory.begin + self._memory.size - MARGIN_BYTES
        self._slots = []
        self._addresses = []
        self._freed = collections.defaultdict(collections.deque)
        self._lock = threading.Lock()

    def allocate(self, n_bytes):
        capacity = 1 << (max(n_bytes, 4 * ALIGNMENT) - 1).bit_length()
        n_quarantined = min(QUARANTINE_SLOTS, max(1, QUARANTINE_BYTES // capacity))
        with self._lock:
            freed = self._freed[capacity]
            slot = freed.popleft() if len(freed) > n_quarantined else self._new_slot(capacity)
        slot.n_bytes, slot.live = n_bytes, True
        self._set(slot.address, n_bytes, self._memory.poison, self._memory.uninitialised)
        return slot

    def free(self, slot):
        # Takes no lock: the garbage collector may call this from within `allocate`.
        slot.live = False
        self._set(slot.address, slot.n_bytes, self._memory.poison, 0)
        self._freed[slot.capacity].append(slot)

    def write(self, address, array):
        array = np.ascontiguousarray(array)
        address = self._checked("write", address, array.nbytes)
        ctypes.memmove(address, array.ctypes.data, array.nbytes)
        ctypes.memset(address + self._to_state, self._memory.initialised, array.nbytes)

    def read(self, address, n_bytes):
        address = self._checked("read", address, n_bytes)
        array = np.empty(n_bytes, np.uint8)
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
        return array

    def fill(self, address, n_bytes, byte):
        address = self._checked("fill", address, n_bytes)
        self._set(address, int(n_bytes), int(byte), self._memory.initialised)

    def copy(self, to, source, n_bytes):
        source = self._checked("copy", source, n_bytes)
        to = self._checked("copy", to, n_bytes)
        if abs(to - source) < n_bytes:
            raise EmulatorError("overlapping copy", "the result is undefined on the device")
        ctypes.memmove(to, source, int(n_bytes))
        ctypes.memmove(to + self._to_state, source + self._to_state, int(n_bytes))

    def is_freed(self, address):
        slot = self._slot_at(address)
        return slot is not None and not slot.live and address < slot.address + slot.n_bytes

    def describe(self, address):
        """Place an address relative to the nearest buffer, if one is near."""
        slot = self._slot_at(address + ALIGNMENT)  # Just before a buffer is nearest to that one.
        if slot is None:
            return f"address {address:#x}"
        buffer = "a buffer" if slot.live else "a freed buffer"
        return f"offset {address - slot.address} of {buffer} of {slot.n_bytes} bytes"

    def _new_slot(self, capacity):
        slot = Slot(self._top, capacity)
        if slot.address + 2 * capacity > self._end:
            raise MemoryError("the emulated device is out of address space")
        self._top += 2 * capacity + ALIGNMENT  # Staggered, so that buffers spread over the cache.
        self._slots.append(slot)
        self._addresses.append(slot.address)
        return slot

    def _slot_at(self, address):
        index = bisect.bisect_right(self._addresses, address) - 1
        return self._slots[index] if index >= 0 and address < self._top else None

    def _checked(self, operation, address, n_bytes):
        address, n_bytes = operator.index(address), operator.index(n_bytes)
        slot = self._slot_at(address)
        room = slot.address + slot.n_bytes - address if slot and slot.live else 0
        if n_bytes == 0 or 0 < n_bytes <= room:
            return address
        kind = "use after free" if self.is_freed(address) else "out of bounds"
        raise EmulatorError(kind, f"{operation} of {n_bytes} bytes at {self.describe(address)}")

    def _set(self, address, n_bytes, byte, state):
        ctypes.memset(address, byte, n_bytes)
        ctypes.memset(address + self._to_state, state, n_bytes)


_create_heap = functools.cache(Heap)


def process_heap():
    """Return the heap that all emulators share, so that each reuses pages already touched."""
    with _creation_lock:
        return _create_heap()
