"""In real engines, an ensemble's SQL gives what the model gives."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from asv_benchmarks.benchmarks.flights import load as load_flights
from sklearn.base import is_classifier

from drawing import SEEDS, for_random
from engines import CONNECTIONS, Engine, select
from histree import (
    AdaBoostClassifier,
    C45Classifier,
    DecisionTreeClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    export_sql,
)
from histree.export.sql import limits, sums
from histree.export.sql.dialects import DIALECTS
from mixed_frames import BOOSTING, ENSEMBLES, draw_case


def assert_same_answers(engine, model, X, positions=(-1,)):
    """Demand the model's very bits, except where leaves are blended or exp is taken."""
    fitted = model._fitted_model()
    is_boosted = fitted.boosting is not None or fitted.weights is not None
    blend_error = 1e-12 * fitted.trees[0].spreads_missing
    engine.load(X)
    if not is_classifier(model):
        rtol = 1e-14 * (getattr(model, "loss", None) in ("poisson", "gamma"))
        np.testing.assert_allclose(select(engine, model), model.predict(X), rtol, blend_error)
        return
    assert select(engine, model) == model.predict(X).tolist()
    for k in positions:
        found = select(engine, model, output="probability", class_label=model.classes_[k])
        expected = model.predict_proba(X)[:, k]
        np.testing.assert_allclose(found, expected, 0, max(blend_error, 1e-15 * is_boosted))


def with_parts(model, **parts):
    """Give a boosted model other trees or another baseline than a fit would."""
    model._model = replace(model._model, **parts)
    return model


@pytest.mark.parametrize("kind", ENSEMBLES)
@for_random(2, seed=SEEDS, n_in_a_stage=[2, 200])
def test_random_frames(engine, kind, seed, n_in_a_stage, monkeypatch):
    monkeypatch.setattr(sums, "_TERMS_IN_A_STAGE", n_in_a_stage)
    model, X, others = draw_case(kind, seed)
    assert_same_answers(engine, model, pl.concat([X, others]), positions=[seed % 2])


@pytest.fixture(scope="module")
def flights():
    X, y, X_test, _ = load_flights()
    X = X.drop(columns="tailnum")  # which is an ID among so few rows
    models = [
        RandomForestClassifier(random_state=0).fit(X[:100], y[:100]),
        HistGradientBoostingClassifier(max_leaf_nodes=8).fit(X[:3000], y[:3000]),
    ]
    return models, pl.from_pandas(X_test[:500])


def test_a_hundred_trees_on_flights(engine, flights):
    models, X = flights
    for model in models:
        assert len(set(model.predict(X))) == 2
        assert_same_answers(engine, model, X)


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "poisson", "gamma"])
def test_every_loss(engine, loss):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.normal(size=100), "kind": rng.choice(["a", "b", "c"], 100)})
    y = np.exp(X["x"].to_numpy()) + (X["kind"] == "b").to_numpy()
    model = HistGradientBoostingRegressor(loss=loss, quantile=0.8, **BOOSTING).fit(X, y)
    assert_same_answers(engine, model, X)


@pytest.mark.parametrize("kind", ["extra_regressor", "squared_error_regressor"])
def test_values_on_and_next_to_thresholds(engine, kind):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=120) * 10.0 ** rng.integers(-3, 20, 120))
    model = ENSEMBLES[kind]().fit(pl.DataFrame({"x": x}), np.arange(120) // 6 % 5)
    cuts = np.concatenate([tree._all_tests["threshold"] for tree in model._fitted_model().trees])
    for values in cuts, cuts.astype(np.float32):
        near = [np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)]
        assert_same_answers(engine, model, pl.DataFrame({"x": np.concatenate(near)}))


@pytest.mark.parametrize("order", [["a", "b", "c"], ["c", "a", "b"]])
def test_ties_and_near_ties_in_a_forest(engine, order, monkeypatch):
    monkeypatch.setattr(sums, "_TERMS_IN_A_STAGE", 4)
    rng = np.random.default_rng(5)
    X = pl.DataFrame(rng.integers(0, 6, (1000, 4)))
    y = pl.Series(rng.choice(order, 150), dtype=pl.Enum(order))
    model = RandomForestClassifier(6, min_samples_leaf=2, random_state=0).fit(X[:150], y)
    gaps = np.diff(np.sort(model.predict_proba(X)))[:, -1]
    assert (gaps == 0).any()
    assert ((gaps > 0) & (gaps < 1e-15)).any()  # which the order of additions decides
    assert_same_answers(engine, model, X)


def test_ties_in_boosted_models(engine):
    X = pl.DataFrame({"x": [1.0] * 6})
    for y in [5, 7] * 3, [5, 7, 9] * 2:
        model = HistGradientBoostingClassifier(max_iter=2).fit(X, y)
        assert np.ptp(model.predict_proba(X)) == 0
        assert_same_answers(engine, model, X)
    X = pl.DataFrame({"x": np.arange(6.0)})
    model = AdaBoostClassifier(n_estimators=2).fit(X, [0, 0, 1, 1, 0, 0])
    model.estimator_weights_[:] = 0.3
    assert (model.decision_function(X) == 0).any()
    assert_same_answers(engine, model, X)


