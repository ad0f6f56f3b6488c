"""The Primitives of the CPU."""

import numpy as np

from histree.backends.cpu.binning import bin_by_edges, bin_table, plain_edges
from histree.backends.cpu.histograms import count
from histree.backends.cpu.statistics import compute_statistics
from histree.backends.primitives import N_CODES, jobs_for, unscaled_root
from histree.data.table import Table
from histree.growing.backend import new_root
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.search.all_thresholds import score_every_threshold, score_sums
from histree_kernels.cpu.search.blocks import FullSortWorkspace, full_sort_workspace
from histree_kernels.records import (
    CANDIDATE,
    LEFT,
    NO_FEATURE,
    Array,
    Bins,
    Sample,
    SplitParams,
    bin_layout,
)

_CELL_COST = 100.0  # nanoseconds for one row of one feature


class CpuPrimitives:
    """Runs each stage on threads."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def bin(self, table: Table, max_bins: int, edges: Array | None) -> tuple[Array, Array, Array]:
        """Return the codes by row, the offsets and the edges."""
        if edges is None:
            rows = np.arange(table.n_rows, dtype=np.uint32)
            bins = bin_table(table, rows, max_bins, self._workers)
        else:
            bins = bin_by_edges(
                table, plain_edges(edges, np.ones(edges.shape, np.bool_)), self._workers
            )
        return bins.by_row, bins.offsets, bins.edges

    def count(
        self, codes: Array, sample: Sample, params: SplitParams, roots: Array
    ) -> tuple[Array, Array]:
        """Return the roots' histograms, and the roots."""
        offsets = np.arange(codes.shape[1] + 1) * N_CODES
        n_channels, counter = bin_layout(params)
        counts = np.empty((len(roots), offsets[-1], n_channels), counter)
        codes = np.require(codes, requirements=["C", "W"])
        bins = Bins(codes, np.empty((0, 0), np.uint8), offsets, np.empty(0), np.empty(0, np.bool_))
        compute_statistics(roots, sample, params, self._workers)
        count(jobs_for(roots), roots, sample, bins, params, counts, self._workers)
        return counts, roots

    def score_sums(self, lefts: Array, totals: Array, params: SplitParams) -> Array:
        """Score sums vectors."""
        scores = np.empty(lefts.shape[:2])
        score_sums(lefts, totals, unscaled_root(), params, scores)
        return scores

    def score_thresholds(self, task: Task) -> tuple[Array, Array, Array, Array]:
        """Sort each feature, and score its cuts."""
        table = task.table
        sample = task.sample
        params = task.params
        n_rows = len(task.sample.rows)
        root = compute_statistics(new_root(task), sample, params, self._workers).nodes
        found = [np.zeros(0, CANDIDATE)] * table.n_features

        def score(features: slice, workspace: FullSortWorkspace) -> None:
            splits = np.zeros((n_rows, 2), CANDIDATE)
            for feature in range(features.start, features.stop):
                score_every_threshold(
                    root, table.columns[feature:], sample, params, splits, workspace
                )
                found[feature] = splits[splits["feature"] != NO_FEATURE]

        costs = np.full(table.n_features, _CELL_COST * n_rows)
        self._workers.run(score, costs, lambda: full_sort_workspace(n_rows, params))
        features = np.repeat(np.arange(table.n_features), [len(splits) for splits in found])
        splits = np.concatenate(found)
        goes_left = splits["missing_branch"] == LEFT
        gains = splits["gain"] / root["weight"]
        return features, splits["threshold"].copy(), goes_left, gains
