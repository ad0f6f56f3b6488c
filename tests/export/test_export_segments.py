"""A table of segments counts some rows as a frame library would."""

import copy
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import is_classifier

from drawing import SEEDS, for_random
from histree import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, export_rules
from mixed_frames import AWKWARD, MODELS, OBLIQUE, chain, draw_case

X = pd.DataFrame({"age": [20.0, 25, 30, 50, 55, 60, 65, 70]})
Y = ["bad", "bad", "good", "good", "good", "good", "good", "bad"]


def stump():
    return DecisionTreeClassifier(max_depth=1).fit(X, Y)


@pytest.mark.parametrize("kind", MODELS | OBLIQUE)
@for_random(4, seed=SEEDS, has_weights=[False, True])
def test_figures_are_those_of_a_group_by(kind, seed, has_weights):
    model, _, rows = draw_case(kind, seed)
    rng = np.random.default_rng(seed)
    y = rng.choice(model.classes_, len(rows)) if is_classifier(model) else rng.random(len(rows))
    weights = rng.integers(0, 4, len(rows)) / 2 if has_weights else None
    table = pd.DataFrame(export_rules(model, rows, y, sample_weight=weights)).set_index("leaf")
    found = pd.DataFrame(
        {"leaf": model.apply(rows), "y": y, "w": 1 if weights is None else weights}
    )
    found = found[found.w > 0]

    def total(values):
        return values.groupby(found.leaf).sum().reindex(table.index, fill_value=0)

    prefix = "weighted_" * has_weights
    assert table["rows"].sum() == len(found)
    assert table["rows"].tolist() == total(found.w > 0).tolist()
    np.testing.assert_allclose(table[f"{prefix}share"], total(found.w) / found.w.sum())
    columns = {("mean", "lift"): found.y}
    if is_classifier(model):
        columns = {(f"rate_{k}", f"lift_{k}"): found.y == k for k in model.classes_.tolist()}
        for label in model.classes_.tolist():
            assert table[f"count_{label}"].tolist() == total(found.y == label).tolist()
    for (mean, lift), values in columns.items():
        means = total(values * found.w) / total(found.w)
        np.testing.assert_allclose(table[prefix + mean], means)
        np.testing.assert_allclose(
            table[prefix + lift], means / np.average(values, weights=found.w)
        )
    for rule in export_rules(model):
        assert table.loc[rule["leaf"], "prediction"] == rule["prediction"]


@pytest.mark.parametrize("kind", MODELS)
@for_random(4, seed=SEEDS, show_missing=[False, True])
def test_undecided_rows_are_those_that_the_words_do_not_cover(kind, seed, show_missing):
    model, _, rows = draw_case(kind, seed)
    rules = {rule["leaf"]: rule for rule in export_rules(model, show_missing=show_missing)}
    known = dict(zip(rows.columns, model.categories_, strict=True))
    expected = dict.fromkeys(rules, 0)
    for row, leaf in zip(rows.fill_nan(None).to_dicts(), model.apply(rows), strict=True):
        if leaf in rules:
            expected[leaf] += not all(
                is_covered(row[name], name, known[name], rules[leaf])
                for name in rules[leaf]["conditions"]
            )
    table = export_rules(model, rows, show_missing=show_missing)
    assert {r["leaf"]: r["undecided"] for r in table if r["leaf"] in rules} == expected


def is_covered(value, name, categories, rule):
    condition = rule["conditions"][name]
    if value is None or (categories and value not in categories):
        words = rule["rule"].split(" and ")[list(rule["conditions"]).index(name)]
        return words.endswith((" missing", " missing)"))
    if condition["levels"] is not None:
        return value in condition["levels"]
    above, up_to = condition["above"], condition["up_to"]
    return (above is None or value > above) and (up_to is None or value <= up_to)


def test_it_prints_as_a_table_or_as_lines():
    assert str(export_rules(stump(), X, Y)).splitlines() == [
        "   leaf  prediction  rows  share  count_bad  rate_bad  lift_bad  count_good  rate_good"
        "  lift_good  rule",
        "0     1  bad            2  25.0%          2    100.0%      2.67           0       0.0%"
        "       0.00  age <= 27.5",
        "1     2  good           6  75.0%          1     16.7%      0.44           5      83.3%"
        "       1.33  age > 27.5",
        "8 rows in all; rate of bad 37.5%; rate of good 62.5%.",
    ]
    model = DecisionTreeRegressor(max_depth=1).fit(X, X["age"])
    rows = pd.DataFrame({"age": [50, np.nan]})
    assert export_rules(model, rows, [1, 4], sample_weight=[2, 1], as_text=True).splitlines() == [
        "if age <= 40 then 25  [0 rows]",
        "if age > 40 then 60  [2 rows, undecided 1, weight 3, weighted_share 100.0%, "
        "weighted_mean 2, weighted_lift 1.00]",
    ]
    assert "Undecided rows" in repr(export_rules(model, rows))


