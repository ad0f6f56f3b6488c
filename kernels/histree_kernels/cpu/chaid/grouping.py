"""Group one feature's categories in one node, by Kass's CHAID or by exhaustive CHAID.

A job merges the pair with the largest p, again and again. Then it places the missing values of an
ordinal feature, and tests all groups. Last, it enlarges those that are too small for a child.

Each group waits in a queue with its best partner among the older groups. If that one has changed
by the time it comes first, it seeks another. So a merge costs a few searches, not one for each.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.chaid.merges import merge, merge_twins, undo_merges
from histree_kernels.cpu.chaid.partners import close_ranks, find_partner, line_up, rounded
from histree_kernels.cpu.chaid.queue import first_in_queue, put_last, requeue, start_queue
from histree_kernels.cpu.chaid.statistics import compare_all, describe, log_p_of
from histree_kernels.cpu.chaid.workspace import (
    ENLARGING,
    F_TEST,
    GONE,
    MERGING,
    NOBODY,
    WAITING,
    MergeWorkspace,
)
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.statistics.quantise import target_step, weight_step
from histree_kernels.records import (
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    CategoryBranches,
    Int,
    Int64Matrix,
    Nodes,
    Record,
    record,
)

# What a job has made of one feature in one node.
GROUPING = record(
    node="i8",  # a position in the batch
    feature="i8",  # the column
    is_ordinal="?",  # only neighbours may merge. This and the two above are given
    has_missing="?",  # its last category is that of the missing values. This is given too
    first_category="i8",  # its range of CATEGORY_BRANCH records, one for each category in the node
    stop_category="i8",  # one past the end of that range
    n_groups="i8",  # that merging has left; by these, features compete
    merged_log_p="f8",  # of those
    n_branches="i8",  # that are left once none is too small. The rest describes these
    heaviest_branch="i8",  # the last on a tie
    gain="f8",  # the drop in weight x Gini impurity or variance
    statistic="f8",  # as in a SIGNIFICANCE
    df="f8",
    df_within="f8",
    log_p="f8",
)
Groupings: TypeAlias = Annotated[Array, GROUPING, 1]


class MergeParams(NamedTuple):
    """All that the kernel sees of a fit's parameters."""

    test: int  # PEARSON, LIKELIHOOD_RATIO or F_TEST
    log_alpha_merge: float  # merge while there are three groups, and a pair's log p is above this
    is_exhaustive: bool  # then go back to the stage at which all groups had the least p
    min_leaf_rows: int  # as in the SplitParams
    min_leaf_weight: float  # the same
    weight_unit: float  # the same
    effort: int  # a call returns once its tests of pairs have read so many sums


@inline
def _await_search(g: Int, work: MergeWorkspace) -> None:
    group = work.groups[g]
    group.partner = NOBODY
    group.priority = np.inf
    group.turn = g


@helper
def _begin(
    found: Record, node: Record, rules: MergeParams, sums: Array, work: MergeWorkspace
) -> None:
    """Make a group of each category."""
    state = work.states[0]
    state.step = MERGING
    state.test = rules.test
    state.is_ordinal = found.is_ordinal
    state.n_lined = len(sums) - (found.is_ordinal and found.has_missing)
    state.unit = weight_step(node) * rules.weight_unit
    state.square_unit = 1.0 / node.square_factor
    state.n_merges = state.best_merges = 0
    for g in range(len(sums)):
        work.groups[g].born = -g
        describe(g, sums, work)
    lined = sums[: state.n_lined]
    state.best_log_p = rounded(log_p_of(compare_all(lined, work)))
    if not found.is_ordinal and rules.log_alpha_merge < 0.0:
        for _ in range(1 + (rules.test == F_TEST)):  # pairs of single rows may be twins in turn
            merge_twins(rules.is_exhaustive, lined, work)
    for g in range(len(lined)):
        if work.groups[g].born != GONE:
            work.groups[g].born = -g  # so that a search meets a fair share of all kinds of group
            _await_search(g, work)
    line_up(lined, work)
    start_queue(len(lined), work)


@helper
def _merge_alike(rules: MergeParams, sums: Array, work: MergeWorkspace) -> bool:
    """Merge the pairs with the largest p, and tell whether that is finished."""
    state = work.states[0]
    n_rows = len(sums)
    while state.n_groups > 2:
        if state.effort > rules.effort:
            return False
        g = first_in_queue(work)
        group = work.groups[g]
        if group.priority <= rules.log_alpha_merge:
            break
        if group.partner == NOBODY or work.groups[group.partner].born > group.born:
            find_partner(g, rules.log_alpha_merge, sums, work)
            group.turn = min(g, group.partner) * n_rows + max(g, group.partner)
            requeue(g, n_rows, work)
            continue
        kept = min(g, group.partner)
        absorbed = max(g, group.partner)
        merge(kept, absorbed, rules.is_exhaustive, sums, work)
        close_ranks(kept, absorbed, sums, work)
        _await_search(kept, work)
        requeue(kept, n_rows, work)
        requeue(absorbed, n_rows, work)
    if rules.is_exhaustive:
        undo_merges(state.best_merges, sums, work)
    return True


