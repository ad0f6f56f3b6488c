"""Equal categories match, and `handle_unknown` says what the others do."""

import datetime as dt
import pickle
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from every_model import each_model
from histree import DecisionTreeClassifier, ID3Classifier, RandomForestClassifier
from saved import first_release
from saved.round_trips import reloaded

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, Y = pd.DataFrame({"rate": ["fixed", "tracker", "variable", "variable"]}), [0, 1, 1, 1]
SLIP = pd.DataFrame({"rate": ["Fixed", "variable", None]})
MESSAGE = r"Column 'rate' .* 1 of 3 rows: 'Fixed' \(nearest known: 'fixed'\)"


@each_model
def test_each_policy(make, tmp_path):
    expected = make().fit(X, Y).predict(SLIP.replace("Fixed", None))
    np.testing.assert_array_equal(make().fit(X, Y).predict(SLIP), expected)
    with pytest.warns(UserWarning, match=MESSAGE) as caught:
        np.testing.assert_array_equal(make(handle_unknown="warn").fit(X, Y).predict(SLIP), expected)
    assert len(caught) == 1
    strict = make(handle_unknown="error").fit(X, Y)
    for model in strict, reloaded(strict, tmp_path / "model"):
        model.predict(SLIP[1:])
        for method in {"predict", "apply", "decision_path", "decision_function"} & set(dir(model)):
            with pytest.raises(ValueError, match=MESSAGE):
                getattr(model, method)(SLIP)
    np.testing.assert_array_equal(
        strict.set_params(handle_unknown="missing").predict(SLIP), expected
    )


@each_model
def test_a_policy_that_does_not_exist(make):
    with pytest.raises(ValueError, match="handle_unknown='ignore' is not supported"):
        make(handle_unknown="ignore").fit(X, Y)


def test_all_later_rows_are_covered_and_folds_are_not():
    tree = DecisionTreeClassifier(handle_unknown="error").fit(X, Y)
    forest = RandomForestClassifier(1, handle_unknown="error", warm_start=True).fit(X, Y)
    for call in (
        lambda: tree.explain(SLIP),
        lambda: tree.predict_proba(SLIP),
        lambda: tree.score(SLIP, Y[:3]),
        lambda: tree.prune("reduced_error", SLIP, Y[:3]),
        lambda: tree.set_params(pruning="reduced_error").fit(X, Y, X_val=SLIP, y_val=Y[:3]),
        lambda: forest[0].predict(SLIP),
        lambda: forest.set_params(n_estimators=2).fit(SLIP, Y[:3]),
    ):
        with pytest.raises(ValueError, match=MESSAGE):
            call()
    rare = pd.DataFrame({"rate": ["once", *["fixed", "variable"] * 10]})
    assert tree.set_params(pruning="cost_complexity").fit(rare, np.arange(21) % 2).get_depth() == 1


@pytest.mark.parametrize(
    "declare",
    [
        lambda values, categories: pd.DataFrame({"rate": pd.Categorical(values, categories)}),
        lambda values, categories: pl.DataFrame(
            {"rate": pl.Series(values, dtype=pl.Enum(categories))}
        ),
        lambda values, categories: pa.table(
            {"rate": pd.Categorical(values, categories, ordered=True)}
        ),
    ],
    ids=["pandas", "polars", "pyarrow"],
)
@pytest.mark.parametrize("n_copies", [1, 100])
def test_only_categories_that_rows_have_are_unknown(declare, n_copies):
    model = DecisionTreeClassifier(handle_unknown="error").fit(X, Y)
    categories = ["capped", "variable", "Fixed", "fixed"]
    rows = declare(["fixed", None, "variable"] * n_copies, categories)
    assert model.predict(rows).tolist() == [0, 1, 1] * n_copies
    with pytest.raises(ValueError, match="'Fixed'"):
        model.predict(declare(["Fixed"] * n_copies, categories))


