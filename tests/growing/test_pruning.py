"""Each pruner against brute force, its published definition, or another library."""

from itertools import product

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import betaincinv
from sklearn import tree as sklearn_tree
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit

from cases import CRITERIA, assert_same_tree, estimator, random_frame
from drawing import SEEDS, for_random
from histree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from histree.backends.cpu import backend as cpu_backend
from histree.estimators.pruning import PRUNERS
from histree.pruning import (
    CostComplexity,
    ErrorBased,
    MinimumError,
    Pessimistic,
    ReducedError,
    raising,
)
from histree.training.local import LocalTrainer
from histree.tree.trimming import keep_splits
from naive_families import Twin
from saved.round_trips import assert_survives

X, Y = load_breast_cancer(return_X_y=True)
FAMILIES = [*CRITERIA, "id3"]


def small_model(family, **parameters):
    if family == "id3":
        return ID3Classifier(max_depth=2, missing="learn", **parameters)
    return estimator(family, max_depth=3, **parameters)


def frame_for(family, seed, n_rows):
    return random_frame(seed, "entropy" if family == "id3" else family, n_rows, 3)


def prunings(tree, node=0):
    """List every pruned subtree, as its leaves."""
    below = product(*(prunings(tree, child) for child in tree.children(node)))
    return [[node], *(sum(parts, []) for parts in below if parts)]  # noqa: RUF017


@for_random(60, seed=SEEDS, family=FAMILIES, risk=["impurity", "error"])
def test_cost_complexity_is_optimal(seed, family, risk):
    model = small_model(family).fit(*frame_for(family, seed, 60))
    tree, risks = model.tree_, model.tree_.impurity
    if risk == "error" and family != "squared_error":
        risks = 1 - tree.value[:, 0].max(axis=1)
    risks = risks * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    options = np.array([(risks[leaves].sum(), len(leaves)) for leaves in prunings(tree)])
    table = model.prune(CostComplexity(alpha=0, risk=risk)).pruning_table_
    for alpha in [*table.alpha, *(table.alpha * 0.999), 1e9]:
        pruned = model.prune(CostComplexity(alpha=alpha, risk=risk))
        costs, row = options @ [1, alpha], pruned.pruning_table_.is_chosen
        best = min(options[costs <= costs.min() + 1e-11].tolist(), key=lambda option: option[1])
        assert pruned.get_n_leaves() == best[1] == table.n_leaves[row]
        assert table.risk[row] == approx(best[0], abs=1e-10)


@for_random(60, seed=SEEDS, family=FAMILIES, prune_ties=[False, True])
def test_reduced_error_is_optimal(seed, family, prune_ties):
    X, y, _ = frame_for(family, seed, 120)
    model, X_val, y_val = small_model(family).fit(X[::2], y[::2]), X[1::2], y[1::2]
    tree, paths = model.tree_, model.decision_path(X_val).toarray()
    if family == "squared_error":
        losses = ((y_val[:, None] - tree.value[:, 0, 0]) ** 2 * paths).sum(axis=0)
    else:
        losses = ((y_val[:, None] != model.classes_[tree.value[:, 0].argmax(1)]) * paths).sum(
            axis=0
        )
    least = min(losses[leaves].sum() for leaves in prunings(tree))
    sizes = [len(leaves) for leaves in prunings(tree) if losses[leaves].sum() <= least + 1e-9]
    pruned = model.prune(ReducedError(prune_ties=prune_ties), X_val, y_val)
    assert pruned.get_n_leaves() == (min(sizes) if prune_ties else max(sizes))
    errors = pruned.predict(X_val) - y_val
    assert np.sum(errors**2 if family == "squared_error" else errors != 0) == approx(least)


def test_the_path_is_scikit_learns():
    X, y = load_diabetes(return_X_y=True)
    X, y = X.astype(np.float32), y + np.random.default_rng(0).random(len(y))
    models = DecisionTreeRegressor, sklearn_tree.DecisionTreeRegressor
    ours, theirs = (kind(min_samples_leaf=5).cost_complexity_pruning_path(X, y) for kind in models)
    assert ours.ccp_alphas == approx(theirs.ccp_alphas)
    assert ours.impurities == approx(theirs.impurities)
    for alpha in theirs.ccp_alphas[::9] * (1 + 1e-9):
        ours, theirs = (kind(min_samples_leaf=5, ccp_alpha=alpha).fit(X, y) for kind in models)
        assert ours.predict(X) == approx(theirs.predict(X))


