"""Walk the rows of a sparse matrix down finished trees, none of which may give a row up.

Each row is spread over a dense one of zeros, so that a step reads its value at once.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import FLOAT32, load_value
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.records import (
    LACKING,
    Array,
    Float64Matrix,
    Float64s,
    Int,
    Int32s,
    Int64s,
    Walks,
)


@by_reference
class SparseRows(NamedTuple):
    """Some rows, as scipy's CSR has them."""

    starts: Int64s  # of each, and then the end of the last
    features: Int32s  # of each value
    values: int  # their address
    value_type: int  # float32 or float64


@helper
def _spread(rows: SparseRows, row: int, is_on: bool | np.bool_, cells: Array) -> None:
    """Write a row's values into the cells, or clear them again."""
    width = 4 if rows.value_type == FLOAT32 else 8
    for i in range(rows.starts[row], rows.starts[row + 1]):
        stay_scalar()
        value = load_value(rows.values + width * i, rows.value_type) if is_on else 0.0
        cells[np.uintp(rows.features[i])] = value


@inline
def _last_step(root: Int, walks: Walks, cells: Array) -> Int:
    at = np.uint32(root)
    while walks.steps[at].first_child != at:
        step = walks.steps[at]
        value = cells[step.feature]
        if np.isnan(value):
            at = np.uint32(step.first_child + walks.branches[walks.tables[at] + LACKING])
        elif value > step.threshold:  # a branch, since most rows go where the zeros do
            stay_scalar()
            at = np.uint32(step.first_child + 1)
        else:
            at = step.first_child
    return at


@kernel
def find_sparse_leaves(
    walks: Walks, nodes: Int32s, rows: SparseRows, first_row: int, leaves: Int64s, cells: Float64s
) -> None:
    """Do as `find_leaves`. `cells` has a zero for each feature."""
    for i in range(len(leaves)):
        _spread(rows, first_row + i, np.bool_(True), cells)
        leaves[i] = nodes[_last_step(walks.roots[0], walks, cells)]
        _spread(rows, first_row + i, np.bool_(False), cells)


@kernel
def add_sparse_leaves(
    walks: Walks,
    values: Float64Matrix,
    rows: SparseRows,
    first_row: int,
    sums: Float64Matrix,
    cells: Float64s,
) -> None:
    """Do as `add_leaves`."""
    for i in range(len(sums)):
        _spread(rows, first_row + i, np.bool_(True), cells)
        for root in walks.roots:
            step = _last_step(root, walks, cells)
            for k in range(sums.shape[1]):
                stay_scalar()
                sums[i, k] += values[step, k]
        _spread(rows, first_row + i, np.bool_(False), cells)
