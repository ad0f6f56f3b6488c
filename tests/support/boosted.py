"""Rows for every loss, ways to compare boosted models, and the naive judge of their splits."""

import math

import numpy as np
from scipy.special import expit

import histree
from cases import assert_same_tree

LOSSES = "squared_error", "absolute_error", "quantile", "poisson", "gamma", "two", "three"


def booster(loss, library=histree, **parameters):
    """Return an estimator. "two" and "three" are numbers of classes."""
    parameters = {"max_iter": 4, "random_state": 0} | parameters
    if loss in ("two", "three"):
        return library.HistGradientBoostingClassifier(**parameters)
    quantile = 0.3 if loss == "quantile" else None
    return library.HistGradientBoostingRegressor(loss, quantile=quantile, **parameters)


def rows_for(loss, n_rows=600, seed=0, n_features=6, n_values=None):
    """Return X, y and weights. Column 1 has gaps, and 2, 3 and 4 have 2, 5 and 25 whole values."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    if n_values:
        X = rng.integers(n_values, size=X.shape) * (4 / n_values) - 2
    X[:, 2:5] = rng.integers([2, 5, 25], size=(n_rows, 3))
    signal = X[:, 0] * np.sin(X[:, 1]) + X[:, 0] / 2 + X[:, 2] / 2 + np.sin(X[:, 4])
    noisy = signal + rng.normal(size=n_rows) / 2
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    targets = {
        "poisson": rng.poisson(np.exp(signal / 2)),
        "gamma": np.exp(noisy / 2),
        "two": noisy > 0.2,
        "three": np.digitize(noisy, [-0.3, 0.8]),
    }
    return X, targets.get(loss, noisy), rng.random(n_rows) + 0.1


def values(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def assert_same_boosting(model, other):
    """Assert that two fits are equal bit for bit."""
    assert model._model.boosting == other._model.boosting
    for tree, expected in zip(model._model.trees, other._model.trees, strict=True):
        assert_same_tree(tree, expected)
    np.testing.assert_array_equal(model.train_score_, other.train_score_)
    np.testing.assert_array_equal(model.validation_score_, other.validation_score_)


def rows_by_node(tree, X):
    """Return a mask of the rows that reach each node."""
    masks = [np.ones(len(X), bool)] * tree.node_count
    for node in np.flatnonzero(tree.feature >= 0):
        (test,) = tree.tests(node)
        column = X[:, test.feature]
        if test.threshold is None:
            goes_right = np.array([test.branches.get(value, test.other_branch) for value in column])
        else:
            goes_right = column > test.threshold
        goes_right = np.where(np.isnan(column), tree.missing_branch[node], goes_right) == 1
        left, right = tree.children(node)
        masks[left], masks[right] = masks[node] & ~goes_right, masks[node] & goes_right
    return masks


def _rounded(numbers, n_bits, least):
    """Round to the finest power of two at which the largest stays below 2**n_bits."""
    factor = 2.0 ** (n_bits - math.frexp(abs(numbers).max())[1])
    factor /= 1 + (abs(numbers).max() * factor > 2**n_bits - 1)
    return np.maximum(np.rint(numbers * factor), least) / factor


def naive_derivatives(loss, scores, y, weights):
    """Return the gradients and hessians of squared or log loss, rounded as the docs say."""
    if loss == "squared_error" and weights is None:
        return _rounded(scores - y, 31, -np.inf), np.ones(len(y))
    means = expit(scores) if loss == "two" else scores
    hessians = means * (1 - means) if loss == "two" else np.ones(len(y))
    weights = 1.0 if weights is None else weights
    return _rounded((means - y) * weights, 21, -np.inf), _rounded(hessians * weights, 18, 1)


def naive_splits(X, gradients, hessians, l2, min_rows, directions, bounds):
    """Yield the worth of the children, the feature and the threshold of every allowed split."""

    def value(rows):
        return np.clip(-gradients[rows].sum() / (hessians[rows].sum() + l2), *bounds)

    for feature, column in enumerate(X.T):
        known = np.unique(column[~np.isnan(column)])
        for threshold in [*(known[:-1] / 2 + known[1:] / 2), np.inf]:
            for left in column <= threshold, ~(column > threshold):
                sides = left, ~left
                if any(s.sum() < min_rows or hessians[s].sum() < 1e-3 for s in sides):
                    continue
                if directions[feature] * (value(~left) - value(left)) >= 0:
                    yield -sum(gradients[s].sum() * value(s) for s in sides), feature, threshold
