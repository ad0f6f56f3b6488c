"""Count a node's rows, and make its cumulative histogram.

The plain loop would add a gradient, a hessian and a count to each bin. Here it adds one word, and
the processor's carry tells when a bin has had its 256 rows. That bin is then *spilled* to wide
counters. It takes two thirds of the time of one vector addition to bins of 16 bytes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from histree_kernels.boosting import (
    COUNT_SHIFT,
    GRADIENT_SUM,
    GUARD_BITS,
    HESSIAN_SUM,
    N_CODES,
    POSITIVE_SUM,
    ROW_COUNT,
)
from histree_kernels.cpu.boost.gradients import gradient_field, hessian_field
from histree_kernels.cpu.boost.partition import list_rows
from histree_kernels.cpu.boost.rows import (
    GROUP_BYTES,
    LOOK_AHEAD,
    MOST_LISTED,
    PANEL_GROUPS,
    Codes,
    Rows,
    RowScratch,
)
from histree_kernels.cpu.jit import helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.intrinsics import (
    add_with_carry,
    copy_vector,
    prefetch,
    prefetch_address,
    stay_scalar,
)
from histree_kernels.cpu.jit.memory import load, store
from histree_kernels.records import Array, Float64Matrix, Int, Int64s, Uint32s

_FLUSH_ROWS = 1 << 15  # with 255 even bins, no count overflows within so many rows
_COPY_BYTES = MOST_LISTED * GROUP_BYTES  # of one group
_BUNDLE_BYTES = 8 * N_CODES


class _Pass(NamedTuple):
    """One group's count of some rows. All but the arrays and the sizes are addresses."""

    listed: Array  # the rows, as positions among the codes and the words
    words: Array
    codes: Int  # of the group, in row 0
    stride: Int  # from one row's codes to the next's
    bins: Int  # the group's packed ones
    # The first group of a panel copies the rows while it counts, so that the others read in order.
    n_copied: Int  # groups behind this one; -1 if it reads the copy itself
    copied_codes: Int
    copied_words: Int


@inline
def n_groups_of(codes: Codes) -> int:
    """Return the number of groups."""
    return len(codes.first_bundles) - 1


@helper
def _append_digit(digit: int, codes: Codes, start: int, bundled: Array) -> None:
    factor, n_earlier = codes.bases[digit], 0
    for member in range(codes.first_members[digit], codes.first_members[digit + 1]):
        feature = codes.members[member]
        own = codes.by_column[feature][start:]
        for i in range(len(bundled)):
            bundled[i] = bundled[i] * factor + own[i] + (n_earlier if own[i] else 0)
        factor = 1
        n_earlier += codes.highest_codes[feature]


@kernel
def bundle_codes(codes: Codes, start: int, stop: int, workspace: Uint32s) -> None:
    """Fill `by_row` for some rows, which must be no more than the workspace is long."""
    bundled = workspace[: stop - start]
    for group in range(n_groups_of(codes)):
        panel, offset = divmod(group * GROUP_BYTES, codes.by_row.shape[2])
        for bundle in range(codes.first_bundles[group], codes.first_bundles[group + 1]):
            for i in range(len(bundled)):
                bundled[i] = 0
            for digit in range(codes.first_digits[bundle], codes.first_digits[bundle + 1]):
                _append_digit(digit, codes, start, bundled)
            target = codes.by_row[panel][start:, offset + bundle - codes.first_bundles[group]]
            for i in range(len(bundled)):
                stay_scalar()
                target[i] = bundled[i]


@inline
def _add_row(width: Int, codes: Int, word: Int, bins: Int) -> Int:
    """Add a word to a bin of each bundle, and return how many counts overflowed."""
    n_carries = 0
    for j in range(width):
        address = bins + j * _BUNDLE_BYTES + 8 * np.int64(load(codes + j, np.uint8))
        n_carries = add_with_carry(address, word, n_carries)
    return n_carries


@inline
def _add_rows(width: Int, start: int, stop: int, own: _Pass) -> int:
    """Add listed rows until a count overflows, and return the position of that one, or `stop`.

    `width` must be a constant, so that the loop over the bundles is unrolled.
    """
    listed, words, stride, n_copied = own.listed, own.words, own.stride, own.n_copied
    if n_copied < 0:
        for i in range(start, stop):
            stay_scalar()
            word = load(own.copied_words + 8 * i, np.int64)
            if _add_row(width, own.copied_codes + i * GROUP_BYTES, word, own.bins):
                return i
        return stop
    for i in range(start, stop):
        stay_scalar()
        later = np.int64(listed[np.uintp(i + LOOK_AHEAD)])
        prefetch_address(own.codes + later * stride)
        prefetch(words, later)
        row = listed[np.uintp(i)]
        codes, word = own.codes + np.int64(row) * stride, words[row]
        store(own.copied_words + 8 * i, word)
        for j in range(1, PANEL_GROUPS):
            if j <= n_copied:
                copy = own.copied_codes + i * GROUP_BYTES
                copy_vector(codes + j * GROUP_BYTES, copy + j * _COPY_BYTES)
        if _add_row(width, codes, word, own.bins):
            return i
    return stop


