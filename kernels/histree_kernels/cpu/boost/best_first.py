"""Grow a tree best first.

These functions hold no rows, so they serve every device:

    start_tree                       adds the root's step
    repeat:
        count and search the steps   wherever the rows are
        end_steps                    picks the split of each node that was searched
        next_split                   makes splits, until one has children that are not known yet
        add_children                 of that node, and adds their step

Where a count is slow to ask for, more nodes may be given children at once. That leaves the tree as
it is, since only `next_split` makes splits.
"""

import numpy as np

from histree_kernels.boosting import BY_VALUE, GRADIENT_SUM, HESSIAN_SUM, ROW_COUNT
from histree_kernels.cpu.boost.allowed import mark_allowed
from histree_kernels.cpu.boost.gains import held_value, judge_of, least_gain
from histree_kernels.cpu.boost.growth import NO_NODE, Growth
from histree_kernels.cpu.boost.search import may_split
from histree_kernels.cpu.grow.draws import child_seed
from histree_kernels.cpu.jit import helper, inline, kernel, subroutine
from histree_kernels.records import LEFT, NO_FEATURE, RIGHT, UNLIMITED, Int64s, Record


@inline
def _comes_before(first: Record, second: Record, growth: Growth) -> bool:
    if growth.params.max_splits == UNLIMITED:  # any order will do, and this keeps few histograms
        return first.turn > second.turn
    return first.gain > second.gain or (first.gain == second.gain and first.turn < second.turn)


@helper
def _push(position: int, growth: Growth) -> None:
    """Add a node to the heap, if it has a split."""
    progress, ready, nodes = growth.progress[0], growth.ready, growth.nodes
    if nodes[position].feature == NO_FEATURE:
        return
    nodes[position].turn = progress.n_turns
    progress.n_turns += 1
    i = progress.n_ready
    progress.n_ready += 1
    while i > 0 and _comes_before(nodes[position], nodes[ready[(i - 1) >> 1]], growth):
        ready[i] = ready[(i - 1) >> 1]
        i = (i - 1) >> 1
    ready[i] = position


@helper
def _pop(growth: Growth) -> None:
    progress, ready, nodes = growth.progress[0], growth.ready, growth.nodes
    progress.n_ready -= 1
    last = ready[progress.n_ready]
    i = 0
    while 2 * i + 1 < progress.n_ready:
        j = 2 * i + 1
        if j + 1 < progress.n_ready and _comes_before(nodes[ready[j + 1]], nodes[ready[j]], growth):
            j += 1
        if not _comes_before(nodes[ready[j]], nodes[last], growth):
            break
        ready[i] = ready[j]
        i = j
    ready[i] = last


@helper
def _new_node(parent: int, seed: np.uint64, sums: tuple[float, ...], growth: Growth) -> None:
    node = growth.nodes[growth.progress[0].n_nodes]
    growth.progress[0].n_nodes += 1
    node.parent = parent
    node.depth = 0 if parent < 0 else growth.nodes[parent].depth + 1
    node.left = 0
    node.is_split = False
    node.feature = NO_FEATURE
    node.gradient, node.hessian, node.n_rows = sums
    node.value = 0.0
    node.lowest = -np.inf if parent < 0 else growth.nodes[parent].lowest
    node.highest = np.inf if parent < 0 else growth.nodes[parent].highest
    node.seed = seed
    node.slot = -1


@inline
def _release_slot(node: Record, growth: Growth) -> None:
    if node.slot >= 0:
        growth.free_slots[growth.progress[0].n_free] = node.slot
        growth.progress[0].n_free += 1
        node.slot = -1


@helper
def _add_step(counted: int, derived: int, growth: Growth) -> None:
    progress = growth.progress[0]
    progress.n_free -= 1
    growth.nodes[counted].slot = growth.free_slots[progress.n_free]
    growth.steps[progress.n_steps, 0] = counted
    growth.steps[progress.n_steps, 1] = derived
    for i in range(1 + (derived != NO_NODE)):
        node = growth.nodes[growth.steps[progress.n_steps, i]]
        is_allowed = growth.is_allowed[2 * progress.n_steps + i]
        if may_split(node, growth):
            mark_allowed(node, growth, is_allowed)
        else:
            for column in range(len(is_allowed)):
                is_allowed[column] = False
    progress.n_steps += 1


@kernel
def start_tree(totals: Int64s, seed: np.uint64, workspace: Growth) -> None:
    """Make the root. As in scikit-learn, its value is 0, so a tree with no split adds nothing."""
    growth = workspace
    progress = growth.progress[0]
    progress.n_nodes = progress.n_splits = progress.n_ready = 0
    progress.n_turns = progress.n_steps = 0
    progress.dividing = NO_NODE
    progress.n_free = len(growth.pool)
    for i in range(len(growth.pool)):
        growth.free_slots[i] = len(growth.pool) - 1 - i
    sums = float(totals[GRADIENT_SUM]), float(totals[HESSIAN_SUM]), float(totals[ROW_COUNT])
    _new_node(-1, seed, sums, growth)
    if may_split(growth.nodes[0], growth):
        _add_step(0, NO_NODE, growth)


