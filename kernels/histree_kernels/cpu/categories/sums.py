"""Sum a node's rows by the level of a categorical feature."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit.compilation import helper, kernel
from histree_kernels.cpu.jit.intrinsics import add_vector, stay_scalar
from histree_kernels.cpu.statistics.blocks import BLOCK_ROWS, amount_space, stage_amounts
from histree_kernels.cpu.statistics.quantise import nearest_square
from histree_kernels.records import AGREEMENT, DEVIATION, MOMENTS, Array, Record, Rules, Sample


class TallySpace(NamedTuple):
    """One thread's scratch arrays, for a block of entries."""

    amounts: Array
    values: Array
    levels: Array


def tally_space() -> TallySpace:
    """Allocate a TallySpace."""
    return TallySpace(amount_space(), np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.int32))


@helper
def _tally_block(
    job: Record,
    first: int,
    n_rows: int,
    rules: Rules,
    tables: tuple[Array, Array],
    space: TallySpace,
) -> None:
    """Add staged entries. Unless `first` is negative, each has a row of its own from there on."""
    levels, sums, own = tables[0][job.start :], tables[1][job.start :], space.levels
    weights, seconds, squares = space.amounts[0], space.amounts[1], space.amounts[2]
    for i in range(n_rows):
        own[i] = job.n_levels if np.isnan(space.values[i]) else np.int32(space.values[i])
    for i in range(n_rows):
        stay_scalar()
        place = np.uintp(own[i] if first < 0 else first + i)
        levels[place], level_sums, weight = own[i], sums[place], weights[i]
        add_vector(level_sums, 0, (np.int64(weight > 0), weight))
        if rules.n_classes:
            level_sums[np.uintp(MOMENTS + seconds[i])] += weight
        else:
            level_sums[MOMENTS] += seconds[i]
            if rules.criterion == DEVIATION:
                level_sums[MOMENTS + 1] += squares[i]


@kernel
def tally_levels(
    jobs: Array,
    nodes: Array,
    columns: Array,
    sample: Sample,
    branches: Array,
    rules: Rules,
    tables: tuple[Array, Array],
    space: TallySpace,
) -> None:
    """Run TALLY_JOBs on the levels and the sums of `tables`, which start as zeros.

    For AGREEMENT an entry's label is its branch, and with none it is weightless.
    """
    amounts, first_job = space.amounts, 0
    while first_job < len(jobs):
        stop_job, node = first_job + 1, nodes[jobs[first_job].node]
        while stop_job < len(jobs) and jobs[stop_job].node == jobs[first_job].node:
            stop_job += 1
        for start in range(node.start, node.stop, BLOCK_ROWS):
            rows = sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
            stage_amounts(node, start, len(rows), sample, amounts)
            for i in range(len(rows) if rules.criterion == AGREEMENT else 0):
                stay_scalar()
                amounts[0, i] *= branches[start + i] >= 0
                amounts[1, i] = max(branches[start + i], 0)
            for i in range(len(rows) if rules.criterion == DEVIATION else 0):
                stay_scalar()
                amounts[2, i] = nearest_square(node, amounts[1, i], amounts[0, i])
            for job in jobs[first_job:stop_job]:
                gather(columns[job.feature], rows, space.values)
                first = -1 if node.stop - node.start > job.n_levels else start - node.start
                _tally_block(job, first, len(rows), rules, tables, space)
        first_job = stop_job
