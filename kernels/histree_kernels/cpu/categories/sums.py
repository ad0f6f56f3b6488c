"""Sum a node's rows by the category of a categorical feature."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit.compilation import helper, kernel
from histree_kernels.cpu.jit.intrinsics import add_vector, stay_scalar
from histree_kernels.cpu.statistics.blocks import BLOCK_ROWS, block_workspace, quantise_block
from histree_kernels.cpu.statistics.quantise import nearest_square
from histree_kernels.records import (
    AGREEMENT,
    DEVIATION,
    MOMENTS,
    Array,
    Record,
    Sample,
    SplitParams,
)


class CategorySumWorkspace(NamedTuple):
    """One thread's scratch arrays, for a block of entries."""

    amounts: Array
    values: Array
    categories: Array


def category_sum_workspace() -> CategorySumWorkspace:
    """Allocate a CategorySumWorkspace."""
    return CategorySumWorkspace(
        block_workspace(), np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.int32)
    )


@helper
def _tally_block(
    job: Record,
    first: int,
    n_rows: int,
    params: SplitParams,
    tables: tuple[Array, Array],
    workspace: CategorySumWorkspace,
) -> None:
    """Add staged entries. Unless `first` is negative, each has a row of its own from there on."""
    categories, sums, own = tables[0][job.start :], tables[1][job.start :], workspace.categories
    weights, seconds, squares = workspace.amounts[0], workspace.amounts[1], workspace.amounts[2]
    for i in range(n_rows):
        own[i] = (
            job.n_categories if np.isnan(workspace.values[i]) else np.int32(workspace.values[i])
        )
    for i in range(n_rows):
        stay_scalar()
        place = np.uintp(own[i] if first < 0 else first + i)
        categories[place], category_sums, weight = own[i], sums[place], weights[i]
        add_vector(category_sums, 0, (np.int64(weight > 0), weight))
        if params.n_classes:
            category_sums[np.uintp(MOMENTS + seconds[i])] += weight
        else:
            category_sums[MOMENTS] += seconds[i]
            if params.criterion == DEVIATION:
                category_sums[MOMENTS + 1] += squares[i]


@kernel
def sum_by_category(
    jobs: Array,
    nodes: Array,
    columns: Array,
    sample: Sample,
    branches: Array,
    params: SplitParams,
    tables: tuple[Array, Array],
    workspace: CategorySumWorkspace,
) -> None:
    """Run CATEGORY_JOBs on the categories and the sums of `tables`, which start as zeros.

    For AGREEMENT an entry's label is its branch, and with none it is weightless.
    """
    amounts, first_job = workspace.amounts, 0
    while first_job < len(jobs):
        stop_job, node = first_job + 1, nodes[jobs[first_job].node]
        while stop_job < len(jobs) and jobs[stop_job].node == jobs[first_job].node:
            stop_job += 1
        for start in range(node.start, node.stop, BLOCK_ROWS):
            rows = sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
            quantise_block(node, start, len(rows), sample, amounts)
            for i in range(len(rows) if params.criterion == AGREEMENT else 0):
                stay_scalar()
                amounts[0, i] *= branches[start + i] >= 0
                amounts[1, i] = max(branches[start + i], 0)
            for i in range(len(rows) if params.criterion == DEVIATION else 0):
                stay_scalar()
                amounts[2, i] = nearest_square(node, amounts[1, i], amounts[0, i])
            for job in jobs[first_job:stop_job]:
                gather(columns[job.feature], rows, workspace.values)
                first = -1 if node.stop - node.start > job.n_categories else start - node.start
                _tally_block(job, first, len(rows), params, tables, workspace)
        first_job = stop_job
