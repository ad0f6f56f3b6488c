"""Lay out segments of cells in bounded groups, and sort them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from histree_kernels.cuda.launcher import empty, launch, upload
from histree_kernels.cuda.records import BLOCK, SEGMENT, Cells
from histree_kernels.records import Array, n_rows_of

_GROUP_BYTES = 512 << 20
_CELL_BYTES = 24  # a key and an id, twice while they are sorted


class Group(NamedTuple):
    """Segments whose cells are on the device together."""

    segments: Array  # on the host
    n_tiles: int  # in all its segments
    tile_size: int  # the cells that one block takes
    cells: Cells  # on the GPU


def groups_of(
    nodes: Array, features: Array, sizes: Array, tile_bytes: int = 0, tile_size: int = BLOCK
) -> Iterator[Group]:
    """Allocate, in turn, groups of segments of the given non-zero sizes."""
    all_tiles = -(-sizes // tile_size)
    costs = sizes * _CELL_BYTES + all_tiles * tile_bytes
    firsts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _GROUP_BYTES, prepend=-1))
    for part in map(slice, firsts, [*firsts[1:], len(sizes)]):
        n_cells, n_tiles = sizes[part], all_tiles[part]
        segments = np.empty(len(n_cells), SEGMENT)
        segments["node"], segments["feature"] = nodes[part], features[part]
        segments["stop"] = np.cumsum(n_cells)
        segments["first_tile"] = np.cumsum(n_tiles) - n_tiles
        segments["start"] = segments["stop"] - n_cells
        keys = empty(n_cells.sum(), np.uint64)
        ids = empty(n_cells.sum(), np.uint32)
        cells = Cells(upload(segments), len(segments), keys, ids)
        yield Group(segments, int(n_tiles.sum()), tile_size, cells)


def sort_segments(group: Group) -> Cells:
    """Return the cells with each segment's in the order of their keys."""
    cells = group.cells
    n_cells = len(group.cells.keys)
    size = group.tile_size
    launch("sort_tiles", group.n_tiles, size, cells)
    n_merges = ((int(n_rows_of(group.segments).max()) - 1) // size).bit_length()
    if n_merges:
        spare = cells._replace(keys=empty(n_cells, np.uint64), ids=empty(n_cells, np.uint32))
        for turn in range(n_merges):
            launch("merge_runs", group.n_tiles, size, cells, size << turn, spare)
            cells, spare = spare, cells
    return cells
