"""Bin a table."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree.data.table import Table
from histree_kernels.cpu.binning import (
    OCTAVES,
    TILE_ROWS,
    BinningSpace,
    Guides,
    bin_block,
    build_guides,
)
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.cpu.edges import choose_edges
from histree_kernels.records import Array, Bins

_GOLDEN_RATIO = 0.6180339887498949
_BLOCK_ROWS = 16 * TILE_ROWS
_BLOCK_FEATURES = 64  # a cache line of codes
_SAMPLE_COST, _CELL_COST = 20.0, 2.0  # nanoseconds


def bin_table(table: Table, rows: Array, max_bins: int, workers: Workers) -> Bins:
    """Bin every row, with edges that suit `rows`."""
    edges, is_mixed = _choose_edges(table, _spread_sample(rows), max_bins, workers)
    return bin_by_edges(table, edges, is_mixed, workers)


def bin_by_edges(table: Table, edges: Array, is_mixed: Array, workers: Workers) -> Bins:
    """Bin every row by each feature's row of lower edges, which ends with one or more NaN."""
    n_bins = np.count_nonzero(~np.isnan(edges), axis=1)
    is_used = np.arange(edges.shape[1]) <= n_bins[:, None]
    bins = Bins(
        by_row=np.empty((table.n_rows, table.n_features), np.uint8),
        by_column=np.empty((table.n_features, table.n_rows), np.uint8),
        offsets=np.concatenate([[0], np.cumsum(n_bins + 1)]),
        edges=edges[is_used],
        is_mixed=is_mixed[is_used],
    )
    _encode(table, bins, workers)
    return bins


def _spread_sample(rows: Array) -> Array:
    """Take a row from each of many equal stretches, at offsets that follow no period."""
    size = min(max(len(rows) // 16, 1024), 16384)
    if len(rows) <= size:
        return rows
    turns = np.arange(size)
    return rows[((turns + turns * _GOLDEN_RATIO % 1) * (len(rows) / size)).astype(np.int64)]


def _choose_edges(
    table: Table, rows: Array, max_bins: int, workers: Workers
) -> tuple[Array, Array]:
    # Bounds are loosest near a feature's ends, so bins are narrower there.
    position = np.linspace(0.0, 1.0, len(rows) + 1)
    spacing = (np.sqrt(position) - np.sqrt(1.0 - position) + 1.0) / 2
    edges = np.full((table.n_features, max_bins + 1), np.nan)
    is_mixed = np.ones(edges.shape, np.bool_)

    def choose(part: slice, _: None) -> None:
        samples = np.empty((part.stop - part.start, len(rows)))
        gather_columns(table.columns[part], rows, samples)
        samples.sort(axis=1)
        choose_edges(samples, spacing, edges[part], is_mixed[part])

    workers.run(choose, np.full(table.n_features, _SAMPLE_COST * len(rows)), lambda: None)
    return edges, is_mixed


def _encode(table: Table, bins: Bins, workers: Workers) -> None:
    n_rows, n_features = table.n_rows, table.n_features
    precision = min(max(n_rows.bit_length() - 9, 0), 8)  # a finer guide must repay its making
    first_bins = np.empty((n_features, 2 * OCTAVES << precision), np.uint8)
    guides = Guides(np.empty(n_features), np.empty(n_features), first_bins, precision)
    build_guides(bins, guides)
    blocks = [
        ((row, min(row + _BLOCK_ROWS, n_rows)), (first, min(first + _BLOCK_FEATURES, n_features)))
        for row in range(0, n_rows, _BLOCK_ROWS)
        for first in range(0, n_features, _BLOCK_FEATURES)
    ]

    def encode(part: slice, space: BinningSpace) -> None:
        for rows, features in blocks[part]:
            bin_block(table.columns, bins, guides, rows, features, space)

    costs = np.full(len(blocks), _CELL_COST * n_rows * n_features / len(blocks))
    workers.run(
        encode, costs, lambda: BinningSpace(np.empty(TILE_ROWS), np.empty(TILE_ROWS, np.uint32))
    )
