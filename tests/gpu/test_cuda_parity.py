"""Shapes that only a GPU finds hard. The `device` fixture compares each tree with the CPU's."""

import numpy as np
import pytest

from cases import CRITERIA, estimator, random_case
from histree import ops
from histree_kernels.cuda import launcher, memory
from histree_kernels.cuda.records import BLOCK
from histree_kernels.cuda.runtime import gpu_limits
from histree_kernels.logarithm import TABLE_LIMIT
from histree_kernels.records import NODE, STEP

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
