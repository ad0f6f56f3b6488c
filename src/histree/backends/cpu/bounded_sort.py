"""Count and bound the features of some nodes, and then sort the open bins of those that matter."""

import numpy as np

from histree.backends.cpu.histograms import count_own_rows
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.histograms.counters import counters_of
from histree_kernels.cpu.search.bins import bound_workspace
from histree_kernels.cpu.search.bounded_sort import (
    BoundedSortWorkspace,
    bounded_sort_workspace,
    sort_open_bins,
)
from histree_kernels.cpu.search.feature_bounds import bound_features
from histree_kernels.records import (
    CANDIDATE,
    FEATURE_BOUNDS,
    NO_FEATURE,
    NO_SCORE,
    OPEN_SORT_JOB,
    SCAN_JOB,
    Array,
    SplitParams,
    n_channels,
    n_rows_of,
)

_FIRST_VALUES = 1 << 14  # that a thread has room for; it takes more when a job needs it
_GROUP_FEATURES = 8  # that one job bounds
# Rough costs in nanoseconds.
_FEATURE_COST = 500.0  # for each channel
_ROW_COST = 4.0


class CpuBoundedFeatures:
    """The histograms of a batch, each counted from its own rows."""

    def __init__(
        self, nodes: Array, is_drawn: Array, data: Dataset, params: SplitParams, workers: Workers
    ) -> None:
        self._nodes = nodes
        self._data = data
        self._params = params
        self._workers = workers
        self._pool = counters_of(count_own_rows(nodes, data.sample, data.bins, params, workers))
        self.bounds = self._bound(is_drawn)

    def best_cuts(self, is_wanted: Array, least: Array, least_ratios: Array) -> Array:
        """Return the best CANDIDATE of each wanted feature, unless it scores below its `least`."""
        features, owners = np.nonzero(is_wanted.T)  # so that each feature's codes stay in the cache
        jobs = np.empty(len(owners), OPEN_SORT_JOB)
        jobs["node"] = owners
        jobs["feature"] = features
        jobs["least"] = np.broadcast_to(least, is_wanted.shape)[owners, features]
        jobs["least_ratio"] = least_ratios[owners]
        found = np.zeros(len(jobs), CANDIDATE)
        shared = self._nodes, self._pool, self._data, self._params

        def sort(part: slice, held: list[BoundedSortWorkspace]) -> None:
            start = part.start
            while start < part.stop:
                own = slice(start, part.stop)
                n_done, n_needed = sort_open_bins(jobs[own], *shared, found[own], held[0])
                start += n_done
                if n_needed:
                    held.clear()  # first, so that both need not be in memory
                    held.append(bounded_sort_workspace(n_needed + n_needed // 2, self._params))

        self._workers.run(
            sort,
            self._feature_cost + _ROW_COST * n_rows_of(self._nodes)[owners],
            lambda: [bounded_sort_workspace(_FIRST_VALUES, self._params)],
        )
        return found[found["feature"] != NO_FEATURE]

    @property
    def _feature_cost(self) -> float:
        return _FEATURE_COST * n_channels(self._params)

    def _bound(self, is_drawn: Array) -> Array:
        bounds = np.zeros(is_drawn.shape, FEATURE_BOUNDS)
        bounds["lower"] = bounds["upper"] = NO_SCORE
        n_features = is_drawn.shape[1]
        firsts = np.arange(0, n_features, _GROUP_FEATURES)
        grid = np.empty((len(self._nodes), len(firsts)), SCAN_JOB)
        grid["node"] = grid["slot"] = np.arange(len(grid))[:, None]
        grid["first_feature"] = firsts
        grid["stop_feature"] = np.minimum(firsts + _GROUP_FEATURES, n_features)
        jobs = grid.ravel()
        shared = self._nodes, self._pool, self._data.bins, self._params, is_drawn, bounds
        self._workers.run(
            lambda part, workspace: bound_features(jobs[part], *shared, workspace),
            np.full(len(jobs), _GROUP_FEATURES * self._feature_cost),
            lambda: bound_workspace(self._params),
        )
        return bounds
