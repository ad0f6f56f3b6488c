"""Keep a small node's rows sorted by each feature, and search them for the best split."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather, value_at
from histree_kernels.cpu.criteria.scores import midpoint
from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.search.best_threshold import (
    MISSING_RANK,
    NO_CUT,
    Sweep,
    add_cell,
    best_cut,
    clear,
    id_of,
    make_item,
    offer,
    rank_of,
    rank_values,
)
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_by_value, sort_workspace
from histree_kernels.records import MISSING_UNSEEN, Array, Int, Record, SplitParams


@by_reference
class OrderWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Array
    ids: Array
    sort: SortWorkspace


def order_workspace(n_rows: int) -> OrderWorkspace:
    """Allocate an OrderWorkspace."""
    return OrderWorkspace(np.empty(n_rows), np.empty(n_rows, np.uint32), sort_workspace(n_rows))


@helper
def build_order(
    column: Record, rows: Array, ids: Array, order: Array, workspace: OrderWorkspace
) -> int:
    """Order the cells `ids`, which stand for `rows`, by one feature with the missing last.

    Return the number of known values, which are left sorted in `workspace.values`.
    """
    values, n_known = workspace.values, 0
    gather(column, rows, values)
    for i in range(len(rows)):
        if np.isnan(values[i]):
            order[len(rows) - 1 - (i - n_known)] = make_item(MISSING_RANK, ids[i])
        else:
            values[np.uintp(n_known)], workspace.ids[np.uintp(n_known)] = values[i], ids[i]
            n_known += 1
    sort_by_value(values[:n_known], workspace.ids[:n_known], workspace.sort)
    rank_values(values[:n_known], workspace.ids, order)
    return n_known


@helper
def rank_by_bin(order: Array, row_of: Array, codes: Array) -> None:
    """Give the rows of a bin one rank, which leaves only the cuts at bin edges."""
    for i in range(len(order)):
        if rank_of(order[i]) != MISSING_RANK:
            cell_id = id_of(order[i])
            order[i] = make_item(codes[row_of[cell_id]], cell_id)


@inline
def divide_order(order: Array, sides: Array, n_left: Int, divided: Array) -> None:
    """Copy an order with the left child's cells first, each child's still sorted."""
    left, right = np.int64(0), n_left
    for item in order:
        side = np.int64(sides[id_of(item)])
        divided[np.uintp(left + ((right - left) & -side))] = item
        left, right = left + 1 - side, right + side


@inline
def offer_best_cut(
    order: Array,
    feature: int,
    column: Record,
    row_of: Array,
    sweep: Sweep,
    node: Record,
    params: SplitParams,
    split: Record,
) -> None:
    """Offer a feature's best cut, with the missing rows on either side."""
    n_known, to_beat = len(order), split.score
    while n_known > 0 and rank_of(order[np.uintp(n_known - 1)]) == MISSING_RANK:
        n_known -= 1
    has_missing = n_known < len(order)
    for side in range(1 + has_missing):
        clear(sweep.left)
        if side:
            for item in order[n_known:]:
                add_cell(sweep.left, sweep.cells[id_of(item)], params)
        # With the missing on the right, one more cut parts them from all the known.
        score, i = best_cut(order[: n_known + 1 - side], sweep, sweep.logs, node, params, to_beat)
        if i != NO_CUT:
            low = value_at(column, row_of[id_of(order[i])])
            high = value_at(column, row_of[id_of(order[i + 1])])
            missing = side if has_missing else MISSING_UNSEEN
            offer(split, score, feature, midpoint(low, high), missing)