def stump(*leaves):
    """Fit a multiway stump whose leaves have these counts of each class."""
    rows = [
        (f"category {i}", k)
        for i, counts in enumerate(leaves)
        for k, n in enumerate(counts)
        for _ in range(n)
    ]
    return ID3Classifier().fit([row[:1] for row in rows], [row[1] for row in rows])


@pytest.mark.parametrize(
    ("leaves", "n_left"),
    [
        # The subtree has 2 + 2/2 = 3 errors of 20, and a standard error of sqrt(3 x 17 / 20) = 1.6.
        ([(15, 1), (1, 3)], 1),  # the leaf's 4 + 1/2 is within 4.6
        ([(14, 1), (1, 4)], 2),  # 5 + 1/2 is not
    ],
)
def test_pessimistic_by_its_definition(leaves, n_left):
    assert stump(*leaves).prune("pessimistic").get_n_leaves() == n_left


@pytest.mark.parametrize(
    ("leaves", "m", "n_left"),
    [
        ([(3, 2), (1, 0)], None, 1),  # 3/8 = 0.375 against 5/6 x 3/7 + 1/6 x 1/3 = 0.413
        ([(1, 1), (0, 1)], None, 1),  # 2/5 against 2/3 x 1/2 + 1/3 x 1/3 = 0.444
        ([(4, 0), (0, 1)], None, 2),  # 2/7 against 4/5 x 1/6 + 1/5 x 1/3 = 0.2
        ([(4, 0), (0, 1)], 1, 2),  # 0.2 against 4/5 x 0.04 + 1/5 x 0.4 = 0.112
        ([(4, 0), (0, 1)], 10, 2),  # 0.2 against 4/5 x 2/14 + 1/5 x 3/11 = 0.169
    ],
)
def test_minimum_error_by_its_definition(leaves, m, n_left):
    assert stump(*leaves).prune(MinimumError(m=m)).get_n_leaves() == n_left


@for_random(
    weight=[0.01, 1.0, 2.5, 40.0, 1e4, 1e7],
    share=[0, 1e-3, 0.2, 0.5, 0.97],
    confidence=[1e-4, 0.25, 0.5],
)
def test_the_binomial_bound_is_scipys(weight, share, confidence):
    found = ErrorBased(confidence=confidence, bound="binomial").estimate_errors(
        weight, weight * share
    )
    assert found / weight == approx(
        betaincinv(weight * share + 1, weight * (1 - share), 1 - confidence), rel=1e-6
    )


def test_one_standard_error():
    """The figures are from Shmueli, Patel and Bruce, Data Mining for Business Intelligence."""
    n_rows, x = 202, np.arange(4)[:, None]
    model = DecisionTreeClassifier().fit(
        np.repeat(x, [9, 1, 9, 9], axis=0), np.repeat([0, 1, 0, 1], [9, 1, 9, 9])
    )
    for n_extra, n_leaves in (
        (5, 2),
        (6, 4),
    ):  # 35 of 202 errors are within the limit, and 36 are not
        X_val = np.repeat([[0], [1], [3]], [30, n_extra, n_rows - 30 - n_extra], axis=0)
        pruned = model.prune(
            CostComplexity(risk="error", rule="one_se"), X_val, np.ones(n_rows, int)
        )
        table = pruned.pruning_table_
        assert table.loss[0] == approx(0.1485, abs=1e-4)
        assert table.loss[0] + table.standard_error[0] == approx(0.1735, abs=1e-4)
        assert pruned.get_n_leaves() == n_leaves


