"""A stand-in for the part of CuPy that histree uses, on the emulator's memory.

Its arrays are opaque, as CuPy's are: NumPy cannot read them, they do not mix with host arrays, and
they serve only the functions listed here. Every wait for the device is counted: read-backs, uploads
from pageable memory, and functions whose result has a size that only the device knows.

Kernels run at once, but on a GPU a copy from pinned memory may begin at any time up to the next
wait. So that memory must stay as it is until then.
"""

import contextlib
import ctypes
import operator
import weakref
from collections import Counter
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np

from emulator import Emulator, EmulatorError, Pointer
from emulator.module import RawKernel
from histree_kernels.cuda.launcher import COMPILE_OPTIONS
from histree_kernels.cuda.signatures import FOLDER

# NumPy functions that reach CuPy's own through its array protocols.
FUNCTIONS = """absolute add any argsort bincount bitwise_and concatenate copyto count_nonzero
    cumsum divide equal floor frexp greater greater_equal invert isfinite isnan ldexp less
    less_equal log maximum multiply negative not_equal rint searchsorted sort stack subtract
    unique where""".split()  # noqa: SIM905
METHODS = "all any argmax astype copy max min ravel reshape sum take view".split()  # noqa: SIM905
WAITING_FUNCTIONS = "bincount", "unique"
CREATORS = ["arange", "ascontiguousarray", "asarray", "empty", "from_dlpack", "full", "zeros"]


class OutOfMemoryError(MemoryError):
    pass


class CUDARuntimeError(RuntimeError):
    pass


class MemoryPool:
    """Hands out what its allocator does, and lets that one's MemoryError pass, as CuPy's does."""

    def __init__(self, allocator):
        self.allocator, self.blocks = allocator, []

    def malloc(self, n_bytes):
        self.blocks.append(self.allocator(n_bytes))
        return self.blocks[-1]

    def free_all_blocks(self):
        self.blocks.clear()


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, cupy, buffer, view, gpu):
        self._cupy, self._buffer, self._view = cupy, buffer, view
        self.device = SimpleNamespace(id=gpu)
        self.data = SimpleNamespace(ptr=view.ctypes.data)

    def __getattr__(self, name):
        if name in ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"):
            return getattr(self._view, name)
        if name == "T":
            return self._apply(np.transpose, self)
        if name in METHODS:
            return partial(self._apply, getattr(np.ndarray, name), self)
        raise AttributeError(name)

    @property
    def __cuda_array_interface__(self):
        self._cupy.gpus_by_address[self.data.ptr] = self.device.id
        return {"version": 3, "data": (self.data.ptr, False), "array": self}

    def __dlpack__(self, stream):
        return self

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_function__(self, function, types, arguments, options):
        assert function.__name__ in FUNCTIONS, f"{function.__name__} is not listed"
        if function.__name__ in WAITING_FUNCTIONS:
            self._cupy.wait("sized results")
        return self._apply(function, *arguments, **options)

    def __array_ufunc__(self, ufunc, method, *arguments, out=None):
        result = self.__array_function__(ufunc, None, arguments, {})
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __len__(self):
        return len(self._view)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        if isinstance(index, DeviceArray) and index.dtype == bool:
            self._cupy.wait("sized results")
        return self._apply(operator.getitem, self, index)

    def __setitem__(self, index, value):
        # Through the emulator, which so learns that the bytes are initialised.
        self._view[self._unwrap(index)] = self._unwrap(value)
        low, high = np.lib.array_utils.byte_bounds(self._view)
        self._cupy.emulator.write(low, self._cupy.emulator.read(low, high - low))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def get(self, order="C"):
        if not (self.flags.c_contiguous or (order == "A" and self.flags.f_contiguous)):
            self._cupy.empty(self.shape, self.dtype)  # CuPy packs it on the GPU first
        self._cupy.wait("read-backs")
        self._cupy.counts["bytes read back"] += self.nbytes
        return self._view.copy(order)

    def set(self, array):
        self._cupy.wait("pageable uploads")
        self._cupy.counts["bytes uploaded"] += self.nbytes
        self._write(array)

    def _write(self, array):
        assert (array.shape, array.dtype) == (self.shape, self.dtype)
        self._cupy.emulator.write(self.data.ptr, array.T if self.flags.fnc else array)

    def _unwrap(self, value):
        if isinstance(value, list | tuple):
            return type(value)(map(self._unwrap, value))
        if isinstance(value, np.ndarray):
            raise TypeError("Unsupported type <class 'numpy.ndarray'>")
        if isinstance(value, DeviceArray):
            assert value.device.id == self._cupy.current_gpu, "the array is on another GPU"
            return value._view
        return value

    def _apply(self, function, *arguments, **options):
        options = {name: self._unwrap(value) for name, value in options.items()}
        return self._wrap(function(*self._unwrap(arguments), **options))

    def _wrap(self, result):
        if result is None:
            return None
        if isinstance(result, tuple):
            return tuple(map(self._wrap, result))
        result = np.asarray(result)
        if result.size and np.may_share_memory(result, self._view):
            return DeviceArray(self._cupy, self._buffer, result, self.device.id)
        return self._cupy.copy_of(result)


