"""Part groups of categories in two."""

import numpy as np

from histree_kernels.cpu.categories.workspace import CategoryWorkspace
from histree_kernels.cpu.criteria.interface import best_group_cut, cut_score, purity
from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import helper
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import NO_CUT, is_allowed
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import MOMENTS, NO_SCORE, ROWS, WEIGHT, Int, Record, SplitParams

MAX_EXHAUSTIVE = 12  # groups, of which every subset is tried
MAX_ORDERS = 16  # above that, the groups are ordered by the share of each of the heaviest classes
_PADDING = 1e-8  # far above the relative rounding of a sum over 2**20 categories


@helper
def score_left(node: Record, params: SplitParams, groups: Groups) -> float:
    """Score the cut that `groups.left` describes, if it is allowed."""
    if not is_allowed(groups.left[ROWS], groups.left[WEIGHT], groups.total, node, params):
        return NO_SCORE
    return cut_score(groups.left, groups.total, node, params)


@helper
def bound_subsets(n_groups: int, node: Record, params: SplitParams, groups: Groups) -> float:
    """Return a score that no subset exceeds: that of a branch for every group."""
    together = purity(groups.total, node, params)
    apart = 0.0
    for g in range(n_groups):
        stay_scalar()
        apart += purity(groups.sums[g], node, params)
    return apart - together + _PADDING * (abs(apart) + abs(together) + groups.total[WEIGHT])


@helper
def _cut_in_order(
    n_groups: int,
    channel: Int,
    to_beat: float,
    node: Record,
    params: SplitParams,
    workspace: CategoryWorkspace,
) -> float:
    groups = workspace.groups
    keys, ids = workspace.keys[:n_groups], workspace.ids[:n_groups]
    for g in range(n_groups):
        stay_scalar()
        keys[g] = groups.sums[g, channel] / groups.sums[g, WEIGHT]
        ids[g] = g
    sort_by_value(keys, ids, workspace.sort)
    clear(groups.left)
    best, last_left = best_group_cut(ids, 0, groups, node, params, to_beat)
    if last_left != NO_CUT:
        for i in range(n_groups):
            stay_scalar()
            workspace.sides[ids[i]] = i > last_left
    return best


@helper
def _try_every_subset(
    n_groups: int, node: Record, params: SplitParams, workspace: CategoryWorkspace
) -> float:
    """Move one group at a time, by a Gray code. The last stays on the right."""
    groups = workspace.groups
    clear(groups.left)
    best = NO_SCORE
    best_subset = 0
    subset = 0
    for step in range(1, 1 << (n_groups - 1)):
        g = 0
        while not step >> g & 1:
            g += 1
        subset ^= 1 << g
        add_sums(groups.left, groups.sums[g], 2 * (subset >> g & 1) - 1)
        score = score_left(node, params, groups)
        if score > best:
            best = score
            best_subset = subset
    for g in range(n_groups):
        stay_scalar()
        workspace.sides[g] = 1 - (best_subset >> g & 1)
    return best


@helper
def best_subset(
    n_groups: int, node: Record, params: SplitParams, workspace: CategoryWorkspace
) -> float:
    """Return the best score, and fill `workspace.sides`."""
    total = workspace.groups.total
    has_many = params.n_classes > 2 or params.n_outputs > 1  # moments
    if has_many and n_groups <= MAX_EXHAUSTIVE:
        return _try_every_subset(n_groups, node, params, workspace)
    # With one moment, the best subset is a cut of the groups in the order of their means.
    best = NO_SCORE
    first = MOMENTS if has_many else len(total) - 1
    for channel in range(first, len(total)):
        n_heavier = 0
        for other in range(first, len(total)):
            stay_scalar()
            n_heavier += total[other] > total[channel] or (
                total[other] == total[channel] and other < channel
            )
        if n_heavier < MAX_ORDERS and (total[channel] > 0 or not has_many):
            best = _cut_in_order(n_groups, np.int64(channel), best, node, params, workspace)
    return best
