"""What each row of a block adds to a regression's bin, laid out as the bin's counters are."""

import numpy as np

from histree_kernels.cpu.jit import inline
from histree_kernels.cpu.jit.intrinsics import add_vector, stay_scalar
from histree_kernels.cpu.statistics.rows import BLOCK_ROWS, RowBlock
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SQUARES,
    BIN_SUM,
    BIN_WEIGHT,
    Array,
    Int,
    SplitParams,
    bin_layout,
)


def bin_terms(params: SplitParams) -> Array:
    """Allocate the terms of a block. Those that only fill up a vector stay 0."""
    width = bin_layout(params)[0] if params.criterion.is_regression else 0
    return np.zeros((BLOCK_ROWS, width), np.int64)


@inline
def fill_terms(n_rows: int, sign: int, block: RowBlock, params: SplitParams, terms: Array) -> None:
    """Fill the terms of a block's rows, times a sign."""
    for i in range(n_rows):
        stay_scalar()
        terms[i, BIN_ROWS] = sign
        terms[i, BIN_WEIGHT] = sign * block.weights[i]
        terms[i, BIN_SQUARES] = sign * block.squares[i]
        terms[i, BIN_SUM] = sign * block.moments[i]
    for output in range(1, params.n_outputs):
        moments = block.moments[output * BLOCK_ROWS :]
        for i in range(n_rows):
            stay_scalar()
            terms[i, np.uintp(BIN_SUM + output)] = sign * moments[i]


@inline
def add_terms(counters: Array, first: Int, terms: Array) -> None:
    """Add one row's terms to the bin that begins at a counter, four at a time."""
    add_vector(counters, first, (terms[0], terms[1], terms[2], terms[3]))
    for k in range(4, len(terms), 4):
        stay_scalar()
        own = terms[k:]
        add_vector(counters, first + k, (own[0], own[1], own[2], own[3]))
