"""Walk rows down a finished tree."""

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.compilation import kernel
from histree_kernels.cpu.intrinsics import stay_scalar
from histree_kernels.records import Array

LANES = 64


@kernel
def find_leaves(steps: Array, columns: Array, first_row: int, leaves: Array, lanes: Array) -> None:
    """Fill `leaves` for the rows from `first_row` on. `lanes` is scratch for LANES uint32.

    Rows take turns to make a step, so that their waits for memory overlap.
    """
    for start in range(0, len(leaves), LANES):
        reached = leaves[start : start + LANES]
        for lane in range(len(reached)):
            reached[lane], lanes[lane] = 0, lane
        n_walking = len(reached) if steps[0].right else 0
        while n_walking:
            n_still_walking = 0
            for i in range(n_walking):
                lane = lanes[i]
                node = reached[lane]
                step = steps[np.uintp(node)]
                column = columns[np.uintp(step.feature_and_side >> 1)]
                value = value_at(column, first_row + start + lane)
                is_left = (value <= step.threshold) | (np.isnan(value) & step.feature_and_side)
                node = step.right + ((node + 1 - step.right) & -(is_left & 1))
                reached[lane], lanes[np.uintp(n_still_walking)] = node, lane
                n_still_walking += steps[np.uintp(node)].right != 0
            n_walking = n_still_walking


@kernel
def add_leaves(
    firsts: Array,
    steps: Array,
    values: Array,
    columns: Array,
    first_row: int,
    sums: Array,
    space: tuple[Array, Array],
) -> None:
    """Add to `sums` the values that each tree of a Grove gives the rows from `first_row` on."""
    leaves, lanes = space
    for tree in range(len(firsts)):
        own_values = values[firsts[tree, 0] :]
        find_leaves(steps[firsts[tree, 0] :], columns, first_row, leaves, lanes)
        for i in range(len(sums)):
            for k in range(sums.shape[1]):
                stay_scalar()
                sums[i, k] += own_values[np.uintp(leaves[i]), k]


@kernel
def trace_paths(parents: Array, leaves: Array, row_starts: Array, paths: Array) -> None:
    """Write the nodes from the root to each row's leaf in that row's range of `paths`."""
    for row in range(len(leaves)):
        node = leaves[row]
        for i in range(row_starts[row + 1] - 1, row_starts[row] - 1, -1):
            paths[i] = node
            node = parents[node]
