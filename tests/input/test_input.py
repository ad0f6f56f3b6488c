"""Data as users hold it gives the same tree as clean data, or a message that names the cause."""

import decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cases import assert_same_tree
from histree import DecisionTreeClassifier, DecisionTreeRegressor

pl = pytest.importorskip("polars")

rng = np.random.default_rng(0)
X = rng.integers(0, 100, (3000, 3)).astype(float)
Y = (X[:, 0] + X[:, 1] + rng.normal(0, 20, len(X)) > 100).astype(int)
GAPS = rng.random(X.shape) < 0.1
X_WITH_GAPS = np.where(GAPS, np.nan, X)
NAMES = ["a", "b", "c"]
SMALL, B = np.arange(4.0)[:, None], [0, 0, 1, 1]
each_estimator = pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])


def assert_same_model(held, clean):
    model, expected = (DecisionTreeClassifier().fit(data, Y) for data in (held, clean))
    assert_same_tree(model.tree_, expected.tree_)
    np.testing.assert_array_equal(model.apply(held), expected.apply(clean))


@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQefdgO", ">f8", ">i2", ">i4"])
def test_every_numeric_type(dtype):
    assert_same_model(X.astype(dtype), X)


def test_booleans_and_lists():
    assert_same_model(X > 50, (X > 50).astype(float))
    assert_same_model(np.where(GAPS, None, X).tolist(), X_WITH_GAPS)
    assert_same_model(pd.DataFrame(X_WITH_GAPS).astype("Int64").to_numpy(object), X_WITH_GAPS)


def unaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[:] = array
    return moved


@pytest.mark.parametrize(
    "lay_out",
    [
        np.asfortranarray,
        lambda a: np.repeat(np.repeat(a, 2, axis=0), 3, axis=1)[::2, ::3],
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        unaligned,
        lambda a: np.ma.masked_array(X.astype(int), GAPS),
    ],
    ids=["fortran", "strided", "reversed", "unaligned", "masked"],
)
def test_every_layout(lay_out):
    assert_same_model(lay_out(X_WITH_GAPS), X_WITH_GAPS)


@each_estimator
def test_read_only_memory_mapped_input(kind, tmp_path):
    arrays = X_WITH_GAPS, Y.astype(float), rng.random(len(Y))
    for i, array in enumerate(arrays):
        np.save(tmp_path / f"{i}.npy", array)
    mapped = [np.load(tmp_path / f"{i}.npy", mmap_mode="r") for i in range(3)]
    assert_same_tree(kind().fit(*mapped).tree_, kind().fit(*arrays).tree_)
    for array, original in zip(arrays, mapped, strict=True):
        np.testing.assert_array_equal(array, original)


PLAIN = pd.DataFrame(X_WITH_GAPS, columns=NAMES)
FRAMES = {
    "pandas": PLAIN,
    "nullable": PLAIN.astype({"a": "Int64", "b": "Float32", "c": "UInt8"}),
    "arrow dtypes": PLAIN.astype({"a": "int32[pyarrow]", "b": "double[pyarrow]"}),
    "objects": PLAIN.astype({"a": object}),
    "odd index": PLAIN.astype("Int64").set_axis(np.arange(len(X)) % 7),
    "unnamed": pd.DataFrame(X_WITH_GAPS),
    "polars": pl.from_pandas(PLAIN).cast({"a": pl.Int16, "b": pl.Decimal(10, 2)}),
    "pyarrow": pa.Table.from_pandas(PLAIN.astype({"a": "Int64"})),
}


@pytest.mark.parametrize("name", FRAMES)
def test_numeric_frames(name):
    assert_same_model(FRAMES[name], X_WITH_GAPS)


def test_columns_are_matched_by_name():
    model = DecisionTreeClassifier().fit(PLAIN, Y)
    assert model.feature_names_in_.tolist() == NAMES
    shuffled = PLAIN[["c", "a", "b"]].assign(note="text")
    np.testing.assert_array_equal(model.apply(shuffled), model.apply(PLAIN))
    np.testing.assert_array_equal(model.apply(shuffled[:9]), model.apply(PLAIN)[:9])
    shuffled[0] = 1
    np.testing.assert_array_equal(model.apply(shuffled), model.apply(PLAIN))
    record = {"a": 70, "b": None, "c": 3}
    assert model.apply(pd.DataFrame([record])) == model.apply(pd.DataFrame([record], dtype=float))
    with pytest.raises(ValueError, match=r"is missing columns.*'b'"):
        model.predict(PLAIN[["a", "c"]])
    with pytest.raises(ValueError, match="Column 'b'"):
        model.predict(PLAIN.assign(b="text"))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@pytest.mark.parametrize(
    "y",
    [
        np.array([False, False, True, True]),
        np.array(["no", "no", "yes", "yes"]),
        np.array(["no", "no", "yes", "yes"], dtype=object),
        np.array([3, 3, 70, 70], dtype=np.int8),
        np.array([-5, -5, 2**40, 2**40]),
        np.array([1, 1, 2, 2], dtype=np.uint16),
        np.array([1.0, 1.0, 4.0, 4.0], dtype=np.float32),
    ],
)
def test_labels_keep_their_type(y):
    model = DecisionTreeClassifier().fit(SMALL, y)
    np.testing.assert_array_equal(model.predict(SMALL), y, strict=True)
    np.testing.assert_array_equal(model.classes_, y[1:3], strict=True)