def test_users_text_stays_text_in_a_notebook():
    rows, y = pd.DataFrame({"<i>$x$": AWKWARD[:4]}), AWKWARD[3:]
    table = export_rules(ID3Classifier().fit(rows, y), rows, y)
    cells = set(ElementTree.fromstring(table._repr_html_()).itertext())
    assert {*y, *(f"rate_{k}" for k in y), *(f"<i>$x$ = {v}" for v in AWKWARD[:4])} <= cells


def test_of_many_classes_only_the_predicted_is_printed():
    y = [*"aabcdeef"]
    table = export_rules(DecisionTreeClassifier().fit(X, y), X, y)
    header, first, *_ = str(table).splitlines()
    assert header.split() == "leaf prediction rows share count rate lift rule".split()  # noqa: SIM905
    assert first.split()[2:8] == ["a", "2", "25.0%", "2", "100.0%", "4.00"]
    assert table[0]["count_f"] == 0


def test_it_is_a_list_that_frames_take_and_that_can_be_sorted_and_kept():
    table = export_rules(stump(), X, Y)
    assert pl.DataFrame(table).to_dicts() == pd.DataFrame(table).to_dict("records") == table
    for twin in pickle.loads(pickle.dumps(table)), copy.deepcopy(table):
        assert repr(twin) == repr(table)
    table.sort(key=lambda segment: segment["lift_bad"])
    assert str(table).splitlines()[1].endswith("age > 27.5")


def test_labels_that_are_new_or_absent():
    young, old = export_rules(stump(), X[:4], pd.Series(["good", "fraud", "fraud", "fraud"]))
    assert [key for key in young if "count" in key] == ["count_bad", "count_good", "count_fraud"]
    assert (young["rate_fraud"], old["lift_fraud"]) == (0.5, 4 / 3)
    assert young["rate_bad"] == 0
    assert np.isnan(young["lift_bad"])


def test_labels_that_look_the_same_keep_their_own_columns():
    y = np.array([1, "1"] * 4, object)
    (segment,) = export_rules(DecisionTreeClassifier().fit(X * 0, y), X[:3], y[:3])
    assert (segment["count_1"], segment["count_'1'"]) == (2, 1)


def test_rows_that_stay_at_a_split_are_a_segment():
    model = DecisionTreeRegressor(missing="surrogate", max_depth=1).fit(X, [0] * 4 + [4] * 4)
    table = export_rules(model, pd.DataFrame({"age": [np.nan, 20, np.nan]}), [1, 2, 6])
    assert [(s["leaf"], s["rule"], s["prediction"], s["rows"]) for s in table] == [
        (0, "age is missing", 2, 2),
        (1, "age <= 52.5", 0, 1),
        (2, "age > 52.5", 4, 0),
    ]
    assert table[0]["mean"] == 3.5
    assert len(export_rules(model, X)) == 2


def test_rows_on_a_device_or_sparse(place):
    rows, y, weights = X.to_numpy(), np.array(Y) == "bad", np.arange(8.0)
    model = DecisionTreeClassifier(max_depth=1).fit(rows, y)
    expected = export_rules(model, rows, y, sample_weight=weights)
    assert export_rules(model, place(rows), place(y), sample_weight=place(weights)) == expected
    assert export_rules(model, csr_matrix(rows), y, sample_weight=weights) == expected


def test_a_very_deep_tree_prints_only_its_ends():
    model, rows = chain()
    table = export_rules(model, rows, np.arange(3000) % 2)
    assert [segment["rate_1"] for segment in table] == [0, 1] * 1500
    assert len(str(table).splitlines()) < 20


def test_several_outputs_have_only_sizes():
    y = np.column_stack([Y, Y[::-1]])
    model = DecisionTreeClassifier(max_depth=1).fit(X, y)
    assert "bad, bad" in str(export_rules(model, X))
    with pytest.raises(ValueError, match="one output, but this one has 2"):
        export_rules(model, X, y)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"X": X, "y": Y[:3]}, "differ in length: 8 rows and 3"),
        ({"y": Y}, "pass their X too"),
        ({"sample_weight": np.ones(8)}, "pass their X too"),
        ({"X": X, "y": range(8)}, "none of the classes"),
        ({"X": X, "y": [*Y[:7], None]}, "missing labels"),
        ({"X": X, "sample_weight": np.zeros(8)}, "All weights are zero"),
        ({"X": X, "sample_weight": [1, 2]}, "sample_weight has the shape"),
        ({"X": X.rename(columns=str.upper)}, "age"),
        ({"show_missing": "yes"}, "True or False"),
    ],
)
def test_bad_input(arguments, problem):
    with pytest.raises(ValueError, match=problem):
        export_rules(stump(), **arguments)


def test_a_lift_needs_a_mean_other_than_zero_and_says_if_that_is_negative():
    X, y = [[0], [0], [1], [1]], np.array([0.1, 0.2, 0.7, 1.3])
    model = DecisionTreeRegressor().fit(X, y)
    assert all(np.isnan(segment["lift"]) for segment in export_rules(model, X, y - 0.575))
    assert "a higher lift is a lower mean" in repr(export_rules(model, X, y - 1))
