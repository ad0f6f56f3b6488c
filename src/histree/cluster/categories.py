"""Split categorical features at the client, from the sums of all partitions."""

import numpy as np

from histree.backends.categories import TABLE_BYTES, SumByCategory, job_groups, workspace_for
from histree_kernels.cpu.categories.search import CategorySums, split_categories
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    Array,
    SplitParams,
    n_channels,
    n_rows_of,
)


def split_summed_categories(
    jobs: Array, nodes: Array, params: SplitParams, sum_by_category: SumByCategory
) -> tuple[Array, Array]:
    """Return a CANDIDATE for each job, and their CATEGORY_BRANCHes."""
    candidates = np.zeros(len(jobs), CANDIDATE)
    listed = np.empty(n_rows_of(jobs).sum(), CATEGORY_BRANCH)
    for part, group in job_groups(jobs, 8 * n_channels(params), TABLE_BYTES):
        found = candidates[part]
        offset = jobs["start"][part.start]
        sums = CategorySums(*sum_by_category(group))
        workspace = workspace_for(
            int(n_rows_of(group).max()), int(group["n_categories"].max()), params
        )
        split_categories(group, nodes, sums, params, found, listed[offset:], workspace)
        found["first_category"] += offset
        found["stop_category"] += offset
    return candidates, listed
