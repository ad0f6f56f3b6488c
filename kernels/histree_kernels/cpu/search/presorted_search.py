"""Search and divide the nodes below a small one, where a histogram would cost more than the rows.

The small node's rows are sorted once by each feature, and each split divides those orders.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset, value_at
from histree_kernels.cpu.jit import by_reference, helper, subroutine
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.binary import goes_right
from histree_kernels.cpu.search.best_threshold import offer_best_cut
from histree_kernels.cpu.search.random_thresholds import (
    RandomCutWorkspace,
    offer_random_cut,
    random_cut_workspace,
)
from histree_kernels.cpu.search.sorted_rows import (
    OrderWorkspace,
    build_order,
    divide_order,
    order_workspace,
    rank_by_bin,
)
from histree_kernels.cpu.search.sweep import Sweep, rank_of, sweep_workspace
from histree_kernels.cpu.statistics.rows import add_row, clear, quantise_row
from histree_kernels.records import (
    HIST,
    NODE,
    RANDOM,
    Bools,
    Bytes,
    Candidate,
    Float64s,
    Int64Cube,
    Int64s,
    Node,
    Nodes,
    Record,
    Sample,
    SplitParams,
    Uint32Matrix,
    Uint32s,
)

_STILL_VARIES = np.iinfo(np.int64).max
# Sorting a feature costs about as much as dividing this many orders.
_SORT_COST = 8


@by_reference
class Members(NamedTuple):
    """The rows of the small node. A row's *id* is its position when the node was sorted."""

    row_of: Uint32s  # by id
    sides: Bytes  # by id: 1 if the latest split sent it right
    ids: Uint32s  # by entry, from the small node's first
    waiting: Uint32Matrix  # (row, id) of entries on their way right
    waiting_weights: Float64s  # of those entries


@by_reference
class PresortedWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    top: Nodes  # the small NODE
    orders: Int64Cube  # (2, features or 1, rows): a node's are in half `depth % 2`
    constant_since: Int64s  # by feature: the depth at which it became constant on this path
    members: Members  # the small node's rows
    sweep: Sweep
    order: OrderWorkspace
    random: RandomCutWorkspace


def keeps_orders(n_features: int, params: SplitParams) -> bool:
    """Tell whether all features are sorted once. If nodes draw few, each sorts just those."""
    return params.splitter != RANDOM and params.max_features * _SORT_COST >= n_features


def presorted_workspace(n_rows: int, n_features: int, params: SplitParams) -> PresortedWorkspace:
    """Allocate a PresortedWorkspace."""
    shape = (2, n_features) if keeps_orders(n_features, params) else (1, 1)
    return PresortedWorkspace(
        top=padded_zeros(1, NODE),
        orders=np.empty((*shape, n_rows), np.int64),
        constant_since=padded_zeros(n_features, np.int64),
        members=Members(
            row_of=np.empty(n_rows, np.uint32),
            sides=np.empty(n_rows, np.uint8),
            ids=np.empty(n_rows, np.uint32),
            waiting=np.empty((n_rows, 2), np.uint32),
            waiting_weights=np.empty(n_rows),
        ),
        sweep=sweep_workspace(n_rows, params),
        order=order_workspace(n_rows),
        random=random_cut_workspace(n_rows, params),
    )


@subroutine
def search_presorted(
    node: Node,
    is_drawn: Bools,
    data: Dataset,
    params: SplitParams,
    split: Candidate,
    workspace: PresortedWorkspace,
) -> None:
    """Offer the best cut of the small node or one below it. Only "hist" reads the bins."""
    columns = data.columns
    bins = data.bins
    sample = data.sample
    top = workspace.top[0]
    first = node.start - top.start
    last = node.stop - top.start
    depth = node.depth
    rows = sample.rows[node.start : node.stop]
    ids = workspace.members.ids[first:last]
    sweep = workspace.sweep
    row_of = workspace.members.row_of
    is_kept = len(workspace.orders) == 2
    is_top = depth == top.depth
    clear(sweep.total)
    for i in range(len(ids)):
        if is_top:
            ids[i] = i
            row_of[i] = rows[i]
        if is_top or node.is_rescaled:
            quantise_row(sweep.row_stats[ids[i]], node, sample, node.start + i, params)
        add_row(sweep.total, sweep.row_stats[ids[i]], node, params)

    orders = workspace.orders[depth % len(workspace.orders)]
    for feature in range(len(columns)):
        if not (is_kept or is_drawn[feature]):
            continue
        if params.splitter == RANDOM:
            offer_random_cut(node, feature, columns, sample, params, split, workspace.random)
            continue
        # A mark at this depth or below was left by another branch.
        if not is_top and workspace.constant_since[feature] < depth and is_kept:
            continue
        order = orders[feature if is_kept else 0][first:last]
        if is_top or not is_kept:
            build_order(columns[feature], rows, ids, order, workspace.order)
            if params.splitter == HIST:
                rank_by_bin(order, row_of, bins.by_column[feature])
        is_constant = rank_of(order[0]) == rank_of(order[-1])
        workspace.constant_since[feature] = depth if is_constant else _STILL_VARIES
        if is_drawn[feature] and not is_constant:
            offer_best_cut(order, feature, columns[feature], row_of, sweep, node, params, split)


@helper
def divide_members(
    node: Record, column: Record, split: Record, sample: Sample, workspace: PresortedWorkspace
) -> int:
    """Partition a node's entries in place, and return how many go left."""
    first = node.start - workspace.top[0].start
    members = workspace.members
    rows, weights = sample.rows[node.start : node.stop], sample.weights[node.start : node.stop]
    ids = members.ids[first:]
    waiting = members.waiting
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        row_id = ids[i]
        left = np.uintp(n_left)
        right = np.uintp(i - n_left)
        side = goes_right(value_at(column, row), split)
        members.sides[row_id] = side
        rows[left] = waiting[right, 0] = row
        ids[left] = waiting[right, 1] = row_id
        if len(weights):
            weights[left] = members.waiting_weights[right] = weights[i]
        n_left += 1 - side
    for i in range(len(rows) - n_left):
        rows[n_left + i], ids[n_left + i] = waiting[i, 0], waiting[i, 1]
        if len(weights):
            weights[n_left + i] = members.waiting_weights[i]
    return n_left


@helper
def divide_orders(node: Record, n_left: int, workspace: PresortedWorkspace) -> None:
    """Divide the orders, if they are kept, as `divide_members` did the entries."""
    if len(workspace.orders) < 2:
        return
    source, target = workspace.orders[node.depth % 2], workspace.orders[1 - node.depth % 2]
    first, last = node.start - workspace.top[0].start, node.stop - workspace.top[0].start
    for feature in range(len(source)):
        if workspace.constant_since[feature] > node.depth:
            order, divided = source[feature][first:last], target[feature][first:last]
            divide_order(order, workspace.members.sides, n_left, divided)
