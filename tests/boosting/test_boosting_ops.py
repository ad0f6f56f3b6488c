"""The functions of `ops` for boosting, against plain NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from boosted import booster, rows_for
from drawing import SEEDS, for_random
from histree import ops
from histree.data.arrays import to_host


@for_random(25, seed=SEEDS, n_rows=[1, 300, 5000], n_features=[1, 3, 18], n_nodes=[1, 5])
def test_histograms_scores_and_children(place, seed, n_rows, n_features, n_nodes):
    rng = np.random.default_rng(seed)
    codes = rng.choice(np.array([0, 1, 7, 254, 255], np.uint8), (n_rows, n_features))
    gradients, hessians = rng.integers(-99, 99, n_rows) / 8, rng.integers(0, 9, n_rows) / 4
    nodes = rng.integers(-1, n_nodes, n_rows)
    nodes[0] = n_nodes - 1
    found = ops.gradient_histograms(*map(place, (codes, gradients, hessians)), nodes=place(nodes))
    expected = np.zeros((n_nodes + 1, n_features, 256, 3))
    amounts = np.column_stack([gradients, hessians, np.ones(n_rows)])[:, None]
    np.add.at(expected, (nodes[:, None], np.arange(n_features), codes), amounts)
    np.testing.assert_array_equal(to_host(found), expected[:-1], strict=True)

    goes_left = rng.random(n_nodes) < 0.5
    features, last_bins = rng.integers(-1, n_features, n_nodes), rng.choice([0, 3, 254], n_nodes)
    children = ops.partition_rows(
        place(codes), nodes, features, last_bins, missing_go_to_left=goes_left
    )
    own = codes[np.arange(n_rows), features[nodes]]
    is_right = np.where(own == 255, ~goes_left[nodes], own > last_bins[nodes]) & (
        features[nodes] >= 0
    )
    np.testing.assert_array_equal(to_host(children), np.where(nodes < 0, -1, 2 * nodes + is_right))

    for node in np.flatnonzero(features >= 0):
        limits = {"l2_regularization": 2.0, "min_samples_leaf": 20, "min_hessian_leaf": 25.0}
        gains = to_host(ops.score_gradients(found, missing_go_to_left=goes_left[node], **limits))
        sides = [amounts[(nodes == node) & side, 0].sum(axis=0) for side in (~is_right, is_right)]
        worth = [g**2 / (h + 2) for g, h, _ in [*sides, sum(sides)]]
        is_allowed = all(h >= 25 and n >= 20 for _, h, n in sides)
        gain = worth[0] + worth[1] - worth[2] if is_allowed else np.nan
        assert gains[node, features[node], last_bins[node]] == pytest.approx(
            gain, nan_ok=True, abs=1e-9
        )


def test_many_blocks_on_any_threads_give_the_same_sums():
    rng = np.random.default_rng(0)
    codes, gradients = (
        rng.integers(256, size=(200_000, 3), dtype=np.uint8),
        rng.normal(size=200_000),
    )
    one, three = (ops.gradient_histograms(codes, gradients, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(one[2, :, 0], np.bincount(codes[:, 2], gradients), atol=2e-4)


def test_the_example_is_the_estimator_but_for_its_baseline():
    X, y, _ = rows_for("two", 2000, n_values=50)
    rows = np.concatenate([np.flatnonzero(y)[:500], np.flatnonzero(~y)[:500]])  # so that it is 0
    X, y = np.nan_to_num(X[rows]), y[rows]
    boost = runpy.run_path(str(Path(__file__).parents[2] / "examples/booster_from_ops.py"))["boost"]
    model = booster("two", max_depth=3, l2_regularization=1.0).fit(X, y)
    np.testing.assert_allclose(
        boost(X, y, n_rounds=4, depth=3), model.decision_function(X), atol=1e-5
    )


CODES = np.zeros((2, 1), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.gradient_histograms(CODES, [1.0]), "gradients has the shape"),
        (lambda: ops.gradient_histograms(CODES, [1, np.nan]), "gradients must be finite"),
        (lambda: ops.gradient_histograms(CODES, [1, 1], [1, -1]), "must not be negative"),
        (lambda: ops.gradient_histograms(CODES, ["a", "b"]), "must be numbers"),
        (lambda: ops.gradient_histograms(CODES, [1, 1], nodes=[0, -2]), "nodes must be from"),
        (lambda: ops.score_gradients(np.zeros((256, 2))), "must have the shape"),
        (lambda: ops.partition_rows(CODES, [0, 1], [0], [0]), "nodes must be from -1 to 0"),
        (lambda: ops.partition_rows(CODES, [0, 0], [1], [0]), "features must be from"),
        (lambda: ops.partition_rows(CODES, [0, 0], [0], [0, 0]), "last_bins must have that length"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
