"""Part groups of categories in two. A group is a row of sums, and its side is 0 for left."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.criteria.interface import cut_score
from histree_kernels.cpu.jit import by_reference, helper
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_by_value
from histree_kernels.cpu.search.sweep import is_allowed
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import (
    MOMENTS,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Float64s,
    Int,
    Int64Matrix,
    Int64s,
    Record,
    SplitParams,
    Uint32s,
)

MAX_EXHAUSTIVE = 12  # groups, of which every subset is tried
MAX_ORDERS = 16  # above that, the groups are ordered by the share of each of the heaviest classes


@by_reference
class CategoryWorkspace(NamedTuple):
    """One thread's scratch arrays. Most have a place for each row of the longest table of sums."""

    categories: Int64s  # that are present, rising
    sums: Int64Matrix  # of each
    group_of: Int64s  # of each
    sides: Int64s  # of each group
    keys: Float64s  # to sort by, or each category's evidence
    ids: Uint32s  # that are sorted with the keys
    sort: SortWorkspace
    left: Int64s  # the sums of the side in hand
    total: Int64s  # the node's sums


@helper
def score_left(node: Record, params: SplitParams, workspace: CategoryWorkspace) -> float:
    """Score the cut that `workspace.left` describes, if it is allowed."""
    if not is_allowed(workspace.left[ROWS], workspace.left[WEIGHT], workspace.total, node, params):
        return NO_SCORE
    return cut_score(workspace.left, workspace.total, node, params)


@helper
def _cut_in_order(
    groups: Array,
    channel: Int,
    to_beat: float,
    node: Record,
    params: SplitParams,
    workspace: CategoryWorkspace,
) -> float:
    keys, ids = workspace.keys[: len(groups)], workspace.ids[: len(groups)]
    for g in range(len(groups)):
        stay_scalar()
        keys[g] = groups[g, channel] / groups[g, WEIGHT]
        ids[g] = g
    sort_by_value(keys, ids, workspace.sort)
    clear(workspace.left)
    best = to_beat
    last_left = -1
    for i in range(len(groups) - 1):
        add_sums(workspace.left, groups[ids[i]], 1)
        score = score_left(node, params, workspace)
        if score > best:
            best = score
            last_left = i
    if last_left >= 0:
        for i in range(len(groups)):
            workspace.sides[ids[i]] = i > last_left
    return best


@helper
def _try_every_subset(
    groups: Array, node: Record, params: SplitParams, workspace: CategoryWorkspace
) -> float:
    """Move one group at a time, by a Gray code. The last stays on the right."""
    clear(workspace.left)
    best = NO_SCORE
    best_subset = 0
    subset = 0
    for step in range(1, 1 << (len(groups) - 1)):
        g = 0
        while not step >> g & 1:
            g += 1
        subset ^= 1 << g
        add_sums(workspace.left, groups[g], 2 * (subset >> g & 1) - 1)
        score = score_left(node, params, workspace)
        if score > best:
            best = score
            best_subset = subset
    for g in range(len(groups)):
        stay_scalar()
        workspace.sides[g] = 1 - (best_subset >> g & 1)
    return best


@helper
def best_subset(
    groups: Array, node: Record, params: SplitParams, workspace: CategoryWorkspace
) -> float:
    """Return the best score, and fill `workspace.sides`."""
    total = workspace.total
    if params.n_classes > 2 and len(groups) <= MAX_EXHAUSTIVE:
        return _try_every_subset(groups, node, params, workspace)
    # With one moment, the best subset is a cut of the groups in the order of their means.
    best = NO_SCORE
    first = MOMENTS if params.n_classes > 2 else len(total) - 1
    for channel in range(first, len(total)):
        n_heavier = 0
        for other in range(first, len(total)):
            stay_scalar()
            n_heavier += total[other] > total[channel] or (
                total[other] == total[channel] and other < channel
            )
        if n_heavier < MAX_ORDERS and (total[channel] > 0 or params.n_classes <= 2):
            best = _cut_in_order(groups, np.int64(channel), best, node, params, workspace)
    return best
