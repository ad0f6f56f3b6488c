"""Find the side that each of some entries takes at a binary split."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import find_bin
from histree_kernels.cpu.columns import Dataset, find_codes, gather_codes, gather_values, value_at
from histree_kernels.cpu.jit import by_reference, helper, inline
from histree_kernels.cpu.jit.intrinsics import prefetch_address, stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import (
    BY_THRESHOLD,
    LEFT,
    Array,
    Bytes,
    Float64s,
    Record,
    Uint32s,
)

SIDE_ROWS = 1024  # the most whose sides are found at once


@by_reference
class SideWorkspace(NamedTuple):
    """One thread's scratch arrays, for a block of entries."""

    sides: Bytes  # the result: LEFT or RIGHT
    codes: Bytes
    values: Float64s
    undecided: Uint32s  # the places of those in the threshold's bin
    is_flipped: Bytes  # by category: it does not take the usual side; all are 0 between splits


def side_workspace(n_categories: int) -> SideWorkspace:
    """Allocate a SideWorkspace for features of up to so many categories."""
    sides, codes = np.empty((2, SIDE_ROWS), np.uint8)
    undecided = np.empty(SIDE_ROWS, np.uint32)
    is_flipped = padded_zeros(n_categories + 1, np.uint8)
    return SideWorkspace(sides, codes, np.empty(SIDE_ROWS), undecided, is_flipped)


@inline
def goes_right(value: float, split: Record) -> bool:
    """Tell which way a raw value goes at a threshold."""
    return (value > split.threshold) | (np.isnan(value) & (split.missing_branch != LEFT))


@inline
def _usual_side(split: Record) -> int:
    return max(split.other_branch, LEFT)


@helper
def mark_categories(
    split: Record, listed: Array, data: Dataset, is_on: bool, workspace: SideWorkspace
) -> None:
    """Prepare for a split that may point into CATEGORY_BRANCHes or, after it, undo that."""
    if split.kind == BY_THRESHOLD:
        return
    usual = _usual_side(split)
    for entry in listed[split.first_category : split.stop_category]:
        stay_scalar()
        workspace.is_flipped[np.uintp(entry.category)] = is_on & (entry.branch != usual)
    missing = data.n_categories[split.feature]
    workspace.is_flipped[missing] = is_on & ((split.missing_branch != LEFT) != usual)


@helper
def sides_by_values(split: Record, rows: Array, data: Dataset, workspace: SideWorkspace) -> None:
    """Fill `workspace.sides` from the rows' values."""
    values = workspace.values
    sides = workspace.sides
    gather_values(data, np.int64(split.feature), rows, values)
    if split.kind == BY_THRESHOLD:
        for i in range(len(rows)):
            stay_scalar()
            sides[i] = goes_right(values[i], split)
        return
    missing = float(data.n_categories[split.feature])
    usual = _usual_side(split)
    for i in range(len(rows)):
        stay_scalar()
        category = np.int64(values[i] if values[i] < missing else missing)
        sides[i] = workspace.is_flipped[np.uintp(category)] ^ usual


@helper
def sides_by_codes(
    split: Record, node: Record, start: int, rows: Array, data: Dataset, workspace: SideWorkspace
) -> None:
    """Do the same for a threshold, and read raw values only in its bin. `rows` are from `start`."""
    bins = data.bins
    sides = workspace.sides
    codes = workspace.codes[: len(rows)]
    gather_codes(data, np.int64(split.feature), node, start, codes)
    first, last = bins.offsets[split.feature], bins.offsets[split.feature + 1]
    cut_code = np.uint8(find_bin(bins.edges[first:last], split.threshold))
    left_code = np.uint8(last - first - 1 if split.missing_branch == LEFT else cut_code)
    for i in range(len(rows)):
        sides[i] = (codes[i] > cut_code) & (codes[i] != left_code)
    if bins.is_mixed[first + cut_code] or bins.edges[first + cut_code] > split.threshold:
        column = data.columns[split.feature]
        n_undecided = find_codes(codes, cut_code, cut_code, workspace.undecided)
        undecided = workspace.undecided[:n_undecided]
        for i in undecided:
            prefetch_address(column.address + np.int64(rows[i]) * column.stride)
        for i in undecided:
            sides[i] = goes_right(value_at(column, rows[i]), split)
