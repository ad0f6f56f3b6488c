"""Part categories in two by absolute error.

Unlike means, medians do not put the categories in an order that must hold the best subset. So every
subset of a few is tried, and only more than those are cut in the order of their medians.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.categories.charge import (
    LAST_RESORT,
    is_hopeless,
    is_like_an_id,
    least_large_weight,
    subset_charge,
)
from histree_kernels.cpu.categories.subsets import MAX_ORDERS
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.histograms.groups import Groups, groups_workspace
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.medians.sides import (
    Sides,
    median_of_moved,
    move_all_back,
    move_rows,
    rank_rows,
    score_moved,
)
from histree_kernels.cpu.medians.thresholds import MedianWorkspace, median_workspace
from histree_kernels.cpu.search.sorted_rows import build_order
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import rank_of
from histree_kernels.records import (
    BY_LIST,
    LEFT,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    ONE_VS_REST,
    RIGHT,
    WEIGHT,
    Array,
    Candidates,
    CategoryBranches,
    CategoryJobs,
    Int,
    Int64s,
    Nodes,
    Record,
    SplitParams,
)

MAX_EXHAUSTIVE = 8  # groups. Their subsets then cost about what a numeric feature does


@by_reference
class MedianCategoryWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    medians: MedianWorkspace
    starts: Int64s  # of each group in the order, and then its length
    branches: Int64s  # of each group
    groups: Groups  # only for the charge, which reads none of them


def median_category_workspace(n_rows: int, params: SplitParams) -> MedianCategoryWorkspace:
    """Allocate a MedianCategoryWorkspace."""
    starts, branches = np.empty((2, n_rows + 1), np.int64)
    medians = median_workspace(n_rows, params)
    return MedianCategoryWorkspace(medians, starts, branches, groups_workspace(0, params))


@inline
def _move_group(group: Int, sign: int, workspace: MedianCategoryWorkspace) -> None:
    items = workspace.medians.order[workspace.starts[group] : workspace.starts[group + 1]]
    move_rows(items, sign, workspace.medians.sides)


@helper
def _try_every_subset(
    n_groups: int, node: Record, params: SplitParams, workspace: MedianCategoryWorkspace
) -> float:
    """Move one group at a time, by a Gray code. The last stays on the right."""
    sides = workspace.medians.sides
    best = NO_SCORE
    subset = 0
    for step in range(1, 1 << (n_groups - 1)):
        moving = 0
        while not step >> moving & 1:
            moving += 1
        subset ^= 1 << moving
        _move_group(moving, 2 * (subset >> moving & 1) - 1, workspace)
        score = score_moved(0, node, params, sides)
        if score > best:
            best = score
            for group in range(n_groups):
                workspace.branches[group] = 1 - (subset >> group & 1)
    move_all_back(workspace.medians.order[: node.stop - node.start], sides)
    return best


@helper
def _cut_in_orders(
    n_groups: int, node: Record, params: SplitParams, workspace: MedianCategoryWorkspace
) -> float:
    """Order the groups by the median of each of the first outputs, and try each cut."""
    sides = workspace.medians.sides
    keys, ids = sides.sorting.values[:n_groups], sides.sorting.ids[:n_groups]
    best = NO_SCORE
    for output in range(min(params.n_outputs, MAX_ORDERS)):
        for group in range(n_groups):
            _move_group(group, 1, workspace)
            keys[group] = median_of_moved(output, sides) + 0.0
            ids[group] = group
            _move_group(group, -1, workspace)
        sort_by_value(keys, ids, sides.sorting.sort)
        n_left = 0
        for i in range(n_groups - 1):
            _move_group(np.int64(ids[i]), 1, workspace)
            score = score_moved(0, node, params, sides)
            if score > best:
                best = score
                n_left = i + 1
        move_all_back(workspace.medians.order[: node.stop - node.start], sides)
        if n_left:
            for i in range(n_groups):
                workspace.branches[ids[i]] = i >= n_left
    return best


@helper
def _best_alone(
    n_tried: int,
    joiner: int,
    least_weight: int,
    node: Record,
    params: SplitParams,
    workspace: MedianCategoryWorkspace,
) -> tuple[float, int, bool]:
    """Set each of the first groups apart, alone and then with a `joiner`, unless that is -1.

    Return the best score, its group, and whether the joiner is with it.
    """
    sides = workspace.medians.sides
    best, chosen, is_joined = NO_SCORE, 0, False
    for joins in range(1 + (joiner >= 0)):
        if joins:
            _move_group(joiner, 1, workspace)
        for group in range(n_tried):
            _move_group(group, 1, workspace)
            is_large = sides.moved[WEIGHT] >= least_weight
            score = score_moved(0, node, params, sides) if is_large else NO_SCORE
            if score > best or (score == best and group < chosen):
                best, chosen, is_joined = score, group, joins == 1
            _move_group(group, -1, workspace)
    move_all_back(workspace.medians.order[: node.stop - node.start], sides)
    return best, chosen, is_joined


@inline
def _list_groups(
    order: Array, n_known: int, sides: Sides, starts: Array, listed: Array
) -> tuple[int, int]:
    """Fill each group's start, and its category. Return their number without and with the gaps."""
    n_groups = n_categories = 0
    for i in range(len(order)):
        if i == 0 or rank_of(order[i]) != rank_of(order[i - 1]):
            starts[n_groups] = i
            n_groups += 1
            if i < n_known:
                listed[n_categories].category = sides.sorting.values[i]
                n_categories += 1
    starts[n_groups] = len(order)
    return n_categories, n_groups


