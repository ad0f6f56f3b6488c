"""Count a partition's part of some histograms, on its worker's own device."""

import numpy as np

from histree.backends.cpu import histograms as on_cpu
from histree.backends.cuda import histograms as on_cuda
from histree.backends.cuda.dataset import with_sample
from histree.cluster.shard import Entries, Shard, sample_of, with_sizes
from histree.cluster.value_sums import narrowed
from histree.dispatch.devices import Device
from histree.growing.task import Task
from histree.training.local import LocalTrainer
from histree.training.trainer import Resources
from histree_kernels.cuda import launcher
from histree_kernels.cuda.records import Dataset
from histree_kernels.records import COUNT_JOB, Array, Bins, SplitParams, bin_layout


def count_part(
    nodes: Array,
    members: list[Array],
    params: SplitParams,
    resources: Resources,
    shard: Shard,
    entries: Entries,
    bins: Bins,
) -> Array:
    """Return a histogram for each node's scale, of the entries of some ids."""
    sample = sample_of(np.concatenate(members), shard, entries)
    sizes = np.array([entries.sizes[ids].sum() for ids in members])
    jobs = with_sizes(np.zeros(len(nodes), COUNT_JOB), sizes)
    jobs["node"] = jobs["add_to"] = np.arange(len(nodes))
    jobs["take_from"] = -1
    jobs = jobs[sizes > 0]
    n_channels, counter = bin_layout(params)
    shape = len(nodes), len(bins.edges), n_channels

    def count(device: Device) -> Array:
        if device.gpu is None:
            histograms = np.zeros(shape, counter)
            on_cpu.count(jobs, nodes, sample, bins, params, histograms, device.workers)
            return histograms
        codes = launcher.upload(bins.by_row.ravel())
        offsets = launcher.upload(bins.offsets)
        data = with_sample(Dataset(None, len(bins.by_column), codes, offsets), sample)
        on_gpu = launcher.zeros(int(np.prod(shape)), counter).reshape(shape)
        groups = on_cuda.feature_groups(bins.offsets, params)
        on_cuda.count(jobs, launcher.upload(nodes), data, params, groups, on_gpu)
        return launcher.download(on_gpu)

    if len(jobs) == 0:
        return np.zeros(shape, np.int8)
    stump = Task(shard.table, sample, params._replace(max_depth=1))  # costs as much as the count
    with LocalTrainer(stump, resources) as trainer:
        return narrowed(trainer.run(count))


def add_counts(*parts: Array) -> Array:
    """Add narrowed counters."""
    total = np.zeros(parts[0].shape, np.int64)
    for part in parts:
        total += part
    return narrowed(total)
