"""Find out which CUDA devices there are."""

from contextlib import suppress

from histree_kernels.cuda import launcher


class CudaUnavailableError(RuntimeError):
    """CuPy, the driver or the GPU is missing."""


def count_gpus() -> int:
    """Return the number of GPUs, or raise an error that says why there is none."""
    try:
        runtime = launcher.cupy().cuda.runtime
    except Exception as error:  # a mismatched install fails in many ways
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        reason = launcher.NO_CUPY if is_absent else f"CuPy is installed, but fails to load: {error}"
        raise CudaUnavailableError(reason) from error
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


def find_gpu(wanted: int | None) -> int:
    """Return the number of a GPU that exists: `wanted`, or else CuPy's current one."""
    n_gpus = count_gpus()
    runtime = launcher.cupy().cuda.runtime
    try:
        gpu: int = runtime.getDevice() if wanted is None else wanted
    except runtime.CUDARuntimeError as error:
        raise CudaUnavailableError(f"CUDA fails to start: {error}") from error
    if gpu >= n_gpus:
        raise CudaUnavailableError(f"there is no GPU {gpu}; the driver sees {n_gpus}.")
    return gpu


def free_bytes() -> int:
    """Return the memory that a fit on the current GPU could take."""
    cupy = launcher.cupy()
    return int(cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes())


def is_out_of_memory(error: Exception) -> bool:
    """Tell whether an error of CuPy's pool, the runtime or the driver is a lack of memory."""
    names = "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY"
    return isinstance(error, MemoryError) or any(name in str(error) for name in names)


def release_cached_memory(gpu: int) -> None:
    """Give back to the driver what CuPy keeps for reuse on a GPU, if the GPU still answers."""
    with suppress(RuntimeError), launcher.cupy().cuda.Device(gpu):
        launcher.cupy().get_default_memory_pool().free_all_blocks()


def describe_gpu(gpu: int) -> str:
    """Return a GPU's name and size."""
    properties = launcher.cupy().cuda.runtime.getDeviceProperties(gpu)
    return f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"
