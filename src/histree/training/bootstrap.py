"""Draw each tree's rows for a forest, as whole-number weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import pdtr

from histree.growing.task import Task
from histree_kernels.cpu.grow.draws import draw_counts
from histree_kernels.records import Array, Sample

MAX_RATE = 100


def bootstrap_counts(key: int, rows: Array, rate: float, first_row: int = 0) -> Array:
    """Return a Poisson count for each row, which depends on no other row."""
    limits = (pdtr(np.arange(int(3 * rate) + 40), rate) * 2.0**62).astype(np.int64)
    limits[-1], counts = np.iinfo(np.int64).max, np.empty(len(rows), np.uint16)
    draw_counts(np.uint64(key), rows, first_row, limits, counts)
    return counts


def row_hashes(key: int, rows: Array, first_row: int = 0) -> Array:
    """Return a different random number for each row. A draw of no rows takes the lowest instead."""
    odd = np.uint64(0x9E3779B97F4A7C15)
    return (((rows.astype(np.uint64) + np.uint64(first_row + 1)) * odd) ^ np.uint64(key)) * odd


def drawn_sample(sample: Sample, counts: Array, class_totals: Array | None) -> Sample:
    """Weigh the entries by their counts, and balance the classes if their totals are given."""
    drawn = np.flatnonzero(counts > 0)
    rows, weights = sample.rows.take(drawn), counts.take(drawn).astype(np.float64)
    if class_totals is not None:
        mean_total = class_totals.sum() / np.count_nonzero(class_totals)
        weights *= mean_total / class_totals[sample.labels[rows]]
    if len(sample.weights):
        weights *= sample.weights.take(drawn)
    return sample._replace(rows=rows, weights=weights)


class ForestTasks(Sequence[Task]):
    """The task of each tree, made when it is asked for. The base task's Sample is on the host."""

    def __init__(self, base: Task, keys: list[int], rate: float | None, balances: bool) -> None:
        self._base = base._replace(forest_rows=base.sample.rows)
        self._keys, self._rate, self._balances = keys, rate, balances

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        task, sample = self._base._replace(key=self._keys[index]), self._base.sample
        if self._rate is None:
            return task
        counts = bootstrap_counts(task.key, sample.rows, self._rate)
        if not counts.any():  # no tree can grow from nothing
            counts[row_hashes(task.key, sample.rows).argmin()] = 1
        totals = np.bincount(sample.labels[sample.rows], counts) if self._balances else None
        sample = drawn_sample(sample, counts, totals)
        return task._replace(sample=sample, params=task.params._replace(is_weighted=True))
