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
    """The structure of a fitted tree, as a model's ``tree_`` holds it.

    Each array has one element for each node, and is read-only. Nodes are numbered depth-first,
    starting with 0 for the root. Attributes that scikit-learn's ``tree_`` also has mean the same
    here. For splits on categories or with more than two branches, use `children` and `tests`, which
    describe splits of every kind.

    Attributes
    ----------
    n_features : int
        The number of columns in the training data.
    parent : ndarray of int
        The parent of each node, or -1 for the root.
    feature : ndarray of int
        The feature that each node splits on, or -2 for a leaf. For an oblique split, it is the
        feature that matters most in the sum.
    threshold : ndarray of float
        Rows with a value up to and including this go left. It is -2 for a leaf, infinity for a
        split that separates missing values from all the others, and NaN for a split on categories,
        intervals or a sum.
    missing_branch : ndarray of int
        The branch, counting from 0, that a row takes if no test can place it, as when its value is
        missing. It is -2 for a leaf, or if such rows stop at the node.
    gain : ndarray of float
        How much each split reduces impurity, multiplied by the node's fraction of the total weight.
    impurity : ndarray of float
        The impurity of the training rows in each node, as the criterion measures it.
    n_node_samples : ndarray of int
        The number of training rows in each node, not counting rows of weight 0.
    weighted_n_node_samples : ndarray of float
        The total weight of those rows.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        For a classifier, each class's fraction of the node's weight. For a regressor, the mean
        target, or the median with ``criterion="absolute_error"``. A node with no training rows has
        its parent's value.
    spreads_missing : bool
        Whether prediction sends a row that no test can place down every branch, in proportion to
        the children's training weights. If so, `missing_branch` is the child with the most training
        weight, and only ``apply`` and ``decision_path`` use it.
    tolerance : float
        A value that exceeds a threshold by less than this counts as equal to it, and class
        probabilities this close count as tied. With `spreads_missing`, probabilities within 1e-12
        also count as tied.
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
        """The largest number of classes in any output, or 1 for regression."""
        return self.value.shape[2]

    @property
    def n_classes(self) -> Array:
        """The number of classes of each output."""
        return np.array(self._class_counts or [self.max_n_classes] * self.n_outputs)

    @cached_property
    def children_left(self) -> Array:
        """The first child of each node, or -1 for a leaf."""
        return _frozen(np.where(self.feature < 0, NO_CHILD, np.arange(1, self.node_count + 1)))

    @cached_property
    def children_right(self) -> Array:
        """The last child of each node, or -1 for a leaf. `children` lists those in between too."""
        children = np.full(self.node_count, NO_CHILD)
        np.maximum.at(children, self.parent[1:], np.arange(1, self.node_count))
        return _frozen(children)

    @cached_property
    def missing_go_to_left(self) -> Array:
        """1 for the nodes whose `missing_branch` is the first branch, and 0 for the others."""
        return _frozen((self.missing_branch == 0).view(np.uint8))

    def children(self, node: int) -> Array:
        """Return all the children of a node, in the order of its branches.

        Parameters
        ----------
        node : int
            The number of the node.

        Returns
        -------
        ndarray of int
            The numbers of its children. It is empty for a leaf.
        """
        route = self._routes[node]
        return self._paths.children[route["first_child"] :][: route["n_children"]]

    def tests(self, node: int) -> list[NodeTest]:
        """Describe a node's split, followed by its surrogate splits if it has any.

        A row takes the branch given by the first of these tests that can place it.

        Parameters
        ----------
        node : int
            The number of the node.

        Returns
        -------
        list of NodeTest
            The tests, in the order in which they are tried. It is empty for a leaf.
        """
        route = self._routes[node]
        tests = self._all_tests[route["first_test"] : route["stop_test"]]
        terms = _of_node(self._terms, node % self.node_count)
        described = describe_tests(tests, self._categories, terms, route["n_children"])
        for found in _of_node(self._significance, node % self.node_count):
            described[0] = replace(described[0], significance=describe_significance(found))
        return described

    def apply(self, X: Any) -> Array:
        """Return the number of the node that each row ends up in.

        The estimator's own ``apply`` is faster, and accepts data frames.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, as numbers only. Give a category as its position in the model's
            ``categories_``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The node numbers.
        """
        table = read_sparse(X) if issparse(X) else read_numbers(X)
        leaves = np.full(table.n_rows, -1)
        self._walk(table.columns_for(self.n_features), 0, leaves)
        return leaves

    def predict(self, X: Any) -> Array:
        """Return the `value` of the node that each row ends up in.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        ndarray of shape (n_samples, max_n_classes) or (n_samples, n_outputs, max_n_classes)
            The second shape is for a tree with several outputs.
        """
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> csr_matrix:
        """Return the nodes that each row passes through on its way to a leaf.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, node_count)
            1 where a row passes through a node.
        """
        return self._paths_to(self.apply(X))

    def compute_node_depths(self) -> Array:
        """Return the depth of each node, counting the root as 1."""
        return self._depths + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Return each feature's importance: the total `gain` of the splits on it.

        The gain of an oblique split is divided among its features, in proportion to their
        standardised weights.

        Parameters
        ----------
        normalize : bool, default=True
            Whether to scale the importances so that they sum to 1.

        Returns
        -------
        ndarray of shape (n_features,)
            The importances.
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
