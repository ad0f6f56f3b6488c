"""Sort segments of items in rounds of bounded size, which the device lays out."""

from collections.abc import Iterator

import numpy as np

from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import empty, empty_records, upload_together
from histree_kernels.cuda.records import (
    BLOCK,
    FIRST_RUN,
    MERGE_WAYS,
    PROGRESS,
    RANGE,
    SEGMENT,
    WARP,
    Batch,
    Buffer,
    Dataset,
    SortItems,
)
from histree_kernels.cuda.runtime import filling_blocks
from histree_kernels.records import Array

_ITEM_BYTES = 32  # its range, and its key and id twice


def tile_size_for(longest: int) -> int:
    """Return the items of a tile, where no segment has more than `longest`."""
    return WARP if longest <= WARP else BLOCK


class Sorter:
    """Room for one round of some segments.

    No segment has more than `longest` items, nor all together more than `most_tiles` tiles. The
    caller may need `tile_bytes` of its own for each tile, which count towards `most_bytes`.
    """

    def __init__(
        self,
        segments: Buffer,
        progress: Buffer,
        longest: int,
        most_tiles: int,
        tile_bytes: int,
        most_bytes: int,
    ) -> None:
        self.tile_size = size = tile_size_for(longest)
        affordable = most_bytes // (_ITEM_BYTES * size + tile_bytes)
        self.capacity = min(max(affordable, -(-longest // size)), most_tiles)
        self.most_segments = min(segments.size, self.capacity)  # in one round
        self.tile_blocks = min(self.capacity, filling_blocks(size))
        n_items = self.capacity * size
        keys = empty(2 * n_items, np.uint64)
        ids = empty(2 * n_items, np.uint32)
        ranges = empty_records(n_items, RANGE)
        self.items = SortItems(segments, progress, size, self.capacity, keys, ids, ranges)
        self._longest = longest

    def segment_blocks(self, n_threads: int) -> int:
        """Return the grid of a kernel that visits each segment of a round."""
        return min(self.most_segments, filling_blocks(n_threads))

    def count_rounds(self, n_tiles: int) -> int:
        """Return enough rounds for so many tiles. Any two in a row hold more than one can."""
        return 1 if n_tiles <= self.capacity else 2 * n_tiles // self.capacity + 1

    def plan_round(self) -> None:
        """Move on to the next segments, if any are left."""
        launch("plan_round", 1, BLOCK, self.items)

    def sort(self) -> None:
        """Sort the round's items, once they are gathered."""
        n_blocks = min(blocks_for(self.capacity * self.tile_size), filling_blocks(BLOCK))
        turn = 0
        n_sorted = 1  # the length of the runs
        while n_sorted < self._longest:
            launch("sort_items", n_blocks, BLOCK, self.items, turn)
            n_sorted = FIRST_RUN * MERGE_WAYS**turn
            turn += 1


def segments_of(owners: Array, features: Array) -> tuple[Array, Array]:
    """Return the SEGMENTs of some nodes' features, as yet unsized, and their PROGRESS."""
    segments = np.zeros(len(owners), SEGMENT)
    segments["node"] = owners
    segments["feature"] = segments["turn"] = features
    progress = np.zeros(1, PROGRESS)
    progress["n_segments"] = len(segments)
    return segments, progress


def sorted_entries(
    batch: Batch,
    data: Dataset,
    owners: Array,
    features: Array,
    sizes: Array,
    most_bytes: int,
    tile_bytes: int = 0,
) -> Iterator[Sorter]:
    """Sort all the values of some features in some nodes, and yield after each round.

    `sizes` has the number of entries in each node of the batch.
    """
    segments, progress = segments_of(owners, features)
    segments["n_items"] = n_items = sizes[owners]
    progress["longest"] = longest = int(n_items.max())
    n_tiles = int((-(-n_items // tile_size_for(longest))).sum())
    segments_there, progress_there = upload_together(segments, progress)
    sorter = Sorter(segments_there, progress_there, longest, n_tiles, tile_bytes, most_bytes)
    for _ in range(sorter.count_rounds(n_tiles)):
        sorter.plan_round()
        launch("gather_entries", sorter.tile_blocks, sorter.tile_size, sorter.items, batch, data)
        sorter.sort()
        yield sorter
