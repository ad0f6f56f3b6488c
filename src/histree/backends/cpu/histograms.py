"""Count the histograms of a batch."""

import numpy as np

from histree.backends.primitives import jobs_for
from histree.backends.tiling import tile_jobs
from histree.threads.workers import Workers
from histree_kernels.cpu.histograms.count import count_workspace, group_size
from histree_kernels.cpu.histograms.counters import counters_of
from histree_kernels.cpu.histograms.subtract import count_histograms
from histree_kernels.records import Array, Bins, Sample, SplitParams, bin_layout, n_rows_of

_TILE_ROWS = 1 << 14
_TILES_PER_THREAD = 3
_CELL_COST = 0.5  # nanoseconds for one row of one feature
_COUNTER_COST = 0.6  # nanoseconds


def feature_groups(n_features: int, params: SplitParams) -> Array:
    """Return the bounds of the runs of features that one pass over the rows counts."""
    return np.append(np.arange(0, n_features, group_size(n_features, params)), n_features)


def count_own_rows(
    nodes: Array, sample: Sample, bins: Bins, params: SplitParams, workers: Workers
) -> Array:
    """Return a new histogram for each node, with no subtraction."""
    width, counter = bin_layout(params)
    histograms = np.empty((len(nodes), bins.offsets[-1], width), counter)
    count(jobs_for(nodes), nodes, sample, bins, params, histograms, workers)
    return histograms


def count(
    jobs: Array,
    nodes: Array,
    sample: Sample,
    bins: Bins,
    params: SplitParams,
    histograms: Array,
    workers: Workers,
    may_pack: bool = False,
) -> None:
    """Run COUNT_JOBs over all features, on `histograms` of shape (slots, bins, channels).

    With `may_pack`, sums of squares may be coarser. They cannot be combined with any made without.
    """
    features = np.arange(len(bins.offsets) - 1, dtype=np.uint32)
    groups = feature_groups(len(features), params)
    n_counters = np.diff(bins.offsets[groups]) * histograms.shape[2]

    # Tiles of one node add their counts atomically, so there are no more than the threads need.
    share = (
        int(n_rows_of(jobs).sum()) * (len(groups) - 1) // (_TILES_PER_THREAD * workers.n_threads)
    )
    tile_rows = min(max(share + 1, _TILE_ROWS), 32 * _TILE_ROWS)
    jobs["is_shared"] = n_rows_of(jobs) > tile_rows
    histograms[jobs["add_to"][jobs["is_shared"] & (jobs["add_to"] >= 0)]] = 0
    grid = np.repeat(tile_jobs(jobs, tile_rows)[:, None], len(groups) - 1, axis=1)
    grid["first_feature"], grid["stop_feature"] = groups[:-1], groups[1:]
    costs = _CELL_COST * n_rows_of(grid) * np.diff(groups) + _COUNTER_COST * n_counters

    tiles = grid.ravel()
    shared = (nodes, sample, bins, params, counters_of(histograms), features)
    workers.run(
        lambda part, workspace: count_histograms(tiles[part], *shared, workspace),
        costs.ravel(),
        lambda: count_workspace(int(groups[1]), params, may_pack),
    )
