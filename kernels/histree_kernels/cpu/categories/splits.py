"""Find a categorical feature's best split from its sums by level.

The sums are few, so this runs on the host for every device.
"""

import numpy as np

from histree_kernels.cpu.categories.rare import mark_rare_levels
from histree_kernels.cpu.categories.subsets import LevelSpace, add_sums, best_subset, score_left
from histree_kernels.cpu.criteria.classic import purity, user_weight
from histree_kernels.cpu.criteria.scores import xlogx
from histree_kernels.cpu.jit.compilation import helper, kernel
from histree_kernels.cpu.search.best_threshold import clear
from histree_kernels.cpu.search.sorting import sort_by_value, sort_space
from histree_kernels.cpu.statistics.quantise import gain_of, weight_unit
from histree_kernels.logarithm import logs_for
from histree_kernels.records import (
    AGREEMENT,
    BY_LEVEL,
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
    Rules,
    n_channels,
)

MAX_EMPTY_BRANCHES = 255  # in a feature with more levels, the absent ones share a branch


def level_space(n_rows: int, rules: Rules) -> LevelSpace:
    """Allocate a LevelSpace for tallies of up to `n_rows`."""
    size = n_rows + 2
    sums, whole = np.empty((size + 2, n_channels(rules)), np.int64), np.empty((3, size), np.int64)
    sorting = np.empty(size), np.empty(size, np.uint32), sort_space(size)
    return LevelSpace(
        whole[0], sums[2:], whole[1], whole[2], *sorting, sums[0], sums[1], logs_for(rules)
    )


@helper
def _merge_levels(levels: Array, sums: Array, space: LevelSpace) -> int:
    """Sum a tally's rows by level, and return the number of levels present."""
    n_filled = 0
    for i in range(len(levels)):
        space.keys[n_filled], space.ids[n_filled] = levels[i], i
        n_filled += sums[i, ROWS] > 0
    sort_by_value(space.keys[:n_filled], space.ids[:n_filled], space.sort)
    n_present = 0
    clear(space.total)
    for i in space.ids[:n_filled]:
        if n_present == 0 or levels[i] != space.levels[n_present - 1]:
            space.levels[n_present] = levels[i]
            clear(space.sums[n_present])
            n_present += 1
        add_sums(space.sums[n_present - 1], sums[i], 1)
        add_sums(space.total, sums[i], 1)
    return n_present


@helper
def _split_by_subset(
    n_known: int, n_present: int, node: Record, rules: Rules, found: Record, space: LevelSpace
) -> int:
    """Return the number of levels to list. The rare ones are one group, which the absent join."""
    mark_rare_levels(n_known, node, rules, space)
    sums, n_groups, pool = space.sums, 0, -1
    for i in range(n_present):
        is_rare = i < n_known and space.group_of[i] == 1
        group = pool if is_rare and pool >= 0 else n_groups
        pool = group if is_rare else pool
        if group != i:
            if group == n_groups:
                clear(sums[group])
            add_sums(sums[group], sums[i], 1)
        space.group_of[i], n_groups = group, max(n_groups, group + 1)
    if n_groups < 2:
        return 0
    found.score = best_subset(sums[:n_groups], node, rules, space)
    found.other_branch = space.sides[pool] if pool >= 0 else NO_BRANCH
    for i in range(n_present - 1, -1, -1):
        space.sides[i] = space.sides[space.group_of[i]]
    found.missing = space.sides[n_known] if n_present > n_known else NO_BRANCH
    n_listed = 0
    for i in range(n_known):
        space.levels[n_listed], space.sides[n_listed] = space.levels[i], space.sides[i]
        n_listed += space.sides[i] != found.other_branch
    return n_listed


@helper
def _split_off_one(
    n_known: int, n_present: int, node: Record, rules: Rules, found: Record, space: LevelSpace
) -> None:
    mark_rare_levels(n_known, node, rules, space)
    chosen = 0
    for i in range(n_known):
        clear(space.left)
        for joins in range(0 if space.group_of[i] else 1 + n_present - n_known):
            add_sums(space.left, space.sums[n_known if joins else i], 1)
            score = score_left(node, rules, space)
            if score > found.score:
                found.score, chosen = score, i
                found.missing = 1 - joins if n_present > n_known else NO_BRANCH
    space.levels[0], space.sides[0], found.other_branch = space.levels[chosen], 0, 1


