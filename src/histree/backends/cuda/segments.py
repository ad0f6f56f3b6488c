"""Lay out segments of items in bounded groups, and sort them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from histree_kernels.cuda.launcher import empty, launch, upload
from histree_kernels.cuda.records import BLOCK, SEGMENT, SortItems
from histree_kernels.records import Array, n_rows_of

_GROUP_BYTES = 512 << 20
_ITEM_BYTES = 24  # a key and an id, twice while they are sorted


class Group(NamedTuple):
    """Segments whose items are on the device together."""

    segments: Array  # on the host
    n_tiles: int  # in all its segments
    tile_size: int  # the items that one block takes
    items: SortItems  # on the GPU


def groups_of(
    nodes: Array, features: Array, sizes: Array, tile_bytes: int = 0, tile_size: int = BLOCK
) -> Iterator[Group]:
    """Allocate, in turn, groups of segments of the given non-zero sizes."""
    all_tiles = -(-sizes // tile_size)
    costs = sizes * _ITEM_BYTES + all_tiles * tile_bytes
    firsts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _GROUP_BYTES, prepend=-1))
    for part in map(slice, firsts, [*firsts[1:], len(sizes)]):
        n_items, n_tiles = sizes[part], all_tiles[part]
        segments = np.empty(len(n_items), SEGMENT)
        segments["node"], segments["feature"] = nodes[part], features[part]
        segments["stop"] = np.cumsum(n_items)
        segments["first_tile"] = np.cumsum(n_tiles) - n_tiles
        segments["start"] = segments["stop"] - n_items
        keys = empty(n_items.sum(), np.uint64)
        ids = empty(n_items.sum(), np.uint32)
        items = SortItems(upload(segments), len(segments), keys, ids)
        yield Group(segments, int(n_tiles.sum()), tile_size, items)


def sort_segments(group: Group) -> SortItems:
    """Return the items with each segment's in the order of their keys."""
    items = group.items
    n_items = len(group.items.keys)
    size = group.tile_size
    launch("sort_tiles", group.n_tiles, size, items)
    n_merges = ((int(n_rows_of(group.segments).max()) - 1) // size).bit_length()
    if n_merges:
        spare = items._replace(keys=empty(n_items, np.uint64), ids=empty(n_items, np.uint32))
        for turn in range(n_merges):
            launch("merge_runs", group.n_tiles, size, items, size << turn, spare)
            items, spare = spare, items
    return items
