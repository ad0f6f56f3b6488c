"""The trainer for rows that lie on the workers of a cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from histree.backends.cpu.predict import apply_tree
from histree.cluster.backend import ClusterBackend, without_rows
from histree.cluster.binning import SpreadBins, bin_shards
from histree.cluster.gathering import GatheredRows, pack, unpack
from histree.cluster.link import Future, Link
from histree.cluster.reading import SpreadExamples
from histree.cluster.resampling import changed_shards
from histree.cluster.roots import measure_roots, root_rows
from histree.cluster.rows import by
from histree.cluster.shard import Shard
from histree.cluster.workers import share_out
from histree.growing.backend import OnProgress, new_root
from histree.growing.bootstrap import Bootstrap, drawn_task, joined_limbs, sum_weights
from histree.growing.grower import grow
from histree.growing.task import Task
from histree.training.leaf_rows import LeafRows, from_walk
from histree.training.progress import announce, progress_bar
from histree.training.resampling import Changes
from histree.training.trainer import GrownTree, Resources, Trainer
from histree.tree.structure import Tree
from histree_kernels.records import Array, SplitParams

Result = TypeVar("Result")

_JOINED_TREES = 8  # that share each round of messages; a worker holds the entries of all


class ClusterTrainer(Trainer):
    """Grows trees from Shards. Each worker picks its own device, and falls back by itself."""

    device = "dask"

    def __init__(self, link: Link, data: SpreadExamples, task: Task, resources: Resources) -> None:
        super().__init__(task, int(data.bounds[-1]), resources)
        self._link = link
        self._data = data
        self._worker_resources = share_out(resources, link)
        self._bins: SpreadBins | None = None  # made when a tree first needs them
        announce(resources.verbose, self.device, "X is a Dask collection")

    def grow_each(self, tasks: Sequence[Task]) -> list[Tree]:
        """Grow the tasks in turn. The rows are not at hand, so none can have other ones."""
        if any(task.sample is not self.task.sample for task in tasks):
            raise ValueError("On a cluster, only `grow` and `grow_forest` can change the rows.")
        return [self._grow(task, Changes(), with_leaf_rows=False).tree for task in tasks]

    def grow_forest(self, bootstrap: Bootstrap) -> list[Tree]:
        """Grow a few trees at a time, which share each round of messages."""
        task = drawn_task(self.task, bootstrap)
        # Only a backend that has all the rows takes the shortcuts of small counts.
        task = task._replace(params=task.params._replace(has_small_counts=False))
        seeds = bootstrap.seeds
        step = _JOINED_TREES if task.can_be_joined else 1
        n_rows = int(bootstrap.share * task.n_entries * len(seeds))
        trees = []
        with progress_bar(self._resources.verbose, n_rows) as on_progress:
            for start in range(0, len(seeds), step):
                some = bootstrap._replace(seeds=seeds[start : start + step])
                trees += self._grow_joined(task, self._data.shards, some, on_progress)
        return trees

    def class_totals(self) -> Array:
        """Add up the partitions' weights, in whole numbers."""
        return class_totals(self._link, self._data, self.task.params.n_classes)

    def close(self) -> None:
        """Let the workers drop the bins. The Shards last as long as the Link."""
        self._bins = None

    def _grow(self, task: Task, changes: Changes, with_leaf_rows: bool) -> GrownTree:
        shards = self._data.shards
        if not changes.is_empty:
            shards, task = changed_shards(self._link, self._data, task, changes)
        with progress_bar(self._resources.verbose, task.n_entries) as on_progress:
            (tree,) = self._grow_joined(task, shards, Bootstrap([task.seed]), on_progress)
        return GrownTree(tree, self._leaf_rows(tree, shards) if with_leaf_rows else None)

    def _grow_joined(
        self, task: Task, shards: list[Future], bootstrap: Bootstrap, on_progress: OnProgress
    ) -> list[Tree]:
        rows = root_rows(self._link, shards, bootstrap, task.params)
        task = measure_roots(rows, task, bootstrap.seeds)
        bins = partial(self._bin_once, task.params)
        backend = ClusterBackend(task, rows, bins, self._data.row_bytes, self._worker_resources)
        del rows  # or the workers would keep the roots' entries to the end
        return grow(backend, task, on_progress)

    def _bin_once(self, params: SplitParams) -> SpreadBins:
        if self._bins is None:
            self._bins = bin_shards(
                self._link,
                self._data.shards,
                self.task._replace(params=params),
                self._worker_resources.shared.n_jobs,
            )
        return self._bins

    def _leaf_rows(self, tree: Tree, shards: list[Future]) -> LeafRows:
        """Walk each partition's rows: small nodes were finished elsewhere, from copies."""
        walk = partial(_walk, tree, self._worker_resources.shared.n_jobs)
        walks = self._link.gather(self._link.map(walk, shards))
        rows = np.concatenate([part.rows for part in walks])
        return from_walk(tree, rows, np.concatenate([part.nodes for part in walks]))


def class_totals(link: Link, data: SpreadExamples, n_classes: int) -> Array:
    """Return the Shards' weight in each class."""
    return joined_limbs(link.total(partial(_sum_weights, n_classes), by(np.add), data.shards))


def _sum_weights(n_classes: int, shard: Shard) -> Array:
    return sum_weights(n_classes, shard.sample)


class _Walk(NamedTuple):
    """Where the rows of one partition end."""

    rows: Array  # numbered as in the whole table
    nodes: Array  # one for each of those


def _walk(tree: Tree, n_jobs: int | None, shard: Shard) -> _Walk:
    rows = shard.sample.rows
    return _Walk(rows + np.uint32(shard.first_row), apply_tree(tree, shard.table, n_jobs)[rows])


def call_on_one_worker(
    link: Link, data: SpreadExamples, task: Task, function: Callable[[Task], Result]
) -> Result:
    """Bring all the training rows to one worker, and call a function there on their task."""
    root = new_root(task)
    rows = root_rows(link, data.shards, Bootstrap([task.seed]), task.params)
    parts = rows.map(partial(pack, root, None, None))
    call = partial(_call_with_rows, function, without_rows(task), root)
    return link.gather([link.submit(call, *parts)])[0]


def _call_with_rows(
    function: Callable[[Task], Result], task: Task, root: Array, *parts: GatheredRows
) -> Result:
    task, _ = unpack(task, root, parts)
    return function(task)
