"""Shapes that only a GPU finds hard. The `device` fixture compares each tree with the CPU's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

from cases import CRITERIA, estimator, random_case
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    ops,
)
from histree.backends.cpu.primitives import CpuPrimitives
from histree.backends.cuda.dataset import dataset_of_codes, with_sample
from histree.backends.cuda.histograms import count_own_rows
from histree.data.table import Table
from histree.data.weights import make_sample
from histree.growing.backend import new_root
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.criteria import criterion_named
from histree_kernels.cuda import launcher, memory
from histree_kernels.cuda.records import BLOCK, Batch
from histree_kernels.cuda.runtime import gpu_limits
from histree_kernels.logarithm import TABLE_LIMIT
from histree_kernels.records import NODE, STEP, SplitParams

pytestmark = pytest.mark.parametrize("device", ["cuda"], indirect=True)
each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


def fit(criterion, X, y, weights=None, **parameters):
    model = estimator(criterion, random_state=0, **parameters).fit(X, y, weights)
    assert model.device_ == "cuda:0"
    assert model.get_n_leaves() > 1
    return model


@each_criterion
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_bins": 3}, {"splitter": "hist"}, {"splitter": "random"}, {"max_features": 1}],
    ids=str,
)
def test_nodes_of_every_size(device, criterion, seed, parameters):
    case = random_case(seed + 10, criterion, 1500)
    X = np.column_stack([case.X[:, :2], np.random.default_rng(seed).random(1500)])
    fit(criterion, X, case.y, case.weights, max_depth=6, **parameters)


@each_criterion
def test_many_tiles_of_rows_and_of_sort_items(device, criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70_000, 2)).astype(np.float32)
    y = X[:, 0] + rng.normal(size=len(X))
    fit(criterion, X, y if criterion == "squared_error" else y > 0, max_depth=2, max_bins=4)


def test_tiles_agree_on_a_common_divisor(device):
    rng, by_tile = np.random.default_rng(0), np.repeat([2, 3], 8192)
    X = rng.integers(0, 9, (len(by_tile), 1))
    fit("gini", X, rng.integers(0, 2, len(X)), by_tile, max_depth=1)
    fit("squared_error", X, by_tile * rng.integers(0, 2, len(X)), max_depth=1)


@pytest.mark.parametrize("n_rows", [TABLE_LIMIT - 1, TABLE_LIMIT, TABLE_LIMIT + 1])
def test_entropy_at_the_end_of_its_table(device, n_rows):
    rng = np.random.default_rng(0)
    fit("entropy", rng.integers(0, 9, (n_rows, 1)), rng.integers(0, 3, n_rows), max_depth=1)


@each_criterion
@pytest.mark.parametrize("seed", range(3))
def test_every_score_has_the_same_bits(device, place, criterion, seed):
    X, y, weights, _ = random_case(seed, criterion, 400)
    on_cpu = ops.score_thresholds(X, y, criterion, sample_weight=weights)
    on_gpu = ops.score_thresholds(place(X), y, criterion, sample_weight=weights)
    for name, expected in vars(on_cpu).items():
        np.testing.assert_array_equal(getattr(on_gpu, name).get(), expected, strict=True)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_more_classes_than_shared_memory_holds(device, criterion, is_weighted):
    rng = np.random.default_rng(0)
    n_classes = gpu_limits().shared_bytes // (4 * 240) + 2  # for the bins of one feature
    X = rng.normal(size=(700, 2))
    y = (X[:, 0] * n_classes / 3 + rng.integers(0, 9, 700)).astype(int) % n_classes
    fit(criterion, X, y, rng.random(700) if is_weighted else None, max_depth=3)


@pytest.mark.parametrize(
    ("criterion", "n_values"), [("gini", 300), ("squared_error", 300), ("gini", 2)]
)
def test_more_features_than_a_block_holds(device, criterion, n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_values, (400, BLOCK + 9 if n_values == 2 else 45))
    y = X[:, -1] + X[:, 17] + rng.integers(0, n_values, 400) > n_values
    assert fit(criterion, X, y, max_depth=2).tree_.feature[0] in (17, X.shape[1] - 1)


@pytest.mark.parametrize("n_features", [1, 3, 6, 11, 16, 21, 35])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_every_width_of_load_counts_as_the_cpu_does(
    device, place, n_features, criterion, is_weighted
):
    rng, n_rows = np.random.default_rng(0), 2500  # enough for the loop with several rows in flight
    # The widest groups of features have room only for few bins on the emulator.
    codes = rng.integers(0, 9, (n_rows, n_features), np.uint8)
    y = rng.integers(0, 2, n_rows) if criterion == "gini" else rng.normal(size=n_rows)
    weights = rng.random(n_rows) if is_weighted else None
    params = SplitParams(criterion_named(criterion), 2 * (criterion == "gini"), is_weighted)
    sample, _ = make_sample(y.astype(np.uint16) if criterion == "gini" else y, weights)
    task = Task(Table([codes]), sample, params)
    expected, root = CpuPrimitives(Workers(1)).count(codes, sample, params, new_root(task))
    offsets = np.arange(n_features + 1) * 9
    data = with_sample(dataset_of_codes(place(codes), offsets), sample)
    batch = count_own_rows(root, Batch(memory.upload(root), n_features), data, params, offsets[-1])
    np.testing.assert_array_equal(
        batch.histograms.get().reshape(n_features, 9, -1),
        expected.reshape(n_features, 256, -1)[:, :9],
    )


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_codes_of_values_at_and_between_any_edges(device, place, order, dtype):
    tiny, huge = np.finfo(np.float32).smallest_subnormal, np.finfo(np.float32).max
    values = np.array(
        [0, tiny, 2 * tiny, 0.1, 1, np.nextafter(np.float32(1), 2), huge, np.inf], np.float32
    )
    values = np.concatenate([values, -values, [np.nan]]).astype(dtype)
    X = np.random.default_rng(0).choice(values, (300, 19)).copy(order)
    exact = np.unique(values[:-1].astype(np.float64))
    between = np.concatenate([np.nextafter(exact, np.inf), np.nextafter(exact, -np.inf), [1e300]])
    edges = np.full((19, 255), np.nan)
    for i, row in enumerate(edges):
        own = np.unique(np.concatenate([exact[1:], between[1:]])[i % 3 :: 1 + i % 4])
        own = own[own > -np.inf]
        row[: len(own)] = own
    for given in edges, None:
        for found, expected in zip(
            *(ops.bin_features(x, edges=given) for x in (place(X), X)), strict=True
        ):
            np.testing.assert_array_equal(found.get(), expected)


@pytest.mark.parametrize("max_bins", [2, 17, 255])
def test_edges_are_the_cpus(device, place, max_bins):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 5))
    X[:, 1] = np.where(rng.random(len(X)) < 0.5, X[:, 1], X[:, 1].round())  # some heavy values
    X[:, 2] = (X[:, 2] * 50).round()
    X[:, 3] = np.where(rng.random(len(X)) < 0.6, np.nan, X[:, 3])
    X[:, 4] = np.nan
    on_gpu = ops.bin_features(place(X), max_bins=max_bins)
    for found, expected in zip(on_gpu, ops.bin_features(X, max_bins=max_bins), strict=True):
        np.testing.assert_array_equal(found.get(), expected)


@pytest.mark.parametrize("n_categories", [3, 12, 13, 255, 700, 30_000])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 19), ("entropy", 3), ("squared_error", 0)]
)
def test_any_number_of_categories(device, criterion, n_classes, n_categories):
    """They come from a histogram, a table or a sort, and may be more than a block has threads."""
    rng, n_rows = np.random.default_rng(n_categories), 1700
    codes = rng.integers(0, min(n_categories, 400), n_rows)
    signal = rng.normal(size=400)[codes] + rng.normal(size=n_rows) / 8
    y = np.argsort(np.argsort(signal)) * n_classes // n_rows if n_classes else signal
    codes[rng.random(n_rows) < 0.05] = -1
    X = pd.DataFrame(
        {"noise": rng.random(n_rows), "kind": pd.Categorical.from_codes(codes, range(n_categories))}
    )
    weights = rng.integers(1, 4, n_rows) if n_categories % 2 else None
    assert fit(criterion, X, y, weights, max_depth=2).tree_.feature[0] == 1


def test_threads_beyond_the_last_group_read_nothing_out_of_bounds(device):
    """If they added that group again, entropy would look up a negative weight in its table."""
    X = pd.DataFrame({"kind": pd.Categorical(np.repeat([0, 1], [20, 200]))})
    fit("entropy", X, np.append(np.zeros(20, int), np.arange(200) % 2), max_depth=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(),
        ID3Classifier(missing="learn"),
        ID3Regressor(),
        C45Classifier(pruning=None, min_samples_leaf=60),
        DecisionTreeClassifier(missing="surrogate"),
        DecisionTreeRegressor(missing="fractional"),
    ],
    ids=str,
)
def test_the_bounded_sort(device, model, seed):
    rng, n_rows = np.random.default_rng(seed), 1800
    X = rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, 4)) / 2
    y = X[:, 0] + X[:, 1] * X[:, 2] / 4 + seed * rng.normal(size=n_rows) / 2
    X[:, 1] = (X[:, 1] * 4).round()
    X[:, 2] *= 1e-3  # so that many gaps are too narrow for C4.5
    X[rng.random(X.shape) < [0.2, 0.1, 0, 0]] = np.nan
    weights = rng.random(n_rows) + 0.5 if seed == 1 else None
    model = (
        clone(model).set_params(max_depth=2).fit(X, y > 0 if is_classifier(model) else y, weights)
    )
    assert model.get_n_leaves() > 1


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_samples": 3.0},
        {"max_samples": 2},  # of which some draws are empty
        {"bootstrap": False},
        {"class_weight": "balanced_subsample"},
        {"max_leaf_nodes": 3, "splitter": "hist"},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_forests_draws(device, place, parameters, is_weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 6))
    y = np.digitize(X.sum(axis=1), [0, 3])
    weights = rng.integers(0, 4, 500) if is_weighted else None
    n_trees = 12 if parameters.get("max_samples") == 2 else 3
    model = RandomForestClassifier(n_trees, max_depth=2, random_state=0, **parameters)
    assert model.fit(*map(place, (X, y, weights))).device_ == "cuda:0"


@pytest.mark.parametrize("dtype", "?bBhHiIlLefd")
@pytest.mark.parametrize("order", "CF")
def test_every_type_and_order(device, dtype, order):
    rng = np.random.default_rng(0)
    X = (rng.integers(-2, 3, (300, 3)) * 50 + 100 * (dtype == "L")).astype(dtype, order)
    fit("gini", X, rng.integers(0, 2, 300), max_depth=2)


def test_the_launcher_refuses_what_cupy_would_misread(device, cupy):
    steps, leaves = memory.upload(np.zeros(1, STEP)), memory.empty(4, np.int64)
    tables = (None,) * 5
    for arguments, message in [
        ((steps, *tables, 4), "takes 8 arguments"),
        ((np.zeros(1, NODE), *tables, 4, leaves), "steps must hold Step"),
        ((steps, *tables, 4.0, leaves), "cannot be interpreted as an integer"),
        ((steps, *tables, 2, leaves[::2]), "leaves must be a contiguous array"),
        ((steps, *tables, 4, np.zeros(4, np.int64)), "on the device"),
        ((steps, *tables, 4, leaves.astype(np.int32)), "leaves must hold i64"),
    ]:
        with pytest.raises(TypeError, match=message):
            launcher.launch("find_leaves", 1, BLOCK, *arguments)
