"""When "auto" leaves a GPU. The CPU gives the same tree, so it takes over if it can."""

from collections.abc import Callable
from typing import TypeVar

from histree.backends.cuda.gpus import (
    answers,
    free_bytes,
    has_foreign_allocator,
    is_out_of_memory,
    release_cached_memory,
)
from histree.data.arrays import gpu_of, to_host, working_beside
from histree.data.examples import Inputs
from histree.dispatch import trust
from histree.growing.task import Task
from histree.user_warnings import warn
from histree_kernels.cuda.runtime import cupy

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
    warn(f"Copying the input to main memory, because cuda:{gpu} ran out of memory.", RuntimeWarning)
    release_cached_memory(gpu)
    with working_beside(*inputs):
        on_host = Inputs(*map(to_host, inputs))
    return read(on_host)


def lack_of_room(gpu: int, needed: int) -> str | None:
    """Return why so many bytes would not fit on a GPU, or None if it should."""
    if has_foreign_allocator():  # whose own free memory cannot be seen, so only a try can tell
        return None
    with cupy().cuda.Device(gpu):
        free = free_bytes()
    if needed <= free:
        return None
    return f"it needs about {needed >> 20:,} MiB, and cuda:{gpu} has {free >> 20:,} free"


def give_up_on(gpu: int, error: Exception, task: Task) -> str:
    """Warn of a GPU's error, and return it in words. A lack of memory is not remembered.

    After a fault in a kernel, a GPU refuses all work until the process ends. If it holds some of
    the task's rows, they are out of reach, and so this raises.
    """
    reason = f"cuda:{gpu} ran out of memory"
    if not is_out_of_memory(error):
        trust.note_fault(gpu, f"{type(error).__name__}: {error}")
        reason = f"cuda:{gpu} failed ({trust.known_fault(gpu)})"
        if gpu_of(task.table.blocks[0], *task.sample) is not None and not answers(gpu):
            raise RuntimeError(
                f"{reason}, and the input cannot be copied back from it. Restart Python. To "
                "continue without the GPU, pass device='cpu'."
            ) from error
    warn(f"Fitting on the CPU, because {reason}.", RuntimeWarning)
    return reason
