"""What crosses between the host and the GPU, as counted on the emulator."""

import sys
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import is_classifier

from emulated_cupy import EmulatedCupy
from emulator import EmulatorError
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    RandomForestRegressor,
    ops,
)
from histree.backends.cuda import backend, budget, histograms
from histree.growing import bootstrap
from histree_kernels.cuda import memory

COUNTED = "launches", "waits", "pageable uploads"


@pytest.fixture
def emulated(monkeypatch):
    cupy = EmulatedCupy()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return cupy


def calls_of(monkeypatch, module, name):
    """Return a list that gets the arguments of each call to a function."""
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


BITS = np.arange(256)[:, None] >> np.arange(8) & 1  # with the targets below, each depth doubles
TARGETS = np.arange(256)


def counts_by_depth(emulated, model, X, y, depths):
    """Return what each further depth adds to the counts of a fit."""
    totals = []
    for depth in depths:
        emulated.counts.clear()
        model.set_params(max_depth=depth, device="cuda", random_state=0).fit(X, y)
        assert max(tree.max_depth for tree in model._model.trees) == depth
        totals.append(emulated.counts.copy())
    return [{name: more[name] - less[name] for name in COUNTED} for less, more in pairwise(totals)]


@pytest.mark.parametrize(
    ("model", "most_launches"),
    [
        (DecisionTreeRegressor(), 25),
        (DecisionTreeRegressor(splitter="hist"), 25),
        (DecisionTreeRegressor(splitter="random"), 11),
        (DecisionTreeRegressor(max_features=5), 26),
        (RandomForestRegressor(2, max_features=2), 29),
    ],
    ids=str,
)
def test_a_depth_takes_one_wait_for_any_number_of_nodes(
    emulated, monkeypatch, model, most_launches
):
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", 1)
    for added in counts_by_depth(emulated, model, BITS, TARGETS, range(1, 7)):
        assert (added["waits"], added["pageable uploads"]) == (1, 0)
        assert added["launches"] <= most_launches


def test_open_bins_that_need_several_rounds_take_a_second_wait(emulated, monkeypatch):
    monkeypatch.setattr(budget, "MOST_BATCH_BYTES", 40_000)
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 8)), rng.random(4000) < 0.5
    model = DecisionTreeClassifier(max_bins=4, min_samples_leaf=500)
    (added,) = counts_by_depth(emulated, model, X, y, [1, 2])
    assert emulated.counts["plan_round"] > 8
    assert added["waits"] == 2


def test_small_nodes_take_one_wait_for_eight_depths(emulated):
    added = counts_by_depth(emulated, DecisionTreeRegressor(), BITS, TARGETS, [1, 8])
    assert added[0]["waits"] == 0


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DecisionTreeRegressor()], ids=str)
def test_a_whole_tree_takes_at_most_two_waits_a_depth(emulated, model):
    """Large and small nodes, with the reading of y, the binning and the root."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)).astype(np.float32)
    y = X.sum(axis=1) + rng.normal(size=len(X))
    inputs = map(emulated.asarray, (X, y > 0 if is_classifier(model) else y))
    model.set_params(max_depth=12, device="cuda").fit(*inputs)
    assert emulated.counts["split_small_nodes"] > 0
    assert emulated.counts["waits"] <= 2 * model.get_depth() == 24


def test_a_large_upload_counts_as_a_wait(emulated):
    memory.upload(np.zeros(100))
    assert emulated.counts["waits"] == 0
    memory.upload(np.zeros(1 << 20))
    assert emulated.counts["waits"] == emulated.counts["pageable uploads"] == 1


def test_pinned_memory_must_not_change_before_its_copy_has_ended(emulated):
    pinned = np.frombuffer(emulated.cuda.alloc_pinned_memory(8), np.uint8)
    emulated.asarray(pinned).get()
    pinned[0] = 1
    copy = emulated.asarray(pinned)
    pinned[0] = 2
    with pytest.raises(EmulatorError, match="pinned memory was written"):
        copy.get()


@pytest.mark.parametrize("class_weight", [None, "balanced_subsample"])
def test_a_forest_stays_on_the_gpu(emulated, monkeypatch, class_weight):
    monkeypatch.delattr(bootstrap, "draw_counts")  # the host's
    rng, n_rows = np.random.default_rng(0), 30_000
    X = rng.integers(0, 3, (n_rows, 9))
    model = RandomForestClassifier(3, max_depth=1, class_weight=class_weight, device="cuda")
    inputs = emulated.asarray(X), emulated.asarray(X.sum(axis=1) > 9)
    emulated.counts.clear()
    counted = calls_of(monkeypatch, histograms, "count")
    model.fit(*inputs)
    ((jobs, _, counters, _, data, _),) = counted
    assert (len(jobs), counters.shape[1]) == (3, 3 * data.most_bins)  # of 9 features
    assert emulated.counts["bytes read back"] < n_rows
    assert emulated.counts["bytes uploaded"] < 3 * n_rows  # a table of logarithms, and no rows


def test_categories_are_split_on_the_gpu(emulated):
    """Their sums are 32 bytes each, and a winner's branches 8."""
    rng, n_categories = np.random.default_rng(0), 2000
    X = rng.integers(0, n_categories, (10 * n_categories, 3))
    model = DecisionTreeClassifier(max_depth=1, categorical_features=[0, 1, 2], device="cuda")
    assert model.fit(X, X[:, 1] % 2).tree_.feature[0] == 1
    assert emulated.counts["bytes read back"] < 16 * n_categories


def test_categories_that_never_win_are_not_read_back(emulated):
    rng, n_categories = np.random.default_rng(0), 3000
    X = np.column_stack([rng.integers(0, n, 5 * n_categories) for n in (8, n_categories)])
    model = DecisionTreeRegressor(max_depth=3, categorical_features=[1], device="cuda")
    assert model.fit(X, X[:, 0]).get_n_leaves() == 8
    assert emulated.counts["bytes read back"] < 8 * n_categories


@pytest.mark.parametrize("estimator", [ID3Classifier, C45Classifier, ID3Regressor])
def test_id3_and_c45_sort_only_open_bins(emulated, monkeypatch, estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = X[:, 1] + rng.normal(size=len(X)) / 4
    sorted_whole = calls_of(monkeypatch, backend, "best_cuts")
    model = estimator(max_depth=1, device="cuda").fit(X, y if estimator is ID3Regressor else y > 0)
    assert model.tree_.feature[0] == 1
    assert emulated.counts["gather_open_rows"] > 0
    assert sorted_whole == []


def test_rows_on_the_gpu_are_never_copied_to_the_host(emulated):
    rng, n_rows = np.random.default_rng(0), 60_000
    X = rng.integers(0, 9, (n_rows, 2))
    X, y, weights = map(emulated.asarray, (X, X[:, 0] % 3, rng.random(n_rows)))
    model = DecisionTreeClassifier(max_depth=2, class_weight="balanced", device="cuda")
    model.fit(X, y, weights).predict(X)
    codes, _ = ops.bin_features(X)
    ops.score_histograms(ops.class_histograms(codes, y, 3, nodes=y), "gini")
    ops.best_split(X, y, "gini")
    assert 0 < emulated.counts["bytes read back"] < n_rows / 2
