"""Draw each tree's rows for a forest, as whole-number weights."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import pdtr

from histree.growing.task import Task, sample_on_host
from histree_kernels.cpu.grow.draws import draw_counts
from histree_kernels.cpu.grow.weighted_draws import draw_weighted_counts
from histree_kernels.logarithm import SQRT_HALF, log2_near_one
from histree_kernels.records import FRACTIONAL, Array, Sample, SplitParams

MAX_RATE = 100  # draws of a row, on average over the rows

# A Sample's weights are below 2, so each of their limbs is at most 2**21. A sum of 2**31 such whole
# numbers is exact in a double, whatever its order.
_LIMB = 2.0**21


class Bootstrap(NamedTuple):
    """The trees of a forest, and how each draws its rows."""

    seeds: Sequence[int]  # a seed for each tree
    rate: float | None = None  # how often a row is drawn on average; None to take each once
    balances: bool = False  # whether each draw is weighed so that its classes are even
    # What a row's weight is multiplied by to give its own rate: one number, or one for each class.
    # It is empty if all rows have one rate.
    scales: tuple[float, ...] = ()

    @property
    def share(self) -> float:
        """The part of the rows that a tree can expect to draw; uneven rates give fewer."""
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


def sum_weights(n_classes: int, sample: Sample) -> Array:
    """Return the weight of each class, or of all rows, as limbs that partitions add exactly."""
    labels = sample.labels[sample.rows] if n_classes else np.zeros(len(sample.rows), np.uint8)
    rest = (sample.weights if len(sample.weights) else np.ones(len(labels))) * (_LIMB / 2)
    sums = []
    for to_whole in np.floor, np.floor, np.ceil:  # so that no weight counts as 0
        limb = to_whole(rest)
        sums.append(np.bincount(labels, limb, n_classes))
        rest = (rest - limb) * _LIMB
    return np.array(sums)


def joined_limbs(sums: Array) -> Array:
    """Return the weights that a result of `sum_weights` stands for."""
    high, middle, low = sums
    return (high + (middle + low / _LIMB) / _LIMB) / (_LIMB / 2)


def entry_rates(sample: Sample, bootstrap: Bootstrap) -> float | Array:
    """Return how often each entry is drawn on average, as one number if they are all alike."""
    assert bootstrap.rate is not None
    scales = np.array(bootstrap.scales)
    if len(scales) == 0:
        return bootstrap.rate
    rates = scales[sample.labels[sample.rows]] if len(scales) > 1 else scales[0]
    return rates * (sample.weights if len(sample.weights) else np.ones(len(sample.rows)))


def bootstrap_counts(seed: int, rows: Array, rates: float | Array, first_row: int = 0) -> Array:
    """Return a Poisson count for each row, which depends on no other row."""
    if isinstance(rates, np.ndarray):
        large = np.empty(len(rows))  # one row may take nearly all the draws
        draw_weighted_counts(np.uint64(seed), rows, first_row, rates, large, np.empty(len(rows)))
        return large
    counts = np.empty(len(rows), np.uint16)
    draw_counts(np.uint64(seed), rows, first_row, count_limits(rates), counts)
    return counts


def whole_draw(seed: int, rows: Array, rates: float | Array) -> Array:
    """Return the counts of all a tree's rows. Not all are 0, as no tree can grow from nothing."""
    counts = bootstrap_counts(seed, rows, rates)
    if not counts.any():
        counts[row_hashes(seed, rows, rates).argmin()] = 1
    return counts


def row_hashes(seed: int, rows: Array, rates: float | Array, first_row: int = 0) -> Array:
    """Return a different random number for each row. A draw of no rows takes the lowest instead."""
    odd = np.uint64(0x9E3779B97F4A7C15)
    hashes = (((rows.astype(np.uint64) + np.uint64(first_row + 1)) * odd) ^ np.uint64(seed)) * odd
    if not isinstance(rates, np.ndarray):
        return hashes
    # Of exponential waiting times, each is the shortest with a chance in proportion to its rate.
    mantissas, exponents = np.frexp((hashes + 1.0) * 2.0**-64)
    is_low = mantissas < SQRT_HALF
    waits = np.abs(exponents - is_low + log2_near_one(mantissas * (1 + is_low)))
    return waits / rates


def _labels_of(sample: Sample, rows: Array, n_outputs: int) -> Array:
    return sample.labels.reshape(n_outputs, -1)[:, rows]


def count_drawn(sample: Sample, counts: Array, params: SplitParams) -> Array:
    """Return the draws of each class, with a row for each output; or of all, in a regression."""
    if not params.n_classes:
        return np.array([[counts.sum()]], np.float64)
    labels = _labels_of(sample, sample.rows, params.n_outputs)
    totals = sum(np.bincount(own, counts, params.n_classes) for own in labels)
    return np.reshape(totals, (params.n_outputs, -1))


def balancing_factors(class_totals: Array) -> Array:
    """Return the weights that even out classes, whose totals lie along the last axis."""
    n_present = np.count_nonzero(class_totals, axis=-1, keepdims=True)
    return class_totals.sum(axis=-1, keepdims=True) / n_present / np.maximum(class_totals, 1)


def drawn_task(base: Task, bootstrap: Bootstrap) -> Task:
    """Return a task whose settings suit weights that count draws. It keeps the base's Sample."""
    if bootstrap.rate is None:
        return base
    most_rate = 2 * max(bootstrap.scales) if bootstrap.scales else bootstrap.rate
    # Fractional rows have weights from the start, so their trees are never marked.
    are_counts = not bootstrap.balances and base.params.missing != FRACTIONAL
    params = base.params._replace(
        is_weighted=True,
        has_small_counts=are_counts and _most_draws(most_rate) < 256,
        weight_unit=1.0,
    )
    if base.shrink is None:
        return base._replace(params=params)
    # Shrinking goes by events, and so by the exposure that one draw stands for.
    exposure = base.params.weight_unit / (bootstrap.scales or [bootstrap.rate])[0]
    return base._replace(params=params, shrink=base.shrink * math.sqrt(exposure))


def drawn_sample(sample: Sample, counts: Array, class_totals: Array | None) -> Sample:
    """Weigh the entries by their counts, and balance the classes if their totals are given."""
    drawn = np.flatnonzero(counts > 0)
    rows = sample.rows.take(drawn)
    weights = counts.take(drawn).astype(np.float64)
    if class_totals is not None:
        factors = balancing_factors(class_totals).ravel()
        for labels in _labels_of(sample, rows, len(class_totals)):
            weights *= factors[labels]
    return sample._replace(rows=rows, weights=weights)


class ForestTasks(Sequence[Task]):
    """The task of each tree, made on the host when it is asked for. A GPU draws its own."""

    def __init__(self, base: Task, bootstrap: Bootstrap) -> None:
        sample = sample_on_host(base)
        self._base = base._replace(sample=sample, bin_rows=sample.rows)
        self._bootstrap = bootstrap
        self._rates = None if bootstrap.rate is None else entry_rates(sample, bootstrap)

    def __len__(self) -> int:
        return len(self._bootstrap.seeds)

    def __getitem__(self, index: Any) -> Any:
        task = self._base._replace(seed=self._bootstrap.seeds[index])
        if self._rates is None:
            return task
        rows = task.sample.rows
        counts = whole_draw(task.seed, rows, self._rates)
        totals = count_drawn(task.sample, counts, task.params) if self._bootstrap.balances else None
        sample = drawn_sample(task.sample, counts, totals)
        return drawn_task(task, self._bootstrap)._replace(sample=sample)
