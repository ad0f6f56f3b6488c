"""Weights as chances of being drawn, and the samples that a forest reports."""

import copy

import numpy as np
import pytest
from scipy import stats
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score

import histree
from cases import assert_same_tree
from histree import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from histree.growing.bootstrap import MAX_RATE, bootstrap_counts, joined_limbs, sum_weights
from histree_kernels.cpu.grow.draws import draw_counts
from histree_kernels.records import Sample
from peers import need_scikit_learn
from saved import examples
from saved.round_trips import assert_survives, reloaded

X = np.random.default_rng(0).normal(size=(200, 3))
Y = (X[:, 0] > 1.2).astype(int)
WEIGHTS = np.arange(200) % 4 * 0.7


def forest(n_trees=3, **parameters):
    return RandomForestClassifier(n_trees, **{"max_depth": 2, "random_state": 0} | parameters)


def counts_of(model, n_rows=200):
    return np.array([np.bincount(rows, minlength=n_rows) for rows in model.estimators_samples_])


def test_each_count_inverts_the_poisson_distribution_at_its_rows_hash():
    rates = np.geomspace(1e-3, 1e6, 2000)
    rows = np.arange(len(rates), dtype=np.uint32)
    # Limits at even steps turn the counts of unweighted rows into the top bits of their hashes.
    limits = np.append(np.arange(1, 2**12) << 50, np.iinfo(np.int64).max)
    steps = np.empty(len(rows), np.uint16)
    draw_counts(np.uint64(7), rows, 99, limits, steps)
    counts = bootstrap_counts(7, rows, rates, first_row=99)
    assert np.all(stats.poisson.cdf(counts - 1, rates) <= (steps + 1) / 2**12)
    assert np.all(stats.poisson.cdf(counts, rates) >= steps / 2**12)


def test_the_total_weight_has_the_same_bits_however_it_is_parted():
    weights = np.random.default_rng(0).random(1000) ** 20
    labels = (np.arange(1000) % 3).astype(np.uint16)
    rows = np.arange(1000, dtype=np.uint32)

    def total(parts):
        samples = (Sample(part, weights[part], labels, np.empty(0)) for part in parts)
        return joined_limbs(sum(sum_weights(3, sample) for sample in samples))

    np.testing.assert_allclose(total([rows]), np.bincount(labels, weights), rtol=1e-14)
    np.testing.assert_array_equal(total([rows]), total(np.array_split(rows[::-1], 7)))


@pytest.mark.parametrize(
    ("max_samples", "weights", "n_draws"),
    [
        (None, WEIGHTS, 150),
        (500, WEIGHTS, 500),
        (0.5, WEIGHTS, 105),
        (0.5, np.full(200, 3.0), 300),
        (300.0, WEIGHTS / WEIGHTS.sum(), 300),
        (0.5, WEIGHTS * 1e300, MAX_RATE * 150),
    ],
)
def test_rows_are_drawn_by_their_weights_and_trees_see_counts(max_samples, weights, n_draws):
    model = forest(40, max_samples=max_samples).fit(X, Y, weights)
    counts = counts_of(model)
    for own in np.unique(weights):
        expected = 40 * n_draws * weights[weights == own].sum() / weights.sum()
        assert abs(counts[:, weights == own].sum() - expected) <= 4 * np.sqrt(expected)
    roots = [tree.tree_.weighted_n_node_samples[0] for tree in model]
    np.testing.assert_array_equal(roots, counts.sum(axis=1))


def test_weights_that_leave_few_draws_are_pointed_out():
    with pytest.warns(UserWarning, match="of the total sample weight, 1, .* about 1 of"):
        forest(max_samples=0.5).fit(X, Y, np.full(200, 1 / 200))


def test_an_empty_draw_takes_a_row_by_its_weight():
    model = RandomForestRegressor(300, max_samples=1, random_state=0).fit(X[:2], [0, 1], [1, 9])
    lone = [rows[0] for rows in model.estimators_samples_ if len(rows) == 1]
    assert np.mean(lone) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample"])
