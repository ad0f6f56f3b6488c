"""Grow a tree on the chosen device, and fall back to the CPU where "auto" allows it."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from histree.backends.cuda.gpus import free_bytes, is_out_of_memory, release_cached_memory
from histree.data.arrays import gpu_of, to_host, working_beside
from histree.dispatch import costs, trust
from histree.dispatch.choice import Choice, choose_device
from histree.dispatch.devices import grow_on
from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.cuda import launcher

Reporter = Callable[[Choice], AbstractContextManager[Callable[[float], object]]]
Read = TypeVar("Read")
Result = TypeVar("Result")


def read_input(read: Callable[..., Read], inputs: tuple[Any, ...], request: object) -> Read:
    """Read a fit's input where it is or, if "auto" finds its GPU full, on the host."""
    gpu = gpu_of(*inputs)
    try:
        with working_beside(*inputs):
            return read(*inputs)
    except Exception as error:
        if request != "auto" or gpu is None or not is_out_of_memory(error):
            raise
    message = f"Copying the input to the host, because cuda:{gpu} ran out of memory."
    warnings.warn(message, RuntimeWarning, stacklevel=4)
    release_cached_memory(gpu)
    with working_beside(*inputs):
        on_host = [to_host(value) for value in inputs]
    return read(*on_host)


def fit_trees(
    tasks: Sequence[Task], request: object, n_jobs: int | None, report: Reporter
) -> tuple[list[Tree], str]:
    """Return the trees of tasks on one table, and the name of the device that grew them."""

    def work(choice: Choice) -> tuple[list[Tree], str]:
        with report(choice) as on_progress:
            return grow_on(choice.gpu, tasks, n_jobs, on_progress), choice.device

    return on_chosen_device(work, tasks[0], request, n_jobs, len(tasks))


def on_chosen_device(
    work: Callable[[Choice], Result],
    task: Task,
    request: object,
    n_jobs: int | None,
    n_trees: int = 1,
) -> Result:
    """Do some work on the device that suits a task. Under "auto", a GPU's fault is not fatal."""

    def run(choice: Choice) -> Result:
        result = work(choice)
        if choice.gpu is not None and not task.table.is_on_device:
            release_cached_memory(choice.gpu)  # the caller may never use CuPy
        return result

    choice = choose_device(request, task, n_jobs, n_trees)
    if request != "auto" or choice.gpu is None:
        return run(choice)
    try:
        with launcher.cupy().cuda.Device(choice.gpu):
            needed, free = costs.gpu_bytes(task), free_bytes()
        if needed <= free:
            trust.check_gpu(choice.gpu, task)
            return run(choice)
        reason = f"it needs about {needed >> 20:,} MiB, and {choice.device} has {free >> 20:,} free"
    except Exception as error:  # the CPU gives the same tree, so no fault of a GPU need be fatal
        reason = f"{choice.device} ran out of memory"
        if not is_out_of_memory(error):
            trust.note_fault(choice.gpu, f"{type(error).__name__}: {error}")
            reason = f"{choice.device} failed ({trust.known_fault(choice.gpu)})"
        warnings.warn(f"Fitting on the CPU, because {reason}.", RuntimeWarning, stacklevel=5)
    # Only now is the traceback gone, and with it the arrays that the fit held.
    release_cached_memory(choice.gpu)
    return run(Choice(None, reason))
