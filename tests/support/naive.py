"""A slow, plain twin of the engine, which tries every cut and judges fitted trees."""

import heapq
from itertools import pairwise
from typing import NamedTuple

import numpy as np

NO_BOUNDS = -np.inf, np.inf


class Cut(NamedTuple):
    feature: int
    threshold: float
    missing_left: bool
    gain: float


class Problem:
    """Rows, a criterion, leaf limits and monotonic directions. Sums are in extended precision."""

    def __init__(
        self,
        X,
        y,
        weights=None,
        criterion="gini",
        min_rows=1,
        min_weight_share=0.0,
        directions=None,
    ):
        self.X = np.asarray(X, dtype=float)
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        self.weights = self.weights.astype(np.longdouble)
        self.criterion, self.min_rows = criterion, min_rows
        self.min_weight = min_weight_share * float(self.weights.sum())
        self.directions = np.zeros(self.X.shape[1]) if directions is None else directions
        outputs = np.asarray(y).reshape(len(y), -1)
        self.n_outputs = outputs.shape[1]
        self.is_regression = criterion in ("squared_error", "poisson", "absolute_error")
        self.Y = (outputs if self.is_regression else one_hot(outputs)).astype(np.longdouble)
        self.all_rows = np.flatnonzero(self.weights > 0)

    def value(self, rows):
        if self.criterion == "absolute_error":
            return np.array([weighted_median(own, self.weights[rows]) for own in self.Y[rows].T])
        return self.weights[rows] @ self.Y[rows] / self.weights[rows].sum()

    def loss(self, rows):
        """Return weight x impurity, which is the mean over the outputs."""
        return self._summed_loss(rows) / self.n_outputs

    def _summed_loss(self, rows):
        weights, Y = self.weights[rows], self.Y[rows]
        if self.criterion == "entropy":
            shares = self.value(rows)
            return -weights.sum() * (shares[shares > 0] * np.log2(shares[shares > 0])).sum()
        if self.criterion == "absolute_error":
            return weights @ abs(Y - self.value(rows)).sum(axis=1)
        if self.criterion == "poisson":
            ratios = np.divide(Y, self.value(rows), out=np.ones_like(Y), where=Y > 0)
            return weights @ (Y * np.log(ratios)).sum(axis=1)
        offsets = Y - self.Y[rows[weights.argmax()]]
        return weights @ ((offsets - weights @ offsets / weights.sum()) ** 2).sum(axis=1)

    def is_pure(self, rows):
        return not np.ptp(self.Y[rows], axis=0).any()

    def rounding(self, rows, cut=None):
        """Return the error that the docs allow in a node's loss, or a cut's gain."""
        weights = self.weights[rows]
        if not self.is_regression:
            return 1e-11 * float(weights.sum())
        error = 1e-10 * float(self.loss(rows))
        if self.criterion != "squared_error" or self.n_outputs > 1:  # these go by the range
            span = self.Y.max() if self.criterion == "poisson" else np.ptp(self.Y, axis=0).max()
            power = 2 if self.criterion == "squared_error" else 1
            error += 1e-12 * float(weights.sum() * span**power)
        if cut is None:
            return error
        is_left = self.goes_left(rows, *cut[:3])
        lighter = min(weights[is_left].sum(), weights[~is_left].sum())
        return error + abs(cut.gain) * float(1e-13 * len(rows) * weights.max() / lighter)

    def goes_left(self, rows, feature, threshold, missing_left):
        values = self.X[rows, feature]
        return np.where(np.isnan(values), missing_left, values <= threshold).astype(bool)

    def cuts(self, rows, bounds=NO_BOUNDS):
        """List every allowed cut, in the order of the tie rule. `bounds` are the node's."""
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
                if self.allows(*parts) and self.obeys(feature, *parts, bounds):
                    gain = loss - self.loss(parts[0]) - self.loss(parts[1])
                    cuts.append(Cut(feature, threshold, side, float(gain)))
        return cuts

    def allows(self, left, right):
        if self.criterion == "poisson":
            has_events = [self.Y[part].any(axis=0) for part in (left, right)]
            if not np.array_equal(*has_events):
                return False
        return self.is_large_enough(left) and self.is_large_enough(right)

    def obeys(self, feature, left, right, bounds):
        direction = int(self.directions[feature])
        if direction == 0:
            return True
        low, high = [self.value(part)[-1] for part in (left, right)][::direction]
        slack = 1e-13 * np.ptp(self.Y)  # for values that are equal but for rounding
        return bounds[0] - slack <= low <= high + slack and high <= bounds[1] + slack

    def is_large_enough(self, rows):
        return len(rows) >= self.min_rows and float(self.weights[rows].sum()) >= self.min_weight


def one_hot(outputs):
    """Return a column for each class of each output, with as many for one as for another."""
    positions = [np.unique(own, return_inverse=True)[1] for own in outputs.T]
    width = max(np.max(positions) + 1, min(len(positions), 2))
    return np.hstack([own[:, None] == np.arange(width) for own in positions])


def weighted_median(values, weights):
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    ends = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return values[order[ends]].mean()


def bounds_by_node(tree, problem):
    """Return the least and the greatest value that monotonic constraints leave to each node."""
    rows, bounds = rows_by_node(tree, problem), {0: NO_BOUNDS}
    for node in np.flatnonzero(tree.children_left >= 0):
        children = [tree.children_left[node], tree.children_right[node]]
        direction = int(problem.directions[tree.feature[node]])
        bounds |= dict.fromkeys(children, bounds[node])
        if direction:
            middle = np.mean([problem.value(rows[child])[-1] for child in children])
            low, high = children[::direction]
            bounds[low], bounds[high] = (bounds[node][0], middle), (middle, bounds[node][1])
    return bounds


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
    root_weight, bounds = float(problem.weights.sum()), bounds_by_node(tree, problem)
    for node, rows in rows_by_node(tree, problem).items():
        weight, rounding = float(problem.weights[rows].sum()), problem.rounding(rows)
        value = problem.value(rows).astype(float)
        is_clipped = bounds[node] != NO_BOUNDS
        if is_clipped:
            last = float(np.clip(value[-1], *bounds[node]))
            value = np.array([1 - last, last][-len(value) :])
        assert tree.n_node_samples[node] == len(rows)
        assert abs(tree.weighted_n_node_samples[node] - weight) <= 1e-13 * weight
        room = 1e-7 * (rounding / weight) ** 0.5 + 2 * np.spacing(np.abs(value))
        room += is_clipped * 1e-12 * np.abs(problem.Y).max()
        assert np.all(np.abs(tree.value[node].ravel() - value) <= room)
        if problem.is_pure(rows):
            assert tree.impurity[node] == 0
            assert is_clipped or np.array_equal(tree.value[node].ravel(), problem.Y[rows[0]])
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
    bounds = bounds_by_node(tree, problem)
    for node, rows in reached.items():
        may_split = depths[node] != max_depth and len(rows) >= min_split_rows
        cuts = problem.cuts(rows, bounds[node]) if may_split and not problem.is_pure(rows) else []
        if tree.children_left[node] < 0:
            # Whether two equal values are in order is up to their rounding.
            are_even = [
                problem.directions[c.feature] and c.gain <= problem.rounding(rows) for c in cuts
            ]
            assert all(are_even), f"node {node}"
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
