"""Grow the trees of a sparse matrix, depth first. They are those of its dense twin."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset, value_at
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.grow.draws import draw_from_deck
from histree_kernels.cpu.grow.subtree import (
    CALL_CELLS,
    SubtreeOutput,
    SubtreeStack,
    is_finished,
    next_node,
    record_split,
    subtree_stack,
)
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.sides import goes_right
from histree_kernels.cpu.search.best_threshold import reset_candidate
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.cpu.search.sweep import id_of, rank_of
from histree_kernels.cpu.sparse.cuts import (
    CutWorkspace,
    cut_workspace,
    offer_sparse_cuts,
    prepare_node,
)
from histree_kernels.cpu.sparse.index import SparseIndex
from histree_kernels.cpu.sparse.members import (
    ROW_COST,
    Members,
    collect_by_rows,
    collected_items,
    fetch_column,
    forget_collected,
    items_by_column,
    mark_members,
    members_workspace,
)
from histree_kernels.records import (
    NO_FEATURE,
    Array,
    Bools,
    Int,
    Int64s,
    Nodes,
    Record,
    SplitParams,
)


@by_reference
class SparseWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    stack: SubtreeStack
    members: Members
    cuts: CutWorkspace
    deck: Int64s  # of features, to draw from; it is in order between nodes
    drawn: Int64s  # from that deck
    is_drawn: Bools  # by feature; all are False between nodes
    every: Bools  # by feature: all are True
    winner: Int64s  # the items of the best feature so far
    n_winning: Int64s  # their number


def sparse_workspace(index: SparseIndex, params: SplitParams) -> SparseWorkspace:
    """Allocate a SparseWorkspace."""
    n_features = len(index.column_starts)
    members = members_workspace(index)
    return SparseWorkspace(
        stack=subtree_stack(len(members.is_member), params),
        members=members,
        cuts=cut_workspace(len(members.is_member), params),
        deck=np.arange(n_features),
        drawn=np.arange(n_features),
        is_drawn=np.zeros(n_features, np.bool_),
        every=np.ones(n_features, np.bool_),
        winner=np.empty_like(members.column),
        n_winning=padded_zeros(1, np.int64),
    )


@inline
def _varies(items: Array, node: Record) -> bool:
    if len(items) < node.stop - node.start:
        return len(items) > 0
    return rank_of(items[0]) != rank_of(items[-1])


@inline
def _search_feature(
    items: Array,
    feature: Int,
    node: Record,
    data: Dataset,
    index: SparseIndex,
    params: SplitParams,
    split: Record,
    workspace: SparseWorkspace,
) -> bool:
    """Offer a feature's cuts, and tell whether it varies in the node."""
    if not _varies(items, node):
        return False
    own = np.uintp(feature)
    offer_sparse_cuts(
        items,
        index.negative_ranks[own],
        np.int64(feature),
        direction_of(data.directions, feature),
        data.columns[own],
        node,
        params,
        split,
        workspace.cuts,
    )
    if split.feature == feature:
        workspace.n_winning[0] = len(items)
        for i in range(len(items)):
            workspace.winner[i] = items[i]
    return True


@helper
def _draw_on(
    n_drawn: int,
    n_values: int,
    node: Record,
    data: Dataset,
    index: SparseIndex,
    params: SplitParams,
    split: Record,
    workspace: SparseWorkspace,
) -> int:
    """Draw until a feature varies, search that one, and return how many have been drawn."""
    members = workspace.members
    is_by_rows = n_values <= len(members.items)
    n_collected = 0
    any_varies = not is_by_rows
    if is_by_rows:
        rows = data.sample.rows[node.start : node.stop]
        n_collected = collect_by_rows(rows, workspace.every, index, members)
        for feature in members.features[:n_collected]:
            any_varies = any_varies or _varies(collected_items(feature, members), node)
    while any_varies and n_drawn < len(workspace.deck):
        workspace.drawn[n_drawn] = feature = draw_from_deck(node.seed, n_drawn, workspace.deck)
        n_drawn += 1
        if is_by_rows:
            items = collected_items(feature, members)
        else:
            items = items_by_column(feature, index, members)
        if _search_feature(items, feature, node, data, index, params, split, workspace):
            break
    forget_collected(n_collected, members)
    return n_drawn


