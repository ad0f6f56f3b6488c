"""Random forests: their trees, their sameness, and their out-of-bag scores."""

import threading

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

import histree
from cases import assert_same_tree, random_case, random_frame
from drawing import SEEDS, for_random
from histree import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from histree.backends.cpu import backend as cpu_backend
from histree.dispatch import devices
from histree.growing.bootstrap import bootstrap_counts
from saved.round_trips import assert_survives

KINDS = {"gini": RandomForestClassifier, "squared_error": RandomForestRegressor}
each_kind = pytest.mark.parametrize("criterion", KINDS)
X, Y = np.random.default_rng(0).normal(size=(200, 9)), np.arange(200) % 2
X[:, 0] += 2 * Y


def forest(criterion, n_trees=3, **parameters):
    return KINDS[criterion](n_trees, **{"random_state": 0} | parameters)


def assert_same_forest(model, other):
    for one, another in zip(model.estimators_, other.estimators_, strict=True):
        assert_same_tree(one.tree_, another.tree_)


@parametrize_with_checks(
    [
        RandomForestClassifier(5),
        RandomForestRegressor(5),
        ExtraTreesClassifier(2),
        ExtraTreesRegressor(5),
    ],
    expected_failed_checks=lambda model: (
        {
            f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows are drawn one by one"
            for kind in ("dense", "sparse")
            if model.bootstrap
        }
    ),
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [*KINDS.values(), ExtraTreesClassifier, ExtraTreesRegressor])
def test_takes_scikit_learns_parameters_with_its_defaults(kind):
    theirs = getattr(ensemble, kind.__name__)
    defaults = theirs().get_params() | {"categorical_features": "from_dtype"}  # None since 1.10
    assert defaults.items() <= kind().get_params().items()


@each_kind
@for_random(
    30,
    seed=SEEDS,
    missing=["learn", "learn", "surrogate", "fractional"],
    max_features=[1, 0.7],
    max_leaf_nodes=[None, None, 5],
)
def test_each_tree_is_that_of_its_bootstrap(
    route, criterion, seed, missing, max_features, max_leaf_nodes
):
    X, y, weights = random_frame(seed, criterion, 80)
    parameters = {
        "missing": missing,
        "max_features": max_features,
        "max_leaf_nodes": max_leaf_nodes,
    }
    model = forest(criterion, max_depth=4, **parameters).fit(X, y, weights)
    for tree, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        alone = type(tree)(**tree.get_params() | {"device": "cpu"})
        alone.fit(X, y, np.bincount(rows, minlength=80))
        assert_same_tree(tree.tree_, alone.tree_)
    method = "predict" if criterion == "squared_error" else "predict_proba"
    each = [getattr(tree, method)(X) for tree in model.estimators_]
    np.testing.assert_allclose(getattr(model, method)(X), np.mean(each, axis=0), atol=1e-12)
    np.testing.assert_array_equal(model.apply(X).T, [tree.apply(X) for tree in model.estimators_])
    assert_survives(model)


@each_kind
@pytest.mark.parametrize("splitter", ["best", "hist", "random"])
@for_random(6, seed=SEEDS)
def test_threads_and_the_way_of_counting_leave_no_trace(criterion, splitter, monkeypatch, seed):
    X, y, weights, _ = random_case(seed, criterion, 3000)
    model = forest(criterion, 7, max_features=1, splitter=splitter, max_bins=40)
    expected = clone(model)
    with monkeypatch.context() as patch:
        patch.setattr(cpu_backend, "_DRAWN_HISTOGRAM_RATIO", 100)
        expected.set_params(n_jobs=1).fit(X, y, weights)
    monkeypatch.setattr(cpu_backend, "_DRAWN_HISTOGRAM_RATIO", 1)
    for n_jobs in 2, 3:
        assert_same_forest(model.set_params(n_jobs=n_jobs).fit(X, y, weights), expected)


@each_kind
def test_one_tree_on_all_rows_and_features_is_the_single_tree(device, criterion):
    X, y, weights = random_frame(1, criterion, 150)
    model = forest(criterion, 1, bootstrap=False, max_features=None).fit(X, y, weights)
    single = type(model.estimators_[0])().fit(X, y, weights)
    assert_same_tree(model.estimators_[0].tree_, single.tree_)
    np.testing.assert_array_equal(model.predict(X), single.predict(X))
    np.testing.assert_allclose(model.feature_importances_, single.feature_importances_)


@pytest.mark.parametrize("missing", ["learn", "surrogate", "fractional"])
def test_a_gpu_predicts_the_same_bits(cupy, missing):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X.round())
    for categorical in None, [1, 2]:
        model = forest("gini", missing=missing, categorical_features=categorical).fit(gappy, Y)
        for method in model.predict_proba, model.predict, model.apply:
            np.testing.assert_array_equal(method(cupy.asarray(gappy)).get(), method(gappy))


