"""Numbers that have broken other tree learners."""

import numpy as np
import pytest
from sklearn.base import clone

import naive
from cases import CRITERIA, assert_same_tree, estimator, random_case
from histree import DecisionTreeClassifier, DecisionTreeRegressor

B = np.array([0, 0, 1, 1])
each_criterion = pytest.mark.parametrize("criterion", CRITERIA)
pytestmark = pytest.mark.usefixtures("route")


def column(values, dtype=None):
    return np.array(values, dtype)[:, None]


@each_criterion
@pytest.mark.parametrize(
    ("values", "threshold"),
    [
        (1_700_000_000 + np.arange(4), 1_700_000_001.5),
        (1_700_000_000.0 + np.arange(4), 1_700_000_001.5),
        (np.arange(4) * 1e-9, 1e-9 / 2 + 2e-9 / 2),
        ([1.0, 1.0, np.nextafter(1.0, 2), np.nextafter(1.0, 2)], 1.0),
        ([np.nextafter(1.0, 0), np.nextafter(1.0, 0), 1.0, 1.0], np.nextafter(1.0, 0)),
        ([1e308, 1e308, 1.7e308, 1.7e308], 1.35e308),
        ([0.0, -0.0, 5e-324, 5e-324], 0.0),
        (np.array([0, 0, 1e-45, 1e-45], np.float32), 2.0**-150),
        (2**53 + np.array([0, 0, 2, 2]), 2.0**53),
        ([5, 5, np.nan, np.nan], np.inf),
        ([np.inf, np.inf, np.nan, np.nan], np.inf),
        ([-np.inf, -np.inf, np.inf, np.inf], -np.inf),
    ],
)
def test_extreme_values_are_told_apart(criterion, values, threshold):
    model = estimator(criterion).fit(column(values), B)
    assert model.tree_.threshold.tolist() == [threshold, -2, -2]
    assert model.predict(column(values)).tolist() == B.tolist()


def test_infinity_is_an_ordinary_value():
    X, y = column([-np.inf, 1, 2, np.inf]), [0, 1, 1, 2]
    model = DecisionTreeClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.tree_.threshold[model.tree_.feature >= 0].tolist() == [-np.inf, 2]


def test_a_rare_tail_is_cut_exactly(route):
    x = np.arange(100_000 if route == "subtrees" else 100)
    tree = DecisionTreeClassifier().fit(column(x), x >= len(x) - 20).tree_
    assert tree.threshold.tolist() == [len(x) - 20.5, -2, -2]


def test_targets_with_a_large_offset():
    y = 1e8 + np.array([0, 0, 0, 0, 0, 1, 1, 1])
    tree = DecisionTreeRegressor().fit(column(range(8)), y).tree_
    assert tree.threshold.tolist() == [4.5, -2, -2]
    assert tree.impurity.tolist() == [15 / 64, 0, 0]


@pytest.mark.parametrize("scale", [1e-9, 1e-140, 1e150])
def test_targets_of_any_scale(scale):
    tree = DecisionTreeRegressor().fit(column(range(4)), B * scale).tree_
    assert tree.threshold.tolist() == [1.5, -2, -2]
    assert tree.value[1:].ravel().tolist() == [0, scale]


def test_one_huge_target_does_not_flatten_the_rest():
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 3)), rng.normal(size=300)
    rest = DecisionTreeRegressor().fit(X, y).tree_
    tree = DecisionTreeRegressor().fit([*X, [2, 2, 2]], [*y, 1e18]).tree_
    for name in "feature", "threshold", "value", "impurity":
        np.testing.assert_array_equal(getattr(tree, name)[1:-1], getattr(rest, name))


@each_criterion
def test_one_huge_weight_does_not_flatten_the_rest(criterion):
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((60, 2)), rng.integers(0, 3, 60), rng.random(60)
    rest = estimator(criterion).fit(X, y, weights).tree_
    tree = estimator(criterion).fit([*X, [2, 2]], [*y, 9], [*weights, 1e200]).tree_
    np.testing.assert_array_equal(tree.threshold[1:-1], rest.threshold)


@pytest.mark.parametrize("decades", [4, 8])
def test_light_rows_with_large_targets(decades):
    X, y = column(range(100)), np.logspace(0, decades, 100)
    tree = DecisionTreeRegressor(max_depth=1).fit(X, y, y**-2).tree_
    naive.check_statistics(tree, naive.Problem(X, y, y**-2, "squared_error"))
    assert tree.threshold[0] == 49.5


def test_a_leaf_may_weigh_exactly_the_limit():
    for weights in np.random.default_rng(0).integers(1, 30, (20, 2)) / 10:
        model = DecisionTreeClassifier(min_weight_fraction_leaf=0.5)
        assert model.fit(column(range(4)), B, np.tile(weights, 2)).get_n_leaves() == 2


@each_criterion
@pytest.mark.parametrize("weight", [1e-12, 0.1, 1e300, 5e-324])
def test_equal_weights_give_the_unweighted_tree(criterion, weight):
    case = random_case(1, criterion, 200)._replace(weights=None)
    weighted, plain = case._replace(weights=np.full(200, weight)).fit(), case.fit()
    assert_same_tree(weighted, plain, ignore=["weighted_n_node_samples"])
    np.testing.assert_array_equal(weighted.weighted_n_node_samples, plain.n_node_samples * weight)


@each_criterion
def test_a_row_of_zero_weight_is_absent(criterion):
    model = estimator(criterion).fit(column([0, 1, 10]), [0, 1, 1], [1, 0, 1])
    assert model.tree_.threshold[0] == 5
    assert_same_tree(model.tree_, clone(model).fit(column([0, 10]), [0, 1]).tree_)


@each_criterion
def test_nodes_describe_their_rows_when_values_are_missing(criterion):
    case = random_case(5, criterion, 300)
    case.X[np.random.default_rng(0).random(case.X.shape) < 0.3] = np.nan
    model = estimator(criterion).fit(*case[:3])
    tree, problem = model.tree_, naive.Problem(*case)
    naive.check_statistics(tree, problem)
    losses = {node: problem.loss(rows) for node, rows in naive.rows_by_node(tree, problem).items()}
    gains = np.zeros(case.X.shape[1])
    for node in np.flatnonzero(tree.feature >= 0):
        gains[tree.feature[node]] += (
            losses[node] - losses[node + 1] - losses[tree.children_right[node]]
        )
    np.testing.assert_allclose(model.feature_importances_, gains / gains.sum(), atol=1e-10)


@each_criterion
def test_features_that_matter_only_together(criterion):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert estimator(criterion).fit(X, y).predict(X).tolist() == y


@each_criterion
@pytest.mark.parametrize(("weights", "expected"), [([5, 1, 1], 0), ([1, 1, 1], 1), ([2, 1, 1], 1)])
def test_a_first_missing_value_follows_the_heavier_child(criterion, weights, expected):
    model = estimator(criterion).fit(column([0, 1, 2]), [0, 1, 1], weights)
    assert model.predict([[np.nan]]) == expected


@each_criterion
def test_the_first_of_two_equal_columns_wins(criterion, device):
    # The emulator is slow, and a GPU's search does not depend on n_jobs.
    n_rows, thread_counts = (300, [1, 3]) if device == "cpu" else (120, [1])
    case = random_case(2, criterion, n_rows)
    doubled, expected = case._replace(X=np.tile(case.X, 2)), case.fit()
    for n_jobs in thread_counts:
        assert_same_tree(doubled.fit(n_jobs=n_jobs), expected, ignore=["n_features"])