@helper
def _search(
    node: Record,
    data: Dataset,
    index: SparseIndex,
    params: SplitParams,
    split: Record,
    workspace: SparseWorkspace,
) -> int:
    """Mark a node's rows and find its best split. Return about how many values that took."""
    members = workspace.members
    rows = data.sample.rows[node.start : node.stop]
    n_values = mark_members(rows, index, members)
    prepare_node(node, data.sample, params, workspace.cuts)
    reset_candidate(split)
    n_drawn = min(params.max_features, len(workspace.deck))
    draws = n_drawn < len(workspace.deck)
    column_cost = len(index.by_row) + n_drawn
    if draws:
        column_cost = n_drawn
        for turn in range(n_drawn):
            workspace.drawn[turn] = feature = draw_from_deck(node.seed, turn, workspace.deck)
            workspace.is_drawn[feature] = True
            column_cost += index.column_stops[feature] - index.column_starts[feature]

    is_by_rows = n_values <= min(column_cost // ROW_COST, len(members.items))
    n_searched = n_drawn
    if is_by_rows:
        is_wanted = workspace.is_drawn if draws else workspace.every
        n_searched = collect_by_rows(rows, is_wanted, index, members)
    any_varies = False
    for turn in range(n_searched):
        if is_by_rows:
            feature = np.int64(members.features[turn])
            items = collected_items(feature, members)
        else:
            fetch_column(workspace.drawn[min(turn + 2, n_searched - 1)], index)
            feature = workspace.drawn[turn]
            items = items_by_column(feature, index, members)
        any_varies |= _search_feature(items, feature, node, data, index, params, split, workspace)
    if is_by_rows:
        forget_collected(n_searched, members)

    if draws:
        if not any_varies:
            n_drawn = _draw_on(n_drawn, n_values, node, data, index, params, split, workspace)
        for feature in workspace.drawn[:n_drawn]:
            stay_scalar()
            workspace.deck[feature] = feature  # a draw changes only the places of those it takes
            workspace.is_drawn[feature] = False
    split.gain = gain_of(split.score, node, params)
    return len(rows) + (ROW_COST * n_values + n_drawn * draws if is_by_rows else column_cost)


@helper
def _divide(node: Record, split: Record, data: Dataset, workspace: SparseWorkspace) -> int:
    """Partition a node's marked entries in place, and return how many go left."""
    goes_with_zeros = workspace.members.is_member
    zeros_go_right = goes_right(0.0, split)
    column = data.columns[split.feature]
    for item in workspace.winner[: workspace.n_winning[0]]:
        value = value_at(column, id_of(item))
        goes_with_zeros[id_of(item)] = goes_right(value, split) == zeros_go_right
    rows = data.sample.rows[node.start : node.stop]
    weights = data.sample.weights[node.start : node.stop]
    front, back = 0, len(rows) - 1
    while True:
        while front <= back and goes_with_zeros[rows[np.uintp(front)]] != zeros_go_right:
            front += 1
        while front <= back and goes_with_zeros[rows[np.uintp(back)]] == zeros_go_right:
            back -= 1
        if front > back:
            return front
        rows[front], rows[back] = rows[back], rows[front]
        if len(weights):
            weights[front], weights[back] = weights[back], weights[front]


@kernel
def grow_sparse_subtrees(
    roots: Nodes,
    data: Dataset,
    index: SparseIndex,
    params: SplitParams,
    output: SubtreeOutput,
    workspace: SparseWorkspace,
) -> bool:
    """Do as `grow_subtrees`."""
    split = output.splits[-1]
    effort = 0
    while effort < CALL_CELLS and next_node(roots, output, workspace.stack):
        node = workspace.stack.nodes[0]
        effort += _search(node, data, index, params, split, workspace)
        n_left = 0
        if split.feature != NO_FEATURE and split.gain >= params.min_gain:
            n_left = _divide(node, split, data, workspace)
        else:
            split.feature = NO_FEATURE
        for row in data.sample.rows[node.start : node.stop]:
            stay_scalar()
            workspace.members.is_member[row] = False
        record_split(n_left, data, params, output, workspace.stack)
    return is_finished(roots, output)
