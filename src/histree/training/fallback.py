"""When "auto" leaves a GPU. The CPU gives the same tree, so no fault of a GPU need be fatal."""

from collections.abc import Callable
from typing import TypeVar

from histree.backends.cuda.gpus import free_bytes, is_out_of_memory, release_cached_memory
from histree.data.arrays import gpu_of, to_host, working_beside
from histree.data.examples import Inputs
from histree.dispatch import costs, trust
from histree.growing.task import Task
from histree.user_warnings import warn
from histree_kernels.cuda import launcher

Read = TypeVar("Read")


def read_input(read: Callable[[Inputs], Read], inputs: Inputs, request: object) -> Read:
    """Read a fit's input where it is or, if "auto" finds its GPU full, on the host."""
    gpu = gpu_of(*inputs)
    try:
        with working_beside(*inputs):
            return read(inputs)
    except Exception as error:
        if request != "auto" or gpu is None or not is_out_of_memory(error):
            raise
    warn(f"Copying the input to the host, because cuda:{gpu} ran out of memory.", RuntimeWarning)
    release_cached_memory(gpu)
    with working_beside(*inputs):
        on_host = Inputs(*map(to_host, inputs))
    return read(on_host)


def lack_of_room(gpu: int, task: Task) -> str | None:
    """Return why a task would not fit on a GPU, or None if it should."""
    needed = costs.gpu_bytes(task)
    with launcher.cupy().cuda.Device(gpu):
        free = free_bytes()
    if needed <= free:
        return None
    return f"it needs about {needed >> 20:,} MiB, and cuda:{gpu} has {free >> 20:,} free"


def give_up_on(gpu: int, error: Exception) -> str:
    """Warn of a GPU's error, and return it in words. A lack of memory is not remembered."""
    reason = f"cuda:{gpu} ran out of memory"
    if not is_out_of_memory(error):
        trust.note_fault(gpu, f"{type(error).__name__}: {error}")
        reason = f"cuda:{gpu} failed ({trust.known_fault(gpu)})"
    warn(f"Fitting on the CPU, because {reason}.", RuntimeWarning)
    return reason
