"""Quantile regression forests, against a naive twin."""

import numpy as np
import pytest

from cases import random_frame
from drawing import SEEDS, for_random
from histree import ExtraTreesRegressor, RandomForestRegressor
from histree.data.arrays import to_host
from saved.round_trips import assert_survives, reloaded

LEVELS = [0.9, 0.0, 0.05, 0.5, 1.0]
X = np.random.default_rng(0).uniform(size=(300, 2))
Y = X[:, 0] + X[:, 1] * np.random.default_rng(1).normal(size=300)


def forest(n_trees=4, kind=RandomForestRegressor, **parameters):
    return kind(n_trees, keep_targets=True, random_state=0, **parameters)


def naive_quantiles(model, X, y, weights, new):
    """Weigh every training row for every new one, as Meinshausen's paper does."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    leaves, found = model.apply(X), []
    for own in model.apply(new):
        votes = (leaves == own) * weights[:, None]
        votes = votes[:, votes.any(axis=0)]
        votes = (votes / votes.sum(axis=0)).sum(axis=1) if votes.size else weights
        targets = np.unique(y[votes > 0])
        shares = np.array([votes[y <= target].sum() for target in targets]) / votes.sum()
        found.append([targets[np.argmax(shares >= level - 1e-11)] for level in LEVELS])
    return np.array(found)


def assert_naive(model, X, y, weights=None, new=None):
    new = X[:40] if new is None else new
    expected = naive_quantiles(model, X, y, weights, new)
    np.testing.assert_array_equal(model.predict_quantiles(new, LEVELS), expected)


@for_random(
    16, seed=SEEDS, missing=["random", "learn", "surrogate", "fractional"], max_depth=[1, 3, None]
)
def test_quantiles_are_those_of_the_naive_twin(seed, missing, max_depth):
    X, y, weights = random_frame(seed, "squared_error", 120)
    options = {"kind": ExtraTreesRegressor} if missing == "random" else {"missing": missing}
    own = None if weights is None else weights[:80]
    model = forest(max_depth=max_depth, **options).fit(X[:80], y[:80], own)
    assert_naive(model, X[:80], y[:80], own, X[70:])
    assert_survives(model)


def test_intervals_follow_the_noise_and_cover_new_rows():
    rng = np.random.default_rng(2)
    rows = rng.uniform(size=(4000, 2))
    y = rows[:, 0] + rows[:, 1] * rng.normal(size=4000)
    model = forest(30, min_samples_leaf=20).fit(rows[:2000], y[:2000])
    low, high = model.predict_quantiles(rows[2000:], [0.05, 0.95]).T
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(0.9, abs=0.03)
    assert np.corrcoef(high - low, rows[2000:, 1])[0, 1] > 0.85


def test_threads_and_devices_change_nothing(place):
    model = forest(20, n_jobs=1, device="cpu").fit(X, Y)
    expected = model.predict_quantiles(X, LEVELS)
    found = model.set_params(n_jobs=3).predict_quantiles(place(X), LEVELS)
    assert type(found) is type(place(X))
    np.testing.assert_array_equal(to_host(found), expected)
    np.testing.assert_array_equal(model.predict_quantiles(X, 0.5), expected[:, 3], strict=True)


def test_a_warm_start_and_trimming(tmp_path):
    weights = 1 + np.arange(300) % 3
    model = forest(3, warm_start=True, max_depth=4).fit(X[:150], Y[:150])
    model.set_params(n_estimators=6).fit(X[150:], Y[150:], weights[150:])
    assert_naive(model, X[150:], Y[150:], weights[150:], X[:40])
    model.estimators_ = model.estimators_[::-2]
    for own in model, reloaded(model, tmp_path / "model"):
        assert_naive(own, X[150:], Y[150:], weights[150:], X[:40])


def test_a_row_whose_leaves_are_all_empty_gets_the_quantiles_of_all_rows():
    model = forest(2, warm_start=True).fit(X, Y)
    with pytest.warns(UserWarning, match="adds no trees"):
        model.fit(X[:7], Y[:7])
    assert_naive(model, X[:7], Y[:7], new=X[:40])


def test_trees_whose_targets_are_unknown_are_refused(tmp_path):
    model = forest().fit(X, Y)
    model.estimators_ += forest().fit(X[::-1], Y[::-1]).estimators_
    for own in model, reloaded(model, tmp_path / "model"):
        with pytest.raises(ValueError, match=r"estimators_\[4\] was added or changed"):
            own.predict_quantiles(X, 0.5)


def test_a_fit_that_keeps_no_targets_drops_those_of_the_last():
    model = forest().fit(X, Y).set_params(keep_targets=False).fit(X, Y)
    with pytest.raises(ValueError, match="keep_targets=True"):
        model.predict_quantiles(X, 0.5)


def test_bad_quantiles_are_refused():
    model = forest(1).fit(X, Y)
    for quantiles in -0.1, 50, np.nan, "0.5", None, True, [], [[0.5]], [0.1, [0.2]], [0.5, 1.1]:
        with pytest.raises(ValueError, match="quantiles must be a number from 0 to 1"):
            model.predict_quantiles(X, quantiles)
