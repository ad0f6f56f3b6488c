"""The recipe for other warehouses, as it is printed in the docs."""

import datetime as dt
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sqlglot
from sklearn.base import is_classifier
from sqlglot import exp

import histree
from engines import CONNECTIONS, Engine
from mixed_frames import AWKWARD, CATEGORIES

PAGE = (Path(__file__).parents[2] / "docs" / "guide" / "sql.md").read_text("utf-8")
(_BLOCK,) = (b for b in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "sqlglot" in b)
RECIPE = {"histree": histree}
exec(_BLOCK.rpartition("\nquery = ")[0], RECIPE)
WAREHOUSES = list(RECIPE["WAREHOUSES"])
warehouse_query = RECIPE["warehouse_query"]
TEXTS = [*CATEGORIES, "us", "US", "us ", "ús", "ends in \\", "${x}", "a\nb", "a\\nb"]


def fit_cases():
    """Return models of every shape of SQL, and rows with gaps, new text and the thresholds."""
    rng = np.random.default_rng(0)
    codes = np.arange(340) % len(TEXTS)
    x = np.where(rng.random(340) < 0.2, np.nan, rng.normal(size=340))
    X = pl.DataFrame({AWKWARD[0]: x, AWKWARD[2]: np.array(TEXTS)[codes], "flag": x > 1})
    y = codes % 3 + np.nan_to_num(x, nan=4.0)
    labels = np.array(AWKWARD[:3])[np.digitize(y, [0.7, 2.0])]
    models = [
        histree.DecisionTreeRegressor(max_depth=5).fit(X, y),
        histree.C45Classifier(max_depth=3).fit(X, labels),
        histree.RandomForestClassifier(4, max_depth=4, random_state=0).fit(X, labels),
        histree.AdaBoostClassifier(n_estimators=5, random_state=0).fit(X, labels),
        histree.HistGradientBoostingClassifier(max_iter=2, max_depth=3).fit(X, labels),
        histree.HistGradientBoostingRegressor(max_iter=210, max_depth=1).fit(X, y),
    ]
    cuts = np.concatenate([t.threshold for model in models for t in model._fitted_model().trees])
    cuts = np.unique(cuts[np.isfinite(cuts)])
    near = [np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf), [np.nan] * 20]
    numbers = [*np.concatenate(near).tolist(), *[None] * 20]
    texts = rng.choice([*TEXTS, "Us", None], len(numbers)).tolist()
    flags = rng.choice([True, False, None], len(numbers)).tolist()
    return models, pl.DataFrame(dict(zip(X.columns, [numbers, texts, flags], strict=True)))


def assert_same_answers(run, warehouse, model, X):
    """Judge an engine that holds X as the table t. `run` returns the rows of a query."""

    def results(**options):
        rows = run(warehouse_query(model, warehouse, "t", "row_number", **options))
        return [result for result, _ in sorted(rows, key=lambda row: row[1])]

    assert results() == model.predict(X).tolist()
    if is_classifier(model):
        found = results(output="probability", class_label=model.classes_[1])
        np.testing.assert_allclose(found, model.predict_proba(X)[:, 1], rtol=0, atol=1e-14)


@pytest.fixture(scope="module")
def cases():
    return fit_cases()


def test_the_query_gives_the_models_answers(cases, monkeypatch):
    models, X = cases
    postgres = ("NULLIF(x, 'NaN'::FLOAT8)", 'x COLLATE "C"', "Infinity")
    monkeypatch.setitem(RECIPE["WAREHOUSES"], "postgres", postgres)
    with CONNECTIONS["postgresql"]() as connection:
        Engine("postgresql", connection).load(X)
        for model in models:
            assert_same_answers(lambda q: connection.execute(q).fetchall(), "postgres", model, X)


@pytest.mark.parametrize("warehouse", WAREHOUSES)
def test_it_parses_with_text_as_text_and_no_decimals(cases, warehouse):
    models, X = cases
    texts = set()
    for model in models[:3]:
        query = sqlglot.parse_one(warehouse_query(model, warehouse, "t", "id"), warehouse)
        literals = list(query.find_all(exp.Literal))
        assert all(literal.is_string or literal.is_int for literal in literals)
        assert not query.find(exp.Subquery)
        names = {column.name for column in query.find_all(exp.Column) if column.this.quoted}
        assert {"id", *X.columns[:2]} <= names <= {"id", *X.columns}
        texts |= {literal.name for literal in literals}
    assert texts >= set(TEXTS)


@pytest.mark.parametrize("value", [dt.date(2020, 1, 1), dt.time(9), dt.timedelta(1), b"a"])
def test_times_and_bytes_are_refused(value):
    model = histree.DecisionTreeClassifier().fit(pl.DataFrame({"x": [value, None]}), [0, 1])
    with pytest.raises(ValueError, match="not translated"):
        warehouse_query(model, "spark", "t", "id")


def test_subqueries_within_subqueries_are_refused():
    model = histree.AdaBoostClassifier(histree.C45Classifier(), n_estimators=2)
    model.fit(np.arange(12.0)[:, None], np.arange(12) // 4)
    with pytest.raises(ValueError, match="not translated"):
        warehouse_query(model, "spark", "t", "id")