def _for_widths_up_to(most: int) -> Callable[[Int, int, int, _Pass], int]:
    """Return a helper that holds a copy of `_add_rows` for each constant width."""
    constant = np.int64(most)
    narrower = _for_widths_up_to(most - 1) if most > 1 else _add_rows

    def add(width: Int, start: int, stop: int, own: _Pass) -> int:
        if width == constant or constant == 1:
            return _add_rows(constant, start, stop, own)
        return narrower(width, start, stop, own)

    add.__qualname__ = f"add_up_to_{most}"
    return helper(add) if most == GROUP_BYTES else inline(add)


_add_until_full = _for_widths_up_to(GROUP_BYTES)


@helper
def _move_out(packed: Array, gradient_bits: int, wide: Array) -> None:
    """Add packed bins to wide ones, and clear them."""
    gradients, hessians, counts = wide[GRADIENT_SUM], wide[HESSIAN_SUM], wide[ROW_COUNT]
    for code in range(len(packed)):
        word = packed[code]
        gradients[code] += gradient_field(word, gradient_bits)
        hessians[code] += hessian_field(word, gradient_bits)
        counts[code] += np.int64(np.uint64(word) >> np.uint64(COUNT_SHIFT))
        packed[code] = 0


@helper
def _count_group(n_listed: int, group: int, counter: int, own: _Pass, rows: Rows) -> None:
    first, stop = rows.codes.first_bundles[group], rows.codes.first_bundles[group + 1]
    packed, wide = rows.counters.packed[counter], rows.counters.wide[counter]
    gradient_bits = rows.setup[0].gradient_bits
    done = -1
    while True:
        done = _add_until_full(stop - first, done + 1, n_listed, own)
        if done == n_listed:
            return
        codes = own.codes + np.int64(own.listed[done]) * own.stride
        for j in range(stop - first):
            stay_scalar()
            bundle, code = np.uintp(first + j), load(codes + j, np.uint8)
            word = packed[bundle, code]
            if word >> COUNT_SHIFT == 0:
                wide[bundle, GRADIENT_SUM, code] += gradient_field(word, gradient_bits)
                wide[bundle, HESSIAN_SUM, code] += hessian_field(word, gradient_bits)
                wide[bundle, ROW_COUNT, code] += 1 << GUARD_BITS
                packed[bundle, code] = 0
                rows.counters.has_wide[counter, bundle] = True


