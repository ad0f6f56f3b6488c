"""A rule set as records, text, pictures, explanations, SQL and a file."""

import copy
import math
import pickle
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest

import histree
from drawing import SEEDS, for_random
from engines import require, select
from histree import RuleSetClassifier, export_graphviz, export_rules, export_sql, export_text
from histree.storage.files import read_state, write_state
from mixed_frames import AWKWARD, draw_case
from saved.round_trips import assert_survives


def draw_rules(seed, has_costs=False, split="multiway"):
    """Return a model on columns of every kind, and other rows with gaps and new values."""
    tree, X, others = draw_case("c45", seed)
    y = tree.predict(X)
    costs = np.random.default_rng(seed).integers(1, 5, (len(set(y)),) * 2) * (
        1 - np.eye(len(set(y)))
    )
    model = RuleSetClassifier(cost_matrix=costs if has_costs else None, categorical_split=split)
    return model.fit(X, y, np.full(len(y), 5)), others


def loans(names=("debt", "job"), jobs=("clerk", "cook", "none", "nurse", "pilot")):
    """Return 100 rows that are bad if they have no job or much debt, with two exceptions."""
    debt = np.arange(100) // 5
    job = np.array(jobs)[np.arange(100) % 5]
    y = np.where((job == jobs[2]) | (debt > 14), "bad", "good")
    y[[0, 99]] = "bad", "good"
    return pd.DataFrame(dict(zip(names, (debt, job), strict=True))), y


def meets(X, conditions):
    """Apply a record's exact conditions to a polars frame."""
    is_met = np.ones(len(X), bool)
    for name, exact in conditions.items():
        is_met &= [
            value is not None
            and value == value
            and (exact["levels"] is None or value in exact["levels"])
            and (exact["above"] is None or value > exact["above"])
            and (exact["up_to"] is None or value <= exact["up_to"])
            for value in X[name].to_list()
        ]
    return is_met


def test_text():
    model = RuleSetClassifier().fit(*loans())
    assert export_text(
        model, class_names=["B", "G"], spacing=1, show_weights=True
    ).splitlines() == [
        "Rule 0: cover 20, errors 0, lift 2.50",
        " if job = none",
        " then B  [confidence 0.955]",
        " weights: [20, 0]",
        "",
        "Rule 1: cover 25, errors 1, lift 2.40",
        " if debt > 14",
        " then B  [confidence 0.926]",
        " weights: [24, 1]",
        "",
        "Default: cover 60, errors 1, lift 1.64",
        " if no rule applies",
        " then G  [confidence 0.977]",
        " weights: [1, 59]",
    ]
    lines = export_rules(model, as_text=True).splitlines()
    assert lines[1] == "if debt > 14 then bad  [confidence 0.926, cover 25, errors 1, lift 2.40]"
    assert repr(export_rules(model)).splitlines()[:2] == [
        "   prediction  confidence  cover  errors  lift  rule",
        "0  bad              0.955     20       0  2.50  job = none",
    ]


def test_bounds_are_merged_and_most_categories_are_named_by_the_others():
    X, _ = loans()
    y = (X["debt"] > 4) & (X["debt"] <= 12) & (X["job"] != "none")
    (rule, _) = export_rules(RuleSetClassifier().fit(X, y))
    assert set(rule["rule"].split(" and ")) == {"4 < debt <= 12", "job != none"}
    assert rule["conditions"]["job"]["levels"] == ["clerk", "cook", "nurse", "pilot"]


def test_text_lists_every_category_and_owns_up_to_rounding():
    X = pd.DataFrame({"code": [f"k{i:02}" for i in range(24)] * 20})
    model = RuleSetClassifier().fit(X, np.arange(480) % 2)
    for text in export_text(model), model.explain(X).text(23):
        assert "more" not in text
    assert "rounded" not in export_text(model)
    X = np.random.default_rng(0).normal(size=(500, 1))
    assert "thresholds are rounded" in export_text(RuleSetClassifier().fit(X, X[:, 0] > 0.411))


def test_weights_and_costs_are_pointed_out():
    X, y = loans()
    weighted = RuleSetClassifier().fit(X, y, np.full(100, 2))
    assert "25 rows, weighted cover 50, errors 2," in export_text(weighted)
    assert "Weighted figures" in repr(export_rules(weighted))
    costly = export_text(RuleSetClassifier(cost_matrix={("bad", "good"): 3}).fit(X, y))
    assert "least expected cost" in costly
    assert "cover 60, errors 1, lift 1.64" in costly
    assert "weighted" not in costly


