"""Binds the C++ runtime. Each structure mirrors its namesake under native/."""

import ctypes
import functools
import itertools
from ctypes import POINTER, c_bool, c_char, c_char_p, c_double, c_size_t, c_ubyte, c_uint, c_uint64

from emulator.build import build_runtime

ARGUMENT_ALIGNMENT = 16


class Parameter(ctypes.Structure):
    _fields_ = (("kind", c_char), ("size", c_uint), ("pointee_size", c_uint))


class SharedVariable(ctypes.Structure):
    _fields_ = (("address", c_size_t), ("size", c_size_t))


class Kernel(ctypes.Structure):
    _fields_ = (
        ("run_thread", c_size_t),
        ("parameters", POINTER(Parameter)),
        ("shared", POINTER(SharedVariable)),
        ("dynamic_shared", c_size_t),
        ("module_begin", c_size_t),
        ("shared_begin", c_size_t),
        ("shared_end", c_size_t),
        ("max_threads", c_uint),
    )

    @property
    def static_bytes(self):
        variables = itertools.takewhile(
            lambda v: v.size, (self.shared[i] for i in itertools.count())
        )
        return sum(v.size for v in variables if v.address != self.dynamic_shared)


class Fault(ctypes.Structure):
    _fields_ = (
        ("kind", c_char_p),
        ("instruction", c_size_t),
        ("address", c_size_t),
        ("block", c_uint),
        ("thread", c_uint),
        ("detail", c_char * 200),
    )


class GlobalMemory(ctypes.Structure):
    _fields_ = (
        ("begin", c_size_t),
        ("size", c_size_t),
        ("states", c_size_t),
        ("poison", c_ubyte),
        ("uninitialised", c_ubyte),
        ("initialised", c_ubyte),
    )


@functools.cache
def load_runtime():
    # PyDLL holds the GIL during a call, which keeps launches from overlapping.
    runtime = ctypes.PyDLL(str(build_runtime()))
    runtime.emulator_start.restype = c_bool
    runtime.emulator_global_memory.restype = GlobalMemory
    runtime.emulator_launch.restype = c_bool
    runtime.emulator_launch.argtypes = (
        *(POINTER(Kernel), c_uint, c_uint, c_size_t),  # kernel, grid, block, dynamic bytes
        *(c_char_p, c_size_t),  # arguments
        *(c_uint64, c_bool, c_double),  # seed, checks, seconds per block
        POINTER(Fault),
    )
    if not runtime.emulator_start():
        raise MemoryError("cannot reserve address space for the emulated device")
    return runtime