@pytest.mark.parametrize(
    "X",
    [
        (2**53 + np.array(B))[:, None],
        (2**63 + np.array(B, np.uint64))[:, None],
        [[2**70 + b] for b in B],
        [[2**53 + b, 0.5] for b in B],
        [[1 + decimal.Decimal(b).scaleb(-20)] for b in B],
        [[2**53 + b] if i else [None] for i, b in enumerate(B)],
        pd.DataFrame({"x": pd.array([None, 2**53, 2**53 + 1, 0], "Int64")}),
        pl.DataFrame({"x": [None, 2**53, 2**53 + 1, 0]}),
        pd.DataFrame({"x": [decimal.Decimal(2**53 + b) for b in B]}),
    ],
)
def test_values_never_merge_in_silence(X):
    with pytest.raises(ValueError, match=r"Column (0|'x') has different values that are equal"):
        DecisionTreeClassifier().fit(X, B)


@each_estimator
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (SMALL, B, [1, -1, 1, 1], "Negative values in sample_weight"),
        (SMALL, B, [1, np.nan, 1, 1], "sample_weight contains NaN"),
        (SMALL, B, [1, np.inf, 1, 1], "sample_weight contains infinity"),
        (SMALL, B, [0, 0, 0, 0], "All weights are zero"),
        (SMALL, B, [1, 1, 1], r"sample_weight has the shape \(3,\)"),
        (SMALL, B, list("abcd"), "sample_weight must hold only numbers"),
        (SMALL, [0, np.nan, 1, 1], None, "y contains NaN"),
        (SMALL, [0, np.inf, 1, 1], None, "y contains infinity"),
        (SMALL, [0, None, 1, 1], None, "missing labels|y contains NaN"),
        (SMALL, pd.array([0, None, 1, 1], "Int64"), None, "y contains missing"),
        (SMALL, B[:3], None, "differ in length: 4 rows and 3"),
        (SMALL, np.ones((3, 2)), None, "differ in length: 4 rows and 3"),
        (SMALL[:0], [], None, "no rows"),
        (SMALL[:, :0], B, None, "no columns"),
        (SMALL[:, 0], B, None, "Expected 2D array"),
        (pd.DataFrame({"a": B, 0: B}), B, None, "mix of string and non-string column names"),
        (pd.DataFrame([[1, 2]] * 4, columns=["a", "a"]), B, None, "unique column names"),
    ],
)
def test_bad_input_is_named(kind, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(X, y, weights)


@pytest.mark.parametrize(
    "y", [["a", None, "b", "b"], ["a", np.nan, "b", "b"], pd.Series(["a", None, "b", "b"])]
)
def test_missing_text_labels_are_refused(y):
    with pytest.raises(ValueError, match="missing labels"):
        DecisionTreeClassifier().fit(SMALL, y)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((2**31, 1), "rows; the limit is 2,147,483,647"), ((4, 2**20 + 1), "limit is 1,048,576")],
)
def test_tables_past_the_limits_are_refused_unread(shape, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier().fit(np.broadcast_to(np.float16(0), shape), B)


def test_a_quantity_or_an_id_is_no_label():
    X = np.arange(5000.0)[:, None]
    with pytest.raises(ValueError, match=r"continuous.*use a regressor"):
        DecisionTreeClassifier().fit(X, X[:, 0] / 3)
    with pytest.raises(ValueError, match="5,000 classes; the limit is 4,096"):
        DecisionTreeClassifier().fit(X, np.arange(5000))
    assert DecisionTreeClassifier(max_depth=2).fit(X, np.arange(5000) % 4096).n_classes_ == 4096


def test_targets_whose_squares_leave_the_doubles_are_refused():
    with pytest.raises(ValueError, match=r"limit of ±1e\+150"):
        DecisionTreeRegressor().fit(SMALL, [0, 0, 1, 1e200])
    with pytest.raises(ValueError, match="range below the limit of 1e-140"):
        DecisionTreeRegressor().fit(SMALL, [0, 0, 0, 1e-200])


def test_numbers_held_as_objects_can_be_scored():
    assert DecisionTreeClassifier().fit(SMALL, np.array(B, object)).score(SMALL, B) == 1


def test_dicts_and_queries_are_told_what_to_do():
    model = DecisionTreeClassifier().fit(pd.DataFrame(SMALL, columns=["a"]), B)
    for rows in {"a": 1}, {"a": [1, 2]}, [{"a": 1}]:
        with pytest.raises(ValueError, match=r"pandas\.DataFrame"):
            model.predict(rows)
    for query in pl.LazyFrame({"a": [1]}), duckdb.sql("SELECT 1 AS a"):
        with pytest.raises(TypeError, match="Load it into memory first"):
            model.predict(query)