def test_one_row_may_take_nearly_all_the_draws(device, class_weight):
    rows = np.random.default_rng(0).normal(size=(1500, 2))
    labels = (rows.sum(axis=1) > 0).astype(int)
    weights = np.append(3e5, np.geomspace(0.01, 400, 1499))
    model = forest(2, max_samples=0.5, class_weight=class_weight).fit(rows, labels, weights)
    counts = counts_of(model, 1500)[0]
    assert counts[0] > 2**16
    balances = class_weight == "balanced_subsample"
    factors = counts.sum() / 2 / np.bincount(labels, counts) if balances else np.ones(2)
    alone = clone(model[0]).set_params(device="cpu").fit(rows, labels, counts * factors[labels])
    assert_same_tree(model[0].tree_, alone.tree_)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
@pytest.mark.parametrize("weights", [None, WEIGHTS + 5 * Y, np.bincount(Y)[Y]])
def test_balanced_classes_are_as_likely_whatever_the_rows_weigh(class_weight, weights):
    model = forest(60, class_weight=class_weight).fit(np.zeros((200, 1)), Y, weights)
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.5, 0.5]], atol=0.02)


def test_balancing_keeps_the_sum_of_the_weights():
    weights = WEIGHTS + 50 * Y
    model = forest(20, class_weight="balanced", max_samples=1.0).fit(X, Y, weights)
    assert counts_of(model).sum(axis=1).mean() == pytest.approx(weights.sum(), rel=0.03)


def test_a_balanced_forest_predicts_as_scikit_learns():
    need_scikit_learn("1.9", "forests multiply by the weights")
    X, y = make_classification(3000, 10, weights=[0.9], class_sep=0.5, random_state=0)
    ours, theirs = (
        kind(50, class_weight="balanced", random_state=0).fit(X[:800], y[:800])
        for kind in (RandomForestClassifier, ensemble.RandomForestClassifier)
    )
    for measure in (
        lambda model: balanced_accuracy_score(y[800:], model.predict(X[800:])),
        lambda model: model.predict_proba(X[800:])[:, 1].mean(),
    ):
        assert measure(ours) == pytest.approx(measure(theirs), abs=0.025)


def test_without_a_bootstrap_weights_multiply(device):
    model = forest(1, bootstrap=False, class_weight={1: 3}).fit(X, Y, WEIGHTS)
    total = model[0].tree_.weighted_n_node_samples[0]
    assert total == pytest.approx(np.sum(WEIGHTS * (1 + 2 * Y)))
    np.testing.assert_array_equal(model.estimators_samples_, [np.arange(200)])


@pytest.mark.parametrize("weights", [None, WEIGHTS > 0, WEIGHTS], ids=["none", "mask", "uneven"])
def test_samples_outlast_saving_trimming_and_a_warm_start(weights, tmp_path):
    model = forest(2, warm_start=True).fit(X, Y, weights)
    assert_survives(model)
    expected = forest(4).fit(X, Y, weights).estimators_samples_
    model = reloaded(model, tmp_path / "model").set_params(n_estimators=4).fit(X, Y, weights)
    np.testing.assert_equal(model.estimators_samples_, expected)
    model.estimators_ = copy.deepcopy(model.estimators_[::-2])
    np.testing.assert_equal(reloaded(model, tmp_path / "model").estimators_samples_, expected[::-2])


@pytest.mark.parametrize("change", ["rows", "weights", "rate", "joined"])
def test_trees_from_other_rows_have_no_samples(change, tmp_path):
    model = forest(2, warm_start=True).fit(X, Y)
    if change == "joined":
        model.estimators_[:0] = forest(2).fit(X[::-1], Y[::-1]).estimators_
    else:
        model.set_params(n_estimators=4, max_samples=0.5 if change == "rate" else None)
        step = -1 if change == "rows" else 1
        model.fit(X[::step], Y[::step], WEIGHTS if change == "weights" else None)
    for own in model, reloaded(model, tmp_path / "model"):
        with pytest.raises(AttributeError, match=r"estimators_\[0\] was not grown with the rows"):
            _ = own.estimators_samples_
    del model.estimators_[:2]
    sizes = [tree.tree_.weighted_n_node_samples[0] for tree in model]
    assert list(map(len, model.estimators_samples_)) == sizes


def test_an_unfitted_forest_or_an_older_file_has_no_samples():
    assert not hasattr(ExtraTreesRegressor(), "estimators_samples_")
    older = histree.load(examples.FOLDER / "format_1" / "forest_classifier.histree")
    with pytest.raises(AttributeError, match="saved by a release that did not record"):
        _ = older.estimators_samples_
