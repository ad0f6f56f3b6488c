"""Turn raw values into one-byte bin codes."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.lookup import (
    FINEST,
    BinLookup,
    Grid,
    grid_cell,
    grid_of,
    in_float32,
)
from histree_kernels.cpu.columns import FLOAT32, FLOAT64, INT64, UINT8, load_value, take
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import (
    prefetch,
    prefetch_address,
    stay_scalar,
    transpose_square,
)
from histree_kernels.cpu.jit.memory import load
from histree_kernels.records import (
    Array,
    Bins,
    ByteMatrix,
    Columns,
    Float32Matrix,
    Float64s,
    Int,
    Record,
    Uint32s,
)

TILE_ROWS = 1024
SQUARE = 8
_LINE = 64


class BinningWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # a tile of the feature in hand
    cells: Uint32s  # the cell of each in the feature's grid
    strip: Float32Matrix  # a tile of each of SQUARE features that lie side by side
    byte_codes: ByteMatrix  # (features of a block, 256): in a column of bytes, each value's code
    is_seen: ByteMatrix  # and whether it occurs


def binning_workspace(n_features: int) -> BinningWorkspace:
    """Allocate a BinningWorkspace."""
    tables = np.empty((2, n_features, 256), np.uint8)
    strip = np.empty((SQUARE, TILE_ROWS + 16), np.float32)  # padded to spread over the cache
    return BinningWorkspace(np.empty(TILE_ROWS), np.empty(TILE_ROWS, np.uint32), strip, *tables)


@inline
def find_bin(edges: Array, value: float) -> int:
    """Return the bin of a value, given a feature's edges with the NaN bin's last."""
    low, high = 0, len(edges) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if value >= edges[middle]:
            low = middle
        else:
            high = middle
    return len(edges) - 1 if np.isnan(value) else low


@inline
def _read_as(value_type: Int, address: int, stride: int, values: Array) -> None:
    for i in range(len(values)):
        values[i] = load_value(address + i * stride, value_type)


@helper
def read_tile(column: Record, first_row: int, values: Array) -> None:
    """Read the values of consecutive rows."""
    address = column.address + first_row * column.stride
    # A constant type takes the test of the type out of the loop.
    if column.value_type == FLOAT32:
        _read_as(FLOAT32, address, column.stride, values)
    elif column.value_type == FLOAT64:
        _read_as(FLOAT64, address, column.stride, values)
    elif column.value_type == INT64:
        _read_as(INT64, address, column.stride, values)
    else:
        _read_as(column.value_type, address, column.stride, values)


@inline
def read_strip(columns: Array, first_row: int, strip: Array) -> bool:
    """If features are float32 that lie side by side, read a whole tile of each, in squares."""
    address = columns[0].address
    stride = columns[0].stride
    for j in range(SQUARE):
        stay_scalar()
        column = columns[j]
        is_beside = column.address == address + 4 * j and column.stride == stride
        if column.value_type != FLOAT32 or not is_beside:
            return False
    for row in range(0, TILE_ROWS, SQUARE):
        source, target = address + (first_row + row) * stride, np.int64(strip.ctypes.data) + 4 * row
        transpose_square(source, stride, target, strip.strides[0], np.float32)
    return True


@helper
def _encode(values: Array, cells: Array, first_bins: Array, edges: Array, codes: Array) -> None:
    upper_edges = edges[1:]  # the last is NaN, which no value reaches
    for i in range(len(values)):
        value = values[i]
        code = np.uintp(first_bins[cells[i]])
        code += np.uintp(value >= upper_edges[code])
        codes[i] = code
        if value >= upper_edges[code]:
            codes[i] = find_bin(edges, value)


@helper
def _encode_missing(values: Array, missing_code: int, codes: Array) -> None:
    for i in range(len(values)):
        codes[i] = max(codes[i], np.uint8(missing_code * np.isnan(values[i])))


@helper
def _encode_categories(values: Array, n_bins: int, codes: Array) -> None:
    """A category is its own code, unless there are too many. Then they all share one bin."""
    for i in range(len(values)):
        code = min(values[i], n_bins - 1.0) if values[i] == values[i] else float(n_bins)
        codes[i] = np.int32(code)


@inline
def count_mixed_bins(is_mixed: Array) -> int:
    """Return how many of some bins hold more than one value."""
    n_mixed = 0
    for code in range(len(is_mixed)):
        n_mixed += is_mixed[code]
    return n_mixed


@helper
def _note_mixed_bins(values: Array, codes: Array, edges: Array, is_mixed: Array) -> None:
    for i in range(len(values)):
        code = codes[i]
        # Threads may race here, but they all write True.
        if (values[i] != edges[code]) & ~is_mixed[code]:
            is_mixed[code] = True


@inline
def _encode_two_values(values: Array, edges: Array, codes: Array) -> bool:
    """Encode a feature of one or two bins, and tell whether its values were just their edges."""
    low = edges[0]
    high = edges[1]
    n_others = 0
    for i in range(len(values)):
        codes[i] = values[i] >= high
        n_others += (values[i] != low) & (values[i] != high)
    return n_others == 0


@inline
def _find_cells(values: Array, grid: Grid, precision: int, cells: Array) -> bool:
    """Fill each value's cell of the grid, and tell whether any is NaN."""
    has_missing = np.int32(0)  # as wide as a cell, to fill the same vectors
    for i in range(len(values)):
        cells[i] = grid_cell(values[i], grid, precision)
        has_missing = np.int32(has_missing | np.isnan(values[i]))
    return bool(has_missing)


