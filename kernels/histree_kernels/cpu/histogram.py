"""Count the histograms that are kept, and derive a node's from its parent's by subtraction."""

import numpy as np

from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.counting import CountSpace, count_group, counted
from histree_kernels.cpu.intrinsics import atomic_add, stay_scalar
from histree_kernels.records import (
    BIN_ROWS,
    BIN_WEIGHT,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Bins,
    Record,
    Rules,
    Sample,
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
    rules: Rules,
    histograms: Array,
    features: Array,
    space: CountSpace,
) -> None:
    """Run COUNT_JOBs on `histograms`, which is (slots, bins, channels).

    `features` numbers them all. A histogram that shared jobs add to must start at zero.
    """
    for job in jobs:
        group, entries = features[job.first_feature : job.stop_feature], (job.start, job.stop)
        count_group(nodes[job.node], entries, group, np.int64(0), sample, bins, rules, space)
        for j in range(len(group)):
            first, last = bins.offsets[group[j]], bins.offsets[group[j] + 1]
            counts = counted(j, last - first, sample, space)
            if job.add_to >= 0:
                _deliver(job, counts, 1, histograms[job.add_to][first:last])
            if job.take_from >= 0:
                _deliver(job, counts, -1, histograms[job.take_from][first:last])


@inline
def bin_size(histogram: Array, code: int, rules: Rules) -> tuple[int, int]:
    """Return the rows and the weight in a bin of one feature's (bins, channels) histogram."""
    counters = histogram[np.uintp(code)]
    if rules.n_classes == 0:
        return counters[BIN_ROWS], counters[BIN_WEIGHT]
    weight = 0
    for k in range(rules.n_classes):
        stay_scalar()
        weight += counters[k]
    return (counters[np.uintp(rules.n_classes)] if rules.is_weighted else weight), weight


@helper
def add_bin(sums: Array, histogram: Array, code: int, rules: Rules) -> None:
    """Add a bin to a sums vector."""
    rows, weight = bin_size(histogram, code, rules)
    sums[ROWS] += rows
    sums[WEIGHT] += weight
    for k in range(len(sums) - MOMENTS):
        stay_scalar()
        sums[MOMENTS + k] += histogram[code, k]


@inline
def clear(sums: Array) -> None:
    """Empty a sums vector."""
    for k in range(len(sums)):
        stay_scalar()
        sums[k] = 0


@helper
def sum_bins(total: Array, histogram: Array, rules: Rules) -> None:
    """Total one feature's histogram, which gives the node's sums."""
    clear(total)
    for code in range(len(histogram)):
        add_bin(total, histogram, code, rules)
