"""Resolve the `device` parameter for one fit."""

import re
from typing import NamedTuple

from histree.backends.cuda.gpus import CudaUnavailableError, find_gpu
from histree.data.arrays import gpu_of
from histree.dispatch import trust
from histree.dispatch.costs import Costs
from histree.growing.task import Task
from histree.threads.workers import count_threads


class Choice(NamedTuple):
    """A device, and why it was picked."""

    gpu: int | None  # its number, or None for the CPU
    reason: str  # completes "fitting on this device, because"

    @property
    def device(self) -> str:
        """The name that `device_` gives."""
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"


def check_request(request: object) -> str:
    """Return the parameter `device`, if it is well formed."""
    if not isinstance(request, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", request):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {request!r}.")
    return request


def choose_device(
    request: object,
    task: Task,
    n_jobs: int | None,
    n_trees: float = 1,
    gpu_offset: int = 0,
    costs: Costs | None = None,
) -> Choice:
    """Pick a device. CuPy is not touched unless a GPU is asked for, or would be faster."""
    request = check_request(request)
    if request == "cpu":
        return Choice(None, "it was asked for")
    if part := task.cpu_only_part:
        if request != "auto":
            raise ValueError(
                f"device={request!r} is not supported for {part}; use device='auto' or 'cpu'."
            )
        return Choice(None, f"only the CPU can fit {part}")
    home = gpu_of(task.table.blocks[0], *task.sample)
    if request == "auto":
        return _choose_faster(task, home, n_jobs, n_trees, gpu_offset, costs or Costs())
    wanted = home if request == "cuda" else int(request.removeprefix("cuda:"))
    if home not in (None, wanted):
        raise ValueError(
            f"device={request!r} was requested, but the input is on cuda:{home}. Use "
            f"device='cuda:{home}', or move the input."
        )
    try:
        return Choice(find_gpu(wanted, gpu_offset), "it was asked for")
    except CudaUnavailableError as error:
        raise RuntimeError(f"device={request!r} is not available: {error}") from error


def _choose_faster(
    task: Task, home: int | None, n_jobs: int | None, n_trees: float, gpu_offset: int, costs: Costs
) -> Choice:
    reason = "the data is there"
    if not task.table.is_on_device:
        on_gpu = costs.gpu_seconds(task, n_trees, home is not None or trust.is_any_gpu_started())
        # Counting the cores takes a good part of a tiny fit, so one thread is tried first.
        if costs.cpu_seconds(task, n_trees, 1) < on_gpu:
            return Choice(None, "the fit is too small to repay a move to a GPU")
        on_cpu = costs.cpu_seconds(task, n_trees, count_threads(n_jobs))
        reason = f"it should take about {on_cpu:.2g} s on the CPU and {on_gpu:.2g} s on a GPU"
        if on_cpu < on_gpu:
            return Choice(None, reason)
    try:
        gpu = find_gpu(home, gpu_offset)
    except CudaUnavailableError as error:
        return Choice(None, str(error).rstrip("."))
    if fault := trust.known_fault(gpu):
        return Choice(None, f"cuda:{gpu} has failed before ({fault})")
    return Choice(gpu, reason)
