"""A tree records the splits at which a training row lacked the value."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import histree
from drawing import SEEDS, for_random
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    HistGradientBoostingRegressor,
    ID3Classifier,
    RandomForestClassifier,
)
from saved import examples

CATEGORIES = {"categorical_features": [0]}
MODELS = {
    "best": lambda: DecisionTreeClassifier(**CATEGORIES),
    "hist": lambda: DecisionTreeRegressor(splitter="hist", max_bins=8, **CATEGORIES),
    "random": lambda: DecisionTreeClassifier(splitter="random", random_state=0, **CATEGORIES),
    "one_vs_rest": lambda: DecisionTreeClassifier(categorical_split="one_vs_rest", **CATEGORIES),
    "surrogate": lambda: DecisionTreeClassifier(missing="surrogate", **CATEGORIES),
    "best_first": lambda: DecisionTreeClassifier(max_leaf_nodes=9),
    "pruned": lambda: DecisionTreeRegressor(ccp_alpha=0.005),
    "id3": lambda: ID3Classifier(missing="learn", **CATEGORIES),
}


def draw(seed, n_rows=120):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(0, 5, n_rows), rng.normal(size=(n_rows, 3)).round(1)])
    y = X[:, 0] % 2 + X[:, 1] + rng.normal(size=n_rows) > 0.5
    X[rng.random(X.shape) < [0.05, 0.1, 0.02, 0]] = np.nan
    return X, y


def assert_recorded(model, X):
    """Compare the record with the rows that pass through each node."""
    tree = model.tree_
    passes = model.decision_path(X).toarray() > 0
    expected = (passes & np.isnan(X[:, tree.feature])).any(axis=0) & (tree.feature >= 0)
    np.testing.assert_array_equal(tree._met_gaps, expected, strict=True)


@pytest.mark.parametrize("name", MODELS)
@for_random(3, seed=SEEDS)
def test_by_every_search(route, name, seed):
    X, y = draw(seed, 60)
    assert_recorded(MODELS[name]().set_params(max_depth=4).fit(X, y), X)


@for_random(10, seed=SEEDS)
def test_by_the_searches_that_only_the_cpu_has(seed):
    X, y = draw(seed)
    assert_recorded(DecisionTreeRegressor(criterion="absolute_error", **CATEGORIES).fit(X, y), X)
    assert_recorded(DecisionTreeClassifier().fit(csr_matrix(X), y), X)


@for_random(5, seed=SEEDS)
def test_only_the_rows_that_a_tree_grew_from_count(seed):
    X, y = draw(seed)
    is_used = np.arange(len(X)) % 3 > 0
    assert_recorded(DecisionTreeClassifier().fit(X, y, is_used), X[is_used])
    forest = RandomForestClassifier(3, random_state=0).fit(X, y)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert_recorded(tree, X[rows])


@pytest.mark.parametrize("seed", [0, 28, 55])  # in the last two, raising brings gaps to new splits
def test_after_subtrees_are_raised(seed):
    X, y = draw(seed, 300)
    assert_recorded(
        ID3Classifier(missing="learn", pruning="error_based", **CATEGORIES).fit(X, y), X
    )
    assert_recorded(DecisionTreeClassifier(pruning="error_based").fit(X, y), X)
    assert_recorded(DecisionTreeClassifier(pruning="error_based").fit(csr_matrix(X), y), X)


def test_trees_whose_words_need_no_record_have_none():
    X, y = draw(0)
    assert C45Classifier().fit(X, y).tree_._met_gaps is None
    assert HistGradientBoostingRegressor(max_iter=1).fit(X, y)._model.tree._met_gaps is None


def test_a_model_that_was_saved_with_no_record_names_every_branch_of_missing_values():
    model = histree.load(examples.FOLDER / "format_1" / "cart_regressor.histree")
    assert model.tree_._met_gaps is None
    assert "or missing" in histree.export_text(model)
    assert histree.export_text(model) == histree.export_text(model, show_missing=True)
