"""Turn each row's gradient and hessian into a word, and draw the rows of a tree.

The first pass finds the largest of each, from which the caller picks the factors for the second.
"""

import numpy as np

from histree_kernels.boosting import (
    COUNT_SHIFT,
    DRAW_ALL,
    GRADIENT_SUM,
    GUARD_BITS,
    HESSIAN_SUM,
    ROW_COUNT,
    SQUARE_SUM,
    SQUARED_BITS,
    TRAINING,
    gradient_in,
    hessian_in,
)
from histree_kernels.cpu.bits import nearest_integer
from histree_kernels.cpu.boost.losses import find_derivatives, find_tile_means
from histree_kernels.cpu.boost.partition import fill_root
from histree_kernels.cpu.boost.rows import BLOCK_ROWS, TILE_ROWS, Rows, RowScratch, span_of
from histree_kernels.cpu.grow.draws import row_hash
from histree_kernels.cpu.jit import helper, inline, subroutine
from histree_kernels.cpu.jit.intrinsics import mask_between
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.records import Array, Record

gradient_field = inline(gradient_in)
hessian_field = inline(hessian_in)


@helper
def _largest(values: Array, roles: Array) -> int:
    """Return the bits of the largest magnitude in a training row. NaN's are above all others."""
    largest = 0
    for i in range(len(values)):
        bits = reinterpret(values[i], np.int64) & 0x7FFFFFFFFFFFFFFF
        largest = max(largest, bits if roles[i] == TRAINING else 0)
    return largest


@subroutine
def find_extremes(shard: int, rows: Rows, scratch: RowScratch) -> None:
    """Fill a shard's `means`, and its `extremes`."""
    extremes = rows.extremes[shard]
    for k in range(len(rows.scores)):
        extremes[k, 0] = 0
        extremes[k, 1] = 0
    first, stop = span_of(shard, rows)
    for start in range(first, stop, TILE_ROWS):
        roles = rows.roles[start:]
        find_tile_means(rows.setup[0].loss, rows.scores, start, rows.means, scratch)
        for k in range(len(rows.scores)):
            n = find_derivatives(rows, k, start, scratch)
            extremes[k, 0] = max(extremes[k, 0], _largest(scratch.gradients[:n], roles))
            extremes[k, 1] = max(extremes[k, 1], _largest(scratch.hessians[:n], roles))


@helper
def _draw(start: int, rows: Rows, scratch: RowScratch) -> None:
    """Fill a tile's masks of the drawn rows, and the scratch's `is_drawn`."""
    setup = rows.setup[0]
    roles = rows.roles[start : start + TILE_ROWS]
    is_drawn = scratch.is_drawn
    for i in range(len(roles)):
        is_drawn[i] = roles[i] == TRAINING
    for i in range(len(roles), TILE_ROWS):
        is_drawn[i] = False
    if setup.draw_limit < DRAW_ALL:
        seed, limit, first = setup.seed, setup.draw_limit, rows.first_row + start
        for i in range(len(roles)):
            is_drawn[i] &= row_hash(seed, first + i) < limit
    for i in range(0, len(roles), BLOCK_ROWS):
        rows.drawn[(start + i) // BLOCK_ROWS] = mask_between(is_drawn, i, np.uint8(1), np.uint8(1))


@helper
def _pack(setup: Record, scratch: RowScratch, words: Array, totals: Array) -> None:
    """Fill a tile's words, and add those of the drawn rows to `totals`."""
    gradient_factor = setup.gradient_factor
    hessian_factor = setup.hessian_factor
    shift = setup.gradient_bits + GUARD_BITS
    constant = (1 << COUNT_SHIFT) + (1 << (setup.gradient_bits - 1))
    coarseness = np.uint64(setup.gradient_bits - SQUARED_BITS)
    gradients = hessians = n_rows = squares = np.int64(0)
    for i in range(len(words)):
        count = np.int64(scratch.is_drawn[i])
        gradient = nearest_integer(scratch.gradients[i] * gradient_factor) & -count
        hessian = nearest_integer(max(scratch.hessians[i] * hessian_factor, 1.0)) & -count
        words[i] = constant + (hessian << shift) + gradient
        coarse = np.uint64(abs(gradient)) >> coarseness & np.uint64(0xFFFFFFFF)
        gradients += gradient
        hessians += hessian
        n_rows += count
        squares += np.int64(coarse * coarse)
    totals[GRADIENT_SUM] += gradients
    totals[HESSIAN_SUM] += hessians
    totals[ROW_COUNT] += n_rows
    totals[SQUARE_SUM] += squares


@subroutine
def make_root(shard: int, rows: Rows, scratch: RowScratch) -> None:
    """Fill a shard's words, its draw, its blocks of the root and its `totals`."""
    setup = rows.setup[0]
    totals = rows.totals[shard]
    for channel in range(len(totals)):
        totals[channel] = 0
    first, stop = span_of(shard, rows)
    for start in range(first, stop, TILE_ROWS):
        n = find_derivatives(rows, setup.output, start, scratch)
        _draw(start, rows, scratch)
        words = rows.words[0][start : start + n]
        _pack(setup, scratch, words, totals)
        if len(rows.words) == 2:
            positive, bits = rows.words[1][start:], setup.gradient_bits
            for i in range(n):
                positive[i] = words[i] + max((1 << (bits - 1)) - gradient_field(words[i], bits), 0)
    fill_root(shard, rows)
