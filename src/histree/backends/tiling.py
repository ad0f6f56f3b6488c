"""Cut nodes and jobs into tiles, and plan where a partition sends each tile's entries."""

import numpy as np

from histree_kernels.cpu.partition.binary import make_children
from histree_kernels.records import TILE, Array, n_rows_of


def tiles_of(ranges: Array, size: int, keeps_empty: bool = False) -> Array:
    """Cut each range into near-equal TILEs of at most `size`; `node` is its position."""
    lengths = n_rows_of(ranges)
    counts = np.maximum(-(-lengths // size), keeps_empty)
    owners = np.repeat(np.arange(len(ranges)), counts)
    turns = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    starts = ranges["start"][owners]
    lengths = lengths[owners]
    counts = counts[owners]
    tiles = np.zeros(len(owners), TILE)
    tiles["node"] = owners
    tiles["start"] = starts + lengths * turns // counts
    tiles["stop"] = starts + lengths * (turns + 1) // counts
    return tiles


def tile_jobs(jobs: Array, size: int) -> Array:
    """Cut COUNT_JOBs into ones of at most `size` entries."""
    tiles = tiles_of(jobs, size)
    tiled = jobs.take(tiles["node"])
    tiled["start"], tiled["stop"] = tiles["start"], tiles["stop"]
    return tiled


def place_tiles(tiles: Array, nodes: Array) -> Array:
    """From each tile's `n_left`, set where its parts go, and return the nodes' children."""
    owners = tiles["node"]
    n_left = tiles["n_left"]
    firsts = np.searchsorted(owners, np.arange(len(nodes)))
    left_before = np.cumsum(n_left) - n_left
    left_before -= left_before[firsts][owners]
    middles = nodes["start"] + np.add.reduceat(n_left, firsts)
    tiles["left_to"] = nodes["start"][owners] + left_before
    tiles["right_to"] = middles[owners] + tiles["start"] - tiles["left_to"]
    children = np.repeat(nodes, 2)
    make_children(children, middles)
    return children


def in_groups(costs: Array, limit: int) -> list[slice]:
    """Cut a list of jobs into runs that exceed a limit by less than their last job."""
    firsts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // limit, prepend=-1)).tolist()
    return list(map(slice, firsts, [*firsts[1:], len(costs)]))
