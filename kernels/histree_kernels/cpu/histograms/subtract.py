"""Count the histograms of the pool, and derive a node's from its parent's by subtraction."""

import numpy as np

from histree_kernels.cpu.histograms.count import (
    FEATURE_STRIDE,
    CountWorkspace,
    clear_bins,
    count_group,
)
from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.jit.memory import atomic_add
from histree_kernels.records import (
    Array,
    Bins,
    CountJobs,
    Nodes,
    Record,
    Sample,
    SplitParams,
    Uint32s,
)


@helper
def _transfer(
    job: Record, sign: int, counted: Array, scratch: Counters, pooled: Array, n_channels: int
) -> None:
    """Add one feature's counted bins, times a sign, to its `pooled` counters."""
    n_bins = len(pooled) // n_channels
    for channel in range(n_channels):
        source, target = counted[channel * scratch.channel_stride :], pooled[channel:]
        if job.is_shared:
            for code in range(n_bins):
                amount = pooled.dtype.type(sign * source[np.uintp(code * scratch.bin_stride)])
                atomic_add(np.int64(target[code * n_channels :].ctypes.data), amount)
            continue
        keeps = sign < 0  # a slot that is added to still holds some other node's counts
        for code in range(n_bins):
            stay_scalar()
            place = np.uintp(code * n_channels)
            amount = sign * source[np.uintp(code * scratch.bin_stride)]
            target[place] = amount + keeps * target[place]


@kernel
def count_histograms(
    jobs: CountJobs,
    nodes: Nodes,
    sample: Sample,
    bins: Bins,
    params: SplitParams,
    pool: Counters,
    features: Uint32s,
    workspace: CountWorkspace,
) -> None:
    """Run COUNT_JOBs on `pool`, which is (slots, bins, channels).

    `features` numbers them all. A histogram that shared jobs add to must start at zero.
    """
    scratch = workspace.counters
    n_channels = pool.bin_stride
    for job in jobs:
        group = features[job.first_feature : job.stop_feature]
        node = nodes[job.node]
        count_group(node, job.start, job.stop, group, 0, sample, bins, params, workspace)
        for slot, sign in (job.add_to, 1), (job.take_from, -1):
            if slot < 0:
                continue
            for j in range(len(group)):
                counted = j * FEATURE_STRIDE * scratch.bin_stride
                start = (slot * bins.offsets[-1] + bins.offsets[group[j]]) * n_channels
                stop = (slot * bins.offsets[-1] + bins.offsets[group[j] + 1]) * n_channels
                if params.is_weighted or params.criterion.is_regression:
                    _transfer(
                        job,
                        sign,
                        scratch.wide[counted:],
                        scratch,
                        pool.wide[start:stop],
                        n_channels,
                    )
                else:
                    _transfer(
                        job,
                        sign,
                        scratch.narrow[counted:],
                        scratch,
                        pool.narrow[start:stop],
                        n_channels,
                    )
        for j in range(len(group)):
            clear_bins(j, bins.offsets[group[j] + 1] - bins.offsets[group[j]], params, scratch)
