"""Count a partition's part of some histograms, on its worker's own device."""

import numpy as np

from histree.backends.cpu import histograms as on_cpu
from histree.backends.cuda.dataset import with_sample
from histree.backends.cuda.histograms import count_own_rows
from histree.backends.primitives import jobs_for
from histree.cluster.binning import BinnedShard
from histree.cluster.shard import Entries, Shard, sample_of, with_sizes
from histree.cluster.value_sums import narrowed
from histree.cluster.workers import WorkerResources
from histree.dispatch.devices import Device
from histree.growing.algorithms.base import Algorithm
from histree.growing.task import Task
from histree.training.local import LocalTrainer
from histree_kernels.cuda.memory import download, upload
from histree_kernels.cuda.records import Batch
from histree_kernels.records import Array, SplitParams, bin_layout


def count_part(
    nodes: Array,
    members: list[Array],
    params: SplitParams,
    algorithm: Algorithm,
    resources: WorkerResources,
    shard: Shard,
    entries: Entries,
    binned: BinnedShard,
) -> Array:
    """Return a histogram for each node's scale, of the entries of some ids."""
    bins = binned.bins
    sample = sample_of(np.concatenate(members), shard, entries)
    sizes = np.array([entries.sizes[ids].sum() for ids in members])
    nodes = with_sizes(nodes, sizes)
    n_channels, counter = bin_layout(params)
    shape = len(nodes), len(bins.edges), n_channels

    def count(device: Device) -> Array:
        if device.gpu is None:
            histograms = np.zeros(shape, counter)
            jobs = jobs_for(nodes)[sizes > 0]
            on_cpu.count(jobs, nodes, sample, bins, params, histograms, device.workers)
            return histograms
        data = with_sample(binned.gpu_codes.on(device.gpu, bins), sample)
        batch = Batch(upload(nodes), data.n_features)
        return download(count_own_rows(nodes, batch, data, params, len(bins.edges)).histograms)

    if not sizes.any():
        return np.zeros(shape, np.int8)
    # The codes stay where they are first counted, so the device must suit the whole tree.
    task = Task(shard.table, shard.sample, params, algorithm=algorithm)
    with LocalTrainer(task, resources.own()) as trainer:
        return narrowed(trainer.run(count))


def add_counts(*parts: Array) -> Array:
    """Add narrowed counters."""
    total = np.zeros(parts[0].shape, np.int64)
    for part in parts:
        total += part
    return narrowed(total)
