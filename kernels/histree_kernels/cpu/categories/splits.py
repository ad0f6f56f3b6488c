"""Find a categorical feature's best split from its sums by category.

The sums are few, so this runs on the host for every device.
"""

import numpy as np

from histree_kernels.cpu.bits import xlogx
from histree_kernels.cpu.categories.rare import mark_rare_categories
from histree_kernels.cpu.categories.subsets import CategoryWorkspace, best_subset, score_left
from histree_kernels.cpu.categories.sums import CategorySums
from histree_kernels.cpu.criteria.interface import gain_of, purity
from histree_kernels.cpu.jit import helper, inline, kernel, specialised
from histree_kernels.cpu.search.sorting import sort_by_value, sort_workspace
from histree_kernels.cpu.statistics.quantise import user_weight, weight_step
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import (
    BY_CATEGORY,
    BY_LIST,
    C45_TOLERANCE,
    LEARN,
    LEFT,
    MOMENTS,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    ONE_VS_REST,
    RIGHT,
    ROWS,
    SUBSET,
    WEIGHT,
    Array,
    Candidates,
    CategoryBranches,
    CategoryJobs,
    Nodes,
    Record,
    SplitParams,
    n_channels,
)

MAX_EMPTY_BRANCHES = 255  # in a feature with more categories, the absent ones share a branch


def category_workspace(n_rows: int, params: SplitParams) -> CategoryWorkspace:
    """Allocate a CategoryWorkspace for tables of up to `n_rows`."""
    size = n_rows + 2
    sums = np.empty((size + 2, n_channels(params)), np.int64)
    whole = np.empty((3, size), np.int64)
    sorting = np.empty(size), np.empty(size, np.uint32), sort_workspace(size)
    return CategoryWorkspace(whole[0], sums[2:], whole[1], whole[2], *sorting, sums[0], sums[1])


@helper
def _merge_categories(categories: Array, sums: Array, workspace: CategoryWorkspace) -> int:
    """Sum a table's rows by category, and return the number of categories present."""
    n_filled = 0
    for i in range(len(categories)):
        workspace.keys[n_filled] = categories[i]
        workspace.ids[n_filled] = i
        n_filled += sums[i, ROWS] > 0
    sort_by_value(workspace.keys[:n_filled], workspace.ids[:n_filled], workspace.sort)
    n_present = 0
    clear(workspace.total)
    for i in workspace.ids[:n_filled]:
        if n_present == 0 or categories[i] != workspace.categories[n_present - 1]:
            workspace.categories[n_present] = categories[i]
            clear(workspace.sums[n_present])
            n_present += 1
        add_sums(workspace.sums[n_present - 1], sums[i], 1)
        add_sums(workspace.total, sums[i], 1)
    return n_present


