"""Find the nonzero values that a node's rows have in some features, in order.

A large node goes through each feature's sorted column, and keeps its own rows. A small one would
keep next to none of those, so it goes through its rows, and sorts what it finds by feature.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import by_reference, helper, inline, spliced
from histree_kernels.cpu.jit.intrinsics import prefetch, stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace, order_workspace
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import id_of, make_item, rank_of
from histree_kernels.cpu.sparse.index import SparseIndex
from histree_kernels.records import Array, Bools, Int, Int64s, Uint32s

ROW_COST = 8  # of a value that is found by its row, in units of one that a column passes over
_FETCHED = 64  # items; the processor itself runs ahead in a longer column


@by_reference
class Members(NamedTuple):
    """One thread's scratch arrays."""

    is_member: Bools  # by row; all are False between nodes
    column: Int64s  # the items that one column has kept
    items: Int64s  # those that the rows have, feature after feature
    features: Uint32s  # that those belong to
    sizes: Uint32s  # by feature: how many it has there; all are 0 between nodes
    stops: Int64s  # by feature: and where they end
    sorting: OrderWorkspace


def members_workspace(index: SparseIndex) -> Members:
    """Allocate Members."""
    n_features = len(index.column_starts)
    longest = int((index.column_stops - index.column_starts).max())
    return Members(
        is_member=padded_zeros(len(index.row_starts) - 1, np.bool_),
        column=np.empty(longest + 1, np.int64),
        items=np.empty(len(index.by_row) // ROW_COST, np.int64),
        features=np.empty(n_features + 1, np.uint32),
        sizes=padded_zeros(n_features, np.uint32),
        stops=np.empty(n_features, np.int64),
        sorting=order_workspace(longest),
    )


@helper
def mark_members(rows: Array, index: SparseIndex, members: Members) -> int:
    """Mark a node's rows, and return the number of their nonzero values."""
    n_values = 0
    for row in rows:
        stay_scalar()
        members.is_member[row] = True
        n_values += index.row_starts[np.uintp(row) + np.uintp(1)] - index.row_starts[row]
    return n_values


@inline
def fetch_column(feature: Int, index: SparseIndex) -> None:
    """Start to load the beginning of a column. Drawn ones are short, and lie far apart."""
    start = index.column_starts[np.uintp(feature)]
    for place in range(start, min(index.column_stops[np.uintp(feature)], start + _FETCHED), 8):
        stay_scalar()
        prefetch(index.by_column, place)


@inline
def _keep_members(feature: Int, index: SparseIndex, members: Members) -> int:
    own = np.uintp(feature)
    kept = members.column
    n_kept = 0
    for item in index.by_column[index.column_starts[own] : index.column_stops[own]]:
        stay_scalar()
        kept[np.uintp(n_kept)] = item
        n_kept += members.is_member[id_of(item)]
    return n_kept


@spliced
def items_by_column(feature: Int, index: SparseIndex, members: Members) -> Array:
    """Return the items that the marked rows have in a feature."""
    return members.column[: _keep_members(feature, index, members)]


@helper
def collect_by_rows(rows: Array, is_wanted: Array, index: SparseIndex, members: Members) -> int:
    """Group some rows' items by feature, and return how many of the wanted features have any."""
    sizes = members.sizes
    n_features = 0
    for row in rows:
        for item in index.by_row[index.row_starts[row] : index.row_starts[row + 1]]:
            if is_wanted[id_of(item)]:
                members.features[np.uintp(n_features)] = id_of(item)
                n_features += sizes[id_of(item)] == 0
                sizes[id_of(item)] += 1
    n_items = 0
    for feature in members.features[:n_features]:
        stay_scalar()
        members.stops[feature] = n_items
        n_items += sizes[feature]
    for row in rows:
        for item in index.by_row[index.row_starts[row] : index.row_starts[row + 1]]:
            if is_wanted[id_of(item)]:
                members.items[np.uintp(members.stops[id_of(item)])] = make_item(rank_of(item), row)
                members.stops[id_of(item)] += 1
    return n_features


@helper
def _sort_items(items: Array, sorting: OrderWorkspace) -> None:
    for i in range(len(items)):
        stay_scalar()
        sorting.values[i] = rank_of(items[i])
        sorting.ids[i] = id_of(items[i])
    sort_by_value(sorting.values[: len(items)], sorting.ids[: len(items)], sorting.sort)
    for i in range(len(items)):
        stay_scalar()
        items[i] = make_item(np.int64(sorting.values[i]), sorting.ids[i])


@inline
def _sort_collected(feature: Int, members: Members) -> tuple[Int, Int]:
    size = np.int64(members.sizes[np.uintp(feature)])
    stop = members.stops[np.uintp(feature)] if size else 0
    if size > 1:
        _sort_items(members.items[stop - size : stop], members.sorting)
    return stop - size, stop


@spliced
def collected_items(feature: Int, members: Members) -> Array:
    """Return the items that `collect_by_rows` found in a feature."""
    start, stop = _sort_collected(feature, members)
    return members.items[start:stop]


@inline
def forget_collected(n_features: int, members: Members) -> None:
    """Undo `collect_by_rows`."""
    for feature in members.features[:n_features]:
        stay_scalar()
        members.sizes[feature] = 0
