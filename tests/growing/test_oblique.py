"""Oblique trees: their splits, what those do not depend on, and how well they predict."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine, make_classification, make_regression

import naive
from cases import CRITERIA, assert_same_tree, random_case, random_frame
from drawing import SEEDS, for_random
from histree import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueTreeClassifier,
    ObliqueTreeRegressor,
    export_sql,
    export_text,
)
from histree.estimators.pruning import PRUNERS
from naive_oblique import Judge, known_means, rows_by_node
from oracles import ROOT, needs_oracles, read_data
from saved.round_trips import assert_survives

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)
# Sizes that share small data among threads, and send it down the paths of large data.
CRAMPED = {
    "backends.cpu.backend.SMALL_NODE_ROWS": 20,
    "backends.cpu.backend.BATCH_ENTRIES": 100,
    "backends.cpu.full_sort_search._JOB_CELLS": 40,
    "backends.cpu.oblique.backend._TILE_ROWS": 16,
    "backends.cpu.oblique.quantise._GROUP_CELLS": 1,
    "backends.cpu.oblique.regressions._GROUP_TOTALS": 200,
    "backends.cpu.oblique.regressions._LEAST_TILE_ROWS": 16,
    "backends.cpu.oblique.regressions._TILE_COST": 0,
    "threads.workers._WORTH_SHARING": 0,
    "threads.workers._SHORTEST_CALL": 1,
}


def oblique(criterion, **parameters):
    if criterion == "squared_error":
        return ObliqueTreeRegressor(**parameters)
    return ObliqueTreeClassifier(criterion=criterion, **parameters)


def slanted(seed, criterion, n_rows, n_features=5):
    """Draw correlated columns, some with gaps; a y that follows sums of them; and counts."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_rows, 1))
    signals = X @ rng.normal(size=(n_features, rng.choice([2, 3, 10])))
    signals += rng.choice([0.1, 2]) * rng.normal(size=signals.shape)
    y = signals[:, 0] if criterion == "squared_error" else signals.argmax(axis=1)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.2], n_features)] = np.nan
    return X, y, rng.integers(1, rng.choice([2, 4]), n_rows)


def diagonal(n_rows=600):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    return X, X[:, 0] > X[:, 1]


def leaves_of(model, X, y, weights=None):
    return model.fit(X, y, weights).apply(X)


def assert_same_partition(leaves, others):
    np.testing.assert_array_equal(pd.factorize(leaves)[0], pd.factorize(others)[0])


@each_criterion
@for_random(6, seed=SEEDS, max_terms=[2, 3, 32], alpha=[0.1, 10.0], leaf=[1, 4], shortlist=[3, 64])
def test_every_split_is_the_naive_one(
    criterion, monkeypatch, seed, max_terms, alpha, leaf, shortlist
):
    monkeypatch.setattr("histree.backends.cpu.oblique.regressions.SHORTLIST", shortlist)
    X, y, weights = slanted(seed, criterion, 70)
    weights[0] = 1
    limits = {"max_depth": 3, "min_samples_split": 12, "min_samples_leaf": leaf}
    model = oblique(criterion, max_terms=max_terms, ridge_alpha=alpha, **limits).fit(X, y, weights)
    problem = naive.Problem(X, y, weights, criterion, leaf)
    Judge(problem, y, max_terms, alpha, max(shortlist, max_terms)).check(model.tree_)


@each_criterion
@for_random(15, seed=SEEDS, n_rows=[1, 3, 40, 300])
def test_rows_land_where_growth_sent_them_whatever_their_values(criterion, seed, n_rows):
    X, y, weights, _ = random_case(seed, criterion, n_rows)
    model = oblique(criterion).fit(X, y, weights)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    leaves = model.apply(X)
    for node, own in rows_by_node(model.tree_, X, rows).items():
        assert model.tree_.n_node_samples[node] == len(own)
        assert model.tree_.feature[node] >= 0 or np.all(leaves[own] == node)
    assert_survives(model)