@helper
def _split_groups(
    n_known: int,
    n_groups: int,
    node: Record,
    params: SplitParams,
    found: Record,
    listed: Array,
    workspace: MedianCategoryWorkspace,
) -> float:
    """Fill a CANDIDATE's score and branches, and return its charge."""
    has_missing = n_groups > n_known
    if params.category_split == ONE_VS_REST:
        joiner = n_known if has_missing else -1
        found.score, chosen, is_joined = _best_alone(n_known, joiner, 0, node, params, workspace)
        listed[0].category, listed[0].branch = listed[chosen].category, LEFT
        found.stop_category = found.first_category + 1
        found.other_branch = RIGHT
        found.missing_branch = RIGHT - is_joined if has_missing else NO_BRANCH
        return 0.0

    branches = workspace.branches
    if n_groups <= MAX_EXHAUSTIVE:
        found.score = _try_every_subset(n_groups, node, params, workspace)
    else:
        found.score = _cut_in_orders(n_groups, node, params, workspace)
    charge = subset_charge(n_groups, node, params, workspace.groups)
    if charge > 0.0 and not is_like_an_id(n_groups, node, params):
        least_weight = least_large_weight(workspace.medians.sides.total)
        score, chosen, _ = _best_alone(n_groups, -1, least_weight, node, params, workspace)
        if score >= 0.0 and (found.score < 0.0 or score >= found.score - charge):
            found.score = score
            charge = 0.0
            for group in range(n_groups):
                branches[group] = group != chosen
    for group in range(n_known):
        listed[group].branch = branches[group]
    found.stop_category = found.first_category + n_known
    found.other_branch = NO_BRANCH
    found.missing_branch = branches[n_known] if has_missing else NO_BRANCH
    return charge


@kernel
def split_by_medians(
    jobs: CategoryJobs,
    nodes: Nodes,
    data: Dataset,
    params: SplitParams,
    candidates: Candidates,
    listed: CategoryBranches,
    workspace: MedianCategoryWorkspace,
) -> None:
    """Fill a CANDIDATE for each job, and its branches in `listed`."""
    ids, sides = workspace.medians.ids, workspace.medians.sides
    for j in range(len(jobs)):
        job, found = jobs[j], candidates[j]
        node = nodes[job.node]
        rows = data.sample.rows[node.start : node.stop]
        if j == 0 or jobs[j - 1].node != job.node:
            rank_rows(node, ids[: len(rows)], data.sample, params, sides)
        order = workspace.medians.order[: len(rows)]
        own = listed[job.start : job.stop]
        n_values = build_order(data.columns[job.feature], rows, ids, order, sides.sorting)
        n_known, n_groups = _list_groups(order, n_values, sides, workspace.starts, own)
        found.feature = NO_FEATURE
        if n_groups < 2 or is_hopeless(n_groups, job.to_beat, node, params):
            continue
        found.first_category = job.start
        charge = _split_groups(n_known, n_groups, node, params, found, own, workspace)
        if found.score < 0.0:
            continue
        found.node = job.node
        found.feature = job.feature
        found.kind = BY_LIST
        found.n_branches = 2
        found.threshold = np.nan
        found.gain = gain_of(found.score, node, params)
        is_id = is_like_an_id(n_groups, node, params)
        found.score = LAST_RESORT if is_id else found.score - charge
