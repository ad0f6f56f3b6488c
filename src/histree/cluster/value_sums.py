"""Sum rows by their distinct values: those of a categorical feature, or those in open bins."""

from typing import NamedTuple

import numpy as np

from histree.backends.cpu.categories import sum_categories as sum_on_cpu
from histree.cluster.binning import BinnedShard
from histree.cluster.shard import Entries, Shard, find_branches, share_of
from histree.data.table import Table
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.records import (
    CATEGORY_JOB,
    ROWS,
    Array,
    Routing,
    Sample,
    SplitParams,
    n_channels,
    n_rows_of,
)


class ValueSums(NamedTuple):
    """The distinct values of one feature in one node, and the sums of their rows."""

    values: Array  # distinct, in rising order
    sums: Array  # a sums vector for each


def narrowed(integers: Array) -> Array:
    """Return integers in the narrowest signed type that holds them, for the journey."""
    largest = max(int(integers.max(initial=0)), -int(integers.min(initial=0)))
    return integers.astype(np.min_scalar_type(-largest - 1))


def merge_value_sums(*parts: list[ValueSums]) -> list[ValueSums]:
    """Add up the partitions' sums of the same jobs."""
    return [
        _merged(*map(np.concatenate, zip(*of_job, strict=True)))
        for of_job in zip(*parts, strict=True)
    ]


def _merged(values: Array, sums: Array) -> ValueSums:
    order = np.argsort(values, kind="stable")
    values = values[order]
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = values[1:] != values[:-1]
    sums = np.add.reduceat(sums[order], np.flatnonzero(is_first), dtype=np.int64)
    return ValueSums(values[is_first], narrowed(sums))


def sum_by_category(
    jobs: Array,
    nodes: Array,
    params: SplitParams,
    routing: Routing | None,
    shard: Shard,
    entries: Entries,
) -> list[ValueSums]:
    """Run CATEGORY_JOBs. To find surrogates, `routing` has the splits that they are to mimic."""
    nodes, sample = share_of(nodes, shard, entries)
    table = shard.table
    if routing is not None:
        branches = find_branches(nodes, routing, np.empty(0, np.int64), table, sample)[0]
        sample = sample._replace(labels=branches.astype(np.uint16))
    jobs = jobs.copy()
    sizes = np.minimum(n_rows_of(nodes)[jobs["node"]], jobs["n_categories"] + 1)
    jobs["start"], jobs["stop"] = np.cumsum(sizes) - sizes, np.cumsum(sizes)
    categories, sums = sum_on_cpu(jobs, nodes, table.columns, sample, params, Workers(1))
    filled = np.flatnonzero(sums[:, ROWS])
    parts = np.split(filled, np.searchsorted(filled, jobs["start"][1:]))
    return [_merged(categories[part], sums[part]) for part in parts]


def sum_open_bins(
    nodes: Array,
    features: Array,
    masks: Array,
    params: SplitParams,
    shard: Shard,
    entries: Entries,
    binned: BinnedShard,
) -> list[ValueSums]:
    """Sum, for each node, by the values of its feature in the bins that its mask marks."""
    bins = binned.bins
    table = shard.table
    by_node = []
    stops = np.cumsum(entries.sizes)
    for i, (node_id, feature, mask) in enumerate(zip(nodes["id"], features, masks, strict=True)):
        own = slice(stops[node_id] - entries.sizes[node_id], stops[node_id])
        rows = entries.rows[own]
        weights = entries.weights[own]
        picks = np.flatnonzero(mask.take(bins.by_column[feature].take(rows)) if mask.any() else ())
        rows = rows[picks]
        weights = weights[picks[: len(weights)]]
        values = np.empty((1, len(rows)))
        gather_columns(table.columns[feature : feature + 1], rows, values)
        labels, targets = (y.ravel() for y in shard.y_of(rows))
        picked = Sample(np.arange(len(rows), dtype=np.uint32), weights, labels, targets)
        by_node.append(_sum_by_value(values[0], nodes[i : i + 1].copy(), picked, params))
    return by_node


def _sum_by_value(values: Array, node: Array, sample: Sample, params: SplitParams) -> ValueSums:
    """Sum by value, with each value's rank as its category."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) == 0:
        return ValueSums(distinct.astype(np.float32), np.empty((0, n_channels(params)), np.int8))
    job = np.zeros(1, CATEGORY_JOB)
    table = Table([ranks[:, None]])
    job["n_categories"] = len(distinct) - 1
    job["stop"] = len(distinct)
    node["start"], node["stop"] = 0, len(values)
    found, sums = sum_on_cpu(job, node, table.columns, sample, params, Workers(1))
    sums = sums[np.argsort(found)]
    with np.errstate(over="ignore"):
        singles = distinct.astype(np.float32)
    return ValueSums(singles if np.all(singles == distinct) else distinct, narrowed(sums))