@subroutine
def add_children(position: int, growth: Growth) -> None:
    """Give a node the children of its split, and add up to two steps that search them."""
    node, progress = growth.nodes[position], growth.progress[0]
    node.left = progress.n_nodes
    on_left = node.left_gradient, node.left_hessian, node.left_rows
    on_right = node.gradient - on_left[0], node.hessian - on_left[1], node.n_rows - on_left[2]
    _new_node(position, child_seed(node.seed, LEFT), on_left, growth)
    _new_node(position, child_seed(node.seed, RIGHT), on_right, growth)
    left, right = growth.nodes[node.left], growth.nodes[node.left + 1]
    judge = judge_of(node, node.feature, growth)
    left.value = held_value(left.gradient, left.hessian, judge)
    right.value = held_value(right.gradient, right.hessian, judge)
    if judge.direction > 0:
        left.highest = right.lowest = (left.value + right.value) / 2
    elif judge.direction < 0:
        left.lowest = right.highest = (left.value + right.value) / 2

    smaller = node.left + (right.n_rows < left.n_rows)
    larger = node.left + (right.n_rows >= left.n_rows)
    is_last = progress.n_splits + 1 >= growth.params.max_splits
    if is_last or not may_split(growth.nodes[larger], growth):
        _release_slot(node, growth)
    elif node.slot >= 0:
        growth.nodes[larger].slot = node.slot
        node.slot = -1
        _add_step(smaller, larger, growth)
    else:
        _add_step(smaller, NO_NODE, growth)
        _add_step(larger, NO_NODE, growth)


@helper
def _fill_sides(position: int, place: int, growth: Growth) -> None:
    """Note the branch of each bin, and the threshold."""
    node, sides, features = growth.nodes[position], growth.sides[position], growth.features
    first = features.offsets[node.feature]
    n_known = features.offsets[node.feature + 1] - first - 1
    cut = growth.cuts[place, node.feature]
    if features.is_categorical[node.feature]:
        node.threshold = np.nan
        subset = growth.subsets[place, node.feature]
        for code in range(n_known):
            sides[code] = LEFT if subset[code >> 3] >> (code & 7) & 1 else RIGHT
    elif growth.params.is_exact:
        node.threshold = cut.threshold
        for code in range(n_known):
            is_above = features.edges[first + code] > cut.threshold
            if not features.is_mixed[first + code] or (is_above and code > 0):
                sides[code] = is_above
            else:
                sides[code] = (
                    BY_VALUE if features.thresholds[first + code] > cut.threshold else LEFT
                )
    else:
        node.threshold = features.thresholds[first + cut.last_left]
        for code in range(n_known):
            sides[code] = code > cut.last_left
    sides[n_known] = node.missing_branch
    node.first_right = n_known
    while node.first_right > 0 and sides[node.first_right - 1] == RIGHT:
        node.first_right -= 1


@helper
def _pick_split(position: int, place: int, growth: Growth) -> None:
    """Take the CUT that gains most; among equals, that of the first feature."""
    node = growth.nodes[position]
    node.gain = least_gain(node)
    for feature in range(growth.cuts.shape[1]):
        if growth.cuts[place, feature].gain > node.gain:
            node.gain = growth.cuts[place, feature].gain
            node.feature = feature
    if node.feature == NO_FEATURE:
        return
    cut = growth.cuts[place, node.feature]
    node.left_gradient = cut.left_gradient
    node.left_hessian = cut.left_hessian
    node.left_rows = cut.left_rows
    node.missing_branch = cut.missing_branch
    if not growth.has_missing[node.feature]:
        node.missing_branch = LEFT if 2 * node.left_rows > node.n_rows else RIGHT
    _fill_sides(position, place, growth)


@subroutine
def end_steps(growth: Growth) -> None:
    """Pick the split of each node that was searched."""
    progress = growth.progress[0]
    for place in range(2 * progress.n_steps):
        position = growth.steps[place >> 1, place & 1]
        if position == NO_NODE:
            continue
        node = growth.nodes[position]
        _pick_split(position, place, growth)
        # The next steps need a slot each. A node that gives up its own has both children counted.
        if node.feature == NO_FEATURE or progress.n_free < len(growth.steps):
            _release_slot(node, growth)
        if position == 0:
            _push(0, growth)
    progress.n_steps = 0


@subroutine
def next_split(growth: Growth) -> int:
    """Make splits in order. Return the first node that has no children yet, or else NO_NODE."""
    progress = growth.progress[0]
    while progress.n_ready and progress.n_splits < growth.params.max_splits:
        position = growth.ready[0]
        node = growth.nodes[position]
        if node.left == 0:
            return position
        _pop(growth)
        node.is_split = True
        progress.n_splits += 1
        _push(node.left, growth)
        _push(node.left + 1, growth)
    return NO_NODE


@kernel
def advance_tree(workspace: Growth) -> int:
    """End the steps, and return the next node to be split."""
    end_steps(workspace)
    return next_split(workspace)


@kernel
def divide_nodes(positions: Int64s, workspace: Growth) -> None:
    """Give some nodes their children."""
    for position in positions:
        add_children(position, workspace)
