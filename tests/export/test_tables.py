"""`pruning_table_` and `ops.score_features` as text, as HTML and as data frames."""

import copy
import dataclasses
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_diabetes

from histree import DecisionTreeClassifier, DecisionTreeRegressor, ops
from histree.pruning import CostComplexity

X = pd.DataFrame({"sky": ["a", "a", "b", "c"], "色泽": [1, 2, 1, 2]})
Y = [0, 0, 1, 1]
PRUNING_COLUMNS = ["alpha", "n_leaves", "risk", "loss", "standard_error", "is_chosen"]
SCORE_COLUMNS = ["impurity", "gain", "remainder", "split_information", "gain_ratio", "threshold"]


def html_rows(table):
    page = ElementTree.fromstring(table._repr_html_())
    return [[cell.text or "" for cell in row] for row in page.iter("tr")]


def test_scores_print_as_a_table():
    assert repr(ops.score_features(X, Y, "entropy")).splitlines() == [
        "   feature   gain  remainder  split_information  gain_ratio  threshold",
        "0      sky  1.000      0.000              1.500      0.6667",
        "1     色泽  0.000      1.000              1.000      0.0000        1.5",
        "Features: 2. Impurity of all rows: 1.",
    ]


def test_a_pruning_table_prints_as_a_table():
    model = DecisionTreeClassifier(pruning=CostComplexity(alpha=0.1)).fit(X, Y)
    assert str(model.pruning_table_).splitlines() == [
        "    alpha  n_leaves    risk  loss  standard_error  is_chosen",
        "0  0.0000         2  0.0000                             True",
        "1  0.5000         1  0.5000                            False",
        "Trees: 2. Leaves in the chosen one: 2.",
    ]


def test_small_gains_and_large_thresholds_keep_their_digits():
    scores = ops.score_features(1.7e9 + np.arange(4)[:, None], np.array(Y) * 1e-9, "squared_error")
    header, line = html_rows(scores)
    assert line[header.index("gain")] == "2.500e-19"
    assert line[header.index("threshold")] == "1700000001.5"


def test_a_long_table_shows_its_ends_and_the_chosen_row():
    model = DecisionTreeRegressor(pruning=CostComplexity(max_leaves=50))
    table = model.fit(*load_diabetes(return_X_y=True)).pruning_table_
    lines = html_rows(table)
    assert len(lines) < 20 < len(table.alpha)
    assert [lines[1][0], lines[-1][0]] == ["0", str(len(table.alpha) - 1)]
    assert [line[2] for line in lines if line[-1] == "True"] == [str(model.get_n_leaves())]
    assert sum(line[0] == "..." for line in lines) == 2


def test_names_stay_text():
    names = ["<b>R&D</b> $x$", "two\nlines"]
    scores = ops.score_features(X.set_axis(names, axis=1), Y, "gini")
    assert [line[1] for line in html_rows(scores)] == ["feature", names[0], r"'two\nlines'"]
    assert len(repr(scores).splitlines()) == 4
    assert pd.DataFrame(scores)["feature"].tolist() == names


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("scoring", [None, "r2"])
def test_frames_have_every_column(library, scoring):
    model = DecisionTreeRegressor(max_depth=3, pruning=CostComplexity(scoring=scoring))
    table = model.fit(*load_diabetes(return_X_y=True)).pruning_table_
    scores = ops.score_features(X, Y, "gini")
    for result, names in (
        (table, PRUNING_COLUMNS + ["score"] * bool(scoring)),
        (scores, ["feature", *SCORE_COLUMNS]),
    ):
        frame = library.DataFrame(result)
        assert sorted(frame.columns) == sorted(names)
        for name in names:
            np.testing.assert_array_equal(frame[name].to_numpy(), getattr(result, name))


def test_the_fields_are_only_the_numbers():
    table = DecisionTreeClassifier(pruning=CostComplexity(alpha=0)).fit(X, Y).pruning_table_
    scores = ops.score_features(X, Y, "gini")
    for result, names in (table, PRUNING_COLUMNS), (scores, SCORE_COLUMNS):
        assert list(vars(result)) == list(dataclasses.asdict(result)) == names
        for twin in pickle.loads(pickle.dumps(result)), copy.deepcopy(result):
            assert repr(twin) == repr(result)
    assert ops.FeatureScores(**vars(scores)).feature == [0, 1]
    assert ops.score_features(X.to_numpy(), Y, "gini").feature == [0, 1]
