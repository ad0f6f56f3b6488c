"""Count the histograms of a batch."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.backends.tiling import tile_jobs
from histree_kernels.cpu.amounts import amount_space
from histree_kernels.cpu.histogram import count_histograms
from histree_kernels.records import Array, Bins, Sample, n_rows_of

_BLOCK_BYTES = 256 << 10  # of histogram that one pass over the rows fills; it must stay in cache
_TILE_ROWS = 1 << 16
_CELL_COST, _COUNTER_COST = 0.7, 0.3  # nanoseconds


def feature_blocks(offsets: Array, bin_bytes: int) -> Array:
    """Return the bounds of runs of features whose histograms are about _BLOCK_BYTES."""
    n_blocks = -(-offsets[-1] * bin_bytes // _BLOCK_BYTES)
    return np.unique(np.searchsorted(offsets, np.arange(n_blocks + 1) * offsets[-1] // n_blocks))


def count(
    jobs: Array, nodes: Array, sample: Sample, bins: Bins, histograms: Array, workers: Workers
) -> None:
    """Run COUNT_JOBs over all features, on `histograms` of shape (slots, bins, channels)."""
    width = histograms.shape[2]
    blocks = feature_blocks(bins.offsets, width * histograms.itemsize)
    block_features, block_counters = np.diff(blocks), np.diff(bins.offsets[blocks]) * width

    jobs["is_shared"] = n_rows_of(jobs) > _TILE_ROWS
    histograms[jobs["add_to"][jobs["is_shared"] & (jobs["add_to"] >= 0)]] = 0
    grid = np.repeat(tile_jobs(jobs, _TILE_ROWS)[:, None], len(blocks) - 1, axis=1)
    grid["first_feature"], grid["stop_feature"] = blocks[:-1], blocks[1:]
    costs = _CELL_COST * n_rows_of(grid) * block_features + _COUNTER_COST * block_counters

    tiles, flat = grid.ravel(), histograms.reshape(len(histograms), -1)
    workers.run(
        lambda part, space: count_histograms(tiles[part], nodes, sample, bins, flat, *space),
        costs.ravel(),
        lambda: (
            np.empty(block_features.max(), np.uint32),
            _aligned_empty(block_counters.max(), histograms.dtype),
            amount_space(),
        ),
    )


def _aligned_empty(size: int, dtype: np.dtype[np.generic]) -> Array:
    """Allocate from the start of a cache line, so that no bin straddles two."""
    buffer = np.empty(size * dtype.itemsize + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + size * dtype.itemsize].view(dtype)
