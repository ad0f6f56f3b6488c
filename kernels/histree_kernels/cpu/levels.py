"""Sum a node's rows by the level of a categorical feature."""

import numpy as np

from histree_kernels.cpu.classic_criteria import add_any_cell, fill_any_cell
from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.compilation import kernel
from histree_kernels.records import Array, Rules, Sample


@kernel
def tally_levels(
    jobs: Array,
    nodes: Array,
    columns: Array,
    sample: Sample,
    branches: Array,
    rules: Rules,
    tables: tuple[Array, Array],
    cells: Array,
) -> None:
    """Run TALLY_JOBs on the levels and the sums of `tables`, which start as zeros."""
    (levels, sums), cell = tables, cells[0]
    for job in jobs:
        node, column = nodes[job.node], columns[job.feature]
        is_by_level = node.stop - node.start > job.n_levels
        for entry in range(node.start, node.stop):
            value = value_at(column, sample.rows[np.uintp(entry)])
            level = job.n_levels if np.isnan(value) else int(value)
            place = np.uintp(job.start + (level if is_by_level else entry - node.start))
            fill_any_cell(cell, node, sample, branches, entry, rules)
            add_any_cell(sums[place], cell, node, rules)
            levels[place] = level
