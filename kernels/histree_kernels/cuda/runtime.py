"""Reach CuPy, which is imported on first use, and ask what the current GPU can do."""

import re
from functools import cache
from typing import Any, NamedTuple

NO_CUPY = (
    "CuPy is not installed; install histree's extra `cuda12` or `cuda13`, to match the CUDA "
    "version that nvidia-smi shows. GPUs before Turing, such as the V100, need `cuda12`."
)
OLDEST_CUPY = 14, 2
_SM_THREADS, _SM_BLOCKS = 2048, 32  # the most that any GPU's SM holds at once


class GpuLimits(NamedTuple):
    """What the sizes of launches depend on."""

    n_sms: int  # streaming multiprocessors
    shared_bytes: int  # the most shared memory that a block can opt in to


def cupy() -> Any:
    """Return the CuPy module."""
    import cupy

    return cupy


def version_problem() -> str | None:
    """Return what is wrong with CuPy's version, if anything. Earlier ones lack some functions."""
    return _version_problem(cupy().__version__)


@cache
def _version_problem(version: str) -> str | None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= OLDEST_CUPY:
        return None
    oldest = ".".join(map(str, OLDEST_CUPY))
    return f"CuPy {version} is too old; upgrade it to {oldest} or later."


def gpu_limits() -> GpuLimits:
    """Return those of the current GPU."""
    library = cupy()
    return _limits(library, library.cuda.runtime.getDevice())


@cache
def _limits(library: Any, gpu: int) -> GpuLimits:
    properties = library.cuda.runtime.getDeviceProperties(gpu)
    return GpuLimits(properties["multiProcessorCount"], properties["sharedMemPerBlockOptin"])


def filling_blocks(n_threads: int) -> int:
    """Return a number of blocks that fills the GPU, for a kernel whose blocks take turns."""
    return gpu_limits().n_sms * min(_SM_THREADS // n_threads, _SM_BLOCKS)
