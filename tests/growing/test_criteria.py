"""The Poisson deviance and the absolute error."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import tree as sklearn_tree
from sklearn.metrics import mean_absolute_error, mean_poisson_deviance

import naive
from cases import assert_same_tree, estimator, random_case, random_frame
from drawing import SEEDS, for_random
from histree import DecisionTreeRegressor, RandomForestRegressor
from histree.pruning import CostComplexity, ReducedError
from peers import need_scikit_learn
from saved.round_trips import assert_survives

each_criterion = pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
LIMITS = {
    "seed": SEEDS,
    "n_rows": range(2, 49),
    "is_whole": [False, True],
    "max_bins": [2, 3, 8, 255],
    "min_rows": [1, 1, 2, 5],
    "min_weight_share": [0.0, 0.0, 0.0317],
}


def check_every_split(criterion, seed, n_rows, is_whole, max_bins, min_rows, min_weight_share):
    case = random_case(seed, criterion, n_rows, is_whole=is_whole)
    model = case.fit_model(
        max_bins=max_bins, min_samples_leaf=min_rows, min_weight_fraction_leaf=min_weight_share
    )
    problem = naive.Problem(*case, min_rows, min_weight_share)
    naive.check_statistics(model.tree_, problem)
    naive.check_splits(model.tree_, problem, ties_are_exact=is_whole and criterion != "poisson")
    assert_survives(model)


@for_random(**LIMITS)
def test_every_poisson_split_is_the_best(
    route, seed, n_rows, is_whole, max_bins, min_rows, min_weight_share
):
    check_every_split("poisson", seed, n_rows, is_whole, max_bins, min_rows, min_weight_share)


@for_random(**LIMITS)
def test_every_median_split_is_the_best(
    seed, n_rows, is_whole, max_bins, min_rows, min_weight_share
):
    check_every_split(
        "absolute_error", seed, n_rows, is_whole, max_bins, min_rows, min_weight_share
    )


def claims(n_rows, seed=0):
    """Return features, rates of claims, and the exposures."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    exposure = rng.uniform(0.05, 1, n_rows)
    return X, rng.poisson(exposure * np.exp(X[:, 0] - X[:, 1] ** 2 / 4)) / exposure, exposure


@each_criterion
@pytest.mark.parametrize("weigh", [np.copy, lambda w: np.exp(12 * w)], ids=["even", "uneven"])
def test_agrees_with_scikit_learn(criterion, weigh):
    if criterion == "absolute_error":
        need_scikit_learn("1.9", "the best split by weighted medians may be missed")
    X, y, exposure = claims(12_000)
    y += (criterion == "absolute_error") * np.random.default_rng(0).random(len(y))  # so, no ties
    ours = estimator(criterion, max_depth=5, min_samples_leaf=40)
    theirs = sklearn_tree.DecisionTreeRegressor(
        criterion=criterion, max_depth=5, min_samples_leaf=40
    )
    for model in ours, theirs:
        model.fit(X, y, weigh(exposure))
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-9)
    assert_allclose(ours.tree_.impurity, theirs.tree_.impurity, rtol=1e-7)
    assert_allclose(ours.to_sklearn().predict(X), ours.predict(X))
    assert ours.to_sklearn().criterion == criterion


def test_a_second_count_of_noise_finds_the_same_rates(monkeypatch):
    X, y, exposure = claims(150_000)
    y = np.random.default_rng(0).permutation(y)
    counted = estimator("poisson", max_depth=3).fit(X, y, exposure).tree_
    monkeypatch.setattr("histree.backends.cpu.backend.SMALL_NODE_ROWS", len(X))
    assert_same_tree(counted, estimator("poisson", max_depth=3).fit(X, y, exposure).tree_)


@pytest.mark.parametrize(
    "options",
    [{}, {"splitter": "random"}, {"missing": "surrogate"}, {"missing": "fractional"}],
    ids=str,
)
@for_random(30, seed=SEEDS, split=["subset", "one_vs_rest"], shrink=[None, 1.0])
def test_no_rate_is_zero(device, options, seed, split, shrink):
    X, y, weights = random_frame(seed, "poisson", 400)
    model = estimator(
        "poisson", categorical_split=split, poisson_shrink=shrink, max_depth=6, **options
    )
    assert model.fit(X, y, weights).tree_.value.min() > 0


@pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
@for_random(seed=SEEDS, n_categories=range(2, 8), split=["subset", "one_vs_rest"])
def test_categories_are_parted_best(criterion, seed, n_categories, split):
    rng = np.random.default_rng(seed)
    codes, weights = rng.integers(-1, n_categories, 60), rng.integers(1, 4, 60)
    y = rng.exponential(rng.uniform(1, 5, n_categories + 1)[codes])
    X = pd.DataFrame({"c": pd.Categorical.from_codes(codes, range(n_categories))})
    model = estimator(criterion, max_depth=1, categorical_split=split, pool_rare_levels=False)
    problem, present = naive.Problem(codes[:, None], y, weights, criterion), np.unique(codes)

    def loss(is_left):
        return float(sum(problem.loss(np.flatnonzero(side)) for side in (is_left, ~is_left)))

    subsets = [s for size in range(1, len(present)) for s in combinations(present, size)]
    if split == "one_vs_rest":
        subsets = [s for s in subsets if len(set(s) - {-1}) == 1]
    least = min(loss(np.isin(codes, subset)) for subset in subsets)
    assert loss(model.fit(X, y, weights).apply(X) == 1) == pytest.approx(least)