def test_a_batch_on_a_gpu_holds_many_trees(cupy):
    if not hasattr(cupy, "counts"):
        pytest.skip("only the emulator counts launches")
    launches = []
    for n_trees in 1, 6:
        cupy.counts.clear()
        forest("gini", n_trees, max_depth=2, device="cuda").fit(np.tile(X, (3, 1)), np.tile(Y, 3))
        launches.append(cupy.counts["launches"])
    assert launches[1] < 1.5 * launches[0]


@pytest.mark.parametrize(
    ("criterion", "load"), [("gini", load_digits), ("squared_error", load_diabetes)]
)
def test_scores_match_scikit_learns(criterion, load):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), test_size=0.4, random_state=0)
    ours = forest(criterion, 100, oob_score=True).fit(X, y)
    theirs = getattr(ensemble, type(ours).__name__)(oob_score=True, random_state=0).fit(X, y)
    assert ours.score(X_test, y_test) == pytest.approx(theirs.score(X_test, y_test), abs=0.03)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.03)


@pytest.mark.parametrize(
    ("kind", "load"), [(ExtraTreesClassifier, load_digits), (ExtraTreesRegressor, load_diabetes)]
)
def test_extra_trees_score_as_scikit_learns(kind, load):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), test_size=0.6, random_state=0)
    ours = kind(60, random_state=0).fit(X, y)
    theirs = getattr(ensemble, kind.__name__)(60, random_state=0).fit(X, y)
    assert ours.score(X_test, y_test) == pytest.approx(theirs.score(X_test, y_test), abs=0.03)
    assert_same_tree(clone(ours[0]).fit(X, y).tree_, ours[0].tree_)
    assert (type(ours.estimator_), ours.estimator_.splitter) == (type(ours[0]), "random")
    assert hasattr(kind(), "estimator")
    assert not hasattr(kind(), "estimator_")


@pytest.mark.parametrize("rate", [0.1, 1.0, 30.0])
def test_counts_are_poisson_and_ignore_the_partitioning(rate):
    rows = np.arange(200_000, dtype=np.uint32)
    counts = bootstrap_counts(7, rows, rate)
    assert [counts.mean(), counts.var()] == pytest.approx([rate, rate], rel=0.03)
    np.testing.assert_array_equal(
        bootstrap_counts(7, rows[:50], rate, first_row=99), counts[99:149]
    )


@each_kind
def test_empty_draws_give_no_nan(criterion):
    weights = np.arange(len(Y)) < 2
    model = forest(criterion, 30, max_samples=1).fit(X, Y, weights)
    values = model.predict(X) if criterion == "squared_error" else model.predict_proba(X)
    assert np.isfinite(values).all()
    assert {tree.tree_.n_node_samples[0] for tree in model.estimators_} == {1, 2}


def test_an_empty_draw_takes_one_row():
    model = forest("squared_error", 100, max_samples=1e-9).fit(X[:10], np.arange(10))
    assert {tree.tree_.n_node_samples[0] for tree in model} == {1}
    assert {tree.tree_.value.item() for tree in model} == set(range(10))


def test_rows_that_are_never_out_of_bag():
    with pytest.warns(UserWarning, match="rows are in every tree's bootstrap sample"):
        model = forest("gini", 1, oob_score=balanced_accuracy_score).fit(X, Y)
    tree = model.estimators_[0]
    is_out = bootstrap_counts(tree._seed(draws=True), np.arange(200, dtype=np.uint32), 1.0) == 0
    assert model.oob_score_ == balanced_accuracy_score(Y[is_out], tree.predict(X[is_out]))
    assert np.isfinite(model.oob_decision_function_).all()
    with pytest.warns(UserWarning, match="rows are in every tree's bootstrap sample"):
        model = forest("squared_error", 1, oob_score=True).fit(X, Y)
    assert model.oob_score_ == model.score(X[is_out], Y[is_out])
    assert np.isfinite(model.oob_prediction_).all()


@each_kind
def test_a_warm_start_gives_the_forest_of_one_fit(criterion):
    model = forest(criterion, 10, warm_start=True).fit(X, Y)
    first, _ = model.estimators_[0], model.predict(X)
    model.set_params(n_estimators=30, oob_score=True).fit(X, Y)
    whole = forest(criterion, 30, oob_score=True).fit(X, Y)
    assert_same_forest(model, whole)
    assert (model.estimators_[0], model.oob_score_) == (first, whole.oob_score_)
    np.testing.assert_array_equal(model.predict(X), whole.predict(X))
    with pytest.raises(ValueError, match="n_estimators must be an integer of at least 30"):
        model.set_params(n_estimators=5).fit(X, Y)


@pytest.mark.parametrize(
    "change",
    [
        {"missing": "fractional"},
        {"categorical_features": [1]},
        {"max_samples": 0.5},
        {"bootstrap": False},
    ],
    ids=str,
)
def test_a_warm_start_refuses_changes_that_would_mislead(change):
    model = forest("gini", warm_start=True, **change).fit(X, Y)
    model.set_params(**forest("gini", 30, warm_start=True, oob_score=True).get_params())
    with pytest.raises(ValueError, match=f"With warm_start.* {next(iter(change))}"):
        model.fit(X, Y)


