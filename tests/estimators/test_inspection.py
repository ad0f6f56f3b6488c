"""Out-of-bag permutation importances, and scikit-learn's partial dependence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.inspection import partial_dependence

from cases import random_frame
from drawing import SEEDS, for_random
from histree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from histree.estimators.samples import seeds_of
from peers import need_scikit_learn
from saved.round_trips import assert_survives

KINDS = {"gini": RandomForestClassifier, "squared_error": RandomForestRegressor}
each_kind = pytest.mark.parametrize("criterion", KINDS)


def table(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "town": rng.choice(["Oslo", "Bergen"], n_rows),
            "number": rng.permutation(n_rows),
            "code": [f"id{i}" for i in rng.integers(0, n_rows // 5, n_rows)],
        }
    )
    return X, (X["size"] + (X["town"] == "Oslo") + rng.normal(size=n_rows)).to_numpy()


def naive_rises(model, X, y, weights):
    """Shuffle each whole column among the rows that a tree left out, and predict again."""

    def loss(tree, rows, y):
        predicted = tree.predict(rows)
        return np.mean(predicted != y if is_classifier(tree) else (predicted - y) ** 2)

    rises = []
    weighty = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    for tree, drawn, seed in zip(model, model.estimators_samples_, seeds_of(model), strict=True):
        out = np.setdiff1d(weighty, drawn)
        donors = np.random.default_rng(seed).permutation(out)
        rows = X.iloc[out]
        shuffled = (rows.assign(**{name: X[name].array[donors]}) for name in X)
        rises.append(np.array([loss(tree, s, y[out]) for s in shuffled]) - loss(tree, rows, y[out]))
    return np.array(rises)


@each_kind
@for_random(9, seed=SEEDS, missing=["learn", "surrogate", "fractional"])
def test_importances_are_those_of_the_naive_twin(criterion, seed, missing):
    X, y, weights = random_frame(seed, criterion, 100)
    model = KINDS[criterion](3, missing=missing, oob_importances=True, random_state=0)
    rises = naive_rises(model.fit(X, y, weights), X, y, weights)
    tolerance = 1e-9 * max(np.abs(rises).max(), 1)
    np.testing.assert_allclose(model.oob_importances_, rises.mean(axis=0), atol=tolerance)
    np.testing.assert_allclose(model.oob_importances_std_, rises.std(axis=0), atol=tolerance)
    assert_survives(model)


@each_kind
def test_random_ids_get_no_importance_on_any_number_of_threads(criterion):
    X, y = table(1500)
    y = y > 0.5 if criterion == "gini" else y
    model = KINDS[criterion](30, oob_importances=True, random_state=0)
    found = model.set_params(n_jobs=1).fit(X, y).oob_importances_
    assert np.abs(found[2:]).max() < 0.15 * found[:2].min()
    assert model.feature_importances_[2] > model.feature_importances_[1]  # which is misled
    np.testing.assert_array_equal(model.set_params(n_jobs=3).fit(X, y).oob_importances_, found)


def test_a_warm_start_gives_the_importances_of_one_fit_and_needs_its_rows():
    X, y = table(100)
    model = RandomForestRegressor(2, oob_importances=True, warm_start=True, random_state=0)
    found = model.fit(X, y).set_params(n_estimators=4).fit(X, y).oob_importances_
    with pytest.raises(ValueError, match="With warm_start, oob_importances needs the same rows"):
        model.set_params(n_estimators=5).fit(X[::-1], y[::-1])
    model.set_params(n_estimators=4, warm_start=False)
    np.testing.assert_array_equal(model.fit(X, y).oob_importances_, found)


def test_importances_need_a_row_that_is_left_out():
    with pytest.raises(ValueError, match="Every row is in every tree's bootstrap sample"):
        RandomForestRegressor(2, max_samples=90.0, oob_importances=True).fit(*table(10))


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=3),
        DecisionTreeRegressor(max_depth=3),
        RandomForestClassifier(3, random_state=0),
        ExtraTreesRegressor(3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_partial_dependence_is_the_mean_prediction_with_a_column_held_still(model):
    if is_classifier(model):
        need_scikit_learn("1.9", "a grid of two values may be taken for the two classes")
    X, y = table(100)
    model.fit(X, y > 0.5 if is_classifier(model) else y)

    def mean(rows):
        return np.mean(
            model.predict_proba(rows)[:, 1] if is_classifier(model) else model.predict(rows)
        )

    for name in "size", "town":
        found = partial_dependence(
            model, X, [name], categorical_features=["town"], grid_resolution=4
        )
        expected = [mean(X.assign(**{name: value})) for value in found["grid_values"][0]]
        assert np.ptp(expected) > 0
        np.testing.assert_allclose(found["average"][0], expected)
