"""Finish nodes whose rows fit in the cache, each on one thread."""

from collections.abc import Callable

import numpy as np

from histree.backends.categories import workspace_for
from histree.backends.cpu.search import search_workspace_for
from histree.growing.backend import Subtrees, most_descendants
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.node import Counting, node_workspace
from histree_kernels.cpu.grow.subtree import (
    N_GROWN,
    SubtreeWorkspace,
    grow_subtrees,
    subtree_output,
    subtree_workspace,
    with_room,
)
from histree_kernels.cpu.search.presorted_search import keeps_orders
from histree_kernels.criteria import ENTROPY
from histree_kernels.records import Array, Sample, SplitParams, copy_records, n_moments, n_rows_of

_CELL_COST = 30.0  # nanoseconds for one row of one feature
_FIRST_VALUES = 1 << 18  # the output's first size, in nodes x moments; it doubles when full


def rows_worth_sorting(data: Dataset, params: SplitParams) -> int:
    """Return the size of node at which a feature costs as much to sort as to count and bound."""
    n_bins = np.diff(data.bins.offsets)[~data.is_discrete & (data.n_categories == 0)]
    mean_bins = n_bins.mean() if len(n_bins) else 0
    bounding = (
        (mean_bins + 30) * (2 + n_moments(params)) * (3 if params.criterion is ENTROPY else 1)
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
    nodes = nodes.take(np.argsort(-n_rows_of(nodes)))  # so that the threads end together
    n_rows = n_rows_of(nodes)
    room = most_descendants(nodes, params)
    n_features = len(data.columns)
    first_room = max(_FIRST_VALUES // n_moments(params), 2)
    groups = []

    def finish(part: slice, workspace: SubtreeWorkspace) -> None:
        roots = nodes[part]
        output = subtree_output(len(roots), min(int(room[part].sum()), first_room), params)
        while not grow_subtrees(
            roots, data, params, output := with_room(output, workspace), workspace
        ):
            on_progress(0)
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

    def make_workspace() -> SubtreeWorkspace:
        most_rows = int(n_rows[0])
        categories = workspace_for(most_rows, int(data.n_categories.max()), params)
        own = None
        if counting is not None:
            sorted_rows, spare = counting
            search = search_workspace_for(nodes, data, categories, params)
            own = Counting(sorted_rows, search, spare)
        node = node_workspace(most_rows, data.n_categories, categories, own, params)
        return subtree_workspace(most_rows, node, params)

    workers.run(finish, _CELL_COST * n_rows * n_features, make_workspace)
    return groups
