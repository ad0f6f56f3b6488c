"""Trees of several outputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import tree as sklearn_tree

import naive
from cases import (
    ALL_CRITERIA,
    CRITERIA,
    FOR_TARGETS,
    assert_same_tree,
    estimator,
    random_case,
    random_frame,
    with_outputs,
)
from drawing import SEEDS, for_random
from peers import need_scikit_learn


def check_every_split(criterion, seed, n_rows, n_outputs, max_bins, min_rows):
    case = random_case(seed, criterion, n_rows, is_whole=criterion == "absolute_error" or seed % 2)
    case = with_outputs(case, seed, n_outputs)
    tree = case.fit(max_bins=max_bins, min_samples_leaf=min_rows)
    problem = naive.Problem(*case, min_rows)
    naive.check_statistics(tree, problem)
    naive.check_splits(tree, problem)


@pytest.mark.parametrize("criterion", [*CRITERIA, "poisson"])
@for_random(
    50, seed=SEEDS, n_rows=range(2, 41), n_outputs=[2, 3, 6], max_bins=[2, 5, 255], min_rows=[1, 3]
)
def test_every_split_is_the_best(route, criterion, seed, n_rows, n_outputs, max_bins, min_rows):
    check_every_split(criterion, seed, n_rows, n_outputs, max_bins, min_rows)


@for_random(50, seed=SEEDS, n_rows=range(2, 41), n_outputs=[2, 3], min_rows=[1, 3])
def test_every_median_split_is_the_best(seed, n_rows, n_outputs, min_rows):
    check_every_split("absolute_error", seed, n_rows, n_outputs, 255, min_rows)


OPTIONS = [
    {},
    {"categorical_split": "one_vs_rest"},
    {"splitter": "random"},
    {"max_features": 1},
    {"missing": "surrogate"},
    {"missing": "fractional"},
]


@pytest.mark.parametrize("criterion", [*CRITERIA, "poisson"])
@for_random(30, seed=SEEDS, options=OPTIONS)
def test_an_output_twice_splits_as_it_does_once(route, criterion, seed, options):
    X, y, _ = random_frame(seed, criterion, 300)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))  # so that there are no ties
    model = estimator(criterion, max_depth=2, pool_rare_levels=False, random_state=0, **options)
    once = model.fit(X, y, weights).tree_
    twice = model.fit(X, np.column_stack([y, y]), weights).tree_
    if criterion != "poisson":  # where a side must have events, one output tries fewer subsets
        assert twice.gain[0] == pytest.approx(once.gain[0], abs=1e-12)
    assert_allclose(twice.value[:, 0], twice.value[:, 1])
    assert twice.impurity[0] == pytest.approx(once.impurity[0])


@pytest.mark.parametrize("criterion", ALL_CRITERIA)
def test_agrees_with_scikit_learn(criterion):
    if criterion == "absolute_error":
        need_scikit_learn("1.9", "the best split by weighted medians may be missed")
    rng = np.random.default_rng(1)
    n_rows = 3000 if criterion == "absolute_error" else 40_000
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    Y = np.exp((X @ rng.normal(size=(4, 5)) + rng.normal(size=(n_rows, 5))) / 4)
    Y = Y if criterion in FOR_TARGETS else np.minimum(Y.astype(int), [1, 2, 1, 3, 1])
    ours = estimator(criterion, max_depth=5, min_samples_leaf=30)
    theirs = getattr(sklearn_tree, type(ours).__name__)(
        criterion=criterion, max_depth=5, min_samples_leaf=30
    )
    weights = rng.uniform(0.5, 2, n_rows)
    for model in ours, theirs:
        model.fit(X, Y, weights)
    assert_allclose(ours.tree_.value, theirs.tree_.value, atol=1e-9)
    assert_allclose(ours.tree_.impurity, theirs.tree_.impurity, atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)
    assert_allclose(ours.to_sklearn().predict(X), ours.predict(X))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_second_count_of_noise_finds_the_same_tree(criterion, monkeypatch):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(150_000, 3)), rng.integers(0, 3, (150_000, 3))
    counted = estimator(criterion, max_depth=3).fit(X, Y).tree_
    monkeypatch.setattr("histree.backends.cpu.backend.SMALL_NODE_ROWS", len(X))
    assert_same_tree(counted, estimator(criterion, max_depth=3).fit(X, Y).tree_)


def test_an_output_far_from_zero_leaves_the_others_their_bits():
    rng = np.random.default_rng(0)
    X, Y = rng.random((2000, 3)), rng.integers(0, 1000, (2000, 2)) / [1, 2**20]
    moved = Y + np.array([2.0**50, 0])
    near, far = (estimator("squared_error").fit(X, y) for y in (Y, moved))
    np.testing.assert_array_equal(near.tree_.threshold, far.tree_.threshold)
    np.testing.assert_array_equal(far.predict(X), moved)
