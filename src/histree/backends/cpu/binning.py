"""Bin a table."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.backends.edges import bin_spacing, lay_out_bins, pick_entries
from histree.data.table import Table
from histree_kernels.cpu.binning.edges import choose_edges
from histree_kernels.cpu.binning.encode import (
    TILE_ROWS,
    BinningWorkspace,
    bin_block,
    binning_workspace,
)
from histree_kernels.cpu.binning.lookup import FINEST, OCTAVES, BinLookup, build_lookup
from histree_kernels.cpu.columns import UINT8, gather_columns
from histree_kernels.records import Array, Bins

_BLOCK_ROWS = 16 * TILE_ROWS
_BLOCK_FEATURES = 64  # a cache line of codes
_SNAPPING_ROWS = 1 << 16
_SAMPLE_COST = 20.0
_LOOKUP_COST = 4000.0
_CELL_COST = 1.0  # nanoseconds for one row of one feature


def bin_table(
    table: Table, rows: Array, max_bins: int, workers: Workers, may_snap: bool = False
) -> Bins:
    """Bin every row, with edges that suit `rows`.

    `may_snap` lets edges move onto the lookup grid. That bins faster but differs from CUDA's
    edges, so only the exact search, whose trees do not depend on the edges, may use it.
    """
    edges, is_mixed = _choose_edges(table, rows[pick_entries(len(rows))], max_bins, workers)
    return bin_by_edges(table, edges, is_mixed, workers, may_snap)


def bin_by_edges(
    table: Table, edges: Array, is_mixed: Array, workers: Workers, may_snap: bool = False
) -> Bins:
    """Bin every row by each feature's row of lower edges, which ends with one or more NaN."""
    n_rows = table.n_rows
    n_features = table.n_features
    precision = min(max(n_rows.bit_length() - 9, 0), FINEST)  # a fine table must repay its making
    is_snapped = is_mixed.all(axis=1) & (may_snap and n_rows >= _SNAPPING_ROWS)
    is_snapped &= table.columns["value_type"] != UINT8
    first_bins = np.empty((n_features, 2 * OCTAVES << precision), np.uint8)
    lookup = BinLookup(
        np.empty(n_features), np.empty(n_features), is_snapped, first_bins, precision
    )
    edges = np.array(edges, order="C")
    workers.run(
        lambda part, _: build_lookup(part.start, edges[part], lookup),
        _LOOKUP_COST * (1 + 20 * is_snapped),
        lambda: None,
    )
    is_used, offsets = lay_out_bins(edges)
    bins = Bins(
        by_row=np.empty((n_rows, n_features), np.uint8),
        by_column=np.empty((n_features, n_rows), np.uint8),
        offsets=offsets,
        edges=edges[is_used],
        is_mixed=is_mixed[is_used],
    )
    _encode(table, bins, lookup, workers)
    return bins


def _choose_edges(
    table: Table, rows: Array, max_bins: int, workers: Workers
) -> tuple[Array, Array]:
    spacing = bin_spacing(len(rows))
    edges = np.full((table.n_features, max_bins + 1), np.nan)
    is_mixed = np.ones(edges.shape, np.bool_)

    def choose(part: slice, _: None) -> None:
        samples = np.empty((part.stop - part.start, len(rows)))
        gather_columns(table.columns[part], rows, samples)
        samples.sort(axis=1)
        choose_edges(samples, spacing, edges[part], is_mixed[part])

    workers.run(choose, np.full(table.n_features, _SAMPLE_COST * len(rows)), lambda: None)
    return edges, is_mixed


def _encode(table: Table, bins: Bins, lookup: BinLookup, workers: Workers) -> None:
    n_rows = table.n_rows
    n_features = table.n_features
    blocks = [
        ((row, min(row + _BLOCK_ROWS, n_rows)), (first, min(first + _BLOCK_FEATURES, n_features)))
        for row in range(0, n_rows, _BLOCK_ROWS)
        for first in range(0, n_features, _BLOCK_FEATURES)
    ]

    def encode(part: slice, workspace: BinningWorkspace) -> None:
        for rows, features in blocks[part]:
            bin_block(table.columns, bins, lookup, rows, features, workspace)

    costs = np.full(len(blocks), _CELL_COST * n_rows * n_features / len(blocks))
    workers.run(encode, costs, lambda: binning_workspace(_BLOCK_FEATURES))
