"""cuDF's frames and series give what their copies in pandas do. With --hardware, cuDF is real."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emulated_cudf
from cases import assert_same_tree
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestRegressor,
    ops,
)
from histree.data.arrays import is_on_device, to_host

N_ROWS = 300
rng = np.random.default_rng(0)


def with_nulls(values, dtype=None):
    return pd.Series(values, dtype=dtype).mask(rng.random(N_ROWS) < 0.1)


LEVELS = rng.integers(0, 4, N_ROWS)
WORDS = np.array(["low", "mid", "high", "top"])[LEVELS]
NUMERIC = {
    "float32": rng.normal(size=N_ROWS).astype(np.float32) + LEVELS,
    "float with nulls": with_nulls(rng.normal(size=N_ROWS) + LEVELS, np.float32),
    "nullable float": with_nulls(rng.normal(size=N_ROWS) + LEVELS, "Float64"),
    "integer": LEVELS.astype(np.int16),
    "integer with nulls": with_nulls(LEVELS * 10**12, "Int64"),
    "boolean": LEVELS > 1,
    "boolean with nulls": with_nulls(LEVELS > 0, "boolean"),
    "no floats": np.full(N_ROWS, np.nan),
    "no integers": pd.Series([None] * N_ROWS, dtype="Int32"),
}
CODED = {
    "text": with_nulls(WORDS),
    "no text": pd.Series([None] * N_ROWS, dtype="string"),
    "category": with_nulls(WORDS, pd.CategoricalDtype(["top", "low", "unused", "mid", "high"])),
    "ordered": with_nulls(WORDS, pd.CategoricalDtype(["low", "mid", "high", "top"], ordered=True)),
    "numbered category": pd.Series(LEVELS * 7, dtype="category"),
}
TIMES = {
    "date": with_nulls(pd.Timestamp("2024-01-01") + pd.to_timedelta(LEVELS, "D")),
    "duration": pd.to_timedelta(LEVELS, "h"),
}
X = pd.DataFrame(NUMERIC | CODED | TIMES)
TARGETS = pd.Series(LEVELS % 3 + rng.normal(size=N_ROWS), name="y")
LABELS = pd.Series(np.array(["no", "yes", "maybe"])[np.digitize(TARGETS, [0.5, 1.5])], name="y")
WEIGHTS = pd.Series(rng.integers(0, 4, N_ROWS), name="weights")


@pytest.fixture
def cudf(cupy, monkeypatch):
    if not hasattr(cupy, "emulator"):
        return pytest.importorskip("cudf")
    monkeypatch.setattr(cupy, "_allocator", cupy._allocator)  # so that it is put back
    monkeypatch.setitem(sys.modules, "cudf", emulated_cudf.imported(cupy))
    emulated_cudf.downloads.clear()
    return sys.modules["cudf"]


def fit_both_ways(cudf, model, *inputs):
    """Return the model fitted on the GPU from cuDF, and its twin from pandas on the CPU."""
    expected = pickle.loads(pickle.dumps(model)).set_params(device="cpu").fit(*inputs)
    model.set_params(device="cuda").fit(*map(cudf.from_pandas, inputs))
    assert model._model.schema == expected._model.schema
    for tree, wanted in zip(model._model.trees, expected._model.trees, strict=True):
        assert_same_tree(tree, wanted)
    return model, expected


@pytest.mark.parametrize("name", X)
def test_each_type_of_column(cudf, name):
    model, expected = fit_both_ways(cudf, DecisionTreeRegressor(max_depth=2), X[[name]], TARGETS)
    assert (model.get_n_leaves() > 1) == (not name.startswith("no "))
    predicted = model.predict(cudf.from_pandas(X[[name]]))
    assert is_on_device(predicted)
    assert_array_equal(to_host(predicted), expected.predict(X[[name]]))


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=3, class_weight="balanced"),
        DecisionTreeClassifier(max_depth=2, categorical_features=[*CODED, "integer with nulls"]),
        DecisionTreeClassifier(max_depth=1, missing="surrogate"),
        C45Classifier(max_depth=2),
        RandomForestRegressor(2, max_depth=2, max_features=4, random_state=0),
    ],
    ids=str,
)
def test_a_whole_frame_with_weights(cudf, model):
    y = TARGETS if isinstance(model, RandomForestRegressor) else LABELS
    model, expected = fit_both_ways(cudf, model, X, y, WEIGHTS)
    assert_array_equal(model.feature_names_in_, X.columns)
    shuffled = X.iloc[:, ::-1].assign(text=X["text"].replace("mid", "new"))
    assert_allclose(to_host(model.apply(cudf.from_pandas(shuffled))), expected.apply(shuffled))
    score = model.score(*map(cudf.from_pandas, (shuffled, y, WEIGHTS)))
    assert score == pytest.approx(expected.score(shuffled, y, WEIGHTS), rel=1e-12)


@pytest.mark.parametrize(
    "y",
    [
        LABELS,
        LABELS.astype(pd.CategoricalDtype(["yes", "unused", "no", "maybe"])),
        pd.Series(LEVELS * 7, dtype="category"),
        pd.Series(LEVELS, dtype="Int64"),
        pd.Series(LEVELS > 1),
    ],
    ids=lambda y: str(y.dtype),
)
def test_each_type_of_label(cudf, y):
    model, expected = fit_both_ways(cudf, DecisionTreeClassifier(max_depth=2), X[["float32"]], y)
    assert_array_equal(model.classes_, expected.classes_, strict=True)


def test_only_distinct_values_and_times_leave_the_gpu(cudf, cupy):
    if not hasattr(cupy, "emulator"):
        pytest.skip("counts what the stand-ins copy")
    many = X.iloc[np.arange(40 * N_ROWS) % N_ROWS]
    cupy.counts.clear()
    model = DecisionTreeClassifier(max_depth=1, max_bins=4, device="cuda")
    model.fit(*map(cudf.from_pandas, (many, LABELS[many.index], WEIGHTS[many.index] + 1)))
    model.predict_proba(cudf.from_pandas(many))
    assert {name for name, count in emulated_cudf.downloads.items() if count > 20} == set(TIMES)
    assert cupy.counts["bytes read back"] < len(many)


def test_cudf_mixes_with_other_input_and_with_the_cpu(cudf):
    expected = DecisionTreeClassifier(max_depth=2, device="cpu").fit(X, LABELS)
    frame, labels = cudf.from_pandas(X), cudf.from_pandas(LABELS)
    for inputs, device in (
        ((frame, LABELS), "cuda"),
        ((X, labels), "cuda"),
        ((frame, labels), "cpu"),
    ):
        model = DecisionTreeClassifier(max_depth=2, device=device).fit(*inputs)
        assert_same_tree(model.tree_, expected.tree_)
    assert_array_equal(expected.predict(frame), expected.predict(X))
    assert str(expected.explain(frame)) == str(expected.explain(X))
    assert (expected.decision_path(frame) != expected.decision_path(X)).nnz == 0
    numbers = X[list(NUMERIC)]
    assert ops.best_split(cudf.from_pandas(numbers), labels, "gini") == ops.best_split(
        numbers, LABELS, "gini"
    )


def test_a_frame_of_one_column_serves_as_y(cudf):
    with pytest.warns(UserWarning, match="column-vector y"):
        fit_both_ways(cudf, DecisionTreeRegressor(max_depth=1), X[["float32"]], TARGETS.to_frame())


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (
            (X, LABELS.mask(LABELS.index == 7)),
            "missing labels in 1 of 300 rows, first at position 7",
        ),
        ((X, X["category"]), "missing labels"),
        ((X, X["integer with nulls"]), "y contains NaN"),
        ((X, LABELS[1:]), "differ in length"),
        ((X, LABELS, X["nullable float"].abs()), "sample_weight contains NaN"),
        ((X, LABELS, LABELS), "sample_weight must hold only numbers"),
        ((X["float32"], LABELS), "Expected a 2D array"),
        ((X[:0], LABELS[:0]), "no rows"),
        ((with_nulls(2**53 + LEVELS, "Int64").to_frame("id"), LABELS), "'id' has different values"),
    ],
)
def test_bad_input_is_named(cudf, inputs, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(device="cuda").fit(*map(cudf.from_pandas, inputs))


def test_unknown_categories_are_named(cudf):
    model = DecisionTreeClassifier(max_depth=1, handle_unknown="error").fit(X[["text"]], LABELS)
    with pytest.raises(ValueError, match=r"'mud' \(nearest known: 'mid'\)"):
        model.predict(cudf.from_pandas(X[["text"]].replace("mid", "mud")))
