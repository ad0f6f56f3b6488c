"""A slow, plain twin for categories, multiway splits and every way of routing missing values."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from naive import midpoint

UNDECIDED = -1
LAST_RESORT = 1e300  # the charge for an ID, which swallows any gain


class Option(NamedTuple):
    feature: int
    gain: float  # in weight x impurity
    branches: np.ndarray  # of each row


class Twin:
    """Judges each node of a fitted model by the weights that reach it."""

    def __init__(self, model, X, y, weights, criterion):
        self.model, self.tree, self.criterion = model, model.tree_, criterion
        self.is_categorical = [X[name].dtype == "category" for name in X]
        coded = X.apply(lambda c: c.cat.codes.replace(-1, np.nan) if c.dtype == "category" else c)
        self.X, self.is_multiway = coded.to_numpy(float), not hasattr(model, "splitter")
        self.weights = np.ones(len(y)) if weights is None else weights.astype(float)
        if model.missing == "surrogate":
            self.weights[np.isnan(self.X).all(axis=1)] = 0
        is_regression = criterion in ("squared_error", "sd")
        self.Y = (y[:, None] if is_regression else y[:, None] == np.unique(y)).astype(float)

    def loss(self, weights):
        if not weights.any():
            return 0.0
        mean = weights @ self.Y / weights.sum()
        if self.criterion == "entropy":
            return -weights.sum() * (mean[mean > 0] * np.log2(mean[mean > 0])).sum()
        squares = weights @ ((self.Y - mean) ** 2).sum(axis=1)
        return np.sqrt(squares * weights.sum()) if self.criterion == "sd" else squares

    def gain(self, weights, branches):
        parts = [weights * (branches == b) for b in np.unique(branches[branches != UNDECIDED])]
        return self.loss(sum(parts)) - sum(map(self.loss, parts))

    def charge(self, weights, feature, branches):
        """Return what a split pays for its feature's categories, in weight x impurity."""
        model = self.model
        is_subset = self.is_categorical[feature] and not self.is_multiway
        if not (is_subset and model.pool_rare_levels and model.categorical_split == "subset"):
            return 0.0
        values = self.X[:, feature]
        used = weights if model.missing == "learn" else weights * ~np.isnan(values)
        variance = 1.0 if self.criterion == "entropy" else self.loss(weights) / weights.sum()
        if self.criterion == "gini" and used.any():
            variance = min(variance, (used @ self.Y).max() / used.sum())
        n_categories = len(np.unique(values[used > 0]))
        row_weight = (weights @ weights) / weights.sum()
        charge = 1.3 * max(n_categories - 2, 0)
        has_few_rows = np.count_nonzero(weights) < 4 * n_categories
        if has_few_rows and charge * row_weight > 1.01 * weights.sum():
            return LAST_RESORT
        if self.criterion != "squared_error":
            others = [(used > 0) & (in_class == 0) for in_class in self.Y.T]
            m = max(min(len(np.unique(values[rows])) for rows in others), 1)
            rare = 2 * m * np.log(np.e * n_categories / m) * max(variance, 0.5)
            return min(charge * variance, rare) * row_weight
        for side in (used * (branches == branch) for branch in (0, 1)):
            if len(np.unique(values[side > 0])) == 1 and 50 * side.sum() >= used.sum():
                return 0.0
        return charge * variance * row_weight

    def divisions(self, weights, feature):
        """List the branches that each test of a feature gives the rows."""
        values = self.X[:, feature]
        known = np.unique(values[(weights > 0) & ~np.isnan(values)])
        if not self.is_categorical[feature]:
            found = [values > midpoint(*pair) for pair in pairwise(known)]
        elif self.is_multiway:
            found = [np.nan_to_num(values)] * (len(known) > 1)
        else:
            sizes = [1] if self.model.categorical_split == "one_vs_rest" else range(1, len(known))
            found = [np.isin(values, subset) for n in sizes for subset in combinations(known, n)]
        is_missing = np.isnan(values)
        if self.model.missing != "learn":
            return [np.where(is_missing, UNDECIDED, branches) for branches in found]
        if self.is_categorical[feature] and self.is_multiway:
            joined = [np.where(is_missing, b, branches) for branches in found for b in known]
            return joined or [is_missing.astype(int)]
        either = [np.where(is_missing, side, branches) for branches in found for side in (0, 1)]
        is_one_category = self.is_categorical[feature] and self.model.categorical_split != "subset"
        return either if is_one_category else [*either, is_missing.astype(int)]

    def options(self, weights):
        return [
            Option(feature, self.gain(weights, branches), branches)
            for feature in range(self.X.shape[1])
            for branches in self.divisions(weights, feature)
            if len(set(branches[weights > 0]) - {UNDECIDED}) > 1
        ]

    def branches_of(self, test):
        values = self.X[:, test.feature]
        if test.threshold is not None:
            found = (values > test.threshold + self.tree.tolerance) ^ test.low_branch
        else:
            other = UNDECIDED if test.other_branch is None else test.other_branch
            found = [test.branches.get(value, other) for value in values]
        return np.where(np.isnan(values), UNDECIDED, found)

    def pour(self):
        """Return the weight of each row in each node."""
        reached = {0: self.weights}
        for node in np.flatnonzero(self.tree.feature >= 0):
            weights, branches = reached[node], np.full(len(self.X), UNDECIDED)
            for test in self.tree.tests(node):
                branches = np.where(branches == UNDECIDED, self.branches_of(test), branches)
            known = weights[branches != UNDECIDED].sum()
            for branch, child in enumerate(self.tree.children(node)):
                share = branch == self.tree.missing_branch[node]
                if self.model.missing == "fractional":
                    share = weights[branches == branch].sum() / known
                reached[child] = weights * np.where(
                    branches == UNDECIDED, share, branches == branch
                )
        return reached

    def check_statistics(self):
        tree, reached = self.tree, self.pour()
        blended = np.zeros_like(self.Y)
        for node, weights in reached.items():
            assert tree.n_node_samples[node] == np.count_nonzero(weights)
            np.testing.assert_allclose(tree.weighted_n_node_samples[node], weights.sum())
            loss = tree.impurity[node] * weights.sum()
            np.testing.assert_allclose(loss, self.loss(weights), atol=1e-7)
            value = (
                weights @ self.Y / weights.sum()
                if weights.any()
                else tree.value[tree.parent[node], 0]
            )
            np.testing.assert_allclose(tree.value[node, 0], value, atol=1e-10)
            resting = weights - sum(reached[child] for child in tree.children(node))
            blended += resting[:, None] * value
        return blended

    def check_splits(self, max_depth):
        """Assert that every split gains the most, and that no leaf should have been split."""
        depths, tree = self.tree.compute_node_depths() - 1, self.tree
        rising = np.sort(self.weights[self.weights > 0])
        floor = rising[min(max(len(rising) // 10, 1), 1000, len(rising) - 1)]
        for node, weights in self.pour().items():
            is_open = depths[node] < max_depth and weights.sum() >= floor * (1 - 1e-10)
            options = (
                self.options(weights)
                if is_open and np.ptp(self.Y[weights > 0], axis=0).any()
                else []
            )
            if tree.feature[node] < 0:
                best = max((option.gain for option in options), default=-1.0)
                assert best < (1e-6 * self.loss(weights) + 1e-12 if self.is_multiway else -0.5)
                continue
            split, *surrogates = tree.tests(node)
            branches = self.branches_of(split)
            if self.model.missing == "learn":
                branches[branches == UNDECIDED] = tree.missing_branch[node]
            best = max(
                option.gain - self.charge(weights, option.feature, option.branches)
                for option in options
            )
            merit = self.gain(weights, branches) - self.charge(weights, split.feature, branches)
            np.testing.assert_allclose(merit, best, atol=1e-6)
            if self.model.missing == "surrogate":
                self.check_surrogates(weights, split.feature, branches, surrogates)

    def check_surrogates(self, weights, feature, branches, surrogates):
        decided, expected = weights * (branches != UNDECIDED), []
        for other in set(range(self.X.shape[1])) - {feature}:
            values = self.X[:, other]
            usable = decided * ~np.isnan(values)
            if self.is_categorical[other]:
                by_category = [usable * (values == category) for category in np.unique(values)]
                best = sum(max(w[branches == 0].sum(), w[branches == 1].sum()) for w in by_category)
                two_rows = 2 * usable.sum() / max(np.count_nonzero(usable), 1)
                best *= min(best, usable.sum() - best) >= two_rows
            else:
                cuts = self.divisions(weights, other)
                cuts = [
                    c for c in cuts if min(np.count_nonzero(usable[c == b]) for b in (0, 1)) > 1
                ]
                best = max(
                    (usable[c == branches ^ f].sum() for c in cuts for f in (0, 1)), default=0
                )
            if best > max(decided[branches == 0].sum(), decided[branches == 1].sum()):
                expected.append((-best, other))
        found = [(-decided[self.branches_of(s) == branches].sum(), s.feature) for s in surrogates]
        assert found == sorted(expected)[:5]