@each_kind
@pytest.mark.parametrize("missing", ["learn", "surrogate", "fractional"])
def test_a_warm_start_scores_out_of_bag_only_on_the_same_rows(criterion, missing):
    X, y, weights = random_frame(3, criterion, 200)
    model = forest(criterion, 25, warm_start=True, missing=missing).fit(X, y, weights)
    model.set_params(n_estimators=26, oob_score=True).fit(X, y, weights)
    with pytest.raises(ValueError, match="rows in the same order"):
        model.set_params(n_estimators=27).fit(X[::-1], y[::-1], weights)


def test_a_warm_start_that_adds_no_trees_says_so():
    model = forest("gini", warm_start=True).fit(X, Y)
    with pytest.warns(UserWarning, match="adds no trees"):
        model.fit(X, 1 - Y)


def test_forests_on_the_same_columns_can_be_joined():
    model, other = forest("gini").fit(X[:100], Y[:100]), forest("gini").fit(X[100:], Y[100:])
    expected = (model.predict_proba(X) + other.predict_proba(X)) / 2
    model.estimators_ += other.estimators_
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_trees_that_do_not_suit_a_forest_are_refused():
    model = forest("gini").fit(X, Y)
    own = model.estimators_
    for other in [
        forest("gini").fit(np.column_stack([X, Y]), Y),
        forest("gini").fit(X, Y + 1),
        forest("squared_error").fit(X, Y),
        forest("gini", missing="fractional").fit(X, Y),
        ensemble.RandomForestClassifier(1).fit(X, Y),
    ]:
        model.estimators_ = own + other.estimators_
        for method in model.predict, model.apply:
            with pytest.raises(ValueError, match=r"estimators_\[3\] is not compatible"):
                method(X)
    model.estimators_ = []
    with pytest.raises(ValueError, match="no trees"):
        model.predict(X)


@each_kind
def test_each_tree_is_one_that_the_exports_take(criterion, tmp_path):
    X, y, weights = random_frame(1, criterion, 80)
    tree = forest(criterion, max_depth=2).fit(X, y, weights)[1]
    column = X.columns[tree.tree_.feature[0]]
    assert column in histree.export_text(tree)
    assert column in histree.export_graphviz(tree)
    assert column in histree.export_sql(tree, dialect="sqlite")
    assert column in histree.export_rules(tree)[0]["conditions"]
    np.testing.assert_array_equal(tree.explain(X).prediction, tree.predict(X))
    tree.save(tmp_path / "tree")
    assert_same_tree(histree.load(tmp_path / "tree").tree_, tree.tree_)


def test_a_forest_is_a_sequence_of_trees_with_paths():
    model = forest("gini").fit(X, Y)
    assert (len(model), model[-1], list(model)) == (3, model.estimators_[2], model.estimators_)
    assert forest("gini")
    paths, starts = model.decision_path(X)
    assert starts[-1] == paths.shape[1]
    for tree, start, stop in zip(model, starts[:-1], starts[1:], strict=True):
        assert (paths[:, start:stop] != tree.decision_path(X)).nnz == 0


def test_each_bootstrap_can_be_balanced():
    model = forest("gini", class_weight="balanced_subsample").fit(X, np.arange(200) < 30)
    np.testing.assert_allclose([tree.tree_.value[0, 0] for tree in model.estimators_], 0.5)


@pytest.mark.parametrize(
    "parameters",
    [
        {"bootstrap": False, "oob_score": True},
        {"oob_importances": True, "bootstrap": False},
        {"oob_importances": "yes"},
        {"max_samples": 0},
        {"max_samples": -0.5},
        {"bootstrap": 2},
        {"class_weight": "balanced_bootstrap"},
    ],
    ids=str,
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        forest("gini", **parameters).fit(X, Y)


def test_an_interrupt_stops_every_thread(monkeypatch):
    grow, grown, interrupted = devices.grow, [], threading.Event()

    def interrupt(*arguments):
        if threading.current_thread() is threading.main_thread():
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait()
        grown.extend(trees := grow(*arguments))
        return trees

    monkeypatch.setattr(devices, "grow", interrupt)
    model = RandomForestClassifier(200, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert len(grown) < 10
    assert not hasattr(model, "estimators_")


@pytest.mark.parametrize("n_rows", [129, 1000, 9000])
def test_threads_share_a_prediction_without_changing_it(n_rows):
    X = np.random.default_rng(0).random((n_rows, 4))
    model = RandomForestRegressor(40, max_depth=3, n_jobs=1).fit(X[:100], X[:100, 0])
    alone = model.predict(X)
    assert np.array_equal(model.set_params(n_jobs=3).predict(X), alone)
