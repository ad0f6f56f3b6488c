"""Read raw feature values in place, as doubles."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import mask_between, prefetch, stay_scalar, trailing_zeros
from histree_kernels.cpu.jit.memory import load
from histree_kernels.records import (
    SPARSE_COLUMN,
    Array,
    Bins,
    Bools,
    ByteMatrix,
    Columns,
    Float64Matrix,
    Int,
    Int64s,
    Record,
    Sample,
    Uint32s,
)

# Positions in records.VALUE_TYPES. Numba would compile a helper anew for each plain int.
FLOAT32, FLOAT64, UINT8, INT64, INT32, INT16, INT8, UINT16, UINT32, UINT64 = np.arange(10)

LOOK_AHEAD = 48  # rows; enough to hide a trip to main memory
_FAR_AHEAD = 256  # the same, where a row takes a cycle or two
_CACHED_ROWS = 1 << 13  # the codes of this many stay in the cache once they are counted
_SPARSE_GAP = 32  # rows that are further apart share next to no cache lines of a column
_GATHERED_ROWS = 256  # whose cache lines, read for one column, are still there for the next
_ROWS_AT, _VALUES_AT, _SIZE_AT, _TYPE_AT = range(0, SPARSE_COLUMN.itemsize, 8)
NO_PARTS = np.empty((0, 0), np.uint8)


@by_reference
class Dataset(NamedTuple):
    """Everything that is known about the rows."""

    columns: Columns  # where the raw values lie
    bins: Bins  # empty if the search reads none
    sample: Sample  # the entries, and what to predict
    n_categories: Int64s  # by feature, with 0 for one that gets thresholds
    is_discrete: Bools  # by feature: each of its bins is one value, and its counts say all
    directions: Int64s  # by feature, of its monotonic constraint; empty if none has one
    parts: ByteMatrix = NO_PARTS  # (features / 2, rows); see binning/parts.py


def directions_of(given: Array | None) -> Array:
    """Return a Task's directions as kernels take them."""
    return np.empty(0, np.int64) if given is None else given


@inline
def _load_sparse(row: int, column: int) -> float:
    """Search the SPARSE_COLUMN at an address for a row."""
    rows = load(column + _ROWS_AT, np.int64)
    size = load(column + _SIZE_AT, np.int64)
    place = 0
    while size > 1:
        half = size >> 1
        place += half * (load(rows + 4 * (place + half), np.int32) <= row)
        size -= half
    if size == 0 or load(rows + 4 * place, np.int32) != row:
        return 0.0
    values = load(column + _VALUES_AT, np.int64)
    if load(column + _TYPE_AT, np.int64) == FLOAT32:
        return np.float64(load(values + 4 * place, np.float32))
    return load(values + 8 * place, np.float64)


@helper
def _load_other(address: int, value_type: int) -> float:
    if value_type == INT64:
        return np.float64(load(address, np.int64))
    if value_type == INT32:
        return np.float64(load(address, np.int32))
    if value_type == INT16:
        return np.float64(load(address, np.int16))
    if value_type == INT8:
        return np.float64(load(address, np.int8))
    if value_type == UINT16:
        return np.float64(load(address, np.uint16))
    if value_type == UINT32:
        return np.float64(load(address, np.uint32))
    if value_type == UINT64:
        return np.float64(load(address, np.uint64))
    return _load_sparse(address, value_type)


@inline
def load_value(address: Int, value_type: Int) -> float:
    """Return the value at an address."""
    if value_type == FLOAT32:
        return np.float64(load(address, np.float32))
    if value_type == FLOAT64:
        return load(address, np.float64)
    if value_type == UINT8:
        return np.float64(load(address, np.uint8))
    return _load_other(address, value_type)


@inline
def value_at(column: Record, row: Int) -> float:
    """Return one row's value."""
    return load_value(column.address + np.int64(row) * column.stride, column.value_type)


