"""A converted tree predicts as ours does, or the conversion says why it might not."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from cases import CRITERIA, estimator, random_case
from drawing import SEEDS, for_random
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
KINDS = [DecisionTreeClassifier, DecisionTreeRegressor, C45Classifier, ID3Classifier, ID3Regressor]


def converted_quietly(model):
    with warnings.catch_warnings(action="ignore"):
        return model.to_sklearn()


def values_of(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def as_float32(values):
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(np.float32)


@for_random(60, seed=SEEDS, criterion=[*CRITERIA, "c45"])
def test_every_float32_takes_the_same_route(seed, criterion):
    case, rng = random_case(seed, criterion, 60), np.random.default_rng(seed)
    model = C45Classifier(pruning=None) if criterion == "c45" else estimator(criterion)
    tree = model.fit(case.X, case.y, case.weights).tree_
    X = as_float32(case.X[rng.integers(60, size=600)])
    for row, node in enumerate(rng.integers(tree.node_count, size=len(X))):
        with np.errstate(over="ignore"):
            near = as_float32(tree.threshold[node] + rng.choice([0, tree.tolerance]))
            near = np.nextafter(near, rng.choice(as_float32([-np.inf, near, np.inf])))
        X[row, max(tree.feature[node], 0)] = near
    converted = converted_quietly(model)
    np.testing.assert_array_equal(converted.apply(X, check_input=False), model.apply(X))
    np.testing.assert_array_equal(as_float32(converted.tree_.threshold), converted.tree_.threshold)


@for_random(60, seed=SEEDS, criterion=CRITERIA)
def test_it_warns_exactly_when_given_rows_change_route(seed, criterion):
    case = random_case(seed, criterion, 60)
    model = estimator(criterion, max_depth=3).fit(case.X, case.y, case.weights)
    with warnings.catch_warnings(record=True, action="always") as said:
        leaves = model.to_sklearn(case.X).apply(as_float32(case.X), check_input=False)
    n_changed = np.count_nonzero(leaves != model.apply(case.X))
    assert [f"of {n_changed} of these 60 rows" in str(w.message) for w in said] == [True][
        :n_changed
    ]


@pytest.mark.parametrize(
    ("kind", "x", "y"),
    [
        (DecisionTreeClassifier, 1.7e9 + np.arange(4), [0, 0, 1, 1]),
        (DecisionTreeClassifier, 1e-60 * np.arange(4), [0, 0, 1, 1]),
        (DecisionTreeClassifier, 1 + 1e-9 * np.arange(4), [0, 1, 1, 2]),
        (C45Classifier, [1000.1, 1000.2, 1000.3, 1000.4], [0, 0, 1, 1]),
    ],
)
def test_thresholds_alone_can_show_a_loss(kind, x, y):
    X = pd.DataFrame({"flat": 0.0, "fine": x})
    model = kind().fit(X, y)
    with warnings.catch_warnings(record=True, action="always") as said:
        converted = model.to_sklearn()
    assert "training rows at the thresholds of columns ['fine']" in str(said[0].message)
    assert converted.score(X, y) < model.score(X, y)


def test_ordinary_values_convert_in_silence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 3)).round(1), rng.integers(3, size=500)
    X[rng.random(X.shape) < 0.1] = np.nan
    model = DecisionTreeClassifier().fit(X, y)
    np.testing.assert_array_equal(model.to_sklearn().predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_a_working_estimator(kind):
    iris = load_iris(as_frame=True)
    X, model = iris.data, kind(max_depth=4)
    y = iris.target_names[iris.target] if is_classifier(model) else iris.target
    converted = pickle.loads(pickle.dumps(converted_quietly(model.fit(X, y))))
    np.testing.assert_array_equal(converted.predict(X), model.predict(X), strict=True)
    np.testing.assert_array_equal(values_of(converted, X), values_of(model, X))
    assert (converted.decision_path(X) != model.decision_path(X)).nnz == 0
    assert converted.get_depth() == model.get_depth()
    assert list(converted.feature_names_in_) == list(X)
    assert "petal" in sklearn.tree.export_text(converted, feature_names=list(X))
    assert clone(converted).fit(X, y).get_depth() <= 4
    if kind is not ID3Regressor:  # whose impurity is not the variance
        np.testing.assert_allclose(converted.feature_importances_, model.feature_importances_)


def test_a_tie_goes_to_the_same_class():
    model = DecisionTreeClassifier().fit([[0], [0]], pd.Categorical(["a", "b"], ["b", "a"]))
    converted = model.to_sklearn()
    assert converted.predict([[0]]).tolist() == model.predict([[0]]).tolist() == ["b"]
    np.testing.assert_allclose(converted.predict_proba([[0]]), 0.5, rtol=1e-15)


@pytest.mark.parametrize("missing", ["surrogate", "fractional"])
def test_other_routes_for_missing_values_are_told(missing):
    model = DecisionTreeClassifier(missing=missing).fit(*load_iris(return_X_y=True))
    with pytest.warns(UserWarning, match="missing values"):
        model.to_sklearn()


def test_what_cannot_be_converted_is_named():
    X = pd.DataFrame({"size": [1, 2], "colour": ["red", "blue"]})
    with pytest.raises(ValueError, match="'colour' is a category"):
        DecisionTreeClassifier().fit(X, [0, 1]).to_sklearn()
    with pytest.raises(NotFittedError):
        DecisionTreeClassifier().to_sklearn()


@pytest.mark.parametrize(
    "model",
    [*(kind(max_depth=5) for kind in KINDS), DecisionTreeRegressor(missing="surrogate")],
    ids=repr,
)
def test_shap_values_add_up_to_our_prediction(model):
    import shap

    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)).astype(np.float32)
    y = (X[:, 0] > 0) + (X[:, 1] * X[:, 2] > 0.2).astype(int)
    with_gaps = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    explainer = shap.TreeExplainer(converted_quietly(model.fit(with_gaps, y)))
    rows = with_gaps if model.missing == "learn" else X
    totals = explainer.shap_values(rows).sum(axis=1) + explainer.expected_value
    np.testing.assert_allclose(totals, values_of(model, rows), atol=1e-9)
