"""Cut nodes and jobs into tiles, and plan where a partition sends each tile's entries."""

import numpy as np

from histree_kernels.cpu.partition.binary import make_children
from histree_kernels.records import SCAN_JOB, TILE, Array, n_rows_of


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


def scan_jobs(nodes: Array, is_drawn: Array, width: int, value_cost: float) -> tuple[Array, Array]:
    """Return SCAN_JOBs over `width` features each, where a node drew any, and their costs."""
    n_features = is_drawn.shape[1]
    firsts = np.arange(0, n_features, width)
    grid = np.zeros((len(nodes), len(firsts)), SCAN_JOB)
    grid["node"] = np.arange(len(nodes))[:, None]
    grid["first_feature"] = firsts
    grid["stop_feature"] = np.minimum(firsts + width, n_features)
    n_drawn = np.add.reduceat(is_drawn, firsts, axis=1, dtype=np.int64)
    costs = value_cost * n_drawn * (n_rows_of(nodes)[:, None] + 4)
    return grid[n_drawn > 0], costs[n_drawn > 0]
