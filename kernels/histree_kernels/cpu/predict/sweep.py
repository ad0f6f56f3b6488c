"""Add up many small trees, by putting each split to a whole tile of rows.

A walk makes one row take one step at a time. Here a vector instruction serves 16 rows, whether they
are at the split or not, which is several times as fast for trees of up to some hundred nodes. For
that, each value first becomes its *rank* among the thresholds of its feature.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import read_tile
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import choose, stay_scalar
from histree_kernels.cpu.padding import aligned_empty
from histree_kernels.cpu.predict.steps import entry_of
from histree_kernels.records import (
    MISSING_RANK,
    Array,
    Columns,
    Float64s,
    Int64s,
    Record,
    Sweeps,
    Uint16Matrix,
    Uint16s,
    Walks,
)

TILE_ROWS = 512


@by_reference
class SweepWorkspace(NamedTuple):
    """One thread's scratch arrays, for a tile."""

    values: Float64s  # of one feature
    below: Int64s  # the thresholds that are known to lie below each
    ranks: Uint16Matrix  # (features that are read, rows); for categories, entries of branch tables
    at: Uint16s  # each row's step, counted from its tree's root


def sweep_workspace(n_features: int) -> SweepWorkspace:
    """Allocate a SweepWorkspace."""
    return SweepWorkspace(
        values=np.empty(TILE_ROWS),
        below=np.empty(TILE_ROWS, np.int64),
        ranks=aligned_empty((n_features, TILE_ROWS), np.uint16),
        at=aligned_empty((TILE_ROWS,), np.uint16),
    )


@helper
def _rank(values: Array, thresholds: Array, below: Array, ranks: Array) -> None:
    """Count the thresholds below each value. The rows halve their ranges in step."""
    for i in range(len(values)):
        below[i] = 0
    size = len(thresholds) + 1
    while size > 1:
        half = size >> 1
        ahead = thresholds[half - 1 :]
        for i in range(len(values)):
            stay_scalar()
            below[i] += choose(values[i] > ahead[np.uintp(below[i])], half, 0)
        size -= half
    for i in range(len(values)):
        ranks[i] = MISSING_RANK if np.isnan(values[i]) else below[i]


@inline
def _apply_threshold(split: Record, ranks: Array, at: Array) -> None:
    step, offset, limit = split.step, split.offset, split.limit
    distance = np.uint16(split.first_child - step)
    for i in range(len(at)):
        goes_right = np.uint16(np.uint16(ranks[i] + offset) > limit)
        # Each row is written, for a store under a condition would not be vectorised.
        at[i] = np.uint16(at[i] + np.uint16(distance + goes_right) * np.uint16(at[i] == step))


@inline
def _apply_table(split: Record, table: Array, entries: Array, at: Array) -> None:
    step, child = np.int64(split.step), np.int64(split.first_child)
    for i in range(len(at)):
        at[i] = choose(at[i] == step, child + table[entries[i]], np.int64(at[i]))


@kernel
def sweep_trees(
    walks: Walks,
    sweeps: Sweeps,
    values: Float64s,
    columns: Columns,
    first_row: int,
    sums: Float64s,
    workspace: SweepWorkspace,
) -> None:
    """Do as `add_leaves`, for trees that have one value a node and give no row up."""
    for start in range(0, len(sums), TILE_ROWS):
        own = sums[start : start + TILE_ROWS]
        raw, at = workspace.values[: len(own)], workspace.at[: len(own)]
        for place, feature in enumerate(walks.features):
            read_tile(columns[feature], first_row + start, raw)
            ranks, width = workspace.ranks[place], walks.widths[feature]
            if width:
                for i in range(len(raw)):
                    ranks[i] = entry_of(raw[i], width)
            else:
                first, stop = sweeps.first_thresholds[place], sweeps.first_thresholds[place + 1]
                _rank(raw, sweeps.thresholds[first:stop], workspace.below, ranks)
        for tree in range(len(walks.roots)):
            for i in range(len(at)):
                at[i] = 0
            for split in sweeps.splits[sweeps.first_splits[tree] : sweeps.first_splits[tree + 1]]:
                if split.table < 0:
                    _apply_threshold(split, workspace.ranks[split.place], at)
                else:
                    _apply_table(
                        split, walks.branches[split.table :], workspace.ranks[split.place], at
                    )
            leaves = values[walks.roots[tree] :]
            for i in range(len(at)):
                own[i] += leaves[at[i]]
