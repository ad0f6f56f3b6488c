"""The CHAID estimators take the parameters, pruners and exports of the other trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import histree
from cases import assert_same_tree
from chaid_cases import chaid, random_frame
from histree import AdaBoostClassifier, CHAIDClassifier, CHAIDRegressor
from histree.dispatch import trust
from histree.pruning import CostComplexity, Manual, MergeLeaves

BUSHY = {"alpha_merge": 0.5, "alpha_split": 1.0, "min_samples_split": 20, "min_samples_leaf": 5}
each_task = pytest.mark.parametrize("test", ["pearson", "f"])


def rows(test):
    return random_frame(np.random.default_rng(3), test, 800)


def splits_of(tree):
    return [tree.tests(node)[0] for node in np.flatnonzero(tree.feature >= 0)]


@parametrize_with_checks([CHAIDClassifier(), CHAIDRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("test", "pruning"),
    [
        *(
            (test, pruning)
            for test in ("pearson", "f")
            for pruning in ("cost_complexity", "reduced_error", "pre_pruning", Manual([1]))
        ),
        *(("pearson", name) for name in ("error_based", "pessimistic", "minimum_error")),
        ("pearson", CostComplexity(scoring="neg_log_loss")),
        ("pearson", MergeLeaves()),
    ],
    ids=str,
)
def test_every_pruner_cuts_it_back(test, pruning, tmp_path):
    X, y = rows(test)
    grown = chaid(test, **BUSHY).fit(X, y)
    pruned = chaid(test, pruning=pruning, **BUSHY).fit(X, y)
    assert 1 < pruned.get_n_leaves() < grown.get_n_leaves()
    assert splits_of(pruned.tree_)[0].significance.p_adjusted < 0.05
    assert all(split.significance for split in splits_of(pruned.tree_))
    pruned.save(tmp_path / "pruned.histree")  # which checks all of the tree
    assert_same_tree(histree.load(tmp_path / "pruned.histree").tree_, pruned.tree_)


@each_task
def test_pruning_later_is_pruning_in_the_fit(test):
    X, y = rows(test)
    later = chaid(test, **BUSHY).fit(X, y).prune("cost_complexity", X, y)
    assert_same_tree(later.tree_, chaid(test, pruning="cost_complexity", **BUSHY).fit(X, y).tree_)
    assert_same_tree(pickle.loads(pickle.dumps(later)).tree_, later.tree_)


@each_task
@pytest.mark.parametrize(
    "limit",
    [
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.01},
        {"min_impurity_split": 0.4},
        {"ccp_alpha": 0.004},
    ],
    ids=str,
)
def test_other_limits_keep_some_of_the_same_splits(test, limit):
    X, y = rows(test)
    y = y / 2 if test == "f" else y
    every = splits_of(chaid(test, **BUSHY).fit(X, y).tree_)
    kept = splits_of(chaid(test, **BUSHY | limit).fit(X, y).tree_)
    assert 0 < len(kept) < len(every)
    assert all(split in every for split in kept)


def test_draws_features(device):
    X, y = rows("pearson")
    models = (CHAIDClassifier(max_features=1, max_depth=1, random_state=s) for s in range(4))
    assert len({model.fit(X, y).tree_.feature[0] for model in models}) > 1


def test_class_weights_are_weights_of_rows():
    X, y = rows("pearson")
    by_class = CHAIDClassifier(class_weight={0: 4}).fit(X, y)
    assert_same_tree(by_class.tree_, CHAIDClassifier().fit(X, y, np.where(y == 0, 1, 0.25)).tree_)


def test_class_weights_do_not_make_noise_significant():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 5)), rng.random(20_000) < 0.02
    assert CHAIDClassifier(class_weight="balanced").fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize("code", [1e5, 9999999, 1e10])
def test_a_far_group_of_targets_does_not_part_the_others(code):
    rng = np.random.default_rng(1)
    groups = rng.integers(0, 8, 3000)
    y = np.where(groups == 7, code, rng.normal(size=3000))
    model = CHAIDRegressor(categorical_features=[0]).fit(groups[:, None], y)
    assert model.get_n_leaves() == 2


def test_a_column_that_makes_one_bin_is_named(device):
    rows = np.arange(1000)
    X = pd.DataFrame({"constant": 0, "claims": np.where(rows < 80, rows, 0), "age": rows})
    with pytest.warns(UserWarning, match=r"columns \['claims'\]\. Nearly all"):
        CHAIDClassifier().fit(X, rows < 80)


def test_a_table_of_counts_under_the_default_limits_gets_advice():
    with pytest.warns(UserWarning, match="4 rows are too few to split"):
        CHAIDClassifier().fit([["a"], ["a"], ["b"], ["b"]], [0, 1, 0, 1], [700, 300, 450, 50])


def test_can_be_boosted():
    X, y = rows("pearson")
    boosted = AdaBoostClassifier(CHAIDClassifier(max_depth=1), n_estimators=10).fit(X, y)
    assert_same_tree(boosted.estimators_[0].tree_, CHAIDClassifier(max_depth=1).fit(X, y).tree_)
    assert boosted.score(X, y) > boosted.estimators_[0].score(X, y)


@each_task
def test_a_gpu_is_tried_out_on_chaid(test, cupy, monkeypatch):
    monkeypatch.setattr(trust, "_ROWS", 300)
    monkeypatch.setattr(trust, "_passed", type(trust._passed)(set))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = (X[:, 0] > 0).astype(int)
    weights = rng.integers(1, 4, len(y))
    model = chaid(test).fit(*map(cupy.asarray, (X, y, weights)))
    assert model.device_ == "cuda:0"
    assert_same_tree(model.tree_, chaid(test, device="cpu").fit(X, y, weights).tree_)


def test_warns_of_normalised_weights():
    X, y = rows("pearson")
    with pytest.warns(UserWarning, match="CHAID.* treat a weight as a number of rows"):
        assert CHAIDClassifier().fit(X, y, np.full(len(y), 1 / len(y))).get_n_leaves() == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha_merge", 0),
        ("alpha_split", 1.5),
        ("exhaustive", "yes"),
        ("bonferroni", None),
        ("n_bins", 1),
        ("n_bins", 256),
        ("test", "f"),
    ],
)
def test_names_a_bad_parameter(name, value):
    with pytest.raises(ValueError, match=name):
        CHAIDClassifier(**{name: value}).fit([[0], [1]], [0, 1])


def test_has_no_parameter_that_does_nothing():
    assert not {"max_bins", "test", "class_weight"} & CHAIDRegressor().get_params().keys()