@helper
def _encode_tile(
    feature: int, values: Array, bins: Bins, lookup: BinLookup, codes: Array, cells: Array
) -> None:
    first, last = bins.offsets[feature], bins.offsets[feature + 1]
    edges, is_mixed = bins.edges[first:last], bins.is_mixed[first:last]
    if lookup.is_categorical[feature]:
        _encode_categories(values, len(edges) - 1, codes)
        return
    if len(edges) <= 3 and _encode_two_values(values, edges, codes):
        return
    grid = grid_of(feature, lookup)
    first_bins = lookup.first_bins[feature]
    if lookup.precision == FINEST:  # a constant shift is faster
        has_missing = _find_cells(values, grid, FINEST, cells)
    else:
        has_missing = _find_cells(values, grid, lookup.precision, cells)
    if lookup.is_snapped[feature]:
        take(first_bins, cells[: len(values)], codes)
    else:
        _encode(values, cells, first_bins, edges, codes)
    if has_missing:
        _encode_missing(values, len(edges) - 1, codes)
    if lookup.is_snapped[feature] or lookup.is_complete[feature]:
        return
    if count_mixed_bins(is_mixed) < len(is_mixed):
        _note_mixed_bins(values, codes, edges, is_mixed)


@inline
def _encode_float32(
    feature: int, values: Array, bins: Bins, lookup: BinLookup, codes: Array, cells: Array
) -> bool:
    """Do as `_encode_tile` with no doubles, and tell whether that could be done.

    The feature must be snapped, so that a cell decides the code and every bin is already mixed.
    """
    grid, is_same = in_float32(grid_of(feature, lookup))
    if not (is_same and lookup.is_snapped[feature] and lookup.precision == FINEST):
        return False
    has_missing = _find_cells(values, grid, FINEST, cells)
    take(lookup.first_bins[feature], cells, codes)
    if has_missing:
        _encode_missing(values, bins.offsets[feature + 1] - bins.offsets[feature] - 1, codes)
    return True


@inline
def _encode_bytes(
    column: Record, first_row: int, table: Array, is_seen: Array, codes: Array
) -> None:
    address = column.address + first_row * column.stride
    stride = column.stride
    for i in range(len(codes)):
        stay_scalar()
        value = load(address + i * stride, np.uint8)
        codes[i] = table[value]
        is_seen[value] = 1


