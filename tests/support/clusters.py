"""A cluster of worker processes on this machine, sample rows, and collections cut at will."""

import contextlib
import os
import signal
import time
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
from sklearn.base import clone

from cases import assert_same_tree
from histree.cluster import backend

N_ROWS = 600
CUTS = [30, 30, 300]
PATIENCE = 120  # seconds, which only a failing test waits out


@contextlib.contextmanager
def local_client(n_workers=2):
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    # Without a dashboard the scheduler still serves HTTP, by default on a port that tests share.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        # By default, a worker that is found dead 15 s after an earlier death is not restarted.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def numbers(n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    target = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 2
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    return X, target, (target > 0).astype(int)


def frame():
    X, target, _ = numbers()
    rng = np.random.default_rng(1)
    town = np.where(target + rng.normal(size=N_ROWS) > 0, "Oslo", rng.choice(list("BCD"), N_ROWS))
    X = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": town})
    X.loc[rng.random(N_ROWS) < 0.2, "town"] = None
    X.loc[rng.random(N_ROWS) < 0.1, "a"] = np.nan
    return X, target, np.digitize(target, [-0.5, 0.7])


def spread(values, cuts):
    """Return an array, frame or series as a collection with partitions that end at `cuts`."""
    if values is None:
        return None
    bounds = [0, *cuts, len(values)]
    if isinstance(values, np.ndarray):
        return da.from_array(values, (tuple(np.diff(bounds).tolist()), *values.shape[1:]))
    parts = [dask.delayed(values.iloc[start:stop]) for start, stop in pairwise(bounds)]
    return dd.from_delayed(parts, meta=values.iloc[:0])


def trees_of(model):
    return model._fitted_model().trees


def assert_same_model(model, expected):
    assert model._model.schema == expected._model.schema
    assert model._model.boosting == expected._model.boosting
    assert model._model.has_weights == expected._model.has_weights
    if hasattr(expected, "classes_"):
        both = model.classes_, expected.classes_
        for pair in zip(*both, strict=True) if expected.n_outputs_ > 1 else [both]:
            np.testing.assert_array_equal(*pair, strict=True)
    for tree, other in zip(trees_of(model), trees_of(expected), strict=True):
        assert_same_tree(tree, other)


def fit_both_ways(model, X, y, weights=None, cuts=None):
    """Fit on uneven partitions, one of them empty, and assert that one process does the same."""
    n = len(X)
    cuts = [n // 20, n // 20, n // 2] if cuts is None else cuts
    fitted = clone(model).fit(spread(X, cuts), spread(y, cuts), spread(weights, cuts))
    assert fitted.device_ == "dask"
    assert_same_model(fitted, clone(model).set_params(device="cpu").fit(X, y, weights))
    return fitted


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def holds_nothing(client):
    held = client.run(lambda dask_worker: list(dask_worker.data))
    return not any(held.values()) and not client.cluster.scheduler.tasks


def interfere(monkeypatch, action):
    """Do something in the middle of a fit, once the root's children have been split."""
    original, calls = backend.ClusterBackend.keep_parent_histograms, []

    def keep_parent_histograms(self, *arguments):
        calls.append(None)
        if len(calls) == 2:
            action(self)
        original(self, *arguments)

    monkeypatch.setattr(backend.ClusterBackend, "keep_parent_histograms", keep_parent_histograms)
    return calls


def kill_the_holder_of_a_shard(client, cluster_backend):
    shard = cluster_backend._rows.shards[0]
    for pid in client.run(os.getpid, workers=client.who_has([shard])[shard.key]).values():
        os.kill(pid, signal.SIGKILL)
