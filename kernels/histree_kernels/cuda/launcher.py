"""Allocate, copy and launch, on CuPy's current device and stream. CuPy is imported on first use."""

import operator
from functools import cache
from pathlib import Path
from struct import pack
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from histree_kernels.criteria import Criterion
from histree_kernels.cuda.declarations import DTYPES
from histree_kernels.cuda.records import BLOCK, DeviceArray, Records
from histree_kernels.cuda.signatures import (
    FOLDER,
    Parameter,
    fields_of,
    signatures,
    source_of,
)
from histree_kernels.notice import compiling
from histree_kernels.records import Array, SplitParams

# Scores must round as they do on the CPU, so nothing may be fused.
COMPILE_OPTIONS = ("--std=c++17", "--fmad=false", f"-I{FOLDER}")
NO_CUPY = (
    "CuPy is not installed; install histree's extra `cuda12` or `cuda13`, to match the CUDA "
    "version that nvidia-smi shows. GPUs before Turing, such as the V100, need `cuda12`."
)
_DOWNLOAD_PARTS = 64


def cupy() -> Any:
    """Return the CuPy module."""
    import cupy

    return cupy


def empty(size: int, dtype: DTypeLike) -> Any:
    """Allocate a DeviceArray or, for a structured type, Records."""
    return _allocate(cupy().empty, int(size), np.dtype(dtype))


def zeros(size: int, dtype: DTypeLike) -> Any:
    """Allocate as `empty` does, and clear."""
    return _allocate(cupy().zeros, int(size), np.dtype(dtype))


def _allocate(function: Any, size: int, dtype: np.dtype[Any]) -> Any:
    if dtype.names:
        return Records(function(size * dtype.itemsize, np.uint8), dtype)
    return function(size, dtype)


def upload(array: Array) -> Any:
    """Copy an array to the device, as Records if it is structured."""
    if array.dtype.names:
        return Records(upload(np.ascontiguousarray(array).reshape(-1).view(np.uint8)), array.dtype)
    # cupy.asarray would first copy all of it to pinned memory.
    copy = cupy().empty(array.shape, array.dtype, "F" if array.flags.fnc else "C")
    if array.size:
        copy.set(array)
    return copy


def download(array: DeviceArray | Records) -> Array:
    """Wait for the device, and copy an array from it."""
    if isinstance(array, Records):
        return array.bytes.get().view(array.dtype)
    if array.flags.forc:
        return array.get(order="A")
    # CuPy first packs a strided array on the device, which may be why it is being left.
    copy, step = np.empty(array.shape, array.dtype), max(len(array) // _DOWNLOAD_PARTS, 1)
    for start in range(0, len(array), step):
        copy[start : start + step] = array[start : start + step].get()
    return copy


def blocks_for(n_threads: int) -> int:
    """Return the number of full blocks that give at least so many threads."""
    return -(-n_threads // BLOCK)


def launch(name: str, n_blocks: int, n_threads: int, *arguments: Any) -> None:
    """Start a kernel, once its arguments are seen to match its signature.

    A NamedTuple goes as the struct of its name, and a NumPy array for a const pointer is uploaded.
    A kernel that takes SplitParams is compiled for their criterion.
    """
    path, parameters = signatures()[name]
    if len(arguments) != len(parameters):
        raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}.")
    if n_blocks > 0:  # CuPy would run one block
        converted = tuple(map(_convert, arguments, parameters))
        criterion = next((a.criterion for a in arguments if isinstance(a, SplitParams)), None)
        kernel = _kernel(cupy(), cupy().cuda.runtime.getDevice(), path, name, criterion)
        kernel((int(n_blocks),), (int(n_threads),), converted)


@cache
def _kernel(library: Any, device: int, path: Path, name: str, criterion: Criterion | None) -> Any:
    with compiling("CUDA"):
        return _module(library, device, path, criterion).get_function(name)


@cache
def _module(library: Any, device: int, path: Path, criterion: Criterion | None) -> Any:
    return library.RawModule(code=source_of(path, criterion), options=COMPILE_OPTIONS)


def _convert(value: Any, parameter: Parameter) -> Any:
    if parameter.is_pointer:
        is_input = isinstance(value, np.ndarray) and parameter.is_const
        return _checked_array(upload(value) if is_input else value, parameter)
    if parameter.type == "i64":
        return np.int64(operator.index(value))
    if type(value).__name__ != parameter.type:
        raise TypeError(f"{parameter.name} must be a {parameter.type}, not a {type(value)}.")
    packed = b"".join(_pack(getattr(value, f.name), f) for f in fields_of(parameter.type))
    return np.frombuffer(packed, [("bytes", np.uint8, len(packed))])


def _pack(value: Any, field: Parameter) -> bytes:
    if field.is_pointer:
        return pack("Q", 0 if value is None else _checked_array(value, field).data.ptr)
    return pack({"i64": "q", "double": "d"}[field.type], value)


def _checked_array(value: Any, parameter: Parameter) -> DeviceArray:
    if value is None:
        return None
    array = value.bytes if isinstance(value, Records) else value
    if not (isinstance(array, cupy().ndarray) and array.flags.c_contiguous):
        raise TypeError(f"{parameter.name} must be a contiguous array on the device.")
    if parameter.type != "void" and value.dtype != DTYPES[parameter.type]:
        raise TypeError(f"{parameter.name} must hold {parameter.type}, not {value.dtype}.")
    return array
