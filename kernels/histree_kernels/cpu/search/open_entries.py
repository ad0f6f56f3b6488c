"""Find the entries of a node that lie in some of a feature's bins.

The plain way reads the code of every entry. But to compare a whole column's codes takes about as
long as to fetch one in 25 of them. So a large node that wants few rows finds them in the column,
and then looks for them among its own, which are in rising order.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.parts import fine_code, part_shift
from histree_kernels.cpu.columns import Dataset, find_codes, gather_codes
from histree_kernels.cpu.histograms.cumulative import CumulativeHistogram
from histree_kernels.cpu.jit import by_reference, helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.sweep import make_item
from histree_kernels.records import ROWS, Array, ByteMatrix, Bytes, Int, Record, Uint32s

_BLOCK_ROWS = 4096  # whose codes are compared at once
_RUN_SHARE = 64  # a run of bins goes on across a gap of less than one in this many rows
# Costs, in units of fetching one entry's code.
_COMPARE_COST = 0.04
_LOOK_UP_COST = 30.0


@by_reference
class FindWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    runs: ByteMatrix  # the lowest and highest code of each run of wanted bins
    codes: Bytes  # of a block of entries
    places: Uint32s  # in a block, of the codes that are in a run
    rows: Uint32s  # that are looked up
    positions: Uint32s  # of those among the node's


def find_workspace() -> FindWorkspace:
    """Allocate a FindWorkspace."""
    rows, positions = np.empty((2, 2 * _BLOCK_ROWS), np.uint32)
    codes, places = np.empty(_BLOCK_ROWS, np.uint8), np.empty(_BLOCK_ROWS, np.uint32)
    return FindWorkspace(np.empty((256, 2), np.uint8), codes, places, rows, positions)


@inline
def _list_runs(
    codes: Array, bits: Int, is_wanted: Array, before: Array, widest_gap: int, runs: Array
) -> tuple[int, int]:
    """Return the number of runs, and of the rows that are wanted."""
    n_runs = n_wanted = 0
    for code in codes:
        if not is_wanted[code]:
            continue
        if n_runs == 0 or before[code] - before[runs[n_runs - 1, 1] + 1 << bits] > widest_gap:
            runs[n_runs, 0] = code >> bits
            n_runs += 1
        runs[n_runs - 1, 1] = code >> bits
        n_wanted += before[code + 1] - before[code]
    return n_runs, n_wanted


@inline
def _fine_code(code: Int, feature: Int, row: Int, bits: Int, data: Dataset) -> Int:
    if bits == 0:
        return np.int64(code)
    codes, parts = data.bins.by_column[feature], data.parts[feature >> 1]
    return fine_code(codes, parts, np.uintp(row), part_shift(feature, bits), bits)


@helper
def _by_entries(
    node: Record,
    feature: Int,
    bits: Int,
    runs: Array,
    is_wanted: Array,
    data: Dataset,
    found: Array,
    workspace: FindWorkspace,
) -> int:
    places = workspace.places
    n_found = 0
    for start in range(node.start, node.stop, _BLOCK_ROWS):
        codes = workspace.codes[: node.stop - start]
        gather_codes(data, feature, node, start, codes)
        for run in range(len(runs)):
            for i in places[: find_codes(codes, runs[run, 0], runs[run, 1], places)]:
                stay_scalar()
                code = _fine_code(codes[i], feature, data.sample.rows[start + i], bits, data)
                found[np.uintp(n_found)] = make_item(code, start + i)
                n_found += is_wanted[np.uintp(code)]
    return n_found


@helper
def _look_up(
    rows: Array,
    feature: Int,
    bits: Int,
    node: Record,
    data: Dataset,
    found: Array,
    positions: Array,
) -> int:
    """List those of some rows that a node has. Their binary searches take turns, and overlap."""
    own = data.sample.rows[node.start : node.stop]
    for i in range(len(rows)):
        positions[i] = 0
    size = len(own)
    while size > 1:
        half = size >> 1
        upper = own[half:]
        for i in range(len(rows)):
            stay_scalar()
            positions[i] += half * (upper[positions[i]] <= rows[i])
        size -= half
    n_found = 0
    for i in range(len(rows)):
        stay_scalar()
        code = _fine_code(data.bins.by_column[feature, rows[i]], feature, rows[i], bits, data)
        found[np.uintp(n_found)] = make_item(code, node.start + positions[i])
        n_found += own[positions[i]] == rows[i]
    return n_found


@helper
def _by_column(
    node: Record,
    feature: Int,
    bits: Int,
    runs: Array,
    is_wanted: Array,
    data: Dataset,
    found: Array,
    workspace: FindWorkspace,
) -> int:
    column = data.bins.by_column[feature]
    places = workspace.places
    rows = workspace.rows
    n_found = 0
    n_waiting: Int = 0
    for start in range(0, len(column), _BLOCK_ROWS):
        codes = column[start : start + _BLOCK_ROWS]
        if len(codes) < _BLOCK_ROWS:  # `find_codes` would read past the column's end
            for i in range(len(codes)):
                workspace.codes[i] = codes[i]
            codes = workspace.codes[: len(codes)]
        for run in range(len(runs)):
            for i in places[: find_codes(codes, runs[run, 0], runs[run, 1], places)]:
                stay_scalar()
                rows[np.uintp(n_waiting)] = start + i
                n_waiting += is_wanted[_fine_code(codes[i], feature, start + i, bits, data)]
        if n_waiting >= _BLOCK_ROWS // 8 or start + _BLOCK_ROWS >= len(column):
            waiting = rows[:n_waiting]
            n_found += _look_up(
                waiting, feature, bits, node, data, found[n_found:], workspace.positions
            )
            n_waiting = 0
    return n_found


@inline
def find_entries(
    node: Record,
    feature: Int,
    bits: Int,
    codes: Array,
    is_wanted: Array,
    cumulative: CumulativeHistogram,
    data: Dataset,
    found: Array,
    workspace: FindWorkspace,
) -> int:
    """List the entries in the wanted bins, each with its code as the rank, and return how many.

    `codes` lists those bins in rising order, and perhaps others.
    """
    before = cumulative.sums[ROWS]
    n_entries = node.stop - node.start
    n_rows = data.bins.by_column.shape[1]
    n_runs, n_wanted = _list_runs(
        codes, bits, is_wanted, before, n_entries // _RUN_SHARE, workspace.runs
    )
    runs = workspace.runs[:n_runs]
    cost = n_rows * (_COMPARE_COST * n_runs + _LOOK_UP_COST * n_wanted / n_entries)
    if cost < n_entries and cumulative.total[ROWS] == n_entries:  # repeated rows would count twice
        n_found = _by_column(node, feature, bits, runs, is_wanted, data, found, workspace)
        if n_found == n_wanted:  # or else the rows were not in order
            return n_found
    return _by_entries(node, feature, bits, runs, is_wanted, data, found, workspace)