@helper
def _copy_by_row(bins: Bins, start: int, stop: int, first: int, last: int) -> None:
    """Transpose codes in squares. The last square of each kind overlaps the one before it."""
    n_rows, n_features = bins.by_row.shape
    if min(stop - start, last - first) < SQUARE:
        for feature in range(first, last):
            for row in range(start, stop):
                stay_scalar()
                bins.by_row[np.uintp(row), np.uintp(feature)] = bins.by_column[
                    np.uintp(feature), np.uintp(row)
                ]
        return
    by_column = np.int64(bins.by_column.ctypes.data)
    by_row = np.int64(bins.by_row.ctypes.data)
    for some_feature in range(first, last, SQUARE):
        feature = min(some_feature, last - SQUARE)
        for some_row in range(start, stop, SQUARE):
            row = min(some_row, stop - SQUARE)
            source = by_column + feature * n_rows + row
            target = by_row + row * n_features + feature
            transpose_square(source, n_rows, target, n_features, np.uint8)


@inline
def look_ahead(columns: Array, first: int, last: int, turn: int, next_row: int) -> None:
    """If rows are contiguous, load a share of the next tile while this feature is encoded."""
    address = columns[first].address
    stride = columns[first].stride
    span = columns[last - 1].address - address
    share = TILE_ROWS // (last - first) + 1
    if 0 < span < stride:
        for row in range(next_row + turn * share, next_row + (turn + 1) * share):
            for offset in range(0, span + 1, _LINE):
                prefetch_address(address + row * stride + offset)


@inline
def _tabulate_bytes(feature: int, place: int, bins: Bins, workspace: BinningWorkspace) -> None:
    """Find the code of each of the 256 values of a column of bytes."""
    edges = bins.edges[bins.offsets[feature] : bins.offsets[feature + 1]]
    code = 0
    for value in range(256):
        while value >= edges[code + 1]:
            code += 1
        workspace.byte_codes[place, value] = code
        workspace.is_seen[place, value] = 0


@inline
def _note_mixed_bytes(feature: int, place: int, bins: Bins, workspace: BinningWorkspace) -> None:
    for value in range(256):
        own_bin = bins.offsets[feature] + workspace.byte_codes[place, value]
        if workspace.is_seen[place, value] and value != bins.edges[own_bin]:
            bins.is_mixed[own_bin] = True


@kernel
def bin_block(
    columns: Columns,
    bins: Bins,
    lookup: BinLookup,
    rows: tuple[int, int],
    features: tuple[int, int],
    workspace: BinningWorkspace,
) -> None:
    """Fill both copies of the codes for a block, and note the bins that prove to be mixed."""
    first, last = features
    for feature in range(first, last):
        if columns[feature].value_type == UINT8:
            _tabulate_bytes(feature, feature - first, bins, workspace)
    for start in range(rows[0], rows[1], TILE_ROWS):
        stop = min(start + TILE_ROWS, rows[1])
        may_strip = stop - start == TILE_ROWS and last - first >= SQUARE
        strip_stop = first
        for feature in range(first, last):
            column = columns[feature]
            codes = bins.by_column[feature][start:stop]
            j = feature - first
            values = workspace.values[: stop - start]
            for row in range(start, stop, _LINE):
                prefetch(bins.by_column[feature], row)
            look_ahead(columns, first, last, j, stop)
            if may_strip and feature == strip_stop:
                strip_stop = min(feature + SQUARE, last)
                may_strip = read_strip(columns[strip_stop - SQUARE :], start, workspace.strip)
            if column.value_type == UINT8:
                _encode_bytes(column, start, workspace.byte_codes[j], workspace.is_seen[j], codes)
                continue
            if may_strip:
                own = workspace.strip[feature + SQUARE - strip_stop][:TILE_ROWS]
                if _encode_float32(feature, own, bins, lookup, codes, workspace.cells):
                    continue
                for i in range(TILE_ROWS):
                    values[i] = own[i]
            else:
                read_tile(column, start, values)
            _encode_tile(feature, values, bins, lookup, codes, workspace.cells)
        _copy_by_row(bins, start, stop, first, last)
    for feature in range(first, last):
        if columns[feature].value_type == UINT8:
            _note_mixed_bytes(feature, feature - first, bins, workspace)
