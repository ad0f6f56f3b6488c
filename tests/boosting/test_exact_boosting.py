"""Under splitter="best", each split is the one that a search of every threshold finds."""

import numpy as np
import pytest

from boosted import (
    assert_same_boosting,
    booster,
    naive_derivatives,
    naive_splits,
    rows_by_node,
    rows_for,
)
from drawing import SEEDS, for_random


def assert_best_splits(tree, X, gradients, hessians, model):
    l2, directions = model.l2_regularization, model.monotonic_cst
    steps = tree.value[:, 0, 0] / model.learning_rate
    bounds = {0: [-np.inf, np.inf]}
    for node, rows in enumerate(rows_by_node(tree, X)):
        assert tree.n_node_samples[node] == rows.sum()
        own = X[rows], gradients[rows], hessians[rows]
        splits = list(naive_splits(*own, l2, model.min_samples_leaf, directions, bounds[node]))
        best = max([split[0] for split in splits], default=-np.inf)
        if node:
            step = -gradients[rows].sum() / (hessians[rows].sum() + l2)
            assert steps[node] == pytest.approx(np.clip(step, *bounds[tree.parent[node]]), abs=1e-9)
        if tree.feature[node] < 0:
            is_too_deep = tree.compute_node_depths()[node] > model.max_depth
            assert is_too_deep or best <= -gradients[rows].sum() * steps[node] + 1e-9
            continue
        tied = [split[1:] for split in splits if split[0] >= best - 1e-10 * abs(best)]
        assert (tree.feature[node], tree.threshold[node]) in tied
        left, right = tree.children(node)
        bounds[left], bounds[right] = list(bounds[node]), list(bounds[node])
        if direction := directions[tree.feature[node]]:
            middle = (steps[left] + steps[right]) / 2
            bounds[left][direction > 0] = bounds[right][direction < 0] = middle


@for_random(
    30,
    seed=SEEDS,
    loss=["squared_error", "two"],
    is_weighted=[False, True],
    max_bins=[2, 3, 16, 255],
    l2=[0.0, 2.0],
    min_rows=[1, 7],
    direction=[0, 0, 1, -1],
)
def test_every_split_is_the_best(seed, loss, is_weighted, max_bins, l2, min_rows, direction):
    X, y, weights = rows_for(loss, 130, seed)
    X[:, 5] = X[:, 5].round(1)
    weights = weights + 1 if is_weighted else None
    model = booster(
        loss,
        splitter="best",
        max_iter=2,
        learning_rate=0.5,
        max_depth=3,
        max_bins=max_bins,
        l2_regularization=l2,
        min_samples_leaf=min_rows,
        monotonic_cst=[direction, -direction, 0, 0, 0, 0],
    ).fit(X, y, weights)
    scores = np.full(len(y), model._model.boosting.baseline[0])
    for tree in model._model.trees:
        assert_best_splits(tree, X, *naive_derivatives(loss, scores, y, weights), model)
        for node, rows in enumerate(rows_by_node(tree, X)):
            scores[rows] += tree.value[node, 0, 0] * (tree.feature[node] < 0)


@pytest.mark.parametrize("loss", ["squared_error", "three"])
def test_the_bins_leave_no_trace_on_noise(loss):
    """Large bins are counted again in parts, and small ones are sorted at once."""
    X, y, _ = rows_for(loss, 20_000)
    y = np.random.default_rng(0).permutation(y)
    fits = [booster(loss, splitter="best", max_bins=n).fit(X, y) for n in (2, 20, 255)]
    assert_same_boosting(fits[0], fits[1])
    assert_same_boosting(fits[0], fits[2])


def test_a_rare_value_is_split_off():
    X = np.arange(100_000.0)[:, None]
    model = booster("squared_error", splitter="best", max_iter=1, early_stopping=False)
    tree = model.fit(X, X[:, 0] >= 99_980)._model.trees[0]
    assert tree.threshold[tree.feature >= 0].tolist() == [99_979.5]


def test_given_rows_are_routed_by_their_own_values():
    """They may lie between the values of a feature whose training bins each hold just one."""
    X, y, _ = rows_for("squared_error")
    X_val, y_val, _ = rows_for("squared_error", seed=1)
    X_val[:, 2:5] += np.random.default_rng(0).random((len(X_val), 3))
    model = booster("squared_error", splitter="best").fit(X, y, X_val=X_val, y_val=y_val)
    expected = -np.mean((model.predict(X_val) - y_val) ** 2) / 2
    assert model.validation_score_[-1] == pytest.approx(expected, rel=1e-12)
