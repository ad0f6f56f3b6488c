"""`histree.ops` agrees with plain NumPy, and checks what it is given."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import naive
from cases import CRITERIA, random_case
from drawing import SEEDS, for_random
from histree import ops
from histree.data.arrays import is_on_device, to_host

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


@pytest.fixture
def placed_ops(device, place):
    """Return `ops` with array arguments put on the device, and its results brought back."""

    def fetch(result):
        if isinstance(result, tuple):
            return tuple(map(fetch, result))
        if isinstance(result, ops.Candidates):
            return ops.Candidates(*map(fetch, vars(result).values()))
        assert not hasattr(result, "shape") or is_on_device(result) == (device == "cuda")
        return to_host(result)

    def put(value):
        return place(value) if isinstance(value, np.ndarray) else value

    def call(function, *arguments, **options):
        return fetch(function(*map(put, arguments), **{k: put(v) for k, v in options.items()}))

    functions = [name for name in ops.__all__ if name.islower()]
    return SimpleNamespace(**{name: partial(call, getattr(ops, name)) for name in functions})


@for_random(seed=SEEDS, n_rows=[1, 30, 3000, 40_000], max_bins=range(2, 256))
def test_codes_count_the_edges_at_or_below(placed_ops, seed, n_rows, max_bins):
    X = random_case(seed, "squared_error", n_rows).X
    codes, edges = placed_ops.bin_features(X, max_bins=max_bins)
    np.testing.assert_array_equal(edges, ops.bin_features(X, max_bins=max_bins)[1])
    assert edges.shape == (X.shape[1], 255)
    assert np.isnan(edges[:, max_bins - 1 :]).all()
    for values, found, feature_edges in zip(X.T, codes.T, edges, strict=True):
        expected = np.searchsorted(feature_edges, values, side="right")
        np.testing.assert_array_equal(found, np.where(np.isnan(values), ops.MISSING_CODE, expected))
        known = feature_edges[~np.isnan(feature_edges)]
        assert np.all(known[1:] > known[:-1])


@for_random(seed=SEEDS)
def test_new_rows_are_binned_by_given_edges(placed_ops, seed):
    X = random_case(seed, "squared_error", 400).X
    _, edges = ops.bin_features(X[:100], max_bins=20)
    codes, same_edges = placed_ops.bin_features(X, edges=edges)
    np.testing.assert_array_equal(same_edges, edges)
    expected = (X[..., None] >= edges).sum(axis=-1)
    np.testing.assert_array_equal(codes, np.where(np.isnan(X), ops.MISSING_CODE, expected))


def test_bins_are_well_filled_and_a_heavy_value_has_its_own():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(200_000) < 0.4, 1.0, rng.lognormal(0, 3, 200_000))
    codes = ops.bin_features(x[:, None])[0][:, 0]
    assert set(x[codes == codes[x == 1][0]]) == {1}
    assert np.bincount(codes[x != 1]).max() < 0.01 * len(x)


def histograms_of(ops, case, codes, **options):
    if case.criterion == "squared_error":
        return ops.target_histograms(codes, case.y, sample_weight=case.weights, **options)
    n_classes = case.y.max() + 1
    return ops.class_histograms(codes, case.y, n_classes, sample_weight=case.weights, **options)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@for_random(seed=SEEDS, n_rows=range(1, 201), has_rows=[False, True], has_nodes=[False, True])
def test_histograms_equal_plain_sums(
    route, placed_ops, criterion, seed, n_rows, has_rows, has_nodes
):
    case, rng = random_case(seed, criterion, n_rows), np.random.default_rng(seed)
    codes = rng.choice([0, 1, 7, 255], (n_rows, 3)).astype(np.uint8)
    rows = rng.integers(0, n_rows, rng.integers(n_rows + 5)) if has_rows else np.arange(n_rows)
    nodes = rng.integers(-1, 4, n_rows) if has_nodes else np.zeros(n_rows, int)
    found = histograms_of(
        placed_ops, case, codes, rows=rows if has_rows else None, nodes=nodes if has_nodes else None
    )
    if criterion == "gini":
        terms = np.eye(case.y.max() + 1)[case.y]
    else:
        terms = case.y[:, None] ** np.arange(3)
    weights = np.ones(n_rows) if case.weights is None else case.weights
    expected = np.zeros((nodes.max() + 1, 3, 256, terms.shape[1]))
    for row in rows[nodes[rows] >= 0]:
        expected[nodes[row], np.arange(3), codes[row]] += weights[row] * terms[row]
    assert found.shape == (expected.shape if has_nodes else expected.shape[1:])
    assert np.all(np.abs(found - expected) <= 1e-12 * weights.sum() * np.abs(terms).max(axis=0))


@each_criterion
@for_random(seed=SEEDS, n_rows=range(1, 51))
def test_every_threshold_is_scored(placed_ops, criterion, seed, n_rows):
    case = random_case(seed, criterion, n_rows)
    problem = naive.Problem(*case)
    rows, weight = problem.all_rows, float(problem.weights.sum())
    found = placed_ops.score_thresholds(case.X, case.y, criterion, sample_weight=case.weights)
    has_missing = np.isnan(case.X[rows]).any(axis=0)
    for cut, *ours in zip(problem.cuts(rows), *vars(found).values(), strict=True):
        assert tuple(ours[:2]) == cut[:2]
        assert ours[2] == cut.missing_left or not has_missing[cut.feature]
        assert abs(ours[3] * weight - cut.gain) <= problem.rounding(rows, cut)

    best = placed_ops.best_split(case.X, case.y, criterion, sample_weight=case.weights)
    if len(found.gain) and not problem.is_pure(rows):
        assert best == ops.Split(*(field[found.gain.argmax()] for field in vars(found).values()))
    else:
        assert best is None


@each_criterion
@for_random(seed=SEEDS, missing_left=[False, True])
def test_every_bin_edge_is_scored(placed_ops, criterion, seed, missing_left):
    case = random_case(seed, criterion, 60, is_whole=True)
    case = case._replace(weights=np.random.default_rng(seed).uniform(0.1, 9, 60))
    codes, _ = ops.bin_features(case.X, max_bins=6)
    gains = placed_ops.score_histograms(
        histograms_of(placed_ops, case, codes), criterion, missing_go_to_left=missing_left
    )
    problem = naive.Problem(*case)
    rows = problem.all_rows
    assert gains.shape == (codes.shape[1], 255)
    for feature, code in np.ndindex(codes.shape[1], 7):
        is_left = np.where(codes[:, feature] == 255, missing_left, codes[:, feature] <= code)
        expected = np.nan
        if 0 < is_left.sum() < len(rows):
            drop = problem.loss(rows) - problem.loss(rows[is_left]) - problem.loss(rows[~is_left])
            expected = float(drop / problem.weights.sum())
        assert gains[feature, code] == pytest.approx(expected, abs=1e-10, nan_ok=True)


def test_best_split_respects_the_leaf_size():
    X, y = np.arange(6)[:, None], [1, 0, 0, 0, 0, 0]
    assert ops.best_split(X, y, "gini", min_samples_leaf=2).threshold == 1.5
    assert ops.best_split(X, y, "gini", min_samples_leaf=4) is None


CODES = np.zeros((3, 2), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.bin_features(CODES, max_bins=1), "max_bins"),
        (lambda: ops.bin_features(CODES, edges=np.zeros((2, 9))), "edges must have the shape"),
        (
            lambda: ops.bin_features(CODES, edges=np.zeros((2, 255))),
            "edges must be strictly increasing",
        ),
        (lambda: ops.class_histograms(CODES.astype(int), [0, 0, 0], 2), "matrix of uint8"),
        (lambda: ops.class_histograms(CODES, [0, 0], 2), "3 rows"),
        (lambda: ops.class_histograms(CODES, [0, 0, 2], 2), "labels must be from 0 to 1"),
        (lambda: ops.class_histograms(CODES, [0, 0, -1], 2), "labels must be from 0 to 1"),
        (lambda: ops.class_histograms(CODES, [0, 0, 0.5], 2), "labels must be a vector of int"),
        (lambda: ops.class_histograms(CODES, [0, 0, 0], 2, rows=[3]), "rows must be from 0 to 2"),
        (lambda: ops.class_histograms(CODES, [0, 0, 0], 2, rows=[True] * 3), "rows must be a"),
        (lambda: ops.target_histograms(CODES, [0, 0, 0], nodes=[0, -2, 0]), "nodes must be from"),
        (lambda: ops.target_histograms(CODES, [0, 0, 0], nodes=[0]), "3 rows"),
        (lambda: ops.target_histograms(CODES, [0, np.nan, 0]), "NaN"),
        (lambda: ops.score_histograms(np.ones((2, 255, 2)), "gini"), "must have the shape"),
        (lambda: ops.score_histograms(np.ones((256, 2)), "squared_error"), "256, 3"),
        (lambda: ops.score_histograms(-np.ones((256, 2)), "gini"), "no negative weight"),
        (lambda: ops.score_thresholds(CODES, [0, 0, 1], "mse"), "criterion='mse'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
