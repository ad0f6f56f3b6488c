"""A converted tree or forest predicts as ours does, or the conversion says why it might not."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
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
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
KINDS = [DecisionTreeClassifier, DecisionTreeRegressor, C45Classifier, ID3Classifier, ID3Regressor]
FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]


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
    assert [f"sends {n_changed} of these 60 rows" in str(w.message) for w in said] == [True][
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
    assert "another branch at the splits on columns ['fine']" in str(said[0].message)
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
    [
        *(kind(max_depth=5) for kind in KINDS),
        DecisionTreeRegressor(missing="surrogate"),
        *(kind(4, max_depth=5, random_state=0) for kind in FORESTS),
    ],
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


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("kind", FORESTS)
def test_a_forest_becomes_a_working_forest(kind, n_outputs):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(as_float32(rng.normal(size=(200, 3))), columns=list("abc"))
    X = X.mask(rng.random(X.shape) < 0.1)
    y = rng.integers([3, 2], size=(200, 2))
    model = kind(6, max_depth=8, random_state=0)
    y = np.array(["x", "y", "z"])[y] if is_classifier(model) else y
    y = y if n_outputs == 2 else y[:, 0]
    converted = pickle.loads(pickle.dumps(model.fit(X[:100], y[:100]).to_sklearn(X)))
    assert type(converted) is getattr(sklearn.ensemble, kind.__name__)
    np.testing.assert_array_equal(converted.apply(X), model.apply(X))
    np.testing.assert_array_equal(converted.predict(X), model.predict(X), strict=True)
    np.testing.assert_equal(values_of(converted, X), values_of(model, X))
    np.testing.assert_allclose(converted.feature_importances_, model.feature_importances_)
    assert not hasattr(converted, "estimators_samples_")
    own = clone(converted).fit(X.fillna(0), y)
    assert (len(own), own.max_depth, own.bootstrap) == (6, 8, model.bootstrap)
    assert type(converted[0]) is type(own[0])
    np.testing.assert_equal(getattr(converted[0], "classes_", 0), getattr(own[0], "classes_", 0))


def test_a_trimmed_forest_converts_the_trees_that_it_has():
    X, y = load_iris(return_X_y=True)
    model = RandomForestRegressor(6, random_state=0).fit(as_float32(X), y)
    model.estimators_ = model.estimators_[2:5]
    converted = model.to_sklearn()
    assert converted.n_estimators == 3
    np.testing.assert_array_equal(converted.predict(X), model.predict(as_float32(X)))


@pytest.mark.parametrize(
    ("missing", "x", "y", "passes_rows", "message"),
    [
        ("learn", 1.7e9 + np.arange(20), np.arange(20) // 10, False, r"columns \[0\]"),
        ("learn", 1.7e9 + np.arange(20), np.arange(20) // 10, True, "of these 20 rows"),
        ("fractional", np.arange(20), np.arange(20) // 10, False, "missing values"),
        ("learn", np.arange(20), pd.Categorical(list("ab" * 10), ["b", "a"]), False, "votes tie"),
    ],
)
def test_a_forest_warns_once_for_all_its_trees(missing, x, y, passes_rows, message):
    X = x[:, None]
    model = RandomForestClassifier(5, missing=missing, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match=message) as said:
        model.to_sklearn(X if passes_rows else None)
    assert len(said) == 1


def test_what_a_forest_cannot_convert_is_named():
    X = pd.DataFrame({"size": [1, 2], "colour": ["red", "blue"]})
    with pytest.raises(ValueError, match="'colour' is a category"):
        RandomForestClassifier(2).fit(X, [0, 1]).to_sklearn()
    with pytest.raises(NotFittedError):
        ExtraTreesRegressor().to_sklearn()
