"""Look thresholds up among the values of the training rows, on any device."""

from collections.abc import Callable

import numpy as np

from histree.data.arrays import beside, to_host
from histree.data.table import Table
from histree.threads.workers import Workers
from histree_kernels.records import Array, Bins

_ROW_COST = 5.0  # nanoseconds


def highest_values(table: Table, rows: Array, features: Array, limits: Array) -> Array:
    """Return the rows' highest value up to each limit, or -inf. `features` is in rising order."""
    if len(rows) == 0:
        return np.full(len(limits), -np.inf)
    return highest_among(lambda feature: table.column(feature)[rows], features, limits)


def highest_among(values_of: Callable[[int], Array], features: Array, limits: Array) -> Array:
    """Do the same for the values that a function gives for each feature, on any device."""
    highest = np.empty(len(limits))
    used, starts = np.unique(features, return_index=True)
    for feature, start, stop in zip(used, starts, [*starts[1:], len(features)], strict=False):
        values = np.sort(values_of(feature)).astype(np.float64, copy=False)
        places = np.searchsorted(values, beside(limits[start:stop], values), side="right")
        highest[start:stop] = np.where(to_host(places), to_host(values[places - 1]), -np.inf)
    return highest


def highest_by_bins(
    table: Table, bins: Bins, rows: Array, features: Array, limits: Array, workers: Workers
) -> Array:
    """Do the same on the host, and read only the rows in each limit's bin and the one before it."""
    highest = np.empty(len(limits))
    bounds = np.searchsorted(features, np.arange(table.n_features + 1))
    used = np.flatnonzero(np.diff(bounds))

    def look_up(part: slice, _: None) -> None:
        for feature in used[part]:
            own = slice(bounds[feature], bounds[feature + 1])
            edges = bins.edges[bins.offsets[feature] : bins.offsets[feature + 1] - 1]
            codes = np.maximum(np.searchsorted(edges, limits[own], side="right") - 1, 0)
            before = np.maximum(codes - 1, 0)
            is_near = np.zeros(len(edges) + 1, np.bool_)
            is_near[codes] = is_near[before] = True
            near = rows[is_near.take(bins.by_column[feature].take(rows))]
            highest[own] = highest_values(table, near, features[own], limits[own])
            if np.any(highest[own] < edges[before]):  # those bins may be empty
                highest[own] = highest_values(table, rows, features[own], limits[own])

    workers.run(look_up, np.full(len(used), _ROW_COST * len(rows)), lambda: None)
    return highest
