"""Cut numeric features into bins of equal weight. The edges are exact, and the same on any device.

A value gets the number ceil(n_bins x the share of the weight up to it), and the values with one
number make a bin. So the k-th edge is the highest value with at most k / n_bins of the weight up
to it. Weights are taken as integers, whose sums do not depend on their order.
"""

from typing import NamedTuple

import numpy as np

from histree.data.arrays import beside, namespace_of, to_host
from histree.data.table import Table
from histree.growing.category_tables import MOST_COUNTED
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree.user_warnings import warn
from histree_kernels.records import Array, Sample

_SUM_BITS = 61  # a Sample's weights are below 2, so their integers add up to less than 2**62
_SORT_COST = 10.0  # nanoseconds a value


class SortedValues(NamedTuple):
    """One feature's known values in some rows, on any device."""

    values: Array  # in rising order
    totals: Array | None  # the integer weight of the first 0, 1, 2... of them; None if each has 1

    def weight_of_first(self, counts: Array) -> Array:
        """Return the weight of some numbers of first values."""
        return counts if self.totals is None else self.totals[counts]

    def last_of_first(self, counts: Array) -> Array:
        """Return, on the host, the highest of some numbers of first values, or NaN of none."""
        if len(self.values) == 0:
            return np.full(counts.shape, np.nan)
        highest = to_host(self.values[counts - 1]).astype(np.float64) + 0.0  # no -0.0
        return np.where(to_host(counts) > 0, highest, np.nan)


def integer_weights(sample: Sample, n_entries: int) -> Array | None:
    """Return the weights of some of so many entries. Whole weights keep their exact ratios."""
    if len(sample.weights) == 0:
        return None
    factor = 2.0 ** (_SUM_BITS - n_entries.bit_length())
    return np.maximum(np.rint(sample.weights * factor), 1.0).astype(np.int64)


def sort_values(values: Array, weights: Array | None) -> SortedValues:
    """Sort the values of some entries, which have these integer weights."""
    n_known = len(values) - int(np.count_nonzero(np.isnan(values)))
    if weights is None:
        return SortedValues(np.sort(values)[:n_known], None)
    order = np.argsort(values)[:n_known]
    totals = namespace_of(values).zeros(n_known + 1, np.int64)
    totals[1:] = np.cumsum(weights[order])
    return SortedValues(values[order], totals)


def shares_of(totals: Array, n_bins: int) -> Array:
    """Return, for each total weight, the most that may lie up to each edge."""
    whole, rest = np.divmod(totals[..., None], n_bins)
    steps = np.arange(1, n_bins)
    return whole * steps + rest * steps // n_bins


def cut_features(task: Task) -> Array:
    """List the numeric features."""
    if task.n_categories is None:
        return np.arange(task.table.n_features)
    return np.flatnonzero(task.n_categories == 0)


def find_edges(task: Task, table: Table, workers: Workers) -> Array:
    """Return what `lower_edges` does, from a task's table, where that now is."""
    features = cut_features(task)
    n_bins = task.algorithm.n_equal_bins
    rows = beside(task.sample.rows, table.blocks[0])
    weights = integer_weights(task.sample, len(rows))
    weights = None if weights is None else beside(weights, rows)
    edges = np.empty((len(features), n_bins - 1))
    varies = np.empty(len(features), np.bool_)

    def find(part: slice, _: None) -> None:
        for i in range(part.start, part.stop):
            known = sort_values(table.column(features[i])[rows], weights)
            edges[i] = _edges_of(known, n_bins)
            varies[i] = len(known.values) > 0 and bool(known.values[0] < known.values[-1])

    workers.run(find, np.full(len(features), _SORT_COST * len(rows)), lambda: None)
    warn_of_single_bins(edges, varies, task)
    return lower_edges(edges, task)


def warn_of_single_bins(edges: Array, varies: Array, task: Task) -> None:
    """Point out the numeric features that vary, and yet have no edge."""
    lost = cut_features(task)[varies & np.isnan(edges).all(axis=1)].tolist()
    if lost:
        names = task.table.names or range(task.table.n_features)
        listed = f"{[names[j] for j in lost[:5]]}" + " and others" * (len(lost) > 5)
        warn(
            f"CHAID cannot split on the values of the columns {listed}. Nearly all rows have the "
            "lowest value, so all the values fall into one bin. Raise n_bins or, for a 0/1 flag, "
            "list the column in categorical_features."
        )


def _edges_of(known: SortedValues, n_bins: int) -> Array:
    values, totals = known
    if len(values) == 0:
        return np.full(n_bins - 1, np.nan)
    total = len(values) if totals is None else int(totals[-1])
    counts = beside(shares_of(np.array(total), n_bins), values)
    if totals is not None:
        counts = np.searchsorted(totals, counts, side="right") - 1
    # The next value has too much weight up to it, and so have any that equal it.
    return known.last_of_first(np.searchsorted(values, values[counts]))


def lower_edges(edges: Array, task: Task) -> Array:
    """Return where each feature's bins begin, in rows that are padded with NaN.

    `edges` has a row for each numeric feature, with repeats, and with NaN where an edge has no
    value below it. Each category gets a bin or, if there are too many, all get one.
    """
    n_features = task.table.n_features
    counts = np.zeros(n_features, np.int64) if task.n_categories is None else task.n_categories
    counts = np.where(counts > MOST_COUNTED, 1, counts)
    places = np.arange(max(counts.max(), edges.shape[1] + 1) + 1)
    lower = np.where(places < counts[:, None], places, np.nan)
    is_repeat = np.zeros(edges.shape, np.bool_)
    is_repeat[:, 1:] = edges[:, 1:] == edges[:, :-1]
    with np.errstate(over="ignore"):
        starts = np.nextafter(np.sort(np.where(is_repeat, np.nan, edges), axis=1), np.inf)
    features = cut_features(task)
    lower[features, 0] = -np.inf
    lower[features, 1 : edges.shape[1] + 1] = starts
    return lower
