"""Walk a block of rows down finished trees.

Rows take turns to step, so that their waits for memory overlap. They are read in one of two ways:

- In place. A gap or a category costs a branch that is hard to predict.
- From a copy, in which a gap or a category is a NaN whose low bits are its entry in a branch table.
  No step then branches.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import read_tile
from histree_kernels.cpu.columns import FLOAT32, LOOK_AHEAD, load_value, value_at
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.intrinsics import (
    choose,
    prefetch_address,
    rarely_unordered,
    stay_scalar,
)
from histree_kernels.cpu.jit.memory import load, reinterpret
from histree_kernels.cpu.predict.routing import blend_row
from histree_kernels.records import (
    BELOW,
    GIVEN_UP,
    LACKING,
    STEP,
    UNTABLED,
    Array,
    Columns,
    Float64Matrix,
    Float64s,
    Int,
    Int32s,
    Int64s,
    PackedTests,
    Uint32s,
    Walks,
)

_LANES = 64  # rows that take turns
_LATER_STEPS = 4  # between two looks at which rows have arrived, after the first
# How rows are read. A matrix has evenly spaced columns of one type.
_ROWS_OF_FLOAT32, _ANY_MATRIX, _ANY_COLUMNS, _COPIED = np.arange(4)

# A lane holds its step as an offset in bytes, which saves each step three instructions.
_STEP_SHIFT = STEP.itemsize.bit_length() - 1
_CHILD_AT, _FEATURE_AT = (STEP.fields[name][1] for name in ("first_child", "feature"))  # type: ignore[index]
COPIED_BYTES = 8  # for each cell
_NAN_BITS = 0x7FF8 << 48


class _Source(NamedTuple):
    """What every step reads, at hand in registers."""

    steps: Int  # the address of the Walks' steps, and so on
    tables: Int
    branches: Int
    columns: Array
    spacing: Int  # in a matrix, the bytes from one column to the next
    value_type: Int  # of a matrix


@by_reference
class WalkWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    at: Int64s  # by lane: its step, in bytes
    places: Int64s  # by lane: the address of its row or, among any columns, its number
    numbers: Int64s  # by lane: its row's position in the block
    values: Float64s  # of one feature, on their way to the copy
    cells: Float64Matrix  # the copy: (rows, features), or no rows
    ends: Uint32s  # the step at which each row of the block ends, and LOOK_AHEAD to spare


def walk_workspace(n_rows: int, n_features: int, copies: bool) -> WalkWorkspace:
    """Allocate a WalkWorkspace for blocks of up to so many rows."""
    at, places, numbers = np.empty((3, 2 * _LANES), np.int64)
    return WalkWorkspace(
        at=at,
        places=places,
        numbers=numbers,
        values=np.empty(n_rows * copies),
        cells=np.empty((n_rows * copies, n_features)),
        ends=np.zeros(n_rows + LOOK_AHEAD, np.uint32),
    )


@inline
def entry_of(value: float, width: int) -> Int:
    """Return the entry of a gap or a category in a branch table. It never lies outside it."""
    if width == 0:
        return np.int64(LACKING)
    category = np.int64(min(value, width - 1.0) if value >= 0.0 else width - 1.0)
    return choose(np.isnan(value), width, category)


@helper
def _copy_block(
    walks: Walks, columns: Array, first_row: int, n_rows: int, workspace: WalkWorkspace
) -> None:
    values = workspace.values[:n_rows]
    for feature in walks.features:
        read_tile(columns[feature], first_row, values)
        cells = workspace.cells[:, feature]
        width = walks.widths[feature]
        for i in range(n_rows):
            stay_scalar()
            is_number = (width == 0) & (values[i] == values[i])
            as_nan = _NAN_BITS | entry_of(values[i], width)
            bits = choose(is_number, reinterpret(values[i], np.int64), as_nan)
            cells[i] = reinterpret(bits, np.float64)


@inline
def _spacing(columns: Array) -> int:
    return columns[min(1, len(columns) - 1)].address - columns[0].address


@inline
def _way_to_read(columns: Array, workspace: WalkWorkspace) -> Int:
    if len(workspace.cells):
        return _COPIED
    first = columns[0]
    size = _spacing(columns)
    is_matrix = True
    for j in range(len(columns)):
        stay_scalar()
        is_matrix &= columns[j].address == first.address + j * size
        is_matrix &= (columns[j].stride == first.stride) & (
            columns[j].value_type == first.value_type
        )
    if not is_matrix:
        return _ANY_COLUMNS
    return _ROWS_OF_FLOAT32 if first.value_type == FLOAT32 and size == 4 else _ANY_MATRIX


@inline
def _by_table(at: Int, first_child: Int, entry: Int, source: _Source) -> Int:
    table = load(source.tables + (at >> _STEP_SHIFT - 2), np.uint32)
    branch = np.int64(load(source.branches + table + entry, np.uint8))
    return choose(branch == UNTABLED, GIVEN_UP, first_child + branch)


@inline
def _step(way: Int, at: Int, place: int, walks: Walks, source: _Source) -> Int:
    """Return the number of the step that follows. `way` must be a constant."""
    threshold = load(source.steps + at, np.float64)
    first_child = np.int64(load(source.steps + at + _CHILD_AT, np.uint32))
    feature = np.int64(load(source.steps + at + _FEATURE_AT, np.uint32))
    if way == _COPIED:
        cell = load(place + COPIED_BYTES * feature, np.float64)
        low_bits = reinterpret(cell, np.int64) & 0xFFFFFFFF
        entry = choose(np.isnan(cell), low_bits, BELOW + (cell > threshold))
        return _by_table(at, first_child, entry, source)
    if way == _ROWS_OF_FLOAT32:
        value = load_value(place + 4 * feature, FLOAT32)
    elif way == _ANY_MATRIX:
        value = load_value(place + source.spacing * feature, source.value_type)
    else:
        value = value_at(source.columns[np.uintp(feature)], place)
    if rarely_unordered(threshold, value):
        stay_scalar()  # this must stay a branch
        entry = entry_of(value, walks.widths[np.uintp(feature)])
        return _by_table(at, first_child, entry, source)
    return first_child + (not threshold >= value)


@inline
def _move(way: Int, i: int, at: Array, places: Array, walks: Walks, source: _Source) -> None:
    """Move a lane, and fetch its next step, to find it there at its next turn."""
    following = _step(way, at[i], places[i], walks, source)
    at[i] = following << _STEP_SHIFT
    prefetch_address(source.steps + (following << _STEP_SHIFT))
    if way == _COPIED:
        prefetch_address(source.tables + 4 * following)


@inline
def _step_all(
    way: Int, n_lanes: int, n_steps: int, walks: Walks, columns: Array, workspace: WalkWorkspace
) -> None:
    """Move the lanes in turn, four to a loop. Spare ones repeat the first."""
    at = workspace.at
    places = workspace.places
    source = _Source(
        np.int64(walks.steps.ctypes.data),
        np.int64(walks.tables.ctypes.data),
        np.int64(walks.branches.ctypes.data),
        columns,
        _spacing(columns),
        np.int64(columns[0].value_type),
    )
    for i in range(n_lanes, n_lanes + 3):
        stay_scalar()
        at[i] = at[0]
        places[i] = places[0]
    for _ in range(n_steps):
        for quarter in range(n_lanes + 3 >> 2):
            stay_scalar()
            _move(way, 4 * quarter, at, places, walks, source)
            _move(way, 4 * quarter + 1, at, places, walks, source)
            _move(way, 4 * quarter + 2, at, places, walks, source)
            _move(way, 4 * quarter + 3, at, places, walks, source)


@subroutine
def walk_block(
    way: int,
    tree: int,
    walks: Walks,
    columns: Columns,
    first_row: int,
    n_rows: int,
    workspace: WalkWorkspace,
) -> None:
    """Fill `workspace.ends` for one tree."""
    at = workspace.at
    places = workspace.places
    numbers = workspace.numbers
    origin, stride = columns[0].address + first_row * columns[0].stride, columns[0].stride
    if way == _ANY_COLUMNS:
        origin, stride = first_row, 1
    elif way == _COPIED:
        origin, stride = np.int64(workspace.cells.ctypes.data), workspace.cells.strides[0]
    for start in range(0, n_rows, _LANES):
        n_lanes = min(_LANES, n_rows - start)
        for i in range(n_lanes):
            at[i] = walks.roots[tree] << _STEP_SHIFT
            places[i] = origin + (start + i) * stride
            numbers[i] = start + i
        n_steps = walks.depths[tree]
        n_left = walks.heights[tree]
        while n_lanes:
            if way == _ROWS_OF_FLOAT32:
                _step_all(_ROWS_OF_FLOAT32, n_lanes, n_steps, walks, columns, workspace)
            elif way == _ANY_MATRIX:
                _step_all(_ANY_MATRIX, n_lanes, n_steps, walks, columns, workspace)
            elif way == _COPIED:
                _step_all(_COPIED, n_lanes, n_steps, walks, columns, workspace)
            else:
                _step_all(_ANY_COLUMNS, n_lanes, n_steps, walks, columns, workspace)
            n_left -= n_steps
            if n_left == 0:  # all have arrived, so their steps need not be waited for
                for i in range(n_lanes):
                    stay_scalar()
                    workspace.ends[np.uintp(numbers[i])] = at[i] >> _STEP_SHIFT
                break
            n_steps = min(_LATER_STEPS, n_left)
            n_walking = 0
            for i in range(n_lanes):
                stay_scalar()
                own = np.uintp(at[i] >> _STEP_SHIFT)
                kept = np.uintp(n_walking)
                workspace.ends[np.uintp(numbers[i])] = own
                at[kept] = at[i]
                places[kept] = places[i]
                numbers[kept] = numbers[i]
                n_walking += walks.steps[own].first_child != own
            n_lanes = n_walking


@kernel
def find_leaves(
    walks: Walks,
    nodes: Int32s,
    columns: Columns,
    first_row: int,
    leaves: Int64s,
    workspace: WalkWorkspace,
) -> int:
    """Fill `leaves` for the first tree and the rows from `first_row` on, by each step's node.

    Return the number of rows that were given up.
    """
    way = _way_to_read(columns, workspace)
    n_given_up = 0
    size = len(workspace.ends) - LOOK_AHEAD
    for start in range(0, len(leaves), size):
        own = leaves[start : start + size]
        if way == _COPIED:
            _copy_block(walks, columns, first_row + start, len(own), workspace)
        walk_block(way, 0, walks, columns, first_row + start, len(own), workspace)
        for i in range(len(own)):
            stay_scalar()
            own[i] = nodes[workspace.ends[i]]
            n_given_up += workspace.ends[i] == GIVEN_UP
    return n_given_up


@inline
def _add_values(values: Array, ends: Array, sums: Array) -> None:
    address = np.int64(values.ctypes.data)
    later = ends[LOOK_AHEAD:]
    if sums.shape[1] == 2:  # a loop over so few would take three times as long
        for i in range(len(sums)):
            stay_scalar()
            prefetch_address(address + 16 * np.int64(later[i]))
            first, second = values[ends[i], 0], values[ends[i], 1]
            sums[i, 0] += first
            sums[i, 1] += second
        return
    for i in range(len(sums)):
        prefetch_address(address + values.strides[0] * np.int64(later[i]))
        for k in range(sums.shape[1]):
            stay_scalar()
            sums[i, k] += values[ends[i], k]


@kernel
def add_leaves(
    walks: Walks,
    values: Float64Matrix,
    tests: PackedTests,
    columns: Columns,
    first_row: int,
    sums: Float64Matrix,
    workspace: WalkWorkspace,
) -> None:
    """Add to `sums` the values of the steps that the rows from `first_row` on end at.

    `tests` serves the rows that a tree gives up. If none can be, it may be empty.
    """
    way = _way_to_read(columns, workspace)
    ends = workspace.ends
    size = len(ends) - LOOK_AHEAD
    for start in range(0, len(sums), size):
        own = sums[start : start + size]
        if way == _COPIED:
            _copy_block(walks, columns, first_row + start, len(own), workspace)
        for tree in range(len(walks.roots)):
            walk_block(way, tree, walks, columns, first_row + start, len(own), workspace)
            _add_values(values, ends, own)
            if len(tests.firsts) == 0:
                continue
            for i in range(len(own)):
                if ends[i] == GIVEN_UP:
                    blend_row(tests, tree, columns, first_row + start + i, own[i])
