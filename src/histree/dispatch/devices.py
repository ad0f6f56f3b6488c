"""Run on a given device."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Event
from typing import Any

import numpy as np

from histree.backends.cpu import predict as cpu_predict
from histree.backends.cpu.backend import CpuBackend, CpuBins
from histree.backends.cpu.primitives import CpuPrimitives
from histree.backends.cpu.workers import Workers
from histree.backends.cuda import predict as cuda_predict
from histree.backends.cuda.backend import BATCH_ENTRIES, CudaBackend, CudaBins
from histree.backends.cuda.primitives import CudaPrimitives
from histree.backends.primitives import Primitives
from histree.data.arrays import is_on_device, to_host, working_beside
from histree.data.table import Table
from histree.growing.backend import Backend
from histree.growing.grower import grow
from histree.growing.task import Task, joined
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.cuda import launcher
from histree_kernels.records import HIST, Sample

_TREES_PER_THREAD = 3
_TREE_CELL_COST = 20.0  # nanoseconds


def on_host(task: Task) -> Task:
    """Return a task whose rows are on the host."""
    with working_beside(task.table.blocks[0], *task.sample):
        table = task.table.moved(to_host) if task.table.is_on_device else task.table
        return task._replace(table=table, sample=Sample(*map(to_host, task.sample)))


@contextmanager
def backend_on(gpu: int | None, task: Task, n_jobs: int | None) -> Iterator[Backend]:
    """Yield a task's Backend on a GPU or, for None, on the CPU."""
    with Workers(n_jobs) as workers:
        if gpu is None:
            task = on_host(task)
            yield CpuBackend(task, CpuBins(task, n_jobs), workers)
        else:
            with launcher.cupy().cuda.Device(gpu):
                yield CudaBackend(task, CudaBins(task), workers)


def grow_on(
    gpu: int | None,
    tasks: Sequence[Task],
    n_jobs: int | None,
    on_progress: Callable[[float], object] = lambda n_rows: None,
) -> list[Tree]:
    """Grow trees from some rows of one table, on a GPU or, for None, on the CPU."""
    if gpu is None:
        return _grow_on_cpu(tasks, n_jobs, on_progress)
    trees, shared = [], None
    with Workers(n_jobs) as workers, launcher.cupy().cuda.Device(gpu):
        for task in joined(tasks, BATCH_ENTRIES):
            shared = shared if shared and _may_share_bins(task) else CudaBins(task)
            trees += grow(CudaBackend(task, shared, workers), task, on_progress)
    return trees


def _grow_on_cpu(
    tasks: Sequence[Task], n_jobs: int | None, on_progress: Callable[[float], object]
) -> list[Tree]:
    """Give each thread whole trees if there are enough, or else a share of each."""
    first = tasks[0]
    held, trees, failed = on_host(first), {}, Event()
    shared = CpuBins(held, n_jobs)

    def report(n_rows: float) -> None:
        if failed.is_set():
            raise CancelledError
        on_progress(n_rows)

    def grow_part(part: slice, workers: Workers) -> None:
        try:
            for i in range(part.start, part.stop):
                task = tasks[i] if i else held
                task = on_host(
                    task._replace(table=held.table) if task.table is first.table else task
                )
                bins = shared if _may_share_bins(task) else CpuBins(task, n_jobs)
                (trees[i],) = grow(CpuBackend(task, bins, workers), task, report)
        except CancelledError:
            pass
        except BaseException:
            failed.set()  # or Ctrl-C would wait for the other threads' trees
            raise

    with Workers(n_jobs) as workers:
        if len(tasks) > 1 and len(tasks) >= _TREES_PER_THREAD * workers.n_threads:
            cost = _TREE_CELL_COST * len(first.sample.rows) * first.table.n_features
            workers.run(grow_part, np.full(len(tasks), cost), lambda: Workers(1))
        else:
            grow_part(slice(0, len(tasks)), workers)
    return [trees[i] for i in range(len(tasks))]


def _may_share_bins(task: Task) -> bool:
    """Tell whether bins that suit other rows would give the same tree."""
    return task.params.splitter != HIST or task.forest_rows is not None


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Any:
    """Return the leaf that each row reaches. A walk costs less than a copy, so rows stay put."""
    if table.is_on_device:
        return cuda_predict.apply_tree(tree, table)
    return cpu_predict.apply_tree(tree, table, n_jobs)


def mean_values(packed: PackedTrees, table: Table, n_jobs: int | None) -> Any:
    """Return the mean of the values that some trees give each row."""
    if table.is_on_device:
        return cuda_predict.mean_values(packed, table)
    return cpu_predict.mean_values(packed, table, n_jobs)


@contextmanager
def primitives_beside(array: Any, n_jobs: int | None) -> Iterator[Primitives]:
    """Yield the Primitives of the place where an array is."""
    with Workers(n_jobs) as workers:
        yield CudaPrimitives() if is_on_device(array) else CpuPrimitives(workers)