class EmulatedCupy(ModuleType):
    """Put one in `sys.modules["cupy"]`."""

    __version__ = "14.2.0"
    ndarray = DeviceArray

    def __init__(self, n_gpus=1, **options):
        super().__init__("cupy")
        self.emulator, self.counts, self.current_gpu = Emulator(**options), Counter(), 0
        self.gpus_by_address = {}
        self.is_faulted = False  # as after an illegal access, which spoils all later calls
        self._pinned = weakref.WeakValueDictionary()  # by address
        self._copying = []  # pinned arrays, and what they held when their copy was queued
        self._allocator = self.empty
        properties = {
            "name": b"Emulator",
            "totalGlobalMem": 8 << 30,
            "multiProcessorCount": 1,
            "sharedMemPerBlockOptin": self.emulator.shared_limit,
        }
        runtime = SimpleNamespace(
            CUDARuntimeError=CUDARuntimeError,
            deviceSynchronize=lambda: self.wait("synchronisations"),
            driverGetVersion=lambda: 13000,
            getDevice=lambda: self.current_gpu,
            getDeviceCount=lambda: n_gpus,
            getDeviceProperties=lambda gpu: properties,
            memGetInfo=lambda: (8 << 30, 8 << 30),
            pointerGetAttributes=lambda at: SimpleNamespace(device=self.gpus_by_address[at]),
        )
        self.cuda = SimpleNamespace(
            runtime=runtime,
            Device=self._using_gpu,
            MemoryPool=MemoryPool,
            alloc_pinned_memory=self._allocate_pinned,
            get_allocator=lambda: self._allocator,
            set_allocator=partial(setattr, self, "_allocator"),
            using_allocator=self._using_allocator,
        )

    def wait(self, kind):
        """Count a wait, by which all queued copies have ended."""
        if self.is_faulted:
            raise CUDARuntimeError("cudaErrorIllegalAddress: an illegal memory access")
        self.counts.update([kind, "waits"])
        copying, self._copying = self._copying, []
        if any(array.tobytes() != queued for array, queued in copying):
            raise EmulatorError("data race", "pinned memory was written before its copy had ended")

    def empty(self, shape, dtype=float, order="C"):
        n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
        try:
            buffer = self.emulator.allocate(n_bytes)
        except MemoryError as error:
            raise OutOfMemoryError(str(error)) from None
        self.gpus_by_address[buffer.address] = self.current_gpu
        memory = (ctypes.c_char * n_bytes).from_address(buffer.address)
        view = np.ndarray(shape, dtype, memory, order=order)
        return DeviceArray(self, buffer, view, self.current_gpu)

    def zeros(self, shape, dtype=float):
        array = self.empty(shape, dtype)
        self.emulator.fill(array.data.ptr, array.nbytes, 0)
        return array

    def full(self, shape, value, dtype=None):
        return self.copy_of(np.full(shape, value, dtype))

    def arange(self, stop, dtype=None):
        return self.copy_of(np.arange(stop, dtype=dtype))

    def asarray(self, array):
        if hasattr(array, "__cuda_array_interface__"):
            array = array.__cuda_array_interface__["array"]
            return array if array.device.id == self.current_gpu else self.copy_of(array._view)
        array = np.asarray(array)
        self.counts.update({"pinned uploads": 1, "bytes uploaded": array.nbytes})
        # Any other array is first copied to pinned memory of CuPy's own.
        if array.ctypes.data in self._pinned:
            self._copying.append((array, array.tobytes()))
        return self.copy_of(array)

    def copy_of(self, array):
        """Return an array that the device itself has made."""
        copy = self.empty(array.shape, array.dtype, "F" if array.flags.fnc else "C")
        if array.size:
            copy._write(array)
        return copy

    def ascontiguousarray(self, array):
        return array if array.flags.c_contiguous else array.copy()

    def from_dlpack(self, array):
        return array.__dlpack__(stream=1)

    def get_default_memory_pool(self):
        def free_all_blocks():
            self.counts["bytes held at release"] = self.emulator.bytes_in_use

        return SimpleNamespace(
            free_bytes=lambda: 0,
            used_bytes=lambda: self.emulator.bytes_in_use,
            free_all_blocks=free_all_blocks,
        )

    def RawModule(self, *, code, options):
        assert options == COMPILE_OPTIONS
        module = self.emulator.load_text(code, FOLDER.resolve())
        return SimpleNamespace(get_function=partial(_CountedKernel, self, module))

    def _allocate_pinned(self, n_bytes):
        memory = np.full(n_bytes, 0xCB, np.uint8)
        self._pinned[memory.ctypes.data] = memory
        return memory

    @contextlib.contextmanager
    def _using_allocator(self, allocator):
        previous, self._allocator = self._allocator, allocator
        try:
            yield
        finally:
            self._allocator = previous

    @contextlib.contextmanager
    def _using_gpu(self, gpu):
        previous, self.current_gpu = self.current_gpu, gpu
        try:
            yield
        finally:
            self.current_gpu = previous


class _CountedKernel(RawKernel):
    def __init__(self, cupy, module, name):
        super().__init__(module, name, self._as_pointer)
        self._cupy = cupy

    def __call__(self, grid, block, arguments, **options):
        gpu = self._cupy.current_gpu
        self._cupy.counts.update(["launches", self._name, f"launches on {gpu}"])
        homes = {self._cupy.gpus_by_address.get(a, gpu) for a in arguments if type(a) is int}
        assert homes <= {gpu}, "an array is on another GPU"
        super().__call__(grid, block, arguments, **options)

    def _as_pointer(self, value):
        """The product's launcher has checked what a pointer points at."""
        return Pointer(value.data.ptr, None) if isinstance(value, DeviceArray) else value
