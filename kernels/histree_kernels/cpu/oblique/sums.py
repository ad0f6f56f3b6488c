"""Write the weighted sums of some nodes as columns, which the other kernels then search and route.

A column holds each sum's *cell*, on a fine grid. Sums that differ only by rounding then tie, as
they would in exact arithmetic, and no threshold parts them.
"""

import numpy as np

from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.cpu.oblique.products import BLOCK_ROWS
from histree_kernels.cpu.oblique.walk import Terms, weighted_sums
from histree_kernels.records import Array, Columns, Float64Matrix, Int64s, Tiles, Uint32s

_CELLS_PER_UNIT = 2.0**20  # sums are of order 1
_LAST_CELL = 2.0**50  # it takes all higher sums, so that the ends of every cell are exact


@inline
def _cell_of(total: float) -> float:
    """Return the c with c - 0.5 < total x _CELLS_PER_UNIT <= c + 0.5. NaN stays NaN."""
    scaled = total * _CELLS_PER_UNIT
    if abs(scaled) > _LAST_CELL:
        return np.copysign(_LAST_CELL, scaled)
    cell = np.rint(scaled)
    return cell - (scaled == cell - 0.5)


def sum_thresholds(cell_thresholds: Array) -> Array:
    """Return the thresholds that part the sums just as some others part their cells."""
    return (np.floor(cell_thresholds) + 0.5) / _CELLS_PER_UNIT


@kernel
def write_sums(
    tiles: Tiles,
    terms: Terms,
    first_terms: Int64s,
    columns: Columns,
    entry_rows: Uint32s,
    cells: Float64Matrix,
    workspace: Float64Matrix,
) -> None:
    """Fill `cells`, which is (rows, sums of a node).

    `first_terms` is by node and sum, and then the end. `workspace` is (2, BLOCK_ROWS).
    """
    values = workspace[0]
    totals = workspace[1]
    n_sums = cells.shape[1]
    for tile in tiles:
        bounds = first_terms[tile.node * n_sums :]
        for start in range(tile.start, tile.stop, BLOCK_ROWS):
            rows = entry_rows[start : min(start + BLOCK_ROWS, tile.stop)]
            for k in range(n_sums):
                weighted_sums(terms[bounds[k] : bounds[k + 1]], columns, rows, values, totals)
                for i in range(len(rows)):
                    cells[rows[i], k] = _cell_of(totals[i])
