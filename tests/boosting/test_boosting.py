"""What boosting does with users' rows and parameters."""

import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import histree
from boosted import LOSSES, assert_same_boosting, booster, rows_for, values
from drawing import SEEDS, for_random
from histree.boosting import rounds
from histree.training import progress
from saved import examples
from saved.round_trips import assert_survives, reloaded

each_loss = pytest.mark.parametrize("loss", LOSSES)


def test_more_leaves_than_a_byte_can_number():
    X, y, _ = rows_for("squared_error", 3000)
    parameters = {"max_leaf_nodes": None, "min_samples_leaf": 1, "learning_rate": 1.0}
    for loss in "squared_error", "absolute_error":
        model = booster(loss, early_stopping=True, validation_fraction=None, **parameters).fit(X, y)
        assert model._model.trees[0].n_leaves > 300
        errors = model.predict(X) - y
        expected = np.mean(errors**2) / 2 if loss == "squared_error" else np.mean(abs(errors))
        assert -model.train_score_[-1] == pytest.approx(expected, rel=1e-9, abs=1e-30)


@each_loss
def test_a_batch_predicts_as_single_rows_do(loss):
    X, y, _ = rows_for(loss, 1100)
    X[:20, 0] = np.repeat([np.inf, -np.inf], 10)
    model = booster(loss, max_iter=30, categorical_features=[3]).fit(X, y)
    assert model._model.packed_outputs[0].sweeps is not None
    tree = model._model.trees[0]
    for row, node in enumerate(np.flatnonzero((tree.feature >= 0) & (tree.feature != 3))):
        X[50 + row, tree.feature[node]] = tree.threshold[node]
    X[::7, ::3] = np.nan
    one_by_one = np.concatenate([values(model, part) for part in np.array_split(X, 20)])
    np.testing.assert_array_equal(values(model, X), one_by_one)


@each_loss
def test_a_warm_start_after_loading_gives_the_same_model(loss, tmp_path):
    X, y, weights = rows_for(loss)
    draws = {"subsample": 0.7, "max_features": 0.6, "early_stopping": True}
    first = booster(loss, max_iter=2, warm_start=True, **draws).fit(X, y, weights)
    assert_survives(first)
    expected = booster(loss, max_iter=5, **draws).fit(X, y, weights)
    for model in reloaded(first, tmp_path / "a.histree"), pickle.loads(pickle.dumps(first)):
        model.set_params(max_iter=5, random_state=9).fit(X, y, weights)
        assert_same_boosting(model, expected)


def test_a_warm_start_on_few_rows_still_stops_early():
    X, y, _ = rows_for("two", 900)
    model = booster("two", max_iter=500, warm_start=True)
    model.fit(X[:400], y[:400], X_val=X[400:600], y_val=y[400:600]).fit(X[600:], y[600:])
    assert model.do_early_stopping_
    assert len(model.validation_score_) - 1 == model.n_iter_ < 500


def test_a_warm_start_on_other_rows_is_judged_by_those():
    X, y, _ = rows_for("squared_error", 1200)
    model = booster("squared_error", max_iter=10, n_iter_no_change=3, warm_start=True)
    model.fit(X[:400], y[:400], X_val=X[400:600], y_val=y[400:600])
    later = 10 * y  # whose loss falls with every round, but stays far above the earlier one
    model.set_params(max_iter=20).fit(X[600:], later[600:], X_val=X[:400], y_val=later[:400])
    assert model.validation_score_[-1] < model.validation_score_[:11].min()
    assert model.n_iter_ == 20


def test_a_warm_start_on_the_same_rows_stops_where_one_fit_does():
    X, y, _ = rows_for("two")
    whole = booster("two", max_iter=500, early_stopping=True).fit(X, y)
    model = booster("two", max_iter=whole.n_iter_ - 2, early_stopping=True, warm_start=True)
    assert_same_boosting(model.fit(X, y).set_params(max_iter=500).fit(X, y), whole)


