"""Cut each bin into 16 *parts*, for the second count of search/fine.py.

A value's part takes half a byte, so two features share a column. Any map would do that keeps the
order of the values within each bin: it bears only on speed.
"""

import numpy as np

from histree_kernels.cpu.binning.encode import (
    SQUARE,
    TILE_ROWS,
    BinningWorkspace,
    look_ahead,
    read_strip,
    read_tile,
)
from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.cpu.jit.intrinsics import prefetch, stay_scalar
from histree_kernels.records import Array, Bins, ByteMatrix, Columns, Float64s, Int, Uint32s

PART_BITS = 4
_N_PARTS = 1 << PART_BITS


def part_scales(bins: Bins) -> Array:
    """Return, for each bin, how many parts a unit of value spans; 0 if it has only one."""
    with np.errstate(all="ignore"):
        scales = _N_PARTS / np.diff(bins.edges, append=np.nan)
    scales[bins.offsets[:-1]] = 0.0  # the first and the last bin are left to `rank_end_bin`
    return np.where(np.isfinite(scales), scales, 0.0)


def rank_end_bin(values: Array, is_last: bool) -> Array:
    """Return the parts of all the values in a feature's first or last bin, which have no width.

    Bounds are loosest there, and on noise the best cuts are there. So the outer parts are tiny.
    """
    ranks = np.searchsorted(np.sort(values), values)
    inwards = np.sqrt((len(values) - 1 - ranks if is_last else ranks) / len(values))
    parts = (_N_PARTS * inwards).astype(np.uint8)
    return _N_PARTS - 1 - parts if is_last else parts


@inline
def part_shift(feature: Int, bits: Int) -> Int:
    """Return how far to shift a feature's byte, to leave its part's highest `bits` at the end."""
    return PART_BITS * (feature & 1) + PART_BITS - bits


@inline
def fine_code(codes: Array, parts: Array, row: Int, shift: Int, bits: Int) -> Int:
    """Return a row's bin among those that are 2**bits times finer, given its `part_shift`."""
    return np.int64(codes[row]) << bits | (parts[row] >> shift) & ((1 << bits) - 1)


@kernel
def find_parts(
    columns: Columns,
    bins: Bins,
    scales: Float64s,
    features: Uint32s,
    rows: tuple[int, int],
    parts: ByteMatrix,
    workspace: BinningWorkspace,
) -> None:
    """Add some rows of some rising features to `parts`, which starts as zeros."""
    values = workspace.values
    for start in range(rows[0], rows[1], TILE_ROWS):
        n_rows = min(TILE_ROWS, rows[1] - start)
        strip_stop = 0
        has_strip = False
        for j in range(len(features)):
            feature: Int = np.int64(features[j])
            look_ahead(
                columns, features[0], features[-1] + 1, feature - features[0], start + n_rows
            )
            if feature >= strip_stop and n_rows == TILE_ROWS and len(columns) >= SQUARE:
                strip_stop = min(feature + SQUARE, len(columns))
                has_strip = read_strip(columns[strip_stop - SQUARE :], start, workspace.strip)
            if has_strip:
                own_values = workspace.strip[feature + SQUARE - strip_stop]
                for i in range(TILE_ROWS):
                    values[i] = own_values[i]
            else:
                read_tile(columns[feature], start, values[:n_rows])
            codes = bins.by_column[feature][start:]
            own = parts[feature >> 1][start:]
            edges = bins.edges[bins.offsets[feature] :]
            own_scales = scales[bins.offsets[feature] :]
            shift = part_shift(feature, np.int64(PART_BITS))
            for row in range(0, n_rows, 64):
                prefetch(codes, row + TILE_ROWS)
                prefetch(own, row + TILE_ROWS)
            for i in range(n_rows):
                stay_scalar()
                values[i] = (values[i] - edges[codes[i]]) * own_scales[codes[i]]
            for i in range(n_rows):
                part = values[i] if values[i] > 0.0 else 0.0  # also for NaN
                part = part if part < _N_PARTS - 1.0 else _N_PARTS - 1.0
                own[i] |= np.uint8(np.int32(part) << np.int32(shift))
