"""Passes over a finished tree that the pruners share. None of them recurses."""

import numpy as np

from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    NO_BRANCH,
    STAYS,
    Array,
    Bools,
    Columns,
    Float64Cube,
    Float64Matrix,
    Float64s,
    Int64Matrix,
    Int64s,
    Paths,
    Routing,
    Sample,
)

_NO_HEAP = -1
AS_LEAF, AT_REST = range(2)  # a node's losses: of all rows that reach it, and of those that stop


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


@inline
def _loss(
    node: int, row: int, sample: Sample, values: Array, extras: Array, counts_errors: bool
) -> float:
    if len(sample.targets):
        return (sample.targets[row] - values[node, 0]) ** 2
    label = sample.labels[row]
    if counts_errors:
        return 1.0 if label != extras[node] else 0.0
    return extras[node] + 1 - (2 * values[node, label] if label < values.shape[1] else 0.0)


@kernel
def add_losses(
    routing: Routing,
    paths: Paths,
    values: Float64Matrix,
    extras: Float64s,
    spreads_missing: bool,
    counts_errors: bool,
    columns: Columns,
    sample: Sample,
    losses: Float64Cube,
    nodes: Int64s,
    weights: Float64s,
) -> None:
    """Add each row's weight x (1, loss, loss**2) to `losses`, which is (nodes, 2, 3).

    `extras` has each node's class or, for squared error, the sum of the squares of its values.
    `nodes` and `weights` are scratch, for a stack of the parts of a row.
    """
    for entry in range(len(sample.rows)):
        row = sample.rows[entry]
        height = 1
        nodes[0] = 0
        weights[0] = sample.weights[entry] if len(sample.weights) else 1.0
        while height:
            height -= 1
            node, weight = nodes[height], weights[height]
            route = routing.routes[node]
            loss = _loss(node, row, sample, values, extras, counts_errors)
            branch = branch_of(route, routing, columns, row)
            if branch == NO_BRANCH and not (spreads_missing and route.n_children):
                branch = route.missing_branch
            for kind in range(1 + (branch == STAYS)):
                losses[node, kind, 0] += weight
                losses[node, kind, 1] += weight * loss
                losses[node, kind, 2] += weight * loss * loss
            first = route.first_child + max(branch, 0)
            count = route.n_children if branch == NO_BRANCH else np.int32(branch != STAYS)
            for child in paths.children[first : first + count]:
                nodes[height] = child
                weights[height] = weight * paths.shares[child] if branch == NO_BRANCH else weight
                height += weights[height] > 0
