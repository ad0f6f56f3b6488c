"""The *groups* of a node: the bins or categories of one feature that hold some of its rows."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.jit import by_reference, helper, inline, specialised
from histree_kernels.cpu.jit.intrinsics import stay_scalar, trailing_zeros
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SUM,
    BIN_WEIGHT,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Int,
    Int64Matrix,
    Int64s,
    SplitParams,
    Uint32s,
    n_channels,
)

MOST_BINS = 256  # of a feature, with the one for missing values


@by_reference
class Groups(NamedTuple):
    """One thread's scratch arrays."""

    codes: Int64s  # of each group: its bin, or its category. That of the missing is the highest
    sums: Int64Matrix  # of each group
    in_order: Uint32s  # 0, 1, 2 and so on
    left: Int64s  # the sums of the side in hand
    total: Int64s  # the sums of all groups


def groups_workspace(n_groups: int, params: SplitParams) -> Groups:
    """Allocate Groups, with one to spare for loops that write ahead."""
    left, total = padded_zeros((2, n_channels(params)), np.int64)
    return Groups(
        codes=np.empty(n_groups + 1, np.int64),
        sums=np.empty((n_groups + 1, n_channels(params)), np.int64),
        in_order=np.arange(max(n_groups + 1, MOST_BINS), dtype=np.uint32),
        left=left,
        total=total,
    )


@inline
def _list_filled(
    counters: Array, layout: Counters, n_read: Int, codes: Array, groups: Groups
) -> int:
    """Fill `groups.codes` with the codes that have a count in one of the first `n_read` channels.

    They are marked in a word first, since a store whose place depends on a load holds up the next.
    """
    bin_stride = layout.bin_stride
    channel_stride = layout.channel_stride
    listed = groups.codes
    n_groups = 0
    for start in range(0, len(codes), 64):
        own = codes[start : start + 64]
        filled = np.uint64(0)
        for i in range(len(own)):
            stay_scalar()
            counts = 0
            for k in range(n_read):
                counts |= counters[np.uintp(own[np.uintp(i)] * bin_stride + k * channel_stride)]
            filled |= np.uint64(counts != 0) << np.uint64(i)
        while filled:
            listed[np.uintp(n_groups)] = own[np.uintp(trailing_zeros(filled))]
            filled = filled & (filled - np.uint64(1))
            n_groups += 1
    return n_groups


@inline
def _read_classes(
    counters: Array,
    layout: Counters,
    codes: Array,
    n_classes: Int,
    n_of_first: Int,
    has_rows: bool,
    clears: bool,
    groups: Groups,
) -> int:
    """The first output has `n_of_first` classes, which hold all the weight."""
    n_groups = _list_filled(counters, layout, n_of_first, codes, groups)
    bin_stride = layout.bin_stride
    channel_stride = layout.channel_stride
    listed = groups.codes
    all_sums = groups.sums
    for g in range(n_groups):
        stay_scalar()
        sums = all_sums[np.uintp(g)]
        place = listed[np.uintp(g)] * bin_stride
        weight = 0
        for k in range(n_classes):
            sums[MOMENTS + k] = of_class = counters[np.uintp(place)]
            if clears:
                counters[np.uintp(place)] = 0
            weight += of_class if k < n_of_first else 0
            place += channel_stride
        sums[WEIGHT] = sums[ROWS] = weight
        if has_rows:
            sums[ROWS] = counters[np.uintp(place)]
            if clears:
                counters[np.uintp(place)] = 0
    return n_groups


@inline
def _collect_classes(
    counters: Counters, first: int, codes: Array, clears: bool, params: SplitParams, groups: Groups
) -> int:
    start = first * counters.bin_stride
    n_classes = params.n_classes
    n_of_first = n_classes // params.n_outputs if params.n_outputs > 1 else n_classes
    if params.is_weighted:
        return _read_classes(
            counters.wide[start:], counters, codes, n_classes, n_of_first, True, clears, groups
        )
    narrow = counters.narrow[start:]
    if n_classes == 2:  # a constant unrolls the inner loop
        return _read_classes(
            narrow, counters, codes, np.int64(2), np.int64(2), False, clears, groups
        )
    return _read_classes(narrow, counters, codes, n_classes, n_of_first, False, clears, groups)


@inline
def _collect_targets(
    counters: Counters, first: int, codes: Array, clears: bool, params: SplitParams, groups: Groups
) -> int:
    width = counters.bin_stride
    wide = counters.wide[first * width :]
    n_groups = _list_filled(wide[BIN_ROWS:], counters, np.int64(1), codes, groups)
    listed = groups.codes
    all_sums = groups.sums
    for g in range(n_groups):
        stay_scalar()
        sums = all_sums[np.uintp(g)]
        own = wide[width * listed[np.uintp(g)] :]
        sums[ROWS], sums[WEIGHT], sums[MOMENTS] = own[BIN_ROWS], own[BIN_WEIGHT], own[BIN_SUM]
        if clears:
            for channel in range(4):
                own[channel] = 0
        for output in range(1, params.n_outputs):
            stay_scalar()
            sums[MOMENTS + output] = own[BIN_SUM + output]
            if clears:
                own[BIN_SUM + output] = 0
    return n_groups


# Make groups of those among some rising `codes` that have rows, and return their number. The
# feature's bins are those from `first` on. If `clears` is true, they are left as zeros.
collect_groups = specialised(
    lambda criterion: _collect_targets if criterion.is_regression else _collect_classes
)


@helper
def add_up_groups(n_groups: int, groups: Groups) -> None:
    """Fill `groups.total`."""
    for k in range(len(groups.total)):
        total = 0
        for g in range(n_groups):
            stay_scalar()
            total += groups.sums[g, k]
        groups.total[k] = total