@pytest.mark.parametrize(
    ("categories", "value", "nearest"),
    [
        (["FIXER", "fixed"], " FIXED ", "'fixed'"),
        (["fixed", "tracker", "variable"], "varaible", "'variable'"),
        ([f"shop {i} north" for i in range(5000)], "shop 4321 nroth", "'shop 4321 north'"),
        ([10, 20, 300], 29, "20"),
        ([dt.date(2023, 12, 31), dt.date(2024, 1, 9)], dt.date(2024, 1, 1), "2023-12-31"),
        ([1, "one"], "ome", "'one'"),
    ],
)
def test_the_nearest_known_category(categories, value, nearest):
    model = ID3Classifier(categorical_features=["x"], handle_unknown="error")
    model.fit(pd.DataFrame({"x": categories}), np.arange(len(categories)) % 2)
    with pytest.raises(ValueError, match=rf"\(nearest known: {nearest}\)"):
        model.predict(pd.DataFrame({"x": [value]}))


def test_many_unknown_values_make_one_short_message():
    rows = pd.DataFrame({"rate": [*(f"{i}" * 200 for i in range(500)), "often", "often"]})
    with pytest.warns(UserWarning, match=r"rows: 'often' .* and 498 more") as caught:
        DecisionTreeClassifier(handle_unknown="warn").fit(X, Y).predict(rows)
    assert [len(str(warning.message)) < 500 for warning in caught] == [True]


def test_unknown_categories_on_a_gpu(cupy):
    model = ID3Classifier(categorical_features=[0], handle_unknown="error").fit([[1], [5]], [0, 1])
    with pytest.raises(ValueError, match=r"4.0 \(nearest known: 5\)"):
        model.predict(cupy.asarray([[1.0], [4.0]]))


def test_intervals_match_as_values(tmp_path):
    bands = pd.DataFrame({"x": pd.cut([5, 15, 25, 35, np.nan], [0, 10, 20, 30, 40])})
    model = DecisionTreeClassifier(handle_unknown="error").fit(bands, range(5))
    for kept in model, reloaded(model, tmp_path / "model"):
        with pytest.warns(UserWarning, match="valid feature names"):
            assert kept.predict(bands.to_numpy()).tolist() == [0, 1, 2, 3, 4]


def test_intervals_match_in_a_model_of_the_first_release():
    model = pickle.loads((first_release.FOLDER / "bands.pickle").read_bytes())
    bands = first_release.BANDS
    np.testing.assert_array_equal(model.apply(bands.astype(object)), model.apply(bands))


Size = namedtuple("Size", "width height")
HOURS = pd.date_range("2024-03-01", periods=3, freq="h", tz="UTC")


@pytest.mark.parametrize(
    "forms",
    [
        [pd.IntervalIndex.from_breaks(np.array([-5, 0, 10**16], kind)) for kind in (int, float)],
        [pd.IntervalIndex.from_breaks(HOURS.tz_convert(zone)) for zone in ("UTC", "Asia/Tokyo")],
        ([("a", 1), ("a", 2)], [(np.str_("a"), 1.0), ("a", np.int64(2))]),
        ([Size(1, 2), Size(2, 1)], [Size(1.0, 2), Size(2, 1.0)]),
        ([frozenset([0, 8]), frozenset([1])], [frozenset([8, 0]), frozenset([1.0])]),
    ],
)
def test_objects_that_are_equal_match_though_they_print_differently(forms):
    assert list(forms[0]) == list(forms[1])
    assert str(list(forms[0])) != str(list(forms[1]))
    for fitted, given in forms, forms[::-1]:
        model = ID3Classifier(categorical_features=["x"], handle_unknown="error")
        model.fit(pd.DataFrame({"x": fitted}), [0, 1])
        assert model.predict(pd.DataFrame({"x": given})).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("category", "other"),
    [("v 1", "v 1.0"), (("1",), ("1.0",)), (pd.Interval(0, 1), pd.Interval(0.0, 1.0, "left"))],
)
def test_values_that_differ_do_not_match(category, other):
    model = ID3Classifier(categorical_features=["x"], handle_unknown="error")
    with pytest.raises(ValueError, match="did not see"):
        model.fit(pd.DataFrame({"x": [category]}), [0]).predict(pd.DataFrame({"x": [other]}))
