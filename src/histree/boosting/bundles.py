"""Lay a partition's codes out for counting on the CPU; see `Codes`."""

from collections import deque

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
    radixes = bins.by_column.max(axis=1).astype(np.int64) + 1
    bundles = _bundles(radixes.tolist(), min(n_rows // _ROWS_PER_BIN, N_CODES))
    n_groups = -(-len(bundles) // GROUP_BYTES)
    if n_rows < _SHARED_GROUP_ROWS:
        n_groups = max(
            min(n_groups + -n_groups % n_threads, len(bundles) // _FEWEST_BUNDLES), n_groups
        )
    first_bundles = np.arange(n_groups + 1) * len(bundles) // n_groups
    panel_groups = n_groups if n_groups <= 2 else PANEL_GROUPS  # no row may straddle two lines
    n_panels = -(-n_groups // panel_groups)
    first_members = np.cumsum([0, *map(len, bundles)])
    members = np.concatenate(bundles)
    codes = Codes(
        by_column=bins.by_column,
        by_row=aligned_empty((n_panels, n_rows, GROUP_BYTES * panel_groups), np.uint8),
        parts=parts,
        offsets=bins.offsets,
        first_bundles=first_bundles,
        first_members=first_members,
        members=members,
        radixes=radixes,
        sizes=np.multiply.reduceat(radixes[members], first_members[:-1]),
    )
    starts = range(0, n_rows, _BLOCK_ROWS)

    def fill(some: slice, workspace: Array) -> None:
        for start in starts[some]:
            bundle_codes(codes, start, min(start + _BLOCK_ROWS, n_rows), workspace)

    costs = np.full(len(starts), _CELL_COST * n_rows * len(radixes) / len(starts))
    workers.run(fill, costs, lambda: np.empty(_BLOCK_ROWS, np.uint32))
    return codes, bins.is_mixed


def _bundles(radixes: list[int], most_bins: int) -> list[list[int]]:
    """Start each bundle with the widest feature that is left, and fill it with the narrowest."""
    waiting = deque(sorted(range(len(radixes)), key=radixes.__getitem__))
    bundles = []
    while waiting:
        bundles.append([waiting.pop()])
        size = radixes[bundles[-1][0]]
        while waiting and size * radixes[waiting[0]] <= max(most_bins, size):
            size *= radixes[waiting[0]]
            bundles[-1].append(waiting.popleft())
    return sorted(bundles)  # by their first features, which mixes wide and narrow ones in a group
