"""Contributions add up for every model, and Shapley values are those of their definition."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.datasets import load_digits

from drawing import SEEDS, for_random
from every_model import each_classifier, each_tree_classifier, each_tree_model, trees_of
from histree import (
    AdaBoostClassifier,
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from histree.backends.cpu import shapley
from mixed_frames import ENSEMBLES, MODELS, chain, draw_case
from naive_shapley import explained_quantity, shapley_by_subsets, terms_of

each_method = pytest.mark.parametrize("method", ["path", "shapley"])


def case_to_explain(kind, seed):
    model, X, others = draw_case(kind, seed)
    return model, X.fill_nan(None).drop_nulls() if kind == "adaboost_c45" else others


def assert_adds_up(found, model, X, atol=1e-12):
    total = found.baseline + found.contributions.sum(axis=1)
    assert_allclose(total, explained_quantity(model, X), rtol=0, atol=atol, strict=True)
    assert_array_equal(found.prediction, model.predict(X))


def assert_as_by_subsets(model, X):
    found = model.explain(X, method="shapley").contributions
    expected = shapley_by_subsets(model, X).reshape(found.shape)
    assert_allclose(found, expected, rtol=0, atol=1e-12)


def numeric_rows(n_rows=400, n_features=7):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features)).round(1).astype(np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(0, 0.5, n_rows)
    return np.where(rng.random(X.shape) < 0.1, np.nan, X), y


@pytest.mark.parametrize("kind", MODELS | ENSEMBLES)
@for_random(3, seed=SEEDS)
def test_shapley_values_equal_a_sum_over_subsets(kind, seed):
    model, X = case_to_explain(kind, seed)
    assert_as_by_subsets(model, X[:8])


@each_method
@pytest.mark.parametrize("kind", MODELS | ENSEMBLES)
@for_random(3, seed=SEEDS)
def test_contributions_add_up(kind, method, seed):
    model, X = case_to_explain(kind, seed)
    assert_adds_up(model.explain(X, method=method), model, X)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(criterion="absolute_error", max_depth=5),
        DecisionTreeRegressor(monotonic_cst=[0, 0, 1, 0, 0, 0, 0], max_depth=5),
        DecisionTreeRegressor(max_leaf_nodes=30, pruning="cost_complexity"),
        RandomForestRegressor(2, max_leaf_nodes=20, missing="surrogate", random_state=0),
    ],
    ids=repr,
)
def test_paths_of_many_features_and_weighted_rows(model):
    X, y = numeric_rows()
    assert_as_by_subsets(model.fit(X, y, sample_weight=np.arange(len(y)) % 4), X[:3])


def test_a_split_of_hundreds_of_branches():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"side": rng.choice([*"ab"], 900), "town": rng.integers(0, 400, 900)})
    y = 100 * (X.side == "a") + rng.normal(size=900)
    X["town"] = "t" + X.town.astype(str)
    model = ID3Regressor(min_variation=0, min_samples_split=2).fit(X, y)
    assert np.bincount(model.tree_.parent[1:]).max() > 255
    towns = [*model.categories_[1][-2:], "new", None]
    assert_as_by_subsets(model, pd.DataFrame({"side": ["a", None, "b", "a"], "town": towns}))


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (DecisionTreeClassifier(), 2),
        (DecisionTreeRegressor(), 0),
        (RandomForestClassifier(5, class_weight="balanced"), 5),
        (ExtraTreesRegressor(5), 0),
    ],
    ids=repr,
)
def test_shap_finds_the_same_for_the_converted_model(model, n_classes):
    import shap

    X, y = numeric_rows()
    y = y.argsort().argsort() * n_classes // len(y) if n_classes else y
    found = model.set_params(random_state=0).fit(X, y).explain(X[:50], method="shapley")
    expected = shap.TreeExplainer(model.to_sklearn())(X[:50])
    assert_allclose(found.contributions, expected.values, rtol=0, atol=1e-9, strict=True)
    assert_allclose(found.to_shap().base_values, expected.base_values, rtol=0, atol=1e-9)


def test_shap_finds_the_same_for_boosted_trees():
    import shap

    X, y = numeric_rows()
    model = HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=3).fit(X, y > 0)
    trees = [
        {
            "children_left": tree.children_left,
            "children_right": tree.children_right,
            "children_default": np.where(
                tree.missing_go_to_left, tree.children_left, tree.children_right
            ),
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value[:, 0].copy(),
            "node_sample_weight": tree.n_node_samples.astype(float),
        }
        for tree in trees_of(model)
    ]
    expected = shap.TreeExplainer({"trees": trees}).shap_values(X[:50].astype(float))
    found = model.explain(X[:50], method="shapley").contributions
    assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_a_tree_with_another_feature_at_each_of_150_levels():
    X = np.eye(151)[:, :-1]
    y = np.random.default_rng(0).random(151)
    model = DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() == 150
    rows = np.vstack([X[-4:], np.random.default_rng(1).random((4, 150)) < 0.02, np.ones(150)])
    found = model.explain(rows, method="shapley")
    assert_adds_up(found, model, rows)

    # Leaf by leaf, and with points enough to be exact.
    tree, expected = model.tree_, np.zeros(rows.shape)
    t, weights = np.polynomial.legendre.leggauss(76)
    t = (t[:, None, None] + 1) / 2
    for leaf in np.flatnonzero(tree.feature < 0):
        path = tree._paths_to(np.array([leaf])).indices
        features, counts = tree.feature[path[:-1]], tree.n_node_samples[path]
        shares = counts[1:] / counts[:-1]
        follows = (rows[:, features] == 0) == (path[1:] == path[:-1] + 1)
        factors = t * follows + (1 - t) * shares
        others = np.tensordot(weights / 2, factors.prod(axis=2, keepdims=True) / factors, 1)
        expected[:, features] += tree.value[leaf, 0, 0] * (follows - shares) * others
    assert_allclose(found.contributions, expected, rtol=0, atol=1e-13)


def test_a_tree_with_one_feature_at_2999_levels():
    model, X = chain()
    found = model.explain(X[::7], method="shapley")
    assert_allclose(found.contributions[:, 0, 1], np.arange(0, 3000, 7) % 2 - 0.5, atol=1e-12)


@each_method
def test_threads_tiles_and_groups_of_trees_change_nothing(method, monkeypatch):
    X, y = load_digits(return_X_y=True)
    model = RandomForestClassifier(4, random_state=0, n_jobs=1).fit(X[:500], y[:500])
    monkeypatch.setattr(shapley, "_GROUP_NODES", 300)
    expected = model.explain(X, method=method)
    assert_adds_up(expected, model, X)
    assert not expected.contributions[:, 0].any()  # a corner, which is always blank
    found = model.set_params(n_jobs=3).explain(csr_matrix(X), method=method)
    assert_array_equal(found.contributions, expected.contributions)
    monkeypatch.setattr(shapley, "_WORKSPACE_BYTES", 0)
    found = model.explain(X[5:8], method=method)
    assert_array_equal(found.contributions, expected.contributions[5:8])


@pytest.mark.parametrize("kind", ["fractional_forest", "surrogate_forest", "adaboost"])
@for_random(2, seed=SEEDS)
def test_an_ensembles_paths_give_its_contributions(kind, seed):
    model, _, X = draw_case(kind, seed)
    found, values = model.explain(X[:5]), [own for _, own, _ in terms_of(model)]
    assert_array_equal(found.leaf.T, [member.apply(X[:5]) for member in model])
    for row, expected in enumerate(found.contributions):
        credits = np.zeros((X.width, values[0].shape[1]))
        for step in found.path(row):
            change = values[step["tree"]][step["child"]] - values[step["tree"]][step["node"]]
            credits[X.columns.index(step["feature"])] += step["share"] * change
        assert_allclose(credits.ravel(), expected.ravel(), atol=1e-12)


@each_method
@pytest.mark.parametrize(
    ("loss", "scale"), [("absolute_error", "prediction"), ("poisson", "log"), ("gamma", "log")]
)
def test_a_boosted_baseline_is_the_mean_score_of_the_training_rows(loss, scale, method):
    X, y = numeric_rows()
    model = HistGradientBoostingRegressor(loss, max_iter=10).fit(X, np.exp(y / 3))
    found = model.explain(X, method=method)
    assert found.scale == scale
    assert found.baseline == pytest.approx(explained_quantity(model, X).mean(), abs=1e-12)
    assert_allclose(found.contributions.mean(axis=0).sum(), 0, atol=1e-12)


def test_what_a_gap_is_credited_with():
    X = pd.DataFrame({"x": range(6), "z": range(6, 0, -1)}, dtype=float)
    rows = pd.DataFrame({"x": [np.nan, np.nan], "z": [1, np.nan]})
    for missing, expected in ("surrogate", [[2, 0], [0, 0]]), ("fractional", [[0, 0], [0, 0]]):
        model = DecisionTreeRegressor(missing=missing).fit(X, [0, 0, 0, 4, 4, 4])
        assert_allclose(model.explain(rows, method="shapley").contributions, expected)


@each_method
def test_adaboost_refuses_a_row_whose_vote_is_of_a_blend(method):
    X = pd.DataFrame({"sky": ["sun"] * 3 + ["rain"]})
    model = AdaBoostClassifier(ID3Classifier()).fit(X, [*"yyyn"])
    with pytest.raises(
        ValueError, match=r"row 1 \(2 in all\).*missing value or an unknown category"
    ):
        model.explain(pd.DataFrame({"sky": ["sun", None, "fog"]}), method=method)


@each_method
@each_tree_model
def test_a_model_of_one_class_or_value_has_only_a_baseline(make, method):
    model = make().fit([[0.0], [1.0], [2.0]], [1, 1, 1])
    found = model.explain([[5.0]], method=method)
    assert not found.contributions.any()
    assert_adds_up(found, model, [[5.0]])
    assert "baseline" in repr(found)


@each_tree_classifier
def test_an_explanation_outlives_a_pickle_and_a_new_fit(make):
    X = pl.DataFrame({"c": [*"aabbcc"], "x": [1, 2, 1, 2, 1, 2]})
    model = make().fit(X, [*"pppqqr"])
    found, n_trees = model.explain(X, method="shapley"), len(trees_of(model))
    text = repr(found)
    model.fit(X[:, 1:], [0, 1] * 3)
    found = pickle.loads(pickle.dumps(found))
    assert repr(found) == text
    assert found.leaf.size == 6 * n_trees


def test_an_ensemble_as_text():
    X = pd.DataFrame({"plan": [*"aabb"] * 5, "calls": [1, np.nan] * 10})
    y = ["stays", "leaves", "leaves", "leaves"] * 5
    model = RandomForestClassifier(2, bootstrap=False, max_features=None).fit(X, y)
    assert model.explain(X, method="shapley").text(1).splitlines() == [
        "Row 1: leaves, probability 1",
        "    0.750  baseline",
        "   +0.375  calls is missing",
        "   -0.125  plan = a",
        "  = 1.000  probability of leaves",
    ]


@each_classifier
def test_a_weighted_probability_is_called_so(make):
    X, y = [[0]] * 10, ["bad"] * 2 + ["good"] * 8
    assert "weighted" not in make().fit(X, y).explain(X).text(0)
    model = make().fit(X, y, sample_weight=[5] * 2 + [1] * 8)
    assert ", weighted probability" in model.explain(X).text(0)


def test_a_forests_probability_is_weighted_if_that_of_any_tree_is():
    X, y = [[0]] * 10, ["bad"] * 2 + ["good"] * 8
    grown_on = RandomForestClassifier(1, warm_start=True).fit(X, y)
    grown_on.set_params(n_estimators=2).fit(X, y, sample_weight=range(10))
    for model in (
        grown_on.set_params(n_estimators=3).fit(X, y),
        RandomForestClassifier(2, class_weight="balanced_subsample").fit(X, y),
    ):
        for twin in model, pickle.loads(pickle.dumps(model)):
            assert ", weighted probability" in twin.explain(X).text(0)


def test_log_odds_are_turned_to_the_class_that_is_asked_for():
    X, y = numeric_rows()
    model = HistGradientBoostingClassifier(max_iter=5).fit(X, y > 0)
    found = model.explain(X, method="shapley")
    row = int(model.decision_function(X).argmin())
    assert found.text(row).endswith("log-odds of class False")
    assert float(found.text(row).split("= ")[-1].split()[0]) > 0
    for label, sign in (True, 1), (False, -1):
        own = found.to_shap(class_label=label)
        assert_allclose(own.base_values + own.values.sum(1), sign * model.decision_function(X))


def test_bad_requests_name_the_cause(monkeypatch):
    found = C45Classifier().fit([[0], [1]], ["a", "b"]).explain([[0]])
    with pytest.raises(ValueError, match=r"'c' is not one of the classes \['a', 'b'\]"):
        found.to_shap(class_label="c")
    model = DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="class_label applies only to classifiers"):
        model.explain([[0]]).plot(class_label=0)
    with pytest.raises(ValueError, match=r"method='shap'.*'shapley'"):
        model.explain([[0]], method="shap")
    with pytest.raises(TypeError, match="position in X, not the label 'a'"):
        found.plot("a")
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ImportError, match="needs the package shap"):
        found.to_shap()
