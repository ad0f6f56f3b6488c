"""A slow, plain maker of rule sets, which works everything out anew at each step.

X holds numbers, with a category as its position. A clause is (feature, sign, value), where the
sign is "<=", ">" or "in".
"""

import math
from functools import cache

import numpy as np
from scipy.special import gammaln, xlogy

TIE = 1e-6


def log2_factorial(n):
    return gammaln(n + 1) / math.log(2)


def log2_choose(n, k):
    return log2_factorial(n) - log2_factorial(k) - log2_factorial(n - k)


def meets(X, clauses):
    is_met = np.ones(len(X), bool)
    for feature, sign, value in clauses:
        x = X[:, feature]
        if sign == "in":
            is_met &= np.isin(x, list(value))
        else:
            is_met &= x - value < 1e-6 if sign == "<=" else x - value >= 1e-6
    return is_met


def leaf_rules(tree, n_categories, node=0, path=()):
    """Yield (clauses, class) for each leaf with rows. Sibling leaves of a class may share one."""
    if tree.feature[node] < 0:
        if path and tree.weighted_n_node_samples[node] > 0:
            yield list(path), tree._majority[node]
        return
    (test,) = tree.tests(node)
    feature, children = test.feature, tree.children(node)
    if test.threshold is not None:
        steps = [(children[0], "<=", test.threshold), (children[1], ">", test.threshold)]
    else:
        allowed = [value for f, _, value in path if f == feature] or [range(n_categories[feature])]
        groups = {}
        for branch, child in enumerate(children):
            is_filled_leaf = tree.feature[child] < 0 < tree.weighted_n_node_samples[child]
            key = ("class", tree._majority[child]) if is_filled_leaf else child
            own = {c for c in allowed[0] if test.branches.get(c, test.other_branch) == branch}
            groups.setdefault(key, (child, "in", set()))[2].update(own)
        steps = [(child, sign, frozenset(own)) for child, sign, own in groups.values() if own]
    for child, sign, value in steps:
        longer = {clause[:2]: clause for clause in [*path, (feature, sign, value)]}
        yield from leaf_rules(tree, n_categories, child, tuple(longer.values()))


def probabilities(X, rules, default):
    """Return the mean votes of the rules, given as (clauses, votes), that each row meets."""
    result = np.tile(default, (len(X), 1))
    for i in range(len(X)):
        if fired := [votes for clauses, votes in rules if meets(X[i : i + 1], clauses)[0]]:
            result[i] = np.mean(fired, axis=0)
    return result


class Maker:
    """Every row must have a positive weight."""

    def __init__(self, X, y, weights, costs=None):
        self.X, self.y, self.weights = X, y, weights
        self.n_values = [len(set(x[~np.isnan(x)])) for x in X.T]
        self.n_classes = y.max() + 1
        costs = 1 - np.eye(self.n_classes) if costs is None else costs
        stakes = costs.sum(axis=1) / (self.n_classes - 1)
        scale = (weights @ stakes[y]) / (weights @ stakes[y] ** 2)  # gives Kish's effective total
        self.losses, self.stakes = costs * scale, stakes * scale

    def price(self, clause):
        feature, sign, value = clause
        n = self.n_values[feature]
        test = log2_choose(n, len(value)) if sign == "in" else math.log2(max(n - 1, 1))
        return (math.log2(self.X.shape[1]) + test) / 2

    def by_class(self, rows):
        return np.bincount(self.y[rows], self.weights[rows], self.n_classes)

    def saving(self, clauses, clause, label):
        """Return the information that a clause gives, among the rows that meet the others."""
        wide = meets(self.X, [other for other in clauses if other != clause])
        is_met = meets(self.X, [clause])
        parts = [self.by_class(wide & side) * self.stakes for side in (is_met, ~is_met)]
        table = np.array([[part[label], np.delete(part, label).sum()] for part in parts])
        if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
            return 0.0
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        gain = xlogy(table, table / expected).sum() / math.log(2)
        return gain if table[0, 0] >= expected[0, 0] else -gain

    def generalise(self, clauses, label, markup=1):
        while len(clauses) > 1:
            profits = [self.saving(clauses, c, label) - markup * self.price(c) for c in clauses]
            if min(profits) >= TIE:
                break
            last = max(i for i, profit in enumerate(profits) if profit < min(profits) + TIE)
            clauses = clauses[:last] + clauses[last + 1 :]
        return clauses

    def votes(self, clauses, label):
        added = np.full(self.n_classes, 1 / (self.n_classes - 1))
        added[label] = 1
        added /= self.stakes
        smoothed = self.by_class(meets(self.X, clauses)) + 2 * added / added.sum()
        return smoothed / smoothed.sum()

    def cheapest(self, shares):
        expected = shares @ self.losses
        return np.argmax(expected < expected.min() + 1e-9)

    def length(self, rules):
        """Return the bits of some rules, given as (clauses, votes), and of their errors."""
        sums, is_covered = np.zeros((len(self.y), self.n_classes)), np.zeros(len(self.y), bool)
        bits = -log2_factorial(len(rules)) / 2
        for clauses, votes in rules:
            rows = meets(self.X, clauses)
            sums[rows] += np.rint(votes @ self.losses / self.losses.max() * 2**19)
            is_covered |= rows
            bits += sum(map(self.price, clauses)) - log2_factorial(len(clauses)) / 2
        errors = (self.weights * self.losses[self.y, sums.argmin(axis=1)])[is_covered].sum()
        errors += (self.by_class(~is_covered) @ self.losses).min()
        total = self.weights.sum()
        named = min(errors, total * (1 - 1 / self.n_classes))
        return (
            bits
            + log2_choose(total, named)
            + named * math.log2(self.n_classes - 1)
            + errors
            - named
        )

    def select(self, rules):
        @cache
        def length(used):
            return self.length([rules[i] for i in sorted(used)])

        def saving(used, i):
            return length(used) - length(used ^ {i})

        def improved(used, tried):
            savings = {i: saving(used, i) for i in tried}
            for i in sorted(savings, key=lambda i: -round(savings[i] / TIE)):
                if savings[i] > TIE and saving(used, i) > TIE:
                    used = used ^ {i}
            return used

        every = range(len(rules))
        usual = self.cheapest(self.by_class(self.y >= 0))
        used = improved(frozenset(every), [i for i in every if self.cheapest(rules[i][1]) == usual])
        while (better := improved(used, every)) != used:
            used = better
        return [rules[i] for i in sorted(used)]

    def make(self, drafts, markup=1):
        """Return the rules as (clauses, votes), and the default's votes."""
        offered = {}
        for draft, label in drafts:
            clauses = self.generalise(draft, label, markup)
            votes = self.votes(clauses, label)
            weights = self.by_class(meets(self.X, clauses))
            if self.cheapest(weights) == self.cheapest(votes) == label:
                offered.setdefault(frozenset(clauses), (clauses, votes))
        rules = self.select(list(offered.values()))
        is_left = ~np.any([meets(self.X, clauses) for clauses, _ in rules] or [self.y < 0], axis=0)
        default = self.by_class(is_left) + self.by_class(self.y >= 0) / self.weights.sum()
        return rules, default / default.sum()