@pytest.mark.filterwarnings("ignore:X and y are used for validation")
@pytest.mark.parametrize("name", PRUNERS)
@for_random(15, seed=SEEDS, kind=["learn", "surrogate", "fractional", "id3"])
def test_a_pruned_model_is_whole(name, seed, kind):
    X, y, weights = random_frame(seed, "entropy", 150)
    model = ID3Classifier() if kind == "id3" else estimator("entropy", missing=kind)
    before = model.fit(X, y, weights).tree_
    pruner = CostComplexity(cv=KFold(3)) if name == "cost_complexity" else name
    is_held_out = name in ("reduced_error", "pre_pruning")
    pruned = model.prune(pruner, *((X, np.roll(y, 3)) if is_held_out else (X, y, weights)))
    tree = pruned.tree_
    assert model.tree_ is before
    assert tree.n_leaves <= before.n_leaves
    Twin(pruned, X, y, weights, "entropy").check_statistics()
    assert_same_tree(keep_splits(tree, tree.feature >= 0), tree)
    assert set(np.flatnonzero(pruned.feature_importances_)) <= set(tree.feature)
    assert_survives(pruned)
    if not tree.spreads_missing:
        np.testing.assert_array_equal(pruned.predict_proba(X), tree.value[pruned.apply(X), 0])
    if not is_held_out:
        assert_same_tree(clone(model).set_params(pruning=pruner).fit(X, y, weights).tree_, tree)


@pytest.mark.parametrize("name", ["cart", "hist", "c4.5"])
@for_random(6, seed=SEEDS)
def test_each_fold_is_a_fit_on_its_rows_alone(device, monkeypatch, name, seed):
    X, y, weights = random_frame(seed, "entropy", 90, most_categories=40)
    X, y, folds, grown = X.astype({"c0": object}), np.append(y[:-1], 99), KFold(3), []
    options = {"min_samples_leaf": 0.03, "class_weight": "balanced", "max_bins": 5, "max_depth": 4}
    model = C45Classifier(pruning=None, **options)
    if name != "c4.5":
        model = DecisionTreeClassifier(splitter="hist" if name == "hist" else "best", **options)
    weights = np.ones(90) if weights is None else weights + 1
    with monkeypatch.context() as patch:
        grow_each = LocalTrainer.grow_each
        patch.setattr(LocalTrainer, "grow_each", lambda *a: grown.extend(grow_each(*a)) or grown)
        clone(model).set_params(pruning=CostComplexity(cv=folds)).fit(X, y, weights)
    for tree, (rows, _) in zip(grown[1:], folds.split(X), strict=True):
        assert_same_tree(tree, model.fit(X.iloc[rows], y[rows], weights[rows]).tree_)


@pytest.mark.parametrize(
    "cv", [KFold(4), GroupKFold(3), TimeSeriesSplit(3)], ids=lambda cv: type(cv).__name__
)
@pytest.mark.parametrize("risk", ["impurity", "error"])
def test_the_table_holds_the_losses_of_real_fits(cv, risk):
    groups = np.arange(len(Y)) % 7 if isinstance(cv, GroupKFold) else None
    model = DecisionTreeClassifier(max_depth=4, pruning=CostComplexity(cv=cv, risk=risk))
    table, losses = model.fit(X, Y, groups=groups).pruning_table_, []
    probes = [*np.sqrt(table.alpha[:-1] * table.alpha[1:]), np.inf]
    for train, test in cv.split(X, Y, groups):
        grown = DecisionTreeClassifier(max_depth=4).fit(X[train], Y[train])
        shares = [
            grown.prune(CostComplexity(alpha=a, risk=risk)).predict_proba(X[test]) for a in probes
        ]
        brier = ((np.array(shares) - np.eye(2)[Y[test]]) ** 2).sum(axis=2)
        losses.append(np.argmax(shares, axis=2) != Y[test] if risk == "error" else brier)
    losses = np.hstack(losses)
    assert table.loss == approx(losses.mean(axis=1))
    assert table.standard_error == approx(losses.std(axis=1) / losses.shape[1] ** 0.5)
    assert table.loss[table.is_chosen] == approx(table.loss.min())
    assert table.n_leaves[table.is_chosen] == model.get_n_leaves()
    assert len(pd.DataFrame(vars(table))) == len(probes)


def test_folds_share_one_binning(monkeypatch):
    calls, bin_table = [], cpu_backend.bin_table
    monkeypatch.setattr(cpu_backend, "bin_table", lambda *a: calls.append(a) or bin_table(*a))
    DecisionTreeClassifier(pruning="cost_complexity").fit(np.tile(X, (4, 1)), np.tile(Y, 4))
    assert len(calls) == 1


