"""The Primitives of the CPU."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from histree.backends.cpu.binning import bin_by_edges, bin_table, given_edges
from histree.backends.cpu.histograms import count
from histree.backends.cpu.statistics import compute_statistics
from histree.backends.primitives import N_CODES, jobs_for, unscaled_root
from histree.data.table import Table
from histree.growing.backend import new_root
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.boost.given import count_gradients, send_to_children
from histree_kernels.cpu.padding import aligned_empty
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
_GRADIENT_COST = 1.0  # the same
_SENDING_COST = 3.0  # for one row
_BLOCK_ROWS = 1 << 16
_SPARE = 17  # see `count_gradients`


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
            bins = bin_by_edges(table, given_edges(edges), self._workers)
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

    def count_gradients(
        self,
        codes: Array,
        gradients: Array,
        hessians: Array,
        nodes: Array,
        n_nodes: int,
        factors: tuple[float, float],
    ) -> Array:
        """Count blocks of rows, each node by node, into each thread's own sums."""
        codes, gradients, hessians, nodes = (
            np.require(array, requirements=["C", "W"])
            for array in (codes, gradients, hessians, nodes)
        )
        shape = n_nodes, codes.shape[1], N_CODES, 4
        totals: list[Array] = []

        def make_workspace() -> tuple[Array, Array]:
            totals.append(sums := aligned_empty(shape, np.int64))
            sums.fill(0)
            return sums.reshape(n_nodes, -1), np.zeros(n_nodes + _BLOCK_ROWS + _SPARE, np.int64)

        def add(some: slice, workspace: tuple[Array, Array]) -> None:
            count_gradients(
                codes[some], gradients[some], hessians[some], nodes[some], factors, *workspace
            )

        self._by_blocks(add, len(codes), _GRADIENT_COST * codes.shape[1], make_workspace)
        return reduce(np.add, totals)[..., :3]

    def send_to_children(
        self, codes: Array, nodes: Array, features: Array, last_bins: Array, missing_go_left: Array
    ) -> Array:
        """Return each row's child."""
        codes, nodes = (np.require(array, requirements=["C", "W"]) for array in (codes, nodes))
        children = np.empty(len(nodes), np.int64)

        def send(some: slice, _: None) -> None:
            splits = features, last_bins, missing_go_left
            send_to_children(codes[some], nodes[some], *splits, children[some])

        self._by_blocks(send, len(nodes), _SENDING_COST, lambda: None)
        return children

    def _by_blocks(
        self,
        task: Callable[[slice, Any], None],
        n_rows: int,
        row_cost: float,
        make_workspace: Callable[[], Any],
    ) -> None:
        starts = range(0, n_rows, _BLOCK_ROWS)

        def run(blocks: slice, workspace: Any) -> None:
            for start in starts[blocks]:
                task(slice(start, start + _BLOCK_ROWS), workspace)

        costs = np.full(len(starts), row_cost * n_rows / len(starts))
        self._workers.run(run, costs, make_workspace)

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
