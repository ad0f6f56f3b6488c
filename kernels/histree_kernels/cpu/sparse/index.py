"""Sort the nonzero values of a sparse matrix once, and list them by column and by row."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import FLOAT32, load_value
from histree_kernels.cpu.jit import by_reference, kernel
from histree_kernels.cpu.jit.memory import load
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import MISSING_RANK, id_of, make_item, rank_of, rank_values
from histree_kernels.records import Int64s, SparseColumns


@by_reference
class SparseIndex(NamedTuple):
    """Each value is an item of an order, as in search/sweep.py. A stored 0 is left out."""

    by_column: Int64s  # (rank, row), in rising order with the missing last
    column_starts: Int64s  # by feature
    column_stops: Int64s  # by feature
    negative_ranks: Int64s  # by feature: the ranks up to this are those of negative values
    by_row: Int64s  # (rank, feature)
    row_starts: Int64s  # by row, and then the number of all


@kernel
def sort_columns(
    columns: SparseColumns, first: int, index: SparseIndex, workspace: OrderWorkspace
) -> None:
    """Fill the index for the features from `first` on, given where each starts."""
    for j in range(len(columns)):
        column = columns[j]
        items = index.by_column[index.column_starts[first + j] :][: column.size]
        width = 4 if column.value_type == FLOAT32 else 8
        n_known = n_missing = 0
        for i in range(column.size):
            row = load(column.rows + 4 * i, np.int32)
            value = load_value(column.values + width * i, column.value_type)
            if np.isnan(value):
                n_missing += 1
                items[-n_missing] = make_item(MISSING_RANK, row)
            elif value != 0.0:
                workspace.values[n_known] = value
                workspace.ids[n_known] = row
                n_known += 1
        for i in range(n_missing):
            items[n_known + i] = items[column.size - n_missing + i]
        values = workspace.values[:n_known]
        sort_by_value(values, workspace.ids[:n_known], workspace.sort)
        rank_values(values, workspace.ids, items)
        n_negative = 0
        while n_negative < n_known and values[n_negative] < 0.0:
            n_negative += 1
        index.negative_ranks[first + j] = rank_of(items[n_negative - 1]) if n_negative else 0
        index.column_stops[first + j] = index.column_starts[first + j] + n_known + n_missing


@kernel
def list_by_row(index: SparseIndex) -> None:
    """Fill the rest of the index from its columns. `row_starts` must be zeros."""
    starts = index.row_starts
    for feature in range(len(index.column_starts)):
        for item in index.by_column[index.column_starts[feature] : index.column_stops[feature]]:
            starts[id_of(item)] += 1
    for row in range(1, len(starts)):
        starts[row] += starts[row - 1]  # as yet, where the row ends
    for feature in range(len(index.column_starts)):
        for item in index.by_column[index.column_starts[feature] : index.column_stops[feature]]:
            starts[id_of(item)] -= 1
            index.by_row[starts[id_of(item)]] = make_item(rank_of(item), feature)