def test_the_plot_has_the_one_standard_error_line():
    table = DecisionTreeClassifier(pruning="cost_complexity").fit(X, Y).pruning_table_
    lines = {line.get_label(): line for line in table.plot(matplotlib.figure.Figure().gca()).lines}
    limit = (table.loss + table.standard_error)[table.is_chosen]
    assert lines["least loss + 1 standard error"].get_ydata()[0] == limit


@pytest.mark.parametrize("pruning", ["reduced_error", CostComplexity(validation_fraction=0.25)])
def test_a_seeded_stratified_share_is_set_aside(pruning):
    y = np.append(Y[:-1], 2)
    trees = [
        DecisionTreeClassifier(pruning=pruning, random_state=s).fit(X, y).tree_
        for s in (0, None, 1)
    ]
    assert_same_tree(*trees[:2])
    assert not np.array_equal(trees[0].threshold, trees[2].threshold)
    counts = trees[0].value[0, 0] * trees[0].n_node_samples[0]
    assert counts == approx(0.75 * np.bincount(y), abs=1)
    assert counts[2] == approx(1)


def test_a_search_reaches_a_pruners_parameters():
    grid = {"pruning__alpha": [0.0, 0.005, 1.0]}
    search = GridSearchCV(DecisionTreeClassifier(pruning=CostComplexity()), grid, cv=3).fit(X, Y)
    assert search.best_params_["pruning__alpha"] < 1 < search.best_estimator_.get_n_leaves()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_node_below_an_impurity_is_a_leaf(route, criterion):
    full = estimator(criterion, max_depth=4).fit(X[:200, :4], Y[:200]).tree_
    tree = estimator(criterion, max_depth=4, min_impurity_split=0.2).fit(X[:200, :4], Y[:200]).tree_
    assert_same_tree(tree, keep_splits(full, full.impurity >= 0.2))
    assert 1 < tree.n_leaves < full.n_leaves


@pytest.mark.parametrize("name", PRUNERS)
def test_a_deep_chain_prunes(name):
    x = np.arange(3000)[:, None]
    model = DecisionTreeClassifier().fit(x, x[:, 0] % 2)
    assert model.get_depth() == 2999
    y = x[:, 0] % 2 if name == "error_based" else x[:, 0] // 2 % 2
    assert (model.prune(name, x, y).get_n_leaves() == 3000) == (name == "minimum_error")


def test_raising_in_a_chain_pours_no_more_than_rows_times_depth(monkeypatch):
    x, calls, prune_some = np.arange(600)[:, None], [], raising.prune_some
    monkeypatch.setattr(raising, "_CALL_EFFORT", 600**2)
    monkeypatch.setattr(raising, "prune_some", lambda *a: calls.append(a) or prune_some(*a))
    model = DecisionTreeClassifier(pruning="error_based").fit(x, x[:, 0] % 2, np.full(600, 50))
    assert model.get_n_leaves() == 600
    assert len(calls) <= 2


WEIGHTS = 1 + np.arange(len(Y)) % 3
NOISY = Y ^ (np.random.default_rng(0).random(len(Y)) < 0.3)
GAPPY = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)[:, :5]


@pytest.mark.parametrize("missing", ["learn", "surrogate", "fractional"])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_prune_points_out_training_rows_that_would_validate(criterion, missing, recwarn):
    rows = GAPPY[:400], NOISY[:400], WEIGHTS[:400]
    model = estimator(criterion, missing=missing).fit(*rows)
    assert model.prune("cost_complexity", *rows).get_n_leaves() < 20
    model.prune("cost_complexity", GAPPY[400:], NOISY[400:])
    model.prune("reduced_error", GAPPY[400:], NOISY[400:])
    assert not recwarn
    for pruner, given, cause in [
        ("cost_complexity", rows[:2], "with other weights"),
        ("reduced_error", rows, "are the rows"),
        ("cost_complexity", (GAPPY, NOISY), "include the rows"),
        ("pre_pruning", (GAPPY[:300], NOISY[:300]), "some of the rows"),
    ]:
        with pytest.warns(UserWarning, match=f"used for validation, but they .*{cause}"):
            model.prune(pruner, *given)
    with pytest.raises(ValueError, match="with other weights"):
        model.prune(CostComplexity(cv=3), *rows[:2])
    with pytest.raises(ValueError, match="these are different"):
        model.prune(CostComplexity(cv=3), rows[0], Y[:400], rows[2])