@each_criterion
@for_random(5, seed=SEEDS, is_discrete=[False, True])
def test_units_do_not_matter(criterion, seed, is_discrete):
    X, y, weights = slanted(seed, criterion, 300)
    X = X.round() if is_discrete else X  # then many sums tie
    rng = np.random.default_rng(seed)
    moved = (X + rng.uniform(-1000, 1000, 5)) * 10 ** rng.uniform(-100, 100, 5)
    other_y = y * 3.7e-9 if criterion == "squared_error" and not is_discrete else y
    model = oblique(criterion, min_samples_leaf=3)
    leaves = leaves_of(model, X, y, weights)
    assert model.tree_._is_oblique
    assert_same_partition(leaves, leaves_of(model, moved, other_y, weights * 2.0**-40))


@each_criterion
@for_random(2, seed=SEEDS, n_features=[5, 70])
def test_threads_batches_layout_and_row_order_change_no_bit(criterion, seed, n_features):
    X, y, _ = slanted(seed, criterion, 300, n_features)
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(size=len(y))
    order = rng.permutation(len(y))
    tree = oblique(criterion, max_depth=4, n_jobs=1).fit(X, y, weights).tree_
    with pytest.MonkeyPatch.context() as patch:
        for name, value in CRAMPED.items():
            patch.setattr(f"histree.{name}", value)
        shuffled = np.asfortranarray(X[order]), y[order], weights[order]
        other = oblique(criterion, max_depth=4, n_jobs=3).fit(*shuffled).tree_
    assert tree._is_oblique
    assert_same_tree(tree, other)


@each_criterion
def test_whole_weights_are_repeated_rows(criterion):
    X, y, _ = slanted(1, criterion, 200)
    counts = np.arange(200) % 4
    model = oblique(criterion, max_depth=4)
    leaves = leaves_of(model, X, y, counts)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_array_equal(leaves, repeated.apply(X))


@pytest.mark.parametrize("odd", [1e-12, 1e12])
def test_one_extreme_weight_leaves_the_other_rows_their_sums(odd):
    X, y = diagonal()
    weights = np.append(odd, np.ones(len(y) - 1))
    n_leaves = ObliqueTreeClassifier().fit(X, y, weights).get_n_leaves()
    assert n_leaves < DecisionTreeClassifier().fit(X, y, weights).get_n_leaves()


@each_criterion
@for_random(3, seed=SEEDS, n_rows=[60, 1500])
def test_with_one_term_it_is_cart(criterion, seed, n_rows):
    X, y, weights = random_frame(seed, criterion, n_rows)
    cart = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    assert_same_tree(
        oblique(criterion, max_terms=1, max_depth=6).fit(X, y, weights).tree_,
        cart(criterion=criterion, max_depth=6).fit(X, y, weights).tree_,
    )


def test_a_sum_is_scaled_to_its_largest_term():
    X, y, weights = slanted(3, "squared_error", 500)
    X *= [1, 1e3, 1e-3, -5, 1]
    model = ObliqueTreeRegressor(max_depth=1).fit(X, y, weights)
    (test,) = model.tree_.tests(0)
    means = known_means(X, weights)
    deviations = np.sqrt(np.average(np.nan_to_num(X - means) ** 2, axis=0, weights=weights))
    sizes = np.array([test.weights.get(j, 0) for j in range(5)]) * deviations
    assert sizes[test.feature] == pytest.approx(1, abs=1e-4)
    assert test.feature == abs(sizes).argmax()
    assert all(abs(mean - means[j]) < 1e-4 * deviations[j] for j, mean in test.means.items())
    np.testing.assert_allclose(model.feature_importances_, abs(sizes) / abs(sizes).sum(), 1e-3)


@each_criterion
def test_one_feature_wins_where_it_is_as_good(criterion):
    X, _ = diagonal()
    for sign in 1, -1:
        near = np.column_stack([X[:, 0] + 9 * np.sign(X[:, 0]), X[:, 1] + sign * X[:, 0]])
        tree = oblique(criterion).fit(near, X[:, 0] > 0).tree_
        assert (tree.n_leaves, tree.tests(0)[0].weights) == (2, {})


