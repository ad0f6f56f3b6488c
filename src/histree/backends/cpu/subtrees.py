"""Finish nodes whose rows fit in the cache, each on one thread."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from histree.backends.categories import workspace_for
from histree.backends.cpu.search import search_workspace_for
from histree.growing.backend import Subtrees, most_descendants
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.node import Counting, node_workspace
from histree_kernels.cpu.grow.subtree import (
    N_GROWN,
    SubtreeOutput,
    SubtreeWorkspace,
    grow_subtrees,
    subtree_output,
    subtree_stack,
    with_room,
)
from histree_kernels.cpu.search.presorted_search import keeps_orders
from histree_kernels.records import Array, Sample, SplitParams, copy_records, n_moments, n_rows_of

_CELL_COST = 30.0  # nanoseconds for one row of one feature
_FIRST_VALUES = 1 << 18  # the output's first size, in nodes x moments; it doubles when full

Workspace = TypeVar("Workspace")
_Progress = tuple[SubtreeOutput, bool]  # what has been written, and whether that is all


def rows_worth_sorting(data: Dataset, params: SplitParams) -> int:
    """Return the size of node at which a feature costs as much to sort as to count and bound."""
    n_bins = np.diff(data.bins.offsets)[~data.is_discrete & (data.n_categories == 0)]
    mean_bins = n_bins.mean() if len(n_bins) else 0
    bounding = (
        (mean_bins + 30) * (2 + n_moments(params)) * (3 if params.criterion.takes_logarithms else 1)
    )
    return int(bounding / (4 if keeps_orders(len(data.columns), params) else 20))


def finish_subtrees(
    nodes: Array,
    data: Dataset,
    params: SplitParams,
    counting: tuple[int, Sample] | None,
    workers: Workers,
    on_progress: Callable[[float], object],
) -> list[Subtrees]:
    """Grow all below some nodes.

    `counting` is the most rows to sort, and scratch for dividing larger nodes. Without it, every
    node is sorted.
    """
    most_rows = int(n_rows_of(nodes).max())
    n_categories = int(data.n_categories.max())

    def make_workspace() -> SubtreeWorkspace:
        categories = workspace_for(most_rows, n_categories, params)
        own = None
        if counting is not None:
            sorted_rows, spare = counting
            search = search_workspace_for(nodes, data, categories, params)
            own = Counting(sorted_rows, search, spare)
        node = node_workspace(most_rows, data.n_categories, categories, own, params)
        return SubtreeWorkspace(subtree_stack(most_rows, params), node)

    def grow(roots: Array, output: SubtreeOutput, workspace: SubtreeWorkspace) -> _Progress:
        output = with_room(output, len(workspace.node.categories.listed) if n_categories else 0)
        return output, grow_subtrees(roots, data, params, output, workspace)

    row_cost = _CELL_COST * len(data.columns)
    return share_subtrees(nodes, grow, make_workspace, row_cost, params, workers, on_progress)


def share_subtrees(
    nodes: Array,
    grow: Callable[[Array, SubtreeOutput, Workspace], _Progress],
    make_workspace: Callable[[], Workspace],
    row_cost: float,
    params: SplitParams,
    workers: Workers,
    on_progress: Callable[[float], object],
) -> list[Subtrees]:
    """Give each thread some nodes, for which it calls `grow` until their subtrees are finished."""
    nodes = nodes.take(np.argsort(-n_rows_of(nodes)))  # so that the threads end together
    n_rows = n_rows_of(nodes)
    room = most_descendants(nodes, params)
    first_room = max(_FIRST_VALUES // n_moments(params), 2)
    groups = []

    def finish(part: slice, workspace: Workspace) -> None:
        roots = nodes[part]
        output = subtree_output(len(roots), min(int(room[part].sum()), first_room), params)
        output, is_finished = grow(roots, output, workspace)
        while not is_finished:
            on_progress(0)
            output, is_finished = grow(roots, output, workspace)
        n_grown, n_tests, n_listed = output.progress[N_GROWN:].tolist()
        groups.append(
            Subtrees(
                root_ids=roots["id"],
                splits=output.splits[:-1],
                nodes=copy_records(output.nodes[:n_grown]),
                values=output.values[:n_grown].copy(),
                tests=copy_records(output.tests[:n_tests]) if n_tests else None,
                categories=copy_records(output.categories[:n_listed]),
            )
        )
        on_progress(int(n_rows[part].sum()))

    workers.run(finish, row_cost * n_rows, make_workspace)
    return groups