def test_what_a_warm_start_refuses():
    X, y, _ = rows_for("poisson")
    model = booster("poisson", warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="max_iter=2 must be at least n_iter_=4"):
        model.set_params(max_iter=2).fit(X, y)
    with pytest.raises(ValueError, match="loss must stay"):
        model.set_params(max_iter=9, loss="squared_error").fit(X, y)
    assert model.n_iter_ == 4


@for_random(20, seed=SEEDS, loss=LOSSES[:-1], splitter=["hist", "best"])
def test_predictions_are_monotonic(seed, loss, splitter):
    X, y, _ = rows_for(loss, 400, seed)
    model = booster(loss, splitter=splitter, min_samples_leaf=3, monotonic_cst={0: 1, 1: -1})
    model.fit(X, y)
    for feature, direction in model.monotonic_cst.items():
        probes = np.repeat(X[:40], 60, axis=0)
        probes[:, feature] = np.tile(np.linspace(-3, 3, 60), 40)
        scores = getattr(model, "decision_function", model.predict)(probes).reshape(40, 60)
        assert np.all(direction * np.diff(scores) >= -1e-12)


def test_constraints_take_names_and_ordered_categories():
    X, _, y = examples.rows()
    sets = [["size", "grade"], ["colour"]]
    model = booster(
        "squared_error", min_samples_leaf=3, monotonic_cst={"grade": 1}, interaction_cst=sets
    )
    for tree in model.fit(X, y)._model.trees:
        used = set(X.columns[tree.feature[tree.feature >= 0]])
        assert any(used <= set(own) for own in sets) or not used & {"size", "grade", "colour"}
    by_grade = [model.predict(X.assign(grade=grade)) for grade in "SML"]
    assert np.all(np.diff(by_grade, axis=0) >= 0)


def test_subsample_and_max_features_draw_their_shares():
    X, y, _ = rows_for("squared_error", 5000)
    trees = booster("squared_error", subsample=0.3, max_iter=10).fit(X, y)._model.trees
    sizes = [tree.n_node_samples[0] for tree in trees]
    assert len(set(sizes)) > 5
    assert np.mean(sizes) == pytest.approx(1500, abs=50)
    trees = (
        booster("squared_error", max_features=0.1, max_iter=60, max_depth=1).fit(X, y)._model.trees
    )
    assert {tree.feature[0] for tree in trees} == set(range(6))


def test_a_share_of_each_class_is_set_aside_even_if_the_rows_are_sorted():
    X, y, _ = rows_for("three", 12_000)
    X, y = X[np.argsort(y)], np.sort(y)
    seen = []

    def scorer(model, X, y):
        seen.append(np.bincount(y))
        return -log_loss(y, model.predict_proba(X.copy()))  # a copy, so that the trees are walked

    model = booster("three", scoring=scorer).fit(X, y)
    assert model.do_early_stopping_
    assert model._model.trees[0].n_node_samples[0] == 10_800
    np.testing.assert_allclose(seen[1], np.bincount(y) / 10, atol=1)
    assert seen[0].sum() == 10_000
    by_loss = booster("three").fit(X, y)
    np.testing.assert_allclose(by_loss.validation_score_, model.validation_score_, rtol=1e-12)


def test_early_stopping_ends_a_fit_on_noise_and_shows_its_loss(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    X, y, _ = rows_for("two", 2000)
    model = booster("two", max_iter=500, early_stopping=True, verbose=1).fit(X, np.roll(y, 1))
    assert 10 <= model.n_iter_ < 30
    assert len(model.train_score_) == len(model.validation_score_) == model.n_iter_ + 1
    assert f"validation loss {-model.validation_score_[-1]:.5g}" in capsys.readouterr().err


def test_importances_are_shares_of_the_drop_in_loss():
    X, y, _ = rows_for("squared_error", 3000)
    model = booster(
        "squared_error", learning_rate=1.0, interaction_cst="no_interactions", max_iter=3
    )
    stages = [np.full(len(y), y.mean()), *model.fit(X, y).staged_predict(X)]
    drops = -np.diff([np.sum((stage - y) ** 2) for stage in stages])
    expected = np.bincount([tree.feature[0] for tree in model._model.trees], drops, 6)
    np.testing.assert_allclose(model.feature_importances_, expected / drops.sum(), atol=1e-7)


def frame_of_many(n_rows, n_categories, seed):
    rng = np.random.default_rng(seed)
    shop = rng.integers(n_categories, size=n_rows)
    effects = np.random.default_rng(99).normal(size=n_categories)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "shop": [f"s{i}" for i in shop]})
    X.loc[shop == 0, "shop"] = None
    return X, X["x"] + effects[shop] + rng.normal(size=n_rows) / 2


