"""Find weighted sums for a batch of nodes: each is a ridge regression on the node's rows."""

from collections.abc import Callable

import numpy as np

from histree.backends.cpu.oblique.quantise import choose_scales, fill_quantised
from histree.backends.tiling import tiles_of
from histree.data.table import Table
from histree.growing.algorithms.oblique import Oblique
from histree.threads.workers import Workers
from histree_kernels.cpu.oblique.products import (
    NO_TARGET,
    TARGET,
    ProductWorkspace,
    Regressions,
    product_workspace,
    sum_all_products,
    sum_own_products,
    sum_quantised,
)
from histree_kernels.cpu.oblique.ridge import fit_sums, ridge_workspace
from histree_kernels.cpu.oblique.walk import TERM
from histree_kernels.records import Array, Sample, n_rows_of

SHORTLIST = 64  # the features that a node's sums choose from, unless `max_terms` is higher
_GROUP_TOTALS = 1 << 20  # of the nodes that are fitted together: 8 MiB
_TILE_COST = 1e7  # nanoseconds
_LEAST_TILE_ROWS = 4096  # so that the totals of tiles take less memory than their rows
_TOTAL_COST = 0.3  # nanoseconds that a row adds to one total

_Summing = Callable[[Array, Regressions, Array, ProductWorkspace], None]


def choose_targets(values: Array, n_sums: int) -> Array:
    """Return the TARGETs of nodes, given their values: y, or each of the heaviest classes."""
    targets = np.zeros((len(values), n_sums), TARGET)
    labels = np.argsort(-values, axis=1, kind="stable")[:, :n_sums]
    targets["label"] = labels
    targets["mean"] = np.take_along_axis(values, labels, axis=1)
    n_present = np.count_nonzero(values, axis=1)
    n_wanted = np.where(n_present > 2, n_present, 1)  # the sums of two classes are each other's
    targets["label"][np.arange(n_sums) >= n_wanted[:, None]] = NO_TARGET
    return targets


class SumFinder:
    """Holds the quantised values of one tree's rows, and fits its nodes' sums."""

    def __init__(self, algorithm: Oblique, table: Table, sample: Sample, workers: Workers) -> None:
        features = np.array(algorithm.features, np.int64)
        self._scales = choose_scales(table.columns, features, sample.rows, workers)
        n_features = len(self._scales)
        self._quantised = np.empty((table.n_rows, n_features), np.int16)
        fill_quantised(self._quantised, table.columns, self._scales, sample.rows, workers)
        self._sample = sample
        self._workers = workers
        self._alpha = algorithm.ridge_alpha
        self._most_terms = min(algorithm.max_terms, n_features)
        self._n_listed = min(max(SHORTLIST, algorithm.max_terms), n_features)

    def find(self, nodes: Array, n_rows: Array, targets: Array, is_drawn: Array) -> Array:
        """Return TERMs. In place of a node, each has the flat position of its sum's TARGET."""
        found = [np.empty(0, TERM)]
        if self._most_terms < 2:
            return found[0]
        n_sums = targets.shape[1]
        n_totals = max((self._n_listed + n_sums) ** 2, len(self._scales) * (1 + n_sums))
        step = max(_GROUP_TOTALS // n_totals, 1)
        is_drawn = is_drawn.take(self._scales["feature"], axis=1)
        for first in range(0, len(nodes), step):
            group = slice(first, first + step)
            batch = self._regressions(nodes[group], targets[group], is_drawn[group])
            found.append(self._fit(batch, n_rows[group], is_drawn[group]))
            found[-1]["node"] += first * n_sums
        return np.concatenate(found, dtype=TERM)

    def _regressions(self, nodes: Array, targets: Array, is_drawn: Array) -> Regressions:
        """Find the features' means and, if they are many, list those that tell most alone."""
        n_features = len(self._scales)
        shortlists = np.tile(np.arange(self._n_listed), (len(nodes), 1))
        means = np.zeros((len(nodes), n_features))
        shared = self._scales, self._quantised, self._sample
        batch = Regressions(nodes, targets, shortlists, means, *shared)
        weights, sums = self._add_up(sum_quantised, batch, 2, n_features).swapaxes(0, 1)
        np.divide(sums, weights, out=means, where=weights > 0)
        if n_features > self._n_listed:
            totals = self._add_up(sum_own_products, batch, 1 + targets.shape[1], n_features)
            merits = np.abs(totals[:, 1:]).max(axis=1) / np.sqrt(np.maximum(totals[:, 0], 1))
            by_merit = np.argsort(-merits * is_drawn, axis=1, kind="stable")
            shortlists[:] = np.sort(by_merit[:, : self._n_listed], axis=1)
        return batch

    def _fit(self, batch: Regressions, n_rows: Array, is_drawn: Array) -> Array:
        n_sums = batch.targets.shape[1]
        n_variables = self._n_listed + n_sums
        totals = self._add_up(sum_all_products, batch, n_variables, n_variables)
        terms = np.empty((len(batch.nodes), n_sums, self._most_terms), TERM)
        n_terms = np.zeros((len(batch.nodes), n_sums), np.int64)
        positions = np.arange(len(batch.nodes))
        shared = batch, n_rows, is_drawn, totals, self._alpha
        n_steps = np.minimum(n_rows_of(batch.nodes), self._most_terms)
        self._workers.run(
            lambda part, workspace: fit_sums(positions[part], *shared, terms, n_terms, workspace),
            _TOTAL_COST * n_sums * self._n_listed * n_steps**2,
            lambda: ridge_workspace(self._n_listed, self._most_terms),
        )
        found = terms.ravel().compress((np.arange(self._most_terms) < n_terms[:, :, None]).ravel())
        found["node"] = np.repeat(np.arange(n_terms.size), n_terms.ravel())
        return found

    def _add_up(self, summing: _Summing, batch: Regressions, height: int, width: int) -> Array:
        """Return a matrix of totals for each node. Threads share the rows of a large one."""
        row_cost = _TOTAL_COST * height * width
        tiles = tiles_of(batch.nodes, max(int(_TILE_COST / row_cost), _LEAST_TILE_ROWS))
        totals = np.zeros((len(tiles), height, width), np.int64)
        self._workers.run(
            lambda part, workspace: summing(tiles[part], batch, totals[part], workspace),
            row_cost * n_rows_of(tiles),
            lambda: product_workspace(batch),
        )
        if len(tiles) == len(batch.nodes):
            return totals
        return np.add.reduceat(totals, np.searchsorted(tiles["node"], np.arange(len(batch.nodes))))