@helper
def _split_by_subset(
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> int:
    """Return how many categories to list. The rare ones are one group, which the absent join."""
    mark_rare_categories(n_known, node, params, workspace)
    sums = workspace.sums
    n_groups = 0
    pool = -1
    for i in range(n_present):
        is_rare = i < n_known and workspace.group_of[i] == 1
        group = pool if is_rare and pool >= 0 else n_groups
        pool = group if is_rare else pool
        if group != i:
            if group == n_groups:
                clear(sums[group])
            add_sums(sums[group], sums[i], 1)
        workspace.group_of[i] = group
        n_groups = max(n_groups, group + 1)
    if n_groups < 2:
        return 0
    found.score = best_subset(sums[:n_groups], node, params, workspace)
    found.other_branch = workspace.sides[pool] if pool >= 0 else NO_BRANCH
    for i in range(n_present - 1, -1, -1):
        workspace.sides[i] = workspace.sides[workspace.group_of[i]]
    found.missing_branch = workspace.sides[n_known] if n_present > n_known else NO_BRANCH
    n_listed = 0
    for i in range(n_known):
        workspace.categories[n_listed] = workspace.categories[i]
        workspace.sides[n_listed] = workspace.sides[i]
        n_listed += workspace.sides[i] != found.other_branch
    return n_listed


@helper
def _split_off_one(
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> None:
    mark_rare_categories(n_known, node, params, workspace)
    chosen = 0
    for i in range(n_known):
        if workspace.group_of[i]:
            continue  # it is rare
        clear(workspace.left)
        for joins in range(1 + n_present - n_known):  # alone, then with any missing rows
            add_sums(workspace.left, workspace.sums[n_known if joins else i], 1)
            score = score_left(node, params, workspace)
            if score > found.score:
                found.score = score
                chosen = i
                found.missing_branch = 1 - joins if n_present > n_known else NO_BRANCH
    workspace.categories[0] = workspace.categories[chosen]
    workspace.sides[0] = 0
    found.other_branch = 1


@helper
def _split_by_category(
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> None:
    score = -purity(workspace.total, node, params)
    best_rise = -np.inf
    n_heavy = 0
    for i in range(n_known):
        sums = workspace.sums[i]
        weight = sums[WEIGHT]
        own = purity(sums, node, params)
        if sums[ROWS] < params.min_leaf_rows or weight * weight_step(node) < params.min_leaf_weight:
            return
        n_heavy += user_weight(weight, node, params) >= params.min_branch_weight - C45_TOLERANCE
        score += own
        workspace.sides[i] = i
        found.branch_terms += xlogx(float(weight))
        if n_present > n_known:  # the missing rows join the branch that they suit best
            add_sums(sums, workspace.sums[n_known], 1)
            rise = purity(sums, node, params) - own
            if rise > best_rise:
                best_rise = rise
                found.missing_branch = i
    if n_heavy >= 2:
        found.score = max(score + (best_rise if n_present > n_known else 0.0), 0.0)


@helper
def _mimic_split(
    job: Record,
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> int:
    """Send each category the way of most of its rows, as rpart does; a tie is left open."""
    agreeing = 0
    for i in range(n_known):
        left, right = workspace.sums[i, MOMENTS], workspace.sums[i, MOMENTS + 1]
        workspace.sides[i] = NO_BRANCH if left == right else right > left
        agreeing += max(left, right)
    # rpart wants two rows that agree and two that do not; with weights, two of the mean weight.
    two_rows = 2.0 * workspace.total[WEIGHT] / max(workspace.total[ROWS], 1)
    if n_known > 0 and min(agreeing, workspace.total[WEIGHT] - agreeing) >= two_rows:
        found.score = agreeing
    return n_known


@inline
def _find_split(
    job: Record,
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> int:
    """Split as the parameters say, and return how many categories to list."""
    if params.category_split == ONE_VS_REST:
        _split_off_one(n_known, n_present, node, params, found, workspace)
        return 1
    if params.category_split == SUBSET:
        return _split_by_subset(n_known, n_present, node, params, found, workspace)
    if n_known > 1:
        _split_by_category(n_known, n_present, node, params, found, workspace)
        if job.n_categories <= MAX_EMPTY_BRANCHES or n_known == job.n_categories:
            found.kind = BY_CATEGORY
            found.n_branches = job.n_categories
            if found.missing_branch != NO_BRANCH:
                found.missing_branch = workspace.categories[found.missing_branch]
            return 0
        found.n_branches = n_known + 1
        found.other_branch = n_known
    elif n_present > 1:
        # One category and some missing rows, which have no other branch to join. They get their
        # own, as at a numeric feature's infinite threshold, and every category takes the first.
        _split_by_category(n_present, n_present, node, params, found, workspace)
        found.other_branch = LEFT
        found.missing_branch = RIGHT
    return n_known


_search = specialised(lambda criterion: _mimic_split if criterion.counts_branches else _find_split)


@kernel
def split_categories(
    jobs: CategoryJobs,
    nodes: Nodes,
    table: CategorySums,
    params: SplitParams,
    candidates: Candidates,
    listed: CategoryBranches,
    workspace: CategoryWorkspace,
) -> None:
    """Fill a CANDIDATE, which starts as zeros, for each job, and its branches in `listed`."""
    for j in range(len(jobs)):
        job, found = jobs[j], candidates[j]
        node = nodes[job.node]
        total = workspace.total
        categories, sums = table.categories[job.start : job.stop], table.sums[job.start : job.stop]
        n_present = _merge_categories(categories, sums, workspace)
        n_known = n_present - (
            n_present > 0 and workspace.categories[n_present - 1] == job.n_categories
        )
        if params.missing != LEARN and n_present > n_known:
            add_sums(total, workspace.sums[n_known], -1)
            n_present = n_known

        found.score = NO_SCORE
        found.threshold = np.nan
        found.known_weight = total[WEIGHT]
        found.kind = BY_LIST
        found.n_branches = 2
        found.missing_branch = found.other_branch = NO_BRANCH
        n_listed = _search(job, n_known, n_present, node, params, found, workspace)
        found.node = job.node
        found.gain = gain_of(found.score, node, params)
        found.feature = job.feature if found.score >= 0 else NO_FEATURE
        n_listed *= found.score >= 0
        found.first_category, found.stop_category = job.start, job.start + n_listed
        for i in range(n_listed):
            listed[job.start + i].category = workspace.categories[i]
            listed[job.start + i].branch = workspace.sides[i]