@pytest.mark.parametrize("n_categories", [255, 256, 900])
def test_many_categories_are_learned(n_categories):
    X, y = frame_of_many(40_000, n_categories, 0)
    model = booster(
        "squared_error", max_iter=100, early_stopping=True, validation_fraction=None
    ).fit(X, y)
    assert model.score(*frame_of_many(5000, n_categories, 1)) > 0.85  # the most is about 0.89
    assert -model.train_score_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2)
    assert_survives(model)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("n_ids", [150, 400, 6000])
def test_a_column_of_ids_does_little_harm(n_ids):
    X, y, _ = rows_for("squared_error", 12_000)
    X = pd.DataFrame(X).add_prefix("x")
    with_ids = X.assign(id=[f"u{i}" for i in np.random.default_rng(0).integers(n_ids, size=len(X))])
    plain, other = (
        booster("squared_error", max_iter=100).fit(Z[:6000], y[:6000]).score(Z[6000:], y[6000:])
        for Z in (X, with_ids)
    )
    assert other > plain - 0.005


@pytest.mark.parametrize(
    "x",
    [
        1_700_000_000 + np.arange(4),
        np.arange(4) * 1e-9,
        [1.0, 1.0, np.nextafter(1, 2), np.nextafter(1, 2)],
        [0, 1e308, 1.7e308, np.inf],
        [-np.inf, -np.inf, np.inf, np.inf],
        [-5e-324, -0.0, 5e-324, 1],
        [5, 5, np.nan, np.nan],
    ],
)
@pytest.mark.parametrize("splitter", ["hist", "best"])
def test_hard_values_are_parted(x, splitter, device):
    X, y = np.reshape(x, (4, 1)), [0, 0, 1, 1]
    assert booster("two", min_samples_leaf=1, splitter=splitter).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("factor", [2.0**-400, 2.0**400])
def test_the_units_of_targets_and_weights_do_not_matter(factor):
    X, y, weights = rows_for("squared_error")
    expected = booster("squared_error").fit(X, y, weights).predict(X)
    scaled = booster("squared_error").fit(X, y * factor, weights * 2.0**-40)
    np.testing.assert_array_equal(scaled.predict(X), expected * factor)
    assert_survives(scaled)


@each_loss
def test_rows_of_weight_zero_are_left_out(loss):
    X, y, weights = rows_for(loss)
    weights[::3] = 0
    if loss == "gamma":
        y[::3] = -1
    kept = weights > 0
    model = booster(loss, early_stopping=True).fit(X, y, weights)
    assert_same_boosting(
        model, booster(loss, early_stopping=True).fit(X[kept], y[kept], weights[kept])
    )


def test_constant_targets_and_one_class():
    X = rows_for("two")[0]
    assert set(booster("squared_error").fit(X, np.full(len(X), 0.5)).predict(X)) == {0.5}
    model = booster("two").fit(X, ["a"] * len(X))
    assert set(model.predict(X)) == {"a"}
    np.testing.assert_allclose(model.predict_proba(X), np.ones((len(X), 1)))
    assert not model.feature_importances_.any()