def test_the_training_rows_give_the_figures_of_the_fit():
    X, y = loans()
    weights = np.arange(100) % 4
    model = RuleSetClassifier().fit(X, y, weights)
    given, stored = export_rules(model, X, y, sample_weight=weights), export_rules(model)
    pd.testing.assert_frame_equal(pd.DataFrame(given), pd.DataFrame(stored))
    unlabelled = export_rules(model, X)[0]
    assert math.isnan(unlabelled["errors"])
    assert math.isnan(unlabelled["lift"])
    assert export_rules(model, X, np.full(100, "new"))[0]["errors"] == unlabelled["cover"]
    with pytest.raises(ValueError, match="All weights are zero"):
        export_rules(model, X, y, sample_weight=np.zeros(100))


@for_random(15, seed=SEEDS, has_costs=[False, True], split=["multiway", "subset"])
def test_records_and_explanations_follow_the_conditions(seed, has_costs, split):
    model, X = draw_rules(seed, has_costs, split)
    rng = np.random.default_rng(seed)
    y, weights = rng.choice(model.classes_, len(X)), rng.integers(0, 3, len(X))
    records = export_rules(model, X, y, sample_weight=weights)
    assert len(records) == model.n_rules_ + 1 > 1
    is_met = np.array([meets(X, record["conditions"]) for record in records])
    is_met[-1] = ~is_met[:-1].any(axis=0)
    for record, rows in zip(records, is_met, strict=True):
        is_right = y == record["prediction"]
        assert record["rows"] == np.count_nonzero(weights[rows])
        assert record["cover"] == weights[rows].sum()
        assert record["errors"] == weights[rows & ~is_right].sum()
        if record["cover"]:
            rate = 1 - record["errors"] / record["cover"]
            assert record["lift"] == pytest.approx(rate / np.average(is_right, weights=weights))

    found, expected = model.explain(X), model.predict_proba(X)
    np.testing.assert_allclose(
        found.baseline + found.contributions.sum(axis=1), expected, atol=1e-12
    )
    for row in range(0, len(X), 10):
        path = found.path(row)
        assert [step["number"] for step in path] == np.flatnonzero(is_met[:, row]).tolist()
        np.testing.assert_allclose(
            np.mean([[*s["votes"].values()] for s in path], axis=0), expected[row]
        )
        asked = {name for step in path for name in records[step["number"]]["conditions"]}
        assert asked >= set(np.compress(found.contributions[row].any(axis=1), X.columns))
    assert_survives(model)


@pytest.mark.usefixtures("_no_screen")
def test_a_row_is_explained():
    X, y = loans()
    model = RuleSetClassifier().fit(X, y)
    found = pickle.loads(pickle.dumps(model.explain(X)))
    assert found.text(97).splitlines() == [
        "Row 97: bad, probability 0.94",
        "  0.955  Rule 0: if job = none then bad",
        "  0.926  Rule 1: if debt > 14 then bad",
        "  0.023 (baseline) + 0.466 (job) + 0.451 (debt)",
    ]
    assert found.text(1).splitlines()[1] == "  0.977  Default: if no rule applies then good"
    assert "job = none" in [label.get_text() for label in found.plot(97).get_yticklabels()]


def test_what_it_cannot_do_is_refused_by_name():
    X, y = loans()
    model = RuleSetClassifier().fit(X, y)
    with pytest.raises(ValueError, match="'shapley' is not supported for a rule set"):
        model.explain(X, method="shapley")
    with pytest.raises(AttributeError, match="no leaves"):
        _ = model.explain(X).leaf
    with pytest.raises(ValueError, match="export_onnx is not supported for a RuleSetClassifier"):
        histree.export_onnx(model)
    with pytest.raises(ValueError, match="output='leaf' needs a single tree"):
        export_sql(model, dialect="sqlite", output="leaf")
    with pytest.raises(ValueError, match="cannot tell"):
        export_sql(model, dialect="sqlite", feature_names=["a", "A"])


def many_rules(n_classes):
    y = np.arange(n_classes * 9) // 9
    X = pl.DataFrame({"x": [f"kind {k}" for k in y]})
    return RuleSetClassifier().fit(X, y), X


@pytest.mark.usefixtures("_no_screen")
def test_pictures_show_names_as_typed():
    model = RuleSetClassifier().fit(*loans(AWKWARD[:2], ["a", "b", "$x$<b>", "c", "d"]))
    conditions = 'a\\"b = $x$<b>', "R&D <5 > 14"
    texts = histree.plot_tree(model)
    assert [text.get_text() for text in texts[:4:2]] == [f"if {c}" for c in conditions]
    assert (
        texts[1].get_text() == "Rule 0: then bad, confidence 0.955\ncover 20, errors 0, lift 2.50"
    )
    assert [bar.get_width() for bar in texts[0].axes.patches] == [20, 24, 59, 0, 1, 1]
    figure = texts[0].figure
    figure.canvas.draw()
    assert all(
        figure.bbox.contains(*point) for t in texts for point in t.get_window_extent().corners()
    )
    assert len(histree.plot_importances(model).patches) == 2
    html = model._repr_mimebundle_()["text/html"]
    assert "R&amp;D &lt;5 &gt; 14" in html
    assert "$x$<b>" not in html

    require(shutil.which("dot"), "Graphviz")
    source = export_graphviz(model, filled=True)
    svg = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    shown = {text.text for text in ElementTree.fromstring(svg.stdout).findall(".//{*}text")}
    assert shown >= {*conditions, "Rule 0", "Default", "good", "bad", "0.955"}


