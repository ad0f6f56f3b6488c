"""Forks, threads, quotas, caches, interrupts and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from cases import assert_same_tree
from clusters import eventually
from histree import DecisionTreeClassifier, DecisionTreeRegressor
from histree.backends.cpu import subtrees
from histree.threads.workers import Workers, count_threads

rng = np.random.default_rng(0)
X = rng.normal(size=(40_000, 6))
Y = X[:, 0] * X[:, 1] + rng.normal(size=len(X))


def fit(_=None):
    return DecisionTreeRegressor(max_depth=7, n_jobs=2).fit(X, Y)


def run_python(code, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_fit_fork_fit():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for model in pool.map_async(fit, range(2)).get(timeout=120):
            assert_same_tree(model.tree_, expected.tree_)


def test_fits_and_predictions_from_several_threads():
    expected = fit()
    with ThreadPoolExecutor(4) as pool:
        models, predictions = pool.map(fit, range(6)), pool.map(fit().predict, [X] * 6)
    for model, prediction in zip(models, predictions, strict=True):
        assert_same_tree(model.tree_, expected.tree_)
        np.testing.assert_array_equal(prediction, expected.predict(X))


@pytest.mark.parametrize(
    ("quota", "limit", "n_jobs", "expected"),
    [
        (1, None, None, 1),
        (8, None, None, 8),
        (8, "3", None, 3),
        (8, "3,2", None, 3),
        (2, "16", None, 2),
        (8, "", None, 8),
        (8, "1", 5, 5),
        (8, None, -2, 7),
    ],
)
def test_thread_count(monkeypatch, quota, limit, n_jobs, expected):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(joblib, "cpu_count", lambda: quota)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if limit is not None:
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert count_threads(n_jobs) == expected


LARGE_FIT = """
        import numpy as np, threading
        from histree import DecisionTreeRegressor, RandomForestRegressor
        X = np.random.default_rng(0).random((20_000, 5))
        def fit(n_jobs):
            options = {"max_depth": 6, "n_jobs": n_jobs, "random_state": 0}
            for model in DecisionTreeRegressor(**options), RandomForestRegressor(9, **options):
                print(model.fit(X, X.sum(axis=1)).predict(X).sum())
"""


def test_a_fit_in_a_thread_that_outlives_the_script():
    code = """
        def later():
            threading.main_thread().join()
            fit(3)
            fit(1)
        threading.Thread(target=later).start()
    """
    sums = run_python(LARGE_FIT + code, timeout=600).split()
    assert (len(sums), sums[:2]) == (4, sums[2:])


def test_the_caller_does_the_work_if_the_system_refuses_threads():
    code = """
        fit(3)
        threading.stack_size(2**60)
        try:
            threading.Thread().start()
        except RuntimeError:
            fit(3)
    """
    sums = run_python(LARGE_FIT + code, timeout=600).split()
    assert (len(sums), sums[:2]) == (4, sums[2:])


def test_a_thread_that_dies_as_it_starts_is_not_waited_for(monkeypatch):
    expected, lost = fit(), []
    monkeypatch.setattr("_thread.start_new_thread", lambda *call: lost.append(call))
    assert_same_tree(fit().tree_, expected.tree_)
    assert lost


def test_a_helpers_error_reaches_the_caller():
    caller, has_helped = threading.get_ident(), threading.Event()

    def task(part, space):
        if threading.get_ident() != caller:
            has_helped.set()
            raise MemoryError
        has_helped.wait(60)

    with Workers(2) as workers, pytest.raises(MemoryError):
        workers.run(task, np.full(10, 1e9), lambda: None)


def test_a_second_process_compiles_nothing():
    fit().predict(X)
    code = """
        import numpy as np
        from numba.core import event
        from histree import DecisionTreeRegressor
        X = np.random.default_rng(0).random((5000, 3), dtype=np.float32)
        with event.install_recorder("numba:compile") as recorder:
            DecisionTreeRegressor().fit(X, X[:, 0]).predict(X)
        print(len(recorder.buffer))
    """
    DecisionTreeRegressor().fit(X[:50], Y[:50])
    assert run_python(code).strip() == "0"


@pytest.mark.parametrize("was_fitted", [False, True])
def test_an_interrupt_stops_the_threads_and_changes_nothing(monkeypatch, was_fitted):
    model = DecisionTreeRegressor(n_jobs=3)
    if was_fitted:
        model.fit(X[:9, :2], Y[:9])
    before, threads_before, n_rows_seen = dict(vars(model)), set(sys._current_frames()), []
    grow_subtrees, once = subtrees.grow_subtrees, threading.Lock()

    def interrupt(roots, *arguments):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        n_rows_seen.append((roots["stop"] - roots["start"]).sum())
        return grow_subtrees(roots, *arguments)

    monkeypatch.setattr(subtrees, "grow_subtrees", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.tile(X, 4), Y)
    assert sum(n_rows_seen) < len(X)
    assert vars(model) == before
    assert eventually(lambda: set(sys._current_frames()) <= threads_before)


def test_a_shallow_fit_takes_less_memory_than_its_input():
    X = rng.standard_normal((1_000_000, 28), dtype=np.float32)
    y = (X[:, 0] * X[:, 1] + X[:, 2] + X[:, 27] > 0).astype(np.int32)
    model = DecisionTreeClassifier(max_depth=8, n_jobs=2).fit(X[:5000], y[:5000])
    tracemalloc.start()  # kernels never allocate, so this sees everything
    try:
        model.fit(X, y)
        assert X.size < tracemalloc.get_traced_memory()[1] < X.nbytes
    finally:
        tracemalloc.stop()


def test_a_small_tree_of_many_classes_reserves_little():
    rng = np.random.default_rng(0)
    X, y = rng.random((100_000, 9), np.float32), rng.integers(0, 200, 100_000)
    model = DecisionTreeClassifier(max_features=3, min_weight_fraction_leaf=0.2, n_jobs=1)
    model.fit(X[:2000], y[:2000])
    tracemalloc.start()
    try:
        model.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 40e6  # room for a leaf a row would be 320 MB
    finally:
        tracemalloc.stop()
