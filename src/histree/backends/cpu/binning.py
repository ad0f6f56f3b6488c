"""Bin a table."""

from typing import NamedTuple

import numpy as np

from histree.backends.edges import bin_spacing, lay_out_bins, pick_entries
from histree.backends.equal_bins import find_edges
from histree.data.table import Table
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.binning.distinct import (
    DistinctWorkspace,
    distinct_workspace,
    list_distinct,
)
from histree_kernels.cpu.binning.edges import choose_edges
from histree_kernels.cpu.binning.encode import (
    TILE_ROWS,
    BinningWorkspace,
    bin_block,
    binning_workspace,
)
from histree_kernels.cpu.binning.lookup import FINEST, OCTAVES, BinLookup, build_lookup
from histree_kernels.cpu.binning.parts import PART_BITS, find_parts, part_scales, rank_end_bin
from histree_kernels.cpu.columns import UINT8, gather_columns
from histree_kernels.cpu.padding import aligned_empty
from histree_kernels.records import Array, Bins, SplitParams, n_moments

_BLOCK_ROWS = 16 * TILE_ROWS
_BLOCK_FEATURES = 64  # a cache line of codes
_SNAPPING_ROWS = 1 << 16
_FEW_BINS = 32  # with more, vectorised bounds beat scoring each edge, unless a score is cheap
_SAMPLE_COST = 20.0
_LOOKUP_COST = 4000.0
PART_COST = 2.5
_END_COST = 0.5
_CELL_COST = 1.0  # nanoseconds for one row of one feature


class Edges(NamedTuple):
    """What is known of each feature's bins before the rows are encoded."""

    lower: Array  # (features, the most bins + 1): the lower edges, and then one or more NaN
    is_mixed: Array  # the same shape: whether a bin is known to hold a value other than its edge
    is_complete: Array  # by feature: whether it is known to have no value but its edges
    is_categorical: Array  # by feature


def bin_table(
    table: Table,
    rows: Array,
    max_bins: int,
    workers: Workers,
    is_exact: bool = False,
    n_categories: Array | None = None,
) -> Bins:
    """Bin every row, with edges that suit `rows`.

    `is_exact` says that the trees will not depend on the edges. Those may then differ from CUDA's:
    they move onto the lookup grid, which bins faster, and rare values get their own.
    """
    edges = plain_edges(*_choose_edges(table, rows[pick_entries(len(rows))], max_bins, workers))
    if n_categories is not None:
        _bin_categories(edges, n_categories)
    if is_exact:
        _add_rare_values(table, edges, workers)
    return bin_by_edges(table, edges, workers, may_snap=is_exact)


def bin_equally(task: Task, workers: Workers) -> Bins:
    """Bin every row, with edges that part the weight of a task's rows equally."""
    edges = given_edges(find_edges(task, task.table, workers))
    if task.n_categories is not None:
        edges.is_categorical[:] = task.n_categories > 0
    return bin_by_edges(task.table, edges, workers)


def given_edges(lower: Array) -> Edges:
    """Return Edges of which nothing is known, so that any bin may be mixed."""
    return plain_edges(lower, np.ones(lower.shape, np.bool_))


def plain_edges(lower: Array, is_mixed: Array) -> Edges:
    """Return the Edges of numeric features, which may have values that are not among them."""
    return Edges(lower, is_mixed, *np.zeros((2, len(lower)), np.bool_))


def discrete_features(bins: Bins, n_categories: Array, params: SplitParams) -> Array:
    """Mark the features whose bins are each one value, and are best searched with no bounds."""
    n_bins = np.diff(bins.offsets) - 1
    is_cheap = n_bins <= _FEW_BINS
    is_cheap |= n_moments(params) <= 2 and not params.criterion.takes_logarithms
    return ~_has_mixed_bins(bins) & (is_cheap | (n_categories > 0))


def cut_features(bins: Bins, n_categories: Array) -> Array:
    """List the numeric features that have a bin of more than one value."""
    return np.flatnonzero(_has_mixed_bins(bins) & (n_categories == 0)).astype(np.uint32)


def _has_mixed_bins(bins: Bins) -> Array:
    is_mixed = bins.is_mixed.copy()
    is_mixed[bins.offsets[1:] - 1] = False  # the bins of missing values
    return np.logical_or.reduceat(is_mixed, bins.offsets[:-1])


