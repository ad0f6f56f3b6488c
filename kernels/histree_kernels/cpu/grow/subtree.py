"""Grow the whole subtree of a node whose rows fit in the cache, depth first.

The nodes are the ones that the grower would make a batch at a time.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.grow.draws import draw_node_features
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.binary import (
    DivideWorkspace,
    divide_node,
    divide_workspace,
    make_child,
)
from histree_kernels.cpu.search.best_threshold import reset_candidate
from histree_kernels.cpu.search.histogram_search import (
    HistogramSearchWorkspace,
    histogram_search_workspace,
    kept_codes,
    search_by_histograms,
)
from histree_kernels.cpu.search.presorted_search import (
    PresortedWorkspace,
    divide_members,
    divide_orders,
    presorted_workspace,
    search_presorted,
)
from histree_kernels.cpu.statistics.nodes import node_statistics
from histree_kernels.cpu.statistics.summary import StatisticsWorkspace, statistics_workspace
from histree_kernels.criteria import Criterion
from histree_kernels.records import (
    CANDIDATE,
    GROWN,
    NO_FEATURE,
    NODE,
    UNLIMITED,
    Bools,
    Candidates,
    Float64Matrix,
    GrownNodes,
    Int64s,
    Nodes,
    Record,
    Sample,
    SplitParams,
    may_split,
    n_moments,
)

_may_split = inline(may_split)
_CALL_CELLS = 1 << 22  # Ctrl-C is only noticed between calls
_DEPTH_TO_REPAY = 4  # with fewer to go, sorting pays only in smaller nodes
N_ROOTS_BEGUN, STACK_HEIGHT, N_GROWN = range(3)  # the elements of SubtreeOutput.progress


@by_reference
class HistogramWorkspaces(NamedTuple):
    """What nodes of more than `sorted_rows` need."""

    sorted_rows: int  # UNLIMITED if no node is counted
    search: HistogramSearchWorkspace
    divide: DivideWorkspace


@by_reference
class SubtreeWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    stack: Nodes  # of NODEs to split; the first is the one in hand
    is_drawn: Bools  # by feature, for the node in hand
    deck: Int64s  # of features, to draw from
    statistics: StatisticsWorkspace
    presorted: PresortedWorkspace
    counting: HistogramWorkspaces  # for the nodes that are too large to sort


@cache
def _no_counting(criterion: Criterion) -> HistogramWorkspaces:
    """Return arrays that are never touched. They give the kernel the one type that it takes."""
    params = SplitParams(criterion, n_classes=0 if criterion.is_regression else 1)
    spare = Sample(np.empty(0, np.uint32), np.empty(0), np.empty(0, np.uint16), np.empty(0))
    return HistogramWorkspaces(
        UNLIMITED, histogram_search_workspace(1, 1, params), divide_workspace(spare)
    )


def subtree_workspace(
    n_rows: int, n_features: int, params: SplitParams, counting: HistogramWorkspaces | None
) -> SubtreeWorkspace:
    """Allocate a SubtreeWorkspace. Without `counting`, every node is sorted."""
    counting = counting or _no_counting(params.criterion)
    n_sorted = min(n_rows, counting.sorted_rows)
    is_drawn = padded_zeros(n_features, np.bool_)
    is_drawn[:] = True
    return SubtreeWorkspace(
        stack=np.empty(n_rows // 2 + 3, NODE),
        is_drawn=is_drawn,
        deck=padded_zeros(n_features, np.int64),
        statistics=statistics_workspace(params),
        presorted=presorted_workspace(n_sorted, n_features, params),
        counting=counting,
    )


class SubtreeOutput(NamedTuple):
    """Where subtrees are written."""

    splits: Candidates  # CANDIDATE of each root, then one more as scratch
    nodes: GrownNodes  # GROWN descendants. A parent is a position here, or ~id for a root
    values: Float64Matrix  # of those
    progress: Int64s  # lets a call go on where the last one stopped


def subtree_output(n_roots: int, n_nodes: int, params: SplitParams) -> SubtreeOutput:
    """Allocate a SubtreeOutput."""
    splits = padded_zeros(n_roots + 1, CANDIDATE)
    values = np.empty((n_nodes, n_moments(params)))
    return SubtreeOutput(splits, np.empty(n_nodes, GROWN), values, padded_zeros(3, np.int64))


def with_room(output: SubtreeOutput) -> SubtreeOutput:
    """Return a SubtreeOutput that can take another pair of nodes."""
    if output.progress[N_GROWN] + 2 <= len(output.nodes):
        return output
    nodes, values = (
        np.concatenate([part, np.empty_like(part)]) for part in (output.nodes, output.values)
    )
    return output._replace(nodes=nodes, values=values)


@inline
def _is_within(node: Record, top: Record) -> bool:
    return top.start <= node.start and node.stop <= top.stop


@helper
def _split_node(
    data: Dataset,
    params: SplitParams,
    split: Record,
    workspace: SubtreeWorkspace,
) -> int:
    """Search and divide the node in hand, and return how many entries go left."""
    columns = data.columns
    sample = data.sample
    node = workspace.stack[0]
    presorted = workspace.presorted
    counting = workspace.counting
    if params.max_features < len(columns):
        draw_node_features(
            node, columns, sample, params.max_features, workspace.is_drawn, workspace.deck
        )
    reset_candidate(split)
    is_sorted = _is_within(node, presorted.top[0])
    if not is_sorted:
        depth_left = min(params.max_depth - node.depth, _DEPTH_TO_REPAY)
        if (node.stop - node.start) * _DEPTH_TO_REPAY > counting.sorted_rows * depth_left:
            place = search_by_histograms(node, workspace.is_drawn, data, split, counting.search)
            kept = kept_codes(place, counting.search)
            is_made = _is_worth_making(split, node, params)
            return divide_node(node, split, kept, data, counting.divide) if is_made else 0
        presorted.top[0] = node
    search_presorted(node, workspace.is_drawn, data, params, split, presorted)
    is_made = _is_worth_making(split, node, params)
    return divide_members(node, columns[split.feature], split, sample, presorted) if is_made else 0


@inline
def _is_worth_making(split: Record, node: Record, params: SplitParams) -> bool:
    split.gain = gain_of(split.score, node, params)
    if split.gain < params.min_gain:
        split.feature = NO_FEATURE
    return split.feature != NO_FEATURE


@inline
def _copy_split(split: Record, target: Record) -> None:
    target.feature = split.feature
    target.threshold = split.threshold
    target.missing_branch = split.missing_branch
    target.gain = split.gain


@kernel
def grow_subtrees(
    roots: Nodes,
    data: Dataset,
    params: SplitParams,
    output: SubtreeOutput,
    workspace: SubtreeWorkspace,
) -> bool:
    """Go on growing a subtree under each root, and tell whether all are finished."""
    stack = workspace.stack
    split = output.splits[-1]
    top = workspace.presorted.top[0]
    effort = 0
    n_begun = output.progress[N_ROOTS_BEGUN]
    height = output.progress[STACK_HEIGHT]
    n_grown = output.progress[N_GROWN]
    while (height or n_begun < len(roots)) and effort < _CALL_CELLS:
        if n_grown + 2 > len(output.nodes):
            break
        if height == 0:
            stack[1] = roots[n_begun]
            stack[1].id = ~stack[1].id
            top.stop = 0
            n_begun += 1
            height = 1
        stack[0] = stack[height]
        height -= 1
        node = stack[0]
        height_before = height
        effort += (node.stop - node.start) * min(len(data.columns), params.max_features)
        n_left = _split_node(data, params, split, workspace)
        if node.id < 0:
            _copy_split(split, output.splits[n_begun - 1])
        else:
            _copy_split(split, output.nodes[node.id])
        if n_left == 0:
            continue
        for branch in range(2):
            stack[height + 1] = node
            child = stack[height + 1]
            grown = output.nodes[n_grown]
            make_child(child, branch, node.start + n_left)
            node_statistics(
                child, data.sample, params, output.values[n_grown], workspace.statistics
            )
            grown.parent = node.id
            grown.n_rows = child.stop - child.start
            grown.weight = child.weight
            grown.impurity = child.impurity
            grown.feature = NO_FEATURE
            child.id = n_grown
            n_grown += 1
            height += _may_split(child.depth, grown.n_rows, child.is_pure, params)
        if height > height_before and _is_within(node, top):
            divide_orders(node, n_left, workspace.presorted)
    output.progress[N_ROOTS_BEGUN] = n_begun
    output.progress[STACK_HEIGHT] = height
    output.progress[N_GROWN] = n_grown
    return height == 0 and n_begun == len(roots)
