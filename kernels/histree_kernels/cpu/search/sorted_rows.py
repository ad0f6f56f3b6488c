"""Keep a small node's rows sorted by each feature."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit import by_reference, helper, inline, subroutine
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_by_value, sort_workspace
from histree_kernels.cpu.search.sweep import MISSING_RANK, id_of, make_item, rank_of, rank_values
from histree_kernels.records import Array, Column, Float64s, Int, Int64s, Uint32s


@by_reference
class OrderWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # the known ones, which end up sorted
    ids: Uint32s  # of those
    sort: SortWorkspace


def order_workspace(n_rows: int) -> OrderWorkspace:
    """Allocate an OrderWorkspace."""
    return OrderWorkspace(np.empty(n_rows), np.empty(n_rows, np.uint32), sort_workspace(n_rows))


@subroutine
def build_order(
    column: Column, rows: Uint32s, ids: Uint32s, order: Int64s, workspace: OrderWorkspace
) -> int:
    """Order `ids`, which stand for `rows`, by one feature with the missing last.

    Return the number of known values, which are left sorted in `workspace.values`.
    """
    values = workspace.values
    n_known = 0
    gather(column, rows, values)
    for i in range(len(rows)):
        if np.isnan(values[i]):
            order[len(rows) - 1 - (i - n_known)] = make_item(MISSING_RANK, ids[i])
        else:
            values[np.uintp(n_known)] = values[i]
            workspace.ids[np.uintp(n_known)] = ids[i]
            n_known += 1
    sort_by_value(values[:n_known], workspace.ids[:n_known], workspace.sort)
    rank_values(values[:n_known], workspace.ids, order)
    return n_known


@helper
def rank_by_bin(order: Array, row_of: Array, codes: Array) -> None:
    """Give the rows of a bin one rank, which leaves only the cuts at bin edges."""
    for i in range(len(order)):
        if rank_of(order[i]) != MISSING_RANK:
            row_id = id_of(order[i])
            order[i] = make_item(codes[row_of[row_id]], row_id)


@inline
def divide_order(order: Array, sides: Array, n_left: Int, divided: Array) -> None:
    """Copy an order with the left child's rows first, each child's still sorted."""
    left, right = np.int64(0), n_left
    for item in order:
        side = np.int64(sides[id_of(item)])
        divided[np.uintp(left + ((right - left) & -side))] = item
        left, right = left + 1 - side, right + side
