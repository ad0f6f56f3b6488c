"""Sum the rows of nodes by the categories of some features."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree_kernels.cpu.categories.sums import (
    CategorySums,
    category_sum_workspace,
    sum_by_category,
)
from histree_kernels.records import Array, Sample, SplitParams, n_channels, n_rows_of

_VALUE_COST = 3.0  # nanoseconds


def sum_categories(
    jobs: Array,
    nodes: Array,
    data: tuple[Array, Sample, Array],
    params: SplitParams,
    workers: Workers,
) -> CategorySums:
    """Run CATEGORY_JOBs. `data` is the columns, the Sample and the branches."""
    size = jobs["stop"][-1]
    tables = CategorySums(np.zeros(size, np.int32), np.zeros((size, n_channels(params)), np.int64))
    workers.run(
        lambda part, workspace: sum_by_category(
            jobs[part], nodes, *data, params, tables, workspace
        ),
        _VALUE_COST * n_rows_of(nodes)[jobs["node"]],
        category_sum_workspace,
    )
    return tables
