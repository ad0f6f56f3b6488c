"""The trainer for rows in this process: on the CPU's threads, or on one GPU."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from histree.backends.cuda.gpus import release_cached_memory
from histree.data.arrays import to_host
from histree.data.bad_rows import UnfitDataError
from histree.data.targets import read_targets
from histree.data.weights import read_weights
from histree.dispatch import trust
from histree.dispatch.choice import Choice, choose_device
from histree.dispatch.costs import Costs
from histree.dispatch.devices import Device, open_device
from histree.growing.bootstrap import Bootstrap, drawn_task, joined_limbs, sum_weights
from histree.growing.grower import grow
from histree.growing.task import Task, sample_on_host
from histree.training import fallback
from histree.training.leaf_rows import from_partition, from_walk, leaves_partition_entries
from histree.training.progress import announce, progress_bar
from histree.training.resampling import (
    Changes,
    changed_params,
    changed_sample,
    scaled,
    weight_range,
)
from histree.training.trainer import GrownTree, Resources, Trainer
from histree.tree.structure import Tree
from histree_kernels.records import Array, Sample

Result = TypeVar("Result")


class LocalTrainer(Trainer):
    """Keeps the device that it picks at the first tree. Under "auto", the CPU is its fallback."""

    _costs = Costs()

    def __init__(self, task: Task, resources: Resources) -> None:
        super().__init__(task, task.table.n_rows, resources)
        self._choice: Choice | None = None  # made when there is first work
        self._device: Device | None = None  # open from then until the trainer closes

    @property
    def device(self) -> str:
        """The name of the device that grew the latest tree."""
        assert self._choice is not None, "nothing has been grown"
        return self._choice.device

    def grow_each(self, tasks: Sequence[Task]) -> list[Tree]:
        """Grow the tasks together. Their tables may differ only in how categories are numbered."""
        verbose = self._resources.verbose
        n_rows = sum(task.n_entries for task in tasks) if verbose else 0

        def work(device: Device) -> list[Tree]:
            with progress_bar(verbose, n_rows) as on_progress:
                return device.grow_each(tasks, on_progress)

        return self._run(work, tasks[0], len(tasks))

    def grow_forest(self, bootstrap: Bootstrap) -> list[Tree]:
        """Grow a tree for each seed. Its rows are drawn only when its turn comes."""
        n_trees = bootstrap.share * len(bootstrap.seeds)  # as if each had all the rows
        n_rows = max(round(n_trees * self.task.n_entries), 1)

        def work(device: Device) -> list[Tree]:
            with progress_bar(self._resources.verbose, n_rows) as on_progress:
                trees = device.grow_forest(self.task, bootstrap, on_progress)
                on_progress(n_rows)  # the trees may have drawn fewer than was expected
                return trees

        typical = drawn_task(self.task, bootstrap)
        return self._run(work, typical, n_trees, bootstrap)

    def class_totals(self) -> Array:
        """Add up the weights on the host, as a cluster would."""
        return joined_limbs(sum_weights(self.task.params.n_classes, self._sample))

    def run(self, work: Callable[[Device], Result]) -> Result:
        """Do some other work on the task's rows, on the device that would grow its tree."""
        return self._run(work, self.task, 1)

    def close(self) -> None:
        """End the threads, and free the device's memory."""
        gpu = None if self._device is None else self._device.gpu
        self._close_device()
        if gpu is not None and not self.task.table.is_on_device:
            release_cached_memory(gpu)  # the caller may never use CuPy

    def _grow(self, task: Task, changes: Changes, with_leaf_rows: bool) -> GrownTree:
        if not changes.is_empty:
            task = self._with_changes(task, changes)

        def work(device: Device) -> GrownTree:
            backend = device.backend(task)
            with progress_bar(self._resources.verbose, task.n_entries) as on_progress:
                (tree,) = grow(backend, task, on_progress)
            if not with_leaf_rows:
                return GrownTree(tree, None)
            if leaves_partition_entries(task):
                return GrownTree(tree, from_partition(tree, backend.entry_rows()))
            rows = sample_on_host(task).rows
            return GrownTree(tree, from_walk(tree, rows, device.apply(tree)[rows]))

        return self._run(work, task, 1)

    @cached_property
    def _sample(self) -> Sample:
        return sample_on_host(self.task)

    def _with_changes(self, task: Task, changes: Changes) -> Task:
        if changes.weights is not None:
            changes = changes._replace(weights=read_weights(to_host(changes.weights), self._n_rows))
        if changes.targets is not None:
            changes = changes._replace(targets=read_targets(to_host(changes.targets), self._n_rows))
        sample = changed_sample(self._sample, changes)
        params = changed_params(task.params, changes, weight_range(sample))
        if changes.weights is not None:
            sample = scaled(sample, params)
        return task._replace(sample=sample, params=params, bin_rows=self._sample.rows)

    def _run(
        self,
        work: Callable[[Device], Result],
        task: Task,
        n_trees: float,
        bootstrap: Bootstrap | None = None,
    ) -> Result:
        """Do some work, of which `task` is typical. The CPU would give the same result."""
        request, n_jobs, _, gpu_offset = self._resources
        if self._choice is None:
            self._choice = choose_device(request, task, n_jobs, n_trees, gpu_offset, self._costs)
        choice = self._choice
        if request != "auto" or choice.gpu is None:
            return self._work_on(choice, work, task)
        try:
            reason = None
            if self._device is None:
                reason = fallback.lack_of_room(choice.gpu, self._costs.gpu_bytes(task))
            if reason is None:
                self._check_gpu(choice.gpu, task, bootstrap)
                return self._work_on(choice, work, task)
        except UnfitDataError:
            raise
        except Exception as error:
            reason = fallback.give_up_on(choice.gpu, error, self.task)
        # Only now is the traceback gone, and with it the arrays that the work held.
        self._close_device()
        release_cached_memory(choice.gpu)
        self._choice = Choice(None, reason)
        return self._work_on(self._choice, work, task)

    def _check_gpu(self, gpu: int, task: Task, bootstrap: Bootstrap | None) -> None:
        trust.check_gpu(gpu, task, bootstrap)

    def _work_on(self, choice: Choice, work: Callable[[Device], Result], task: Task) -> Result:
        if self._device is None:
            announce(self._resources.verbose, choice.device, choice.reason)
            # The first tree's SplitParams tell how large a bin is, and so how many there can be.
            binned = self.task._replace(params=task.params)
            self._device = open_device(choice.gpu, binned, self._resources.n_jobs)
        with self._device.made_current():
            return work(self._device)

    def _close_device(self) -> None:
        if self._device is not None:
            self._device.close()
            self._device = None
