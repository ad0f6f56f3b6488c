"""Finish nodes whose rows fit in the cache, each on one thread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.search import search_workspace_for
from histree.backends.cpu.workers import Workers
from histree.growing.backend import Subtrees, most_descendants
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.subtree import (
    N_GROWN,
    HistogramWorkspaces,
    SubtreeWorkspace,
    grow_subtrees,
    subtree_output,
    subtree_workspace,
    with_room,
)
from histree_kernels.cpu.partition.binary import divide_workspace
from histree_kernels.cpu.search.presorted_search import keeps_orders
from histree_kernels.criteria import ENTROPY
from histree_kernels.records import Array, Sample, SplitParams, n_moments, n_rows_of

_CELL_COST = 30.0  # nanoseconds for one row of one feature
_FIRST_VALUES = 1 << 18  # the output's first size, in nodes x moments; it doubles when full


class Counting(NamedTuple):
    """What a subtree needs if it starts by histograms."""

    sorted_rows: int  # nodes of up to this many rows are sorted instead
    spare: Sample  # scratch for dividing the others


def rows_worth_sorting(mean_bins: float, n_features: int, params: SplitParams) -> int:
    """Return the size of node at which a feature costs as much to sort as to count and bound."""
    bounding = (
        (mean_bins + 30) * (2 + n_moments(params)) * (3 if params.criterion is ENTROPY else 1)
    )
    return int(bounding / (4 if keeps_orders(n_features, params) else 20))


def finish_subtrees(
    nodes: Array,
    data: Dataset,
    params: SplitParams,
    counting: Counting | None,
    workers: Workers,
    on_progress: Callable[[float], object],
) -> list[Subtrees]:
    """Grow all below some nodes. Without `counting`, every node is sorted."""
    nodes = nodes[np.argsort(-n_rows_of(nodes))]  # so that the threads end together
    n_rows = n_rows_of(nodes)
    room = most_descendants(nodes, params)
    n_features = len(data.columns)
    first_room = max(_FIRST_VALUES // n_moments(params), 2)
    groups = []

    def finish(part: slice, workspace: SubtreeWorkspace) -> None:
        roots = nodes[part]
        output = subtree_output(len(roots), min(int(room[part].sum()), first_room), params)
        while not grow_subtrees(roots, data, params, output, workspace):
            output = with_room(output)
            on_progress(0)
        n_grown = output.progress[N_GROWN]
        grown = output.nodes[:n_grown].copy()
        values = output.values[:n_grown].copy()
        groups.append(Subtrees(roots["id"], output.splits[:-1], grown, values))
        on_progress(int(n_rows[part].sum()))

    def make_workspace() -> SubtreeWorkspace:
        spaces = None
        if counting is not None:
            search = search_workspace_for(nodes, n_features, params)
            spaces = HistogramWorkspaces(
                counting.sorted_rows, search, divide_workspace(counting.spare)
            )
        return subtree_workspace(int(n_rows[0]), n_features, params, spaces)

    workers.run(finish, _CELL_COST * n_rows * n_features, make_workspace)
    return groups
