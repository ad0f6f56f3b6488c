"""Grow the whole subtree of a node whose rows fit in the cache, depth first.

The nodes are the ones that the grower would make a batch at a time.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.node import NodeWorkspace, is_small, split_node
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.binary import make_child
from histree_kernels.cpu.search.monotonic import bound_siblings, direction_of
from histree_kernels.cpu.search.presorted_search import divide_orders, forget_other_paths
from histree_kernels.cpu.statistics.classes import has_whole_sums, subtract_classes
from histree_kernels.cpu.statistics.nodes import node_statistics
from histree_kernels.cpu.statistics.summary import StatisticsWorkspace, statistics_workspace
from histree_kernels.records import (
    BY_THRESHOLD,
    CANDIDATE,
    CATEGORY_BRANCH,
    GROWN,
    LEFT,
    NO_FEATURE,
    NODE,
    TEST,
    Array,
    Candidates,
    CategoryBranches,
    Float64Matrix,
    GrownNodes,
    Int64s,
    Nodes,
    Record,
    SplitParams,
    Tests,
    copy_records,
    may_split,
    n_moments,
)

_may_split = inline(may_split)
CALL_CELLS = 1 << 22  # Ctrl-C is only noticed between calls
# The elements of SubtreeOutput.progress.
N_ROOTS_BEGUN, STACK_HEIGHT, N_GROWN, N_TESTS, N_LISTED = range(5)


@by_reference
class SubtreeStack(NamedTuple):
    """The nodes that one thread has yet to split."""

    nodes: Nodes  # the first is the one in hand
    statistics: StatisticsWorkspace  # for their children


@by_reference
class SubtreeWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    stack: SubtreeStack
    node: NodeWorkspace


def subtree_stack(n_rows: int, params: SplitParams) -> SubtreeStack:
    """Allocate a SubtreeStack."""
    # Each waiting node has two or more rows, and all but the last two differ in depth.
    height = min(n_rows // 2, params.max_depth + 1)
    return SubtreeStack(np.empty(height + 4, NODE), statistics_workspace(params, n_rows))


@by_reference
class SubtreeOutput(NamedTuple):
    """Where subtrees are written."""

    splits: Candidates  # CANDIDATE of each root, then one more as scratch
    nodes: GrownNodes  # GROWN descendants. A parent is a position here, or ~id for a root
    values: Float64Matrix  # of those
    tests: Tests  # of the splits by categories, whose nodes are named as parents are
    categories: CategoryBranches  # which those point into
    progress: Int64s  # lets a call go on where the last one stopped


def subtree_output(n_roots: int, n_nodes: int, params: SplitParams) -> SubtreeOutput:
    """Allocate a SubtreeOutput, as yet with no room for splits by categories."""
    return SubtreeOutput(
        splits=padded_zeros(n_roots + 1, CANDIDATE),
        nodes=np.empty(n_nodes, GROWN),
        values=np.empty((n_nodes, n_moments(params))),
        tests=np.empty(0, TEST),
        categories=np.empty(0, CATEGORY_BRANCH),
        progress=padded_zeros(5, np.int64),
    )


def with_room(output: SubtreeOutput, most_listed: int) -> SubtreeOutput:
    """Return a SubtreeOutput that can take another split, which may list so many categories."""
    n_grown, n_tests, n_listed = output.progress[N_GROWN:].tolist()
    output = output._replace(
        nodes=_enlarged(output.nodes, n_grown, 2), values=_enlarged(output.values, n_grown, 2)
    )
    if most_listed == 0:
        return output
    return output._replace(
        tests=_enlarged(output.tests, n_tests, 1, len(output.nodes) // 8),
        categories=_enlarged(output.categories, n_listed, most_listed, len(output.nodes)),
    )


def _enlarged(array: Array, n_used: int, n_more: int, least: int = 0) -> Array:
    if n_used + n_more <= len(array):
        return array
    larger = np.empty((max(2 * (n_used + n_more), least), *array.shape[1:]), array.dtype)
    copy_records(array[:n_used], larger[:n_used])
    return larger


@inline
def _has_room_for_test(output: SubtreeOutput, workspace: NodeWorkspace) -> bool:
    progress = output.progress
    has_room = progress[N_LISTED] + len(workspace.categories.listed) <= len(output.categories)
    return len(workspace.categorical) == 0 or (has_room and progress[N_TESTS] < len(output.tests))


@helper
def _add_test(node: Record, split: Record, listed: Array, output: SubtreeOutput) -> None:
    test = output.tests[output.progress[N_TESTS]]
    test.node = node.id
    test.feature = split.feature
    test.kind = split.kind
    test.other_branch = split.other_branch
    test.threshold = test.agreement = 0.0
    test.low_branch = LEFT
    test.first_category = output.progress[N_LISTED]
    test.stop_category = test.first_category + split.stop_category
    for i in range(split.stop_category):
        stay_scalar()
        output.categories[test.first_category + i] = listed[i]
    output.progress[N_TESTS] += 1
    output.progress[N_LISTED] = test.stop_category


@inline
def _copy_split(split: Record, target: Record) -> None:
    target.feature = split.feature
    target.threshold = split.threshold
    target.missing_branch = split.missing_branch
    target.gain = split.gain


@helper
def _add_children(
    node: Record,
    n_left: int,
    children: Array,
    data: Dataset,
    params: SplitParams,
    output: SubtreeOutput,
    workspace: StatisticsWorkspace,
) -> None:
    """Make and record a node's two children. The larger may get its sums by subtraction."""
    smaller = int(2 * n_left > node.stop - node.start)
    for turn in range(2):
        branch = smaller ^ turn
        children[branch] = node
        child = children[branch]
        make_child(child, branch, node.start + n_left)
        child.id = output.progress[N_GROWN] + branch
        # A root's shares are not at hand.
        is_subtracted = turn == 1 and node.id >= 0 and has_whole_sums(params)
        if is_subtracted:
            sibling = children[smaller]
            shares = output.values
            subtract_classes(node, shares[node.id], sibling, shares[sibling.id], params, workspace)
        node_statistics(
            child, is_subtracted, data.sample, params, output.values[child.id], workspace
        )
        grown = output.nodes[child.id]
        grown.parent = node.id
        grown.n_rows = child.stop - child.start
        grown.weight = child.weight
        grown.impurity = child.impurity
        grown.feature = NO_FEATURE
    output.progress[N_GROWN] += 2


