"""Plan the search of categorical features."""

from collections.abc import Callable, Iterator

import numpy as np

from histree.backends.tiling import in_groups
from histree.growing.category_tables import CategoryTable, tidy_table
from histree_kernels.cpu.categories.subsets import MAX_EXHAUSTIVE, MAX_ORDERS
from histree_kernels.cpu.categories.workspace import CategoryWorkspace, category_workspace
from histree_kernels.cpu.histograms.groups import MOST_BINS, groups_workspace
from histree_kernels.records import (
    CATEGORY_JOB,
    Array,
    SplitParams,
    n_channels,
    n_rows_of,
)

# Runs CATEGORY_JOBs, and returns the fields of their CategorySums.
SumByCategory = Callable[[Array], tuple[Array, Array]]

TABLE_BYTES = 32 << 20  # of sums that are held at once
_JOB_COST = 100.0  # nanoseconds
_SUM_COST = 5.0  # nanoseconds


def category_jobs(nodes: Array, is_drawn: Array, n_categories: Array, to_beat: Array) -> Array:
    """Return a CATEGORY_JOB for each drawn pair of node and feature, with the CPU's tables."""
    owners, features = np.nonzero(is_drawn)
    sizes = np.minimum(n_rows_of(nodes)[owners], n_categories[features] + 1)
    return lay_out_jobs(owners, features, n_categories, sizes, to_beat[owners])


def lay_out_jobs(
    owners: Array, features: Array, n_categories: Array, sizes: Array, to_beat: Array | float
) -> Array:
    """Return CATEGORY_JOBs whose tables, of `sizes` rows, follow one another."""
    jobs = np.empty(len(owners), CATEGORY_JOB)
    jobs["node"] = owners
    jobs["feature"] = features
    jobs["to_beat"] = to_beat
    jobs["n_categories"] = n_categories[features]
    jobs["stop"] = np.cumsum(sizes)
    jobs["start"] = jobs["stop"] - sizes
    return jobs


def job_groups(jobs: Array, row_bytes: int, most_bytes: int) -> Iterator[tuple[slice, Array]]:
    """Yield slices of jobs whose tables fit together, each with a copy that starts at row 0."""
    for part in in_groups(n_rows_of(jobs) * row_bytes, most_bytes):
        group = jobs[part].copy()
        offset = group["start"][0]
        group["start"] -= offset
        group["stop"] -= offset
        yield part, group


def category_tables(
    jobs: Array, params: SplitParams, sum_by_category: SumByCategory
) -> Iterator[CategoryTable]:
    """Yield the sums of some CATEGORY_JOBs, a bounded group at a time."""
    for _, group in job_groups(jobs, 8 * n_channels(params), TABLE_BYTES):
        yield tidy_table(group, *sum_by_category(group), params)


def workspace_for(n_rows: int, n_categories: int, params: SplitParams) -> CategoryWorkspace:
    """Allocate for nodes of up to so many rows, and features of up to so many categories."""
    n_groups = max(min(n_rows, n_categories + 1), MOST_BINS)
    return category_workspace(n_categories, groups_workspace(n_groups, params), params)


def splitting_costs(jobs: Array, params: SplitParams) -> Array:
    """Return roughly how many nanoseconds it takes to split each job's groups."""
    n_scored = sizes = n_rows_of(jobs)
    if params.n_classes > 2:
        n_scored = np.where(sizes > MAX_EXHAUSTIVE, sizes * MAX_ORDERS, 1 << np.minimum(sizes, 11))
    return _JOB_COST + _SUM_COST * n_scored * n_channels(params)
