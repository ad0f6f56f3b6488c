"""Plan the search of categorical features on the CPU."""

import numpy as np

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

_JOB_COST = 100.0  # nanoseconds
_SUM_COST = 5.0  # nanoseconds


def category_jobs(nodes: Array, is_drawn: Array, n_categories: Array, to_beat: Array) -> Array:
    """Return a CATEGORY_JOB for each drawn pair of node and feature."""
    jobs = np.empty(np.count_nonzero(is_drawn), CATEGORY_JOB)
    owners, features = np.nonzero(is_drawn)
    jobs["node"] = owners
    jobs["feature"] = features
    jobs["to_beat"] = to_beat[owners]
    jobs["n_categories"] = n_categories[features]
    sizes = np.minimum(n_rows_of(nodes)[owners], n_categories[features] + 1)
    jobs["stop"] = np.cumsum(sizes)
    jobs["start"] = jobs["stop"] - sizes
    return jobs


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