@pytest.mark.parametrize("odd", [1e12, -1e300, np.inf, np.nan])
def test_a_few_wild_values_do_not_spoil_the_sum(odd):
    X, y = diagonal()
    X[:2, 0] = odd
    X[1:3, 1] = odd
    assert ObliqueTreeClassifier(max_depth=1).fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize("code", [99999, -999])
def test_a_code_for_unknown_among_flags_does_not_spoil_it(code):
    X = np.random.default_rng(0).integers(0, 2, (3000, 12))
    y = X.sum(axis=1) > 6
    X[0] = code
    assert ObliqueTreeClassifier(max_depth=1).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("factor", [1, 2.54, -1])
def test_a_copy_is_no_term_beside_its_original(factor):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    model = ObliqueTreeClassifier(max_depth=1).fit(np.c_[X, factor * X[:, 0]], X.sum(axis=1) > 0)
    assert list(model.tree_.tests(0)[0].weights) == [0, 1, 2]


@pytest.mark.parametrize("spread", [1, 100, 1000])
def test_the_printed_sum_parts_the_rows_as_the_model_does(spread):
    start, length = np.random.default_rng(0).normal(size=(2, 5000))
    X = pd.DataFrame({"a": spread * start, "b": (spread * start + length) * 0.7457})
    model = ObliqueTreeClassifier(max_depth=1, ridge_alpha=0).fit(X, length > 0)
    printed = export_text(model).splitlines()[0].removeprefix("|--- ")
    assert np.mean(X.eval(printed) == (model.apply(X) == 1)) > 0.99


def test_an_offset_and_idle_or_repeated_columns_do_not_spoil_it():
    X, y = diagonal()
    idle = np.full((len(X), 3), [7.0, np.nan, np.inf])
    padded = np.column_stack([idle, X + 1.7e9, X + 1.7e9])
    model = ObliqueTreeClassifier(max_depth=1, ridge_alpha=0).fit(padded, y)
    assert list(model.tree_.tests(0)[0].weights) == [3, 4]
    assert model.score(padded, y) > 0.98


def test_only_numbers_and_booleans_are_terms_and_categories_still_split():
    X, _ = diagonal(3000)
    rng = np.random.default_rng(1)
    steps = rng.integers(0, 3, (4, len(X)))
    frame = pd.DataFrame(
        {
            "town": np.array(["a", "b", "c"])[steps[0]],
            "x": X[:, 0].astype(np.float32),
            "flag": steps[1] > 0,
            "day": pd.to_datetime(steps[2], unit="D"),
            "size": pd.Categorical(steps[3], ordered=True),
            "count": (10 * X[:, 1]).astype(int),
        }
    )
    y = X.sum(axis=1) + 2 * frame["flag"] + steps[2] + steps[3] + 9 * (steps[0] == 1)
    model = ObliqueTreeRegressor(max_depth=5).fit(frame, y)
    tree = model.tree_
    assert tree.tests(0)[0].branches
    assert set(tree._terms["feature"]) == {1, 2, 5}
    assert {3, 4} <= set(tree.feature)
    sizes = np.bincount(model.apply(frame), minlength=tree.node_count)
    np.testing.assert_array_equal(sizes, tree.n_node_samples * (tree.feature < 0))
    assert_survives(model)


def test_finds_a_few_columns_among_thousands():
    X = np.random.default_rng(0).normal(size=(400, 3000))
    y = X[:, 7] + X[:, 1500] - X[:, 2999] > 0
    model = ObliqueTreeClassifier(max_depth=1, max_terms=3).fit(X, y)
    assert list(model.tree_.tests(0)[0].weights) == [7, 1500, 2999]


def test_max_features_limits_the_terms():
    X, y = make_regression(300, 12, n_informative=12, random_state=0)
    tree = ObliqueTreeRegressor(max_features=3, max_depth=4, random_state=0).fit(X, y).tree_
    assert np.bincount(tree._terms["node"]).max() == 3
    assert len(set(tree._terms["feature"])) > 6


NOISY = make_classification(900, 6, n_informative=4, flip_y=0.3, random_state=0)


