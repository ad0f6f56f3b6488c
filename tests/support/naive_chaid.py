"""CHAID as its rules are written: slow, and from the rows themselves.

A tree is a nested dict. A group is a list of category names or bin numbers, with None for missing.
"""

import math
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy import special


def edges_of(values, weights, n_bins):
    is_known = ~np.isnan(values)
    values, weights = values[is_known], weights[is_known]
    total = sum(map(Fraction, weights))
    highest = {}
    for value in np.unique(values):
        up_to = sum(map(Fraction, weights[values <= value]))
        highest[math.ceil(n_bins * up_to / total)] = float(value)
    return list(highest.values())[:-1]


@cache
def stirling(n, k):
    signed = ((-1) ** j * math.comb(k, j) * (k - j) ** n for j in range(k + 1))
    return sum(signed) // math.factorial(k)


def multiplier(kind, n, k, exhaustive):
    if exhaustive:
        return n * (n * n - 1) // 2 if kind == "nominal" else n * (n - 1) // 2
    if kind == "floating":
        return math.comb(n - 2, k - 2) + k * math.comb(n - 2, k - 1)
    return stirling(n, k) if kind == "nominal" else math.comb(n - 1, k - 1)


def chi_square(table, test):
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    terms = (table - expected) ** 2 / expected
    if test == "likelihood_ratio":
        terms = 2 * special.kl_div(table, expected)
    df = (table.shape[0] - 1) * (table.shape[1] - 1)
    statistic = terms.sum() if terms.sum() > 1e-12 else 0.0
    return statistic, [df], special.chdtrc(df, statistic) if df else 1.0


def anova(groups):
    """Take the targets and the weights of each group."""
    sizes = np.array([w.sum() for _, w in groups])
    means = np.array([y @ w for y, w in groups]) / sizes
    between = sizes @ (means - sizes @ means / sizes.sum()) ** 2
    within = sum(w @ (y - mean) ** 2 for (y, w), mean in zip(groups, means, strict=True))
    df = [len(groups) - 1, sizes.sum() - len(groups)]
    if min(df) < 1 or between < 1e-20:
        return 0.0, df, 1.0
    statistic = between / df[0] / (within / df[1]) if within > 1e-20 else math.inf
    return statistic, df, special.fdtrc(*df, statistic)


def first_best(options, merit):
    merits = [merit(option) for option in options]
    least = max(merits) - 1e-10 * abs(max(merits))
    return next(o for o, own in zip(options, merits, strict=True) if own >= least)


def merged(groups, a, b):
    a, b = sorted((a, b))
    return [sorted(g + groups[b]) if i == a else g for i, g in enumerate(groups) if i != b]


