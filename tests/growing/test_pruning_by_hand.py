"""Pruning to a size, at given nodes, and of splits that change no class."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer

from cases import assert_same_tree, random_frame
from drawing import SEEDS, for_random
from histree import AdaBoostClassifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from histree.pruning import CostComplexity, Manual, MergeLeaves
from saved.round_trips import assert_survives

X, Y = load_breast_cancer(return_X_y=True)
MODELS = {
    "cart": DecisionTreeClassifier(min_samples_leaf=4),
    "surrogates": DecisionTreeClassifier(min_samples_leaf=4, missing="surrogate"),
    "id3": ID3Classifier(max_depth=3, missing="learn"),
}


def assert_is_also_a_parameter(model, pruner, X, y):
    """Return the pruned model, which `pruning` must give as well, and which must be storable."""
    pruned = model.prune(pruner)
    fitted = clone(clone(model).set_params(pruning=pruner)).fit(X, y)
    assert_same_tree(fitted.tree_, pruned.tree_)
    assert_survives(fitted)
    return pruned


@for_random(15, seed=SEEDS, name=list(MODELS), most=[1, 2, 3, 5, 8, 1000])
def test_max_leaves_keeps_the_largest_tree_that_fits(seed, name, most):
    X, y, _ = random_frame(seed, "entropy", 100)
    model = clone(MODELS[name]).fit(X, y)
    pruned = assert_is_also_a_parameter(model, CostComplexity(max_leaves=most), X, y)
    trees = [model.prune(CostComplexity(alpha=a)).tree_ for a in pruned.pruning_table_.alpha]
    assert_same_tree(pruned.tree_, next(tree for tree in trees if tree.n_leaves <= most))


@pytest.mark.parametrize("options", [{"cv": 5}, {"rule": "one_se"}, {"validation_fraction": 0.3}])
def test_max_leaves_may_limit_what_held_out_rows_choose(options):
    def table_for(most):
        pruner = CostComplexity(max_leaves=most, **options)
        return DecisionTreeClassifier(pruning=pruner).fit(X, Y).pruning_table_

    free, loose, tight = map(table_for, [None, 1000, 2])
    assert list(loose) == list(free)
    assert tight.n_leaves[tight.is_chosen] == 2 < free.n_leaves[free.is_chosen]
    assert tight.loss == pytest.approx(np.where(free.n_leaves > 2, np.nan, free.loss), nan_ok=True)


@for_random(15, seed=SEEDS, name=list(MODELS))
def test_rows_stop_at_the_first_node_that_was_cut(seed, name):
    X, y, _ = random_frame(seed, "entropy", 100)
    model = clone(MODELS[name]).fit(X, y)
    splits = np.flatnonzero(model.tree_.feature >= 0)
    nodes = np.random.default_rng(seed).permutation(splits)[:3]
    pruned = assert_is_also_a_parameter(model, Manual(nodes), X, y)
    paths = model.decision_path(X).tolil().rows
    stops = [next((node for node in path if node in nodes), path[-1]) for path in paths]
    np.testing.assert_array_equal(pruned.predict_proba(X), model.tree_.value[stops, 0])


@pytest.mark.parametrize(
    "nodes", [1, np.int8(1), np.array(1), {1}, (1, 1, 2), range(1, 3), pd.Series([1], index=[7])]
)
def test_nodes_may_be_held_in_any_way(nodes, tmp_path):
    model = DecisionTreeRegressor(max_depth=3, pruning=Manual(nodes)).fit(X, Y)
    model.save(tmp_path / "model.histree")
    assert model.get_n_leaves() == 5


def test_a_leaf_is_pointed_out_with_its_parent():
    model = DecisionTreeClassifier(max_depth=2).fit(X, Y)
    with pytest.warns(UserWarning, match="Node 3 is a leaf already.*its parent, 1"):
        assert model.prune(Manual([3, 4])).get_n_leaves() == 3


@for_random(20, seed=SEEDS, name=list(MODELS), has_outputs=[False, True])
def test_merged_leaves_predict_the_same_and_no_more_can_be_merged(seed, name, has_outputs):
    X, y, _ = random_frame(seed, "entropy", 200)
    if has_outputs and name == "cart":
        y = np.column_stack([y, np.arange(200) % 5 == 0])
    model = clone(MODELS[name]).fit(X[::2], y[::2])
    pruned = assert_is_also_a_parameter(model, MergeLeaves(), X[::2], y[::2])
    np.testing.assert_array_equal(pruned.predict(X), model.predict(X))
    tree = pruned.tree_
    for node in np.flatnonzero(tree.feature >= 0):
        children = tree.children(node)
        classes = tree.value[[node, *children]].argmax(axis=2)
        assert np.any(tree.feature[children] >= 0) or np.any(classes != classes[0])


def test_they_prune_adaboosts_trees():
    for pruner in Manual([1]), MergeLeaves(), CostComplexity(max_leaves=3):
        tree = DecisionTreeClassifier(max_depth=2, pruning=pruner)
        model = AdaBoostClassifier(tree, n_estimators=2).fit(X[:, 20:23], Y)
        assert model.estimators_[0].get_n_leaves() < 4
        assert_survives(model)


def test_a_pruner_that_was_pickled_before_it_had_a_parameter_can_be_saved(tmp_path):
    pruner = CostComplexity(alpha=0.1)
    del pruner.scoring, pruner.max_leaves
    model = DecisionTreeClassifier(pruning=pickle.loads(pickle.dumps(pruner))).fit(X, Y)
    model.save(tmp_path / "model.histree")
    assert pickle.loads(pickle.dumps(model)).pruning.max_leaves is None


@pytest.mark.parametrize(
    ("pruner", "message"),
    [
        (Manual([7]), "no node 7; its last node is 6.*node_ids=True"),
        (Manual([10**30]), "no node 1000"),
        (Manual([-1]), "non-negative integers, but it has -1"),
        (Manual([1.0]), "but it has 1.0"),
        (Manual(np.arange(7) == 1), "but it has False"),
        (Manual("12"), "but it has '12'"),
        (Manual(None), "but it has None"),
        (Manual([[1, 4]]), r"but it has \[1, 4\]"),
        (Manual(iter([1])), "must be a list"),
        (MergeLeaves(), "cannot prune a regression tree"),
        (CostComplexity(max_leaves=0), "max_leaves must be an integer of at least 1"),
        (CostComplexity(max_leaves=3, alpha=0.1), "only one of alpha and max_leaves"),
    ],
)
def test_bad_requests_are_named(pruner, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(max_depth=2).fit(X, Y).prune(pruner)


def test_rows_that_max_leaves_alone_would_ignore_are_pointed_out():
    X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    model = DecisionTreeClassifier(pruning=CostComplexity(max_leaves=2))
    with pytest.raises(ValueError, match="Also set its validation_fraction"):
        model.fit(X, y, X_val=X, y_val=y)
    with pytest.warns(UserWarning, match="ignores X and y"):
        model.fit(X, y).prune(model.pruning, X, y)
