"""Cases that need several GB of memory, or a clock. Run them with `pytest --slow -m large`."""

import os
import signal
import threading
import time

import numpy as np
import pytest

from histree import DecisionTreeClassifier, DecisionTreeRegressor
from histree.data.arrays import to_host

pytestmark = pytest.mark.large


@pytest.mark.parametrize("order", "CF")
def test_more_than_2_to_the_31_cells(request, device, place, order):
    if device == "cuda" and not request.config.getoption("--hardware"):
        pytest.skip("too large for the emulator")
    n_rows, n_features = 2**22 + 1000, 2**10 + 1  # even 2**32 is passed
    X = np.zeros((n_rows, n_features), np.uint8, order)
    X[:, -1] = np.random.default_rng(0).integers(0, 256, n_rows)
    X[-500:, -2] = 1
    y = (X[:, -1] > 100) + 2 * X[:, -2]
    X = place(X)
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_n_leaves() == 4
    assert model.tree_.threshold[model.tree_.feature >= 0].tolist() == [100.5, 0.5, 0.5]
    np.testing.assert_array_equal(to_host(model.predict(X)), y)


def test_as_many_features_as_allowed():
    X = np.zeros((40, 2**20), np.uint8)
    X[:, -1] = np.arange(40)
    model = DecisionTreeClassifier().fit(X, np.arange(40) > 30)
    assert (model.tree_.feature[0], model.tree_.threshold[0]) == (2**20 - 1, 30.5)


@pytest.mark.parametrize("delay", [0.3, 1.0, 2.0, 4.0, 8.0])
def test_ctrl_c_is_heard_within_a_second(delay):
    rng = np.random.default_rng(0)
    X, y = rng.random((4_000_000, 50), dtype=np.float32), rng.random(4_000_000)
    DecisionTreeRegressor().fit(X[:5000], y[:5000])
    model, start = DecisionTreeRegressor(n_jobs=2), time.perf_counter()
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert time.perf_counter() - start < delay + 1
    assert not hasattr(model, "n_features_in_")