@inline
def is_finished(roots: Array, output: SubtreeOutput) -> bool:
    """Tell whether every root has its whole subtree."""
    return output.progress[STACK_HEIGHT] == 0 and output.progress[N_ROOTS_BEGUN] == len(roots)


@inline
def next_node(roots: Array, output: SubtreeOutput, stack: SubtreeStack) -> bool:
    """Take a node in hand, unless none is left or its children would have no room."""
    progress = output.progress
    if is_finished(roots, output) or progress[N_GROWN] + 2 > len(output.nodes):
        return False
    if progress[STACK_HEIGHT]:
        stack.nodes[0] = stack.nodes[progress[STACK_HEIGHT]]
        progress[STACK_HEIGHT] -= 1
    else:
        stack.nodes[0] = roots[progress[N_ROOTS_BEGUN]]
        stack.nodes[0].id = ~stack.nodes[0].id
        progress[N_ROOTS_BEGUN] += 1
    return True


@helper
def record_split(
    n_left: int, data: Dataset, params: SplitParams, output: SubtreeOutput, stack: SubtreeStack
) -> bool:
    """Record the last of `output.splits` for the node in hand, which has been divided by it.

    Stack those of its children that may split, and tell whether there are any.
    """
    node = stack.nodes[0]
    split = output.splits[-1]
    progress = output.progress
    if node.id < 0:
        _copy_split(split, output.splits[progress[N_ROOTS_BEGUN] - 1])
    else:
        _copy_split(split, output.nodes[node.id])
    if n_left == 0:
        return False
    height = progress[STACK_HEIGHT]
    children = stack.nodes[height + 1 : height + 3]
    _add_children(node, n_left, children, data, params, output, stack.statistics)
    left, right = children[0], children[1]
    direction = direction_of(data.directions, split.feature)
    bound_siblings(left, right, output.values[left.id, -1], output.values[right.id, -1], direction)
    for branch in range(2):
        child = children[branch]
        if _may_split(child.depth, child.stop - child.start, child.is_pure, params):
            progress[STACK_HEIGHT] += 1
            stack.nodes[progress[STACK_HEIGHT]] = child
    return progress[STACK_HEIGHT] > height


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
    presorted = workspace.node.presorted
    effort = 0
    while effort < CALL_CELLS and _has_room_for_test(output, workspace.node):
        if not next_node(roots, output, stack):
            break
        node = stack.nodes[0]
        if node.id < 0:
            presorted.top[0].stop = 0
            forget_other_paths(np.int64(0), presorted)
        effort += (node.stop - node.start) * min(len(data.columns), params.max_features)
        n_left = split_node(node, data, params, output.splits, workspace.node)
        if n_left and split.kind != BY_THRESHOLD:
            _add_test(node, split, workspace.node.categories.listed, output)
        if record_split(n_left, data, params, output, stack) and is_small(node, workspace.node):
            divide_orders(node, n_left, presorted)
    return is_finished(roots, output)
