"""Quantiles of the training targets that share leaves with a row (Meinshausen, 2006).

A training row is known by its *rank* among the targets. Each leaf lists its ranks in rising order,
so one binary search tells what share of its weight lies at or below a rank. The mean of those
shares over the trees is the distribution function, which a bisection on the rank inverts.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.records import (
    Array,
    Float64s,
    Int,
    Int32s,
    Int64Matrix,
    Int64s,
    Uint32s,
)

Int32Matrix: TypeAlias = Annotated[Array, np.int32, 2]

NO_RANK = -1  # for a row whose leaves are all empty
_ROUNDING = 1e-12  # shares that would sum to exactly a quantile may fall short by this part


class LeafLists(NamedTuple):
    """The training rows of every node of some trees, end to end."""

    starts: Int64s  # by node: where its rows begin; and then the number of all
    ranks: Uint32s  # rising within each node
    shares: Float64s  # of the node's weight, up to and with each row; empty if rows weigh the same


@kernel
def list_by_leaf(
    leaves: Int32s, weights: Float64s, first_node: int, cursors: Int64s, lists: LeafLists
) -> None:
    """Fill one tree's ranks and shares, given the leaf and the weight of each rank.

    `cursors` begins as a copy of the starts of its nodes.
    """
    for rank in range(len(leaves)):
        lists.ranks[cursors[leaves[rank]]] = rank
        cursors[leaves[rank]] += 1
    if len(weights) == 0:
        return
    for node in range(first_node, first_node + len(cursors)):
        total = 0.0
        for i in range(lists.starts[node], lists.starts[node + 1]):
            total += weights[lists.ranks[i]]
            lists.shares[i] = total
        for i in range(lists.starts[node], lists.starts[node + 1]):
            lists.shares[i] /= total


@inline
def _share_up_to(rank: int, lists: LeafLists, start: int, stop: int) -> float:
    """Return the share of a leaf's weight that has at most some rank. The leaf has rows."""
    last = start
    size = stop - start
    while size > 1:
        half = size >> 1
        last += half * (lists.ranks[np.uintp(last + half)] <= rank)
        size -= half
    is_reached = lists.ranks[np.uintp(last)] <= rank
    if len(lists.shares):
        return is_reached * lists.shares[np.uintp(last)]
    return is_reached * (last + 1 - start) / (stop - start)


@helper
def _least_rank(goal: float, lists: LeafLists, spans: Array, low: int, high: int) -> int:
    """Return the least rank, from `low` to `high`, at which some leaves' shares sum to `goal`."""
    while low < high:
        middle = (low + high) >> 1
        total = 0.0
        for i in range(len(spans)):
            total += _share_up_to(middle, lists, spans[i, 0], spans[i, 1])
        if total >= goal:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def find_quantile_ranks(
    lists: LeafLists,
    first_nodes: Int64s,
    leaves: Int32Matrix,
    first_row: int,
    quantiles: Float64s,
    found: Int64Matrix,
    spans: Int64Matrix,
) -> None:
    """Fill `found`, which is (rows, quantiles), for the rows from `first_row` on.

    `leaves` is (trees, all rows), and `spans` is scratch for two integers a tree.
    """
    for i in range(len(found)):
        n_leaves = 0
        low: Int = len(lists.ranks)
        high: Int = NO_RANK
        for tree in range(len(leaves)):
            node = first_nodes[tree] + leaves[tree, first_row + i]
            start = lists.starts[node]
            stop = lists.starts[node + 1]
            if start < stop:
                spans[n_leaves, 0] = start
                spans[n_leaves, 1] = stop
                n_leaves += 1
                low = min(low, np.int64(lists.ranks[start]))
                high = max(high, np.int64(lists.ranks[stop - 1]))
        for k in range(len(quantiles)):
            if n_leaves == 0 or quantiles[k] == 1:
                found[i, k] = high
            else:
                goal = quantiles[k] * n_leaves * (1 - _ROUNDING)
                found[i, k] = _least_rank(goal, lists, spans[:n_leaves], low, high)
