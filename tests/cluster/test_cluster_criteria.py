"""Constraints, rates and several outputs give on a cluster what they give in one process."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from clusters import fit_both_ways, frame, numbers, spread
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

SHALLOW = {"max_depth": 6, "max_bins": 16, "random_state": 0}


def test_monotonic(client):
    X, signal, _ = numbers()
    options = SHALLOW | {"monotonic_cst": {0: 1, 1: -1}}
    fit_both_ways(DecisionTreeRegressor(**options), X, signal)
    fit_both_ways(RandomForestClassifier(2, **options), X, signal > 0)


@pytest.mark.parametrize("options", [{}, {"poisson_shrink": 1.0, "missing": "surrogate"}], ids=str)
def test_poisson(client, options):
    X, signal, _ = numbers()
    rng = np.random.default_rng(0)
    exposure = rng.random(len(X)) + 0.1
    rates = rng.poisson(exposure * np.exp(signal.clip(-3, 1))) / exposure
    model = DecisionTreeRegressor(criterion="poisson", **SHALLOW, **options)
    fit_both_ways(model, X, rates, exposure)
    forest = RandomForestRegressor(2, criterion="poisson", **SHALLOW, **options)
    fit_both_ways(forest.set_params(max_depth=2), X, rates, exposure)


@pytest.mark.parametrize(
    ("kind", "options", "is_weighted"),
    [
        (DecisionTreeClassifier, {"class_prior": [0.2, 0.3, 0.5]}, False),
        (DecisionTreeClassifier, {"class_prior": [0.2, 0.3, 0.5], "missing": "surrogate"}, True),
        (C45Classifier, {}, False),
    ],
)
def test_costs_and_priors(client, kind, options, is_weighted):
    X, _, y = frame()
    weights = np.random.default_rng(0).random(len(y)) if is_weighted else None
    model = kind(cost_matrix=[[0, 1, 3], [2, 0, 1], [9, 4, 0]], max_depth=3, **options)
    fit_both_ways(model, X, y, weights)


def test_several_targets(client):
    X, signal, labels = numbers()
    y = np.column_stack([signal, labels + 1e6])
    fit_both_ways(RandomForestRegressor(2, **SHALLOW), X, y)
    model = fit_both_ways(DecisionTreeRegressor(**SHALLOW), X, y)
    assert_array_equal(model.predict(spread(X, [100])).compute(), model.predict(X))
    assert model.score(spread(X, [100]), spread(y, [100])) == pytest.approx(model.score(X, y))


def test_several_labels(client):
    X, signal, labels = numbers()
    y = np.column_stack([signal > 0, labels])
    fit_both_ways(RandomForestClassifier(2, class_weight="balanced_subsample", **SHALLOW), X, y)
    model = fit_both_ways(DecisionTreeClassifier(class_weight="balanced", **SHALLOW), X, y)
    assert_array_equal(model.predict(spread(X, [100])).compute(), model.predict(X))
    for lazy, own in zip(
        model.predict_proba(spread(X, [100])), model.predict_proba(X), strict=True
    ):
        assert_array_equal(lazy.compute(), own)
    assert model.score(spread(X, [100]), spread(y, [100])) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize(
    ("criterion", "message"), [("absolute_error", "absolute_error"), ("poisson", "negative")]
)
def test_refusals(client, criterion, message):
    X, signal, _ = numbers()
    with pytest.raises((ValueError, TypeError), match=message):
        DecisionTreeRegressor(criterion=criterion).fit(spread(X, [100]), spread(signal, [100]))


def test_sparse_partitions_are_predicted_for(client):
    X, signal, _ = numbers()
    model = DecisionTreeRegressor(**SHALLOW).fit(X, signal)
    partitions = spread(X, [0, 100]).map_blocks(csr_matrix)
    assert_array_equal(model.predict(partitions).compute(), model.predict(X))
