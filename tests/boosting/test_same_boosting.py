"""A boosted model is the same, bit for bit, on any threads, on a GPU and on any partitions."""

import _thread
import os
import signal

import numpy as np
import pytest

from boosted import LOSSES, assert_same_boosting, booster, rows_for, values
from drawing import SEEDS, for_random
from histree.boosting import batches, features, growth, team
from histree.data.arrays import to_host

VARIED = {
    "seed": SEEDS,
    "loss": LOSSES,
    "is_weighted": [False, True],
    "splitter": ["hist", "best"],
    "shape": [{}, {"max_leaf_nodes": None, "max_depth": 5}, {"max_leaf_nodes": 5}],
    "draws": [{}, {"subsample": 0.6, "max_features": 0.5}],
}


def case(seed, loss, is_weighted, splitter, shape, draws, n_rows):
    """Return a model and its rows. One column has too many categories for a byte."""
    X, y, weights = rows_for(loss, n_rows, seed, n_features=19)
    rng = np.random.default_rng(seed)
    X[:, 6] = np.where(
        rng.random(n_rows) < 0.5, np.arange(n_rows) % 290, np.argsort(y).argsort() * 9 // n_rows
    )
    X[::17, 6] = np.nan
    weights[::11] = 0
    parameters = {"splitter": splitter, "early_stopping": True, "max_iter": 2} | shape | draws
    model = booster(loss, categorical_features=[3, 4, 6], device="cpu", **parameters)
    return model, (X, y, weights if is_weighted else None)


def refitted(model, rows, **parameters):
    return type(model)(**model.get_params() | parameters).fit(*rows)


@for_random(20, n_rows=[900, 9000, 40_000], n_jobs=[2, 3, 7], **VARIED)
def test_on_any_threads(n_rows, n_jobs, seed, loss, is_weighted, splitter, shape, draws):
    model, rows = case(seed, loss, is_weighted, splitter, shape, draws, n_rows)
    assert_same_boosting(refitted(model, rows, n_jobs=n_jobs), refitted(model, rows, n_jobs=1))


@for_random(200, is_there=[False, True], **VARIED)
def test_on_a_gpu(cupy, is_there, seed, loss, is_weighted, splitter, shape, draws):
    model, rows = case(seed, loss, is_weighted, splitter, shape, draws, 1200)
    there = [None if array is None else cupy.asarray(array) for array in rows]
    on_gpu = refitted(model, there if is_there else rows, device="cuda")
    assert on_gpu.device_ == "cuda:0"
    assert_same_boosting(on_gpu, model.fit(*rows))
    np.testing.assert_array_equal(to_host(values(model, there[0])), values(model, rows[0]))


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_on_a_gpu_with_given_rows_and_a_warm_start(cupy, loss):
    X, y, weights = rows_for(loss, 5000 if loss == "two" else 300)
    given = dict(zip(["X_val", "y_val", "sample_weight_val"], rows_for(loss, 200, 1), strict=True))
    model = booster(loss, max_iter=1, warm_start=True, device="cuda").fit(X, y, weights, **given)
    model.set_params(max_iter=2).fit(X, y, weights, **given)
    assert_same_boosting(model, booster(loss, max_iter=2, device="cpu").fit(X, y, weights, **given))
    stages = [to_host(stage) for stage in model.staged_predict(cupy.asarray(X))]
    np.testing.assert_array_equal(stages, list(model.staged_predict(X)))


def test_a_scorer_on_a_gpu(cupy):
    X, y, _ = rows_for("two")
    model = booster("two", early_stopping=True, scoring="roc_auc", device="cpu").fit(X, y)
    assert_same_boosting(refitted(model, [cupy.asarray(X), cupy.asarray(y)], device="auto"), model)


def test_rows_stay_on_the_gpu_between_rounds(cupy):
    """So what a further round moves does not grow with the rows."""
    if not hasattr(cupy, "emulator"):
        pytest.skip("only the emulator counts bytes")

    def bytes_moved(n_rows, n_rounds):
        cupy.counts.clear()
        model = booster("two", max_iter=n_rounds, max_depth=2, early_stopping=True, device="cuda")
        model.fit(*rows_for("two", n_rows, n_values=8)[:2])
        return cupy.counts["bytes read back"] + cupy.counts["bytes uploaded"]

    small, large = (bytes_moved(n, 2) - bytes_moved(n, 1) for n in (2000, 20_000))
    assert large < small + 1000


