"""Find a categorical feature's best split from its sums by category.

The sums are few, so this runs on the host for every device.
"""

import numpy as np

from histree_kernels.cpu.categories.rare import mark_rare_categories
from histree_kernels.cpu.categories.subsets import (
    CategoryWorkspace,
    add_sums,
    best_subset,
    score_left,
)
from histree_kernels.cpu.criteria.classic import purity, user_weight
from histree_kernels.cpu.criteria.scores import xlogx
from histree_kernels.cpu.jit.compilation import helper, kernel
from histree_kernels.cpu.search.best_threshold import clear
from histree_kernels.cpu.search.sorting import sort_by_value, sort_workspace
from histree_kernels.cpu.statistics.quantise import gain_of, weight_unit
from histree_kernels.logarithm import logs_for
from histree_kernels.records import (
    AGREEMENT,
    BY_CATEGORY,
    BY_LIST,
    C45_TOLERANCE,
    LEARN,
    MOMENTS,
    MULTIWAY,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    ONE_VS_REST,
    ROWS,
    WEIGHT,
    Array,
    Record,
    SplitParams,
    n_channels,
)

MAX_EMPTY_BRANCHES = 255  # in a feature with more categories, the absent ones share a branch


def category_workspace(n_rows: int, params: SplitParams) -> CategoryWorkspace:
    """Allocate a CategoryWorkspace for tallies of up to `n_rows`."""
    size = n_rows + 2
    sums, whole = np.empty((size + 2, n_channels(params)), np.int64), np.empty((3, size), np.int64)
    sorting = np.empty(size), np.empty(size, np.uint32), sort_workspace(size)
    return CategoryWorkspace(
        whole[0], sums[2:], whole[1], whole[2], *sorting, sums[0], sums[1], logs_for(params)
    )


@helper
def _merge_categories(categories: Array, sums: Array, workspace: CategoryWorkspace) -> int:
    """Sum a tally's rows by category, and return the number of categories present."""
    n_filled = 0
    for i in range(len(categories)):
        workspace.keys[n_filled], workspace.ids[n_filled] = categories[i], i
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
    sums, n_groups, pool = workspace.sums, 0, -1
    for i in range(n_present):
        is_rare = i < n_known and workspace.group_of[i] == 1
        group = pool if is_rare and pool >= 0 else n_groups
        pool = group if is_rare else pool
        if group != i:
            if group == n_groups:
                clear(sums[group])
            add_sums(sums[group], sums[i], 1)
        workspace.group_of[i], n_groups = group, max(n_groups, group + 1)
    if n_groups < 2:
        return 0
    found.score = best_subset(sums[:n_groups], node, params, workspace)
    found.other_branch = workspace.sides[pool] if pool >= 0 else NO_BRANCH
    for i in range(n_present - 1, -1, -1):
        workspace.sides[i] = workspace.sides[workspace.group_of[i]]
    found.missing = workspace.sides[n_known] if n_present > n_known else NO_BRANCH
    n_listed = 0
    for i in range(n_known):
        workspace.categories[n_listed], workspace.sides[n_listed] = (
            workspace.categories[i],
            workspace.sides[i],
        )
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
        clear(workspace.left)
        for joins in range(0 if workspace.group_of[i] else 1 + n_present - n_known):
            add_sums(workspace.left, workspace.sums[n_known if joins else i], 1)
            score = score_left(node, params, workspace)
            if score > found.score:
                found.score, chosen = score, i
                found.missing = 1 - joins if n_present > n_known else NO_BRANCH
    workspace.categories[0], workspace.sides[0], found.other_branch = (
        workspace.categories[chosen],
        0,
        1,
    )


@helper
def _split_by_category(
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> None:
    score, best_rise, n_heavy = -purity(workspace.total, node, params), -np.inf, 0
    for i in range(n_known):
        sums = workspace.sums[i]
        weight, own = sums[WEIGHT], purity(sums, node, params)
        if sums[ROWS] < params.min_leaf_rows or weight * weight_unit(node) < params.min_leaf_weight:
            return
        n_heavy += user_weight(weight, node, params) >= params.min_branch_weight - C45_TOLERANCE
        score, workspace.sides[i] = score + own, i
        found.branch_terms += xlogx(float(weight))
        if n_present > n_known:  # the missing rows join the branch that they suit best
            add_sums(sums, workspace.sums[n_known], 1)
            rise = purity(sums, node, params) - own
            if rise > best_rise:
                best_rise, found.missing = rise, i
    if n_heavy >= 2:
        found.score = max(score + (best_rise if n_present > n_known else 0.0), 0.0)


@helper
def _agree_by_category(n_known: int, found: Record, workspace: CategoryWorkspace) -> None:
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


@kernel
def split_categories(
    jobs: Array,
    nodes: Array,
    tables: tuple[Array, Array],
    params: SplitParams,
    candidates: Array,
    listed: Array,
    workspace: CategoryWorkspace,
) -> None:
    """Fill a CANDIDATE, which starts as zeros, for each job, and its branches in `listed`."""
    for j in range(len(jobs)):
        job, found = jobs[j], candidates[j]
        node, total = nodes[job.node], workspace.total
        categories, sums = tables[0][job.start : job.stop], tables[1][job.start : job.stop]
        n_present = _merge_categories(categories, sums, workspace)
        n_known = n_present - (
            n_present > 0 and workspace.categories[n_present - 1] == job.n_categories
        )
        if params.missing != LEARN and n_present > n_known:
            add_sums(total, workspace.sums[n_known], -1)
            n_present = n_known

        found.score, found.threshold, found.known_weight = NO_SCORE, np.nan, total[WEIGHT]
        found.kind, found.n_branches, n_listed = BY_LIST, 2, n_known
        found.missing = found.other_branch = NO_BRANCH
        if params.criterion == AGREEMENT:
            _agree_by_category(n_known, found, workspace)
        elif params.category_split == ONE_VS_REST:
            _split_off_one(n_known, n_present, node, params, found, workspace)
            n_listed = 1
        elif params.category_split != MULTIWAY:
            n_listed = _split_by_subset(n_known, n_present, node, params, found, workspace)
        elif n_known > 1:
            _split_by_category(n_known, n_present, node, params, found, workspace)
            if job.n_categories <= MAX_EMPTY_BRANCHES or n_known == job.n_categories:
                found.kind, found.n_branches, n_listed = BY_CATEGORY, job.n_categories, 0
                found.missing = (
                    workspace.categories[found.missing] if found.missing >= 0 else NO_BRANCH
                )
            else:
                found.n_branches, found.other_branch = n_known + 1, n_known
        elif n_present > 1:
            # One category and some missing rows, which have no other branch to join. They get their
            # own, as at a numeric feature's infinite threshold, and every category takes the first.
            _split_by_category(n_present, n_present, node, params, found, workspace)
            found.other_branch, found.missing = 0, 1
        found.node, found.gain = job.node, gain_of(found.score, node, params)
        found.feature = job.feature if found.score >= 0 else NO_FEATURE
        n_listed *= found.score >= 0
        found.first_category, found.stop_category = job.start, job.start + n_listed
        for i in range(n_listed):
            listed[job.start + i].category = workspace.categories[i]
            listed[job.start + i].branch = workspace.sides[i]