def test_many_categories_are_cut_by_their_medians_and_charged():
    rng = np.random.default_rng(0)
    town, x = rng.integers(0, 30, 3000), rng.random(3000)
    X = pd.DataFrame(
        {"id": rng.integers(0, 1000, 3000).astype(str), "town": town.astype(str), "x": x}
    )
    X[["id", "town"]] = "c" + X[["id", "town"]]
    y = 3.0 * (town % 2) + (x > 0.5) + rng.laplace(size=3000)
    model = estimator("absolute_error", max_depth=2).fit(X, y)
    assert model.tree_.feature[[0, 1, 4]].tolist() == [1, 2, 2]
    assert len(set(zip(model.apply(X) > 3, town % 2, strict=True))) == 2


@pytest.mark.parametrize("splitter", ["hist", "random"])
@for_random(20, seed=SEEDS)
def test_other_splitters_take_medians(splitter, seed):
    case = random_case(seed, "absolute_error", 80)
    tree = case.fit(splitter=splitter, max_bins=4, random_state=0)
    naive.check_statistics(tree, naive.Problem(*case))


@pytest.mark.parametrize(
    ("criterion", "metric", "share"),
    [("poisson", mean_poisson_deviance, 0.5), ("absolute_error", mean_absolute_error, 1)],
)
def test_pruning_goes_by_the_criterion(criterion, metric, share):
    (X, y, exposure), held_out = claims(1500), claims(1000, seed=1)
    grown = estimator(criterion, min_samples_leaf=10).fit(X, y, exposure)

    def loss(model):
        return share * metric(held_out[1], model.predict(held_out[0]), sample_weight=held_out[2])

    pruned = grown.prune(CostComplexity(), *held_out)
    table = pruned.pruning_table_
    assert 1 < pruned.get_n_leaves() < grown.get_n_leaves()
    assert_allclose(table.loss[[0, -1]], [loss(grown), loss(grown.prune(CostComplexity(alpha=9)))])
    assert table.loss.min() == pytest.approx(loss(pruned))
    assert loss(grown.prune(ReducedError(), *held_out)) <= loss(pruned)
    by_folds = estimator(criterion, min_samples_leaf=10, pruning="cost_complexity").fit(
        X, y, exposure
    )
    assert_same_tree(grown.prune("cost_complexity", X, y, exposure).tree_, by_folds.tree_)


@each_criterion
def test_forests_take_the_criterion(criterion):
    X, y, _ = claims(600)
    forests = [
        RandomForestRegressor(7, criterion=criterion, n_jobs=n_jobs, random_state=0).fit(X, y)
        for n_jobs in (1, 2)
    ]
    np.testing.assert_array_equal(*(forest.predict(X) for forest in forests))
    assert forests[0][0].criterion == criterion
    assert (forests[0].predict(X).min() > 0) == (criterion == "poisson")


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"criterion": "poisson"}, [1, -0.5, 2], "negative value -0.5"),
        ({"criterion": "poisson"}, [0, 0, 0], "at least one positive value"),
        ({"criterion": "poisson"}, [[1, 0], [2, 0], [0, 0]], "positive value in each output"),
        ({"criterion": "poisson", "poisson_shrink": 0}, [1, 0, 2], "poisson_shrink must be"),
        ({"poisson_shrink": 1}, [1, 0, 2], "needs criterion='poisson'"),
        (
            {"criterion": "absolute_error", "missing": "surrogate"},
            [1, 0, 2],
            "needs missing='learn'",
        ),
        (
            {"criterion": "absolute_error", "device": "cuda"},
            [1, 0, 2],
            "not supported for criterion=",
        ),
    ],
)
def test_refusals(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(**parameters).fit([[0], [1], [2]], y)


def test_a_poisson_tree_is_not_judged_on_negative_counts():
    model = estimator("poisson", pruning="reduced_error")
    with pytest.raises(ValueError, match="negative"):
        model.fit([[0], [1]], [1, 2], X_val=[[0]], y_val=[-1])


def test_medians_of_rows_on_a_gpu_come_from_the_cpu(cupy):
    X, y, _ = claims(100)
    model = estimator("absolute_error").fit(cupy.asarray(X), cupy.asarray(y))
    assert model.device_ == "cpu"
    assert_same_tree(model.tree_, estimator("absolute_error").fit(X, y).tree_)


@pytest.mark.parametrize("is_even", [False, True])
def test_a_forests_shrinking_ignores_the_unit_of_exposure(device, is_even):
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    years = np.ones(300) if is_even else rng.uniform(0.1, 1, 300)
    claims = rng.poisson(years * X[:, 0])
    options = {"criterion": "poisson", "poisson_shrink": 0.3, "max_depth": 1, "random_state": 0}
    by_year, by_day = (
        RandomForestRegressor(3, **options).fit(X, claims / time, time).predict(X)
        for time in (years, years * 365)
    )
    np.testing.assert_allclose(by_day * 365, by_year)


def test_events_that_weigh_nothing_are_none():
    with pytest.raises(ValueError, match="rows whose weight is not 0"):
        estimator("poisson").fit([[0], [1]], [0, 3], [1, 0])
