"""Lookup tables that make binning cheap.

A binary search costs several times what the rest of a shallow fit does. So each feature has a grid
that is logarithmic in the distance from its middle edge, with the first bin of every grid cell in a
table. One comparison then nearly always finishes the search, and none is needed if the edges have
been *snapped* to the borders of cells.
"""

from typing import Any, NamedTuple

import numpy as np

from histree_kernels.cpu.bits import as_ordered, bit_length, from_ordered, power_of_two
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.records import Array, Bools, ByteMatrix, Float64Matrix, Float64s, Int

OCTAVES = 16  # on each side of the middle
FINEST = 8  # the highest precision
_MANTISSA_BITS = 23
_MOST_MERGED = 0.25  # of the bins, that snapping may lose


class BinLookup(NamedTuple):
    """Every feature's grid."""

    middles: Float64s  # each feature's middle edge
    scales: Float64s  # brings the outer edges within 2**OCTAVES of the middle
    is_snapped: Bools  # whether the feature's edges lie on the borders of cells
    is_complete: Bools  # whether they are known to be all of its values
    is_categorical: Bools  # whether it needs no grid
    first_bins: ByteMatrix  # (features, cells): the lowest bin that meets each cell
    precision: int  # an octave has 2**precision cells


class Grid(NamedTuple):
    """One feature's grid. Its scale is split, so that float32 can find the same cells."""

    middle: Any
    power: Any  # of two
    stretch: Any  # the rest of the scale, in float32


@inline
def grid_of(feature: int, lookup: BinLookup) -> Grid:
    """Return a feature's Grid, in doubles."""
    scale = lookup.scales[feature]
    power = power_of_two(bit_length(scale))
    return Grid(lookup.middles[feature], power, np.float32(scale / power))


@inline
def in_float32(grid: Grid) -> tuple[Grid, bool]:
    """Return a Grid in float32, and whether it gives every float32 the same cell.

    A difference of two float32 rounds to the same float32 by way of a double. Within the limits on
    the power, whatever overflows or underflows lies in an outermost or innermost cell either way.
    """
    narrow = Grid(np.float32(grid.middle), np.float32(grid.power), grid.stretch)
    return narrow, narrow.middle == grid.middle and 2.0**-100 < grid.power < 2.0**100


@inline
def grid_cell(value: float, grid: Grid, precision: int) -> Int:
    """Map a value to its cell. Every step is monotone, which is all that correctness needs."""
    offset = value - grid.middle + np.float32(0.0)  # -0.0 shares the cell of 0.0
    distance = np.float32(offset * grid.power) * grid.stretch
    bits = reinterpret(distance, np.int32)
    magnitude = reinterpret(np.abs(distance) + np.float32(1.0), np.uint32)
    half = OCTAVES << precision
    step = np.int32(np.int32(magnitude >> (_MANTISSA_BITS - precision)) - (127 << precision))
    step = np.int32(min(step, np.int32(half - 1)))  # the casts keep vectors' lanes narrow
    return np.int32(half + (step ^ (bits >> 31)))


@helper
def _snap(edges: Array, grid: Grid, precision: int) -> int:
    """Lower each edge to the least value of its cell, and return how many are left, or 0."""
    n_cells = 1
    previous = grid_cell(edges[0], grid, precision)
    for edge in edges[1:]:
        cell = grid_cell(edge, grid, precision)
        n_cells += cell != previous
        previous = cell
    if n_cells < (1 - _MOST_MERGED) * len(edges):
        return 0
    n_kept = 1
    for edge in edges[1:]:
        cell = grid_cell(edge, grid, precision)
        below = edges[n_kept - 1]
        if cell == grid_cell(below, grid, precision):
            continue
        low, high = as_ordered(below), as_ordered(edge)
        while low + 1 < high:
            probe = (low >> 1) + (high >> 1) + (low & high & 1)
            is_below = grid_cell(from_ordered(probe), grid, precision) < cell
            low, high = (probe, high) if is_below else (low, probe)
        edges[n_kept] = from_ordered(high)
        n_kept += 1
    for code in range(n_kept, len(edges)):
        edges[code] = np.nan
    return n_kept


@kernel
def build_lookup(first: int, all_edges: Float64Matrix, lookup: BinLookup) -> None:
    """Fill the tables of the features from `first` on. Each has a row of edges, padded with NaN.

    `is_snapped` is cleared for a feature that snapping would cost too many bins.
    """
    for feature in range(first, first + len(all_edges)):
        n_edges = 0
        while not np.isnan(all_edges[feature - first, n_edges]):
            n_edges += 1
        edges = all_edges[feature - first][:n_edges]
        middle = edges[n_edges // 2]
        middle = middle if np.isfinite(middle) else 0.0
        reach = 1e-290
        for edge in edges[n_edges // 64 : n_edges - n_edges // 64]:
            if np.isfinite(edge - middle):
                reach = max(reach, abs(edge - middle))
        lookup.middles[feature] = middle
        lookup.scales[feature] = 2.0 ** (OCTAVES - 3) / reach
        grid = grid_of(feature, lookup)
        n_snapped = _snap(edges, grid, lookup.precision) if lookup.is_snapped[feature] else 0
        lookup.is_snapped[feature] = n_snapped > 0
        n_edges = n_snapped or n_edges

        first_bins = lookup.first_bins[feature]
        start = 0
        for code in range(n_edges):
            stop = len(first_bins)
            if code + 1 < n_edges:
                stop = grid_cell(edges[code + 1], grid, lookup.precision) + (n_snapped == 0)
            for cell in range(start, stop):
                first_bins[cell] = code
            start = stop
