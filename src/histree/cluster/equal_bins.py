"""Find the exact edges of bins of equal weight, while the values stay in their partitions.

Each partition sorts its own values. The client then finds, a byte at a time, the double at which
the weight first exceeds each edge's share: it asks for the weight below 256 probes.
"""

from functools import partial

import numpy as np

from histree.backends.equal_bins import (
    SortedValues,
    cut_features,
    integer_weights,
    lower_edges,
    shares_of,
    sort_values,
    warn_of_single_bins,
)
from histree.backends.tiling import in_groups
from histree.cluster.link import Future, Link
from histree.cluster.rows import by
from histree.cluster.shard import Shard
from histree.growing.task import Task
from histree_kernels.records import Array

_DIGIT_BITS = 8
_MOST_EDGES = 2048  # that are sought at once, which makes 4 MiB of answers
_SIGN = np.uint64(1 << 63)


def find_spread_edges(link: Link, shards: list[Future], task: Task) -> Array:
    """Return what `find_edges` would for the rows of all Shards."""
    features = cut_features(task)
    n_bins = task.algorithm.n_equal_bins
    edges = np.empty((len(features), n_bins - 1))
    varies = np.empty(len(features), np.bool_)
    for group in in_groups(np.full(len(features), n_bins - 1), _MOST_EDGES):
        parts = link.map(partial(_sort, features[group], task.n_entries), shards)
        shares = shares_of(link.total(_total_weights, by(np.add), parts), n_bins)
        keys = np.zeros(shares.shape, np.uint64)  # the highest with at most its share below it
        for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
            below = link.total(partial(_weights_below, keys, shift), by(np.add), parts)
            digits = np.count_nonzero(below <= shares[..., None], axis=-1) - 1
            keys = keys | digits.astype(np.uint64) << np.uint64(shift)
        edges[group] = link.total(partial(_highest_below, keys), by(np.fmax), parts)
        highest, minus_lowest = link.total(_extremes, by(np.fmax), parts).T
        varies[group] = highest > -minus_lowest
    warn_of_single_bins(edges, varies, task)
    return lower_edges(edges, task)


def _doubles(keys: Array) -> Array:
    """Return the doubles that are in the order of some keys, with NaN above all and none below."""
    values = np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
    return np.where(np.isnan(values), np.where(keys >= _SIGN, np.nan, -np.inf), values)


def _sort(features: Array, n_entries: int, shard: Shard) -> list[SortedValues]:
    table = shard.table
    weights = integer_weights(shard.sample, n_entries)
    columns = (table.column(feature)[shard.sample.rows] for feature in features)
    return [sort_values(column.astype(np.float64), weights) for column in columns]


def _total_weights(features: list[SortedValues]) -> Array:
    return np.array([known.weight_of_first(np.array(len(known.values))) for known in features])


def _extremes(features: list[SortedValues]) -> Array:
    """Return each feature's highest value and minus its lowest, or NaN if it has none."""
    return np.array([(v[-1], -v[0]) if len(v) else (np.nan, np.nan) for v, _ in features])


def _weights_below(keys: Array, shift: int, features: list[SortedValues]) -> Array:
    digits = np.arange(1 << _DIGIT_BITS, dtype=np.uint64) << np.uint64(shift)
    pairs = zip(features, _doubles(keys[..., None] | digits), strict=True)
    return np.array([known.weight_of_first(known.values.searchsorted(own)) for known, own in pairs])


def _highest_below(keys: Array, features: list[SortedValues]) -> Array:
    pairs = zip(features, _doubles(keys), strict=True)
    return np.array([known.last_of_first(known.values.searchsorted(own)) for known, own in pairs])
