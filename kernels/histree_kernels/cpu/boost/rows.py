"""The rows of a boosted fit, as its kernels see them.

Rows are cut into *shards*, which threads take one at a time. So only histograms pass between
threads. What a node has of a shard is a list of *blocks* of 64 rows, each with a mask of its rows.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.boosting import N_CODES, BoostNodes, TreeSetups
from histree_kernels.cpu.jit import by_reference, inline
from histree_kernels.cpu.padding import aligned_empty, padded_zeros
from histree_kernels.records import (
    ByteCube,
    ByteMatrix,
    Bytes,
    Columns,
    Float64Matrix,
    Float64s,
    Int64Cube,
    Int64Matrix,
    Int64s,
    Int64Tensor,
    Uint16s,
    Uint32s,
    Uint64s,
)

BLOCK_ROWS = 64
TILE_ROWS = 8 * BLOCK_ROWS  # whose derivatives are found together
LISTED_ROWS = 2048  # that are counted together: few enough for their copy to stay in L2
GROUP_BYTES = 16  # of a row, and so the most bundles in a group: 32 KiB of packed bins
PANEL_GROUPS = 4  # at most: a cache line
LOOK_AHEAD = 32  # rows or blocks that may be read past the last of a list, to prefetch their data
MOST_LISTED = LISTED_ROWS + BLOCK_ROWS + LOOK_AHEAD


@by_reference
class Codes(NamedTuple):
    """The bins of some rows.

    A *bundle* is a byte of one or more *digits*, each in a base of its own. A digit holds one
    feature's code. *Exclusive* features, of which no row has two above code 0, share a digit: its
    values from 1 on stand for the first one's codes from 1 on, then for the next one's.

    The bundles of a *group* are counted together, and their bins fit in L1. The groups of a *panel*
    lie side by side, so one read from memory serves them all.
    """

    by_column: ByteMatrix  # (features, rows), as in Bins
    by_row: ByteCube  # (panels, rows, GROUP_BYTES for each group): the bundles
    parts: ByteMatrix  # as in a Dataset; only threads that do the exact search in place need them
    offsets: Int64s  # as in Bins
    first_bundles: Int64s  # of each group, and then the number of all
    first_digits: Int64s  # the same for each bundle, whose highest digit comes first
    first_members: Int64s  # the same for each digit
    members: Int64s  # the features of each digit in turn
    highest_codes: Int64s  # by feature, among these rows
    bases: Int64s  # by digit: 1 more than the sum of its members' highest codes
    sizes: Int64s  # by bundle: the product of its bases


@by_reference
class Counters(NamedTuple):
    """What each thread has counted of one node. The exact search has a second set for each."""

    packed: Int64Cube  # (sets, bundles, codes): sums of words
    wide: Int64Tensor  # (sets, bundles, 3, codes): what was moved out of those
    has_wide: ByteMatrix  # (sets, bundles and padding): whether anything was


@by_reference
class Rows(NamedTuple):
    """All that is kept for some rows."""

    columns: Columns  # where the raw values lie
    codes: Codes
    first_row: int  # among those of all partitions
    roles: Bytes  # by row
    labels: Uint16s  # by row; empty for regression
    targets: Float64s  # by row; empty for classification
    weights: Float64s  # by row; empty if all are 1
    scores: Float64Matrix  # (outputs, rows): the sum of the trees so far
    means: Float64Matrix  # the same shape: what those predict, as of the start of the round
    words: Int64Matrix  # (1, rows). The exact search has a second row, with no negative gradient
    drawn: Uint64s  # by block: the rows that the tree grows from
    shard_rows: int  # in any shard but the last; a multiple of TILE_ROWS
    # A node owns as many places here as it has rows. Its blocks take the first, in rising order.
    blocks: Uint32s
    masks: Uint64s
    ranges: Int64Cube  # (shards, nodes, 2): the start and the stop of a node's blocks
    counters: Counters
    setup: TreeSetups  # one record
    nodes: BoostNodes  # of the tree
    sides: ByteMatrix  # (nodes, codes): the branch that each bin takes
    extremes: Int64Cube  # (shards, outputs and padding, 2): the bits of the largest derivatives
    totals: Int64Matrix  # (shards, 4): the sums of the root
    loss_sums: Int64Cube  # (shards, roles, limbs of all buckets)


@by_reference
class RowScratch(NamedTuple):
    """One thread's scratch arrays."""

    gradients: Float64s  # of a tile
    hessians: Float64s  # of a tile
    targets: Float64s  # of a tile, as numbers
    powers: Float64s  # of two, for the exponentials of a tile
    is_drawn: Bytes  # of a tile
    listed: Uint32s  # the rows of some blocks
    codes: ByteMatrix  # by group: a copy of one panel of the listed rows
    words: Int64s  # and of their words
    leaves: Bytes  # by row of a shard: a position in `outputs`
    outputs: Float64s  # of some leaves
    blocks: Uint32s  # of a right child, on their way to their places
    masks: Uint64s  # the same
    n_packed: Int64s  # one number: the rows that were counted since the packed bins were emptied
    sums: Int64Matrix  # (3, codes): a bundle's bins, over all threads


def row_scratch(shard_rows: int = 0) -> RowScratch:
    """Allocate a RowScratch for shards of so many rows."""
    return RowScratch(
        gradients=padded_zeros(TILE_ROWS, np.float64),
        hessians=padded_zeros(TILE_ROWS, np.float64),
        targets=padded_zeros(TILE_ROWS, np.float64),
        powers=padded_zeros(TILE_ROWS, np.float64),
        is_drawn=padded_zeros(TILE_ROWS, np.uint8),
        listed=np.zeros(MOST_LISTED, np.uint32),
        codes=aligned_empty((PANEL_GROUPS, MOST_LISTED * GROUP_BYTES), np.uint8),
        words=np.empty(MOST_LISTED, np.int64),
        leaves=aligned_empty((shard_rows,), np.uint8),
        outputs=padded_zeros(N_CODES, np.float64),
        blocks=padded_zeros(shard_rows // BLOCK_ROWS + 1, np.uint32),
        masks=padded_zeros(shard_rows // BLOCK_ROWS + 1, np.uint64),
        n_packed=padded_zeros(1, np.int64),
        sums=padded_zeros((3, N_CODES), np.int64),
    )


@inline
def span_of(shard: int, rows: Rows) -> tuple[int, int]:
    """Return a shard's first row, and one past its last."""
    return shard * rows.shard_rows, min((shard + 1) * rows.shard_rows, len(rows.roles))
