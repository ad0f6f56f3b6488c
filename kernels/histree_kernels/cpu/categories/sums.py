"""Sum a node's rows by the categories of a feature."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.cpu.jit.intrinsics import add_vector, stay_scalar
from histree_kernels.cpu.statistics.quantise import nearest_square
from histree_kernels.cpu.statistics.rows import BLOCK_ROWS, RowBlock, quantise_block, row_block
from histree_kernels.records import (
    MOMENTS,
    ROWS,
    CategoryJobs,
    Columns,
    Float64s,
    Int32s,
    Int64Matrix,
    Nodes,
    Record,
    Sample,
    SplitParams,
)


class CategorySums(NamedTuple):
    """The table that CATEGORY_JOBs fill."""

    categories: Int32s  # of each row
    sums: Int64Matrix  # (rows, channels): its sums vector


class CategorySumWorkspace(NamedTuple):
    """One thread's scratch arrays, for a block of entries."""

    block: RowBlock  # the entries in hand
    values: Float64s  # of the feature in hand
    categories: Int32s  # the same as integers, with one more category for the missing


def category_sum_workspace() -> CategorySumWorkspace:
    """Allocate a CategorySumWorkspace."""
    return CategorySumWorkspace(row_block(), np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.int32))


@helper
def _add_block(
    job: Record,
    first: int,
    n_rows: int,
    params: SplitParams,
    table: CategorySums,
    workspace: CategorySumWorkspace,
) -> None:
    """Add the entries in hand. Unless `first` is negative, each has a row of its own from there."""
    categories, all_sums = table.categories[job.start :], table.sums[job.start :]
    block, values, own = workspace
    for i in range(n_rows):
        own[i] = job.n_categories if np.isnan(values[i]) else np.int32(values[i])
    for i in range(n_rows):
        stay_scalar()
        place = np.uintp(own[i] if first < 0 else first + i)
        categories[place] = own[i]
        sums = all_sums[place]
        weight = block.weights[i]
        add_vector(sums, ROWS, (np.int64(weight > 0), weight))
        if params.criterion.is_regression:
            sums[MOMENTS] += block.moments[i]
        else:
            sums[np.uintp(MOMENTS + block.labels[i])] += weight
        if params.criterion.sums_squares:
            sums[MOMENTS + 1] += block.squares[i]


@kernel
def sum_by_category(
    jobs: CategoryJobs,
    nodes: Nodes,
    columns: Columns,
    sample: Sample,
    branches: Int32s,
    params: SplitParams,
    table: CategorySums,
    workspace: CategorySumWorkspace,
) -> None:
    """Run CATEGORY_JOBs on a table that starts as zeros. Those of one node share their blocks."""
    block = workspace.block
    first_job = 0
    while first_job < len(jobs):
        node = nodes[jobs[first_job].node]
        stop_job = first_job + 1
        while stop_job < len(jobs) and jobs[stop_job].node == jobs[first_job].node:
            stop_job += 1
        for start in range(node.start, node.stop, BLOCK_ROWS):
            rows = sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
            quantise_block(node, start, len(rows), sample, params, block)
            if params.criterion.counts_branches:  # as `label_by_branch` does
                for i in range(len(rows)):
                    block.weights[i] *= branches[start + i] >= 0
                    block.labels[i] = max(branches[start + i], 0)
            if params.criterion.sums_squares:
                for i in range(len(rows)):
                    block.squares[i] = nearest_square(node, block.moments[i], block.weights[i])
            for job in jobs[first_job:stop_job]:
                gather(columns[job.feature], rows, workspace.values)
                first = -1 if node.stop - node.start > job.n_categories else start - node.start
                _add_block(job, first, len(rows), params, table, workspace)
        first_job = stop_job
