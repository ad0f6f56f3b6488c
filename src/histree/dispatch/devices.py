"""One device, with a table's bins on it and the threads that serve it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Event
from typing import Any, NamedTuple, cast

import numpy as np

from histree.backends.cpu import predict as cpu_predict
from histree.backends.cpu.backend import CpuBackend, CpuBins
from histree.backends.cpu.compiling import compile_ahead
from histree.backends.cpu.oblique.backend import ObliqueBackend
from histree.backends.cpu.primitives import CpuPrimitives
from histree.backends.cpu.sparse import SparseBackend, Workspaces, index_table
from histree.backends.cuda import predict as cuda_predict
from histree.backends.cuda.backend import BATCH_ENTRIES, CudaBackend, CudaBins
from histree.backends.cuda.bootstrap import draw_trees
from histree.backends.cuda.dataset import with_sample
from histree.backends.cuda.gpus import FitAllocator
from histree.backends.cuda.primitives import CudaPrimitives
from histree.backends.entry_buffers import EntryBuffers
from histree.backends.primitives import Primitives
from histree.data.arrays import is_on_device, to_device, to_host, working_beside
from histree.data.sparse import SparseTable
from histree.data.table import Table
from histree.growing.algorithms.oblique import Oblique
from histree.growing.backend import LocalBackend, OnProgress
from histree.growing.bootstrap import Bootstrap, ForestTasks
from histree.growing.grower import grow
from histree.growing.task import Task, joined
from histree.threads.workers import Workers
from histree.tree.structure import Tree
from histree_kernels.cuda.runtime import cupy
from histree_kernels.records import HIST, Array, Sample

_TREES_PER_THREAD = 3  # with fewer, threads that took whole trees would end far apart
_JOINED_ENTRIES = 1 << 16  # smaller trees grow together, and share the time that Python takes
_TREE_CELL_COST = 10.0  # nanoseconds


def on_host(task: Task) -> Task:
    """Return a task whose table and Sample are on the host."""
    with working_beside(task.table.blocks[0], *task.sample):
        table = task.table.moved(to_host) if task.table.is_on_device else task.table
        return task._replace(table=table, sample=Sample(*map(to_host, task.sample)))


class Device(ABC):
    """Grows trees on one task's table. It moves and bins the table once, when a tree needs that."""

    gpu: int | None = None  # its number, or None for the CPU

    def __init__(self, task: Task, n_jobs: int | None) -> None:
        self._task = task
        self._n_jobs = n_jobs
        self.workers = Workers(n_jobs)

    def close(self) -> None:
        """End the threads."""
        self.workers.__exit__()

    @property
    @abstractmethod
    def table(self) -> Table:
        """The task's table, on this device."""

    @abstractmethod
    def made_current(self) -> AbstractContextManager[object]:
        """Return the context in which the methods below are to be called."""

    @abstractmethod
    def backend(self, task: Task) -> LocalBackend:
        """Return a task's Backend, which is good until the next is asked for."""

    @abstractmethod
    def grow_each(self, tasks: Sequence[Task], on_progress: OnProgress) -> list[Tree]:
        """Grow some trees, in the way that keeps the device busiest."""

    def grow_forest(self, base: Task, bootstrap: Bootstrap, on_progress: OnProgress) -> list[Tree]:
        """Grow a tree from each draw of a task's rows."""
        return self.grow_each(ForestTasks(base, bootstrap), on_progress)

    @abstractmethod
    def apply(self, tree: Tree) -> Array:
        """Return, on the host, the node at which each row of the table comes to rest."""

    def _shares_bins(self, task: Task) -> bool:
        """Tell whether the table's bins give a task its tree. Only "hist" trees depend on edges."""
        if task.table is not self._task.table:  # it numbers the categories otherwise
            return False
        has_same_edges = task.bin_rows is not None or task.sample is self._task.sample
        return task.params.splitter != HIST or has_same_edges


class _TreeResources(NamedTuple):
    """What one tree at a time may use."""

    workers: Workers  # that share its work
    buffers: EntryBuffers  # that the tree before it left


