"""Grow the whole subtree of a small node, where a histogram would cost more than the rows.

The rows are sorted once by each feature, and each split divides those orders. The nodes are the
ones that the grower would make a batch at a time.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.describe import describe_node
from histree_kernels.cpu.draws import draw_node_features
from histree_kernels.cpu.histogram import clear
from histree_kernels.cpu.orders import (
    OrderSpace,
    build_order,
    divide_order,
    offer_best_cut,
    order_space,
    rank_by_bin,
)
from histree_kernels.cpu.partition import goes_right, make_child
from histree_kernels.cpu.quantise import gain_of
from histree_kernels.cpu.random_cuts import RandomCutSpace, offer_random_cut, random_cut_space
from histree_kernels.cpu.sweep import Sweep, add_cell, fill_cell, rank_of, sweep_space
from histree_kernels.records import (
    GROWN,
    HIST,
    NO_FEATURE,
    NO_SCORE,
    NODE,
    RANDOM,
    SPLIT,
    Array,
    Record,
    Rules,
    Sample,
    may_split,
    n_moments,
)

_may_split = inline(may_split)
_STILL_VARIES = np.iinfo(np.int64).max
# Sorting a feature costs about as much as dividing this many orders.
_SORT_COST = 8


class Members(NamedTuple):
    """The rows of one subtree. Each has a cell, whose id is its position on arrival."""

    row_of: Array  # by id
    sides: Array  # by id: 1 if the latest split sent it right
    ids: Array  # by entry, from the subtree's first
    waiting: Array  # (row, id) of entries on their way right
    waiting_weights: Array


class SubtreeSpace(NamedTuple):
    """One thread's scratch arrays."""

    stack: Array  # of NODEs to split; the first is the one in hand
    orders: Array  # (2, features or 1, rows): a node's are in half `depth % 2`
    constant_since: Array  # by feature: the depth at which it became constant on this path
    is_drawn: Array
    deck: Array
    limbs: Array
    members: Members
    sweep: Sweep
    order: OrderSpace
    random: RandomCutSpace | None  # with None, no code for random cuts is compiled


