"""Draw each tree's rows for a forest, as whole-number weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import pdtr

from histree.dispatch.devices import sample_on_host
from histree.growing.task import Task
from histree_kernels.cpu.grow.draws import draw_counts
from histree_kernels.records import Array, Sample

MAX_RATE = 100


class Bootstrap(NamedTuple):
    """The trees of a forest, and how each draws its rows."""

    seeds: Sequence[int]  # a seed for each tree
    rate: float | None = None  # how often a row is drawn on average; None to take each once
    balances: bool = False  # whether each draw is weighed so that its classes are even


def _most_draws(rate: float) -> int:
    """Return a count that no row exceeds: the chance of more is below what a hash can tell."""
    return int(3 * rate) + 39


def bootstrap_counts(seed: int, rows: Array, rate: float, first_row: int = 0) -> Array:
    """Return a Poisson count for each row, which depends on no other row."""
    limits = (pdtr(np.arange(_most_draws(rate) + 1), rate) * 2.0**62).astype(np.int64)
    limits[-1] = np.iinfo(np.int64).max
    counts = np.empty(len(rows), np.uint16)
    draw_counts(np.uint64(seed), rows, first_row, limits, counts)
    return counts


def row_hashes(seed: int, rows: Array, first_row: int = 0) -> Array:
    """Return a different random number for each row. A draw of no rows takes the lowest instead."""
    odd = np.uint64(0x9E3779B97F4A7C15)
    return (((rows.astype(np.uint64) + np.uint64(first_row + 1)) * odd) ^ np.uint64(seed)) * odd


def drawn_sample(sample: Sample, counts: Array, class_totals: Array | None) -> Sample:
    """Weigh the entries by their counts, and balance the classes if their totals are given."""
    drawn = np.flatnonzero(counts > 0)
    rows = sample.rows.take(drawn)
    weights = counts.take(drawn).astype(np.float64)
    if class_totals is not None:
        mean_total = class_totals.sum() / np.count_nonzero(class_totals)
        weights *= mean_total / class_totals[sample.labels[rows]]
    if len(sample.weights):
        weights *= sample.weights.take(drawn)
    return sample._replace(rows=rows, weights=weights)


class ForestTasks(Sequence[Task]):
    """The task of each tree, made on the host when it is asked for."""

    def __init__(self, base: Task, bootstrap: Bootstrap) -> None:
        sample = sample_on_host(base)
        self._base = base._replace(sample=sample, bin_rows=sample.rows)
        self._bootstrap = bootstrap

    def __len__(self) -> int:
        return len(self._bootstrap.seeds)

    def __getitem__(self, index: Any) -> Any:
        task = self._base._replace(seed=self._bootstrap.seeds[index])
        if self._bootstrap.rate is None:
            return task
        rows = task.sample.rows
        counts = bootstrap_counts(task.seed, rows, self._bootstrap.rate)
        if not counts.any():  # no tree can grow from nothing
            counts[row_hashes(task.seed, rows).argmin()] = 1
        totals = np.bincount(task.sample.labels[rows], counts) if self._bootstrap.balances else None
        sample = drawn_sample(task.sample, counts, totals)
        # Fractional rows have weights from the start, so their trees are never marked.
        are_counts = totals is None and len(task.sample.weights) == 0
        params = task.params._replace(
            is_weighted=True,
            has_small_counts=are_counts and _most_draws(self._bootstrap.rate) < 256,
        )
        return task._replace(sample=sample, params=params)
