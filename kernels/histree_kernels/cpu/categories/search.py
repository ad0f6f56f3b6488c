"""Search the categorical features of a batch's nodes, or of one node in a subtree."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.categories.splits import list_branches, split_groups
from histree_kernels.cpu.categories.sums import forget_places, place_category, sum_categories
from histree_kernels.cpu.categories.workspace import BEST_SO_FAR, IN_HAND, CategoryWorkspace
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.groups import collect_groups
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import (
    NO_FEATURE,
    ROWS,
    Array,
    Candidates,
    CategoryBranches,
    CategoryJobs,
    Columns,
    Int,
    Int32s,
    Int64Matrix,
    Int64s,
    Nodes,
    Record,
    Sample,
    SplitParams,
)


class CategorySums(NamedTuple):
    """The table of some CATEGORY_JOBs. A category may have several rows, and a row may be empty."""

    categories: Int32s  # of each row
    sums: Int64Matrix  # (rows, channels): its sums vector


@inline
def best_rival(split: Record, workspace: CategoryWorkspace) -> float:
    """Return the highest score of a node's best threshold and its best subset so far."""
    best = workspace.found[BEST_SO_FAR]
    of_subset = -np.inf if best.feature == NO_FEATURE else best.score
    return max(-np.inf if split.feature == NO_FEATURE else split.score, of_subset)


@inline
def beats(found: Record, other: Record) -> bool:
    """Apply the tie rule to the CANDIDATEs of two features. A charged score may be negative."""
    if found.feature == NO_FEATURE or other.feature == NO_FEATURE:
        return found.feature != NO_FEATURE
    is_tie = found.score == other.score
    return found.score > other.score or (is_tie and found.feature < other.feature)


@helper
def offer_groups(
    feature: Int,
    n_groups: int,
    to_beat: float,
    node: Record,
    data: Dataset,
    params: SplitParams,
    workspace: CategoryWorkspace,
) -> None:
    """Make the best split of the groups in hand the best so far, if it is."""
    found = workspace.found[IN_HAND]
    n_categories: Int = data.n_categories[feature]
    n_listed = split_groups(
        feature, n_categories, n_groups, to_beat, node, params, found, workspace
    )
    if beats(found, workspace.found[BEST_SO_FAR]):
        found.first_category, found.stop_category = 0, n_listed
        workspace.found[BEST_SO_FAR] = found
        list_branches(n_listed, workspace, workspace.listed)


@helper
def _finish_job(
    job: Record,
    n_groups: int,
    node: Record,
    params: SplitParams,
    found: Record,
    listed: Array,
    workspace: CategoryWorkspace,
) -> None:
    n_listed = split_groups(
        job.feature, job.n_categories, n_groups, job.to_beat, node, params, found, workspace
    )
    found.node = job.node
    found.first_category, found.stop_category = job.start, job.start + n_listed
    list_branches(n_listed, workspace, listed[job.start :])


@kernel
def search_categories(
    jobs: CategoryJobs,
    nodes: Nodes,
    slots: Int64s,
    pool: Counters,
    data: Dataset,
    params: SplitParams,
    candidates: Candidates,
    listed: CategoryBranches,
    workspace: CategoryWorkspace,
) -> None:
    """Fill a CANDIDATE for each job, and its branches in `listed`.

    `slots` says where each node's histogram is in `pool`, or is empty if they have none.
    """
    groups = workspace.groups
    for j in range(len(jobs)):
        job = jobs[j]
        node = nodes[job.node]
        if len(slots) and data.is_discrete[job.feature]:
            first = slots[job.node] * data.bins.offsets[-1] + data.bins.offsets[job.feature]
            codes = groups.in_order[: job.n_categories + 1]
            n_groups = collect_groups(pool, first, codes, False, params, groups)
        else:
            column = data.columns[job.feature]
            n_groups = sum_categories(
                node,
                column,
                job.n_categories,
                job.to_beat,
                data.sample,
                params,
                workspace,
            )
        _finish_job(job, n_groups, node, params, candidates[j], listed, workspace)


@kernel
def sum_by_category(
    jobs: CategoryJobs,
    nodes: Nodes,
    columns: Columns,
    sample: Sample,
    params: SplitParams,
    table: CategorySums,
    workspace: CategoryWorkspace,
) -> None:
    """Fill a table, which starts as zeros, with the sums of one part of some nodes' rows."""
    groups = workspace.groups
    for job in jobs:
        node = nodes[job.node]
        column = columns[job.feature]
        n_groups = sum_categories(
            node, column, job.n_categories, -np.inf, sample, params, workspace
        )
        for g in range(n_groups):
            stay_scalar()
            table.categories[job.start + g] = groups.codes[g]
            add_sums(table.sums[job.start + g], groups.sums[g], 1)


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
    """Do as `search_categories`, from sums that a cluster has made."""
    groups = workspace.groups
    for j in range(len(jobs)):
        job = jobs[j]
        n_groups = 0
        for i in range(job.start, job.stop):
            if table.sums[i, ROWS] > 0:
                clear(groups.sums[n_groups])
                place, n_groups = place_category(table.categories[i], n_groups, workspace)
                add_sums(groups.sums[place], table.sums[i], 1)
        forget_places(n_groups, workspace)
        _finish_job(job, n_groups, nodes[job.node], params, candidates[j], listed, workspace)
