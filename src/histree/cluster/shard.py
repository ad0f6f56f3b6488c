"""What a worker holds of one partition, and how that follows the splits.

Nothing is changed in place, so Dask can make any of it again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.partition import Routed, route, scatter
from histree.data.table import Table
from histree.growing.costs import weights_without
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.records import NO_BINS, NODE, Array, Routing, Sample, n_rows_of

_FIRST_LOOK = 32  # rows of a node, in which most features are seen to vary


class Shard(NamedTuple):
    """A partition's rows."""

    blocks: list[Array]  # a Table holds addresses, which cannot travel
    sample: Sample  # of the rows that count
    first_row: int  # among those of all partitions

    @property
    def table(self) -> Table:
        """The features."""
        return Table(self.blocks)

    def y_of(self, rows: Array) -> list[Array]:
        """Return some rows' labels and their targets, as matrices with a row for each output."""
        return [y.reshape(-1, len(self.blocks[0]))[:, rows] for y in self.sample[2:]]


class Entries(NamedTuple):
    """A partition's entries in the nodes that are not split, in the order of their ids."""

    rows: Array  # of the Shard, by entry
    weights: Array  # by entry; empty if all are 1
    sizes: Array  # by id


def entries_of(samples: Sequence[Sample]) -> Entries:
    """Return the Entries of some roots."""
    rows, weights = (np.concatenate([sample[i] for sample in samples]) for i in range(2))
    return Entries(rows, weights, np.array([len(sample.rows) for sample in samples]))


def with_sizes(nodes: Array, sizes: Array) -> Array:
    """Return copies of nodes whose ranges have these sizes and follow one another."""
    laid_out = nodes.copy()
    laid_out["stop"] = np.cumsum(sizes)
    laid_out["start"] = laid_out["stop"] - sizes
    return laid_out


def sample_of(ids: Array, shard: Shard, entries: Entries) -> Sample:
    """Return a copy of the entries of some nodes, in turn."""
    stops = np.cumsum(entries.sizes)[ids]
    parts = list(map(slice, stops - entries.sizes[ids], stops))
    rows, weights = (np.concatenate([array[part] for part in parts]) for array in entries[:2])
    return shard.sample._replace(rows=rows, weights=weights)


def share_of(nodes: Array, shard: Shard, entries: Entries) -> tuple[Array, Sample]:
    """Return nodes as ranges, perhaps empty, of a Sample of this partition."""
    return with_sizes(nodes, entries.sizes[nodes["id"]]), sample_of(nodes["id"], shard, entries)


def find_branches(
    nodes: Array, routing: Routing, ranks: Array, table: Table, sample: Sample
) -> tuple[Array, Routed]:
    """Return each entry's branch, and what each child gets."""
    branches = np.empty(len(sample.rows), np.int32)
    return branches, route(
        nodes, routing, ranks, table.columns, NO_BINS, (sample, branches), Workers(1)
    )


def sum_children(
    nodes: Array, routing: Routing, ranks: Array, shard: Shard, entries: Entries
) -> Array:
    """Return this partition's part of what `Backend.route` returns."""
    nodes, sample = share_of(nodes, shard, entries)
    return find_branches(nodes, routing, ranks, shard.table, sample)[1].node_totals()


def divide_entries(
    nodes: Array, routing: Routing, shares: Array, shard: Shard, entries: Entries
) -> Entries:
    """Return the Entries in which children, with the next ids, have taken the nodes' place."""
    nodes, sample = share_of(nodes, shard, entries)
    routes = routing.routes
    branches, routed = find_branches(nodes, routing, np.empty(0, np.int64), shard.table, sample)
    child_sums = routed.node_totals()
    n_undecided = n_rows_of(nodes) - np.add.reduceat(child_sums[:, 0], routes["first_child"])
    sizes = child_sums[:, 0] + np.repeat(n_undecided, routes["n_children"]) * (shares > 0)
    is_weighted = len(sample.weights) > 0
    room = max(sizes.sum(), len(sample.rows))
    sample, spare = (
        sample._replace(
            rows=np.resize(sample.rows, room), weights=np.resize(sample.weights, room * is_weighted)
        )
        for _ in range(2)
    )
    if sizes.any():
        children = with_sizes(np.zeros(len(sizes), NODE), sizes)
        scatter(
            routed,
            routes["missing_branch"],
            shares,
            children,
            (branches, sample, spare),
            Workers(1),
        )

    is_kept = np.ones(len(entries.sizes), np.bool_)
    is_kept[nodes["id"]] = False
    stays = np.repeat(is_kept, entries.sizes)
    return Entries(
        np.append(entries.rows[stays], sample.rows[: sizes.sum()]),
        np.append(entries.weights[stays[: len(entries.weights)]], sample.weights[: sizes.sum()]),
        np.append(entries.sizes * is_kept, sizes),
    )


def reweighed(factors: Array, shard: Shard, entries: Entries) -> Entries:
    """Divide each entry's weight by the factor of its class."""
    sample = shard.sample._replace(rows=entries.rows, weights=entries.weights)
    return entries._replace(weights=weights_without(sample, factors))


def find_extremes(nodes: Array, shard: Shard, entries: Entries) -> Array:
    """Return two values of each feature in each node, which differ if any do. NaN is a value."""
    nodes, sample = share_of(nodes, shard, entries)
    table = shard.table
    found = np.empty((len(nodes), 2, table.n_features))
    for node, pair in zip(nodes, found, strict=True):
        rows = sample.rows[node["start"] : node["stop"]]
        pair[:] = _extremes(table.columns, rows[:_FIRST_LOOK])
        for feature in np.flatnonzero((pair[0] == pair[1]) | np.isnan(pair[0])):
            pair[:, feature : feature + 1] = _extremes(table.columns[feature : feature + 1], rows)
    return found


def merge_extremes(*parts: Array) -> Array:
    """Return the extremes of several partitions together."""
    stacked = np.stack(parts)
    return np.stack([np.fmin.reduce(stacked[:, :, 0]), stacked[:, :, 1].max(axis=0)], axis=1)


def _extremes(columns: Array, rows: Array) -> tuple[Array, Array]:
    """Return the lowest values, or NaN if there is none, and the highest, or NaN if any is."""
    values = np.empty((len(columns), len(rows)))
    gather_columns(columns, rows, values)
    return np.fmin.reduce(values, axis=1, initial=np.nan), values.max(axis=1, initial=-np.inf)
