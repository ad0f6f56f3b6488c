"""Find a categorical feature's best split from its groups."""

import numpy as np

from histree_kernels.cpu.bits import xlogx
from histree_kernels.cpu.categories.charge import (
    LAST_RESORT,
    best_large_category,
    is_hopeless,
    is_like_an_id,
    subset_charge,
)
from histree_kernels.cpu.categories.subsets import best_subset, bound_subsets, score_left
from histree_kernels.cpu.categories.workspace import CategoryWorkspace
from histree_kernels.cpu.criteria.interface import gain_of, purity
from histree_kernels.cpu.histograms.groups import Groups, add_up_groups
from histree_kernels.cpu.jit import helper, inline, optional_subroutine, specialised
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.sorting import sort_by_value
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
    Candidate,
    Int,
    Node,
    Record,
    SplitParams,
)

MAX_EMPTY_BRANCHES = 255  # in a feature with more categories, the absent ones share a branch


@inline
def _copy_sums(source: Array, target: Array) -> None:
    for k in range(len(source)):
        stay_scalar()
        target[k] = source[k]


@helper
def _drop_unused(n_groups: int, unused_code: Int, groups: Groups) -> int:
    """Drop the empty groups and that of one code, and return how many are left."""
    n_kept = 0
    for g in range(n_groups):
        if n_kept < g:
            groups.codes[np.uintp(n_kept)] = groups.codes[g]
            _copy_sums(groups.sums[g], groups.sums[np.uintp(n_kept)])
        n_kept += (groups.sums[g, ROWS] > 0) & (groups.codes[g] != unused_code)
    return n_kept


@helper
def _sort_by_category(n_groups: int, workspace: CategoryWorkspace) -> None:
    groups = workspace.groups
    n_descents = 0
    for g in range(1, n_groups):
        stay_scalar()
        n_descents += groups.codes[np.uintp(g)] < groups.codes[np.uintp(g - 1)]
    if n_descents == 0:
        return
    keys, ids = workspace.keys[:n_groups], workspace.ids[:n_groups]
    for g in range(n_groups):
        keys[g] = groups.codes[g]
        ids[g] = g
        _copy_sums(groups.sums[g], workspace.unsorted[g])
    sort_by_value(keys, ids, workspace.sort)
    for g in range(n_groups):
        groups.codes[g] = keys[g]
        _copy_sums(workspace.unsorted[ids[g]], groups.sums[g])


