"""CHAID grows the trees of chaidr and of a naive twin, on every device."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.base import clone

import naive_chaid
from cases import assert_same_tree
from chaid_cases import TESTS, assert_matches, chaid, random_frame
from drawing import SEEDS, for_random
from histree import CHAIDClassifier, CHAIDRegressor
from histree.backends.equal_bins import find_edges
from histree.data.examples import Inputs
from histree.estimators.training_set import read_training_set
from histree.growing.algorithms.bonferroni import log_multiplier
from histree.threads.workers import Workers
from oracles import ROOT, depth_first, needs_oracles, read_data, reference_runs

RUNS = reference_runs("chaid", ROOT / "chaid")
LOOSE = {"min_samples_split": 2, "min_samples_leaf": 1}
EVERY_CATEGORY = LOOSE | {"alpha_merge": 1.0, "alpha_split": 1.0, "max_depth": 1}


def read_run(name, run):
    results = json.loads((ROOT / "chaid" / f"{name}.chaid.json").read_text("utf-8"))
    run = results["runs"][run]
    X, y = read_data((ROOT / "chaid" / results["data"]).resolve())
    given = run["params"]
    X = X.assign(**{name: X[name].cat.as_ordered() for name in given["ordinal"]})
    same = "alpha_merge", "alpha_split", "bonferroni", "max_depth", "n_bins"
    model = chaid(
        given["test"],
        exhaustive=given["method"] == "exhaustive",
        min_samples_split=given["min_parent"],
        min_samples_leaf=given["min_child"],
        **{name: given[name] for name in same},
    )
    return model, X, y, run


def edges_of(model, X, y, weights=None):
    """Return the edges of all numeric features, whether or not the tree uses them."""
    with read_training_set(model, Inputs(X, y, weights)) as data:
        lower = find_edges(data.task, data.task.table, Workers(1))
    numeric = X.select_dtypes("number")
    starts = {name: own[1:] for name, own in zip(X, lower, strict=True) if name in numeric}
    return {name: np.nextafter(s[~np.isnan(s)], -np.inf).tolist() for name, s in starts.items()}


@needs_oracles
@pytest.mark.parametrize(("name", "run"), RUNS)
def test_grows_the_tree_of_chaidr(name, run):
    model, X, y, run = read_run(name, run)
    assert edges_of(model, X, y) == dict(run["edges"])
    assert_matches(model.fit(X, y), X, run)
    predictions = {node["id"]: node["prediction"] for node in depth_first(run["tree"])}
    expected = [predictions[node] for node in run["train_node"] if node is not None]
    assert model.predict(X.drop(run["rows_dropped"])).tolist() == pytest.approx(expected)


@needs_oracles
@pytest.mark.parametrize(("name", "run"), RUNS)
def test_merges_each_feature_as_chaidr_does(name, run):
    model, X, y, run = read_run(name, run)
    X, y = X.drop(run["rows_dropped"]), y.drop(run["rows_dropped"])
    model.set_params(alpha_split=1.0, max_depth=1, **LOOSE)
    for split in run["root_candidates"]:
        tree = model.fit(X[[split["feature"]]].assign(constant=0), y).tree_
        found = tree.tests(0)[0].significance
        assert tree.n_leaves == len(split["groups"])
        expected = split["statistic"], split["p"], split["multiplier"]
        assert (found.statistic, found.p, found.multiplier) == pytest.approx(expected, 1e-8, 0)


@for_random(
    30,
    seed=SEEDS,
    test=TESTS,
    n_rows=[12, 40, 150],
    exhaustive=[False, True],
    alpha_merge=[0.05, 0.3, 1.0],
    is_weighted=[False, True],
)
def test_grows_the_naive_tree(device, seed, test, n_rows, exhaustive, alpha_merge, is_weighted):
    rng = np.random.default_rng(seed)
    X, y = random_frame(rng, test, n_rows)
    weights = rng.choice([0, 1, 2, 2.5, 3.25], n_rows) if is_weighted else np.ones(n_rows)
    model = chaid(
        test,
        exhaustive=exhaustive,
        alpha_merge=alpha_merge,
        alpha_split=rng.choice([0.2, 0.9]),
        bonferroni=rng.random() < 0.7,
        n_bins=rng.integers(2, 9),
        min_samples_split=6,
        min_samples_leaf=rng.choice([1, 3, 8]),
    )
    assert_matches(model.fit(X, y, weights), X, naive_chaid.grow(model, X, y, weights))


@for_random(10, seed=SEEDS, test=TESTS, n_rows=[50, 100, 600], exhaustive=[False, True])
def test_merges_many_categories_as_a_test_of_every_pair_does(seed, test, n_rows, exhaustive):
    rng = np.random.default_rng(seed)
    X, y = random_frame(rng, test, n_rows, n_categories=30)
    X = X[["nominal"]].assign(constant=0.0)
    options = {"alpha_merge": rng.choice([0.05, 0.6]), "min_samples_leaf": rng.choice([1, 10])}
    model = chaid(test, exhaustive=exhaustive, **EVERY_CATEGORY | options)
    assert_matches(model.fit(X, y), X, naive_chaid.grow(model, X, y, np.ones(n_rows)))


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("exhaustive", [False, True])
def test_the_sizes_of_calls_and_tables_change_nothing(test, exhaustive, monkeypatch):
    X, y = random_frame(np.random.default_rng(0), test, 3000, n_categories=300)
    model = chaid(test, exhaustive=exhaustive, bonferroni=False, min_samples_leaf=20)
    expected = model.fit(X, y).tree_
    assert expected.max_depth == 3
    monkeypatch.setattr("histree.growing.algorithms.chaid._CALL_EFFORT", 30)
    monkeypatch.setattr("histree.backends.categories.TABLE_BYTES", 1)
    monkeypatch.setattr("histree.backends.cpu.backend.BATCH_BYTES", 1)
    assert_same_tree(model.fit(X, y).tree_, expected)


@pytest.mark.parametrize("test", ["pearson", "f"])
def test_sums_categories_that_no_histogram_holds(device, test):
    X, y = random_frame(np.random.default_rng(0), test, 300)
    spare = [f"spare {i}" for i in range(6000)]
    wide = X.assign(**{name: X[name].cat.add_categories(spare) for name in ("nominal", "ordered")})
    model = chaid(test, alpha_split=0.5, **LOOSE)
    expected = clone(model).set_params(device="cpu").fit(X, y).tree_
    assert {0, 2} <= set(expected.feature)
    assert_same_tree(model.fit(wide, y).tree_, expected)


@pytest.mark.parametrize("test", ["pearson", "f"])
def test_an_id_column_is_not_significant(test):
    rng = np.random.default_rng(0)
    X, y = random_frame(rng, "f", 30_000)
    X = X.assign(number=X["number"].fillna(0))
    y = y + rng.random(len(y)) if test == "f" else y > np.median(y)
    with_ids = X.assign(id=pd.Categorical(rng.permutation(len(X))))
    trees = [chaid(test, max_depth=1).fit(frame, y).tree_ for frame in (X, with_ids)]
    assert_same_tree(*trees, ignore=["n_features"])


@pytest.mark.parametrize("test", TESTS)
def test_whole_weights_are_repeated_rows(test):
    rng = np.random.default_rng(1)
    X, y = random_frame(rng, test, 400)
    X = X.assign(number=X["number"].fillna(0))
    weights = rng.integers(0, 7, len(y))
    rows = np.arange(len(y)).repeat(weights)
    repeated = chaid(test, min_samples_split=2, min_samples_leaf=30).fit(X.iloc[rows], y[rows])
    weighted = chaid(test, min_weight_fraction_leaf=30 / len(rows), **LOOSE).fit(X, y, weights)
    assert edges_of(weighted, X, y, weights) == edges_of(repeated, X.iloc[rows], y[rows])
    np.testing.assert_array_equal(weighted.apply(X), repeated.apply(X))
    for name in "statistic", "df", "df_within", "log_p":
        found, expected = (model.tree_._significance[name] for model in (weighted, repeated))
        assert len(found) > 5
        np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("test", TESTS)
def test_tells_apart_p_values_that_are_below_every_float(test):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2000)
    X = pd.DataFrame({share: y ^ (rng.random(len(y)) < share) for share in (0.2, 0.1, 0.3)})
    found = chaid(test).fit(X.astype(bool), y, np.full(len(y), 1e12)).tree_.tests(0)[0]
    assert found.feature == 1
    assert found.significance.p == 0
    assert -math.inf < found.significance.log_p_adjusted < -1e14


@pytest.mark.parametrize("test", TESTS)
def test_gains_are_the_drops_in_impurity(test):
    rng = np.random.default_rng(2)
    X, y = random_frame(rng, test, 1000)
    tree = chaid(test).fit(X, y, rng.random(len(y)) * 2).tree_
    loss = tree.weighted_n_node_samples * tree.impurity / tree.weighted_n_node_samples[0]
    drops = loss - np.bincount(tree.parent[1:], loss[1:], tree.node_count)
    assert tree.n_leaves > 5
    np.testing.assert_allclose(tree.gain, drops * (tree.feature >= 0), rtol=1e-9)


def test_values_that_a_node_never_saw():
    sizes = pd.Categorical([0] * 3 + [3] * 5 + [7] * 4, range(9), ordered=True)
    y = [0] * 3 + [1] * 5 + [2] * 4
    model = CHAIDClassifier(**EVERY_CATEGORY).fit(pd.DataFrame({"size": sizes}), y)
    later = pd.DataFrame({"size": pd.Categorical([*range(9), None], range(9), ordered=True)})
    assert model.predict(later).tolist() == [0, 0, 1, 1, 1, 1, 2, 2, 2, 1]

    towns = pd.Categorical(["a"] * 3 + ["b"] * 5 + [None] * 4, ["a", "b", "declared"])
    model.fit(pd.DataFrame({"town": towns, "constant": 0}), y)
    later = pd.DataFrame({"town": ["a", "declared", None, "new"], "constant": 0})
    assert model.predict(later).tolist() == [0, 1, 2, 2]


def test_a_rare_boolean_keeps_its_branch():
    X = pd.DataFrame({"flag": np.arange(2000) < 60})
    assert CHAIDClassifier().fit(X, X["flag"]).score(X, X["flag"]) == 1
    with pytest.warns(UserWarning, match="one bin"):
        assert CHAIDClassifier().fit(X.astype(int), X["flag"]).get_n_leaves() == 1


def test_extreme_values_are_ordinary(device):
    largest = np.finfo(float).max
    values = [-np.inf, -largest, -5e-324, 0.0, 5e-324, 1.0, np.nextafter(1, 2), largest, np.inf]
    X = np.column_stack([np.repeat([*values, np.nan], 3), np.zeros(30), np.full(30, np.nan)])
    y = np.arange(30) // 3
    model = CHAIDClassifier(n_bins=9, **EVERY_CATEGORY).fit(X, y)
    assert model.tree_.tests(0)[0].edges == tuple(values[:-1])
    assert model.score(X, y) == 1


@pytest.mark.parametrize("weights", [None, np.linspace(1.1, 2.3, 12)])
def test_targets_that_vary_only_between_the_groups_have_a_p_of_0(weights):
    y = 1e8 + np.repeat([0.1, 0.7, 0.1, 0.3], 3)
    model = CHAIDRegressor(**LOOSE).fit(np.repeat(list("abcd"), 3)[:, None], y, weights)
    (found,) = model.tree_.tests(0)
    assert found.branches == {0: 0, 1: 1, 2: 0, 3: 2}
    assert (found.significance.statistic, found.significance.p) == (math.inf, 0.0)


@pytest.mark.parametrize("df", [1, 2, 4, 40, 400])
@pytest.mark.parametrize("weight", [0.5, 3, 1e3, 1e9])
def test_p_values_against_closed_forms(df, weight):
    """With two degrees of freedom, or an even number for chi-square, the tails are elementary."""
    rng = np.random.default_rng(df)
    X = pd.DataFrame({"x": pd.Categorical(np.arange(2406) % (df + 1), ordered=True)})
    y = rng.random(len(X))
    weights = np.full(len(X), weight)
    found = CHAIDClassifier(**EVERY_CATEGORY).fit(X, y > 0.5, weights).tree_._significance[0]
    half = found["statistic"] / 2
    if df == 1:
        expected = math.log(2) + special.log_ndtr(-math.sqrt(2 * half))
    else:
        terms = np.arange(df // 2)
        expected = special.logsumexp(terms * math.log(half) - special.gammaln(terms + 1)) - half
    assert found["df"] == df
    assert found["log_p"] == pytest.approx(expected, rel=1e-11, abs=1e-11)
    if df == 2:
        found = CHAIDRegressor(**EVERY_CATEGORY).fit(X, y, weights).tree_._significance[0]
        half = found["df_within"] / 2
        expected = -half * math.log1p(found["statistic"] / half)
        assert found["log_p"] == pytest.approx(expected, rel=1e-11)


def test_multipliers_against_whole_numbers():
    sizes = [(n, k) for n in range(2, 25) for k in range(2, n + 1)]
    for n, k in [*sizes, (300, 299), (300, 150), (4000, 12), (100_000, 3)]:
        for kind in "nominal", "ordinal", "floating":
            found = log_multiplier(n, k, kind != "nominal", kind == "floating", False)
            expected = math.log(naive_chaid.multiplier(kind, n, k, False))
            assert found == pytest.approx(expected, rel=1e-10, abs=1e-12)
