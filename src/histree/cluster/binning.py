"""Bin every partition by the same edges."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from histree.backends.cpu.binning import bin_by_edges, plain_edges
from histree.backends.cuda.dataset import dataset_of_codes
from histree.backends.edges import affordable_bins, bin_spacing, pick_entries
from histree.cluster.equal_bins import find_spread_edges
from histree.cluster.link import Future, Link
from histree.cluster.shard import Shard
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.binning.edges import choose_edges
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.cuda.memory import upload
from histree_kernels.cuda.records import Dataset
from histree_kernels.cuda.runtime import cupy
from histree_kernels.records import Array, Bins


class GpuCodes:
    """A partition's codes on its worker's GPU, for as long as Dask keeps the partition's bins."""

    def __init__(self) -> None:
        self._by_gpu: dict[int, Dataset] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return GpuCodes, ()  # if Dask moves the bins, their new worker uploads them again

    def on(self, gpu: int, bins: Bins) -> Dataset:
        """Return the codes on the current GPU, which has this number."""
        if gpu not in self._by_gpu:
            data = dataset_of_codes(upload(bins.by_row), bins.offsets)
            cupy().cuda.runtime.deviceSynchronize()  # other threads may use other streams
            self._by_gpu[gpu] = data
        return self._by_gpu[gpu]


class BinnedShard(NamedTuple):
    """The bins of one partition."""

    bins: Bins
    gpu_codes: GpuCodes


class SpreadBins(NamedTuple):
    """The bins of each partition, and what they have in common."""

    parts: list[Future]  # a BinnedShard for each Shard
    layout: Bins  # with no codes; a bin is mixed if it is in any partition


def bin_shards(link: Link, shards: list[Future], task: Task, n_jobs: int | None) -> SpreadBins:
    """Bin by exact edges of equal weight, or by some from a sample of each partition."""
    if task.algorithm.n_equal_bins:
        edges = link.submit(partial(_given_edges, find_spread_edges(link, shards, task)))
    else:
        share = len(pick_entries(task.n_entries)) / task.n_entries
        samples = link.merged(_join, link.map(partial(_sample_values, share), shards))
        edges = link.submit(partial(_choose_edges, affordable_bins(task)), samples)
    parts = link.map(partial(_bin_shard, n_jobs), shards, [edges] * len(shards))
    return SpreadBins(parts, link.total(_own_layout, _layout, parts))


def _given_edges(lower: Array) -> tuple[Array, Array]:
    return lower, np.ones(lower.shape, np.bool_)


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


def _bin_shard(n_jobs: int | None, shard: Shard, edges: tuple[Array, Array]) -> BinnedShard:
    with Workers(n_jobs) as workers:
        return BinnedShard(bin_by_edges(shard.table, plain_edges(*edges), workers), GpuCodes())


def _own_layout(part: BinnedShard) -> Bins:
    return _layout(part.bins)


def _layout(*parts: Bins) -> Bins:
    no_codes = np.empty((0, 0), np.uint8)
    is_mixed = np.any([p.is_mixed for p in parts], axis=0)
    return parts[0]._replace(by_row=no_codes, by_column=no_codes, is_mixed=is_mixed)
