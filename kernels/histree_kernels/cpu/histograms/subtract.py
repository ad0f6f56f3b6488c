"""Count the histograms that are kept, and derive a node's from its parent's by subtraction."""

import numpy as np

from histree_kernels.cpu.histograms.count import CountWorkspace, count_group, counted
from histree_kernels.cpu.jit.compilation import helper, kernel
from histree_kernels.cpu.jit.intrinsics import atomic_add, stay_scalar
from histree_kernels.records import (
    Array,
    Bins,
    Record,
    Sample,
    SplitParams,
)


@helper
def _deliver(job: Record, counts: Array, sign: int, histogram: Array) -> None:
    keeps = job.is_shared or sign < 0
    for code in range(len(counts)):
        for channel in range(counts.shape[1]):
            stay_scalar()
            amount = sign * counts[code, channel]
            if job.is_shared:
                atomic_add(histogram, code * counts.shape[1] + channel, amount)
            else:
                histogram[code, channel] = amount + (histogram[code, channel] if keeps else 0)


@kernel
def count_histograms(
    jobs: Array,
    nodes: Array,
    sample: Sample,
    bins: Bins,
    params: SplitParams,
    histograms: Array,
    features: Array,
    workspace: CountWorkspace,
) -> None:
    """Run COUNT_JOBs on `histograms`, which is (slots, bins, channels).

    `features` numbers them all. A histogram that shared jobs add to must start at zero.
    """
    for job in jobs:
        group, entries = features[job.first_feature : job.stop_feature], (job.start, job.stop)
        count_group(nodes[job.node], entries, group, np.int64(0), sample, bins, params, workspace)
        for j in range(len(group)):
            first, last = bins.offsets[group[j]], bins.offsets[group[j] + 1]
            counts = counted(j, last - first, sample, workspace)
            if job.add_to >= 0:
                _deliver(job, counts, 1, histograms[job.add_to][first:last])
            if job.take_from >= 0:
                _deliver(job, counts, -1, histograms[job.take_from][first:last])
