"""Rules and explanations agree with the model."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

from drawing import SEEDS, for_random
from histree import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, export_rules
from mixed_frames import MODELS, chain, draw_case

each_model = pytest.mark.parametrize("kind", MODELS)


def passes(value, condition):
    if value is None or value != value:
        return condition["missing"]
    if condition["levels"] is not None:
        return value in condition["levels"]
    above, up_to = condition["above"], condition["up_to"]
    return (above is None or value > above) and (up_to is None or value <= up_to)


def rules_met(rules, row):
    return [r for r in rules if all(passes(row[name], c) for name, c in r["conditions"].items())]


@each_model
@for_random(6, seed=SEEDS)
def test_rules_alone_predict_complete_rows(kind, seed):
    model, X, _ = draw_case(kind, seed)
    X, rules = X.fill_nan(None).drop_nulls(), export_rules(model)
    assert len(rules) == model.get_n_leaves()
    for row, leaf, prediction in zip(X.to_dicts(), model.apply(X), model.predict(X), strict=True):
        assert [(r["leaf"], r["prediction"]) for r in rules_met(rules, row)] == [(leaf, prediction)]


@each_model
@for_random(6, seed=SEEDS)
def test_a_rule_that_any_row_meets_is_its_leaf(kind, seed):
    model, _, X = draw_case(kind, seed)
    rules, known = export_rules(model), dict(zip(X.columns, model.categories_, strict=True))
    for row, leaf in zip(X.to_dicts(), model.apply(X), strict=True):
        row = {k: v if not known[k] or v in known[k] else None for k, v in row.items()}
        met = [rule["leaf"] for rule in rules_met(rules, row)]
        assert met == [leaf] or (not met and model.missing != "learn")


@pytest.mark.parametrize("kind", ["cart", "id3_regressor"])
@for_random(5, seed=SEEDS)
def test_frame_libraries_take_the_rules(kind, seed):
    rules = export_rules(draw_case(kind, seed)[0])
    assert pd.DataFrame(rules)["support"].sum() == pytest.approx(1)
    assert pl.DataFrame(rules, infer_schema_length=None).height == len(rules)
    assert pa.Table.from_pylist(rules)["leaf"].to_pylist() == [rule["leaf"] for rule in rules]


def test_rules_as_text():
    X = pd.DataFrame({"x": [0, 1, 2, 3, 0, 1], "c": [*"aaaabb"]})
    model = ID3Classifier().fit(X, [*"nyynzz"])
    assert export_rules(model, as_text=True).splitlines() == [
        "if c = a and x <= 0.5 then n  [1 row, support 16.7%, probability 1]",
        "if c = a and 0.5 < x <= 2.5 then y  [2 rows, support 33.3%, probability 1]",
        "if c = a and x > 2.5 then n  [1 row, support 16.7%, probability 1]",
        "if c = b then z  [2 rows, support 33.3%, probability 1]",
    ]


@each_model
@for_random(3, seed=SEEDS)
def test_contributions_add_up_and_follow_the_path(kind, seed):
    model, _, X = draw_case(kind, seed)
    found, values = model.explain(X), model.tree_.value[:, 0]
    expected = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    np.testing.assert_allclose(found.baseline + found.contributions.sum(1), expected, atol=1e-12)
    np.testing.assert_array_equal(found.prediction, model.predict(X))
    np.testing.assert_array_equal(found.leaf, model.apply(X))
    for i, row in enumerate(X[:8].fill_nan(None).to_dicts()):
        credits, path, text = np.zeros((X.width, values.shape[1])), found.path(i), found.text(i)
        for step in path:
            change = values[step["child"]] - values[step["node"]]
            credits[X.columns.index(step["feature"])] += step["share"] * change
            assert step["value"] == row[step["feature"]]
            assert step["test"] in text
        assert found.leaf[i] in [0, *(step["child"] for step in path)]
        np.testing.assert_allclose(credits.ravel(), found.contributions[i].ravel(), atol=1e-12)


def test_a_surrogate_gets_the_credit_for_its_decision():
    X = pd.DataFrame({"x": range(6), "z": range(6, 0, -1)}, dtype=float)
    model = DecisionTreeRegressor(missing="surrogate").fit(X, [0, 0, 0, 4, 4, 4])
    found = model.explain(pd.DataFrame({"z": [1, 1, None], "x": [2.5000001, None, None]}))
    assert found.contributions.tolist() == [[2, 0], [0, 2], [0, 0]]
    assert [(step["test"], step["by"]) for i in range(3) for step in found.path(i)] == [
        ("x = 2.5000001 > 2.5", "value"),
        ("z = 1 <= 3.5, in place of x", "surrogate"),
        ("x is missing: stops", "missing"),
    ]


def test_a_new_category_is_spread_and_named():
    model = ID3Classifier().fit(pd.DataFrame({"sky": ["sun"] * 3 + ["rain"]}), [*"yyyn"])
    assert repr(model.explain(pd.DataFrame({"sky": ["fog"]}))).splitlines() == [
        "Row 0: y, probability 0.75 (leaf 2)",
        "  sky = fog was not seen here: goes as if rain  [25% of the row]",
        "  sky = fog was not seen here: goes as if sun  [75% of the row]",
        "  0.75 (baseline)",
    ]


def test_many_rows_outlive_a_pickle_and_changes_to_the_input(place):
    X = np.random.default_rng(0).random((10_000, 2))
    model = DecisionTreeRegressor(max_depth=3).fit(X[:100], X[:100].sum(axis=1))
    expected, last = model.predict(X), X[-1].copy()
    found = pickle.loads(pickle.dumps(model.explain(place(X))))
    X[:] = -1
    np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=1), expected)
    assert found.path(-1)[0]["value"] == last[model.tree_.feature[0]]
    assert "9,997 more rows" in repr(found)
    with pytest.raises(IndexError, match="no row 10000"):
        found.text(10_000)


def test_a_very_deep_tree_and_a_root():
    model, X = chain()
    assert [rule["prediction"] for rule in export_rules(model)] == [0, 1] * 1500
    found = model.explain(X)
    assert len(found.path(int(model.tree_.compute_node_depths()[found.leaf].argmax()))) == 2999
    np.testing.assert_allclose(found.contributions[:, 0, 1], np.arange(3000) % 2 - 0.5)
    found = DecisionTreeRegressor().fit([[0]], [3]).explain([[1]])
    assert (found.path(0), found.text(0)) == ([], "Row 0: 3 (leaf 0)\n  3 (baseline)")


def test_explaining_needs_a_fit():
    with pytest.raises(NotFittedError):
        DecisionTreeClassifier().explain([[0]])


def test_a_number_as_a_label_is_called_a_class():
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert model.explain([[0]]).text(0).startswith("Row 0: class 0, probability 1")