class CpuDevice(Device):
    """The CPU's threads."""

    def __init__(self, task: Task, n_jobs: int | None) -> None:
        super().__init__(task, n_jobs)
        self._on_host = on_host(task)
        self._bins = CpuBins(self._on_host, n_jobs)
        self._resources = _TreeResources(self.workers, EntryBuffers())

    @property
    def table(self) -> Table:
        """The task's table, on the host."""
        return self._on_host.table

    def made_current(self) -> AbstractContextManager[object]:
        """Return a context that does nothing."""
        return nullcontext()

    def backend(self, task: Task) -> LocalBackend:
        """Return a Backend that uses all the threads."""
        compile_ahead(task, self.workers)
        return self._backend(task, self._resources)

    def grow_each(self, tasks: Sequence[Task], on_progress: OnProgress) -> list[Tree]:
        """Give each thread whole trees if there are enough, or else a share of each."""
        if len(tasks) > 1 and len(tasks) >= _TREES_PER_THREAD * self.workers.n_threads:
            compile_ahead(self._task, self.workers)
            return self._grow_a_tree_a_thread(tasks, on_progress)
        return [tree for task in tasks for tree in grow(self.backend(task), task, on_progress)]

    def apply(self, tree: Tree) -> Array:
        """Walk the table's rows down a tree."""
        return cpu_predict.apply_tree(tree, self.table, self._n_jobs)

    def _backend(self, task: Task, resources: _TreeResources) -> LocalBackend:
        shares_bins = self._shares_bins(task)
        if task.table is self._task.table:
            task = task._replace(table=self._on_host.table)
        is_own = task.sample is self._task.sample
        task = task._replace(sample=self._on_host.sample) if is_own else on_host(task)
        bins = self._bins if shares_bins else CpuBins(task, self._n_jobs)
        kind = ObliqueBackend if isinstance(task.algorithm, Oblique) else CpuBackend
        return kind(task, bins, resources.workers, resources.buffers)

    def _grow_a_tree_a_thread(self, tasks: Sequence[Task], on_progress: OnProgress) -> list[Tree]:
        trees: dict[int, list[Tree]] = {}
        has_failed = Event()

        def report(n_rows: float) -> None:
            if has_failed.is_set():
                raise CancelledError
            on_progress(n_rows)

        def grow_part(part: slice, resources: _TreeResources) -> None:
            try:
                own = (tasks[i] for i in range(part.start, part.stop))
                trees[part.start] = [
                    tree
                    for task in joined(own, _JOINED_ENTRIES)
                    for tree in grow(self._backend(task, resources), task, report)
                ]
            except CancelledError:
                pass
            except BaseException:
                has_failed.set()  # or Ctrl-C would wait for the other threads' trees
                raise

        cost = _TREE_CELL_COST * self._task.n_entries * self._task.table.n_features
        costs = np.full(len(tasks), cost)
        self.workers.run(grow_part, costs, lambda: _TreeResources(Workers(1), EntryBuffers()))
        return [tree for start in sorted(trees) for tree in trees[start]]


class SparseDevice(CpuDevice):
    """The CPU's threads, with a sparse matrix's sorted columns in place of bins."""

    def __init__(self, task: Task, n_jobs: int | None) -> None:
        super().__init__(task, n_jobs)
        assert isinstance(task.table, SparseTable)
        compile_ahead(task, self.workers)
        self._index = index_table(task.table, self.workers)
        self._workspaces = Workspaces(self._index, task.params)

    def _backend(self, task: Task, resources: _TreeResources) -> LocalBackend:
        backend = SparseBackend(on_host(task), self._index, self._workspaces, resources.workers)
        return cast(LocalBackend, backend)


class CudaDevice(Device):
    """One GPU. CuPy's pool hands the memory of one tree's entries to the next."""

    def __init__(self, gpu: int, task: Task, n_jobs: int | None) -> None:
        super().__init__(task, n_jobs)
        self.gpu = gpu
        self._bins: CudaBins | None = None  # making it uploads the table
        self._allocator = FitAllocator()

    def close(self) -> None:
        """End the threads, and let go of the bins."""
        super().close()
        self._bins = None

    @property
    def table(self) -> Table:
        """The task's table, on the GPU."""
        return self._shared_bins().table

    @contextmanager
    def made_current(self) -> Iterator[None]:
        """Make this CuPy's current device."""
        with cupy().cuda.Device(self.gpu), self._allocator.in_use():
            yield

    def backend(self, task: Task) -> CudaBackend:
        """Return a Backend on the GPU."""
        return CudaBackend(task, self._shared_bins() if self._shares_bins(task) else CudaBins(task))

    def grow_each(self, tasks: Sequence[Task], on_progress: OnProgress) -> list[Tree]:
        """Grow a forest's trees in joined batches, since one tree's nodes seldom fill a GPU."""
        trees = []
        for task in joined(tasks, BATCH_ENTRIES):
            trees += grow(self.backend(task), task, on_progress)
        return trees

    def grow_forest(self, base: Task, bootstrap: Bootstrap, on_progress: OnProgress) -> list[Tree]:
        """Draw and grow as many trees at a time as the memory allows."""
        shared = self._shared_bins()
        base = base._replace(sample=Sample(*(to_device(a) if len(a) else a for a in base.sample)))
        data = with_sample(shared.raw, base.sample)
        tree_entries = max(bootstrap.share * base.n_entries, 1)
        step = max(int(shared.budget.joined_entries / tree_entries), 1) if base.can_be_joined else 1
        trees = []
        for start in range(0, len(bootstrap.seeds), step):
            some = bootstrap._replace(seeds=bootstrap.seeds[start : start + step])
            task = draw_trees(base, some, data)
            if task is None:  # the rule for an empty draw is the host's alone
                trees += super().grow_forest(base, some, on_progress)
            else:
                trees += grow(self.backend(task), task, on_progress)
        return trees

    def apply(self, tree: Tree) -> Array:
        """Walk the table's rows down a tree."""
        return to_host(cuda_predict.apply_tree(tree, self.table))

    def _shared_bins(self) -> CudaBins:
        if self._bins is None:
            self._bins = CudaBins(self._task)
        return self._bins


def open_device(gpu: int | None, task: Task, n_jobs: int | None) -> Device:
    """Return a GPU or, for None, the CPU. The caller must close it."""
    if gpu is not None:
        return CudaDevice(gpu, task, n_jobs)
    return (SparseDevice if task.table.is_sparse else CpuDevice)(task, n_jobs)


@contextmanager
def primitives_beside(array: Any, n_jobs: int | None) -> Iterator[Primitives]:
    """Yield the Primitives of the place where an array is."""
    with Workers(n_jobs) as workers:
        yield CudaPrimitives() if is_on_device(array) else CpuPrimitives(workers)
