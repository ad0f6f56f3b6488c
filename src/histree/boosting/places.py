"""Put a fit's rows in the place that is to work on them: the CPU, a GPU or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from histree.backends.cpu.compiling import compile_for_boosting
from histree.boosting.backend import BoostRows
from histree.boosting.cluster_rows import ClusterRows
from histree.boosting.cpu_rows import CpuRows, RowShape, bin_partition, new_rows
from histree.boosting.cuda_rows import CudaRows
from histree.boosting.features import Layout
from histree.boosting.growth import new_growth
from histree.boosting.partitions import InProcess, Mapper, Partition, Partitions
from histree.boosting.plan import Plan
from histree.boosting.team import TeamRows, team_size
from histree.cluster.link import Link
from histree.cluster.shard import Shard
from histree.data.arrays import to_device
from histree.data.table import Table
from histree.dispatch.devices import Device
from histree.growing.task import Task, sample_on_host
from histree.threads.workers import Workers
from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.records import BEST, Array


class Inputs(NamedTuple):
    """What a Place needs to start the rounds."""

    task: Task
    plan: Plan
    layout: Layout
    rows: Partitions
    given: Partition | None  # the rows that were given for validation, on the host
    first_scores: Callable[[Table], Any]  # of a table's rows, where those are

    def growth(self, is_mixed: Array, given: BoostRows | None, is_distant: bool) -> Growth:
        """Return the Growth of rows whose bins are mixed so."""
        is_mixed = is_mixed if given is None else is_mixed | given.is_mixed
        return new_growth(
            self.task, self.plan, self.layout, is_mixed, self.rows.n_training, is_distant
        )

    def shape(self, n_nodes: int = 1, n_threads: int = 1) -> RowShape:
        """Return the RowShape for trees of so many nodes."""
        return RowShape(self.plan.loss.kind, self.task.params.splitter == BEST, n_nodes, n_threads)


class Opened(NamedTuple):
    """Binned rows that have their first scores."""

    rows: BoostRows
    given: BoostRows | None
    growth: Growth


class Place(ABC):
    """Where a fit's partitions lie."""

    def __init__(self, mapper: Mapper, shards: list[Any], n_jobs: int | None) -> None:
        self.mapper = mapper
        self.shards = shards  # futures of each Shard
        self.n_jobs = n_jobs  # for the work on one partition

    @abstractmethod
    def open(self, inputs: Inputs) -> AbstractContextManager[Opened]:
        """Bin the rows, and keep all that the rounds need until a block ends."""

    def _given_on_cpu(self, inputs: Inputs) -> Any:
        if inputs.given is None:
            return None
        binned = bin_partition(inputs.layout, self.n_jobs, inputs.given)
        return CpuRows(
            binned, new_rows(binned, inputs.first_scores(inputs.given.table), inputs.shape())
        )


def place_on(device: Device, task: Task, n_jobs: int | None) -> Place:
    """Return the Place of a task's rows on the CPU or a GPU."""
    shard = Shard(list(device.table.blocks), sample_on_host(task), first_row=0)
    if device.gpu is None:
        compile_for_boosting(device.workers)
        return _OnCpu(InProcess(), [shard], n_jobs)
    return _OnGpu(InProcess(), [shard], n_jobs)


class _OnCpu(Place):
    @contextmanager
    def open(self, inputs: Inputs) -> Iterator[Opened]:
        (part,) = inputs.rows.parts
        n_rows = len(part.roles)
        n_threads = team_size(n_rows, len(inputs.layout.owners), self.n_jobs)
        binned = bin_partition(inputs.layout, self.n_jobs, part, n_threads, inputs.shape().is_exact)
        given = self._given_on_cpu(inputs)
        growth = inputs.growth(binned.is_mixed, given, is_distant=False)
        shape = inputs.shape(len(growth.nodes), n_threads)
        rows = TeamRows(
            binned, new_rows(binned, inputs.first_scores(part.table), shape), growth, n_threads
        )
        with rows.with_helpers():
            yield Opened(rows, given, growth)


class _OnGpu(Place):
    @contextmanager
    def open(self, inputs: Inputs) -> Iterator[Opened]:
        loss, is_exact = inputs.shape()[:2]

        def rows_of(part: Partition) -> CudaRows:
            part = part._replace(blocks=[to_device(block) for block in part.blocks])
            return CudaRows(
                part, inputs.layout, inputs.first_scores(part.table), loss, is_exact, workers
            )

        with Workers(self.n_jobs) as workers:
            rows = rows_of(inputs.rows.parts[0])
            given = None if inputs.given is None else rows_of(inputs.given)
            yield Opened(rows, given, inputs.growth(rows.is_mixed, given, is_distant=True))


class OnCluster(Place):
    """The workers of a cluster. Rows that are given for validation stay in this process."""

    mapper: Link

    @contextmanager
    def open(self, inputs: Inputs) -> Iterator[Opened]:
        """Bin each partition on its worker."""
        with Workers(self.n_jobs) as workers:
            rows = ClusterRows(
                self.mapper,
                inputs.rows.parts,
                inputs.layout,
                inputs.first_scores,
                inputs.shape(),
                self.n_jobs,
                workers,
            )
            given = self._given_on_cpu(inputs)
            yield Opened(rows, given, inputs.growth(rows.is_mixed, given, is_distant=True))