@helper
def _split_off_one(
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> None:
    groups = workspace.groups
    chosen = 0
    for i in range(n_known):
        clear(groups.left)
        for joins in range(1 + n_present - n_known):  # alone, then with any missing rows
            add_sums(groups.left, groups.sums[n_known if joins else i], 1)
            score = score_left(node, params, groups)
            if score > found.score:
                found.score = score
                chosen = i
                found.missing_branch = 1 - joins if n_present > n_known else NO_BRANCH
    groups.codes[0] = groups.codes[chosen]
    workspace.sides[0] = LEFT
    found.other_branch = RIGHT


@helper
def _set_apart(
    code: Int,
    n_known: int,
    n_present: int,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> int:
    """Part one group from the rest, as a subset, and return how many categories to list."""
    groups = workspace.groups
    chosen = 0
    while groups.codes[chosen] != code:
        chosen += 1
    has_missing = n_present > n_known
    found.missing_branch = RIGHT if has_missing else NO_BRANCH
    # A category that the node lacks goes where the missing do. If the rest go there too, they
    # need not be listed.
    is_lighter = 2 * groups.sums[chosen, WEIGHT] <= groups.total[WEIGHT]
    if chosen < n_known and params.missing == LEARN and (has_missing or is_lighter):
        groups.codes[0] = code
        workspace.sides[0] = LEFT
        found.other_branch = RIGHT
        return 1
    for g in range(n_known):
        stay_scalar()
        workspace.sides[g] = (g != chosen) & (chosen < n_known)
    return n_known


@helper
def _split_by_category(
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> None:
    score = -purity(workspace.groups.total, node, params)
    best_rise = -np.inf
    n_heavy = 0
    for i in range(n_known):
        sums = workspace.groups.sums[i]
        weight = sums[WEIGHT]
        own = purity(sums, node, params)
        if sums[ROWS] < params.min_leaf_rows or weight * weight_step(node) < params.min_leaf_weight:
            return
        n_heavy += user_weight(weight, node, params) >= params.min_branch_weight - C45_TOLERANCE
        score += own
        workspace.sides[i] = i
        found.branch_terms += xlogx(float(weight))
        if n_present > n_known:  # the missing rows join the branch that they suit best
            add_sums(sums, workspace.groups.sums[n_known], 1)
            rise = purity(sums, node, params) - own
            if rise > best_rise:
                best_rise = rise
                found.missing_branch = i
    if n_heavy >= 2:
        found.score = max(score + (best_rise if n_present > n_known else 0.0), 0.0)


@helper
def _mimic_split(
    n_categories: int,
    n_known: int,
    n_present: int,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: CategoryWorkspace,
) -> int:
    """Send each category the way of most of its rows, as rpart does; a tie is left open.

    It stands in for `_find_split`, and so has its arguments.
    """
    agreeing = 0
    for i in range(n_known):
        left, right = workspace.groups.sums[i, MOMENTS], workspace.groups.sums[i, MOMENTS + 1]
        workspace.sides[i] = NO_BRANCH if left == right else right > left
        agreeing += max(left, right)
    # rpart wants two rows that agree and two that do not; with weights, two of the mean weight.
    two_rows = 2.0 * workspace.groups.total[WEIGHT] / max(workspace.groups.total[ROWS], 1)
    if n_known > 0 and min(agreeing, workspace.groups.total[WEIGHT] - agreeing) >= two_rows:
        found.score = agreeing
    return n_known


@inline
def _find_split(
    n_categories: int,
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
        found.score = best_subset(n_present, node, params, workspace)
        found.missing_branch = workspace.sides[n_known] if n_present > n_known else NO_BRANCH
        return n_known
    if n_known > 1:
        _split_by_category(n_known, n_present, node, params, found, workspace)
        if n_categories <= MAX_EMPTY_BRANCHES or n_known == n_categories:
            found.kind = BY_CATEGORY
            found.n_branches = n_categories
            if found.missing_branch != NO_BRANCH:
                found.missing_branch = workspace.groups.codes[found.missing_branch]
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


@inline
def _subset_may_reach(
    n_groups: int, least: float, node: Record, params: SplitParams, groups: Groups
) -> bool:
    """Tell whether a subset may reach some score. Most do not, and need no sorting."""
    if params.category_split != SUBSET or least <= 0.0:
        return True
    return bound_subsets(n_groups, node, params, groups) >= least


@inline
def _surrogate_may_reach(
    n_groups: int, least: float, node: Record, params: SplitParams, groups: Groups
) -> bool:
    return True


_may_reach = specialised(
    lambda criterion: _surrogate_may_reach if criterion.counts_branches else _subset_may_reach
)


@optional_subroutine
def split_groups(
    feature: int,
    n_categories: int,
    n_groups: int,
    to_beat: float,
    node: Node,
    params: SplitParams,
    found: Candidate,
    workspace: CategoryWorkspace,
) -> int:
    """Fill `found` with the best split of some groups, unless it must score below `to_beat`.

    Return how many categories it lists. They are the groups' codes, and `workspace.sides`.
    """
    groups = workspace.groups
    n_present = _drop_unused(n_groups, -1 if params.missing == LEARN else n_categories, groups)
    add_up_groups(n_present, groups)
    found.feature = NO_FEATURE
    if n_present == 0 or is_hopeless(n_present, to_beat, node, params):
        return 0
    charge = subset_charge(n_present, node, params, groups)
    is_id = is_like_an_id(n_present, node, params)
    free_score, free_code = -np.inf, 0
    if params.criterion.is_regression and charge > 0.0 and not is_id:
        free_score, free_code = best_large_category(n_present, node, params, groups)
    may_reach = _may_reach(n_present, max(to_beat, free_score) + charge, node, params, groups)
    if not may_reach and free_score < to_beat:
        return 0
    _sort_by_category(n_present, workspace)
    n_known = n_present - (groups.codes[n_present - 1] == n_categories)

    found.score = NO_SCORE
    found.threshold = np.nan
    found.known_weight = groups.total[WEIGHT]
    found.branch_terms = 0.0
    found.kind = BY_LIST
    found.n_branches = 2
    found.missing_branch = found.other_branch = NO_BRANCH
    n_listed = n_known
    if may_reach:
        n_listed = _search(n_categories, n_known, n_present, node, params, found, workspace)
    if free_score >= 0.0 and (found.score < 0 or free_score >= found.score - charge):
        n_listed = _set_apart(free_code, n_known, n_present, params, found, workspace)
        found.score = free_score
        charge = 0.0
    if found.score < 0:
        return 0
    found.feature = feature
    found.gain = gain_of(found.score, node, params)
    found.score = LAST_RESORT if is_id else found.score - charge
    return n_listed


@inline
def list_branches(n_listed: int, workspace: CategoryWorkspace, listed: Array) -> None:
    """Copy what `split_groups` has listed to CATEGORY_BRANCHes."""
    for i in range(n_listed):
        stay_scalar()
        listed[i].category = workspace.groups.codes[i]
        listed[i].branch = workspace.sides[i]