@pytest.mark.parametrize(
    "parameters",
    [*({"pruning": name} for name in PRUNERS), {"ccp_alpha": 0.01}, {"max_leaf_nodes": 5}],
    ids=str,
)
def test_can_be_cut_back(parameters):
    X, y = NOISY
    full = ObliqueTreeClassifier().fit(X, y)
    model = ObliqueTreeClassifier(**parameters).fit(X, y)
    assert 1 < model.get_n_leaves() < full.get_n_leaves()
    assert model.tree_._is_oblique
    assert model.score(X, y) > 0.7
    assert_survives(model)


def test_a_limit_on_leaves_keeps_the_best_splits_of_the_full_tree():
    X, y = make_regression(400, 4, noise=20, random_state=0)
    full = ObliqueTreeRegressor().fit(X, y).tree_
    limited = ObliqueTreeRegressor(max_leaf_nodes=9).fit(X, y).tree_
    kept = sorted(naive.best_first_nodes(full, 9))
    np.testing.assert_array_equal(limited.value, full.value[kept])


def test_sql_sends_rows_where_growth_did():
    X, y, _ = slanted(2, "squared_error", 200)
    frame = pd.DataFrame(X.round(1)).add_prefix("x")
    model = ObliqueTreeRegressor(max_depth=5).fit(frame, y)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        found = database.execute(f"SELECT {export_sql(model, dialect='sqlite')} FROM t").fetchall()
    assert model.tree_._is_oblique
    np.testing.assert_allclose(np.ravel(found), model.predict(frame), rtol=1e-14)


def test_can_be_boosted():
    X, y = make_classification(1200, 8, n_informative=6, n_clusters_per_class=3, random_state=0)
    stump = ObliqueTreeClassifier(max_depth=2)
    boosted = AdaBoostClassifier(stump, n_estimators=15).fit(X[:800], y[:800])
    assert all(member.tree_._is_oblique for member in boosted.estimators_[:3])
    assert_survives(boosted)
    assert boosted.score(X[800:], y[800:]) > stump.fit(X[:800], y[:800]).score(X[800:], y[800:])


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_terms", 0), ("max_terms", 257), ("ridge_alpha", -1), ("criterion", "squared_error")],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        ObliqueTreeClassifier(**{name: value}).fit(*diagonal())


def test_refuses_a_gpu_and_dask_by_name():
    X, y = diagonal()
    assert ObliqueTreeClassifier().fit(X, y).device_ == "cpu"
    with pytest.raises(ValueError, match="'cuda' is not supported for an oblique tree"):
        ObliqueTreeClassifier(device="cuda").fit(X, y)
    da = pytest.importorskip("dask.array")
    with pytest.raises(ValueError, match="ObliqueTreeRegressor is not supported for Dask"):
        ObliqueTreeRegressor().fit(da.from_array(X), da.from_array(X[:, 0]))


def five_folds(model, X, y):
    """Return the accuracy and the mean number of leaves."""
    X, y, n_right, n_leaves = np.asarray(X, float), np.asarray(y), 0, 0
    for fold in range(5):
        is_test = np.arange(len(y)) % 5 == fold
        model.fit(X[~is_test], y[~is_test])
        n_right += np.count_nonzero(model.predict(X[is_test]) == y[is_test])
        n_leaves += model.get_n_leaves()
    return n_right / len(y), n_leaves / 5


@needs_oracles
def test_reaches_the_yardstick_with_fewer_leaves_than_cart():
    paths = [f"reference/data/{name}.csv" for name in ("iris", "glass", "diabetes")]
    sets = [read_data(ROOT / path) for path in (*paths, "textbook/breast_cancer_wdbc.csv")]
    sets += [load(return_X_y=True) for load in (load_wine, load_digits)]
    ours, cart = (
        np.array([five_folds(kind(min_samples_leaf=5), *data) for data in sets])
        for kind in (ObliqueTreeClassifier, DecisionTreeClassifier)
    )
    assert ours[:, 0].mean() >= 0.86
    assert np.all(ours[:, 1] < cart[:, 1])
