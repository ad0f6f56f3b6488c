"""Lay a partition's codes out for counting on the CPU; see `Codes`."""

from collections import deque
from dataclasses import dataclass
from math import prod

import numpy as np

from histree.backends.cpu.binning import bin_by_edges, bin_parts
from histree.boosting.features import Layout
from histree.data.table import Table
from histree.threads.workers import Workers
from histree_kernels.boosting import N_CODES
from histree_kernels.cpu.boost.histograms import bundle_codes
from histree_kernels.cpu.boost.rows import GROUP_BYTES, PANEL_GROUPS, Codes
from histree_kernels.cpu.columns import NO_PARTS
from histree_kernels.cpu.padding import aligned_empty
from histree_kernels.records import NO_BINS, Array

_BLOCK_ROWS = 2048
_CELL_COST = 0.5  # nanoseconds
# In a table of fewer rows, threads share most counts by groups. So each thread gets its own.
_SHARED_GROUP_ROWS = 1 << 17
_FEWEST_BUNDLES = 3  # in a group of that kind
_ROWS_PER_BIN = 4  # that a bundle needs, or reading its bins would cost more than counting saves
_OPEN_DIGITS = 64  # that a feature may join: one for each bit of an integer


@dataclass(order=True)
class _Digit:
    members: list[int]
    base: int


def encode(
    features: Table, layout: Layout, workers: Workers, n_threads: int, needs_parts: bool
) -> tuple[Codes, Array]:
    """Bin a table of features. Return its Codes, and which bins are mixed."""
    bins = bin_by_edges(features, layout.edges, workers)
    parts = (
        bin_parts(features.columns, bins, layout.edges.is_categorical, workers)
        if needs_parts
        else NO_PARTS
    )
    bins = bins._replace(by_row=NO_BINS.by_row)  # its memory is wanted for the bundles
    n_rows = features.n_rows
    highest_codes = bins.by_column.max(axis=1).astype(np.int64)
    most_bins = min(n_rows // _ROWS_PER_BIN, N_CODES)
    bundles = _bundles(_digits(bins.by_column, highest_codes.tolist(), most_bins), most_bins)
    n_groups = -(-len(bundles) // GROUP_BYTES)
    if n_rows < _SHARED_GROUP_ROWS:
        n_groups = max(
            min(n_groups + -n_groups % n_threads, len(bundles) // _FEWEST_BUNDLES), n_groups
        )
    first_bundles = np.arange(n_groups + 1) * len(bundles) // n_groups
    panel_groups = n_groups if n_groups <= 2 else PANEL_GROUPS  # no row may straddle two lines
    n_panels = -(-n_groups // panel_groups)
    digits = [digit for bundle in bundles for digit in bundle]
    codes = Codes(
        by_column=bins.by_column,
        by_row=aligned_empty((n_panels, n_rows, GROUP_BYTES * panel_groups), np.uint8),
        parts=parts,
        offsets=bins.offsets,
        first_bundles=first_bundles,
        first_digits=np.cumsum([0, *map(len, bundles)]),
        first_members=np.cumsum([0, *(len(digit.members) for digit in digits)]),
        members=np.array([feature for digit in digits for feature in digit.members]),
        highest_codes=highest_codes,
        bases=np.array([digit.base for digit in digits]),
        sizes=np.array([prod(digit.base for digit in bundle) for bundle in bundles]),
    )
    starts = range(0, n_rows, _BLOCK_ROWS)

    def fill(some: slice, workspace: Array) -> None:
        for start in starts[some]:
            bundle_codes(codes, start, min(start + _BLOCK_ROWS, n_rows), workspace)

    costs = np.full(len(starts), _CELL_COST * bins.by_column.size / len(starts))
    workers.run(fill, costs, lambda: np.empty(_BLOCK_ROWS, np.uint32))
    return codes, bins.is_mixed


def _digits(by_column: Array, highest_codes: list[int], most_bins: int) -> list[_Digit]:
    """Put each sparse feature into a recent digit that has room and none of its rows.

    This is LightGBM's exclusive feature bundling, but no conflict is allowed, so counts stay exact.
    """
    n_rows = by_column.shape[1]
    digits = []
    recent: list[tuple[int, _Digit]] = []  # each with its bit; the last to be joined comes last
    taken = np.zeros(n_rows, np.uint64)  # by row: the bits of the digits that are above 0
    for feature, (codes, highest) in enumerate(zip(by_column, highest_codes, strict=True)):
        if not 0 < 2 * highest < most_bins or 2 * np.count_nonzero(codes) > n_rows:
            digits.append(_Digit([feature], highest + 1))
            continue
        rows = np.flatnonzero(codes != 0)
        conflicts = int(np.bitwise_or.reduce(taken[rows]))
        for place in reversed(range(len(recent))):
            bit, digit = recent[place]
            if not conflicts & bit and digit.base + highest <= most_bins:
                del recent[place]
                break
        else:
            bit, digit = 1 << len(recent), _Digit([], 1)
            digits.append(digit)
            if len(recent) == _OPEN_DIGITS:
                bit, _ = recent.pop(0)
                taken &= ~np.uint64(bit)
        digit.members.append(feature)
        digit.base += highest
        taken[rows] |= np.uint64(bit)
        recent.append((bit, digit))
    return digits


def _bundles(digits: list[_Digit], most_bins: int) -> list[list[_Digit]]:
    """Start each bundle with the widest digit that is left, and fill it with the narrowest."""
    waiting = deque(sorted(digits, key=lambda digit: digit.base))
    bundles = []
    while waiting:
        bundles.append([waiting.pop()])
        size = bundles[-1][0].base
        while waiting and size * waiting[0].base <= max(most_bins, size):
            size *= waiting[0].base
            bundles[-1].append(waiting.popleft())
    return sorted(bundles)  # by their first features, which mixes wide and narrow ones in a group
