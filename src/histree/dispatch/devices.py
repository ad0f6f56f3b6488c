"""Run on a given device."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from itertools import starmap
from typing import Any

from histree.backends.cpu import predict as cpu_predict
from histree.backends.cpu.backend import CpuBackend, CpuBins
from histree.backends.cpu.primitives import CpuPrimitives
from histree.backends.cpu.workers import Workers
from histree.backends.cuda import predict as cuda_predict
from histree.backends.cuda.backend import CudaBackend, CudaBins
from histree.backends.cuda.primitives import CudaPrimitives
from histree.backends.primitives import Primitives
from histree.data.arrays import is_on_device, to_host, working_beside
from histree.data.table import Table
from histree.growing.backend import Backend
from histree.growing.grower import grow
from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.cuda import launcher
from histree_kernels.records import HIST, Sample


def on_host(task: Task) -> Task:
    """Return a task whose rows are on the host."""
    with working_beside(task.table.blocks[0], *task.sample):
        table = task.table.moved(to_host) if task.table.is_on_device else task.table
        return task._replace(table=table, sample=Sample(*map(to_host, task.sample)))


def backends_on(
    card: int | None, tasks: Iterable[Task], n_jobs: int | None
) -> Generator[tuple[Backend, Task], None, None]:
    """Yield a Backend for each task on some rows of one table, and the task as it is held there.

    The table is binned once, unless the bins would leave a trace in the trees.
    """
    shared: Any = None
    with (
        Workers(n_jobs) as workers,
        nullcontext() if card is None else launcher.cupy().cuda.Device(card),
    ):
        for task in tasks:
            if task.rules.splitter == HIST:
                shared = None
            if card is None:
                task = on_host(task)
                shared = shared or CpuBins(task, workers)
                yield CpuBackend(task, shared, workers), task
            else:
                shared = shared or CudaBins(task)
                yield CudaBackend(task, shared, workers), task


def grow_on(
    card: int | None,
    tasks: Iterable[Task],
    n_jobs: int | None,
    on_progress: Callable[[float], object] = lambda n_rows: None,
) -> list[Tree]:
    """Grow trees on a card or, for None, on the CPU."""
    with closing(backends_on(card, tasks, n_jobs)) as backends:
        return list(starmap(partial(grow, on_progress=on_progress), backends))


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Any:
    """Return the leaf that each row reaches. A walk costs less than a copy, so rows stay put."""
    if table.is_on_device:
        return cuda_predict.apply_tree(tree, table)
    return cpu_predict.apply_tree(tree, table, n_jobs)


def blend_values(tree: Tree, table: Table, n_jobs: int | None) -> Any:
    """Return each row's value in a tree that spreads missing values over its branches."""
    if table.is_on_device:
        return cuda_predict.blend_values(tree, table)
    return cpu_predict.blend_values(tree, table, n_jobs)


@contextmanager
def primitives_beside(array: Any, n_jobs: int | None) -> Iterator[Primitives]:
    """Yield the Primitives of the place where an array is."""
    with Workers(n_jobs) as workers:
        yield CudaPrimitives() if is_on_device(array) else CpuPrimitives(workers)
