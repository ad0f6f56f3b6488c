"""Allocate and copy, on CuPy's current device and stream.

A download makes the host wait for the GPU, and so may an upload from ordinary memory. So small
arrays go up from pinned memory, and those that are needed together travel in one copy.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from histree_kernels.cuda.records import Buffer, DeviceArray
from histree_kernels.cuda.runtime import cupy
from histree_kernels.records import Array

_MOST_PINNED_BYTES = 4 << 20  # CuPy's pool never gives pinned memory back
_ALIGNMENT = 16
_DOWNLOAD_PARTS = 64
_BYTE = np.dtype(np.uint8)


def empty(size: int, dtype: DTypeLike) -> DeviceArray:
    """Allocate an array of numbers."""
    return cupy().empty(int(size), dtype)


def zeros(size: int, dtype: DTypeLike) -> DeviceArray:
    """Allocate as `empty` does, and clear."""
    return cupy().zeros(int(size), dtype)


def empty_records(size: int, dtype: np.dtype[np.void]) -> Buffer:
    """Allocate an array of records, which CuPy holds as bytes."""
    memory = cupy().empty(int(size) * dtype.itemsize, _BYTE)
    return Buffer(memory, memory.data.ptr, size, dtype)


def zeros_together(*parts: tuple[int, np.dtype[Any]]) -> list[Buffer]:
    """Allocate cleared Buffers of some sizes and types, which `download_together` can fetch."""
    offsets = _offsets([size * dtype.itemsize for size, dtype in parts])
    memory = cupy().zeros(offsets.pop(), _BYTE)
    first = memory.data.ptr
    return [Buffer(memory, first + at, *part) for at, part in zip(offsets, parts, strict=True)]


def _offsets(sizes: list[int]) -> list[int]:
    """Return where parts of so many bytes begin, and then the size of all."""
    offsets = [0]
    for size in sizes:
        offsets.append(offsets[-1] + size + -size % _ALIGNMENT)
    return offsets


def upload(array: Array) -> Any:
    """Copy an array to the device, as a Buffer if it is structured."""
    if array.dtype.names:
        return upload_together(array)[0]
    if array.nbytes <= _MOST_PINNED_BYTES:
        return cupy().asarray(array)  # by way of pinned memory
    copy = cupy().empty(array.shape, array.dtype, "F" if array.flags.fnc else "C")
    copy.set(array)
    return copy


def upload_together(*arrays: Array) -> list[Any]:
    """Copy arrays to the device in one piece, as flat Buffers."""
    offsets = _offsets([array.nbytes for array in arrays])
    size = offsets.pop()
    if 0 < size <= _MOST_PINNED_BYTES:
        # CuPy holds on to the memory until its copy has ended, and nothing here writes it again.
        staged = np.frombuffer(cupy().cuda.alloc_pinned_memory(size), _BYTE, size)
    else:
        staged = np.empty(size, _BYTE)
    for offset, array in zip(offsets, arrays, strict=True):
        staged[offset : offset + array.nbytes] = array.ravel().view(_BYTE)
    memory = upload(staged)
    first = memory.data.ptr
    return [
        Buffer(memory, first + offset, array.size, array.dtype)
        for offset, array in zip(offsets, arrays, strict=True)
    ]


def write(buffer: Buffer, start: int, array: Array) -> None:
    """Copy an array into a Buffer, from one of its elements on."""
    if len(array):
        first = buffer.address - buffer.memory.data.ptr + start * array.itemsize
        buffer.memory[first : first + array.nbytes] = upload(array.view(_BYTE))


def download(array: DeviceArray | Buffer) -> Array:
    """Wait for the device, and copy an array from it."""
    if isinstance(array, Buffer):
        return download_together(array)[0]
    if array.flags.forc:
        return array.get(order="A")
    # CuPy first packs a strided array on the device, which may be why it is being left.
    copy, step = np.empty(array.shape, array.dtype), max(len(array) // _DOWNLOAD_PARTS, 1)
    for start in range(0, len(array), step):
        copy[start : start + step] = array[start : start + step].get()
    return copy


def download_together(*buffers: Buffer) -> list[Array]:
    """Wait once, and copy Buffers that follow one another in one allocation."""
    first, last = buffers[0], buffers[-1]
    origin = first.memory.data.ptr
    stop = last.address + last.size * last.dtype.itemsize
    copy = first.memory[first.address - origin : stop - origin].get()
    return [np.frombuffer(copy, b.dtype, b.size, b.address - first.address) for b in buffers]
