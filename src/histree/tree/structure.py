"""The fitted tree: immutable flat arrays, with nodes in depth-first order."""

from bisect import bisect_left
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse

from histree.data.arrays import beside, look_up
from histree.data.features import read_numbers
from histree.data.sparse import read_sparse
from histree.tree.significance import SIGNIFICANCE, describe_significance
from histree.tree.splits import (
    NodeTest,
    describe_tests,
    in_node_order,
    threshold_tests,
    with_tolerance,
)
from histree_kernels.cpu.grow.topology import measure_depths, trace_paths
from histree_kernels.cpu.oblique.walk import TERM, SumTree, sum_walk_workspace, walk_sums
from histree_kernels.cpu.predict.routing import walk_routes
from histree_kernels.records import CATEGORY_BRANCH, ROUTE, TEST, Array, Paths, Routing

NO_CHILD = -1
_BLEND_ROUNDING = 1e-12


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _of_node(records: Array, node: int) -> Array:
    # np.searchsorted would copy the whole field for each call.
    nodes = records["node"]
    return records[bisect_left(nodes, node) : bisect_left(nodes, node + 1)]


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """The structure of a fitted tree, with one element of each array for each node.

    Nodes are numbered depth-first from the root, 0, so a node's first child is the next node.
    The arrays are read-only. Names that scikit-learn's ``tree_`` has mean the same here.
    `children` and `tests` describe splits of every kind.

    Attributes
    ----------
    n_features : int
        The number of features at fit.
    parent : ndarray of int
        Each node's parent; -1 for the root.
    feature : ndarray of int
        The feature that a node tests, or that counts most in its sum; -2 in a leaf.
    threshold : ndarray of float
        Rows with a value up to this go left; -2 in a leaf. It is infinite in a split that
        parts the known values from the missing, and NaN in one by categories, intervals or a sum.
    missing_branch : ndarray of int
        The branch of the rows that no test decides; -2 if they stay at the node, as in a leaf.
    gain : ndarray of float
        The drop in impurity that a split brings, times the node's share of the root's weight.
    impurity : ndarray of float
        The criterion's value on the node's training rows.
    n_node_samples : ndarray of int
        The number of those rows, not counting any of zero weight.
    weighted_n_node_samples : ndarray of float
        Their weight.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        Each class's share of that weight, or the mean target; under ``"absolute_error"``, the
        median. A node with no rows has its parent's.
    spreads_missing : bool
        Whether a prediction sends an undecided row down every branch, by the children's weights.
        Then `missing_branch`, the heaviest, serves only ``apply`` and ``decision_path``.
    tolerance : float
        A value less than this above a threshold counts as on it, and so close a share as a tie.
        With `spreads_missing`, shares within 1e-12 tie too.
    """

    n_features: int
    parent: Array
    feature: Array
    threshold: Array
    missing_branch: Array
    gain: Array
    impurity: Array
    n_node_samples: Array
    weighted_n_node_samples: Array
    value: Array
    spreads_missing: bool = False
    tolerance: float = 0.0
    # The TESTs that `feature` and `threshold` cannot hold, by node: of categories, intervals
    # and sums, and surrogates.
    _tests: Array = field(default_factory=lambda: np.empty(0, TEST))
    _categories: Array = field(default_factory=lambda: np.empty(0, CATEGORY_BRANCH))
    # The classes in the order in which they win a tie; empty if that is their own order.
    _tie_order: Array = field(default_factory=lambda: np.empty(0, np.intp))
    # The classes of each of several outputs; empty if all have `max_n_classes`.
    _class_counts: tuple[int, ...] = ()
    # By node: whether a training row came to its split without the value. It bears only on words.
    # None in a tree that spreads such rows, is boosted, or was saved before this was recorded.
    _met_gaps: Array | None = None
    # The TERMs of the splits by sums, by node.
    _terms: Array = field(default_factory=lambda: np.empty(0, TERM))
    # The SIGNIFICANCE of the splits that have one, by node.
    _significance: Array = field(default_factory=lambda: np.empty(0, SIGNIFICANCE))
    # The cost of predicting a column's class where the truth is the row's. With it, a prediction
    # is the class of least expected cost, and with None the likeliest.
    _costs: Array | None = None

    def __post_init__(self) -> None:
        # An earlier release's pickle has other names for the same fields, which are cast in order.
        for name, record in ("_tests", TEST), ("_categories", CATEGORY_BRANCH):
            if getattr(self, name).dtype != record:
                object.__setattr__(self, name, getattr(self, name).astype(record))
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                _frozen(array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, tuple(getattr(self, part.name) for part in fields(self))

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count:,} nodes>"

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self.parent)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(np.count_nonzero(self.feature < 0))

    @property
    def max_depth(self) -> int:
        """The number of splits on the longest path."""
        return int(self._depths.max())

    @property
    def n_outputs(self) -> int:
        """The number of outputs."""
        return self.value.shape[1]

    @property
    def max_n_classes(self) -> int:
        """The most classes that an output has, or 1 for regression."""
        return self.value.shape[2]

    @property
    def n_classes(self) -> Array:
        """The number of classes of each output."""
        return np.array(self._class_counts or [self.max_n_classes] * self.n_outputs)

    @cached_property
    def children_left(self) -> Array:
        """Each node's first child; -1 in a leaf."""
        return _frozen(np.where(self.feature < 0, NO_CHILD, np.arange(1, self.node_count + 1)))

    @cached_property
    def children_right(self) -> Array:
        """Each node's last child; -1 in a leaf."""
        children = np.full(self.node_count, NO_CHILD)
        np.maximum.at(children, self.parent[1:], np.arange(1, self.node_count))
        return _frozen(children)

    @cached_property
    def missing_go_to_left(self) -> Array:
        """1 where `missing_branch` is the first."""
        return _frozen((self.missing_branch == 0).view(np.uint8))

    def children(self, node: int) -> Array:
        """Return a node's children, in the order of its branches.

        Parameters
        ----------
        node : int
            The node's position in the arrays.

        Returns
        -------
        ndarray of int
            Empty for a leaf.
        """
        route = self._routes[node]
        return self._paths.children[route["first_child"] :][: route["n_children"]]

    def tests(self, node: int) -> list[NodeTest]:
        """Return a node's split and then its surrogates. The first that decides a row routes it.

        Parameters
        ----------
        node : int
            The node's position in the arrays.

        Returns
        -------
        list of NodeTest
            Empty for a leaf.
        """
        route = self._routes[node]
        tests = self._all_tests[route["first_test"] : route["stop_test"]]
        terms = _of_node(self._terms, node % self.node_count)
        described = describe_tests(tests, self._categories, terms, route["n_children"])
        for found in _of_node(self._significance, node % self.node_count):
            described[0] = replace(described[0], significance=describe_significance(found))
        return described

    def apply(self, X: Any) -> Array:
        """Return the node at which each row comes to rest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Numbers, with a category as its position in ``categories_``. The model's own method
            takes frames, and is faster.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        table = read_sparse(X) if issparse(X) else read_numbers(X)
        leaves = np.full(table.n_rows, -1)
        self._walk(table.columns_for(self.n_features), 0, leaves)
        return leaves

    def predict(self, X: Any) -> Array:
        """Return the `value` of the node that `apply` gives each row.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        ndarray of shape (n_samples, max_n_classes) or (n_samples, n_outputs, max_n_classes)
        """
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> csr_matrix:
        """Return the nodes that each row passes through, on its way to that of `apply`.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, node_count)
        """
        return self._paths_to(self.apply(X))

    def compute_node_depths(self) -> Array:
        """Return the number of nodes on the path to each node, which is 1 for the root."""
        return self._depths + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Return the sum of `gain` for each feature.

        The features of a weighted sum share its gain, by their weights in standard deviations.

        Parameters
        ----------
        normalize : bool, default=True
            Whether to give each as a share of the total.

        Returns
        -------
        ndarray of shape (n_features,)
        """
        is_split = self.feature >= 0
        terms = self._terms
        is_split[terms["node"]] = False
        features = np.append(self.feature[is_split], terms["feature"])
        shares = terms["size"] / np.bincount(terms["node"], terms["size"])[terms["node"]]
        parts = np.append(self.gain[is_split], self.gain[terms["node"]] * shares)
        gains = np.bincount(features, parts, self.n_features)
        return gains / gains.sum() if normalize and gains.any() else gains.astype(np.float64)

    @cached_property
    def _depths(self) -> Array:
        depths = np.empty(self.node_count, np.int64)
        measure_depths(self.parent, depths)
        return depths

    @property
    def _is_oblique(self) -> bool:
        return len(self._terms) > 0

    @cached_property
    def _sums(self) -> tuple[Array, Array]:
        """The TERMs as a kernel reads them, and where each node's begin."""
        starts = np.searchsorted(self._terms["node"], np.arange(self.node_count + 1))
        return self._terms.copy(), starts

    def _walk(self, columns: Array, first_row: int, leaves: Array) -> None:
        """Find by the TESTs where some rows come to rest, if their `leaves` are still negative."""
        if self._is_oblique:
            tree = SumTree(self._routing, self._paths.children, *self._sums)
            walk_sums(tree, columns, first_row, leaves, sum_walk_workspace(len(leaves)))
        else:
            walk_routes(self._routing, self._paths, columns, first_row, leaves)

    def _paths_to(self, leaves: Array) -> csr_matrix:
        """Return a row for each leaf, with 1 at each node on the way to it."""
        row_starts = np.concatenate([[0], np.cumsum(self._depths[leaves] + 1)])
        paths = np.empty(row_starts[-1], np.intp)
        trace_paths(self.parent, leaves, row_starts, paths)
        return csr_matrix((np.ones_like(paths), paths, row_starts), (len(leaves), self.node_count))

    @property
    def _flat_values(self) -> Array:
        """A row for each node, with the values of one output after another."""
        return self.value.reshape(self.node_count, -1)

    @cached_property
    def _majority(self) -> Array:
        return self._first_best(self._flat_values)

    @property
    def _tie_margin(self) -> float:
        """How close two merits must be to tie. A blend's rounding depends on its order of sums."""
        if self._costs is not None:  # `_payoffs` has the margin
            return 0.0
        return max(self.tolerance, _BLEND_ROUNDING * self.spreads_missing)

    @cached_property
    def _payoffs(self) -> Array:
        """Minus the costs. Each later class is a trifle dearer, lest rounding decide a tie."""
        assert self._costs is not None
        places = np.argsort(self._tie_order) if len(self._tie_order) else range(len(self._costs))
        return -self._costs / (self._costs.max() or 1.0) * (1 + _BLEND_ROUNDING * np.array(places))

    def _merits(self, shares: Array) -> Array:
        """Return what the winning class has most of: its share, or else minus its expected cost."""
        return shares if self._costs is None else shares @ beside(self._payoffs, shares)

    def _first_best(self, shares: Array) -> Array:
        """Return the class that wins each row of shares, which may be on a device.

        With several outputs, a row has the shares of each in turn, and a winner for each.
        """
        if self.n_outputs > 1:
            return self._winners(shares.reshape(-1, self.max_n_classes)).reshape(-1, self.n_outputs)
        return self._winners(shares)

    def _winners(self, shares: Array) -> Array:
        merits = self._merits(shares)
        if len(self._tie_order):
            merits = merits[:, self._tie_order.tolist()]
        if self._tie_margin:
            merits = merits > merits.max(axis=1, keepdims=True) - self._tie_margin
        best = merits.argmax(axis=1)
        return look_up(self._tie_order, best) if len(self._tie_order) else best

    @cached_property
    def _all_tests(self) -> Array:
        nodes = np.flatnonzero((self.feature >= 0) & ~np.isnan(self.threshold))
        numeric = threshold_tests(nodes, self.feature[nodes], self.threshold[nodes])
        return in_node_order(numeric, self._tests)

    @cached_property
    def _routes(self) -> Array:
        routes = np.empty(self.node_count, ROUTE)
        n_tests = np.bincount(self._all_tests["node"], minlength=self.node_count)
        n_children = np.bincount(self.parent[1:], minlength=self.node_count)
        routes["first_test"], routes["stop_test"] = np.cumsum(n_tests) - n_tests, np.cumsum(n_tests)
        routes["first_child"] = np.cumsum(n_children) - n_children
        routes["n_children"] = n_children
        routes["missing_branch"] = self.missing_branch
        return routes

    @cached_property
    def _routing(self) -> Routing:
        """The splits as prediction kernels read them, with the tolerance in the thresholds."""
        tests = self._all_tests.copy()
        tests["threshold"] = with_tolerance(tests["threshold"], self.tolerance)
        return Routing(self._routes, tests, self._categories.copy())

    @cached_property
    def _paths(self) -> Paths:
        parent = self.parent
        weight = self.weighted_n_node_samples
        children = np.argsort(parent[1:], kind="stable") + 1
        next_siblings = np.zeros(self.node_count, np.int64)
        next_siblings[children[:-1]] = children[1:] * (np.diff(parent[children]) == 0)
        totals = np.bincount(parent[1:], weight[1:])[parent[1:]]
        shares = np.ones(self.node_count)
        np.divide(weight[1:], totals, out=shares[1:], where=totals > 0)
        return Paths(_frozen(children), parent, next_siblings, shares)
