"""Boosting's histograms hold the right sums, however the codes are bundled."""

import numpy as np
import pytest

from boosted import booster, rows_by_node, rows_for
from drawing import SEEDS, for_random
from histree.boosting import bundles


def assert_sums_of_rows(tree, X, y, tolerance):
    for node, rows in enumerate(rows_by_node(tree, X)):
        assert tree.n_node_samples[node] == rows.sum()
        assert tree.value[node, 0, 0] == pytest.approx(y[rows].mean() - y.mean(), abs=tolerance)


@pytest.mark.parametrize("n_features", [5, 17, 40, 70])
@pytest.mark.parametrize("n_values", [None, 3])
def test_each_node_has_the_sums_of_its_rows(n_features, n_values):
    """So many rows fill and spill the packed bins, whatever the widths of bundles and panels."""
    X, y, _ = rows_for("squared_error", 70_000, n_features=n_features, n_values=n_values)
    y += np.nansum(X[:, 5:], axis=1)
    model = booster("squared_error", max_iter=1, learning_rate=1.0, early_stopping=False).fit(X, y)
    (tree,) = model._model.trees
    assert_sums_of_rows(tree, X, y, tolerance=1e-7)


@for_random(20, seed=SEEDS)
def test_features_that_nearly_exclude_each_other_are_counted_apart(seed):
    """One-hot columns in any order, with counts for ones, and a few rows that break the rule."""
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([60, 700, 5000])
    one_hot = [np.eye(k)[rng.integers(k, size=n_rows)] for k in rng.choice([3, 20, 300], 3)]
    unrelated = rng.random((n_rows, rng.choice([1, 90]))) < 0.2
    X = np.hstack([*one_hot, unrelated])
    X *= rng.integers(1, rng.choice([2, 5, 200]), X.shape)
    X[rng.integers(n_rows, size=9), rng.integers(X.shape[1], size=9)] = [1, 1, np.nan] * 3
    if rng.random() < 0.5:
        X = rng.permutation(X, axis=1)
    y = np.nan_to_num(np.sign(X)) @ rng.normal(size=X.shape[1])
    parameters = {"max_leaf_nodes": 200, "min_samples_leaf": 1, "learning_rate": 1.0}
    splitter = rng.choice(["hist", "best"])
    model = booster("squared_error", max_iter=1, splitter=splitter, **parameters).fit(X, y)
    (tree,) = model._model.trees
    assert tree.n_leaves > 20
    assert_sums_of_rows(tree, X, y, tolerance=1e-6)


def test_a_one_hot_column_costs_one_addition_in_any_order():
    rng = np.random.default_rng(0)
    levels = rng.integers(100, size=(3, 50_000))
    codes = rng.permutation(np.vstack([own == np.arange(100)[:, None] for own in levels]))
    digits = bundles._digits(codes.astype(np.uint8), [1] * len(codes), 256)
    assert [digit.base for digit in digits] == [101] * 3
