"""Costs and priors by their definitions, from the rows that reach each node of a tree."""

import numpy as np


def prior_weights(y, weights, priors):
    """Return the rows' weights, scaled so that each class has its prior's share of the total."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    if priors is None:
        return weights
    return weights * np.array([priors[k] * weights.sum() / weights[y == k].sum() for k in y])


def altered_weights(y, weights, costs):
    """Return weights times the sum of their class's costs, with Kish's effective total."""
    factors = costs.sum(axis=1)[y]
    return weights * factors * (weights @ factors) / (weights @ factors**2)


def class_weights(model, X, y, weights):
    """Return the weight of each class that reaches each node."""
    return model.decision_path(X).T @ (np.eye(len(model.classes_))[y] * weights[:, None])


def node_costs(model, X, y, weights, costs):
    """Return what each node's own prediction costs on the rows that reach it."""
    by_prediction = class_weights(model, X, y, weights) @ costs
    return by_prediction[np.arange(len(by_prediction)), model.tree_._majority]


def best_subtree(tree, as_leaf, node=0):
    """Return the least sum of `as_leaf` over the leaves of a subtree, and their number."""
    below = [best_subtree(tree, as_leaf, child) for child in tree.children(node)]
    cost = sum(own for own, _ in below)
    if not below or as_leaf[node] <= cost + 1e-9:
        return as_leaf[node], 1
    return cost, sum(n_leaves for _, n_leaves in below)


def random_rows(seed, n_classes=None, n_rows=300):
    """Return X with gaps, labels, and weights, costs and priors. Some seeds leave some out."""
    rng = np.random.default_rng(seed)
    n_classes = n_classes or rng.integers(2, 5)
    X = rng.normal(size=(n_rows, 3)) + rng.normal(size=(n_rows, 1))
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(size=n_rows)
    y = np.digitize(signal, np.quantile(signal, np.linspace(0.2, 1, n_classes + 1)[1:-1]))
    X[rng.random(X.shape) < [0.1, 0.1, 0]] = np.nan
    costs = rng.integers(1, 9, (n_classes, n_classes)) * (1 - np.eye(n_classes))
    weights = rng.uniform(0.2, 2, n_rows) if seed % 4 > 1 else None
    priors = rng.dirichlet(np.full(n_classes, 3.0)) if seed % 3 != 1 else None
    return X, y, weights, costs, priors
