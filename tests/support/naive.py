"""A slow, plain twin of the engine, which tries every cut and judges fitted trees."""

import heapq
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Cut(NamedTuple):
    feature: int
    threshold: float
    missing_left: bool
    gain: float


class Problem:
    """Rows, a criterion and leaf limits. Sums are taken in extended precision."""

    def __init__(self, X, y, weights=None, criterion="gini", min_rows=1, min_weight_share=0.0):
        self.X = np.asarray(X, dtype=float)
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        self.weights = self.weights.astype(np.longdouble)
        self.criterion, self.min_rows = criterion, min_rows
        self.min_weight = min_weight_share * float(self.weights.sum())
        if criterion == "squared_error":
            self.Y = np.asarray(y, dtype=float)[:, None].astype(np.longdouble)
        else:
            self.Y = (np.asarray(y)[:, None] == np.unique(y)).astype(np.longdouble)
        self.all_rows = np.flatnonzero(self.weights > 0)

    def value(self, rows):
        return self.weights[rows] @ self.Y[rows] / self.weights[rows].sum()

    def loss(self, rows):
        """Return weight x impurity."""
        weights = self.weights[rows]
        if self.criterion == "entropy":
            shares = self.value(rows)
            return -weights.sum() * (shares[shares > 0] * np.log2(shares[shares > 0])).sum()
        offsets = self.Y[rows] - self.Y[rows[weights.argmax()]]
        return weights @ ((offsets - weights @ offsets / weights.sum()) ** 2).sum(axis=1)

    def is_pure(self, rows):
        return not np.ptp(self.Y[rows], axis=0).any()

    def rounding(self, rows, cut=None):
        """Return the error that docs/exact-search.md allows in a node's loss, or a cut's gain."""
        if self.criterion != "squared_error":
            return 1e-11 * float(self.weights[rows].sum())
        error = 1e-10 * float(self.loss(rows))
        if cut is None:
            return error
        weights, is_left = self.weights[rows], self.goes_left(rows, *cut[:3])
        lighter = min(weights[is_left].sum(), weights[~is_left].sum())
        return error + abs(cut.gain) * float(1e-13 * len(rows) * weights.max() / lighter)

    def goes_left(self, rows, feature, threshold, missing_left):
        values = self.X[rows, feature]
        return np.where(np.isnan(values), missing_left, values <= threshold).astype(bool)

    def cuts(self, rows):
        """List every allowed cut, in the order of the tie rule."""
        cuts, loss = [], self.loss(rows)
        for feature in range(self.X.shape[1]):
            values = self.X[rows, feature]
            known = np.unique(values[~np.isnan(values)])
            thresholds = [midpoint(*pair) for pair in pairwise(known)]
            sides = [False, True] if np.isnan(values).any() else [False]
            options = [(threshold, side) for threshold in thresholds for side in sides]
            for threshold, side in [*options, (np.inf, False)]:
                is_left = self.goes_left(rows, feature, threshold, side)
                parts = rows[is_left], rows[~is_left]
                if all(self.is_large_enough(part) for part in parts):
                    gain = loss - self.loss(parts[0]) - self.loss(parts[1])
                    cuts.append(Cut(feature, threshold, side, float(gain)))
        return cuts

    def is_large_enough(self, rows):
        return len(rows) >= self.min_rows and float(self.weights[rows].sum()) >= self.min_weight


def midpoint(low, high):
    with np.errstate(invalid="ignore"):
        middle = low / 2 + high / 2
    return float(middle if low <= middle < high else low)


def rows_by_node(tree, problem):
    """Route the training rows down a tree."""
    rows = {0: problem.all_rows}
    for node in np.flatnonzero(tree.children_left >= 0):
        test = tree.feature[node], tree.threshold[node], tree.missing_go_to_left[node]
        is_left = problem.goes_left(rows[node], *test)
        rows[tree.children_left[node]] = rows[node][is_left]
        rows[tree.children_right[node]] = rows[node][~is_left]
    return rows


def check_statistics(tree, problem):
    """Assert that every node describes the rows that reach it."""
    root_weight = float(problem.weights.sum())
    for node, rows in rows_by_node(tree, problem).items():
        weight, rounding = float(problem.weights[rows].sum()), problem.rounding(rows)
        value = problem.value(rows).astype(float)
        assert tree.n_node_samples[node] == len(rows)
        assert abs(tree.weighted_n_node_samples[node] - weight) <= 1e-13 * weight
        room = 1e-7 * (rounding / weight) ** 0.5 + 2 * np.spacing(np.abs(value))
        assert np.all(np.abs(tree.value[node, 0] - value) <= room)
        if problem.is_pure(rows):
            assert tree.impurity[node] == 0
            assert np.array_equal(tree.value[node, 0], problem.Y[rows[0]])
        else:
            assert abs(tree.impurity[node] * weight - problem.loss(rows)) <= rounding
        if tree.children_left[node] >= 0:
            family = [node, tree.children_left[node], tree.children_right[node]]
            losses = tree.impurity[family] * tree.weighted_n_node_samples[family]
            gain = losses[0] - losses[1] - losses[2]
            cut = Cut(tree.feature[node], tree.threshold[node], tree.missing_go_to_left[node], gain)
            assert abs(tree.gain[node] * root_weight - gain) <= 10 * problem.rounding(rows, cut)


def check_splits(tree, problem, max_depth=None, min_split_rows=2, ties_are_exact=False):
    """Assert that every split is the best cut, and that no leaf could have been split."""
    depths, reached = tree.compute_node_depths() - 1, rows_by_node(tree, problem)
    for node, rows in reached.items():
        may_split = depths[node] != max_depth and len(rows) >= min_split_rows
        cuts = problem.cuts(rows) if may_split and not problem.is_pure(rows) else []
        assert bool(cuts) == (tree.children_left[node] >= 0), f"node {node}"
        if not cuts:
            continue
        feature, threshold = tree.feature[node], tree.threshold[node]
        missing_left = bool(tree.missing_go_to_left[node])
        if not np.isnan(problem.X[rows, feature]).any():
            children = tree.children_left[node], tree.children_right[node]
            left, right = tree.weighted_n_node_samples[list(children)]
            assert missing_left == (left > right)
            missing_left = False
        top = max(cuts, key=lambda cut: cut.gain)
        bar = top.gain - problem.rounding(rows, top)
        best = [cut[:3] for cut in cuts if cut.gain >= bar]
        assert (feature, threshold, missing_left) in (best[:1] if ties_are_exact else best), node


def best_first_nodes(full_tree, n_leaves):
    """Return the nodes of a fully grown tree that best-first growth reaches."""
    reached, waiting = [0], [(-full_tree.gain[0], 0)] * int(full_tree.node_count > 1)
    while waiting and len(reached) < 2 * n_leaves - 1:
        _, node = heapq.heappop(waiting)
        for child in full_tree.children_left[node], full_tree.children_right[node]:
            reached.append(child)
            if full_tree.children_left[child] >= 0:
                heapq.heappush(waiting, (-full_tree.gain[child], child))
    return sorted(reached)
