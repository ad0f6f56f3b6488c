"""In onnxruntime, the ONNX model gives what the model gives."""

import datetime as dt
import enum
import json
import sys

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from asv_benchmarks.benchmarks.flights import load as load_flights
from onnx.reference import ReferenceEvaluator
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

from drawing import SEEDS, for_random
from every_model import each_tree_classifier, each_tree_model, trees_of
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    HistGradientBoostingClassifier,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    RandomForestRegressor,
    export_onnx,
)
from histree.export.onnx import model as onnx_model
from histree.export.onnx import sums, tables
from mixed_frames import ENSEMBLES, MODELS, chain, draw_case

onnxruntime = pytest.importorskip("onnxruntime")  # the newest Python may have none yet


def session_of(model, **options):
    exported = export_onnx(model, **options)
    onnx.checker.check_model(exported, full_check=True)
    assert {opset.domain for opset in exported.opset_import} == {"", "ai.onnx.ml"}
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), settings)


def feed(session, X):
    """Pass a frame as the docs say."""
    gap = session.get_modelmeta().custom_metadata_map["missing_text"]
    X = X if isinstance(X, pl.DataFrame) else pl.from_pandas(X)
    fed = {}
    for wanted, column in zip(session.get_inputs(), X, strict=True):
        if wanted.type == "tensor(string)":
            fed[wanted.name] = column.cast(pl.String).fill_null(gap).to_numpy()
        elif wanted.type == "tensor(double)":
            fed[wanted.name] = column.cast(pl.Float64).to_numpy()
        elif column.dtype in (pl.Time, pl.Int64):
            integers = column.to_physical() // (1000 if column.dtype == pl.Time else 1)
            fed[wanted.name] = integers.fill_null(-(2**63)).to_numpy()
        else:
            times = column.to_numpy()
            fed[wanted.name] = times.astype(f"{times.dtype.kind}8[us]").view(np.int64)
    return fed


def assert_same(model, X):
    """Compare bit for bit, unless the model blends branches or takes an exponential."""
    session = session_of(model)
    fitted = model._fitted_model()
    is_exact = not fitted.trees[0].spreads_missing and fitted.weights is None
    is_exact &= getattr(model, "loss", None) not in ("log_loss", "poisson", "gamma")
    if is_classifier(model):
        labels, found = session.run(["label", "probabilities"], feed(session, X))
        assert labels.tolist() == model.predict(X).tolist()
        expected = model.predict_proba(X)
    else:
        (found,) = session.run(["prediction"], feed(session, X))
        expected = model.predict(X)
    np.testing.assert_allclose(found, expected, rtol=0, atol=0 if is_exact else 1e-12, strict=True)


@pytest.mark.parametrize("kind", MODELS)
@for_random(6, seed=SEEDS)
def test_trees_on_random_frames(kind, seed):
    model, X, others = draw_case(kind, seed)
    assert_same(model, pl.concat([X, others]))


@pytest.mark.parametrize("kind", ENSEMBLES)
@for_random(4, seed=SEEDS)
def test_ensembles_on_random_frames(kind, seed):
    model, X, others = draw_case(kind, seed)
    assert_same(model, pl.concat([X, others]))


@pytest.mark.parametrize("kind", ["surrogate", "c45"])
def test_the_standards_own_evaluator_agrees(kind):
    pytest.importorskip("onnx", minversion="1.24")  # 1.16's gathers from at most 64 elements
    model, _, X = draw_case(kind, 1)
    assert model.get_n_leaves() > 3
    fed = feed(session_of(model), X)
    (found,) = ReferenceEvaluator(export_onnx(model)).run(["probabilities"], fed)
    np.testing.assert_allclose(found, model.predict_proba(X), rtol=0, atol=1e-12)


def test_flights():
    X, y, X_test, _ = load_flights()
    for model in (
        C45Classifier(pruning=None, max_depth=4, min_branch_weight=20),
        RandomForestClassifier(10, random_state=0),
        HistGradientBoostingClassifier(max_iter=20),
    ):
        assert_same(model.fit(X[:5000], y[:5000]), X_test[:3001])


@each_tree_model
def test_values_on_and_next_to_thresholds(make):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=120) * 10.0 ** rng.integers(-3, 20, 120))
    model = make().fit(pl.DataFrame({"x": x}), np.arange(120) // 12 % 3)
    limits = np.concatenate([tree._routing.tests["threshold"] for tree in trees_of(model)])
    assert len(limits) > 5
    for values in limits, limits.astype(np.float32):
        near = [np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)]
        assert_same(model, pl.DataFrame({"x": np.concatenate(near)}))


