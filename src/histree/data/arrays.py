"""Tell arrays on a CUDA device from those on the host, and move them.

CuPy's arrays serve NumPy's functions, so most code that reads input need not know which it has.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from histree.data.gpu_frames import gpu_frame_values, is_gpu_frame, is_gpu_series
from histree_kernels.cuda import runtime
from histree_kernels.cuda.memory import download, upload
from histree_kernels.records import Array

_DLPACK_CUDA = 2
_DLPACK_CUDA_MANAGED = 13


def _offers_dlpack(value: Any) -> bool:
    try:
        return value.__dlpack_device__()[0] in (_DLPACK_CUDA, _DLPACK_CUDA_MANAGED)
    except (AttributeError, TypeError):  # pyarrow raises the latter for text and for nulls
        return False


def _is_cudf(value: Any) -> bool:
    return is_gpu_frame(value) or is_gpu_series(value)


def is_on_device(value: Any) -> bool:
    """Tell whether something is an array or a frame in CUDA memory. CuPy is not needed for that."""
    if value is None or isinstance(value, np.ndarray):
        return False
    # cuDF comes first, since it raises if a series of categories is asked for its interface.
    return _is_cudf(value) or _offers_dlpack(value) or hasattr(value, "__cuda_array_interface__")


def _cupy_for_input() -> Any:
    try:
        problem = runtime.version_problem()
    except ImportError as error:
        raise RuntimeError(f"The input is on a GPU, but {runtime.NO_CUPY}") from error
    if problem:
        raise RuntimeError(f"The input is on a GPU, but {problem}")
    return runtime.cupy()


def as_array(value: Any) -> Any:
    """Return a CuPy view of an array on a device, or else a NumPy array."""
    if not is_on_device(value):
        return np.asarray(value)
    cupy = _cupy_for_input()
    if isinstance(value, cupy.ndarray):
        return value
    if _is_cudf(value):
        return gpu_frame_values(value)
    # Both wait for the work that the array's producer has queued.
    if _offers_dlpack(value):
        return cupy.from_dlpack(value)
    address = value.__cuda_array_interface__["data"][0]
    api = cupy.cuda.runtime
    gpu = api.pointerGetAttributes(address).device if address else api.getDevice()
    with cupy.cuda.Device(gpu):  # or CuPy would copy it to the current one
        return cupy.asarray(value)


def _gpu_holding(value: Any) -> int:
    if _is_cudf(value):  # which works on the current device alone
        return int(_cupy_for_input().cuda.runtime.getDevice())
    return int(as_array(value).device.id)


def gpu_of(*values: Any) -> int | None:
    """Return the number of the device that holds some of the values, or None."""
    gpus = sorted({_gpu_holding(value) for value in values if is_on_device(value)})
    if len(gpus) > 1:
        raise ValueError(f"The inputs are on different GPUs: {gpus}. Move them to one.")
    return gpus[0] if gpus else None


def working_beside(*values: Any) -> AbstractContextManager[object]:
    """Make the device that holds some of the values the current one."""
    gpu = gpu_of(*values)
    return nullcontext() if gpu is None else runtime.cupy().cuda.Device(gpu)


def namespace_of(array: Any) -> Any:
    """Return NumPy or CuPy, whichever makes arrays where this one is."""
    return runtime.cupy() if is_on_device(array) else np


def to_host(array: Any) -> Any:
    """Return an array that NumPy can read, or for cuDF the same in pandas."""
    if _is_cudf(array):
        return array.to_pandas()
    return download(as_array(array)) if is_on_device(array) else array


def to_device(array: Any) -> Any:
    """Return an array on the current device."""
    return array if is_on_device(array) else upload(array)


def beside(array: Any, other: Any) -> Any:
    """Return an array in the place where another is."""
    return to_device(array) if is_on_device(other) else to_host(array)


def together(first: Any, second: Any) -> tuple[Any, Any]:
    """Return two arrays in one place, which is the device if either is there."""
    is_either = is_on_device(first) or is_on_device(second)
    return (to_device(first), to_device(second)) if is_either else (first, second)


def look_up(values: Array, positions: Any) -> Any:
    """Take rows of a host array. Numbers come out where the positions are, the rest on the host."""
    if not is_on_device(positions) or values.dtype.kind not in "biuf":
        return values.take(to_host(positions), axis=0)
    with working_beside(positions):
        return to_device(values).take(positions, axis=0)