@subroutine
def count_listed(
    n_listed: int,
    groups: tuple[int, int],
    counter: int,
    words: Int64s,
    rows: Rows,
    scratch: RowScratch,
) -> None:
    """Add the scratch's listed rows to a range of groups, in one set of Counters."""
    by_row = rows.codes.by_row
    stride = by_row.shape[2]
    copied_words = np.int64(scratch.words.ctypes.data)
    for group in range(groups[0], groups[1]):
        panel, offset = divmod(group * GROUP_BYTES, stride)
        bins = np.int64(rows.counters.packed[counter, rows.codes.first_bundles[group]].ctypes.data)
        copy = np.int64(scratch.codes.ctypes.data) + offset * MOST_LISTED
        n_copied = -1
        if offset == 0 or group == groups[0]:
            n_copied = min((stride - offset) // GROUP_BYTES, groups[1] - group) - 1
        codes = np.int64(by_row[panel].ctypes.data) + offset
        own = _Pass(scratch.listed, words, codes, stride, bins, n_copied, copy, copied_words)
        _count_group(n_listed, group, counter, own, rows)


@helper
def _flush(groups: tuple[int, int], counter: int, rows: Rows) -> None:
    """Empty the packed bins of some groups, which costs less than spilling each when it is full."""
    packed, wide = rows.counters.packed[counter], rows.counters.wide[counter]
    bundles = rows.codes.first_bundles
    for bundle in range(bundles[groups[0]], bundles[groups[1]]):
        _move_out(packed[bundle], rows.setup[0].gradient_bits, wide[bundle])
        rows.counters.has_wide[counter, bundle] = True


@subroutine
def count_shard(
    position: int, shard: int, groups: tuple[int, int], thread: int, rows: Rows, scratch: RowScratch
) -> None:
    """Count what one shard has of a node, over a range of groups, into a thread's Counters."""
    start, stop = rows.ranges[shard, position, 0], rows.ranges[shard, position, 1]
    n_sets = len(rows.words)
    while start < stop:
        n_listed, start = list_rows(start, stop, rows, scratch)
        n_packed = scratch.n_packed[0] + n_listed
        scratch.n_packed[0] = n_packed if n_packed < _FLUSH_ROWS else 0
        for which in range(n_sets):
            counter = n_sets * thread + which
            count_listed(n_listed, groups, counter, rows.words[which], rows, scratch)
            if n_packed >= _FLUSH_ROWS:
                _flush(groups, counter, rows)


@helper
def _collect(bundle: int, first: int, stop: int, rows: Rows, sums: Array) -> None:
    """Move a bundle's bins to `sums`, from one set of Counters of some threads."""
    size = rows.codes.sizes[bundle]
    counters = rows.counters
    for channel in range(3):
        total = sums[channel]
        for code in range(size):
            total[code] = 0
    for counter in range(first, stop, len(rows.words)):
        _move_out(counters.packed[counter, bundle][:size], rows.setup[0].gradient_bits, sums)
        if counters.has_wide[counter, bundle]:
            counters.has_wide[counter, bundle] = False
            for channel in range(3):
                wide, total = counters.wide[counter, bundle, channel], sums[channel]
                for code in range(size):
                    total[code] += wide[code]
                    wide[code] = 0


@inline
def _fold(sums: Array, start: int, span: int) -> int:
    """Return the sum of `span` bins, and add them to the first ones, which drops their digit."""
    total = 0
    own = sums[start:]
    for i in range(span):
        total += own[i]
    for i in range(span):
        sums[i] += own[i]
    return total


@helper
def _accumulate(bundle: int, sums: Array, codes: Codes, cumulative: Array) -> None:
    """Fill one channel of the cumulative histogram for each feature of a bundle.

    It goes down from the node's total, because exclusive features have no bins for their code 0.
    """
    span, total = codes.sizes[bundle], 0
    for i in range(span):
        total += sums[i]
    for digit in range(codes.first_digits[bundle], codes.first_digits[bundle + 1]):
        span //= codes.bases[digit]
        n_earlier = 0
        for member in range(codes.first_members[digit], codes.first_members[digit + 1]):
            feature = codes.members[member]
            highest, first = codes.highest_codes[feature], codes.offsets[feature]
            for place in range(first + highest, codes.offsets[feature + 1]):
                stay_scalar()
                cumulative[np.uintp(place)] = total
            below = total
            if span == 1:
                for code in range(highest, 0, -1):
                    below -= sums[np.uintp(n_earlier + code)]
                    cumulative[np.uintp(first + code - 1)] = below
            else:
                for code in range(highest, 0, -1):
                    below -= _fold(sums, (n_earlier + code) * span, span)
                    cumulative[np.uintp(first + code - 1)] = below
            n_earlier += highest


@subroutine
def merge_bundle(
    bundle: int, threads: tuple[int, int], rows: Rows, histogram: Float64Matrix, scratch: RowScratch
) -> None:
    """Fill a bundle's part of a cumulative histogram, and clear some threads' Counters."""
    sums = scratch.sums
    gradients, counts = sums[GRADIENT_SUM], sums[ROW_COUNT]
    gradient_bits = rows.setup[0].gradient_bits
    n_sets = len(rows.words)
    for which in range(n_sets):
        _collect(bundle, n_sets * threads[0] + which, n_sets * threads[1], rows, sums)
        for code in range(rows.codes.sizes[bundle]):
            gradients[code] -= counts[code] << (gradient_bits - 1)
        if which == 1:
            _accumulate(bundle, gradients, rows.codes, histogram[POSITIVE_SUM])
            continue
        for channel in range(3):
            _accumulate(bundle, sums[channel], rows.codes, histogram[channel])


@kernel
def count_node(position: int, rows: Rows, histogram: Float64Matrix, workspace: RowScratch) -> None:
    """Fill a node's cumulative histogram, on one thread."""
    for shard in range(len(rows.ranges)):
        count_shard(position, shard, (0, n_groups_of(rows.codes)), 0, rows, workspace)
    for bundle in range(len(rows.codes.sizes)):
        merge_bundle(bundle, (0, 1), rows, histogram, workspace)
