"""Count the residuals of each leaf by one digit of their keys, to select their quantiles."""

import numpy as np

from histree_kernels.boosting import WEIGHT_FACTOR
from histree_kernels.cpu.bits import as_ordered
from histree_kernels.cpu.boost.partition import list_rows
from histree_kernels.cpu.boost.rows import Rows, RowScratch
from histree_kernels.cpu.boost.scores import is_leaf
from histree_kernels.cpu.jit import kernel
from histree_kernels.records import Float64s, Int32s, Int64Cube, Int64Matrix, Int64s


@kernel
def find_residuals(rows: Rows, keys: Int64s, leaves: Int32s, workspace: RowScratch) -> None:
    """Fill the leaf of each drawn row, and its residual as an ordered key."""
    for position in range(len(rows.nodes)):
        if not is_leaf(rows.nodes[position], rows.nodes):
            continue
        for shard in range(len(rows.ranges)):
            start, stop = rows.ranges[shard, position, 0], rows.ranges[shard, position, 1]
            while start < stop:
                n_listed, start = list_rows(start, stop, rows, workspace)
                for row in workspace.listed[:n_listed]:
                    leaves[row] = position
                    keys[row] = as_ordered(rows.targets[row] - rows.scores[0, row])


@kernel
def count_digits(
    keys: Int64s,
    leaves: Int32s,
    weights: Float64s,
    lowest: Int64Matrix,
    shift: int,
    counts: Int64Cube,
) -> None:
    """Add each row's integer weight to `counts[leaf, j, (key - lowest[leaf, j]) >> shift]`.

    A row is passed over where that is out of range, or if its leaf is -1.
    """
    n_digits = np.uint64(counts.shape[2])
    for row in range(len(keys)):
        if leaves[row] < 0:
            continue
        leaf = np.uintp(leaves[row])
        for j in range(2):
            digit = (np.uint64(keys[row]) - np.uint64(lowest[leaf, j])) >> np.uint64(shift)
            if digit < n_digits:
                weight = max(np.rint(weights[row] * WEIGHT_FACTOR), 1.0) if len(weights) else 1.0
                counts[leaf, j, digit] += np.int64(weight)
