"""The Backend of an oblique tree.

It writes each batch's weighted sums into scratch columns, beside the table's own. The kernels of
the other trees then search and route those as they do any feature.
"""

from typing import NamedTuple

import numpy as np

from histree.backends.cpu import backend as cpu
from histree.backends.cpu.full_sort_search import best_cuts
from histree.backends.cpu.oblique.regressions import SumFinder, choose_targets
from histree.backends.cpu.search import search_few
from histree.backends.entry_buffers import EntryBuffers
from histree.backends.tiling import tiles_of
from histree.data.table import Table
from histree.growing.algorithms.oblique import (
    Oblique,
    charge_for_terms,
    rows_worth,
    weight_of_a_count,
)
from histree.growing.search_plan import Search, SearchPlan
from histree.growing.selection import choose_winners
from histree.growing.shortlist import joined_candidates
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.oblique.products import BLOCK_ROWS
from histree_kernels.cpu.oblique.sums import write_sums
from histree_kernels.cpu.oblique.walk import TERM
from histree_kernels.records import (
    CANDIDATE,
    NO_FEATURE,
    Array,
    Routing,
    SplitParams,
    n_rows_of,
)

MOST_SUMS = 8  # of a node: one for each of its heaviest classes
_TILE_ROWS = 1 << 14
_TERM_COST = 2.0  # nanoseconds a row


class _Offers(NamedTuple):
    """The best sum of each node of a batch that has one."""

    first_feature: int  # the number of the first of those sums. The others follow
    columns: Array  # of each, among the scratch columns
    terms: Array  # TERM. Each has its sum's number, or NO_FEATURE, in place of a node


class ObliqueBackend(cpu.CpuBackend):
    """A SummingBackend. It offers each sum as a new feature, so the table's own win any tie."""

    def __init__(
        self, task: Task, shared: cpu.CpuBins, workers: Workers, buffers: EntryBuffers
    ) -> None:
        super().__init__(task, shared, workers, buffers)
        assert isinstance(task.algorithm, Oblique)
        self.capabilities = self.capabilities._replace(adds_sums=True)
        # Every node needs sums, so none is a subtree, and all are divided by `route`.
        self.plan = SearchPlan(Search.FULL_SORT, small_node_rows=0)
        self._count_weight = weight_of_a_count(task.sample.weights)
        self._finder = SumFinder(task.algorithm, task.table, self._sample, workers)
        n_classes = task.params.n_classes
        n_sums = min(n_classes, MOST_SUMS) if n_classes > 2 else 1
        self._cells = np.empty((task.table.n_rows, n_sums))  # of the latest batch's sums
        self._scratch_columns = Table([self._cells]).columns
        self._offers = _Offers(task.table.n_features, np.empty(0, np.int32), np.empty(0, TERM))
        self._chosen = [np.empty(0, TERM)]  # the terms of the offers that have won

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs that include each node's best on one feature, and its best on a sum.

        A large node is searched by histograms, which find what a sort would.
        """
        found = [self._best_sums(nodes, is_drawn, params)]
        is_large = n_rows_of(nodes) > cpu.SMALL_NODE_ROWS
        to_sort = is_drawn & ~is_large[:, None]
        if to_sort.any():
            found.append(super().find_by_sorting(nodes, to_sort, params))
        if is_large.any():
            large = nodes[is_large]
            data = self._data_for(large)
            found.append(search_few(large, is_drawn[is_large], data, params, self._workers))
            found[-1]["node"] = np.flatnonzero(is_large)
        return joined_candidates(*found)

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Note each entry's branch, and keep the terms of the sums that have won."""
        n_features = self._table.n_features
        offers = self._offers
        tests = routing.tests.copy()
        is_sum = tests["feature"] >= n_features
        won = tests["feature"][is_sum]
        self._chosen.append(offers.terms.compress(np.isin(offers.terms["node"], won)))
        tests["feature"][is_sum] = n_features + offers.columns[won - offers.first_feature]
        columns = np.concatenate([self._table.columns, self._scratch_columns])
        return self._route_by(columns, nodes, routing._replace(tests=tests), ranks)

    def chosen_terms(self) -> Array:
        """Return the TERMs of the sums that have won."""
        return np.concatenate(self._chosen, dtype=TERM)

    def _best_sums(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return a CANDIDATE for each node that has a sum to offer."""
        values = self.compute_statistics(nodes.copy()).values
        targets = choose_targets(values, len(self._scratch_columns))
        n_rows = rows_worth(nodes, self._count_weight)
        terms = self._finder.find(nodes, n_rows, targets, is_drawn)
        if len(terms) == 0:
            return np.empty(0, CANDIDATE)
        n_terms = np.bincount(terms["node"], minlength=targets.size).reshape(targets.shape)
        self._write_sums(nodes, terms, n_terms)
        data = self._raw_data(params)._replace(columns=self._scratch_columns)
        cuts = best_cuts(nodes, n_terms > 0, data, params, self._workers)
        cuts = choose_winners(cuts[cuts["feature"] != NO_FEATURE], nodes, self._task, params)
        owners = cuts["node"]
        heaviest_shares = targets["mean"][owners, 0] if params.n_classes else None
        sizes = n_terms[owners, cuts["feature"]]
        cuts = charge_for_terms(cuts, sizes, nodes[owners], n_rows[owners], heaviest_shares)

        first_feature = self._offers.first_feature + len(self._offers.columns)
        features = first_feature + np.arange(len(cuts))
        feature_of_sum = np.full(targets.shape, NO_FEATURE)
        feature_of_sum[cuts["node"], cuts["feature"]] = features
        terms["node"] = feature_of_sum.ravel()[terms["node"]]
        self._offers = _Offers(first_feature, cuts["feature"].copy(), terms)
        cuts["feature"] = features
        return cuts

    def _write_sums(self, nodes: Array, terms: Array, n_terms: Array) -> None:
        tiles = tiles_of(nodes, _TILE_ROWS)
        first_terms = np.append(0, np.cumsum(n_terms))
        shared = terms, first_terms, self._table.columns, self._sample.rows, self._cells
        self._workers.run(
            lambda part, workspace: write_sums(tiles[part], *shared, workspace),
            _TERM_COST * n_rows_of(tiles) * (n_terms + 1).sum(axis=1)[tiles["node"]],
            lambda: np.empty((2, BLOCK_ROWS)),
        )
