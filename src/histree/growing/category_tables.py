"""Nodes' rows summed by category, for the algorithms that group categories themselves."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from histree.tree.splits import joined_ranges
from histree_kernels.cpu.categories.search import CategorySums
from histree_kernels.cpu.histograms.groups import MOST_BINS
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SQUARES,
    BIN_SUM,
    BIN_WEIGHT,
    CATEGORY_JOB,
    LEARN,
    ROWS,
    Array,
    SplitParams,
    n_channels,
    n_rows_of,
)

MOST_COUNTED = MOST_BINS - 1  # categories of a feature, for each to have a bin of a histogram


class CategoryTable(NamedTuple):
    """On the host, and the same from every backend.

    A job's rows have each category that its node holds, in order. Under ``missing="learn"`` the
    rows that lack the value come last, as the category `n_categories`.
    """

    jobs: Array  # CATEGORY_JOB
    rows: CategorySums
    # By numeric feature, whose bins stand in for categories: the highest value of all but the last.
    edges: Mapping[int, Array] = {}


SumRows = Callable[[SplitParams], Iterator[CategoryTable]]  # of a batch, some jobs at a time


class Histograms(NamedTuple):
    """Those of some nodes, on the host."""

    counters: Array  # (nodes, bins, counters)
    offsets: Array  # as in Bins
    lower_edges: Array  # as Bins' `edges`


def tidy_table(jobs: Array, categories: Array, sums: Array, params: SplitParams) -> CategoryTable:
    """Make one of rows that may be empty or out of order."""
    owners = np.repeat(np.arange(len(jobs)), n_rows_of(jobs))
    is_kept = sums[:, ROWS] > 0
    if params.missing != LEARN:
        is_kept &= categories < jobs["n_categories"][owners]
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(owners[kept] << 32 | categories[kept], kind="stable")]
    sizes = np.bincount(owners[kept], minlength=len(jobs))
    jobs = jobs.copy()
    jobs["stop"] = np.cumsum(sizes)
    jobs["start"] = jobs["stop"] - sizes
    return CategoryTable(jobs, CategorySums(categories[kept], sums[kept]))


def table_of_histograms(
    histograms: Histograms, is_drawn: Array, n_categories: Array, params: SplitParams
) -> CategoryTable:
    """Make one with a job for each drawn feature of each node. Each category must have a bin."""
    counters, offsets, lower_edges = histograms
    owners, features = np.nonzero(is_drawn)
    sizes = np.diff(offsets)[features]
    jobs = np.zeros(len(owners), CATEGORY_JOB)
    jobs["node"] = owners
    jobs["feature"] = features
    jobs["n_categories"] = sizes - 1
    jobs["stop"] = np.cumsum(sizes)
    jobs["start"] = jobs["stop"] - sizes
    bins = counters[owners.repeat(sizes), joined_ranges(offsets[features], sizes)]
    codes = joined_ranges(0, sizes).astype(np.int32)
    with np.errstate(over="ignore"):
        highest = np.nextafter(lower_edges, -np.inf) + 0.0  # in the bin before each
    numeric = np.flatnonzero(n_categories == 0).tolist()
    edges = {
        feature: highest[offsets[feature] + 1 : offsets[feature + 1] - 1] for feature in numeric
    }
    return tidy_table(jobs, codes, _as_sums(bins, params), params)._replace(edges=edges)


def _as_sums(bins: Array, params: SplitParams) -> Array:
    """Return the sums vectors of some bins of one output."""
    if params.criterion.is_regression:
        channels = [BIN_ROWS, BIN_WEIGHT, BIN_SUM, BIN_SQUARES][: n_channels(params)]
        return bins.take(channels, axis=1).astype(np.int64)
    moments = bins[:, : params.n_classes]
    weights = moments.sum(axis=1, dtype=np.int64)
    return np.column_stack([bins[:, -1] if params.is_weighted else weights, weights, moments])
