"""Search and divide the nodes below a small one, where a histogram would cost more than the rows.

A feature is sorted at the first node of a path that draws it, and each split below divides that
order.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.jit import by_reference, helper, subroutine
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.sides import SIDE_ROWS, SideWorkspace, sides_by_values
from histree_kernels.cpu.search.best_threshold import offer_best_cut
from histree_kernels.cpu.search.monotonic import direction_of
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
from histree_kernels.cpu.statistics.rows import add_up_rows, quantise_row
from histree_kernels.records import (
    HIST,
    NODE,
    RANDOM,
    Bytes,
    Candidate,
    Float64s,
    Int,
    Int64Cube,
    Int64s,
    Node,
    Nodes,
    Record,
    SplitParams,
    Uint32Matrix,
    Uint32s,
)

NEVER = np.iinfo(np.int64).max  # in place of a depth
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
    sorted_since: Int64s  # by feature: the depth at which it was sorted on this path
    constant_since: Int64s  # by feature: the depth at which it was found constant on this path
    members: Members  # the small node's rows
    sweep: Sweep
    order: OrderWorkspace
    random: RandomCutWorkspace


def keeps_orders(n_features: int, params: SplitParams) -> bool:
    """Tell whether orders are kept. If nodes draw few features, few would be used again."""
    return params.splitter != RANDOM and params.max_features * _SORT_COST >= n_features


def presorted_workspace(n_rows: int, n_features: int, params: SplitParams) -> PresortedWorkspace:
    """Allocate a PresortedWorkspace."""
    shape = (2, n_features) if keeps_orders(n_features, params) else (1, 1)
    sweep = sweep_workspace(n_rows, params)
    return PresortedWorkspace(
        top=padded_zeros(1, NODE),
        orders=np.empty((*shape, n_rows), np.int64),
        sorted_since=padded_zeros(n_features, np.int64),
        constant_since=padded_zeros(n_features, np.int64),
        members=Members(
            row_of=np.empty(n_rows, np.uint32),
            sides=np.empty(n_rows, np.uint8),
            ids=np.empty(n_rows, np.uint32),
            waiting=np.empty((n_rows, 2), np.uint32),
            waiting_weights=np.empty(n_rows),
        ),
        sweep=sweep,
        order=order_workspace(n_rows),
        random=random_cut_workspace(n_rows, sweep),
    )


@helper
def forget_other_paths(depth: Int, workspace: PresortedWorkspace) -> None:
    """Before a node is searched, drop what was learned at its depth or below."""
    sorted_since = workspace.sorted_since
    constant_since = workspace.constant_since
    for feature in range(len(sorted_since)):
        sorted_since[feature] = sorted_since[feature] if sorted_since[feature] < depth else NEVER
        since = constant_since[feature]
        constant_since[feature] = since if since < depth else NEVER


@subroutine
def search_presorted(
    node: Node,
    features: Uint32s,
    data: Dataset,
    params: SplitParams,
    split: Candidate,
    workspace: PresortedWorkspace,
) -> None:
    """Offer the best cut of some features, in the small node or one below it.

    Each of those nodes must come here, even with no features. Only "hist" reads the bins.
    """
    columns = data.columns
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
    if depth == top.depth:
        for i in range(len(ids)):
            stay_scalar()
            ids[i] = i
            row_of[i] = rows[i]
    if depth == top.depth or node.is_rescaled:
        for i in range(len(ids)):
            quantise_row(sweep.row_stats, ids[i], node, sample, node.start + i, params)
    if len(features):
        add_up_rows(ids, sweep.row_stats, sweep.total, node, params)

    orders = workspace.orders[depth % len(workspace.orders)]
    for feature in features:
        if params.splitter == RANDOM:
            offer_random_cut(node, np.int64(feature), ids, data, params, split, workspace.random)
            continue
        order = orders[feature if is_kept else 0][first:last]
        if workspace.sorted_since[feature] == NEVER:
            build_order(columns[feature], rows, ids, order, workspace.order)
            workspace.sorted_since[feature] = depth if is_kept else NEVER
            if params.splitter == HIST:
                rank_by_bin(order, row_of, data.bins.by_column[feature])
        if rank_of(order[0]) == rank_of(order[-1]):
            workspace.constant_since[feature] = depth
        else:
            direction = direction_of(data.directions, feature)
            offer_best_cut(
                order, feature, direction, columns[feature], row_of, sweep, node, params, split
            )


@helper
def divide_members(
    node: Record, split: Record, data: Dataset, sides: SideWorkspace, workspace: PresortedWorkspace
) -> int:
    """Partition a node's entries in place, and return how many go left."""
    sample = data.sample
    members = workspace.members
    rows, weights = sample.rows[node.start : node.stop], sample.weights[node.start : node.stop]
    ids = members.ids[node.start - workspace.top[0].start :]
    waiting = members.waiting
    n_left = 0
    for start in range(0, len(rows), SIDE_ROWS):
        stop = min(start + SIDE_ROWS, len(rows))
        sides_by_values(split, rows[start:stop], data, sides)
        for i in range(start, stop):
            row = rows[np.uintp(i)]
            row_id = ids[np.uintp(i)]
            left = np.uintp(n_left)
            right = np.uintp(i - n_left)
            members.sides[row_id] = side = sides.sides[np.uintp(i - start)]
            rows[left] = waiting[right, 0] = row
            ids[left] = waiting[right, 1] = row_id
            if len(weights):
                weights[left] = members.waiting_weights[right] = weights[np.uintp(i)]
            n_left += 1 - side
    for i in range(len(rows) - n_left):
        stay_scalar()
        place = np.uintp(n_left + i)
        rows[place], ids[place] = waiting[i, 0], waiting[i, 1]
        if len(weights):
            weights[place] = members.waiting_weights[i]
    return n_left


@helper
def divide_orders(node: Record, n_left: int, workspace: PresortedWorkspace) -> None:
    """Divide the orders that are kept, as `divide_members` did the entries."""
    if len(workspace.orders) < 2:
        return
    source, target = workspace.orders[node.depth % 2], workspace.orders[1 - node.depth % 2]
    first, last = node.start - workspace.top[0].start, node.stop - workspace.top[0].start
    for feature in range(len(source)):
        if workspace.sorted_since[feature] != NEVER and workspace.constant_since[feature] == NEVER:
            order, divided = source[feature][first:last], target[feature][first:last]
            divide_order(order, workspace.members.sides, n_left, divided)