def subtree_space(n_rows: int, n_features: int, rules: Rules) -> SubtreeSpace:
    """Allocate a SubtreeSpace. If nodes draw few features, each sorts just those."""
    keeps_orders = rules.splitter != RANDOM and rules.max_features * _SORT_COST >= n_features
    return SubtreeSpace(
        stack=np.empty(n_rows // 2 + 3, NODE),
        orders=np.empty((2, n_features, n_rows) if keeps_orders else (1, 1, n_rows), np.int64),
        constant_since=np.empty(n_features, np.int64),
        is_drawn=np.ones(n_features, np.bool_),
        deck=np.empty(n_features, np.int64),
        limbs=np.empty((2, n_moments(rules)), np.int64),
        members=Members(
            row_of=np.empty(n_rows, np.uint32),
            sides=np.empty(n_rows, np.uint8),
            ids=np.empty(n_rows, np.uint32),
            waiting=np.empty((n_rows, 2), np.uint32),
            waiting_weights=np.empty(n_rows),
        ),
        sweep=sweep_space(n_rows, rules),
        order=order_space(n_rows),
        random=random_cut_space(n_rows, rules) if rules.splitter == RANDOM else None,
    )


class Growth(NamedTuple):
    """Where subtrees are written."""

    splits: Array  # SPLIT of each root, then one more as scratch
    nodes: Array  # GROWN descendants. A parent is a position here, or ~id for a root
    values: Array


def growth_for(n_roots: int, n_nodes: int, rules: Rules) -> Growth:
    """Allocate a Growth."""
    values = np.empty((n_nodes, n_moments(rules)))
    return Growth(np.empty(n_roots + 1, SPLIT), np.empty(n_nodes, GROWN), values)


@helper
def _search(
    node: Record,
    root: Record,
    columns: Array,
    codes: Array,
    sample: Sample,
    rules: Rules,
    split: Record,
    space: SubtreeSpace,
    random: RandomCutSpace | None,
) -> None:
    """Find a node's best split."""
    first, last, depth = node.start - root.start, node.stop - root.start, node.depth
    rows, ids = sample.rows[node.start : node.stop], space.members.ids[first:last]
    sweep, row_of, keeps_orders = space.sweep, space.members.row_of, len(space.orders) == 2
    is_root = depth == root.depth
    clear(sweep.total)
    for i in range(len(ids)):
        if is_root or node.is_rescaled:
            fill_cell(sweep.cells[ids[i]], node, sample, node.start + i)
        add_cell(sweep.total, sweep.cells[ids[i]], rules)
    if rules.max_features < len(columns):
        draw_node_features(node, columns, sample, rules.max_features, space.is_drawn, space.deck)

    split.feature, split.score = NO_FEATURE, NO_SCORE
    orders = space.orders[depth % len(space.orders)]
    for feature in range(len(columns)):
        if not (keeps_orders or space.is_drawn[feature]):
            continue
        if random is not None:
            offer_random_cut(node, feature, columns, sample, rules, split, random)
            continue
        # A mark at this depth or below was left by another branch.
        if not is_root and space.constant_since[feature] < depth and keeps_orders:
            continue
        order = orders[feature if keeps_orders else 0][first:last]
        if is_root or not keeps_orders:
            build_order(columns[feature], rows, ids, order, space.order)
            if rules.splitter == HIST:
                rank_by_bin(order, row_of, codes[feature])
        is_constant = rank_of(order[0]) == rank_of(order[-1])
        space.constant_since[feature] = depth if is_constant else _STILL_VARIES
        if space.is_drawn[feature] and not is_constant:
            offer_best_cut(order, feature, columns[feature], row_of, sweep, node, rules, split)
    split.gain = gain_of(split.score, node, rules)
    if split.gain < rules.min_gain:
        split.feature = NO_FEATURE


@helper
def _divide_entries(
    node: Record, first: int, column: Record, split: Record, sample: Sample, members: Members
) -> int:
    """Partition a node's entries in place, and return how many go left."""
    rows, weights = sample.rows[node.start : node.stop], sample.weights[node.start : node.stop]
    ids, waiting, n_left = members.ids[first:], members.waiting, 0
    for i in range(len(rows)):
        row, cell_id, left, right = rows[i], ids[i], np.uintp(n_left), np.uintp(i - n_left)
        side = goes_right(value_at(column, row), split)
        members.sides[cell_id] = side
        rows[left] = waiting[right, 0] = row
        ids[left] = waiting[right, 1] = cell_id
        if len(weights):
            weights[left] = members.waiting_weights[right] = weights[i]
        n_left += 1 - side
    for i in range(len(rows) - n_left):
        rows[n_left + i], ids[n_left + i] = waiting[i, 0], waiting[i, 1]
        if len(weights):
            weights[n_left + i] = members.waiting_weights[i]
    return n_left


@helper
def _divide_orders(node: Record, first: int, n_left: int, space: SubtreeSpace) -> None:
    source, target = space.orders[node.depth % 2], space.orders[1 - node.depth % 2]
    last = first + node.stop - node.start
    for feature in range(len(source)):
        if space.constant_since[feature] > node.depth:
            order, divided = source[feature][first:last], target[feature][first:last]
            divide_order(order, space.members.sides, n_left, divided)


@inline
def _copy_split(split: Record, target: Record) -> None:
    target.feature, target.threshold = split.feature, split.threshold
    target.missing, target.gain = split.missing, split.gain


@kernel
def grow_subtrees(
    roots: Array,
    columns: Array,
    codes: Array,
    sample: Sample,
    rules: Rules,
    growth: Growth,
    space: SubtreeSpace,
) -> int:
    """Grow a subtree under each root, and return the number of new nodes.

    `codes` is Bins.by_column, which only the "hist" splitter reads.
    """
    stack, split, n_grown = space.stack, growth.splits[-1], 0
    for r in range(len(roots)):
        root = roots[r]
        for i in range(root.stop - root.start):
            space.members.ids[i], space.members.row_of[i] = i, sample.rows[root.start + i]
        stack[1] = root
        stack[1].id, height = ~root.id, 2
        while height > 1:
            height -= 1
            stack[0] = stack[height]
            node = stack[0]
            _search(node, root, columns, codes, sample, rules, split, space, space.random)
            if node.id < 0:
                _copy_split(split, growth.splits[r])
            else:
                _copy_split(split, growth.nodes[node.id])
            if split.feature == NO_FEATURE:
                continue

            first, height_before = node.start - root.start, height
            column = columns[split.feature]
            n_left = _divide_entries(node, first, column, split, sample, space.members)
            for branch in range(2):
                stack[height] = node
                child, grown = stack[height], growth.nodes[n_grown]
                make_child(child, branch, node.start + n_left)
                describe_node(child, sample, rules, growth.values[n_grown], space.limbs)
                grown.parent, grown.n_rows = node.id, child.stop - child.start
                grown.weight, grown.impurity = child.weight, child.impurity
                grown.feature, child.id = NO_FEATURE, n_grown
                n_grown += 1
                height += _may_split(child.depth, grown.n_rows, child.is_pure, rules)
            if height > height_before and len(space.orders) == 2:
                _divide_orders(node, first, n_left, space)
    return n_grown
