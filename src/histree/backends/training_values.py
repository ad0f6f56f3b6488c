"""Look thresholds up among the values of the training rows, on any device."""

import numpy as np

from histree.data.arrays import beside, to_host
from histree.data.table import Table
from histree_kernels.records import Array


def highest_values(table: Table, rows: Array, features: Array, limits: Array) -> Array:
    """Return the rows' highest value up to each limit, or -inf. `features` is in rising order."""
    highest = np.full(len(limits), -np.inf)
    rows = beside(rows, table.blocks[0])
    bounds = np.searchsorted(features, np.arange(table.n_features + 1))
    for column, start, stop in zip(table.each_column(), bounds, bounds[1:], strict=False):
        if start < stop and len(rows):
            values = np.sort(column[rows]).astype(np.float64)
            places = np.searchsorted(values, beside(limits[start:stop], values), side="right")
            highest[start:stop] = np.where(to_host(places), to_host(values[places - 1]), -np.inf)
    return highest