@helper
def _split_by_level(
    n_known: int, n_present: int, node: Record, rules: Rules, found: Record, space: LevelSpace
) -> None:
    score, best_rise, n_heavy = -purity(space.total, node, rules), -np.inf, 0
    for i in range(n_known):
        sums = space.sums[i]
        weight, own = sums[WEIGHT], purity(sums, node, rules)
        if sums[ROWS] < rules.min_leaf_rows or weight * weight_unit(node) < rules.min_leaf_weight:
            return
        n_heavy += user_weight(weight, node, rules) >= rules.min_branch_weight - C45_TOLERANCE
        score, space.sides[i] = score + own, i
        found.branch_terms += xlogx(float(weight))
        if n_present > n_known:  # the missing rows join the branch that they suit best
            add_sums(sums, space.sums[n_known], 1)
            rise = purity(sums, node, rules) - own
            if rise > best_rise:
                best_rise, found.missing = rise, i
    if n_heavy >= 2:
        found.score = max(score + (best_rise if n_present > n_known else 0.0), 0.0)


@helper
def _agree_by_level(n_known: int, found: Record, space: LevelSpace) -> None:
    """Send each level the way of most of its rows, as rpart does; a tie is left open."""
    agreeing = 0
    for i in range(n_known):
        left, right = space.sums[i, MOMENTS], space.sums[i, MOMENTS + 1]
        space.sides[i] = NO_BRANCH if left == right else right > left
        agreeing += max(left, right)
    # rpart wants two rows that agree and two that do not; with weights, two of the mean weight.
    two_rows = 2.0 * space.total[WEIGHT] / max(space.total[ROWS], 1)
    if n_known > 0 and min(agreeing, space.total[WEIGHT] - agreeing) >= two_rows:
        found.score = agreeing


@kernel
def split_levels(
    jobs: Array,
    nodes: Array,
    tables: tuple[Array, Array],
    rules: Rules,
    candidates: Array,
    listed: Array,
    space: LevelSpace,
) -> None:
    """Fill a CANDIDATE, which starts as zeros, for each TALLY_JOB, and its LEVELs in `listed`."""
    for j in range(len(jobs)):
        job, found = jobs[j], candidates[j]
        node, total = nodes[job.node], space.total
        levels, sums = tables[0][job.start : job.stop], tables[1][job.start : job.stop]
        n_present = _merge_levels(levels, sums, space)
        n_known = n_present - (n_present > 0 and space.levels[n_present - 1] == job.n_levels)
        if rules.missing != LEARN and n_present > n_known:
            add_sums(total, space.sums[n_known], -1)
            n_present = n_known

        found.score, found.threshold, found.known_weight = NO_SCORE, np.nan, total[WEIGHT]
        found.kind, found.n_branches, n_listed = BY_LIST, 2, n_known
        found.missing = found.other_branch = NO_BRANCH
        if rules.criterion == AGREEMENT:
            _agree_by_level(n_known, found, space)
        elif rules.level_split == ONE_VS_REST:
            _split_off_one(n_known, n_present, node, rules, found, space)
            n_listed = 1
        elif rules.level_split != MULTIWAY:
            n_listed = _split_by_subset(n_known, n_present, node, rules, found, space)
        elif n_known > 1:
            _split_by_level(n_known, n_present, node, rules, found, space)
            if job.n_levels <= MAX_EMPTY_BRANCHES or n_known == job.n_levels:
                found.kind, found.n_branches, n_listed = BY_LEVEL, job.n_levels, 0
                found.missing = space.levels[found.missing] if found.missing >= 0 else NO_BRANCH
            else:
                found.n_branches, found.other_branch = n_known + 1, n_known
        elif n_present > 1:
            # One level and some missing rows, which have no other branch to join. They get their
            # own, as at a numeric feature's infinite threshold, and every level takes the first.
            _split_by_level(n_present, n_present, node, rules, found, space)
            found.other_branch, found.missing = 0, 1
        found.node, found.gain = job.node, gain_of(found.score, node, rules)
        found.feature = job.feature if found.score >= 0 else NO_FEATURE
        n_listed *= found.score >= 0
        found.first_level, found.stop_level = job.start, job.start + n_listed
        for i in range(n_listed):
            listed[job.start + i].level = space.levels[i]
            listed[job.start + i].branch = space.sides[i]