@inline
def _gather_as(value_type: Int, address: int, stride: int, rows: Array, values: Array) -> None:
    for i in range(len(rows)):
        stay_scalar()
        values[i] = load_value(address + np.int64(rows[i]) * stride, value_type) + 0.0


@helper
def gather(column: Record, rows: Array, values: Array) -> None:
    """Copy the values of scattered rows, with -0.0 made 0.0 so that equal means same bits."""
    address = column.address
    stride = column.stride
    value_type = column.value_type
    if value_type == FLOAT32:
        _gather_as(FLOAT32, address, stride, rows, values)
    else:
        _gather_as(value_type, address, stride, rows, values)


@inline
def take(source: Array, rows: Array, target: Array) -> None:
    """Copy the elements of scattered rows. In a loop of its own, the waits for memory overlap."""
    n_in_fours = len(rows) & -4
    for quarter in range(n_in_fours >> 2):
        stay_scalar()
        i = 4 * quarter
        first, second = source[rows[i]], source[rows[i + 1]]
        third, fourth = source[rows[i + 2]], source[rows[i + 3]]
        target[i] = first
        target[i + 1] = second
        target[i + 2] = third
        target[i + 3] = fourth
    for j in range(len(rows) & 3):
        stay_scalar()
        target[np.uintp(n_in_fours + j)] = source[rows[np.uintp(n_in_fours + j)]]


@helper
def gather_codes(data: Dataset, feature: Int, node: Record, start: int, codes: Array) -> None:
    """Fill `codes` for a node's entries from `start` on."""
    rows = data.sample.rows[start : node.stop]
    if node.stop - node.start <= _CACHED_ROWS:
        take(data.bins.by_row[:, feature], rows[: len(codes)], codes)
        return
    column = data.bins.by_column[feature]
    later = rows[_FAR_AHEAD:] if len(rows) >= len(codes) + _FAR_AHEAD else rows
    for i in range(len(codes)):
        stay_scalar()
        prefetch(column, np.int64(later[i]))
        codes[i] = column[rows[i]]


@helper
def gather_values(data: Dataset, feature: Int, rows: Array, values: Array) -> None:
    """Do as `gather`, but by the codes where they tell the values: those are in the cache."""
    if not data.is_discrete[feature]:
        gather(data.columns[feature], rows, values)
        return
    edges = data.bins.edges[data.bins.offsets[feature] :]
    is_cached = rows[-1] - rows[0] > _SPARSE_GAP * len(rows)
    codes = data.bins.by_row[:, feature] if is_cached else data.bins.by_column[feature]
    for i in range(len(rows)):
        stay_scalar()
        values[i] = edges[codes[rows[i]]]


@helper
def find_codes(codes: Array, low: np.uint8, high: np.uint8, places: Array) -> int:
    """List where codes lie from `low` to `high`, and return how many do.

    There must be room behind `codes` to read up to a multiple of 64.
    """
    n_found = 0
    for start in range(0, len(codes), 64):
        found = mask_between(codes, start, low, high) & (
            ~np.uint64(0) >> np.uint64(max(start + 64 - len(codes), 0))
        )
        while found:
            places[np.uintp(n_found)] = start + np.int64(trailing_zeros(found))
            found = found & (found - np.uint64(1))
            n_found += 1
    return n_found


@helper
def varies(column: Record, rows: Array) -> bool:
    """Tell whether some rows differ in a feature, with NaN as one more value."""
    first = value_at(column, rows[0])
    for row in rows:
        value = value_at(column, row)
        if value != first and not (np.isnan(value) and np.isnan(first)):
            return True
    return False


@kernel
def gather_columns(columns: Columns, rows: Uint32s, values: Float64Matrix) -> None:
    """Copy some rows of every column into `values`, which is (columns, rows)."""
    for start in range(0, len(rows), _GATHERED_ROWS):
        some = rows[start : start + _GATHERED_ROWS]
        for feature in range(len(columns)):
            gather(columns[feature], some, values[feature][start:])