@pytest.mark.parametrize(
    ("loss", "parameters", "message"),
    [
        ("poisson", {"learning_rate": 1e4}, "overflowed with loss='poisson'"),
        ("gamma", {"learning_rate": 1e4, "max_iter": 1}, "overflowed with loss='gamma'"),
        ("squared_error", {"learning_rate": 1e100}, "The fit overflowed"),
        ("three", {"monotonic_cst": [1, 0, 0, 0, 0, 0]}, "not supported for multiclass"),
        ("two", {"monotonic_cst": {3: 1}, "categorical_features": [3]}, "Categorical.*column 3"),
        ("two", {"monotonic_cst": [1]}, r"shape \(1,\), but X has 6"),
        ("two", {"monotonic_cst": {0: 2}}, "-1, 0 or 1"),
        ("two", {"monotonic_cst": {"a": 1}}, "X has no column names"),
        ("two", {"interaction_cst": [0, 1]}, "sequence of lists"),
        ("two", {"interaction_cst": [[6]]}, "not a column of X"),
        ("two", {"early_stopping": True, "validation_fraction": 600}, "cannot set aside 600"),
        ("two", {"subsample": 0}, "subsample must be"),
        ("two", {"max_features": 1}, "must be a float, the fraction"),
        ("two", {"learning_rate": 0}, "learning_rate must be"),
        ("two", {"splitter": "random"}, "splitter='random' is not supported"),
        ("huber", {}, "loss='huber' is not supported"),
    ],
)
def test_bad_parameters_get_a_clear_error(loss, parameters, message):
    model = booster(loss, **parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(*rows_for(loss)[:2])
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("loss", "y", "given", "message"),
    [
        ("poisson", [1, -1], {}, "requires non-negative y, but y has -1"),
        ("poisson", [0, 0], {}, r"requires sum\(y\) > 0"),
        ("gamma", [1, 0], {}, "requires strictly positive y"),
        ("gamma", [1, 1], {"X_val": [[0]], "y_val": [0]}, "validation rows.*strictly positive"),
        (
            "two",
            [0, 1],
            {"X_val": [[0], [0]], "y_val": [0, 2]},
            "label that is not in the training rows",
        ),
        ("two", [0, 1], {"X_val": [[0]]}, "need both"),
    ],
)
def test_bad_targets_get_a_clear_error(loss, y, given, message):
    with pytest.raises(ValueError, match=message):
        booster(loss).fit([[0], [1]], y, **given)


def test_exports_refuse_by_name():
    model = booster("two").fit(*rows_for("two")[:2])
    with pytest.raises(
        TypeError, match=r"single-tree histree model, not .*HistGradientBoostingClassifier"
    ):
        histree.export_text(model)


def test_an_interrupt_ends_the_helpers_and_changes_nothing(monkeypatch):
    X, y, _ = rows_for("two", 9000)
    model = booster("two", n_jobs=3).fit(X, y)
    before, start_tree, calls = vars(model), rounds.start_tree, []

    def interrupt(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        start_tree(*arguments)

    monkeypatch.setattr(rounds, "start_tree", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, ~y)
    assert vars(model) is before


def test_fits_from_several_threads():
    X, y, _ = rows_for("two", 9000)
    models = [booster("two", n_jobs=2) for _ in range(4)]
    threads = [threading.Thread(target=model.fit, args=(X, y)) for model in models]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for model in models:
        assert_same_boosting(model, booster("two", n_jobs=1).fit(X, y))


def test_a_fit_takes_less_memory_than_its_input():
    X = np.random.default_rng(0).standard_normal((1_000_000, 28), np.float32)
    y = X[:, 0] > X[:, 1]
    model = booster("two", max_iter=1, n_jobs=2, device="cpu")
    model.fit(X[:20_000], y[:20_000])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


def test_a_scorer_may_use_the_stages():
    def count_stages(model, X, y):
        return len(list(model.staged_predict(X)))

    model = booster("two", early_stopping=True, scoring=count_stages).fit(*rows_for("two")[:2])
    assert model.validation_score_.tolist() == [0, 1, 2, 3, 4]


def test_thousands_of_equally_frequent_categories_are_told_apart():
    rng = np.random.default_rng(0)
    X = np.arange(60_000)[:, None] % 4000
    y = rng.normal(size=4000)[X[:, 0]]
    model = booster("squared_error", categorical_features=[0], max_iter=20, learning_rate=0.5)
    assert model.fit(X, y).score(X, y) > 0.7  # which half of the categories could not reach
