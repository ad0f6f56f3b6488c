"""Every pruner judges by the costs, under the priors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold

import naive_costs as naive
from cases import assert_same_tree
from histree import C45Classifier, DecisionTreeClassifier
from histree.pruning import (
    CostComplexity,
    ErrorBased,
    MergeLeaves,
    MinimumError,
    Pessimistic,
    ReducedError,
)
from naive_costs import random_rows
from saved.round_trips import reloaded

each_seed = pytest.mark.parametrize("seed", range(6))


def grown(seed, **options):
    """Return an unpruned model, its rows, their weights under the priors, and the costs."""
    X, y, weights, costs, priors = random_rows(seed, **options)
    model = DecisionTreeClassifier(cost_matrix=costs, class_prior=priors, min_samples_leaf=5)
    return model.fit(X, y, weights), (X, y, weights), naive.prior_weights(y, weights, priors), costs


@each_seed
def test_the_risk_is_the_expected_cost(seed):
    model, (X, y, _), weights, costs = grown(seed)
    risks = naive.node_costs(model, X, y, weights, costs) / weights.sum()
    for alpha in 0.0, 0.004, 0.02:
        table = model.prune(CostComplexity(alpha=alpha, risk="error")).pruning_table_
        total, n_leaves = naive.best_subtree(model.tree_, risks + alpha)
        assert table.n_leaves[table.is_chosen] == n_leaves
        assert_allclose(table.risk[table.is_chosen], total - alpha * n_leaves)


@each_seed
def test_validation_rows_are_judged_by_their_cost_under_the_priors(seed):
    model, _, _, costs = grown(seed)
    X, y, weights, *_ = random_rows(seed + 12, n_classes=len(costs))
    by_prior = naive.prior_weights(y, weights, model.class_prior)

    def mean_cost(pruned):
        return np.average(costs[y, pruned.predict(X)], weights=by_prior)

    total, n_leaves = naive.best_subtree(
        model.tree_, naive.node_costs(model, X, y, by_prior, costs)
    )
    reduced = model.prune(ReducedError(), X, y, weights)
    assert reduced.get_n_leaves() == n_leaves
    assert_allclose(mean_cost(reduced), total / by_prior.sum())
    table = model.prune(CostComplexity(risk="error"), X, y, weights).pruning_table_
    nested = [model.prune(CostComplexity(alpha=alpha, risk="error")) for alpha in table.alpha]
    assert_allclose(table.loss, list(map(mean_cost, nested)))


@pytest.mark.parametrize(
    "pruner",
    [
        CostComplexity(),
        CostComplexity(risk="error"),
        ReducedError(top_down=True),
        ErrorBased(),
        ErrorBased(subtree_raising=False),
        Pessimistic(),
        MinimumError(m=20),
    ],
    ids=repr,
)
@pytest.mark.parametrize("seed", range(3))
def test_with_two_classes_costs_prune_as_altered_weights_do(pruner, seed):
    X, y, _, costs, _ = random_rows(seed, n_classes=2)
    options = {"pruning": pruner, "min_samples_leaf": 4}
    X = np.nan_to_num(X)
    model = DecisionTreeClassifier(cost_matrix=costs, **options).fit(X, y)
    weights = naive.altered_weights(y, np.ones(len(y)), costs)
    weighted = DecisionTreeClassifier(**options).fit(X, y, weights)
    assert_array_equal(model.tree_.threshold, weighted.tree_.threshold)
    assert_allclose(model.tree_.gain, weighted.tree_.gain, atol=1e-12)
    assert_array_equal(model.tree_.weighted_n_node_samples, model.tree_.n_node_samples)


@pytest.mark.parametrize(
    "pruner", [ErrorBased(), ErrorBased(subtree_raising=False), Pessimistic(), MinimumError()]
)
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, C45Classifier])
def test_estimates_see_whole_rows_of_costs_and_not_only_their_sums(kind, pruner):
    """Both matrices give one search, but only by the first is it worth telling 0 from 1."""
    y = np.repeat([0, 1, 2], [20, 20, 60])
    X = y[:, None]
    dear = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    free = [[0, 0, 2], [0, 0, 2], [1, 1, 0]]
    models = [kind(cost_matrix=costs, pruning=pruner).fit(X, y) for costs in (dear, free)]
    assert [len(set(model.apply([[0], [1]]))) for model in models] == [2, 1]


@each_seed
@pytest.mark.parametrize("pruner", [CostComplexity(cv=3, risk="error"), ErrorBased()], ids=repr)
def test_a_loaded_model_is_pruned_as_a_fit_prunes(seed, pruner, tmp_path):
    model, rows, *_ = grown(seed)
    later = reloaded(model, tmp_path / "model").prune(pruner, *rows)
    assert_same_tree(later.tree_, clone(model).set_params(pruning=pruner).fit(*rows).tree_)
    assert later.get_n_leaves() < model.get_n_leaves()


def test_c45_knows_its_training_rows_though_some_were_divided():
    X, y, _, costs, _ = random_rows(0, n_classes=3)
    later = C45Classifier(cost_matrix=costs, pruning=None).fit(X, y).prune("error_based", X, y)
    assert_same_tree(later.tree_, C45Classifier(cost_matrix=costs).fit(X, y).tree_)


def test_a_class_that_a_fold_lacks_keeps_its_costs():
    X, y, *_ = random_rows(0, n_classes=2, n_rows=60)
    y[:2] = 2
    costs = np.array([[0, 1, 50], [1, 0, 50], [7, 7, 0]])
    pruner = CostComplexity(risk="error", cv=KFold(3))
    options = {"cost_matrix": costs, "class_prior": [0.5, 0.25, 0.25], "min_samples_split": 99}
    model = DecisionTreeClassifier(pruning=pruner, **options).fit(X, y)
    weights = naive.prior_weights(y, None, options["class_prior"])
    assert_allclose(model.pruning_table_.loss, np.average(costs[y, 0], weights=weights))


def test_a_scorer_sees_the_predictions_of_least_cost():
    model, _, _, costs = grown(1)
    X, y, *_ = random_rows(13, n_classes=len(costs))
    saving = make_scorer(lambda truth, guess: -costs[truth, guess].mean())
    by_score = model.prune(CostComplexity(risk="error", scoring=saving), X, y).pruning_table_
    by_loss = model.prune(CostComplexity(risk="error"), X, y).pruning_table_
    assert_allclose(-by_score.score, by_loss.loss)


def test_merged_leaves_predict_the_same():
    model, (X, *_), *_ = grown(2)
    merged = model.prune(MergeLeaves())
    assert merged.get_n_leaves() < model.get_n_leaves()
    assert_array_equal(merged.predict(X), model.predict(X))


def test_ccp_alpha_prices_the_impurity_of_the_search():
    model, (X, y, own), weights, costs = grown(2)
    plain = DecisionTreeClassifier(min_samples_leaf=5)
    expected = plain.cost_complexity_pruning_path(X, y, naive.altered_weights(y, weights, costs))
    assert_allclose(model.cost_complexity_pruning_path(X, y, own).ccp_alphas, expected.ccp_alphas)
