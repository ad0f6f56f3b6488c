"""A fit on a cluster that is interrupted, or loses workers, ends well or with a clear error."""

import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import numpy as np
import pytest

from clusters import (
    CUTS,
    N_ROWS,
    eventually,
    fit_both_ways,
    holds_nothing,
    interfere,
    kill_the_holder_of_a_shard,
    local_client,
    numbers,
    spread,
)
from histree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from histree.cluster import link


class InterruptsWhenFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "press",
    [
        lambda _: signal.raise_signal(signal.SIGINT),
        lambda _: [signal.raise_signal(signal.SIGINT) for _ in range(2)],
        lambda _: InterruptsWhenFreed(),
    ],
    ids=["once", "twice", "in a finaliser"],
)
def test_ctrl_c_leaves_nothing_on_the_workers(client, monkeypatch, press):
    calls = interfere(monkeypatch, press)
    X, _, y = numbers()
    model = DecisionTreeClassifier()
    with pytest.raises(KeyboardInterrupt) as caught:
        model.fit(spread(X, CUTS), y)
    assert eventually(lambda: holds_nothing(client))
    assert caught.traceback  # which keeps every frame of the fit alive
    assert not hasattr(model, "tree_")
    assert len(calls) == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_persisted_input_outlives_the_fit(client):
    X, _, y = numbers()
    lazy = client.persist(spread(X, CUTS) + 0)
    DecisionTreeClassifier(max_depth=1).fit(lazy, y)
    np.testing.assert_array_equal(lazy.compute(), X)


def test_a_killed_worker_does_not_change_the_tree(client, monkeypatch):
    calls = interfere(monkeypatch, lambda found: kill_the_holder_of_a_shard(client, found))
    X, _, y = numbers()
    fit_both_ways(DecisionTreeClassifier(), X, y)
    assert len(calls) > 2


def test_rows_that_come_back_different_are_an_error(client, monkeypatch):
    def unseeded():
        return np.random.default_rng(uuid.uuid4().int).normal(size=(N_ROWS, 3))

    interfere(monkeypatch, lambda found: kill_the_holder_of_a_shard(client, found))
    X = da.from_delayed(dask.delayed(unseeded)(), (N_ROWS, 3), float)
    with pytest.raises(RuntimeError, match="gave different rows"):
        DecisionTreeRegressor().fit(X, np.arange(N_ROWS))


def test_scattered_rows_that_are_lost_are_an_error(client, monkeypatch):
    def kill_all(_):
        for pid in client.run(os.getpid).values():
            os.kill(pid, signal.SIGKILL)

    interfere(monkeypatch, kill_all)
    X, y, _ = numbers()
    lazy = da.from_delayed(client.scatter(X), X.shape, float)
    with pytest.raises(RuntimeError, match="cannot repeat"):
        DecisionTreeRegressor().fit(lazy, y)
    del lazy


def test_a_fit_waits_for_the_first_worker(monkeypatch, caplog):
    monkeypatch.setattr(link, "NO_WORKER_SECONDS", 0.1)
    X, _, y = numbers()
    with local_client(n_workers=0) as client, ThreadPoolExecutor(1) as pool:
        fit = pool.submit(fit_both_ways, DecisionTreeClassifier(max_depth=2), X, y)
        assert eventually(lambda: fit.done() or "has no worker" in caplog.text)
        client.cluster.scale(1)
        assert fit.result().get_depth() == 2
    assert caplog.text.count("has no worker") == 1
