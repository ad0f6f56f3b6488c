"""Turn raw values into one-byte bin codes.

A binary search costs several times what the rest of a shallow fit does. So each feature has a
*guide*: a grid that is logarithmic in the distance from its middle edge, with the first bin of
every grid cell in a table. One comparison then nearly always finishes the search.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import FLOAT32, FLOAT64, UINT8, load_value
from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.intrinsics import reinterpret
from histree_kernels.records import Array, Bins, Int, Record

OCTAVES = 16  # on each side of the middle
TILE_ROWS = 1024
_MANTISSA_BITS = 23


class Guides(NamedTuple):
    """Every feature's grid."""

    middles: Array  # float64
    scales: Array  # float64; brings the outer edges within 2**OCTAVES of the middle
    first_bins: Array  # uint8, (features, 2 * OCTAVES << precision)
    precision: int  # an octave has 2**precision cells


class BinningSpace(NamedTuple):
    """One thread's scratch arrays, each TILE_ROWS long."""

    values: Array  # float64
    cells: Array  # uint32


@inline
def _grid_cell(value: float, middle: float, scale: float, precision: int) -> Int:
    """Map a value to its cell. Every step is monotone, which is all that correctness needs."""
    distance = np.float32((value - middle) * scale)
    bits = reinterpret(distance, np.int32)
    magnitude = reinterpret(np.abs(distance) + np.float32(1.0), np.int32) - (127 << _MANTISSA_BITS)
    half = OCTAVES << precision
    step = np.int32(min(np.int32(magnitude >> (_MANTISSA_BITS - precision)), np.int32(half - 1)))
    return np.int32(half + (step ^ (bits >> 31)))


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


@kernel
def build_guides(bins: Bins, guides: Guides) -> None:
    """Fill the guides from the edges."""
    for feature in range(len(guides.middles)):
        edges = bins.edges[bins.offsets[feature] : bins.offsets[feature + 1] - 1]
        middle = edges[len(edges) // 2]
        middle = middle if np.isfinite(middle) else 0.0
        reach = 1e-290
        for edge in edges[len(edges) // 64 : len(edges) - len(edges) // 64]:
            if np.isfinite(edge - middle):
                reach = max(reach, abs(edge - middle))
        scale = 2.0 ** (OCTAVES - 3) / reach
        guides.middles[feature], guides.scales[feature] = middle, scale

        first_bins, start = guides.first_bins[feature], 0
        for code in range(len(edges)):
            stop = len(first_bins)
            if code + 1 < len(edges):
                stop = _grid_cell(edges[code + 1], middle, scale, guides.precision) + 1
            for cell in range(start, stop):
                first_bins[cell] = code
            start = stop


@inline
def _read_as(value_type: Int, address: int, stride: int, values: Array) -> None:
    for i in range(len(values)):
        values[i] = load_value(address + i * stride, value_type)


@helper
def _read_tile(column: Record, first_row: int, values: Array) -> None:
    address = column.address + first_row * column.stride
    # A constant type takes the test of the type out of the loop.
    if column.value_type == FLOAT32:
        _read_as(FLOAT32, address, column.stride, values)
    elif column.value_type == FLOAT64:
        _read_as(FLOAT64, address, column.stride, values)
    elif column.value_type == UINT8:
        _read_as(UINT8, address, column.stride, values)
    else:
        _read_as(column.value_type, address, column.stride, values)


@helper
def _encode(values: Array, cells: Array, first_bins: Array, edges: Array, codes: Array) -> None:
    upper_edges = edges[1:]  # the last is NaN, which no value reaches
    for i in range(len(values)):
        value = values[i]
        code = np.uintp(first_bins[cells[i]])
        code += np.uintp(value >= upper_edges[code])
        codes[i] = code
        if value >= upper_edges[code] or np.isnan(value):
            codes[i] = find_bin(edges, value)


@helper
def _note_mixed_bins(values: Array, codes: Array, edges: Array, is_mixed: Array) -> None:
    for i in range(len(values)):
        code = codes[i]
        # Threads may race here, but they all write True.
        if (values[i] != edges[code]) & ~is_mixed[code]:
            is_mixed[code] = True


@kernel
def bin_block(
    columns: Array,
    bins: Bins,
    guides: Guides,
    rows: tuple[int, int],
    features: tuple[int, int],
    space: BinningSpace,
) -> None:
    """Fill both copies of the codes for a block, and note the bins that prove to be mixed."""
    for start in range(rows[0], rows[1], TILE_ROWS):
        stop = min(start + TILE_ROWS, rows[1])
        values, cells = space.values[: stop - start], space.cells
        for feature in range(features[0], features[1]):
            _read_tile(columns[feature], start, values)
            middle, scale = guides.middles[feature], guides.scales[feature]
            for i in range(len(values)):
                cells[i] = _grid_cell(values[i], middle, scale, guides.precision)

            first, last = bins.offsets[feature], bins.offsets[feature + 1]
            edges, is_mixed = bins.edges[first:last], bins.is_mixed[first:last]
            codes = bins.by_column[feature][start:stop]
            _encode(values, cells, guides.first_bins[feature], edges, codes)
            n_mixed = 0
            for code in range(len(is_mixed)):
                n_mixed += is_mixed[code]
            if n_mixed < len(is_mixed):
                _note_mixed_bins(values, codes, edges, is_mixed)
            by_row = bins.by_row[start:stop, feature]
            for i in range(len(codes)):
                by_row[i] = codes[i]
