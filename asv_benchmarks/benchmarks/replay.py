"""Time the host's part of a CUDA fit, with no GPU.

The fit first runs on the tests' CUDA emulator, and all that CuPy returns to it is put on a tape.
It is then run again with a stand-in for CuPy whose kernels are empty, and which answers from the
tape. What is left is the time that histree's own Python takes, without CuPy's and the driver's.

Nothing here knows histree's kernels, so it serves any version.
"""

import operator
import sys
from contextlib import contextmanager, nullcontext
from functools import partial, partialmethod
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import NamedTuple

import numpy as np

# An H100's, since they decide the sizes of tiles and batches.
PROPERTIES = {
    "name": b"Replay",
    "totalGlobalMem": 80 << 30,
    "multiProcessorCount": 132,
    "sharedMemPerBlockOptin": 227 << 10,
}
_DESCRIPTION = "dtype", "itemsize", "nbytes", "ndim", "shape", "size", "strides"
_FLAGS = "c_contiguous", "f_contiguous", "fnc", "forc"


class Tape(NamedTuple):
    """A recorded fit."""

    inputs: list  # of DeviceArray
    answers: list  # the name and the result of each call to CuPy, in turn


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    """Has an array's shape and type. While a fit is recorded it also has the values."""

    __cuda_array_interface__ = None
    device = SimpleNamespace(id=0)

    def __init__(self, values):
        vars(self).update({name: getattr(values, name) for name in _DESCRIPTION})
        self.flags = SimpleNamespace(**{name: getattr(values.flags, name) for name in _FLAGS})
        self.data = SimpleNamespace(ptr=values.ctypes.data)
        self.values = values

    def described(self):
        """Return a copy without the values."""
        copy = object.__new__(DeviceArray)
        vars(copy).update(vars(self), values=None)
        return copy

    def _call(self, function, *arguments, **options):
        return sys.modules["cupy"].call(function, self, *arguments, **options)

    def __len__(self):
        return self.shape[0]

    def __array_function__(self, function, types, arguments, options):
        return sys.modules["cupy"].call(function, *arguments, **options)

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return sys.modules["cupy"].call(ufunc, *arguments, **options)

    def get(self, order="C"):
        return sys.modules["cupy"].download(self, order)

    def set(self, array):
        if self.values is not None:
            self.values[...] = array

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    __getitem__ = partialmethod(_call, operator.getitem)
    __setitem__ = partialmethod(_call, operator.setitem)


for _name in "all", "any", "astype", "copy", "max", "min", "ravel", "reshape", "view":
    setattr(DeviceArray, _name, partialmethod(DeviceArray._call, getattr(np.ndarray, _name)))


class _StandIn(ModuleType):
    """The part of CuPy that a fit uses."""

    __version__ = "14.2.0"
    ndarray = DeviceArray

    def __init__(self):
        super().__init__("cupy")
        self.__spec__ = SimpleNamespace(_initializing=False)  # or `import cupy` would be slower
        for name in "arange", "empty", "zeros":
            setattr(self, name, partial(self.call, getattr(np, name)))
        self.asarray = partial(self.call, np.array)
        memory = PROPERTIES["totalGlobalMem"]
        runtime = SimpleNamespace(
            CUDARuntimeError=OSError,
            getDevice=lambda: 0,
            getDeviceCount=lambda: 1,
            getDeviceProperties=lambda gpu: PROPERTIES,
            memGetInfo=lambda: (memory - (5 << 30), memory),
        )
        self.cuda = SimpleNamespace(
            runtime=runtime,
            Device=nullcontext,
            alloc_pinned_memory=partial(np.empty, dtype=np.uint8),
            get_allocator=lambda: np.empty,
        )

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: None)


class _Recorder(_StandIn):
    def __init__(self):
        super().__init__()
        sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
        import emulator

        self.answers = []
        self._pointer = partial(emulator.Pointer, dtype=None)
        self._emulator = emulator.Emulator(
            checks=False, seconds_per_block=600.0, shared_limit=PROPERTIES["sharedMemPerBlockOptin"]
        )

    def call(self, function, *arguments, **options):
        result = function(*map(_values_of, arguments), **options)
        result = None if result is None else DeviceArray(np.asarray(result))
        self.answers.append((function.__name__, None if result is None else result.described()))
        return result

    def download(self, array, order):
        self.answers.append(("get", array.values.copy(order)))
        return array.values.copy(order)

    def RawModule(self, *, code, options):
        (folder,) = [option[2:] for option in options if option.startswith("-I")]
        module = self._emulator.load_text(code, Path(folder))
        return SimpleNamespace(get_function=lambda name: module.kernel(name, self._argument))

    def _argument(self, value):
        if value is None:
            return self._pointer(0)
        return self._pointer(value.data.ptr) if isinstance(value, DeviceArray) else value


def _values_of(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_values_of, value))
    return value.values if isinstance(value, DeviceArray) else value


class _Player(_StandIn):
    answers = iter(())

    def call(self, function, *arguments, **options):
        name, result = next(self.answers)
        assert name == function.__name__, "the fit has left the tape"
        return result

    def download(self, array, order):
        name, result = next(self.answers)
        assert name == "get", "the fit has left the tape"
        return result.copy(order)

    def RawModule(self, *, code, options):
        return SimpleNamespace(get_function=lambda name: lambda *arguments, **options: None)


_PLAYER = _Player()  # one for all runs, since histree keeps the kernels that it has loaded


@contextmanager
def _as_cupy(stand_in):
    earlier = sys.modules.get("cupy")
    sys.modules["cupy"] = stand_in
    try:
        yield
    finally:
        del sys.modules["cupy"]
        if earlier is not None:
            sys.modules["cupy"] = earlier


def record(model, *arrays):
    """Fit a model on the emulator, as if the arrays were on a GPU, and return the Tape."""
    recorder = _Recorder()
    inputs = list(map(DeviceArray, arrays))
    with _as_cupy(recorder):
        model.fit(*inputs)
    return Tape([array.described() for array in inputs], recorder.answers)


def replay(model, tape):
    """Fit it again, with empty kernels."""
    _PLAYER.answers = iter(tape.answers)
    with _as_cupy(_PLAYER):
        model.fit(*tape.inputs)
    assert next(_PLAYER.answers, None) is None, "the fit ended before the tape"
