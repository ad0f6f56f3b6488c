"""How a tree was computed leaves no trace in it."""

import numpy as np
import pytest

from cases import CRITERIA, Case, assert_same_tree, random_case
from drawing import SEEDS, for_random
from histree.backends.cpu import backend

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


@each_criterion
@for_random(
    seed=SEEDS,
    max_bins=range(2, 256),
    n_jobs=range(1, 5),
    parameters=[{}, {"min_samples_leaf": 4}, {"max_features": 1}, {"splitter": "random"}],
)
def test_bins_threads_and_row_order_leave_no_trace(
    route, criterion, seed, max_bins, n_jobs, parameters
):
    case = random_case(seed, criterion, 120)
    parameters = {"random_state": seed % 100, **parameters}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "SMALL_NODE_ROWS", 1000)
        expected = case.fit(n_jobs=1, device="cpu", **parameters)
    shuffled = case.take(np.random.default_rng(seed).permutation(len(case.y)))
    assert_same_tree(shuffled.fit(max_bins=max_bins, n_jobs=n_jobs, **parameters), expected)


@each_criterion
@pytest.mark.parametrize("seed", range(6))
def test_large_trees_are_the_same_too(criterion, seed):
    case = random_case(seed, criterion, 150_000)
    expected = case.fit(n_jobs=1, max_depth=14)
    shuffled = case.take(np.random.default_rng(seed).permutation(len(case.y)))
    assert_same_tree(shuffled.fit(n_jobs=3, max_bins=17, max_depth=14), expected)


@each_criterion
@for_random(seed=SEEDS, max_bins=[2, 5, 40])
def test_the_hist_splitter_is_the_same_on_every_route(route, criterion, seed, max_bins):
    case = random_case(seed, criterion, 120)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "SMALL_NODE_ROWS", 1000)
        expected = case.fit(splitter="hist", max_bins=max_bins, device="cpu")
    assert_same_tree(case.fit(splitter="hist", max_bins=max_bins), expected)


@each_criterion
@for_random(seed=SEEDS, factor=[1.0, 0.25, 3.0, 2.0**-700])
def test_whole_weights_act_as_repeated_rows(route, criterion, seed, factor):
    case = random_case(seed, criterion, 60, is_whole=True)._replace(weights=None)
    counts = np.random.default_rng(seed).integers(1, 5, 60)
    weighted = case._replace(weights=counts * factor).fit()
    repeated = case.take(np.repeat(np.arange(60), counts)).fit()
    for name in "feature", "threshold", "missing_go_to_left":
        np.testing.assert_array_equal(getattr(weighted, name), getattr(repeated, name))
    np.testing.assert_allclose(weighted.value, repeated.value, rtol=0, atol=1e-13)


@each_criterion
def test_values_too_rare_for_the_sample_of_edges_leave_no_trace(criterion, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 20, (40_000, 3)).astype(float)
    rare = rng.choice(len(X), 330, replace=False)
    X[rare[:30], 0] = rng.normal(10, 20, 30)  # each can have a bin
    X[rare[30:], 1] = rng.normal(10, 20, 300)  # these cannot
    y = np.isin(np.arange(len(X)), rare) * 50.0 + rng.normal(size=len(X))
    case = Case(X, y if criterion == "squared_error" else y > 2, None, criterion)
    tree = case.fit(max_depth=12, device="cpu")
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", len(y))
    assert_same_tree(tree, case.fit(max_depth=12, device="cpu"))


def test_packed_regression_bins_leave_no_trace(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 9))
    X[:, 0] = X[:, 0] > 2  # so that one bin gets most of the rows
    y = np.exp(2 * X[:, 1]) + X[:, 0] + rng.normal(size=len(X))
    case = Case(X, y, None, "squared_error")
    tree = case.fit(max_depth=6, n_jobs=1, device="cpu")
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", len(y))
    assert_same_tree(tree, case.fit(max_depth=6, device="cpu"))
