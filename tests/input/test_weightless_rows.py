"""A row of weight 0 is as good as absent."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from cases import assert_same_tree, random_frame
from drawing import SEEDS, for_random
from every_model import each_classifier, each_model, make_with, trees_of
from histree import ID3Classifier, RandomForestClassifier
from saved.round_trips import assert_survives


@each_classifier
@pytest.mark.parametrize("y", [[0, 0, 0, 0, 1, 1], [0, 0, 2, 2, 1, 1]])
def test_they_do_not_count_towards_a_balance(make, place, y):
    X, weights = np.zeros((6, 1)), np.array([1.0, 1, 0, 0, 1, 1])
    model = make_with(make, class_weight="balanced")
    if "estimator" in model.get_params():  # it refuses a tree that is no better than chance
        model = model.estimator
    model.fit(place(X), place(np.array(y)), place(weights))
    assert model.predict_proba(X)[0, :2] == pytest.approx([0.5, 0.5], abs=1e-15)
    if not hasattr(model, "n_iter_"):  # a boosted tree weighs hessians
        assert trees_of(model)[0].weighted_n_node_samples[0] == 4


@each_model
@for_random(10, seed=SEEDS)
def test_the_model_is_that_of_the_other_rows(make, seed):
    X, y, _ = random_frame(seed, "entropy", 80, most_categories=40)
    X, weights = X.astype({"c0": object}), np.random.default_rng(seed).integers(0, 3, 80)
    weights[np.unique(y, return_index=True)[1]] = 1  # a label stays a class even with no weight
    options = {"class_weight": "balanced"} if is_classifier(make()) else {}
    model = make_with(make, random_state=0, **options).fit(X, y, weights)
    kept = weights > 0
    expected = make_with(make, random_state=0, **options).fit(X[kept], y[kept], weights[kept])
    assert model.categories_ == expected.categories_
    for pair in zip(trees_of(model), trees_of(expected), strict=True):
        assert_same_tree(*pair)
    assert_survives(model)


def test_a_column_that_has_values_only_in_such_rows():
    X = pd.DataFrame({"x": [0, 1, 2], "note": [None, None, "late"]})
    model = ID3Classifier().fit(X, [0, 1, 0], [1, 1, 0])
    assert model.categories_ == [None, None]
    assert_survives(model)


def test_their_categories_are_left_out_on_a_gpu(cupy):
    rows = [[1.0], [2.0], [3.0]], [0, 1, 1], [1.0, 0.0, 1.0]
    model = ID3Classifier(categorical_features=[0], device="cuda").fit(*map(cupy.asarray, rows))
    assert (model.categories_, model.predict([[1], [3]]).tolist()) == ([[1, 3]], [0, 1])


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_out_of_bag_score_counts_every_other_row_once():
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((200, 3)), rng.integers(0, 2, 200), rng.integers(0, 9, 200)
    forest = RandomForestClassifier(50, oob_score=True, random_state=0).fit(X, y, weights)
    is_right = forest.oob_decision_function_.argmax(axis=1) == y
    assert (
        forest.oob_score_ == is_right[weights > 0].mean() != np.average(is_right, weights=weights)
    )


def test_their_categories_are_not_refused_when_the_rows_come_again():
    X, y = pd.DataFrame({"x": [*"ab" * 10, "c"]}), [0, 1] * 10 + [0]
    weights = [1] * 20 + [0]
    tree = ID3Classifier(handle_unknown="error").fit(X, y, weights)
    assert tree.prune("error_based", X, y, weights).get_n_leaves() == 2
    forest = RandomForestClassifier(1, warm_start=True, handle_unknown="error").fit(X, y, weights)
    assert len(forest.set_params(n_estimators=2).fit(X, y, weights)) == 2
    with pytest.raises(ValueError, match="in 1 of 21 rows: 'c'"):
        tree.prune("error_based", X, y, np.ones(21))
