"""Choose the features that boosting searches, and their bins. Every device gets the same.

A column is one feature, unless it has more categories than a byte can tell apart. Then its most
frequent ones are dealt to several *slices*, each a feature with one more bin for all the others.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from histree.backends.cpu.binning import Edges
from histree.backends.edges import bin_spacing
from histree.boosting.partitions import Partition, Partitions, pick_evenly
from histree.cluster.rows import by
from histree.data.arrays import beside, look_up, to_host
from histree.data.table import Table
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.boosting import N_CODES, TRAINING
from histree_kernels.cpu.binning.edges import choose_edges
from histree_kernels.cpu.boost.subsets import MIN_SUPPORT
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.records import BEST, Array

SAMPLE_ROWS = 200_000  # from which the edges are chosen, as in scikit-learn
SLICE_SIZE = N_CODES - 2  # categories. The next code is for the others, and the last stays empty
# A slice costs as much time as a column. Beyond the usual number, more are made only until their
# categories hold most of the rows.
_USUAL_SLICES, _MOST_SLICES = 8, 64
_COVERED_SHARE = 0.9
_SAMPLED_COLUMNS = 16  # at a time
_GATHERED_ROWS = 4096  # that a thread copies at a time
_VALUE_COST = 20.0  # nanoseconds


class Layout(NamedTuple):
    """The features of a fit."""

    owners: Array  # by feature: its column
    # By feature, for a slice: the category of each code. The column's number of categories stands
    # for the missing values.
    slices: dict[int, Array]
    n_categories: Array  # by column, with 0 for one that gets thresholds
    edges: Edges  # by feature

    def features_of(self, table: Table) -> Table:
        """Return the table of the features, where that of the columns is."""
        if not self.slices:
            return table
        blocks = []
        for feature, owner in enumerate(self.owners.tolist()):
            column = table.column(owner)
            if feature in self.slices:
                n_categories = int(self.n_categories[owner])
                if feature == 0 or self.owners[feature - 1] != owner:
                    positions = _category_positions(column, n_categories)
                codes = np.full(n_categories + 1, len(self.slices[feature]), np.uint8)
                codes[self.slices[feature]] = np.arange(len(self.slices[feature]))
                column = look_up(codes, positions)
            blocks.append(column[:, None])
        return Table(blocks)


def _category_positions(column: Any, n_categories: int) -> Any:
    values = column.astype(np.float32)  # which holds every position, and NaN
    return np.where(np.isnan(values), n_categories, values).astype(np.intp)


def lay_out_features(rows: Partitions, task: Task, n_jobs: int | None) -> Layout:
    """Choose the features and their edges from the training rows."""
    n_columns = task.table.n_features
    n_categories = np.zeros(n_columns, np.int64) if task.n_categories is None else task.n_categories
    slices_of = {
        column: _slices(rows, column, int(n_categories[column]))
        for column in np.flatnonzero(n_categories >= N_CODES).tolist()
    }
    owners = np.repeat(np.arange(n_columns), [len(slices_of.get(c, "1")) for c in range(n_columns)])
    firsts = np.searchsorted(owners, np.arange(n_columns))
    slices = {int(firsts[c]) + i: own for c in slices_of for i, own in enumerate(slices_of[c])}

    n_codes = n_categories[owners]
    n_codes[list(slices)] = [len(own) + 1 for own in slices.values()]
    lower = np.where(np.arange(N_CODES) < n_codes[:, None], np.arange(N_CODES), np.nan)
    is_exact = task.params.splitter == BEST
    is_mixed = np.full(lower.shape, not is_exact)  # if presumed, binning need not check it
    mapper = rows.mapper
    picks = mapper.map(
        partial(_pick_rows, SAMPLE_ROWS, rows.first_ranks, rows.n_training), rows.parts
    )
    numeric = np.flatnonzero(n_categories == 0)
    for start in range(0, len(numeric), _SAMPLED_COLUMNS):
        columns = numeric[start : start + _SAMPLED_COLUMNS]
        samples = mapper.merged(
            _join, mapper.map(partial(_sample, columns, n_jobs), rows.parts, picks)
        )
        choose = partial(_choose_edges, task.max_bins, is_exact, n_jobs)
        (lower[firsts[columns], : task.max_bins + 1],) = mapper.gather(
            [mapper.submit(choose, samples)]
        )
    return Layout(
        owners,
        slices,
        n_categories,
        Edges(lower, is_mixed, np.zeros(len(owners), np.bool_), n_codes > 0),
    )


def _slices(rows: Partitions, column: int, n_categories: int) -> list[Array]:
    """Return the categories of each slice. One that is too rare to be split off gets no bin."""
    sizes = rows.total(partial(_count_categories, column, n_categories), by(np.add))
    by_size = np.argsort(-sizes, kind="stable")
    n_covering = np.searchsorted(np.cumsum(sizes[by_size]), _COVERED_SHARE * sizes.sum()) + 1
    n_slices = np.clip(-(-n_covering // SLICE_SIZE), _USUAL_SLICES, _MOST_SLICES)
    kept = by_size[: n_slices * SLICE_SIZE]
    kept = kept[sizes[kept] >= MIN_SUPPORT]
    return np.array_split(kept, max(-(-len(kept) // SLICE_SIZE), 1))


def _count_categories(column: int, n_categories: int, part: Partition) -> Array:
    positions = _category_positions(to_host(part.table.column(column)), n_categories)
    return np.bincount(positions[part.roles == TRAINING], minlength=n_categories + 1)


def _pick_rows(
    n_picks: int, first_ranks: dict[int, int], n_training: int, part: Partition
) -> Array:
    rows = np.flatnonzero(part.roles == TRAINING)
    picks = pick_evenly(n_training, n_picks, 0, first_ranks[part.first_row], len(rows))
    return rows[picks].astype(np.uint32)


def _sample(columns: Array, n_jobs: int | None, part: Partition, rows: Array) -> Array:
    table = part.table
    if table.is_on_device:
        there = beside(rows, table.blocks[0])
        return to_host(np.stack([table.column(c)[there].astype(np.float64) for c in columns])) + 0.0
    values = np.empty((len(columns), len(rows)))
    sampled, starts = table.columns[columns], range(0, len(rows), _GATHERED_ROWS)

    def gather(some: slice, _: None) -> None:
        for start in starts[some]:
            own = values[:, start : start + _GATHERED_ROWS]
            gathered = np.empty(own.shape)
            gather_columns(sampled, rows[start : start + _GATHERED_ROWS], gathered)
            own[:] = gathered

    # Threads share out the rows, since neighbouring columns often lie in one cache line.
    costs = np.full(len(starts), _VALUE_COST / 4 * len(columns) * min(len(rows), _GATHERED_ROWS))
    with Workers(n_jobs) as workers:
        workers.run(gather, costs, lambda: None)
    return values


def _join(*samples: Array) -> Array:
    return np.concatenate(samples, axis=1)


def _choose_edges(max_bins: int, is_exact: bool, n_jobs: int | None, samples: Array) -> Array:
    """Return lower edges: of even bins or, for the exact search, of those that bound it best."""
    n_picks = samples.shape[1]
    spacing = bin_spacing(n_picks) if is_exact else np.linspace(0.0, 1.0, n_picks + 1)
    edges = np.full((len(samples), max_bins + 1), np.nan)

    def choose(some: slice, _: None) -> None:
        ordered = np.sort(samples[some], axis=1)
        choose_edges(ordered, spacing, edges[some], np.ones(edges[some].shape, np.bool_))
        if not is_exact:
            for values, own in zip(ordered, edges[some], strict=True):
                _move_to_midpoints(values, own)

    with Workers(n_jobs) as workers:
        workers.run(choose, np.full(len(samples), _VALUE_COST * n_picks), lambda: None)
    return edges


def _move_to_midpoints(values: Array, edges: Array) -> None:
    """Let each bin begin just above the midpoint of the sampled values around its edge."""
    inner = edges[1 : np.count_nonzero(edges == edges)]
    above = np.searchsorted(values, inner)
    low, high = values[above - 1], values[above]
    with np.errstate(invalid="ignore", over="ignore", under="ignore"):
        middle = low / 2 + high / 2
        inner[:] = np.nextafter(np.where((low <= middle) & (middle < high), middle, low), np.inf)
