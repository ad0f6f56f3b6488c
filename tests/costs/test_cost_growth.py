"""Costs and priors weigh the search and the leaves, but neither surrogates nor probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

import c50
import naive_costs as naive
from cases import assert_same_tree
from histree import (
    AdaBoostClassifier,
    C45Classifier,
    DecisionTreeClassifier,
    RuleSetClassifier,
    export_text,
)
from naive_costs import random_rows
from oracles import needs_oracles


def assert_same_splits(tree, other):
    assert_array_equal(tree.feature, other.feature)
    assert_array_equal(tree.threshold, other.threshold)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_has_altered_priors_and_the_nodes_the_true_ones(seed):
    X, y, weights, costs, priors = random_rows(seed)
    options = {"min_samples_leaf": 12, "criterion": ("gini", "entropy")[seed % 2]}
    model = DecisionTreeClassifier(cost_matrix=costs, class_prior=priors, **options)
    tree = model.fit(X, y, weights).tree_
    by_prior = naive.prior_weights(y, weights, priors)
    searched = DecisionTreeClassifier(**options).fit(
        X, y, naive.altered_weights(y, by_prior, costs)
    )
    assert_same_splits(tree, searched.tree_)
    assert_allclose(model.feature_importances_, searched.feature_importances_)

    by_class = naive.class_weights(model, X, y, by_prior)
    assert_allclose(tree.weighted_n_node_samples, by_class.sum(axis=1))
    reached = by_class[model.apply(X)]
    assert_allclose(model.predict_proba(X), reached / reached.sum(axis=1, keepdims=True))
    assert_array_equal(model.predict(X), (reached @ costs).round(9).argmin(axis=1))


@pytest.mark.parametrize("costs", [[[0, 0.1], [0.7, 0]], [[0, 1e-6], [1e6, 0]]], ids=str)
def test_without_weights_the_nodes_hold_whole_counts(costs):
    X, y, *_ = random_rows(0, n_classes=2)
    model = DecisionTreeClassifier(cost_matrix=costs, max_depth=3).fit(X, y)
    assert_array_equal(model.tree_.weighted_n_node_samples, model.tree_.n_node_samples)
    assert "weight" not in export_text(model)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, C45Classifier])
def test_equal_costs_change_nothing_and_nor_does_their_unit(kind):
    X, y, _, costs, _ = random_rows(1, n_classes=3)
    plain = kind().fit(X, y)
    equal = kind(cost_matrix=0.3 * (1 - np.eye(3))).fit(X, y)
    assert_same_splits(equal.tree_, plain.tree_)
    assert_array_equal(equal.predict(X), plain.predict(X))
    small, large = (kind(cost_matrix=costs * unit).fit(X, y) for unit in (2.0**-40, 2.0**40))
    assert_same_tree(small.tree_, large.tree_, ignore=["_costs"])


def test_a_tie_goes_to_the_first_class():
    for n_rows in range(3, 40):
        y = np.arange(n_rows) % 3 == 0
        for options in (
            {"class_prior": [0.5, 0.5]},
            {"cost_matrix": [[0, y.sum()], [(~y).sum(), 0]]},
        ):
            model = DecisionTreeClassifier(**options).fit(np.zeros((n_rows, 1)), y)
            assert not model.predict([[0]])[0]


def test_class_weight_acts_as_sample_weight_does():
    X, y, _, costs, priors = random_rows(2, n_classes=3)
    options = {"cost_matrix": costs, "class_prior": priors, "missing": "surrogate", "max_depth": 4}
    by_class = DecisionTreeClassifier(class_weight={0: 0, 1: 3}, **options).fit(X, y)
    by_row = DecisionTreeClassifier(**options).fit(X, y, np.array([0, 3, 1])[y])
    assert_same_tree(by_class.tree_, by_row.tree_)
    assert_allclose(by_class.tree_.value[0, 0], [0, *priors[1:] / priors[1:].sum()])


def test_surrogates_count_the_rows_own_weights(route, place):
    X, y, _, costs, priors = random_rows(3, n_classes=3)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    options = {"cost_matrix": costs, "class_prior": priors, "missing": "surrogate"}
    model = DecisionTreeClassifier(max_depth=2, **options).fit(place(X), place(y), place(weights))
    tree = model.tree_
    reaches = model.decision_path(X).toarray() * weights[:, None]
    assert len(tree._tests)
    for node in np.flatnonzero(tree.feature >= 0):
        split, *surrogates = tree.tests(node)
        known = reaches[:, node] * ~np.isnan(X[:, split.feature])
        goes_right = X[:, split.feature] > split.threshold
        assert tree.missing_branch[node] == (known[goes_right].sum() > known.sum() / 2)
        for test in surrogates:
            values = X[:, test.feature]
            agrees = ~np.isnan(values) & ((values > test.threshold) ^ test.low_branch == goes_right)
            assert test.agreement == known[agrees].sum() / known.sum()


def test_an_unseen_gap_takes_the_larger_side_and_not_the_dearer():
    model = DecisionTreeClassifier(cost_matrix=[[0, 1], [9, 0]]).fit([[0], [0], [1]], [0, 0, 1])
    assert model.predict([[np.nan]]) == [0]


def test_sparse_rows_give_the_same_tree():
    X, y, weights, costs, priors = random_rows(4)
    X = np.where(X > 0, X, 0)
    model = DecisionTreeClassifier(cost_matrix=costs, class_prior=priors, max_depth=4)
    dense = model.fit(X, y, weights).tree_
    assert_same_tree(model.fit(csr_matrix(X), y, weights).tree_, dense)


def test_probabilities_stay_monotonic():
    X, y, *_ = random_rows(5, n_classes=2)
    options = {"cost_matrix": [[0, 1], [6, 0]], "monotonic_cst": {0: 1}, "min_samples_leaf": 3}
    model = DecisionTreeClassifier(**options).fit(X, y)
    shares = [model.predict_proba(np.c_[np.full(len(X), x), X[:, 1:]]) for x in np.r_[-3:3:0.1]]
    rises = np.diff(shares, axis=0)[:, :, 1]
    assert rises.min() >= 0 < rises.max()
    assert_array_equal(model.tree_.weighted_n_node_samples, model.tree_.n_node_samples)


@pytest.mark.parametrize("seed", range(4))
def test_c45_with_two_classes_is_grown_and_pruned_by_altered_weights(device, seed):
    X, y, _, costs, _ = random_rows(seed, n_classes=2)
    model = C45Classifier(cost_matrix=costs).fit(X, y)
    weighted = C45Classifier().fit(X, y, naive.altered_weights(y, np.ones(len(y)), costs))
    assert_same_splits(model.tree_, weighted.tree_)
    assert_allclose(model.tree_.value[0, 0], np.bincount(y) / len(y))


@pytest.mark.parametrize("kind", [C45Classifier, RuleSetClassifier])
def test_single_rows_of_a_rare_and_costly_class_are_not_memorised(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(42_000, 5))
    risks = 2 * X[:, 0] + 1.5 * X[:, 1] + rng.logistic(size=len(X))
    y = (risks > np.quantile(risks, 0.99)).astype(int)
    costs = np.array([[0, 1], [100, 0]])  # either constant prediction then costs about 1
    predicted = kind(cost_matrix=costs).fit(X[:2000], y[:2000]).predict(X[2000:])
    assert costs[y[2000:], predicted].mean() < 0.5


@needs_oracles
@pytest.mark.parametrize("split", ["multiway", "subset"])
def test_c45_costs_about_what_c50_does(split):
    def make(costs):
        return C45Classifier(cost_matrix=costs, categorical_split=split, n_jobs=1)

    found = [c50.cross_validate(make, rows).cost for rows in c50.yardsticks().values()]
    assert np.mean(found) < c50.c50_mean("costs", "mean_cost") + 0.03


@needs_oracles
def test_ten_boosted_trees_err_about_as_c50s_do():
    def make(_):
        return AdaBoostClassifier(C45Classifier(), n_estimators=10, n_jobs=1)

    found = [c50.cross_validate(make, rows).error for rows in c50.yardsticks().values()]
    assert np.mean(found) < c50.c50_mean("boost10", "error") + 0.01