def bin_parts(columns: Array, bins: Bins, n_categories: Array, workers: Workers) -> Array:
    """Return the `parts` of a Dataset."""
    n_rows, n_features = bins.by_row.shape
    parts = np.zeros(((n_features + 1) // 2, n_rows), np.uint8)
    features = cut_features(bins, n_categories)
    shared = columns, bins, part_scales(bins)
    # Two features that share a column must not be in different jobs.
    groups = np.split(features, np.flatnonzero(np.diff(features // _BLOCK_FEATURES)) + 1)
    jobs = [(group, start) for start in range(0, n_rows, _BLOCK_ROWS) for group in groups]

    def find(part: slice, workspace: BinningWorkspace) -> None:
        for group, start in jobs[part]:
            find_parts(*shared, group, (start, min(start + _BLOCK_ROWS, n_rows)), parts, workspace)

    costs = np.full(len(jobs), PART_COST * n_rows * len(features) / len(jobs))
    workers.run(find, costs, lambda: binning_workspace(0))

    def rank_ends(part: slice, _: None) -> None:
        for feature in features[(features // 2 >= part.start) & (features // 2 < part.stop)]:
            _rank_end_bins(columns, bins, int(feature), parts[feature // 2])

    workers.run(rank_ends, np.full(len(parts), _END_COST * n_rows), lambda: None)
    return parts


def _rank_end_bins(columns: Array, bins: Bins, feature: int, parts: Array) -> None:
    first, stop = bins.offsets[feature : feature + 2].tolist()
    last_code = stop - first - 2
    for code in {0, last_code}:
        if bins.is_mixed[first + code]:
            rows = np.flatnonzero(bins.by_column[feature] == code).astype(np.uint32)
            values = np.empty((1, len(rows)))
            gather_columns(columns[feature : feature + 1], rows, values)
            parts[rows] |= rank_end_bin(values[0], code == last_code) << PART_BITS * (feature % 2)


def bin_by_edges(table: Table, given: Edges, workers: Workers, may_snap: bool = False) -> Bins:
    """Bin every row."""
    n_rows = table.n_rows
    n_features = table.n_features
    is_mixed = given.is_mixed
    precision = min(max(n_rows.bit_length() - 9, 0), FINEST)  # a fine table must repay its making
    is_snapped = is_mixed.all(axis=1) & (may_snap and n_rows >= _SNAPPING_ROWS)
    is_snapped &= (table.columns["value_type"] != UINT8) & ~given.is_categorical
    lookup = BinLookup(
        middles=np.empty(n_features),
        scales=np.empty(n_features),
        is_snapped=is_snapped,
        is_complete=given.is_complete,
        is_categorical=given.is_categorical,
        first_bins=np.empty((n_features, 2 * OCTAVES << precision), np.uint8),
        precision=precision,
    )
    edges = np.array(given.lower, order="C")
    workers.run(
        lambda part, _: build_lookup(part.start, edges[part], lookup),
        _LOOKUP_COST * (1 + 20 * is_snapped),
        lambda: None,
    )
    is_used, offsets = lay_out_bins(edges)
    bins = Bins(
        by_row=np.empty((n_rows, n_features), np.uint8),
        by_column=aligned_empty((n_features, n_rows), np.uint8),  # kernels compare whole lines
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


def _bin_categories(edges: Edges, n_categories: Array) -> None:
    """Give each category a bin or, if there are too many, give them all one."""
    features = np.flatnonzero(n_categories)
    places = np.arange(edges.lower.shape[1])
    is_narrow = n_categories[features, None] < len(places)
    is_used = places < np.where(is_narrow, n_categories[features, None], 1)
    edges.lower[features] = np.where(is_used, places, np.nan)
    edges.is_mixed[features] = ~is_narrow
    edges.is_categorical[features] = True


def _add_rare_values(table: Table, edges: Edges, workers: Workers) -> None:
    """Read all rows of the features that have bins to spare, and seem to have unseen values."""
    width = edges.lower.shape[1]
    has_room = np.isnan(edges.lower[:, -2]) & ~edges.is_categorical
    has_room &= table.columns["value_type"] != UINT8
    features = np.flatnonzero(has_room & (edges.is_mixed & ~np.isnan(edges.lower)).any(axis=1))
    if len(features) == 0:
        return
    columns = table.columns[features]
    starts = range(0, table.n_rows, _BLOCK_ROWS)
    listed = np.full((len(starts), len(features), width), np.nan)

    def find(part: slice, workspace: DistinctWorkspace) -> None:
        for start, own in zip(starts[part], listed[part], strict=True):
            list_distinct(columns, (start, min(start + _BLOCK_ROWS, table.n_rows)), own, workspace)

    costs = np.full(len(starts), _CELL_COST * table.n_rows * len(features) / len(starts))
    workers.run(find, costs, distinct_workspace)
    values = np.sort(listed.transpose(1, 0, 2).reshape(len(features), -1), axis=1)
    values[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    values = np.sort(values, axis=1)[:, :width]
    fits = np.isnan(values[:, -1])
    edges.lower[features[fits]] = values[fits]
    edges.is_mixed[features[fits]] = False
    edges.is_complete[features[fits]] = True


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
