"""In real engines, the SQL gives what the model gives."""

import datetime as dt
import sqlite3

import numpy as np
import polars as pl
import pytest
from asv_benchmarks.benchmarks.flights import load as load_flights
from sklearn.base import is_classifier

from drawing import SEEDS, for_random
from engines import CONNECTIONS, Engine, select
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
    export_sql,
)
from histree.export.sql.dialects import DIALECTS
from mixed_frames import MODELS, OBLIQUE, chain, draw_case


def assert_same_predictions(engine, model, X):
    found, expected = np.array(select(engine, model)), model.predict(X)
    tree = model.tree_
    if not is_classifier(model):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * tree.spreads_missing)
        return
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("kind", MODELS | OBLIQUE)
@for_random(3, seed=SEEDS)
def test_random_frames(engine, kind, seed):
    model, X, others = draw_case(kind, seed)
    X = pl.concat([X, others])
    engine.load(X)
    assert_same_predictions(engine, model, X)
    assert select(engine, model, output="leaf") == model.apply(X).tolist()
    if is_classifier(model):
        found = select(engine, model, output="probability", class_label=model.classes_[1])
        np.testing.assert_allclose(found, model.predict_proba(X)[:, 1], rtol=0, atol=1e-12)


@pytest.fixture(scope="module")
def flights():
    X, y, X_test, _ = load_flights()
    models = [
        DecisionTreeClassifier(max_depth=6),
        DecisionTreeClassifier(max_depth=4, missing="surrogate"),
        C45Classifier(pruning=None, max_depth=4, min_branch_weight=20),
    ]
    return [model.fit(X[:10_000], y[:10_000]) for model in models], pl.from_pandas(X_test[:3000])


def test_flights(engine, flights):
    models, X = flights
    engine.load(X)
    for model in models:
        assert model.get_n_leaves() > 10
        assert select(engine, model) == model.predict(X).tolist()


@for_random(2, seed=SEEDS, kind=[DecisionTreeRegressor, C45Classifier])
def test_values_on_and_next_to_thresholds(engine, seed, kind):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=120) * 10.0 ** rng.integers(-3, 20, 120))
    model = kind().fit(pl.DataFrame({"x": x}), np.arange(120) // 6 % 3)
    limits = model.tree_._routing.tests["threshold"]
    assert len(limits) > 5
    for values in limits, limits.astype(np.float32):
        near = [np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)]
        X = pl.DataFrame({"x": np.concatenate(near)})
        engine.load(X)
        assert select(engine, model, output="leaf") == model.apply(X).tolist()


def test_sqlite_reads_every_double_exactly():
    rng = np.random.default_rng(0)
    numbers = rng.integers(0, 2**63 - 2**52, 1000).view(np.float64).tolist()
    numbers += [round(x, n % 16) for n, x in enumerate(rng.normal(0, 100, 3000).tolist())]
    with CONNECTIONS["sqlite"]() as database:
        for number in [*numbers, 5e-324, 2.0**-40, 0.0, -np.inf]:
            query = f"SELECT {DIALECTS['sqlite'].number(number)}"
            assert database.execute(query).fetchone() == (number,)


@pytest.mark.parametrize(
    "categories",
    [
        [2**60, 2**60 + 1, -5],
        [0.1, 2.0, 1e-30],
        [True, False],
        [b"\0'", b"a", b""],
        [dt.date(2020, 1, day) for day in (1, 2, 3)],
        [dt.timedelta(hours=hours) for hours in (-1, 2, 30)],
    ],
    ids=lambda categories: type(categories[0]).__name__,
)
def test_categories_that_are_not_text(engine, categories):
    X = pl.DataFrame({"x": [*categories, None]})
    model = ID3Regressor(categorical_features=["x"], min_samples_split=2)
    assert model.fit(X, np.arange(len(X))).get_n_leaves() == len(categories)
    engine.load(X)
    assert_same_predictions(engine, model, X)


def test_other_units_of_time_than_at_fit(engine):
    days = pl.Series([dt.date(1960, 1, 1), dt.date(1960, 1, 3), dt.date(9999, 12, 31)])
    model = DecisionTreeClassifier().fit(pl.DataFrame({"x": days}), [0, 1, 2])
    threshold = np.datetime64("1960-01-02", "ns")
    for x in days.cast(pl.Datetime("ms")), threshold + np.array([-1, 0, 999, 1000]):
        engine.load(pl.DataFrame({"x": x}))
        assert select(engine, model) == model.predict(pl.DataFrame({"x": x})).tolist()


def test_a_blend_over_many_categories_with_splits_below(engine):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"id": np.repeat(np.arange(100), 4).astype(str), "x": np.arange(400.0) % 4})
    y = np.repeat(np.arange(100) * 10, 4) + (X["x"].to_numpy() > 1) + 1
    model = ID3Regressor(min_variation=0, categorical_features=["id"]).fit(X, y / 1000)
    assert model.get_n_leaves() == 200
    X = X.with_columns(id=X["id"].scatter(np.unique(rng.choice(400, 40)), "new"))
    engine.load(X)
    assert_same_predictions(engine, model, X)


def test_a_declared_order_of_classes_breaks_ties(engine):
    for order in ["c", "b", "a"], ["b", "a"]:
        X = pl.DataFrame({"x": [*order, None]})
        model = C45Classifier(pruning=None, min_branch_weight=1)
        model.fit(X[:-1], pl.Series(order, dtype=pl.Enum(order)))
        engine.load(X)
        assert select(engine, model) == model.predict(X).tolist() == [*order, order[0]]


