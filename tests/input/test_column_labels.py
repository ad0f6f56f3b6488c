"""A frame's columns are matched by their labels, whatever type those have."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from every_model import each_model
from histree import DecisionTreeClassifier, RandomForestClassifier
from saved.round_trips import reloaded

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

B = [0, 0, 1, 1]
YEARS = pd.DataFrame({2023: [0, 1, 2, 3], 2024: [9, 9, 0, 9]})
LABELS = {
    "years": [2023, 2024],
    "numbered": pd.RangeIndex(2),
    "floats": [0.1, np.nan],
    "booleans": [True, False],
    "tuples": pd.MultiIndex.from_tuples([("sales", 2023), ("sales", 2024)]),
    "timestamps": pd.date_range("2024", periods=2, tz="Asia/Tokyo"),
    "dates": pd.to_datetime(["2024-01-01", None]).as_unit("ns"),
    "whole floats": [400.0, 400.5],
    "periods": pd.period_range("2024", periods=2),
    "intervals": pd.interval_range(0, 2),
}


@each_model
@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_swapped_columns_are_found(make, labels, tmp_path):
    X = YEARS.set_axis(labels, axis=1)
    model = make().fit(X, B)
    assert not hasattr(model, "feature_names_in_")
    for kept in model, reloaded(model, tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        for rows in X.iloc[:, ::-1], X.to_numpy():
            assert kept.predict(rows).tolist() == B
    assert model.predict(pd.concat([X.iloc[:, ::-1]] * 300)).tolist() == B * 300


@pytest.mark.parametrize("name", [name for name in LABELS if name != "numbered"])
def test_labels_match_the_text_that_they_print_as(name):
    frames = [YEARS.set_axis(own, axis=1) for own in (LABELS[name], list(map(str, LABELS[name])))]
    for fitted, given in frames, frames[::-1]:
        assert DecisionTreeClassifier().fit(fitted, B).predict(given.iloc[:, ::-1]).tolist() == B


@pytest.mark.parametrize("name", ["floats", "tuples", "dates", "periods", "intervals"])
@pytest.mark.parametrize("hold", [list, lambda labels: labels])
def test_categorical_features_takes_labels(name, hold, tmp_path):
    X = YEARS.set_axis(LABELS[name], axis=1)
    model = DecisionTreeClassifier(categorical_features=hold(X.columns[:1])).fit(X, B)
    assert reloaded(model, tmp_path / "model").fit(X, B).categories_ == [[0, 1, 2, 3], None]


def test_reordering_the_numbers_that_pandas_makes_up_gets_a_warning():
    X = YEARS.set_axis([1, 0], axis=1)
    with pytest.warns(UserWarning, match=r"match the labels seen in fit, \['1', '0'\]") as caught:
        assert DecisionTreeClassifier().fit(X, B).predict(X[[0, 1]]).tolist() == B
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([2023, 2024], [2023.0, 2024.0]),
        ([2023, 2024], ["2023", "2024"]),  # as after a trip through a CSV file
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 2)], pd.date_range("2024", periods=2)),
    ],
)
def test_equal_labels_of_another_type_match(fitted, given):
    for one, other in (fitted, given), (given, fitted):
        model = DecisionTreeClassifier().fit(YEARS.set_axis(one, axis=1), B)
        assert model.predict(YEARS.set_axis(other, axis=1).iloc[:, ::-1]).tolist() == B


def test_every_method_matches_labels():
    X = YEARS.copy()
    X[2025] = list("abab")
    model, other = DecisionTreeClassifier().fit(X, B), X.iloc[:, ::-1].assign(note="extra")
    assert model.explain(other).prediction.tolist() == B
    assert model.predict(pl.DataFrame({str(k): list(v) for k, v in other.items()})).tolist() == B
    assert (
        model.set_params(pruning="reduced_error").fit(X, B, X_val=other, y_val=B).score(X, B) == 1
    )
    forest = RandomForestClassifier(1, bootstrap=False, max_features=None, warm_start=True)
    forest.fit(X, B).set_params(n_estimators=2).fit(other, B)
    assert forest[1].predict(X).tolist() == B


@pytest.mark.parametrize("given", [[2023, 2025], [2021, 2022], [2023]])
def test_an_absent_column_is_named(given):
    X = YEARS.iloc[:, : len(given)].set_axis(given, axis=1)
    with pytest.raises(ValueError, match=r"is missing columns .*2024.*to_numpy"):
        DecisionTreeClassifier().fit(YEARS, B).predict(X)


@pytest.mark.parametrize(
    ("fitted", "given"), [([2023, 2024], [0, 1]), ([0, 1], [1, 2]), ([2023, 2024], ["a", "b"])]
)
def test_labels_that_say_nothing_leave_the_order_and_a_warning(fitted, given):
    model = DecisionTreeClassifier().fit(YEARS.set_axis(fitted, axis=1), B)
    with pytest.warns(UserWarning, match="in their order|fitted without feature names") as caught:
        assert model.predict(YEARS.set_axis(given, axis=1)).tolist() == B
    assert caught[0].filename == __file__


def test_names_that_are_digits_do_not_match_the_numbers_that_pandas_makes_up():
    model = DecisionTreeClassifier().fit(YEARS.set_axis(["1", "0"], axis=1), B)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert model.predict(pd.DataFrame(YEARS.to_numpy())).tolist() == B


def test_a_wider_numbered_frame_is_still_refused():
    model = DecisionTreeClassifier().fit(pd.DataFrame(YEARS.to_numpy()), B)
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(pd.DataFrame(np.column_stack([B, YEARS])))


def test_trees_of_swapped_columns_cannot_join_a_forest():
    forest, swapped, plain = (
        RandomForestClassifier(1).fit(X, B) for X in (YEARS, YEARS[[2024, 2023]], YEARS.to_numpy())
    )
    forest.estimators_ += plain.estimators_
    assert len(forest) == 2
    forest.estimators_ += swapped.estimators_
    with pytest.raises(ValueError, match=r"estimators_\[2\] is not compatible"):
        forest.predict(YEARS)
