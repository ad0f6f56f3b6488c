"""What a model of several outputs takes, gives and keeps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import accuracy_score, mean_squared_error, r2_score
from sklearn.utils.class_weight import compute_sample_weight

import histree
from cases import assert_same_tree
from every_model import MAKERS
from histree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from histree.pruning import CostComplexity


def rows(n_rows=300, seed=0):
    """Return a frame, two outputs of labels of different types and numbers, and two of targets."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "noise"])
    X["kind"] = rng.choice(list("pqr"), n_rows)
    first, second = X["a"] + rng.normal(size=n_rows) / 3, X["b"] + (X["kind"] == "p")
    labels = pd.DataFrame(
        {"sign": np.where(first > 0.5, "up", "down"), "grade": np.digitize(second, [-1, 0, 1])}
    )
    return X, labels, np.column_stack([first + 1000, second])


def test_each_output_has_its_own_classes(device):
    X, labels, _ = rows()
    model = DecisionTreeClassifier().fit(X, labels)
    assert [own.tolist() for own in model.classes_] == [["down", "up"], [0, 1, 2, 3]]
    assert model.n_classes_.tolist() == model.tree_.n_classes.tolist() == [2, 4]
    assert model.predict(X).tolist() == labels.to_numpy().tolist()
    assert [shares.shape for shares in model.predict_proba(X)] == [(300, 2), (300, 4)]
    assert model.score(X, labels) == 1


def test_no_label_is_turned_into_another():
    y = pd.DataFrame({"id": [2**53, 2**53 + 1], "share": [0.0, 1.0]})
    predicted = DecisionTreeClassifier().fit([[0], [1]], y).predict([[0], [1]])
    assert predicted.tolist() == [[2**53, 0.0], [2**53 + 1, 1.0]]


def test_the_score_asks_every_output_to_be_right():
    X, labels, _ = rows()
    model = DecisionTreeClassifier(max_depth=3).fit(X, labels)
    assert model.score(X, labels) == (model.predict(X) == labels).all(axis=1).mean() < 1


def test_a_forest_averages_each_output():
    X, labels, targets = rows()
    forest = RandomForestClassifier(4, random_state=0).fit(X, labels)
    for k, shares in enumerate(forest.predict_proba(X)):
        assert_allclose(shares, np.mean([tree.predict_proba(X)[k] for tree in forest], axis=0))
    forest = RandomForestRegressor(4, random_state=0).fit(X, targets)
    assert_allclose(forest.predict(X), np.mean([tree.predict(X) for tree in forest], axis=0))


@pytest.mark.parametrize("class_weight", ["balanced", [{0: 1, 1: 3}, {0: 1, 1: 1, 2: 0.5, 3: 2}]])
def test_class_weights_multiply(class_weight):
    X, labels, _ = rows()
    y = np.column_stack([labels["sign"] == "up", labels["grade"]])
    weighed = DecisionTreeClassifier(max_depth=3, class_weight=class_weight).fit(X, y)
    twin = DecisionTreeClassifier(max_depth=3).fit(X, y, compute_sample_weight(class_weight, y))
    assert_allclose(weighed.tree_.value, twin.tree_.value)


def test_each_draw_is_balanced_in_every_output(device):
    X, labels, _ = rows()
    y = np.column_stack([labels["sign"] == "up", labels["grade"]])
    forest = RandomForestClassifier(2, max_depth=2, class_weight="balanced_subsample")
    for tree, drawn in zip(forest.fit(X, y), forest.estimators_samples_, strict=True):
        weights = compute_sample_weight("balanced", y[drawn])
        assert_allclose(tree.tree_.value[0, 1], np.bincount(y[drawn, 1], weights) / weights.sum())