def test_integers_and_times_that_floats_would_merge():
    steps = np.arange(12)
    for x in 2**53 + 2 * steps, np.datetime64("2024-03-01", "ns") + 2000 * steps:
        model = DecisionTreeRegressor().fit(pl.DataFrame({"x": x}), steps)
        assert model.get_n_leaves() == 12
        assert_same(model, pl.DataFrame({"x": np.concatenate([x + i for i in (0, 1, 1999)])}))


def test_a_forest_adds_in_the_order_that_breaks_its_ties():
    X = pl.DataFrame({"x": [0.0]})
    model = RandomForestClassifier(1).fit(pl.concat([X, X]), [0, 1])
    by_tenths = [
        DecisionTreeClassifier().fit(pl.concat([X] * 10), np.arange(10) < n) for n in range(1, 10)
    ]
    model.classes_ = by_tenths[0].classes_
    rng = np.random.default_rng(0)
    winners = set()
    for _ in range(12):  # the shares are even, but for their rounding
        model.estimators_ = [by_tenths[i % 9] for i in rng.permutation(36)]
        assert_same(model, X)
        winners.add(model.predict(X)[0])
    assert winners == {False, True}


@each_tree_classifier
@pytest.mark.parametrize("order", [["c", "a", "b"], ["b", "a"]])
def test_a_declared_order_of_classes(make, order):
    X = pl.DataFrame({"x": np.repeat([0.0, 1.0], len(order))})
    model = make().fit(X, pl.Series([*order, *order[-1:] * len(order)], dtype=pl.Enum(order)))
    assert_same(model, pl.DataFrame({"x": [0.0, 1.0, None]}))


class Size(enum.StrEnum):
    LARGE = "large"
    SMALL = "small"


@pytest.mark.parametrize(
    ("classes", "texts"),
    [
        (np.array([False, True]), None),
        (np.array([-3, 7], np.int8), None),
        (np.array([1, 2**64 - 1], np.uint64), None),
        (np.array([1, 2], ">i4"), None),
        (np.array([1, 1e20], np.float32), None),
        (np.array(["", "色\0泽"], object), None),
        (np.array(list(Size), object), None),
        (np.array([b"a", b"\xff"]), ["a", "\\xff"]),
        (np.array([1, 2**70]), ["1", str(2**70)]),
        (np.array([1, "a"], object), ["1", "a"]),
        (
            np.array(["2024-03-01", "2024-03-02"], "M8[D]"),
            ["2024-03-01 00:00:00", "2024-03-02 00:00:00"],
        ),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_labels_keep_their_type_or_become_text(classes, texts):
    session = session_of(DecisionTreeClassifier().fit([[0], [1]], classes))
    (labels,) = session.run(["label"], {"feature_0": np.arange(2.0)})
    assert labels.tolist() == (texts or classes.tolist())
    assert labels.dtype.kind == ("O" if texts else classes.dtype.kind)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == labels.tolist()


@pytest.mark.parametrize(
    "categories",
    [
        [2**60, 2**60 + 1, -5],
        [3, 0, 2**24 + 1],
        [0.1, -0.0, 1e-30, 1e300, np.inf],
        [True, False],
        ["", "None", "nan", "<missing 1>", "a\0b", "a"],
        [dt.date(2020, 1, day) for day in (1, 2, 3)],
        [dt.time(hour) for hour in (0, 2, 23)],
        [dt.timedelta(hours=hours) for hours in (-1, 2, 30)],
    ],
    ids=lambda categories: type(categories[0]).__name__,
)
def test_categories_of_every_type_differ_from_a_gap(categories):
    X = pl.DataFrame({"x": [*categories, None]})
    model = ID3Regressor(categorical_features=["x"], min_samples_split=2, min_variation=0)
    assert len(set(model.fit(X, np.arange(len(X)) ** 3).predict(X))) == len(X)
    assert_same(model, X)


@pytest.mark.parametrize("types", [(pl.Float32, pl.Float64), (pl.Float64, pl.Float32)])
def test_categories_that_come_in_the_other_float_type(types):
    X, later = (pl.DataFrame({"x": [0.1, 0.2, 0.0]}).cast(dtype) for dtype in types)
    model = ID3Classifier(categorical_features=["x"]).fit(X, [0, 1, 2])
    later = later.with_columns(x=later["x"].scatter(2, -0.0))
    assert model.predict(later).tolist() == [0, 1, 2]
    assert_same(model, later)


def test_the_size_follows_the_categories_that_splits_list():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"id": [f"id {i % 2000}" for i in range(4000)], "x": rng.random(4000)})
    for model in DecisionTreeRegressor(categorical_split="one_vs_rest"), ID3Regressor():
        model.fit(X, rng.random(len(X)))
        assert export_onnx(model).ByteSize() < 100 * (model.tree_.node_count + 2000)
        assert_same(model, X.with_columns(id=X["id"].shuffle(0).scatter([0, 1], "new"))[:300])