@pytest.mark.parametrize("score", [-1e4, -745.0, -709.5, -709.0, 709.0, 709.5, 1e4])
def test_exp_neither_overflows_nor_underflows(engine, score):
    X = pl.DataFrame({"x": [1.0] * 6})
    cases = [
        (HistGradientBoostingRegressor(loss="poisson"), [1] * 6, (score,)),
        (HistGradientBoostingClassifier(), [0, 1] * 3, (score,)),
        (HistGradientBoostingClassifier(), [0, 1, 2] * 2, (score, 0.0, -score)),
    ]
    for model, y, baseline in cases:
        model.set_params(max_iter=1).fit(X, y)
        with_parts(model, boosting=model._model.boosting._replace(baseline=baseline))
        assert_same_answers(engine, model, X, positions=[0, 1])


def test_a_sum_longer_than_an_expression_may_be_deep(engine):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.normal(size=50)})
    model = HistGradientBoostingRegressor(max_iter=1100, max_depth=1, min_samples_leaf=1)
    assert_same_answers(engine, model.fit(X, rng.normal(size=50)), X)


def test_more_classes_than_a_function_has_arguments(engine):
    X = pl.DataFrame({"x": np.arange(390.0) // 3})
    y = np.arange(390) // 3
    assert_same_answers(engine, RandomForestClassifier(2, random_state=0).fit(X, y), X[::7])
    model = HistGradientBoostingClassifier(max_iter=1, max_depth=1, min_samples_leaf=1)
    assert_same_answers(engine, model.fit(X, y), X[::7])


def test_more_features_than_a_stage_has_room_for(engine, monkeypatch):
    monkeypatch.setattr(DIALECTS[engine.dialect].__class__, "max_columns", 7)
    monkeypatch.setattr(sums, "_TERMS_IN_A_STAGE", 2)
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(60, 8)))
    model = ENSEMBLES["forest"]().fit(X, rng.integers(0, 3, 60))
    expression = export_sql(model, dialect=engine.dialect)
    assert "h0_x1" in expression or engine.dialect == "duckdb"  # which names no column
    assert "h0_x2" not in expression
    assert_same_answers(engine, model, X)


@pytest.mark.parametrize("kind", ["forest", "fractional_forest", "adaboost", "boosting"])
def test_one_class_and_one_tree(engine, kind):
    X = pl.DataFrame({"x": np.arange(12.0)})
    assert_same_answers(engine, ENSEMBLES[kind]().fit(X, ["only"] * 12), X)
    count = "max_iter" if kind == "boosting" else "n_estimators"
    assert_same_answers(engine, ENSEMBLES[kind](**{count: 1}).fit(X, np.arange(12) // 6), X)


@pytest.mark.parametrize("make", [ENSEMBLES["forest"], C45Classifier])
def test_columns_named_like_those_of_the_stages(engine, make):
    rng = np.random.default_rng(0)
    names = ["h0_x1", "H0_X0", "h0_p0", "h1", "t0", "p1"]
    values = np.where(rng.random((90, 6)) < 0.2, np.nan, rng.normal(size=(90, 6)))
    X = pl.DataFrame(values, names)
    assert_same_answers(engine, make().fit(X, rng.integers(0, 3, 90)), X)


@pytest.mark.parametrize("make", [ENSEMBLES["forest"], C45Classifier])
def test_a_table_and_its_other_columns_named_like_the_stages(engine, make):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(60, 2)), ["a", "b"])
    model = make().fit(X, rng.integers(0, 3, 60))
    engine.load(X.with_columns(h0=9, t0=9, s0=9, p0=9, h0_t0=9, h0_s0=9, h0_p0=9))
    expression = export_sql(model, dialect=engine.dialect)
    for table in "t", "t AS h0":
        rows = engine.connection.execute(f"SELECT row_number, {expression} FROM {table}")
        assert [label for _, label in sorted(rows.fetchall())] == model.predict(X).tolist()


def test_duckdb_finds_nan_in_parquet_as_the_docs_say(tmp_path):
    model = ENSEMBLES["forest"]().fit(pl.DataFrame({"a": [-1, 1, None] * 30}), [0, 1, 2] * 30)
    path = tmp_path / "rows.parquet"
    pl.DataFrame({"a": [5.0, np.nan, 6.0]}).write_parquet(path)
    expression = export_sql(model, dialect="duckdb")
    with CONNECTIONS["duckdb"]() as connection:
        query = f"SELECT {expression} FROM read_parquet(?, can_have_nan = true)"
        assert connection.execute(query, [str(path)]).fetchall() == [(1,), (2,), (1,)]


def test_a_columns_collation_does_not_merge_categories(engine, monkeypatch):
    monkeypatch.setattr(sums, "_TERMS_IN_A_STAGE", 1)
    X = pl.DataFrame({"x": ["us", "US", "de", "dé", "de "]})
    model = RandomForestRegressor(2, bootstrap=False, pool_rare_levels=False).fit(X, range(5))
    for _ in engine.load_in_lenient_collations(X["x"]):
        assert select(engine, model) == [0, 1, 2, 3, 4]


