"""Count the histograms of the pool, and derive a node's from its parent's by subtraction."""

import numpy as np

from histree_kernels.cpu.histograms.count import FEATURE_STRIDE, CountWorkspace, count_group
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
    keeps = job.is_shared or sign < 0
    for code in range(len(pooled) // n_channels):
        for channel in range(n_channels):
            stay_scalar()
            source = np.uintp(code * scratch.bin_stride + channel * scratch.channel_stride)
            target = code * n_channels + channel
            amount = sign * counted[source]
            if job.is_shared:
                address = np.int64(pooled[target:].ctypes.data)
                atomic_add(address, pooled.dtype.type(amount))
            else:
                pooled[np.uintp(target)] = amount + (pooled[np.uintp(target)] if keeps else 0)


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
        count_group(node, job.start, job.stop, group, np.int64(0), sample, bins, params, workspace)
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
