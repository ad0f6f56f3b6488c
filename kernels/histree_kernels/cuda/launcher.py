"""Check the arguments of kernels, and launch them on CuPy's current device and stream."""

import operator
import struct
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from histree_kernels.criteria import Criterion
from histree_kernels.cuda.declarations import DTYPES
from histree_kernels.cuda.memory import upload_together
from histree_kernels.cuda.records import BLOCK, Buffer, Struct
from histree_kernels.cuda.runtime import cupy, gpu_limits
from histree_kernels.cuda.signatures import FOLDER, Parameter, fields_of, signatures, source_of
from histree_kernels.notice import compiling
from histree_kernels.records import Paths, Routing, SplitParams

# Scores must round as they do on the CPU, so nothing may be fused.
COMPILE_OPTIONS = ("--std=c++17", "--fmad=false", f"-I{FOLDER}")

_STRUCTS = {kind.__name__: kind for kind in (*Struct.__subclasses__(), Paths, Routing, SplitParams)}

_Converter = Callable[[Any], Any]


class _Call(NamedTuple):
    """How a kernel's arguments are passed. A fit makes hundreds of launches, so it is kept."""

    converters: list[_Converter]  # one for each parameter
    params_place: int | None  # of its SplitParams, if it has them


def blocks_for(n_threads: int) -> int:
    """Return the number of full blocks that give at least so many threads."""
    return -(-n_threads // BLOCK)


def launch(
    name: str, n_blocks: int, n_threads: int, *arguments: Any, shared_bytes: int = 0
) -> None:
    """Start a kernel, once its arguments are seen to match its signature.

    A Struct or a NamedTuple goes as the struct of its name, and a NumPy array for a const pointer
    is uploaded. A kernel that takes SplitParams is compiled for their criterion. One that is given
    `shared_bytes` may have all that the GPU allows, and so must have no shared variables besides.
    """
    converters, params_place = _call_of(name)
    if len(arguments) != len(converters):
        raise TypeError(f"{name} takes {len(converters)} arguments, not {len(arguments)}.")
    if n_blocks <= 0:  # CuPy would run one block
        return
    converted = tuple(map(operator.call, converters, arguments))
    criterion = None if params_place is None else arguments[params_place].criterion
    kernel = _kernel(cupy(), name, criterion)
    if shared_bytes:
        _opt_in(kernel, cupy().cuda.runtime.getDevice())
    kernel((int(n_blocks),), (int(n_threads),), converted, shared_mem=shared_bytes)


@cache
def _kernel(library: Any, name: str, criterion: Criterion | None) -> Any:
    """Return a kernel, which CuPy compiles again for each other GPU that it is launched on."""
    with compiling("CUDA"):
        return _module(library, signatures()[name].path, criterion).get_function(name)


@cache
def _module(library: Any, path: Path, criterion: Criterion | None) -> Any:
    return library.RawModule(code=source_of(path, criterion), options=COMPILE_OPTIONS)


@cache
def _opt_in(kernel: Any, gpu: int) -> None:
    kernel.max_dynamic_shared_size_bytes = gpu_limits().shared_bytes


@cache
def _call_of(name: str) -> _Call:
    parameters = signatures()[name].parameters
    types = [parameter.type for parameter in parameters]
    params_place = types.index("SplitParams") if "SplitParams" in types else None
    return _Call(list(map(_converter, parameters)), params_place)


def _converter(parameter: Parameter) -> _Converter:
    if parameter.is_pointer:
        return _pointer_converter(parameter)
    if parameter.type == "i64":
        return operator.index  # CuPy passes a Python int, and so an address too, as 64 bits
    if parameter.type == "double":
        return np.float64
    kind: Any = _STRUCTS[parameter.type]
    keeps_bytes = issubclass(kind, Struct)
    pack = _packer(parameter.type)

    def convert(value: Any) -> Any:
        if type(value) is not kind:
            raise TypeError(f"{parameter.name} must be a {parameter.type}, not a {type(value)}.")
        if not keeps_bytes:
            return pack(value)
        if value.packed is None:
            value.packed = pack(value)
        return value.packed

    return convert


def _pointer_converter(parameter: Parameter) -> _Converter:
    address_of = _address_finder(parameter)
    dtype = DTYPES.get(parameter.type)

    def convert(value: Any) -> Any:
        if type(value) is Buffer and value.dtype is dtype:  # most are, so this comes first
            return value.address
        if parameter.is_const and isinstance(value, np.ndarray):
            (uploaded,) = upload_together(value)
            address_of(uploaded)  # for its checks
            return uploaded.memory  # not the address, or it could be freed before the launch
        return address_of(value)

    return convert


def _address_finder(parameter: Parameter) -> Callable[[Any], int]:
    dtype = None if parameter.type == "void" else DTYPES[parameter.type]

    def address_of(value: Any) -> int:
        if value is None:
            return 0
        if type(value) is Buffer:
            address = value.address
        elif isinstance(value, cupy().ndarray) and value.flags.c_contiguous:
            address = value.data.ptr
        else:
            raise TypeError(f"{parameter.name} must be a contiguous array on the device.")
        if not (dtype is None or value.dtype is dtype or value.dtype == dtype):
            raise TypeError(f"{parameter.name} must hold {parameter.type}, not {value.dtype}.")
        return address

    return address_of


@cache
def _packer(name: str) -> _Converter:
    """Return the function that gives a struct's bytes, as the array of one that CuPy passes."""
    fields = fields_of(name)
    codes = ["Q" if f.is_pointer else {"i64": "q", "double": "d"}[f.type] for f in fields]
    layout = struct.Struct("".join(codes))
    dtype = np.dtype([("bytes", np.uint8, layout.size)])
    values_of = operator.attrgetter(*(field.name for field in fields))
    converters = [_address_finder(f) if f.is_pointer else operator.pos for f in fields]

    def pack(value: Any) -> Any:
        return np.frombuffer(layout.pack(*map(operator.call, converters, values_of(value))), dtype)

    # SplitParams are only numbers, so keeping them holds on to no memory of the device.
    return lru_cache(maxsize=16)(pack) if name == "SplitParams" else pack