@pytest.mark.parametrize(
    ("kind", "depth"),
    [
        (DecisionTreeClassifier, 2999),
        (ID3Classifier, 119),
        pytest.param(ID3Classifier, 2999, marks=pytest.mark.large),
    ],
)
def test_a_very_deep_tree(engine, kind, depth):
    model, X = chain(kind, depth)
    X = pl.concat([X[::97], pl.DataFrame({"x": [None, np.nan]})])
    engine.load(X)
    assert_same_predictions(engine, model, X)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, C45Classifier, ID3Regressor])
def test_a_tree_that_is_only_a_root(engine, kind):
    X = pl.DataFrame({"x": [1.0, 1.0]})
    engine.load(X)
    assert select(engine, kind().fit(X, [7, 7])) == [7, 7]


def test_limits_are_named():
    X = pl.DataFrame({"x": [f"category {i % 2}" for i in range(4000)]})
    model = ID3Classifier().fit(X, np.arange(4000) % 2000)
    with pytest.raises(ValueError, match="PostgreSQL's limit of 1,664 columns"):
        export_sql(model, dialect="postgresql")
    with pytest.raises(ValueError, match="SQLite's limit of 2,000 columns"):
        export_sql(model, dialect="sqlite")


@pytest.mark.large
@pytest.mark.skipif(sqlite3.sqlite_version_info >= (3, 46), reason="its parser's stack grows")
def test_the_limit_of_sqlites_parser_is_named():
    x = np.arange(2.0**17)
    with pytest.raises(ValueError, match="parser stack overflow"):
        export_sql(DecisionTreeRegressor().fit(x[:, None], x), dialect="sqlite")


def test_sqlite_does_not_take_an_absent_column_for_text():
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    with CONNECTIONS["sqlite"]() as database, pytest.raises(sqlite3.Error, match="feature_0"):
        database.execute(f"SELECT {export_sql(model, dialect='sqlite')}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "oracle"}, "choose from"),
        ({"output": "odds"}, "choose from"),
        ({"output": "probability"}, "needs class_label to be one of the classes"),
        ({"class_label": 1}, "applies only with"),
        ({"feature_names": ["a", "A"]}, "cannot tell"),
        ({"feature_names": ["", "b"]}, "not a valid column name"),
    ],
)
def test_bad_requests(options, message):
    model = DecisionTreeClassifier().fit([[0, 0], [1, 0]], [0, 1])
    with pytest.raises(ValueError, match=message):
        export_sql(model, **{"dialect": "duckdb"} | options)


@pytest.mark.parametrize("kind", MODELS)
def test_a_columns_collation_does_not_merge_categories(engine, kind):
    categories = ["us", "US", "de", "dé", "de ", *"abcdefgh", *"ABCDEFGH"]
    X = pl.DataFrame({"x": categories * 2})
    model = MODELS[kind]().fit(X, ([0, 1, 0, 1, 1] + [0] * 8 + [1] * 8) * 2)
    assert model.predict(X[:3]).tolist() == [0, 1, 0]
    X = pl.DataFrame({"x": [*categories, "Us", None]})
    for _ in engine.load_in_lenient_collations(X["x"]):
        assert_same_predictions(engine, model, X)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, ID3Regressor])
@pytest.mark.parametrize("declared", ["REAL", "INTEGER", "TEXT", ""])
@pytest.mark.parametrize(
    "stored",
    [
        {-np.inf: "-inf", -1.5: -1.5, 0.0: " 0 ", 20.0: "2e1", np.inf: "Infinity"},
        {False: 0, True: 1},
        {False: "false", True: "True"},
        {dt.timedelta(0): 0, dt.timedelta(seconds=1): "1000000"},
        {dt.time(0): "00:00:00", dt.time(9): "09:00:00"},
        {dt.date(1970, 1, 1): "1970-01-01", dt.date(2024, 3, 1): "2024-03-01"},
    ],
    ids=lambda stored: str(list(stored.values())[-1]),
)
def test_sqlite_takes_text_that_is_no_value_as_missing(kind, declared, stored):
    gaps = ["", " ", "NaN", "n/a", "info", "3 or so", None]
    X = pl.DataFrame({"x": [*stored, *[None] * len(gaps)]})
    model = kind(min_samples_split=2).fit(X, np.minimum(np.arange(len(X)), len(stored)))
    with CONNECTIONS["sqlite"]() as database:
        database.execute(f"CREATE TABLE t (row_number, x {declared})")
        database.executemany("INSERT INTO t VALUES (?, ?)", enumerate([*stored.values(), *gaps]))
        assert_same_predictions(Engine("sqlite", database), model, X)


@pytest.mark.parametrize("types", [(pl.Float32, pl.Float64), (pl.Float64, pl.Float32)])
def test_categories_of_floats_match_in_the_other_precision(engine, types):
    fitted, given = (pl.DataFrame({"x": [0.1, 0.2, 0.5, None]}, {"x": kind}) for kind in types)
    model = DecisionTreeRegressor(categorical_features=["x"]).fit(fitted, [0, 1, 2, 7])
    engine.load(given)
    assert select(engine, model) == [0, 1, 2, 7]


@pytest.mark.parametrize("n_unused", [0, 300])
def test_id3s_missing_rows_beside_one_category_or_many(engine, n_unused):
    categories = pl.Enum(["a", "b", "c", *(f"unused {i}" for i in range(n_unused))])
    X = pl.DataFrame({"x": pl.Series(["a", "b", None, "c"], dtype=categories)})
    engine.load(X)
    for missing in "learn", "fractional":
        assert_same_predictions(engine, ID3Classifier(missing=missing).fit(X[:3], [0, 1, 2]), X)
