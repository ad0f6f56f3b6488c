"""Report what histree runs on."""

import platform
from importlib.metadata import version

from histree.backends.cuda.gpus import CudaUnavailableError, count_gpus, describe_gpu
from histree.threads.workers import count_threads
from histree.version import __version__
from histree_kernels.cuda.runtime import cupy
from histree_kernels.cuda.signatures import source_digest


def show_config() -> None:
    """Print the versions of histree and its dependencies, the thread count and any GPUs.

    Use it to see why a GPU is not found, or include its output in a bug report. It loads CuPy and
    the NVIDIA driver if they are installed, which importing histree does not.
    """
    lines = {"histree": __version__, "Python": platform.python_version()}
    lines |= {name: version(name) for name in ("numpy", "numba", "scikit-learn", "narwhals")}
    lines |= {"platform": platform.platform(), "threads": str(count_threads(None))}
    lines["CUDA sources"] = source_digest()
    try:
        lines |= {f"cuda:{gpu}": describe_gpu(gpu) for gpu in range(count_gpus())}
        lines["cupy"] = cupy().__version__
    except CudaUnavailableError as error:
        lines["CUDA"] = f"not available: {error}"
    for name, value in lines.items():
        print(f"{name:>12}: {value}")
