"""Group a feature's categories into the branches of a C4.5 split. It serves every device.

Each category starts as a group, and the two groups whose union loses the least information are
merged, again and again. Of all those stages, the one with the best gain ratio is offered. As a
threshold is, a stage is charged the bits that it takes to name it among all of its size.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.bits import log2, xlogx
from histree_kernels.cpu.categories.search import CategorySums
from histree_kernels.cpu.criteria.interface import gain_of, purity
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.statistics.quantise import user_weight, weight_step
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import (
    BY_LIST,
    C45_TOLERANCE,
    MOMENTS,
    NO_BRANCH,
    NO_FEATURE,
    ROWS,
    UNLIMITED,
    WEIGHT,
    Array,
    Candidates,
    CategoryBranches,
    CategoryJobs,
    Float64Matrix,
    Int64Matrix,
    Int64s,
    Nodes,
    Record,
    SplitParams,
    n_channels,
)

# Groups are merged as the categories come in, whenever there are more than this. So the time is
# linear in the categories.
MOST_GROUPS = 16


@by_reference
class GroupingWorkspace(NamedTuple):
    """The groups of one job. Categories are known by their positions among the job's."""

    sums: Int64Matrix  # by group: its sums vector
    firsts: Int64s  # by group: its first category
    losses: Float64Matrix  # [a, b], for a < b: the information that their union would lose
    total: Int64s  # the sums vector of all groups
    joined: Int64s  # by category: the earlier one whose group its own group has joined
    joined_at: Int64s  # by category: how many merges came before that


def grouping_workspace(n_categories: int, params: SplitParams) -> GroupingWorkspace:
    """Allocate for jobs of up to so many categories."""
    return GroupingWorkspace(
        sums=np.empty((MOST_GROUPS + 1, n_channels(params)), np.int64),
        firsts=np.empty(MOST_GROUPS + 1, np.int64),
        losses=np.empty((MOST_GROUPS + 1, MOST_GROUPS + 1)),
        total=np.empty(n_channels(params), np.int64),
        joined=np.empty(n_categories, np.int64),
        joined_at=np.empty(n_categories, np.int64),
    )


@inline
def _mixing(a: int, b: int) -> float:
    return xlogx(float(a + b)) - (xlogx(float(a)) + xlogx(float(b))) if a and b else 0.0


@helper
def _measure_losses(group: int, n_groups: int, work: GroupingWorkspace) -> None:
    """Fill a group's `losses` with each of the others."""
    own = work.sums[group]
    for other in range(n_groups):
        if other != group:
            loss = _mixing(own[WEIGHT], work.sums[other, WEIGHT])
            for k in range(MOMENTS, len(own)):
                loss -= _mixing(own[k], work.sums[other, k])
            work.losses[min(group, other), max(group, other)] = loss


@helper
def _merge_closest(n_groups: int, n_merges: int, work: GroupingWorkspace) -> None:
    """Merge two groups. The last group takes the place that becomes free."""
    kept, freed = 0, 1
    for b in range(2, n_groups):
        for a in range(b):
            if work.losses[a, b] < work.losses[kept, freed]:
                kept, freed = a, b
    first = min(work.firsts[kept], work.firsts[freed])
    second = max(work.firsts[kept], work.firsts[freed])
    work.joined[second] = first
    work.joined_at[second] = n_merges
    work.firsts[kept] = first
    add_sums(work.sums[kept], work.sums[freed], 1)
    last = n_groups - 1
    if freed != last:
        work.firsts[freed] = work.firsts[last]
        clear(work.sums[freed])
        add_sums(work.sums[freed], work.sums[last], 1)
        for other in range(last):
            if other != freed:
                work.losses[min(freed, other), max(freed, other)] = work.losses[other, last]
    _measure_losses(kept, last, work)


