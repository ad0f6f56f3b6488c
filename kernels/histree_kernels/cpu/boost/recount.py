"""Count the rows of a feature's open bins again, in 16 parts each, so that fewer must be sorted.

Once the residuals are mostly noise, a tenth of all values lie in open bins. A row's part is known
from half a byte, where its value would be a trip to memory and a place in a sort.
"""

import numpy as np

from histree_kernels.boosting import N_CODES
from histree_kernels.cpu.binning.parts import PART_BITS
from histree_kernels.cpu.boost.bounds import mark_open
from histree_kernels.cpu.boost.gradients import gradient_field, hessian_field
from histree_kernels.cpu.boost.growth import Growth, SearchScratch
from histree_kernels.cpu.boost.rows import Rows
from histree_kernels.cpu.jit import helper, subroutine
from histree_kernels.cpu.jit.intrinsics import add_vector, stay_scalar

_N_PARTS = 1 << PART_BITS


@helper
def _lay_out_cells(place: int, feature: int, growth: Growth, scratch: SearchScratch) -> int:
    """Give each wanted bin its parts, and each other open bin, or run of closed ones, one cell.

    A part starts with the cumulative sums before its bin. Return the number of cells, with that of
    the missing.
    """
    features, fine = growth.features, scratch.fine
    histogram = growth.pool[growth.nodes[growth.steps[place >> 1, place & 1]].slot]
    first, stop = features.offsets[feature], features.offsets[feature + 1]
    n_cells = 0
    for code in range(stop - first):
        is_known = code < stop - first - 1
        is_open = is_known and scratch.is_open[code]
        if not is_open and code < stop - first - 2 and not scratch.is_open[code + 1]:
            continue
        is_wanted = scratch.is_wanted[code]
        fine.first_cells[code] = n_cells
        size = _N_PARTS if is_wanted else 1
        for channel in range(len(histogram)):
            is_blank = is_wanted and code == 0
            start = 0.0 if is_blank else histogram[channel, first + code - is_wanted]
            for cell in range(n_cells, n_cells + size):
                fine.histogram[channel, cell] = start
        for cell in range(n_cells, n_cells + size):
            fine.may_open[cell] = is_open
            fine.is_mixed[cell] = is_wanted
            fine.edges[cell] = features.edges[first + code]
        n_cells += size
    return n_cells


@helper
def _count_parts(
    feature: int, n_items: int, n_cells: int, rows: Rows, scratch: SearchScratch
) -> None:
    """Note the cell of each listed row, and add the rows to the cumulative sums of the parts."""
    fine, bits = scratch.fine, rows.setup[0].gradient_bits
    codes, parts = rows.codes.by_column[feature], rows.codes.parts[feature >> 1]
    shift = PART_BITS * (feature & 1)
    cells, sums = scratch.sort.buckets, fine.sums
    for i in range(n_items):
        stay_scalar()
        row = scratch.ids[i]
        cells[i] = fine.first_cells[codes[row]] + (parts[row] >> shift & (_N_PARTS - 1))
    for i in range(4 * n_cells):
        sums[i] = 0
    for i in range(n_items):
        stay_scalar()
        word = scratch.words[i]
        gradient = gradient_field(word, bits) - (1 << (bits - 1))
        amounts = gradient, hessian_field(word, bits), np.int64(1), max(gradient, 0)
        add_vector(sums, 4 * np.int64(cells[i]), amounts)
    for code in range(N_CODES):
        if scratch.is_wanted[code]:
            start = fine.first_cells[code]
            for channel in range(4):
                total = 0
                for cell in range(start, start + _N_PARTS):
                    total += sums[np.uintp(4 * cell + channel)]
                    fine.histogram[channel, np.uintp(cell)] += total


@subroutine
def recount(
    place: int, feature: int, n_items: int, growth: Growth, rows: Rows, scratch: SearchScratch
) -> tuple[int, int]:
    """Fill the scratch's `fine`, and keep only those of its listed rows whose parts are open.

    Return their number, and that of the cells.
    """
    fine, cells = scratch.fine, scratch.sort.buckets
    n_cells = _lay_out_cells(place, feature, growth, scratch)
    _count_parts(feature, n_items, n_cells, rows, scratch)
    mark_open(place, feature, fine.histogram, 0, growth, fine.is_open[: n_cells - 1])
    for cell in range(n_cells - 1):
        fine.is_open[cell] &= fine.may_open[cell]
    n_kept = 0
    for i in range(n_items):
        stay_scalar()
        if fine.is_open[cells[i]]:
            scratch.ids[np.uintp(n_kept)] = scratch.ids[i]
            scratch.words[np.uintp(n_kept)] = scratch.words[i]
            n_kept += 1
    return n_kept, n_cells
