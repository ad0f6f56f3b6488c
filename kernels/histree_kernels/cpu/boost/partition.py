"""Send a node's rows to its children, and list them.

A threshold is put to the 64 codes of a block in two or three vector instructions, and only the
block's mask moves. With 31 leaves that takes a sixth of the time that moving each row's number and
word does. The validation rows and those that were not drawn go along, at no cost.
"""

import numpy as np

from histree_kernels.boosting import BY_VALUE, N_CODES
from histree_kernels.cpu.boost.rows import (
    BLOCK_ROWS,
    LISTED_ROWS,
    LOOK_AHEAD,
    Rows,
    RowScratch,
    span_of,
)
from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.jit import helper, inline, subroutine
from histree_kernels.cpu.jit.intrinsics import (
    count_ones,
    mask_between,
    prefetch,
    stay_scalar,
    trailing_zeros,
)
from histree_kernels.records import LEFT, Array, Int, Record

_ALL = np.uint64(2**64 - 1)
_ONE = np.uint64(1)
_DENSE_ROWS = 24  # with so many in a block, looking up all its codes beats picking theirs out


@helper
def fill_root(shard: int, rows: Rows) -> None:
    """Give the root every row of a shard."""
    first, stop = span_of(shard, rows)
    place = first
    for start in range(first, stop, BLOCK_ROWS):
        rows.blocks[place] = start // BLOCK_ROWS
        rows.masks[place] = _ALL >> np.uint64(max(start + BLOCK_ROWS - stop, 0))
        place += 1
    rows.ranges[shard, 0, 0] = first
    rows.ranges[shard, 0, 1] = place


@inline
def marked_rows(codes: Array, first_row: Int, mask: np.uint64, is_marked: Array) -> np.uint64:
    """Return those rows of a block whose codes have a 1 in a table."""
    found = np.uint64(0)
    if count_ones(mask) >= _DENSE_ROWS and first_row + BLOCK_ROWS <= len(codes):
        for i in range(BLOCK_ROWS):
            found |= np.uint64(is_marked[codes[np.uintp(first_row + i)]]) << np.uint64(i)
        return found & mask
    while mask:
        bit = np.uint64(trailing_zeros(mask))
        mask &= mask - _ONE
        found |= np.uint64(is_marked[codes[np.uint64(first_row) + bit]]) << bit
    return found


@inline
def _above(column: Record, first_row: Int, mask: np.uint64, threshold: float) -> np.uint64:
    """Return those rows of a block whose values exceed a threshold."""
    found = np.uint64(0)
    while mask:
        i = np.int64(trailing_zeros(mask))
        mask &= mask - _ONE
        found |= np.uint64(value_at(column, first_row + i) > threshold) << np.uint64(i)
    return found


@subroutine
def divide_shard(position: int, shard: int, rows: Rows, scratch: RowScratch) -> None:
    """Divide what one shard has of a node. The left child's blocks take the parent's places."""
    node, sides = rows.nodes[position], rows.sides[position]
    start, stop = rows.ranges[shard, position, 0], rows.ranges[shard, position, 1]
    blocks, masks, later = (
        rows.blocks[start:],
        rows.masks[start:],
        rows.blocks[start + LOOK_AHEAD :],
    )
    codes = rows.codes.by_column[node.feature]
    n_known = rows.codes.offsets[node.feature + 1] - rows.codes.offsets[node.feature] - 1
    low = node.first_right
    high = n_known - 1 if node.missing_branch == LEFT else N_CODES - 1
    possible = _ALL if low <= high else np.uint64(0)
    is_subset = np.isnan(node.threshold)
    reads_values = not is_subset and low > 0 and sides[low - 1] == BY_VALUE
    n_left = n_right = n_left_rows = 0
    for i in range(stop - start):
        stay_scalar()
        prefetch(codes, np.int64(later[i]) * BLOCK_ROWS)
        block, mask = blocks[i], masks[i]
        first_row = np.int64(block) * BLOCK_ROWS
        if is_subset:
            right = marked_rows(codes, first_row, mask, sides)
        else:
            right = mask & possible & mask_between(codes, first_row, np.uint8(low), np.uint8(high))
        if reads_values:
            inside = mask & mask_between(codes, first_row, np.uint8(low - 1), np.uint8(low - 1))
            right |= _above(rows.columns[node.feature], first_row, inside, node.threshold)
        left = mask ^ right
        blocks[np.uintp(n_left)] = scratch.blocks[np.uintp(n_right)] = block
        masks[np.uintp(n_left)] = left
        scratch.masks[np.uintp(n_right)] = right
        n_left += left != 0
        n_right += right != 0
        n_left_rows += count_ones(left)
    blocks, masks = blocks[n_left_rows:], masks[n_left_rows:]
    for i in range(n_right):
        blocks[i] = scratch.blocks[i]
        masks[i] = scratch.masks[i]
    ranges = rows.ranges[shard]
    ranges[node.left, 0] = start
    ranges[node.left, 1] = start + n_left
    ranges[node.left + 1, 0] = start + n_left_rows
    ranges[node.left + 1, 1] = start + n_left_rows + n_right


@inline
def list_block(first_row: Int, mask: np.uint64, listed: Array) -> Int:
    """List the rows of a block, and return their number. Up to three more places are written.

    Taking four at a time spares most of the branches that could not be predicted.
    """
    if mask == _ALL:
        for i in range(BLOCK_ROWS):
            listed[i] = first_row + i
        return BLOCK_ROWS
    n_rows = count_ones(mask)
    for quarter in range((n_rows + 3) >> 2):
        stay_scalar()
        for i in range(4):
            listed[np.uintp(4 * quarter + i)] = first_row + np.int64(trailing_zeros(mask))
            mask &= mask - _ONE
    return n_rows


@subroutine
def list_rows(start: int, stop: int, rows: Rows, scratch: RowScratch) -> tuple[int, int]:
    """Fill the scratch's `listed` with the drawn rows of some blocks, until it is full.

    Return the number of rows, and the first block that is left.
    """
    n_listed = 0
    place = start
    while place < stop and n_listed < LISTED_ROWS:
        block, mask = rows.blocks[np.uintp(place)], rows.masks[np.uintp(place)]
        listed = scratch.listed[np.uintp(n_listed) :]
        n_listed += list_block(np.int64(block) * BLOCK_ROWS, mask & rows.drawn[block], listed)
        place += 1
    return n_listed, place
