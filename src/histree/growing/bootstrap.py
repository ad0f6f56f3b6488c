"""Draw each tree's rows for a forest, as whole-number weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import pdtr

from histree.growing.task import Task, sample_on_host
from histree_kernels.cpu.grow.draws import draw_counts
from histree_kernels.records import Array, Sample, SplitParams

MAX_RATE = 100


class Bootstrap(NamedTuple):
    """The trees of a forest, and how each draws its rows."""

    seeds: Sequence[int]  # a seed for each tree
    rate: float | None = None  # how often a row is drawn on average; None to take each once
    balances: bool = False  # whether each draw is weighed so that its classes are even

    @property
    def share(self) -> float:
        """The part of the rows that a tree can expect to draw."""
        return 1.0 if self.rate is None else -float(np.expm1(-self.rate))


def _most_draws(rate: float) -> int:
    """Return a count that no row exceeds: the chance of more is below what a hash can tell."""
    return int(3 * rate) + 39


def count_limits(rate: float | None) -> Array:
    """Return the limits that a row's hash of 62 bits must reach for each further draw of it."""
    chances = np.arange(2) if rate is None else pdtr(np.arange(_most_draws(rate) + 1), rate)
    limits = (chances * 2.0**62).astype(np.int64)
    limits[-1] = np.iinfo(np.int64).max
    return limits


def bootstrap_counts(seed: int, rows: Array, rate: float, first_row: int = 0) -> Array:
    """Return a Poisson count for each row, which depends on no other row."""
    counts = np.empty(len(rows), np.uint16)
    draw_counts(np.uint64(seed), rows, first_row, count_limits(rate), counts)
    return counts


def row_hashes(seed: int, rows: Array, first_row: int = 0) -> Array:
    """Return a different random number for each row. A draw of no rows takes the lowest instead."""
    odd = np.uint64(0x9E3779B97F4A7C15)
    return (((rows.astype(np.uint64) + np.uint64(first_row + 1)) * odd) ^ np.uint64(seed)) * odd


def balancing_factors(class_totals: Array) -> Array:
    """Return the weights that even out the classes of a draw, or of one draw in each row."""
    n_present = np.count_nonzero(class_totals, axis=-1, keepdims=True)
    return class_totals.sum(axis=-1, keepdims=True) / n_present / np.maximum(class_totals, 1)


def drawn_params(base: Task, bootstrap: Bootstrap) -> SplitParams:
    """Return the SplitParams of a forest's trees."""
    if bootstrap.rate is None:
        return base.params
    # Fractional rows have weights from the start, so their trees are never marked.
    are_counts = not bootstrap.balances and len(base.sample.weights) == 0
    return base.params._replace(
        is_weighted=True, has_small_counts=are_counts and _most_draws(bootstrap.rate) < 256
    )


def drawn_sample(sample: Sample, counts: Array, class_totals: Array | None) -> Sample:
    """Weigh the entries by their counts, and balance the classes if their totals are given."""
    drawn = np.flatnonzero(counts > 0)
    rows = sample.rows.take(drawn)
    weights = counts.take(drawn).astype(np.float64)
    if class_totals is not None:
        weights *= balancing_factors(class_totals)[sample.labels[rows]]
    if len(sample.weights):
        weights *= sample.weights.take(drawn)
    return sample._replace(rows=rows, weights=weights)


class ForestTasks(Sequence[Task]):
    """The task of each tree, made on the host when it is asked for. A GPU draws its own."""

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
        return task._replace(sample=sample, params=drawn_params(task, self._bootstrap))