def test_it_can_filter_and_group(engine):
    model, X, _ = draw_case("forest", 0)
    engine.load(X)
    label = export_sql(model, dialect=engine.dialect)
    chance = export_sql(
        model, dialect=engine.dialect, output="probability", class_label=model.classes_[0]
    )
    query = f"SELECT {label} AS label, count(*) FROM t WHERE {chance} < 0.9 GROUP BY label"
    kept = model.predict(X)[model.predict_proba(X)[:, 0] < 0.9]
    expected = dict(zip(*np.unique(kept, return_counts=True), strict=True))
    assert dict(engine.connection.execute(query).fetchall()) == expected


@pytest.mark.parametrize("kind", ["mixed_leaves", "adaboost", "boosting"])
def test_each_split_and_each_column_is_written_once(kind):
    rng = np.random.default_rng(0)
    model = ENSEMBLES[kind]().fit(pl.DataFrame({"x": rng.normal(size=99)}), np.arange(99) % 5)
    n_splits = sum(tree.n_leaves - 1 for tree in model._fitted_model().trees)
    expression = export_sql(model, dialect="postgresql")
    assert expression.count('"x"') == 1
    assert 0 < expression.count("h0_x0 <=") + expression.count("h0_x0 >") <= n_splits


def test_duckdbs_threads_keep_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 40, 20_000)
    X = pl.DataFrame({"x": rng.normal(size=20_000), "kind": [f"kind {i}" for i in codes]})
    model = RandomForestRegressor(2, max_depth=3).fit(X, X["x"] + 3 * (codes % 2))
    with CONNECTIONS["duckdb"]() as database:
        database.execute("SET threads = 4")
        Engine("duckdb", database).load(X)
        rows = database.execute(f"SELECT {export_sql(model, dialect='duckdb')} FROM t").fetchall()
    assert [value for (value,) in rows] == model.predict(X).tolist()


def test_sqlite_keeps_no_list_of_the_constants():
    """It would search that list for each new one. Their code comes after the query's Halt."""
    x = np.random.default_rng(0).normal(size=(200, 1))
    expression = export_sql(RandomForestRegressor(2).fit(x, x[:, 0]), dialect="sqlite")
    with CONNECTIONS["sqlite"]() as database:
        database.execute("CREATE TABLE t (feature_0)")
        opcodes = [row[1] for row in database.execute(f"EXPLAIN SELECT {expression} FROM t")]
    assert len(opcodes) - opcodes.index("Halt") < 30


@pytest.mark.parametrize("dialect", DIALECTS)
def test_too_many_branches_are_refused_before_any_is_written(dialect, monkeypatch):
    monkeypatch.delattr(sums.Sums, "predicates")
    x = np.arange(5001.0)
    model = RandomForestRegressor(1, bootstrap=False).fit(x[:, None], x)
    model.estimators_ *= 100
    with pytest.raises(ValueError, match=r"500,100 branches, over the limit of 500,000 .* memory"):
        export_sql(model, dialect=dialect)


def test_lists_of_categories_count_as_branches():
    X = pl.DataFrame({"x": np.arange(8000).astype(str)})
    model = RandomForestRegressor(1, max_depth=1, bootstrap=False, categorical_features=["x"])
    model.set_params(pool_rare_levels=False).fit(X, np.arange(8000) % 2)
    model.estimators_ *= 1100
    with pytest.raises(ValueError, match="branches, over the limit"):
        export_sql(model, dialect="duckdb")


def test_the_other_limits_are_named(monkeypatch):
    X = np.arange(3602.0)[:, None]
    model = RandomForestClassifier(2, max_depth=1).fit(X, np.arange(3602) // 2)
    with pytest.raises(ValueError, match=r"PostgreSQL's limit of 1,664 columns .* room for 1,464"):
        export_sql(model, dialect="postgresql")
    with pytest.raises(ValueError, match=r"SQLite's limit of 2,000 columns .* room for 1,800"):
        export_sql(model, dialect="sqlite")
    model = HistGradientBoostingRegressor(max_iter=1).fit(X[:2], [0, 1])
    with pytest.raises(ValueError, match="DuckDB's limit on the depth of an expression"):
        export_sql(with_parts(model, trees=model._model.trees * 100_001), dialect="duckdb")
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="100 bytes on the length of a statement"):
        export_sql(RandomForestRegressor(2).fit(X[:9], range(9)), dialect="postgresql")


def test_bad_requests():
    X = [[0, 0], [1, 0], [2, 0], [3, 0]]
    model = AdaBoostClassifier(DecisionTreeClassifier()).fit(X, [0, 0, 1, 1])
    with pytest.raises(ValueError, match="'leaf' needs a single tree"):
        export_sql(model, dialect="duckdb", output="leaf")
    with pytest.raises(ValueError, match="cannot tell"):
        export_sql(model, dialect="duckdb", feature_names=["a", "A"])
    with pytest.raises(ValueError, match="only a model with one output"):
        export_sql(RandomForestRegressor(2).fit(X, X), dialect="duckdb")
