"""Every split is the one that an exhaustive search finds."""

import numpy as np
import pytest
from sklearn import tree as sklearn_tree

import naive
from cases import CRITERIA, estimator, random_case
from drawing import SEEDS, for_random
from histree.growing import grower
from saved.round_trips import assert_survives

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


@each_criterion
@for_random(
    seed=SEEDS,
    n_rows=range(2, 49),
    is_whole=[False, True],
    max_bins=[2, 3, 8, 255],
    max_depth=[None, 3],
    min_split_rows=[2, 2, 9],
    min_rows=[1, 1, 2, 5],
    min_weight_share=[0.0, 0.0, 0.0317, 0.25],
)
def test_every_split_is_the_best(
    route,
    criterion,
    seed,
    n_rows,
    is_whole,
    max_bins,
    max_depth,
    min_split_rows,
    min_rows,
    min_weight_share,
):
    case = random_case(seed, criterion, n_rows, is_whole=is_whole)
    model = case.fit_model(
        max_bins=max_bins,
        max_depth=max_depth,
        min_samples_split=min_split_rows,
        min_samples_leaf=min_rows,
        min_weight_fraction_leaf=min_weight_share,
    )
    problem = naive.Problem(*case, min_rows, min_weight_share)
    naive.check_statistics(model.tree_, problem)
    naive.check_splits(model.tree_, problem, max_depth, min_split_rows, ties_are_exact=is_whole)
    assert_survives(model)


@each_criterion
@pytest.mark.parametrize("seed", range(3))
def test_large_nodes_split_best(criterion, seed):
    case = random_case(seed, criterion, 4500)
    case = case._replace(X=case.X[:, :2])
    tree, problem = case.fit(max_depth=2), naive.Problem(*case)
    naive.check_statistics(tree, problem)
    naive.check_splits(tree, problem, max_depth=2)


def test_the_twin_notices_a_split_that_is_not_the_best():
    rng = np.random.default_rng(0)
    X, y = rng.random((60, 2)), rng.random(60)
    tree = estimator("squared_error", splitter="hist", max_bins=3).fit(X, y).tree_
    with pytest.raises(AssertionError):
        naive.check_splits(tree, naive.Problem(X, y, criterion="squared_error"))


@each_criterion
@for_random(seed=SEEDS, n_leaves=range(2, 41), is_whole=[False, True])
def test_max_leaf_nodes_grows_best_first(route, criterion, seed, n_leaves, is_whole):
    case = random_case(seed, criterion, 100, is_whole=is_whole)
    if case.weights is None:  # a root weight of 2**k leaves the gains' ties as they are
        case = case.take(np.arange(64))
    full, tree = case.fit(), case.fit(max_leaf_nodes=n_leaves)
    nodes = naive.best_first_nodes(full, n_leaves)
    assert tree.n_leaves == min(n_leaves, full.n_leaves)
    np.testing.assert_array_equal(tree.n_node_samples, full.n_node_samples[nodes])
    np.testing.assert_array_equal(tree.value, full.value[nodes])
    is_split = tree.feature >= 0
    np.testing.assert_array_equal(tree.threshold[is_split], full.threshold[nodes][is_split])


@pytest.mark.parametrize("n_leaves", [8, 31, 200])
def test_best_first_growth_searches_few_nodes_that_it_drops(n_leaves, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 8))
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    n_grown = []
    first_splits = grower.first_splits

    def spy(tree, n_leaves):
        n_grown.append(np.count_nonzero(tree.feature >= 0))
        return first_splits(tree, n_leaves)

    monkeypatch.setattr(grower, "first_splits", spy)
    tree = estimator("squared_error", max_leaf_nodes=n_leaves, device="cpu").fit(X, y).tree_
    assert tree.n_leaves == n_leaves
    assert n_grown[0] <= 1.25 * tree.node_count  # any best-first growth searches each of its nodes


@each_criterion
@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.02},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.03},
        {"max_leaf_nodes": 17},
        {"min_impurity_decrease": 0.002, "min_samples_leaf": 10},  # tiny nodes would tie
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_agrees_with_scikit_learn(criterion, parameters):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(6000, 5)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    y = y if criterion == "squared_error" else np.digitize(y, [-1, 1])
    weights = rng.uniform(0.5, 2, len(X))
    ours = estimator(criterion, **parameters)
    theirs = getattr(sklearn_tree, type(ours).__name__)(criterion=criterion, **parameters)
    for model in ours, theirs:
        model.fit(X, y, sample_weight=weights)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    method = "predict" if criterion == "squared_error" else "predict_proba"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-10)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-10)
