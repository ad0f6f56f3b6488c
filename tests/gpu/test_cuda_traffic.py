"""What crosses between the host and the GPU, as counted on the emulator."""

import sys

import numpy as np
import pytest

from emulated_cupy import EmulatedCupy
from histree import DecisionTreeClassifier, DecisionTreeRegressor, ops
from histree.backends.cuda import backend


@pytest.fixture
def emulated(monkeypatch):
    cupy = EmulatedCupy()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return cupy


@pytest.mark.parametrize(
    ("small_node_rows", "splitter", "launches", "read_backs"),
    [(1, "best", 18, 5), (1, "random", 10, 4), (256, "best", 1, 1)],
)
def test_a_depth_costs_the_same_for_any_number_of_nodes(
    emulated, monkeypatch, small_node_rows, splitter, launches, read_backs
):
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", small_node_rows)
    bits = np.arange(256)[:, None] >> np.arange(8) & 1  # each depth doubles the nodes
    totals = []
    for depth in range(1, 8):
        emulated.counts.clear()
        model = DecisionTreeRegressor(max_depth=depth, splitter=splitter, device="cuda")
        assert model.fit(bits, np.arange(256)).get_n_leaves() == 2**depth
        totals.append([emulated.counts["launches"], emulated.counts["read-backs"]])
    assert np.diff(totals, axis=0).tolist() == [[launches, read_backs]] * 6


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
