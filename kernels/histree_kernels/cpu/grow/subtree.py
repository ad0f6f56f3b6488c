"""Grow the whole subtree of a node whose rows fit in the cache, depth first.

The nodes are the ones that the grower would make a batch at a time.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.draws import draw_node_features
from histree_kernels.cpu.jit.compilation import helper, inline, kernel
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.partition.binary import DivideSpace, divide_node, make_child
from histree_kernels.cpu.search.histogram_search import DirectSpace, kept_codes, search_directly
from histree_kernels.cpu.search.presorted_search import (
    PresortedSpace,
    divide_members,
    divide_orders,
    presorted_space,
    search_presorted,
)
from histree_kernels.cpu.statistics.nodes import DescribeSpace, describe_node, describe_space
from histree_kernels.cpu.statistics.quantise import gain_of
from histree_kernels.records import (
    GROWN,
    NO_FEATURE,
    NO_SCORE,
    NODE,
    SPLIT,
    Array,
    Record,
    Rules,
    may_split,
    n_moments,
)

_may_split = inline(may_split)
_CALL_CELLS = 1 << 22  # Ctrl-C is only noticed between calls
_LEVELS_TO_REPAY = 4  # with fewer to go, sorting pays only in smaller nodes


@by_reference
class Counting(NamedTuple):
    """What nodes of more than `sorted_rows` need."""

    sorted_rows: int
    search: DirectSpace
    divide: DivideSpace


@by_reference
class SubtreeSpace(NamedTuple):
    """One thread's scratch arrays."""

    stack: Array  # of NODEs to split; the first is the one in hand
    is_drawn: Array
    deck: Array
    describing: DescribeSpace
    presorted: PresortedSpace
    counting: Counting | None  # with None, no code for histograms is compiled


def subtree_space(
    n_rows: int, n_features: int, rules: Rules, counting: Counting | None
) -> SubtreeSpace:
    """Allocate a SubtreeSpace."""
    n_sorted = n_rows if counting is None else counting.sorted_rows
    return SubtreeSpace(
        stack=np.empty(n_rows // 2 + 3, NODE),
        is_drawn=np.ones(n_features, np.bool_),
        deck=np.empty(n_features, np.int64),
        describing=describe_space(rules),
        presorted=presorted_space(n_sorted, n_features, rules),
        counting=counting,
    )


class Growth(NamedTuple):
    """Where subtrees are written."""

    splits: Array  # SPLIT of each root, then one more as scratch
    nodes: Array  # GROWN descendants. A parent is a position here, or ~id for a root
    values: Array
    progress: Array  # the numbers of roots begun, of nodes on the stack, and of nodes grown


def growth_for(n_roots: int, n_nodes: int, rules: Rules) -> Growth:
    """Allocate a Growth."""
    splits, values = np.empty(n_roots + 1, SPLIT), np.empty((n_nodes, n_moments(rules)))
    return Growth(splits, np.empty(n_nodes, GROWN), values, np.zeros(3, np.int64))


def with_room(growth: Growth) -> Growth:
    """Return a Growth that can take another pair of nodes."""
    if growth.progress[-1] + 2 <= len(growth.nodes):
        return growth
    nodes, values = (np.concatenate([part, np.empty_like(part)]) for part in growth[1:3])
    return growth._replace(nodes=nodes, values=values)


@inline
def _is_within(node: Record, top: Record) -> bool:
    return top.start <= node.start and node.stop <= top.stop


@helper
def _split_node(
    data: Dataset, rules: Rules, split: Record, space: SubtreeSpace, counting: Counting | None
) -> int:
    """Search and divide the node in hand, and return how many entries go left."""
    columns, sample, node, presorted = data.columns, data.sample, space.stack[0], space.presorted
    if rules.max_features < len(columns):
        draw_node_features(node, columns, sample, rules.max_features, space.is_drawn, space.deck)
    split.feature, split.score, is_sorted = NO_FEATURE, NO_SCORE, _is_within(node, presorted.top[0])
    if counting is not None and not is_sorted:
        levels = min(rules.max_depth - node.depth, _LEVELS_TO_REPAY)
        if (node.stop - node.start) * _LEVELS_TO_REPAY > counting.sorted_rows * levels:
            place = search_directly(node, space.is_drawn, data, split, counting.search)
            kept = kept_codes(place, counting.search)
            is_made = _is_worth_making(split, node, rules)
            return divide_node(node, split, kept, data, counting.divide) if is_made else 0
    if not is_sorted:
        presorted.top[0] = node
    search_presorted(node, space.is_drawn, data, rules, split, presorted, presorted.random)
    is_made = _is_worth_making(split, node, rules)
    return divide_members(node, columns[split.feature], split, sample, presorted) if is_made else 0


@inline
def _is_worth_making(split: Record, node: Record, rules: Rules) -> bool:
    split.gain = gain_of(split.score, node, rules)
    if split.gain < rules.min_gain:
        split.feature = NO_FEATURE
    return split.feature != NO_FEATURE


@inline
def _copy_split(split: Record, target: Record) -> None:
    target.feature, target.threshold = split.feature, split.threshold
    target.missing, target.gain = split.missing, split.gain


@kernel
def grow_subtrees(
    roots: Array, data: Dataset, rules: Rules, growth: Growth, space: SubtreeSpace
) -> bool:
    """Go on growing a subtree under each root, and tell whether all are finished."""
    stack, split, top, effort = space.stack, growth.splits[-1], space.presorted.top[0], 0
    n_begun, height, n_grown = growth.progress[0], growth.progress[1], growth.progress[2]
    while (height or n_begun < len(roots)) and effort < _CALL_CELLS:
        if n_grown + 2 > len(growth.nodes):
            break
        if height == 0:
            stack[1] = roots[n_begun]
            stack[1].id, top.stop, n_begun, height = ~stack[1].id, 0, n_begun + 1, 1
        stack[0], height = stack[height], height - 1
        node, height_before = stack[0], height
        effort += (node.stop - node.start) * min(len(data.columns), rules.max_features)
        n_left = _split_node(data, rules, split, space, space.counting)
        if node.id < 0:
            _copy_split(split, growth.splits[n_begun - 1])
        else:
            _copy_split(split, growth.nodes[node.id])
        for branch in range(2 if n_left else 0):
            stack[height + 1] = node
            child, grown = stack[height + 1], growth.nodes[n_grown]
            make_child(child, branch, node.start + n_left)
            describe_node(child, data.sample, rules, growth.values[n_grown], space.describing)
            grown.parent, grown.n_rows = node.id, child.stop - child.start
            grown.weight, grown.impurity = child.weight, child.impurity
            grown.feature, child.id = NO_FEATURE, n_grown
            n_grown += 1
            height += _may_split(child.depth, grown.n_rows, child.is_pure, rules)
        if height > height_before and _is_within(node, top):
            divide_orders(node, n_left, space.presorted)
    growth.progress[0], growth.progress[1], growth.progress[2] = n_begun, height, n_grown
    return height == 0 and n_begun == len(roots)