@pytest.mark.usefixtures("_no_screen")
def test_pictures_of_many_rules_and_of_none():
    model, _ = many_rules(40)
    assert export_text(model).count("Rule ") == model.n_rules_ == 40
    assert "The 32 of 40 rules" in export_graphviz(model)
    assert "The 20 of 40 rules" in histree.plot_tree(model)[0].axes.get_xlabel()
    empty = RuleSetClassifier().fit([[0], [1]], ["a", "a"])
    assert export_text(empty).startswith("Default: cover 2, errors 0")
    assert histree.plot_tree(empty)[0].get_text() == "if no rule applies"


def assert_sql_agrees(engine, model, X):
    engine.load(X)
    assert select(engine, model) == model.predict(X).tolist()
    label = model.classes_.tolist()[-1]
    found = select(engine, model, output="probability", class_label=label)
    assert found == model.predict_proba(X)[:, -1].tolist()


@for_random(10, seed=SEEDS, has_costs=[False, True], split=["multiway", "subset"])
def test_sql_gives_the_same_bits(engine, seed, has_costs, split):
    assert_sql_agrees(engine, *draw_rules(seed, has_costs, split))


def test_sql_of_no_rules_of_several_stages_and_of_ties(engine, monkeypatch):
    monkeypatch.setattr("histree.export.sql.sums._TERMS_IN_A_STAGE", 5)
    model, X = many_rules(13)
    assert_sql_agrees(engine, model, X)
    tied = pd.Categorical(["a", "b"] * 2, ["b", "a"])
    X = pl.DataFrame({"x": [1.0] * 4})
    model = RuleSetClassifier().fit(X, tied)
    assert model.predict(X)[0] == "b"
    assert_sql_agrees(engine, model, X)


def test_sql_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr("histree.export.sql.limits.MAX_BRANCHES", 100)
    with pytest.raises(ValueError, match="over the limit of 100"):
        export_sql(many_rules(13)[0], dialect="duckdb")


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Return a path, and the state of the model of `loans`."""
    monkeypatch.setattr("os.fsync", lambda _: None)  # which would take most of the time
    path = tmp_path / "rules.histree"
    RuleSetClassifier().fit(*loans()).save(path)
    return path, read_state(path, 2**20)


@pytest.mark.parametrize(
    ("place", "position", "value", "problem"),
    [
        ("n_clauses", 0, 3, "rules and clauses do not match"),
        ("n_clauses", 2, 1, "no default"),
        ("n_rows", 0, -1, "negative"),
        ("weights", 0, np.nan, "weight is out of range"),
        ("votes", 0, 0.7, "do not add up to 1"),
        ("votes", 0, [-1, 2], "vote is out of range"),
        ("levels", 0, 5, "category does not exist"),
        ("levels", 0, -1, "category does not exist"),
        ("feature", 0, 2, "feature does not exist"),
        ("feature", 1, 1, "does not suit its feature"),
        ("feature", 0, 0, "category does not exist"),
        ("is_above", 0, True, "does not suit its feature"),
        ("threshold", 0, np.nan, "not a number"),
        ("n_levels", 1, 9, "clauses and levels do not match"),
    ],
)
def test_damage_is_named(saved, place, position, value, problem):
    path, state = saved[0], copy.deepcopy(saved[1])
    (state["rule_set"] | state["rule_set"]["clauses"])[place][position] = value
    write_state(path, state)
    with pytest.raises(ValueError, match=f"Cannot load.*{problem}"):
        histree.load(path)


@for_random(
    60,
    seed=SEEDS,
    value=[None, -1, "x", [], {}, np.zeros(0, "i4"), np.ones(2, "i4"), np.ones((2, 3))],
)
def test_any_edited_field_is_refused(saved, seed, value):
    path, state = saved[0], copy.deepcopy(saved[1])
    records = state["rule_set"], state["rule_set"]["clauses"]
    places = [(record, key) for record in records for key in record]
    record, key = places[seed % len(places)]
    record[key] = value
    write_state(path, state)
    with pytest.raises(ValueError, match="Cannot load"):
        histree.load(path)
