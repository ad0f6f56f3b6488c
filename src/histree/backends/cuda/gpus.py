"""Find out which CUDA devices there are."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from histree_kernels.cuda.runtime import NO_CUPY, cupy, version_problem


class CudaUnavailableError(RuntimeError):
    """CuPy, the driver or the GPU is missing."""


def count_gpus() -> int:
    """Return the number of GPUs, or raise an error that says why there is none."""
    try:
        runtime = cupy().cuda.runtime
    except Exception as error:  # a mismatched install fails in many ways
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        reason = NO_CUPY if is_absent else f"CuPy is installed, but fails to load: {error}"
        raise CudaUnavailableError(reason) from error
    if problem := version_problem():
        raise CudaUnavailableError(problem)
    try:
        n_gpus: int = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        raise CudaUnavailableError(_explain(error, runtime.driverGetVersion())) from error
    return n_gpus


def _explain(error: Exception, driver_version: int) -> str:
    if driver_version == 0:
        return "no NVIDIA driver was found; install one that supports CUDA 12 or later."
    if "cudaErrorInsufficientDriver" in str(error):
        return (
            f"the NVIDIA driver supports only CUDA {driver_version // 1000}, which is older than "
            "CuPy's; update the driver, or install the histree extra for that version."
        )
    if "cudaErrorNoDevice" in str(error):
        return "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES."
    return f"CUDA fails to start: {error}"


def find_gpu(wanted: int | None, offset: int = 0) -> int:
    """Return a GPU that exists: `wanted`, or else the one `offset` after CuPy's current one."""
    n_gpus = count_gpus()
    runtime = cupy().cuda.runtime
    try:
        gpu: int = (runtime.getDevice() + offset) % max(n_gpus, 1) if wanted is None else wanted
    except runtime.CUDARuntimeError as error:
        raise CudaUnavailableError(f"CUDA fails to start: {error}") from error
    if gpu >= n_gpus:
        raise CudaUnavailableError(f"there is no GPU {gpu}; the driver sees {n_gpus}.")
    return gpu


def free_bytes() -> int:
    """Return the memory that a fit on the current GPU could take."""
    free = cupy().cuda.runtime.memGetInfo()[0]
    return int(free + cupy().get_default_memory_pool().free_bytes())


def has_foreign_allocator() -> bool:
    """Tell whether CuPy allocates from RMM, as it does once cuDF has been imported."""
    return str(getattr(cupy().cuda.get_allocator(), "__module__", "")).startswith("rmm")


class FitAllocator:
    """Keeps the memory that one fit frees, for it to take again, where CuPy's own pool does not.

    By default RMM has no pool, so each array would be a call to the driver, and a wait.
    """

    def __init__(self) -> None:
        self._pool: Any = None
        if has_foreign_allocator():
            self._pool = cupy().cuda.MemoryPool(cupy().cuda.get_allocator())

    def in_use(self) -> AbstractContextManager[object]:
        """Return the context in which this thread allocates from it."""
        if self._pool is None:
            return nullcontext()
        return cupy().cuda.using_allocator(self._allocate)

    def _allocate(self, n_bytes: int) -> Any:
        try:
            return self._pool.malloc(n_bytes)
        except MemoryError:  # CuPy would do the same for the driver's error, but not for RMM's
            self._pool.free_all_blocks()
            return self._pool.malloc(n_bytes)


def answers(gpu: int) -> bool:
    """Tell whether a GPU still takes work."""
    try:
        with cupy().cuda.Device(gpu):
            cupy().cuda.runtime.deviceSynchronize()
    except RuntimeError:
        return False
    return True


def is_out_of_memory(error: Exception) -> bool:
    """Tell whether an error of CuPy's pool, the runtime or the driver is a lack of memory."""
    names = "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY"
    return isinstance(error, MemoryError) or any(name in str(error) for name in names)


def release_cached_memory(gpu: int) -> None:
    """Give back to the driver what CuPy keeps for reuse on a GPU, if the GPU still answers."""
    with suppress(RuntimeError), cupy().cuda.Device(gpu):
        cupy().get_default_memory_pool().free_all_blocks()


def describe_gpu(gpu: int) -> str:
    """Return a GPU's name and size."""
    properties = cupy().cuda.runtime.getDeviceProperties(gpu)
    return f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"
