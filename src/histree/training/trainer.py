"""What every trainer offers, wherever its rows are.

A trainer is made from a Task, which has the table and the first Sample. It bins the table once, and
then grows as many trees on it as it is asked for. Each may depend on those before it:

    with LocalTrainer(task, resources) as trainer:
        for _ in range(n_rounds):
            tree, leaf_rows = trainer.grow(targets=residuals, with_leaf_rows=True)
            ...
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from histree.growing.bootstrap import Bootstrap
from histree.growing.task import Task
from histree.training.leaf_rows import LeafRows
from histree.training.resampling import Changes, mask_of_rows
from histree.tree.structure import Tree
from histree_kernels.records import Array


class Resources(NamedTuple):
    """The parameters that say how a tree is grown, and never change it."""

    device: str  # as the user gave it: "auto", "cpu", "cuda" or "cuda:N"
    n_jobs: int | None  # threads; None for all that the process may use
    verbose: int = 0  # whether to name the device and show progress
    gpu_offset: int = 0  # from CuPy's current GPU to the one to take, where none is named


class GrownTree(NamedTuple):
    """What `Trainer.grow` returns."""

    tree: Tree  # finished by its algorithm, but not pruned
    leaf_rows: LeafRows | None  # None unless they were asked for


class Trainer(ABC):
    """Holds a table, its bins, and the threads or GPU that grow its trees, until it is closed."""

    def __init__(self, task: Task, n_rows: int, resources: Resources) -> None:
        self.task = task
        self._n_rows = n_rows  # of the whole table, with those that the task leaves out
        self._resources = resources

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def grow(
        self,
        *,
        rows: Array | None = None,
        weights: Any = None,
        targets: Any = None,
        seed: int | None = None,
        with_leaf_rows: bool = False,
    ) -> GrownTree:
        """Grow one tree. What is not given is as in the trainer's task.

        Parameters
        ----------
        rows : ndarray of int, default=None
            The rows to grow from, each taken once. Those that the task leaves out stay out.
        weights, targets : array-like of shape (n_rows,), default=None
            A new weight, or a new target of a regression, for each row of the table. A row of
            weight 0 is left out. On a cluster they may be Dask collections.
        seed : int, default=None
            The seed of the tree's random draws.
        with_leaf_rows : bool, default=False
            Whether to find the rows of each leaf.

        Returns
        -------
        GrownTree
        """
        if targets is not None and self.task.params.n_classes:
            raise ValueError("Only a regression tree can be given new targets.")
        is_used = None if rows is None else mask_of_rows(rows, self._n_rows)
        task = self.task if seed is None else self.task._replace(seed=seed)
        return self._grow(task, Changes(is_used, weights, targets), with_leaf_rows)

    @property
    def n_rows(self) -> int:
        """The number of rows in the table, with those that the task leaves out."""
        return self._n_rows

    @property
    @abstractmethod
    def device(self) -> str:
        """The name of the device that grew the latest tree."""

    @abstractmethod
    def grow_each(self, tasks: Sequence[Task]) -> list[Tree]:
        """Grow trees that are all known beforehand, such as folds, on the trainer's rows."""

    @abstractmethod
    def grow_forest(self, bootstrap: Bootstrap) -> list[Tree]:
        """Grow a tree for each seed, from its own draw of the task's rows."""

    @abstractmethod
    def class_totals(self) -> Array:
        """Return the Sample's weight in each class, or in all. No partitioning changes its bits."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the bins, the threads and the device's memory."""

    @abstractmethod
    def _grow(self, task: Task, changes: Changes, with_leaf_rows: bool) -> GrownTree:
        """Do the work of `grow`. The new weights and targets have not been checked."""
