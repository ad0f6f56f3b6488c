"""Count a range of entries over a group of features, in scratch that stays in the cache.

Each class has a plane of counters, so that all of a row's additions fall in one.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.amounts import BLOCK_ROWS, amount_space, stage_amounts
from histree_kernels.cpu.compilation import helper, inline, spliced
from histree_kernels.cpu.intrinsics import add_vector, prefetch
from histree_kernels.records import Array, Bins, Record, Rules, Sample, bin_bytes, bin_layout

GROUP_BYTES, MOST_FEATURES = 768 << 10, 64
_STRIDE = (
    272  # bins from one feature to the next; with 256, their first bins would evict each other
)
_LOOK_AHEAD = 16  # rows


class CountSpace(NamedTuple):
    """One thread's scratch arrays."""

    counters: Array  # (channels, features x _STRIDE), or the transpose of that for regression
    amounts: Array


def group_size(n_features: int, rules: Rules) -> int:
    """Return how many features one pass over the rows counts."""
    most = min(max(GROUP_BYTES // (_STRIDE * bin_bytes(rules)), 1), MOST_FEATURES)
    return -(-n_features // -(-n_features // most))


def count_space(n_features: int, rules: Rules) -> CountSpace:
    """Allocate a CountSpace from the start of a cache line, so that no bin straddles two."""
    (n_channels, counter), n_bins = bin_layout(rules), (n_features | 1) * _STRIDE
    buffer = np.empty(n_bins * bin_bytes(rules) + 64, np.uint8)
    counters = buffer[-buffer.ctypes.data % 64 :][: len(buffer) - 64].view(counter)
    shape = (n_channels, n_bins) if rules.n_classes else (n_bins, n_channels)
    return CountSpace(counters.reshape(shape), amount_space())


@spliced
def counted(place: int, n_bins: int, sample: Sample, space: CountSpace) -> Array:
    """Return the (bins, channels) histogram at a place in the group."""
    first = place * _STRIDE
    if len(sample.labels):
        return space.counters[:, first : first + n_bins].T
    return space.counters[first : first + n_bins]


@spliced
def _codes_of(i: int, rows: Array, features: Array, by_row: Array) -> Array:
    """Return a row's codes, and start to load those of a later one."""
    later = np.int64(rows[np.uintp(min(i + _LOOK_AHEAD, len(rows) - 1))]) * by_row.shape[1]
    prefetch(by_row, later + features[0])
    prefetch(by_row, later + features[np.uintp(len(features) - 1)])
    return by_row[rows[i]]


@inline
def _add(plane: Array, codes: Array, features: Array, is_run: bool, amount: int) -> None:
    if is_run:
        run = codes[features[0] :]
        for j in range(len(features)):
            plane[np.uintp(j * _STRIDE + run[j])] += amount
    else:
        for j in range(len(features)):
            plane[np.uintp(j * _STRIDE + codes[features[j]])] += amount


@helper
def _count_labels(
    rows: Array, n_rows: int, features: Array, by_row: Array, first: int, space: CountSpace
) -> None:
    counters, weights, labels = space.counters, space.amounts[0], space.amounts[1]
    is_run = features[-1] - features[0] == len(features) - 1
    for i in range(n_rows):
        codes, plane = _codes_of(i, rows, features, by_row), counters[np.uintp(labels[i])]
        _add(plane[np.uintp(first) :], codes, features, is_run, weights[i])


@helper
def _count_targets(
    rows: Array, n_rows: int, features: Array, by_row: Array, first: int, space: CountSpace
) -> None:
    counters, amounts = space.counters[first:], space.amounts
    for i in range(n_rows):
        codes = _codes_of(i, rows, features, by_row)
        added = (amounts[1, i], 1, amounts[0, i], amounts[2, i])
        for j in range(len(features)):
            add_vector(counters, (j * _STRIDE + codes[features[j]]) * 4, added)


@helper
def count_group(
    node: Record,
    entries: tuple[int, int],
    features: Array,
    place: int,
    sample: Sample,
    bins: Bins,
    rules: Rules,
    space: CountSpace,
) -> None:
    """Count a range of entries, with the scale of `node`, over rising features from `place` on.

    If the Rules are unweighted but the Sample is not, a row counts as many times as its weight.
    """
    counters, first = space.counters, place * _STRIDE
    for j in range(len(features)):
        start, n_bins = (
            first + j * _STRIDE,
            bins.offsets[features[j] + 1] - bins.offsets[features[j]],
        )
        if rules.n_classes:
            for channel in range(len(counters)):
                plane = counters[channel][start:]
                for code in range(n_bins):
                    plane[code] = 0
        else:
            for code in range(n_bins):
                for channel in range(4):
                    counters[np.uintp(start + code), channel] = 0
    for start in range(entries[0], entries[1], BLOCK_ROWS):
        rows = sample.rows[start : entries[1]]
        n_rows = min(BLOCK_ROWS, len(rows))
        stage_amounts(node, start, n_rows, sample, space.amounts)
        if rules.n_classes == 0:
            _count_targets(rows, n_rows, features, bins.by_row, first, space)
            continue
        _count_labels(rows, n_rows, features, bins.by_row, first, space)
        if rules.is_weighted:  # the rows themselves go in one more plane
            for i in range(n_rows):
                space.amounts[0, i], space.amounts[1, i] = 1, rules.n_classes
            _count_labels(rows, n_rows, features, bins.by_row, first, space)
