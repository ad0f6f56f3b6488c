"""Bring some nodes' values to one worker, and search them there with its ordinary backend."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from histree.cluster.shard import Entries, Shard, find_branches, share_of, with_sizes
from histree.cluster.workers import WorkerResources
from histree.data.table import Table
from histree.growing.backend import Backend, Subtrees
from histree.growing.grower import grow_below
from histree.growing.task import Root, Task
from histree.training.local import LocalTrainer
from histree_kernels.records import (
    BY_CATEGORY,
    CATEGORY_BRANCH,
    NO_BRANCH,
    NO_FEATURE,
    ROUTE,
    TEST,
    Array,
    Routing,
    Sample,
    SplitParams,
    n_rows_of,
)

Result = TypeVar("Result")


class GatheredRows(NamedTuple):
    """One partition's entries of some nodes, in turn, each as a row of its own."""

    values: Array  # (entries, features)
    weights: Array  # as in a Sample
    labels: Array  # (outputs, entries), or no outputs
    targets: Array  # the same
    sizes: Array  # by node


def pack(
    nodes: Array, is_taken: Array | None, routing: Routing | None, shard: Shard, entries: Entries
) -> GatheredRows:
    """Pack some features, or all. With `routing`, one more column has each entry's branch."""
    nodes, sample = share_of(nodes, shard, entries)
    table = shard.table
    blocks = shard.blocks
    if is_taken is not None:
        blocks = [column[:, None] for column in compress(table.each_column(), is_taken)]
    taken = [block[sample.rows] for block in blocks]
    if routing is not None:
        branches = find_branches(nodes, routing, np.empty(0, np.int64), table, sample)[0]
        taken.append(np.where(branches == NO_BRANCH, np.nan, branches).astype(np.float32)[:, None])
    labels, targets = shard.y_of(sample.rows)
    return GatheredRows(
        np.concatenate(taken, axis=1), sample.weights, labels, targets, n_rows_of(nodes)
    )


def unpack(task: Task, nodes: Array, parts: Sequence[GatheredRows]) -> tuple[Task, Array]:
    """Return the task with the rows of all partitions, and the nodes as ranges of them."""
    values, weights = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
    labels, targets = (np.hstack([part[i] for part in parts]).ravel() for i in (2, 3))
    owners = np.concatenate([np.repeat(np.arange(len(nodes)), part.sizes) for part in parts])
    rows = np.argsort(owners, kind="stable").astype(np.uint32)
    sample = Sample(rows, weights[rows[: len(weights)]], labels, targets)
    nodes = with_sizes(nodes, n_rows_of(nodes))
    roots = tuple(map(Root, nodes["seed"].tolist(), n_rows_of(nodes).tolist()))
    return task._replace(table=Table([values], task.table.names), sample=sample, roots=roots), nodes


def _on_own_device(
    work: Callable[[Backend], Result], task: Task, resources: WorkerResources
) -> Result:
    with LocalTrainer(task, resources.own()) as trainer:
        return trainer.run(lambda device: work(device.backend(task)))


def finish_subtrees(
    task: Task, nodes: Array, resources: WorkerResources, *parts: GatheredRows
) -> Subtrees:
    """Grow all that is below some nodes."""
    task, nodes = unpack(task, nodes, parts)
    return _on_own_device(lambda backend: grow_below(backend, task, nodes), task, resources)


def sort_features(
    task: Task,
    nodes: Array,
    is_drawn: Array,
    params: SplitParams,
    resources: WorkerResources,
    *parts: GatheredRows,
) -> Array:
    """Return what `Backend.find_by_sorting` does. The features that any node drew were packed."""
    features = np.flatnonzero(is_drawn.any(axis=0))
    task, nodes = unpack(task._replace(n_categories=None), nodes, parts)
    mask = np.zeros((len(nodes), task.table.n_features), np.bool_)
    mask[:, : len(features)] = is_drawn[:, features]

    def work(backend: Backend) -> Array:
        if params.criterion.counts_branches:
            backend.route(nodes, _by_column(len(nodes), len(features)), np.empty(0, np.int64))
        return backend.find_by_sorting(nodes, mask, params)

    cuts = _on_own_device(work, task, resources)
    cuts = cuts[cuts["feature"] != NO_FEATURE]
    cuts["feature"] = features[cuts["feature"]]
    return cuts


def _by_column(n_nodes: int, column: int) -> Routing:
    """Return the binary splits that read each entry's branch from a column."""
    routes = np.zeros(n_nodes, ROUTE)
    test = np.zeros(1, TEST)
    routes["stop_test"] = 1
    routes["first_child"] = 2 * np.arange(n_nodes)
    routes["n_children"] = 2
    test["feature"] = column
    test["kind"] = BY_CATEGORY
    return Routing(routes, test, np.empty(0, CATEGORY_BRANCH))