@pytest.mark.parametrize("n_rows", [1, 4, 5, 23])
def test_rows_are_taken_in_blocks(monkeypatch, n_rows):
    monkeypatch.setattr(sums, "_LANES", 60)  # four rows of fifteen trees
    X = pl.DataFrame({"x": np.arange(30.0)})
    model = ENSEMBLES["boosting"]().fit(X, np.arange(30) // 4 % 3)
    assert_same(model, X[:n_rows])


@each_tree_model
@pytest.mark.parametrize("y", [[7, 7], [7, 8]])
def test_no_split_and_no_rows(make, y, capfd):
    X = pl.DataFrame({"empty": [None, None], "x": ["a", "a"]})
    model = make().fit(X, y, sample_weight=[1, 2])
    assert_same(model, X)
    session = session_of(model)
    shapes = [found.shape for found in session.run(None, feed(session, X[:0]))]
    assert shapes == [(0,), (0, len(set(y)))][: 1 + is_classifier(model)]
    assert capfd.readouterr().err == ""  # onnxruntime has no complaint


@pytest.mark.parametrize(("kind", "depth"), [(DecisionTreeClassifier, 2999), (ID3Classifier, 119)])
def test_a_very_deep_tree(kind, depth):
    model, X = chain(kind, depth)
    assert_same(model, pl.concat([X[::97], pl.DataFrame({"x": [None, np.nan]})]))


def test_several_outputs():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.random(40)})
    y = rng.integers(3, size=(40, 2))
    assert_same(RandomForestRegressor(3).fit(X, y), X)
    with pytest.raises(ValueError, match="classifier supports only a model with one output"):
        export_onnx(DecisionTreeClassifier().fit(X, y))


def test_inputs_have_the_columns_names():
    names = ["_0", "_1", "_20", "rows", "prediction", "a b/c:0", "色泽", "histree"]
    X = pl.DataFrame(np.eye(len(names)), names)
    model = DecisionTreeClassifier().fit(X, np.arange(len(names)))
    assert [wanted.name for wanted in session_of(model).get_inputs()] == names
    assert_same(model, X)


@pytest.mark.parametrize("name", ["label", "probabilities", "", "b"])
def test_a_name_that_no_input_can_have(name):
    model = DecisionTreeClassifier().fit([[0, 0], [1, 1]], [0, 1])
    with pytest.raises(ValueError, match=f"cannot be called '{name}'. Pass feature_names"):
        export_onnx(model, feature_names=[name, "b"])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (["a", 1], [0, 1], "Column 'x' has categories of int and str"),
        ([b"a", b"b"], [0, 1], "Column 'x' has categories of bytes"),
        ([2**70, 2**70 + 1], [0, 1], "Column 'x' has categories of int"),
        (["a", "\udcff"], [0, 1], "categories of column 'x' contain .* UTF-8"),
        (["a", "b"], ["a", "\udcff"], "classes contain .* UTF-8"),
        (["a", "b"], [1, "1"], "as text, but 2 of them would become '1'"),
    ],
)
def test_what_no_tensor_can_hold_is_named(x, y, message):
    X = pd.DataFrame({"x": x}, dtype=object)
    model = DecisionTreeClassifier(categorical_features=["x"]).fit(X, np.array(y, object))
    with pytest.raises(ValueError, match=message):
        export_onnx(model)


def test_a_model_past_protobufs_limit_is_refused_before_it_is_laid_out(monkeypatch):
    X = np.arange(1000.0)[:, None]
    model = RandomForestClassifier(1, bootstrap=False).fit(X, np.arange(1000) % 500)
    model.estimators_ = model.estimators_ * 600  # each has 4 MB of shares in its leaves
    monkeypatch.delattr(onnx_model, "lay_out")
    with pytest.raises(ValueError, match="protobuf's limit of 2 GB"):
        export_onnx(model)


@pytest.mark.parametrize("kind", MODELS)
@for_random(3, seed=SEEDS)
def test_the_tables_take_no_more_than_was_counted(kind, seed):
    tree = draw_case(kind, seed)[0].tree_
    assert sum(array.nbytes for array in tables.lay_out([tree])) <= tables.count_bytes(tree)


def test_what_is_no_fitted_model_is_refused():
    with pytest.raises(NotFittedError):
        export_onnx(RandomForestClassifier())
    with pytest.raises(TypeError, match="Expected a histree model"):
        export_onnx("model.onnx")


def test_the_extra_is_named_if_onnx_is_not_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"extra histree\[onnx\]"):
        export_onnx(DecisionTreeClassifier().fit([[0], [1]], [0, 1]))
