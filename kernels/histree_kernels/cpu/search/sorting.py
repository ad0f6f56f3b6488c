"""Sort values with their ids: scatter them into many buckets, then finish by insertion."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.bits import as_ordered, bit_length, from_ordered
from histree_kernels.cpu.jit import by_reference, helper, subroutine
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import Array, Float64s, Int, Int64Matrix, Uint32s

SHORT = 20  # a run that insertion sorts faster than another scatter
MAX_BUCKETS = 1 << 14


@by_reference
class SortWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # a copy of the run in hand
    ids: Uint32s  # of that copy
    buckets: Uint32s  # of each value
    cursors: Uint32s  # of each bucket
    pending: Int64Matrix  # (start, stop) of runs that are still long


def sort_workspace(n_values: int) -> SortWorkspace:
    """Allocate a SortWorkspace."""
    return SortWorkspace(
        np.empty(n_values),
        np.empty(n_values, np.uint32),
        np.empty(n_values, np.uint32),
        np.empty(min(2 * n_values, MAX_BUCKETS) + 1, np.uint32),
        padded_zeros((n_values // SHORT + 1, 2), np.int64),
    )


@helper
def _assign_buckets(values: Array, by_value: bool, buckets: Array) -> Int:
    """Return the number of buckets, or 0 if all values are equal."""
    first = last = as_ordered(values[0])
    for i in range(len(values)):
        first, last = min(first, as_ordered(values[i])), max(last, as_ordered(values[i]))
    if first == last:
        return 0
    n_buckets = min(2 * len(values), MAX_BUCKETS)
    low = from_ordered(first)
    scale = (n_buckets - 1) / (from_ordered(last) - low)
    if by_value and 0.0 < scale < np.inf:
        for i in range(len(values)):
            buckets[i] = np.int32((values[i] - low) * scale)
        return n_buckets
    # Buckets of equal width in the bits cope with any distribution within a few rounds.
    width = np.uint64(last) - np.uint64(first)
    shift = np.uint64(max(bit_length(float(width)) - bit_length(n_buckets) + 1, 0))
    for i in range(len(values)):
        buckets[i] = (np.uint64(as_ordered(values[i])) - np.uint64(first)) >> shift
    return np.int64(width >> shift) + 1


@subroutine
def sort_by_value(values: Float64s, ids: Uint32s, workspace: SortWorkspace) -> None:
    """Sort in place. There must be no NaN and no -0.0."""
    pending = workspace.pending
    cursors = workspace.cursors
    buckets = workspace.buckets
    pending[0, 0] = 0
    pending[0, 1] = len(values)
    n_pending = int(len(values) > SHORT)
    is_first_round = True
    while n_pending:
        n_pending -= 1
        start, stop = pending[n_pending, 0], pending[n_pending, 1]
        run, run_ids = values[start:stop], ids[start:stop]
        n_buckets = _assign_buckets(run, is_first_round, buckets)
        is_first_round = False
        if n_buckets == 0:
            continue
        for bucket in range(n_buckets):
            cursors[bucket] = 0
        for i in range(len(run)):
            cursors[buckets[i]] += 1
            workspace.values[i], workspace.ids[i] = run[i], run_ids[i]
        filled = 0
        for bucket in range(n_buckets):
            size = cursors[bucket]
            cursors[bucket] = filled
            if size > SHORT:
                pending[n_pending, 0] = start + filled
                pending[n_pending, 1] = start + filled + size
                n_pending += 1
            filled += size
        for i in range(len(run)):
            place = cursors[buckets[i]]
            cursors[buckets[i]] = place + 1
            run[place], run_ids[place] = workspace.values[i], workspace.ids[i]

    for i in range(1, len(values)):
        value = values[np.uintp(i)]
        if value < values[np.uintp(i - 1)]:
            moving = ids[np.uintp(i)]
            j = i
            while j > 0 and value < values[np.uintp(j - 1)]:
                values[np.uintp(j)] = values[np.uintp(j - 1)]
                ids[np.uintp(j)] = ids[np.uintp(j - 1)]
                j -= 1
            values[np.uintp(j)] = value
            ids[np.uintp(j)] = moving
