"""List the distinct values of columns that have few, with the rare ones that a sample misses."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import TILE_ROWS, read_tile
from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.records import Array, Columns, Float64Matrix, Float64s, Int64s, Record

_SLOT_BITS = 12  # so that the 256 values of a full list seldom collide
_EMPTY = np.iinfo(np.int64).min  # the bits of -0.0, which is read as 0.0
_ODD = np.uint64(0x9E3779B97F4A7C15)


class DistinctWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # a tile of the feature in hand
    table: Int64s  # a hash set of the bits of its values


def distinct_workspace() -> DistinctWorkspace:
    """Allocate a DistinctWorkspace."""
    return DistinctWorkspace(np.empty(TILE_ROWS), np.empty(1 << _SLOT_BITS, np.int64))


@helper
def _list_column(
    column: Record, rows: tuple[int, int], listed: Array, workspace: DistinctWorkspace
) -> None:
    table = workspace.table
    for i in range(len(table)):
        table[i] = _EMPTY
    n_listed = 0
    for start in range(rows[0], rows[1], TILE_ROWS):
        values = workspace.values[: rows[1] - start]
        read_tile(column, start, values)
        for value in values:
            bits = reinterpret(value + 0.0 if value == value else np.nan, np.int64)
            slot = (np.uint64(bits) * _ODD) >> np.uint64(64 - _SLOT_BITS)
            while table[slot] != bits:
                if table[slot] != _EMPTY:
                    slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
                    continue
                table[slot] = bits
                listed[n_listed] = value + 0.0
                n_listed += value == value
                if n_listed == len(listed):
                    return


@kernel
def list_distinct(
    columns: Columns, rows: tuple[int, int], listed: Float64Matrix, workspace: DistinctWorkspace
) -> None:
    """Fill each column's row of `listed`, which starts as NaN, until it is full."""
    for feature in range(len(columns)):
        _list_column(columns[feature], rows, listed[feature], workspace)