@helper
def _naming_bits(n_categories: int, n_groups: int) -> float:
    """Bound the bits that tell apart the ways to make so many groups of so many categories.

    Either name each category's group, or each merge's pair, in any order.
    """
    by_category = n_categories * log2(float(n_groups))
    for count in range(2, n_groups + 1):
        by_category -= log2(float(count))
    if n_categories > 2 * n_groups:  # then the second way is the longer
        return by_category
    by_merge = 0.0
    for count in range(1, n_categories - n_groups + 1):
        by_merge += log2(n_categories * (n_categories - 1) / (2.0 * count))
    return min(by_category, by_merge)


@helper
def _offer_stage(
    n_categories: int,
    n_groups: int,
    best_ratio: float,
    node: Record,
    params: SplitParams,
    found: Record,
    work: GroupingWorkspace,
) -> float:
    """Fill `found` if the present groups are allowed and have a better ratio. Return the best."""
    score = -purity(work.total, node, params)
    branch_terms = 0.0
    n_heavy = 0
    for sums in work.sums[:n_groups]:
        weight = sums[WEIGHT]
        if sums[ROWS] < params.min_leaf_rows or weight * weight_step(node) < params.min_leaf_weight:
            return best_ratio
        n_heavy += user_weight(weight, node, params) >= params.min_branch_weight - C45_TOLERANCE
        score += purity(sums, node, params)
        branch_terms += xlogx(float(weight))
    gain = gain_of(score, node, params) - _naming_bits(n_categories, n_groups) / params.weight_unit
    everything = node.weight / weight_step(node)
    missing = max(everything - work.total[WEIGHT], 0.0)
    information = xlogx(everything) - branch_terms - (xlogx(missing) if missing >= 1 else 0.0)
    if n_heavy < 2 or information <= 0.0 or gain / information <= best_ratio:
        return best_ratio
    found.score = score
    found.gain = gain
    found.branch_terms = branch_terms
    found.n_branches = n_groups
    return gain / information


@helper
def _list_branches(
    categories: Array, n_merges: int, listed: Array, work: GroupingWorkspace
) -> None:
    """List the groups as they were after some merges, in the order of their first categories."""
    n_branches = 0
    for i in range(len(categories)):
        listed[i].category = categories[i]
        if work.joined_at[i] < n_merges:
            listed[i].branch = listed[work.joined[i]].branch
        else:
            listed[i].branch = n_branches
            n_branches += 1


@kernel
def group_by_gain_ratio(
    jobs: CategoryJobs,
    nodes: Nodes,
    table: CategorySums,
    params: SplitParams,
    candidates: Candidates,
    listed: CategoryBranches,
    work: GroupingWorkspace,
) -> None:
    """Fill a CANDIDATE for each job, and list its branches in the job's rows of `listed`.

    A job's rows of the table have each known category of its node once, in order.
    """
    for j in range(len(jobs)):
        job, found = jobs[j], candidates[j]
        node = nodes[job.node]
        n_categories = job.stop - job.start
        clear(work.total)
        n_groups = 0
        for i in range(n_categories):
            clear(work.sums[n_groups])
            add_sums(work.sums[n_groups], table.sums[job.start + i], 1)
            add_sums(work.total, work.sums[n_groups], 1)
            work.firsts[n_groups] = i
            work.joined_at[i] = UNLIMITED
            _measure_losses(n_groups, n_groups + 1, work)
            if n_groups == MOST_GROUPS:
                _merge_closest(n_groups + 1, i - MOST_GROUPS, work)
            else:
                n_groups += 1
        ratio = 0.0
        for size in range(n_groups, 1, -1):
            ratio = _offer_stage(n_categories, size, ratio, node, params, found, work)
            _merge_closest(size, n_categories - size, work)
        found.feature = job.feature if ratio > 0.0 else NO_FEATURE
        found.node = job.node
        found.kind = BY_LIST
        found.threshold = np.nan
        found.missing_branch = found.other_branch = NO_BRANCH
        found.known_weight = work.total[WEIGHT]
        found.first_category, found.stop_category = job.start, job.stop
        own = table.categories[job.start : job.stop]
        _list_branches(own, n_categories - found.n_branches, listed[job.start :], work)
