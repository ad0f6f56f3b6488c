"""Search categorical features: a device sums the rows by category, and the host groups them."""

from collections.abc import Callable

import numpy as np

from histree.backends.cpu.workers import Workers
from histree_kernels.cpu.categories.splits import category_workspace, split_categories
from histree_kernels.cpu.categories.subsets import MAX_EXHAUSTIVE, MAX_ORDERS
from histree_kernels.cpu.categories.sums import CategorySums
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    CATEGORY_JOB,
    Array,
    SplitParams,
    n_channels,
    n_rows_of,
)

# Runs CATEGORY_JOBs, and returns the fields of their CategorySums.
SumByCategory = Callable[[Array], tuple[Array, Array]]

_TABLE_BYTES = 32 << 20
_JOB_COST = 100.0  # nanoseconds
_SUM_COST = 10.0  # nanoseconds


def find_category_splits(
    nodes: Array,
    is_drawn: Array,
    n_categories: Array,
    params: SplitParams,
    sum_by_category: SumByCategory,
    workers: Workers,
) -> tuple[Array, Array]:
    """Return a CANDIDATE for each drawn pair of node and feature, and their CATEGORY_BRANCHes."""
    jobs = np.empty(np.count_nonzero(is_drawn), CATEGORY_JOB)
    jobs["node"], jobs["feature"] = np.nonzero(is_drawn)
    jobs["n_categories"] = n_categories[jobs["feature"]]
    sizes = np.minimum(n_rows_of(nodes)[jobs["node"]], jobs["n_categories"] + 1)
    starts = np.cumsum(sizes) - sizes
    candidates = np.zeros(len(jobs), CANDIDATE)
    listed = np.empty(sizes.sum(), CATEGORY_BRANCH)
    firsts = np.flatnonzero(np.diff(starts * 8 * n_channels(params) // _TABLE_BYTES, prepend=-1))
    for part in map(slice, firsts, [*firsts[1:], len(jobs)]):
        group = jobs[part]
        found = candidates[part]
        offset = starts[part.start]
        group["start"], group["stop"] = starts[part] - offset, starts[part] - offset + sizes[part]
        sums = CategorySums(*sum_by_category(group))
        _split(group, nodes, sums, params, found, listed[offset:], workers)
        found["first_category"] += offset
        found["stop_category"] += offset
    return candidates, listed


def _split(
    jobs: Array,
    nodes: Array,
    tables: CategorySums,
    params: SplitParams,
    found: Array,
    listed: Array,
    workers: Workers,
) -> None:
    sizes = n_scored = n_rows_of(jobs)
    if params.n_classes > 2:
        n_scored = np.where(sizes > MAX_EXHAUSTIVE, sizes * MAX_ORDERS, 1 << np.minimum(sizes, 11))
    workers.run(
        lambda part, workspace: split_categories(
            jobs[part], nodes, tables, params, found[part], listed, workspace
        ),
        _JOB_COST + _SUM_COST * n_scored * n_channels(params),
        lambda: category_workspace(int(sizes.max()), params),
    )