def test_out_of_bag_figures():
    X, labels, targets = rows()
    options = {"oob_score": True, "oob_importances": True, "random_state": 0}
    regressor = RandomForestRegressor(30, **options).fit(X, targets)
    is_out = [~np.isin(np.arange(len(X)), drawn) for drawn in regressor.estimators_samples_]
    weights = np.repeat(np.array(is_out)[:, :, None], 2, axis=2)
    expected = np.average([tree.predict(X) for tree in regressor], axis=0, weights=weights)
    assert_allclose(regressor.oob_prediction_, expected)
    assert regressor.oob_score_ == pytest.approx(r2_score(targets, expected))

    y = np.column_stack([labels["sign"] == "up", labels["grade"] > 1])
    classifier = RandomForestClassifier(30, **options).fit(X, y)
    predicted = classifier.oob_decision_function_.argmax(axis=1)
    assert classifier.oob_score_ == accuracy_score(y, predicted) > 0.7
    by_metric = clone(classifier).set_params(oob_score=accuracy_score).fit(X, y)
    assert by_metric.oob_score_ == classifier.oob_score_
    for forest in regressor, classifier:
        a, b, noise, _ = forest.oob_importances_
        assert min(a, b) > 10 * abs(noise)


def test_pruning_judges_all_outputs():
    X, _, targets = rows()
    X_val, _, y_val = rows(seed=1)
    grown = DecisionTreeRegressor().fit(X, targets)
    table = grown.prune(CostComplexity(), X_val, y_val).pruning_table_
    for alpha, loss in list(zip(table.alpha, table.loss, strict=True))[::40]:
        pruned = grown.prune(CostComplexity(alpha=alpha * (1 + 1e-9)))
        assert loss == pytest.approx(mean_squared_error(y_val, pruned.predict(X_val)))


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(class_weight="balanced", pruning="cost_complexity"),
        DecisionTreeRegressor(criterion="absolute_error", max_depth=4),
        RandomForestClassifier(20, max_depth=2, oob_score=True, random_state=0),
        ExtraTreesRegressor(20, max_depth=2, bootstrap=True, oob_score=True, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_saving(model, tmp_path):
    X, labels, targets = rows()
    model = clone(model).fit(X, labels if hasattr(model, "predict_proba") else targets)
    model.save(tmp_path / "model")
    for copy in histree.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert vars(copy).keys() == vars(model).keys()
        assert copy.n_outputs_ == 2
        assert_array_equal(copy.predict(X), model.predict(X), strict=True)
        for tree, other in zip(copy._model.trees, model._model.trees, strict=True):
            assert_same_tree(tree, other)
        for name in {"oob_prediction_", "oob_decision_function_"} & vars(model).keys():
            assert_array_equal(getattr(copy, name), getattr(model, name), strict=True)


def test_conversion_to_scikit_learn():
    X, labels, targets = rows()
    X = X.drop(columns="kind").astype(np.float32)
    y = labels.assign(sign=labels["sign"] == "up")
    for model in DecisionTreeClassifier().fit(X, y), DecisionTreeRegressor().fit(X, targets):
        assert_array_equal(model.to_sklearn().predict(X), model.predict(X))


def test_exports_show_every_output_or_refuse():
    X, labels, _ = rows()
    model = DecisionTreeClassifier(max_depth=1).fit(X, labels)
    sign, grade = model.predict(X[:1])[0]
    for export in histree.export_text, histree.export_graphviz:
        assert f"{sign}, {grade}" in export(model)
    assert [sign, grade] in [rule["prediction"] for rule in histree.export_rules(model)]
    with pytest.raises(ValueError, match="only a tree with one output"):
        histree.export_sql(model, dialect="sqlite")
    with pytest.raises(ValueError, match="only a model with one output"):
        model.explain(X)


@pytest.mark.parametrize("name", [n for n in MAKERS if n.startswith(("Ada", "C45", "Hist", "ID3"))])
def test_other_learners_refuse(name):
    X, labels, _ = rows()
    with pytest.raises(ValueError, match="output"):
        MAKERS[name]().fit(X, labels[["grade", "grade"]].to_numpy())


def test_refusals():
    X, labels, targets = rows()
    with pytest.raises(ValueError, match="keep_targets supports only one output"):
        RandomForestRegressor(keep_targets=True).fit(X, targets)
    with pytest.raises(ValueError, match="a list with a dict for each"):
        DecisionTreeClassifier(class_weight={"up": 2}).fit(X, labels)
    with pytest.raises(ValueError, match="one output, but y has 2"):
        DecisionTreeClassifier(pruning="error_based").fit(X, labels)
    forest = RandomForestRegressor(1, warm_start=True).fit(X, targets)
    with pytest.raises(ValueError, match="outputs in y is 1, but the model was fitted with 2"):
        forest.set_params(n_estimators=2).fit(X, targets[:, 0])
