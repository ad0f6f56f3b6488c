"""Counting a node again in finer bins changes no tree, and spares noise most of its sorting."""

import numpy as np
import pytest

import naive
from cases import CRITERIA, Case, assert_same_tree, random_case
from drawing import SEEDS, for_random
from histree import RandomForestClassifier, RandomForestRegressor
from histree.backends.cpu import backend, search, second_count

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


@pytest.fixture
def signs(monkeypatch):
    """List how each node is counted again: 1 from its own rows, and -1 by subtraction."""
    found = []
    run = second_count.SecondCount._run

    def spy(self, plans, *rest):
        found.extend(plan.sign for plan in plans)
        return run(self, plans, *rest)

    monkeypatch.setattr(second_count.SecondCount, "_run", spy)
    return found


def noise(criterion, n_rows, is_weighted=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    X[:, 1] = rng.standard_cauchy(n_rows)
    X[rng.random(n_rows) < 0.1, 2] = np.nan
    X[:, 3] = X[:, 3].round(3)
    y = rng.normal(size=n_rows)
    weights = rng.random(n_rows) if is_weighted else None
    return Case(X, y if criterion == "squared_error" else y > 0, weights, criterion)


@each_criterion
def test_every_split_is_the_best_when_all_nodes_are_counted_again(criterion, signs, monkeypatch):
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", 1)
    monkeypatch.setattr(backend, "CACHED_NODE_ROWS", 1)
    monkeypatch.setattr(second_count, "SORTED_VALUE_COST", 1e12)
    monkeypatch.setattr(second_count, "_KEPT_BYTES", 1e9)
    monkeypatch.setattr(second_count, "_RUN_VALUES", 3)

    @for_random(
        seed=SEEDS, n_rows=range(20, 70), is_whole=[False, True], max_bins=[2, 5], min_rows=[1, 3]
    )
    def check(seed, n_rows, is_whole, max_bins, min_rows):
        case = random_case(seed, criterion, n_rows, is_whole=is_whole)
        tree = case.fit(max_bins=max_bins, min_samples_leaf=min_rows, max_depth=5, device="cpu")
        naive.check_splits(tree, naive.Problem(*case, min_rows), 5, ties_are_exact=is_whole)

    check()
    assert set(signs) == {1, -1}


@each_criterion
@pytest.mark.parametrize("is_weighted", [False, True])
def test_large_noise_gets_the_tree_of_a_full_sort(criterion, is_weighted, signs, monkeypatch):
    case = noise(criterion, 200_000, is_weighted)
    tree = case.fit(max_depth=5, device="cpu")
    assert signs
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", len(case.y))
    assert_same_tree(tree, case.fit(max_depth=5, device="cpu"))


@each_criterion
def test_so_does_a_forest_whose_threads_count_alone(criterion, monkeypatch):
    X, y, _, _ = noise(criterion, 200_000)
    kind = RandomForestRegressor if criterion == "squared_error" else RandomForestClassifier
    forest = kind(2, criterion=criterion, max_depth=4, max_features=1, random_state=0, device="cpu")
    trees = [member.tree_ for member in forest.fit(X, y)]
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", len(y))
    for tree, member in zip(trees, forest.fit(X, y), strict=True):
        assert_same_tree(tree, member.tree_)


@each_criterion
def test_noise_leaves_few_values_to_the_usual_bins(criterion, monkeypatch):
    n_sorted = []
    refine = search._refine

    def spy(contenders, is_open, n_values, *rest):
        n_sorted[-1] += n_values.sum()
        return refine(contenders, is_open, n_values, *rest)

    monkeypatch.setattr(search, "_refine", spy)
    for cost in second_count.SORTED_VALUE_COST, 0.0:  # at no cost, sorting is always chosen
        monkeypatch.setattr(second_count, "SORTED_VALUE_COST", cost)
        n_sorted.append(0)
        noise(criterion, 400_000).fit(max_depth=4, device="cpu")
    assert n_sorted[0] < n_sorted[1] / 4