@pytest.mark.parametrize("scale", [2.0**495, 2.0**-460])
def test_the_scale_of_y_leaves_no_trace(scale):
    model = DecisionTreeRegressor(pruning=CostComplexity(rule="one_se"), max_depth=4)
    expected = model.fit(X[:, 1:], X[:, 0] / 8).pruning_table_
    table = model.fit(X[:, 1:], X[:, 0] / 8 * scale).pruning_table_
    np.testing.assert_array_equal(table.is_chosen, expected.is_chosen)
    assert table.standard_error / scale**2 == approx(expected.standard_error)


@pytest.mark.parametrize("weight", [1 / len(Y), 1e-320])
@pytest.mark.parametrize(
    "model",
    [
        C45Classifier(pruning=None),
        *(
            DecisionTreeClassifier(pruning=p)
            for p in ("error_based", "pessimistic", "minimum_error")
        ),
    ],
    ids=repr,
)
def test_weights_too_light_to_be_counts_are_pointed_out(model, weight):
    with pytest.warns(UserWarning, match="The weights of 569 rows add up to"):
        tree = clone(model).fit(X, Y, np.full(len(Y), weight)).tree_
    assert tree.weighted_n_node_samples[0] / weight == approx(len(Y))


def test_a_fold_may_lack_a_class_that_has_a_weight():
    model = DecisionTreeClassifier(class_weight={2: 5}, pruning=CostComplexity(cv=KFold(3)))
    assert model.fit(X, np.append(Y[:-1], 2)).tree_.weighted_n_node_samples[0] == len(Y) + 4


def test_a_label_that_training_lacked_is_a_mistake():
    model = DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
    table = model.prune(
        CostComplexity(risk="error"), [[0], [1], [1]], ["a", "b", "c"]
    ).pruning_table_
    assert table.loss == approx([1 / 3, 2 / 3])
    table = model.prune("cost_complexity", [[0], [1], [1]], ["a", "b", "c"]).pruning_table_
    assert table.loss == approx([2 / 3, 2.5 / 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.prune("reduced_error"), "pass X and y to prune"),
        (lambda m: m.prune("reduced_error", X), "both X and y"),
        (lambda m: m.prune("reduced_error", X[:0], Y[:0]), "no rows"),
        (lambda m: m.prune("reduced_error", X, Y.astype(str)), "none of the classes"),
        (lambda m: m.prune(ErrorBased(subtree_raising=True)), "needs the training rows"),
        (lambda m: m.prune(CostComplexity(cv=3), X[1:], Y[1:]), "these are different"),
        (lambda m: m.prune(CostComplexity(alpha=1, cv=3)), "only one of alpha and cv"),
        (lambda m: m.prune("best"), "pruning='best' is not supported"),
        (lambda m: m.fit(X, Y, X_val=X, y_val=Y), "not set to a method that uses validation rows"),
        (lambda m: m.fit(X, Y, groups=Y), "does not cross-validate"),
        (
            lambda m: m.set_params(pruning="reduced_error").fit(X, Y, X_val=X),
            "both X_val and y_val",
        ),
        (lambda m: m.set_params(pruning="reduced_error").fit(X[:1], Y[:1]), "too few"),
        (
            lambda m: m.set_params(pruning="cost_complexity").fit(X[:3], Y[:3]),
            "into cross-validation folds",
        ),
        (lambda m: m.set_params(pruning="pre_pruning").fit(X, Y, X_val=X[:0], y_val=[]), "X_val"),
        (lambda m: m.set_params(pruning="error_based", pruning__bound=""), r"=ErrorBased\(\)"),
        (lambda m: m.prune("reduced_error", X, Y, groups=Y), "does not cross-validate"),
        (lambda m: m.fit(X, Y, np.full(len(Y), 1e308)), "weights add up to more"),
        (lambda m: DecisionTreeRegressor(pruning=Pessimistic()).fit(X, Y), "a regression tree"),
    ],
)
def test_what_cannot_be_done_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(DecisionTreeClassifier(max_depth=3).fit(X, Y))