@helper
def _place_missing(sums: Array, work: MergeWorkspace) -> None:
    """Let the missing values join the group that is most like them, unless p is less without."""
    state = work.states[0]
    missing = state.n_lined
    apart = rounded(log_p_of(compare_all(sums, work)))
    find_partner(missing, -np.inf, sums, work)
    merge(work.groups[missing].partner, missing, np.bool_(False), sums, work)
    if rounded(log_p_of(compare_all(sums, work))) > apart:
        undo_merges(state.n_merges - 1, sums, work)


@inline
def _rank_if_small(
    g: Int, node: Record, rules: MergeParams, sums: Array, work: MergeWorkspace
) -> None:
    """Give the lightest of the groups that are too small the highest priority."""
    weight = sums[g, WEIGHT]
    is_light = weight * weight_step(node) < rules.min_leaf_weight
    put_last(g, work)
    if work.groups[g].born != GONE and (is_light or sums[g, ROWS] < rules.min_leaf_rows):
        work.groups[g].priority = -float(weight)
        work.groups[g].turn = g


@helper
def _end_merging(
    found: Record, node: Record, rules: MergeParams, sums: Array, work: MergeWorkspace
) -> None:
    """Note the test by which the feature competes, and queue the groups that are too small."""
    state = work.states[0]
    state.step = ENLARGING
    if state.n_lined < len(sums):
        _place_missing(sums, work)
    found.merged_log_p = log_p_of(compare_all(sums, work))
    found.n_groups = state.n_groups
    line_up(sums, work)
    for g in range(len(sums)):
        _rank_if_small(g, node, rules, sums, work)
    start_queue(len(sums), work)


@helper
def _enlarge(node: Record, rules: MergeParams, sums: Array, work: MergeWorkspace) -> bool:
    """Merge each group that is too small with its partner, and tell whether that is finished."""
    state = work.states[0]
    while state.n_groups > 1 and work.groups[first_in_queue(work)].turn != GONE:
        if state.effort > rules.effort:
            return False
        g = first_in_queue(work)
        find_partner(g, -np.inf, sums, work)
        kept = min(g, work.groups[g].partner)
        absorbed = max(g, work.groups[g].partner)
        merge(kept, absorbed, np.bool_(False), sums, work)
        close_ranks(kept, absorbed, sums, work)
        _rank_if_small(kept, node, rules, sums, work)
        requeue(kept, len(sums), work)
        requeue(absorbed, len(sums), work)
    return True


@inline
def _gain_of(own: Array, total: Array, n_moments: Int) -> float:
    """Return a branch's part in the gain, in the node's integers."""
    squares = 0.0
    for k in range(MOMENTS, MOMENTS + n_moments):
        stay_scalar()
        distance = own[k] / own[WEIGHT] - total[k] / total[WEIGHT]
        squares += distance * distance
    return own[WEIGHT] * squares


@helper
def _report(found: Record, node: Record, sums: Array, listed: Array, work: MergeWorkspace) -> None:
    """Describe the groups as branches, in the order of their first categories."""
    state = work.states[0]
    state.step = WAITING
    tested = compare_all(sums, work)
    found.statistic, found.df, found.df_within = tested
    found.log_p = log_p_of(tested)
    found.n_branches = 0
    found.gain = 0.0
    heaviest = 0
    for g in range(len(sums)):
        if work.groups[g].born == GONE:
            listed[g].branch = listed[work.groups[g].joined].branch
            continue
        listed[g].branch = found.n_branches
        found.n_branches += 1
        found.gain += _gain_of(sums[g], work.total, max(len(work.scores), 1))
        if sums[g, WEIGHT] >= heaviest:
            heaviest = sums[g, WEIGHT]
            found.heaviest_branch = listed[g].branch
    found.gain *= weight_step(node)
    if state.test == F_TEST:
        found.gain = found.gain * target_step(node) * target_step(node)


@kernel
def group_by_significance(
    groupings: Groupings,
    nodes: Nodes,
    all_sums: Int64Matrix,
    rules: MergeParams,
    listed: CategoryBranches,
    workspace: MergeWorkspace,
) -> int:
    """Complete some GROUPINGs, each of two or more categories, and return how many are done.

    Their ranges of `all_sums` have the sums of each category, and are spoiled. The same ranges of
    `listed` get the branches. The next call must go on with the first that is not done.
    """
    state = workspace.states[0]
    state.effort = 0
    for j in range(len(groupings)):
        found = groupings[j]
        node = nodes[found.node]
        sums = all_sums[found.first_category : found.stop_category]
        if state.step == WAITING:
            _begin(found, node, rules, sums, workspace)
        if state.step == MERGING:
            if not _merge_alike(rules, sums[: state.n_lined], workspace):
                return j
            _end_merging(found, node, rules, sums, workspace)
        if not _enlarge(node, rules, sums, workspace):
            return j
        _report(found, node, sums, listed[found.first_category :], workspace)
    return len(groupings)
