"""Count histograms over bin codes, and derive a node's from its parent's by subtraction."""

import numpy as np

from histree_kernels.cpu.amounts import BLOCK_ROWS, stage_amounts
from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.intrinsics import add_vector, atomic_add, prefetch, stay_scalar
from histree_kernels.cpu.quantise import entry_weight
from histree_kernels.records import (
    BIN_ROWS,
    BIN_WEIGHT,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Bins,
    Int,
    Record,
    Rules,
    Sample,
)

LOOK_AHEAD = 16  # rows


@inline
def _row_of(job: Record, entry: int, sample: Sample, by_row: Array) -> Int:
    """Return an entry's row, and start to load what a later one needs."""
    later = np.int64(sample.rows[np.uintp(min(entry + LOOK_AHEAD, job.stop - 1))])
    prefetch(by_row, later * by_row.shape[1] + job.first_feature)
    prefetch(by_row, later * by_row.shape[1] + job.stop_feature - 1)
    if len(sample.labels):
        prefetch(sample.labels, later)
    return sample.rows[np.uintp(entry)]


@helper
def _count_labels(
    job: Record, sample: Sample, by_row: Array, starts: Array, width: int, counts: Array
) -> None:
    for entry in range(job.start, job.stop):
        row = _row_of(job, entry, sample, by_row)
        codes = by_row[row][np.uintp(job.first_feature) :]
        of_class = counts[sample.labels[row] :]
        for j in range(len(starts)):
            of_class[np.uintp(starts[j] + codes[j] * width)] += 1


@helper
def _count_weighted_labels(
    job: Record,
    node: Record,
    sample: Sample,
    by_row: Array,
    starts: Array,
    width: int,
    counts: Array,
) -> None:
    for entry in range(job.start, job.stop):
        row = _row_of(job, entry, sample, by_row)
        codes = by_row[row][np.uintp(job.first_feature) :]
        label = sample.labels[row]
        weight = entry_weight(node, sample, entry)
        for j in range(len(starts)):
            first = starts[j] + codes[j] * width
            counts[np.uintp(first + label)] += weight
            counts[np.uintp(first + width - 1)] += 1


@helper
def _count_targets(
    job: Record,
    node: Record,
    sample: Sample,
    by_row: Array,
    starts: Array,
    counts: Array,
    amounts: Array,
) -> None:
    for start in range(job.start, job.stop, BLOCK_ROWS):
        n_rows = min(BLOCK_ROWS, job.stop - start)
        stage_amounts(node, start, n_rows, sample, amounts)
        for i in range(n_rows):
            codes = by_row[_row_of(job, start + i, sample, by_row)][np.uintp(job.first_feature) :]
            added = (amounts[1, i], 1, amounts[0, i], amounts[2, i])
            for j in range(len(starts)):
                add_vector(counts, starts[j] + codes[j] * 4, added)


@helper
def _deliver(job: Record, counts: Array, histograms: Array, first: int) -> None:
    if job.add_to >= 0:
        histogram = histograms[job.add_to][first:]
        if job.is_shared:
            for i in range(len(counts)):
                atomic_add(histogram, i, counts[i])
        else:
            for i in range(len(counts)):
                histogram[i] = counts[i]
    if job.take_from >= 0:
        histogram = histograms[job.take_from][first:]
        if job.is_shared:
            for i in range(len(counts)):
                atomic_add(histogram, i, -counts[i])
        else:
            for i in range(len(counts)):
                histogram[i] -= counts[i]


@kernel
def count_histograms(
    jobs: Array,
    nodes: Array,
    sample: Sample,
    bins: Bins,
    histograms: Array,
    starts_space: Array,
    counts_space: Array,
    amounts: Array,
) -> None:
    """Run COUNT_JOBs on `histograms`, which is (slots, bins x channels).

    Each is counted in `counts_space`, which stays in the cache. A histogram that shared jobs add
    to must start at zero.
    """
    width = histograms.shape[1] // bins.offsets[-1]
    for job in jobs:
        first_bin = bins.offsets[job.first_feature]
        starts = starts_space[: job.stop_feature - job.first_feature]
        for j in range(len(starts)):
            starts[j] = (bins.offsets[job.first_feature + j] - first_bin) * width
        counts = counts_space[: (bins.offsets[job.stop_feature] - first_bin) * width]
        for i in range(len(counts)):
            counts[i] = 0
        if len(sample.targets):
            _count_targets(job, nodes[job.node], sample, bins.by_row, starts, counts, amounts)
        elif len(sample.weights):
            _count_weighted_labels(job, nodes[job.node], sample, bins.by_row, starts, width, counts)
        else:
            _count_labels(job, sample, bins.by_row, starts, width, counts)
        _deliver(job, counts, histograms, first_bin * width)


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
