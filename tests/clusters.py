"""A cluster of worker processes on this machine, and collections that are cut at will."""

import contextlib
import time
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import clone

from cases import assert_same_tree

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@contextlib.contextmanager
def local_client(n_workers=2):
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    # Without a dashboard the scheduler still serves HTTP, by default on a port that tests share.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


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
    return [member.tree_ for member in getattr(model, "estimators_", [model])]


def assert_same_model(model, expected):
    assert model._schema == expected._schema
    if hasattr(expected, "classes_"):
        np.testing.assert_array_equal(model.classes_, expected.classes_, strict=True)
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
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def holds_nothing(client):
    held = client.run(lambda dask_worker: list(dask_worker.data))
    return not any(held.values()) and not client.cluster.scheduler.tasks