class Feature:
    """One feature in one node. `codes` are positions in `names`, which end with None."""

    def __init__(self, name, codes, names, is_nominal, y, weights, model):
        self.name, self.codes, self.names, self.model = name, codes, names, model
        self.y, self.weights = y, weights
        self.present = np.unique(codes).tolist()
        self.missing = [len(names) - 1]
        is_floating = self.present[-1:] == self.missing
        self.kind = "nominal" if is_nominal else "floating" if is_floating else "ordinal"
        self._tests = {}

    def rows(self, group):
        return np.flatnonzero(np.isin(self.codes, group))

    def test(self, groups):
        key = tuple(map(tuple, groups))
        if key not in self._tests:
            parts = [(self.y[rows], self.weights[rows]) for rows in map(self.rows, groups)]
            if hasattr(self.model, "test"):
                table = [np.bincount(y, w, self.y.max() + 1) for y, w in parts]
                self._tests[key] = chi_square(np.array(table), self.model.test)
            else:
                self._tests[key] = anova(parts)
        return self._tests[key]

    def p(self, groups):
        return self.test(groups)[2]

    def pairs(self, groups):
        if self.kind == "nominal":
            return list(combinations(range(len(groups)), 2))
        if groups[-1] != self.missing:
            return list(pairwise(range(len(groups))))
        last = len(groups) - 1
        return sorted([*pairwise(range(last)), *((i, last) for i in range(last))])

    def closest(self, groups, pairs):
        return first_best(pairs, lambda pair: self.p([groups[i] for i in pair]))

    def merge(self):
        is_floating = self.kind == "floating"
        stages = [[[code] for code in self.present[: len(self.present) - is_floating]]]
        while len(groups := stages[-1]) > 2:
            a, b = self.closest(groups, self.pairs(groups))
            if (
                self.p([groups[a], groups[b]]) <= self.model.alpha_merge
                and not self.model.exhaustive
            ):
                break
            stages.append(merged(groups, a, b))
        if self.model.exhaustive:
            groups = first_best(stages, lambda stage: -self.p(stage))
        if is_floating:
            apart = [*groups, self.missing]
            pair = self.closest(apart, [(i, len(groups)) for i in range(len(groups))])
            groups = first_best([merged(apart, *pair), apart], lambda stage: -self.p(stage))
        return groups

    def enlarge(self, groups):
        while len(groups) > 1:
            rows = list(map(self.rows, groups))
            small = [i for i, own in enumerate(rows) if len(own) < self.model.min_samples_leaf]
            if not small:
                break
            lightest = min(small, key=lambda i: self.weights[rows[i]].sum())
            pairs = [pair for pair in self.pairs(groups) if lightest in pair]
            groups = merged(groups, *self.closest(groups, pairs))
        return groups

    def describe(self, groups):
        statistic, df, p = self.test(groups)
        times = multiplier(self.kind, len(self.present), len(groups), self.model.exhaustive)
        times = times if self.model.bonferroni else 1
        return {
            "feature": self.name,
            "kind": self.kind,
            "groups": [[self.names[code] for code in group] for group in groups],
            "statistic": statistic,
            "df": df,
            "p": p,
            "multiplier": times,
            "p_adjusted": min(times * p, 1.0),
        }


def _coded(column, weights, n_bins):
    """Return a column's codes, their names, whether it is nominal, and its edges."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        names = [*column.cat.categories, None]
        return column.cat.codes.to_numpy(int) % len(names), names, not column.cat.ordered, None
    values = column.to_numpy(float)
    edges = edges_of(values, weights, n_bins)
    codes = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return codes, [*range(len(edges) + 1), None], False, edges


def grow(model, X, y, weights):
    """Return the `edges`, `tree` and `train_node` of numbers and pandas categories.

    Classes must be numbered from 0. `model` has the parameters.
    """
    kept = np.flatnonzero(X.notna().any(axis=1) & (weights > 0))
    y, weights = y[kept], weights[kept]
    columns = {name: _coded(X[name].iloc[kept], weights, model.n_bins) for name in X}
    ends = np.full(len(X), None)
    nodes = []

    def grow_node(rows, depth):
        nodes.append(node := {"id": len(nodes) + 1, "n": len(rows)})
        ends[kept[rows]] = node["id"]
        if np.ptp(y[rows]) == 0 or depth == model.max_depth or len(rows) < model.min_samples_split:
            return node
        offers = []
        for name, (codes, names, is_nominal, _) in columns.items():
            feature = Feature(name, codes[rows], names, is_nominal, y[rows], weights[rows], model)
            if len(feature.present) > 1 and len(groups := feature.merge()) > 1:
                offers.append((feature, groups, feature.describe(groups)))
        for key in ("p_adjusted", "p") if offers else ():
            least = min(split[key] for _, _, split in offers)
            offers = [offer for offer in offers if offer[2][key] <= least * (1 + 1e-9)]
        if not offers or offers[0][2]["p_adjusted"] > model.alpha_split:
            return node
        feature, groups, _ = offers[0]
        if len(groups := feature.enlarge(groups)) > 1:
            node["split"] = feature.describe(groups)
            node["children"] = [grow_node(rows[feature.rows(g)], depth + 1) for g in groups]
        return node

    tree = grow_node(np.arange(len(kept)), 0)
    edges = {name: column[3] for name, column in columns.items() if column[3] is not None}
    return {"edges": edges, "tree": tree, "train_node": ends.tolist()}
