"""Grow a tree or a forest from Shards."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from histree.backends.edges import affordable_bins
from histree.cluster.backend import ClusterBackend, without_rows
from histree.cluster.binning import bin_shards
from histree.cluster.gathering import GatheredRows, pack, unpack
from histree.cluster.link import Link
from histree.cluster.reading import SpreadExamples
from histree.cluster.rows import Devices, Rows, by
from histree.cluster.shard import Entries, Shard, entries_of
from histree.growing.backend import new_root
from histree.growing.grower import grow
from histree.growing.stopping import lightest_weights, weight_floor
from histree.growing.task import Task, WholeTree
from histree.pruning.base import Evidence, Pruner
from histree.training.bootstrap import bootstrap_counts, drawn_sample, row_hashes
from histree.tree.structure import Tree
from histree_kernels.records import Array

RAISING_BYTES = 1 << 30  # of training rows, which subtree raising needs on one worker
_JOINED_TREES = 8  # that share each round of messages; a worker holds the entries of all


class Draws(NamedTuple):
    """The trees to grow, and how each draws its rows."""

    keys: Sequence[int]
    rate: float | None = None  # None for no bootstrap
    balances: bool = False


def grow_trees(
    link: Link,
    data: SpreadExamples,
    task: Task,
    draws: Draws,
    devices: Devices,
    on_progress: Callable[[float], object],
) -> list[Tree]:
    """Grow a tree for each key."""
    if draws.rate is not None:
        task = task._replace(params=task.params._replace(is_weighted=True))
    bin_once = cache(
        partial(
            bin_shards, link, data.shards, task.n_entries, affordable_bins(task), devices.n_jobs
        )
    )
    trees, step = [], _JOINED_TREES if task.can_be_joined else 1
    for start in range(0, len(draws.keys), step):
        some = draws._replace(keys=draws.keys[start : start + step])
        rows = _root_rows(link, data, some, task.params.n_classes)
        sizes, weight, lightest = rows.total(_measure, _merge_measures)
        n_entries = int(sizes.sum())
        weight = weight or n_entries  # it is 0 if entries carry no weights, and so weigh 1 each
        joined = task._replace(
            sample=task.sample._replace(rows=np.broadcast_to(np.uint32(0), n_entries)),
            parts=tuple(zip(some.keys, sizes.tolist(), strict=True)),
            whole=WholeTree(n_entries, weight, weight_floor(lightest, n_entries)),
        )
        backend = ClusterBackend(joined, rows, bin_once, data.row_bytes, devices)
        del rows  # or the workers would keep the roots' entries to the end
        trees += grow(backend, joined, on_progress)
    return trees


def prune_beside_rows(
    link: Link, data: SpreadExamples, task: Task, pruner: Pruner, tree: Tree
) -> Tree:
    """Bring the training rows to one worker, and prune the tree there."""
    root, rows = new_root(task), _root_rows(link, data, Draws([0]), task.params.n_classes)
    prune = partial(_prune, pruner, tree, without_rows(task), root)
    return link.gather([link.submit(prune, *rows.map(partial(pack, root, None, None)))])[0]


def _prune(pruner: Pruner, tree: Tree, task: Task, root: Array, *parts: GatheredRows) -> Tree:
    return pruner._prune(tree, Evidence(task.params.criterion, unpack(task, root, parts)[0]))[0]


def _root_rows(link: Link, data: SpreadExamples, draws: Draws, n_classes: int) -> Rows:
    """Give each partition its entries of the roots."""
    totals, lowest = None, np.empty(0, np.uint64)
    if draws.rate is not None:
        totals = link.total(partial(_count_draws, draws, n_classes), by(np.add), data.shards)
        if not totals.any(axis=1).all():
            lowest = link.total(partial(_lowest_hashes, draws), by(np.minimum), data.shards)
    entries = link.map(partial(_root_entries, draws, totals, lowest), data.shards)
    return Rows(link, data.shards, entries)


def _counts(key: int, draws: Draws, shard: Shard) -> Array:
    assert draws.rate is not None
    return bootstrap_counts(key, shard.sample.rows, draws.rate, shard.first_row)


def _count_draws(draws: Draws, n_classes: int, shard: Shard) -> Array:
    """Return how many rows of each class each tree draws."""
    rows, labels = shard.sample.rows, shard.sample.labels
    labels = labels[rows] if n_classes else np.zeros(len(rows), np.uint8)
    totals = [np.bincount(labels, _counts(key, draws, shard), n_classes) for key in draws.keys]
    return np.array(totals)


def _lowest_hashes(draws: Draws, shard: Shard) -> Array:
    return np.array(
        [row_hashes(key, shard.sample.rows, shard.first_row).min() for key in draws.keys]
    )


def _root_entries(draws: Draws, totals: Array | None, lowest: Array, shard: Shard) -> Entries:
    if totals is None:
        return entries_of([shard.sample] * len(draws.keys))
    samples = []
    for i, (key, drawn) in enumerate(zip(draws.keys, totals, strict=True)):
        counts, balances = _counts(key, draws, shard), draws.balances
        if not drawn.any():  # no tree can grow from nothing
            counts, balances = (
                row_hashes(key, shard.sample.rows, shard.first_row) == lowest[i],
                False,
            )
        samples.append(drawn_sample(shard.sample, counts, drawn if balances else None))
    return entries_of(samples)


class _Measures(NamedTuple):
    sizes: Array  # each tree's number of entries
    weight: float
    lightest: Array


def _measure(shard: Shard, entries: Entries) -> _Measures:
    return _Measures(entries.sizes, float(entries.weights.sum()), lightest_weights(entries.weights))


def _merge_measures(*parts: _Measures) -> _Measures:
    sizes, weights, lightest = zip(*parts, strict=True)
    return _Measures(
        np.sum(sizes, axis=0), sum(weights), lightest_weights(np.concatenate(lightest))
    )
