"""Run on a given device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from histree.backends.cpu import predict as cpu_predict
from histree.backends.cpu.backend import CpuBackend
from histree.backends.cpu.primitives import CpuPrimitives
from histree.backends.cpu.workers import Workers
from histree.backends.cuda import predict as cuda_predict
from histree.backends.cuda.backend import CudaBackend
from histree.backends.cuda.primitives import CudaPrimitives
from histree.backends.primitives import Primitives
from histree.data.arrays import is_on_device, to_host, working_beside
from histree.data.table import Table
from histree.growing.grower import grow
from histree.growing.task import Task
from histree.tree import Tree
from histree_kernels.cuda import launcher
from histree_kernels.records import Sample


def grow_on(
    card: int | None,
    task: Task,
    n_jobs: int | None,
    on_progress: Callable[[int], object] = lambda n_rows: None,
) -> Tree:
    """Grow a tree on a card or, for None, on the CPU."""
    if card is not None:
        with launcher.cupy().cuda.Device(card):
            return grow(CudaBackend(task), task, on_progress)
    with working_beside(task.table.blocks[0], *task.sample):
        table = task.table.moved(to_host) if task.table.is_on_device else task.table
        task = task._replace(table=table, sample=Sample(*map(to_host, task.sample)))
    with Workers(n_jobs) as workers:
        return grow(CpuBackend(task, workers), task, on_progress)


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Any:
    """Return the leaf that each row reaches. A walk costs less than a copy, so rows stay put."""
    if table.is_on_device:
        return cuda_predict.apply_tree(tree, table)
    return cpu_predict.apply_tree(tree, table, n_jobs)


@contextmanager
def primitives_beside(array: Any, n_jobs: int | None) -> Iterator[Primitives]:
    """Yield the Primitives of the place where an array is."""
    with Workers(n_jobs) as workers:
        yield CudaPrimitives() if is_on_device(array) else CpuPrimitives(workers)
