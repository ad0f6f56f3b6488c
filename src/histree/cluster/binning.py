"""Bin every partition by the same edges."""

from functools import partial
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.binning import bin_by_edges, plain_edges
from histree.backends.edges import bin_spacing, pick_entries
from histree.cluster.link import Future, Link
from histree.cluster.shard import Shard
from histree.threads.workers import Workers
from histree_kernels.cpu.binning.edges import choose_edges
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.records import Array, Bins


class SpreadBins(NamedTuple):
    """The Bins of each partition, and what they have in common."""

    parts: list[Future]  # one for each Shard
    layout: Bins  # with no codes; a bin is mixed if it is in any partition


def bin_shards(
    link: Link, shards: list[Future], n_entries: int, max_bins: int, n_jobs: int | None
) -> SpreadBins:
    """Choose edges from a sample of each partition, in proportion to its size, and bin by them."""
    share = len(pick_entries(n_entries)) / n_entries
    samples = link.merged(_join, link.map(partial(_sample_values, share), shards))
    edges = link.submit(partial(_choose_edges, max_bins), samples)
    parts = link.map(partial(_bin_shard, n_jobs), shards, [edges] * len(shards))
    return SpreadBins(parts, link.total(_layout, _layout, parts))


def _sample_values(share: float, shard: Shard) -> Array:
    table = shard.table
    rows = shard.sample.rows
    size = min(int(len(rows) * share) + 1, len(rows))
    picks = np.random.default_rng(0).choice(len(rows), size, replace=False)
    values = np.empty((table.n_features, size))
    gather_columns(table.columns, rows[picks], values)
    return np.sort(values, axis=1)  # so that they are rows no more


def _join(*samples: Array) -> Array:
    return np.concatenate(samples, axis=1)


def _choose_edges(max_bins: int, samples: Array) -> tuple[Array, Array]:
    edges = np.full((len(samples), max_bins + 1), np.nan)
    is_mixed = np.ones(edges.shape, np.bool_)
    choose_edges(np.sort(samples, axis=1), bin_spacing(samples.shape[1]), edges, is_mixed)
    return edges, is_mixed


def _bin_shard(n_jobs: int | None, shard: Shard, edges: tuple[Array, Array]) -> Bins:
    with Workers(n_jobs) as workers:
        return bin_by_edges(shard.table, plain_edges(*edges), workers)


def _layout(*parts: Bins) -> Bins:
    no_codes = np.empty((0, 0), np.uint8)
    is_mixed = np.any([p.is_mixed for p in parts], axis=0)
    return parts[0]._replace(by_row=no_codes, by_column=no_codes, is_mixed=is_mixed)