def test_auto_checks_a_gpu_and_blames_it_for_no_overflow(cupy, monkeypatch):
    monkeypatch.setattr("histree.dispatch.trust._ROWS", 3000)
    X, y, _ = map(cupy.asarray, rows_for("poisson"))
    with pytest.raises(ValueError, match="overflowed"):
        booster("poisson", learning_rate=1e4).fit(X, y)
    assert booster("poisson").fit(X, y).device_ == "cuda:0"


@for_random(12, cuts=[[1, 1, 700], [450], [100, 200, 300, 899]], **VARIED)
def test_on_any_partitions(
    client, monkeypatch, cuts, seed, loss, is_weighted, splitter, shape, draws
):
    from clusters import spread

    monkeypatch.setattr(features, "SAMPLE_ROWS", 500)
    model, rows = case(seed, loss, is_weighted, splitter, shape, draws, 900)
    spread_out = refitted(model, [spread(array, cuts) for array in rows])
    assert spread_out.device_ == "dask"
    assert_same_boosting(spread_out, model.fit(*rows))


def test_a_frame_on_a_cluster_that_loses_a_worker(client, monkeypatch):
    from clusters import CUTS, frame, spread

    X, _, y = frame()
    advance, calls = batches.advance_tree, []

    def advance_and_kill(state):
        calls.append(None)
        if len(calls) == 6:
            busiest = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            os.kill(client.run(os.getpid, workers=[busiest])[busiest], signal.SIGKILL)
        return advance(state)

    monkeypatch.setattr(batches, "advance_tree", advance_and_kill)
    lazy = spread(X, CUTS)
    model = booster("three", max_iter=2, max_depth=2).fit(lazy, y, X_val=X[:99], y_val=y[:99])
    assert len(calls) > 6
    assert_same_boosting(
        model, booster("three", max_iter=2, max_depth=2).fit(X, y, X_val=X[:99], y_val=y[:99])
    )
    for method in "predict", "predict_proba", "decision_function":
        np.testing.assert_array_equal(
            getattr(model, method)(lazy).compute(), getattr(model, method)(X)
        )
    assert model.score(lazy, y) == model.score(X, y)


@pytest.mark.parametrize("refused", [{"scoring": "r2"}, {"warm_start": True}, {"device": "cuda"}])
def test_what_a_cluster_refuses(client, refused):
    from clusters import CUTS, spread

    X, y, _ = rows_for("squared_error")
    with pytest.raises(ValueError, match="not supported for Dask"):
        booster("squared_error", **refused).fit(spread(X, CUTS), y)


@pytest.mark.parametrize("splitter", ["hist", "best"])
def test_with_no_room_to_keep_histograms(device, splitter, monkeypatch):
    X, y, _ = rows_for("two", 800)
    model = booster("two", max_iter=2, splitter=splitter, device="cpu").fit(X, y)
    monkeypatch.setattr(growth, "POOL_BYTES", 0)
    monkeypatch.setattr(growth, "MOST_BATCH_NODES", 2)
    monkeypatch.setattr(batches, "GATHERED_ITEMS", 10)
    assert_same_boosting(refitted(model, (X, y), device=device), model)


@pytest.mark.parametrize("fault", ["refused", "dead", "asleep"])
def test_helpers_that_never_work_are_not_waited_for(monkeypatch, fault):
    X, y, _ = rows_for("two", 9000)
    expected = booster("two", n_jobs=1).fit(X, y)

    def start(*_):
        if fault == "refused":
            raise RuntimeError("can't start new thread")

    if fault == "asleep":
        monkeypatch.setattr(team.TeamRows, "_help", lambda self: None)
    else:
        monkeypatch.setattr(_thread, "start_new_thread", start)
    assert_same_boosting(booster("two", n_jobs=3).fit(X, y), expected)


def test_for_any_order_of_the_rows():
    X, y, weights = rows_for("three", 3000)
    order = np.random.default_rng(0).permutation(len(y))
    model = booster("three", early_stopping=True, validation_fraction=None).fit(X, y, weights)
    assert_same_boosting(refitted(model, (X[order], y[order], weights[order])), model)
