"""Passes over a finished tree that the pruners share. None of them recurses."""

from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.records import (
    Array,
    Bools,
    Float64s,
    Int64Matrix,
    Int64s,
)

_NO_HEAP = -1


@kernel
def prune_upwards(
    parents: Int64s, as_leaf: Float64s, below: Float64s, margins: Float64s, is_kept: Bools
) -> None:
    """Keep a split only if the best tree below it costs less than a leaf, by more than a margin.

    `below` starts as the cost of the rows that stop at each node, and `is_kept` as the splits.
    """
    for node in range(len(parents) - 1, -1, -1):
        is_kept[node] &= below[node] < as_leaf[node] - margins[node]
        if node:
            below[parents[node]] += below[node] if is_kept[node] else as_leaf[node]


@helper
def _merge(first: int, second: int, keys: Array, links: Array) -> int:
    """Merge two skew heaps, which have the largest key on top."""
    if first == _NO_HEAP or second == _NO_HEAP:
        return max(first, second)
    if keys[first] < keys[second]:
        first, second = second, first
    top = first
    while second != _NO_HEAP:
        rest = links[first, 1]
        links[first, 1] = links[first, 0]
        if rest == _NO_HEAP or keys[rest] < keys[second]:
            rest, second = second, rest
        links[first, 0] = first = rest
    return top


@kernel
def find_weakest_links(
    parents: Int64s, gains: Float64s, costs: Int64s, alphas: Float64s, links: Int64Matrix
) -> None:
    """Fill the price of a leaf at which each split stops paying, if its ancestors are kept.

    A split takes in the groups below it that pay better than it does, best first; they then fall
    together. `gains` and `costs`, the leaves that each split adds, become those of the groups.
    `links` is (nodes, 3) and starts as -1: two for a heap, and the heap of all groups below.
    """
    for node in range(len(parents) - 1, -1, -1):
        if costs[node] == 0:
            continue
        heap = links[node, 2]
        while heap != _NO_HEAP and alphas[heap] * costs[node] > gains[node]:
            gains[node] += gains[heap]
            costs[node] += costs[heap]
            heap = _merge(links[heap, 0], links[heap, 1], alphas, links)
        alphas[node] = gains[node] / costs[node]
        links[node, 0] = heap
        if node:
            links[parents[node], 2] = _merge(links[parents[node], 2], node, alphas, links)
