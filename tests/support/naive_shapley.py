"""Shapley values by their definition: a sum over every subset of the features."""

from itertools import combinations
from math import comb, isnan

import numpy as np
from sklearn.base import is_classifier

from histree import AdaBoostClassifier


def branch_shares(tree, node, row, covers):
    """Return the share of a row that takes each branch. They are all 0 if it stays."""
    children = tree.children(node)
    for test in tree.tests(node):
        value = row[test.feature]
        if isnan(value):
            continue
        if test.threshold is not None:
            is_low = value <= test.threshold or value - test.threshold < tree.tolerance
            branch = test.low_branch if is_low else 1 - test.low_branch
        elif test.edges:
            branch = sum(value > edge for edge in test.edges)
        else:
            branch = test.branches.get(int(value), test.other_branch)
        if branch is not None:
            return np.arange(len(children)) == branch
    if tree.spreads_missing:
        return covers[children] / covers[children].sum()
    return np.arange(len(children)) == tree.missing_branch[node]


def expectations(tree, values, covers, row, subsets, node=0):
    """Return, for each subset of features, the value to expect if only those are known."""
    children = tree.children(node)
    if len(children) == 0:
        return np.tile(values[node], (len(subsets), 1))
    below = np.array([expectations(tree, values, covers, row, subsets, c) for c in children])
    own = branch_shares(tree, node, row, covers) * 1.0
    followed = np.tensordot(own, below, 1) if own.any() else values[node]
    averaged = np.tensordot(covers[children] / covers[children].sum(), below, 1)
    is_known = np.array([tree.feature[node] in subset for subset in subsets])
    return np.where(is_known[:, None], followed, averaged)


def terms_of(model):
    """Yield each tree, with its nodes' values in the columns of the result and their covers."""
    fitted = model._fitted_model()
    for i, tree in enumerate(fitted.trees):
        values = tree.value[:, 0]
        if fitted.boosting is not None:
            column = np.eye(len(fitted.boosting.baseline))[i % len(fitted.boosting.baseline)]
            yield tree, values * column, tree.n_node_samples
            continue
        if isinstance(model, AdaBoostClassifier):
            n_classes, weights = model.n_classes_, model.estimator_weights_
            is_vote = tree._majority[:, None] == np.arange(n_classes)
            votes = np.where(is_vote, 1, -1 / (n_classes - 1)) * weights[i] / weights.sum()
            values = np.diff(votes) if n_classes == 2 else votes
        else:
            values = values / len(fitted.trees)
        yield tree, values, tree.weighted_n_node_samples


def shapley_by_subsets(model, X):
    """Return the values as (rows, features, columns)."""
    rows = np.column_stack(list(model._predictor().read(X).each_column())).astype(float)
    n = rows.shape[1]
    subsets = [frozenset(s) for size in range(n + 1) for s in combinations(range(n), size)]
    found = []
    for row in rows:
        totals = sum(expectations(*term, row, subsets) for term in terms_of(model))
        worth = dict(zip(subsets, totals, strict=True))
        found.append(
            [
                sum(
                    (worth[s | {j}] - worth[s]) / (n * comb(n - 1, len(s)))
                    for s in worth
                    if j not in s
                )
                for j in range(n)
            ]
        )
    return np.array(found)


def explained_quantity(model, X):
    """Return what the baseline and the contributions must add up to."""
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    if is_classifier(model):
        return model.predict_proba(X)
    is_log = getattr(model, "loss", None) in ("poisson", "gamma")
    return np.log(model.predict(X)) if is_log else model.predict(X)
