import importlib
import os
import re
import signal
import sys
from functools import partialmethod
from pathlib import Path

import pytest

import drawing
import histree
from cases import assert_same_tree
from histree.estimators.oblique import BaseObliqueTree
from histree.estimators.settings import Settings
from histree.training.local import LocalTrainer
from histree.training.trainer import Resources
from histree_kernels.cpu.jit.kernels import UNITS
from histree_kernels.cpu.variants import all_variants
from histree_kernels.notice import QUIET_VARIABLE

sys.path.append(str(Path(__file__).parents[1]))  # for the benchmarks' data

# Sizes that send small data down the paths that large data takes.
ROUTES = {
    "subtrees": {},
    "histograms": {
        "backends.cpu.backend.SMALL_NODE_ROWS": 1,
        "backends.cpu.backend.CACHED_NODE_ROWS": 1,
        "backends.cuda.backend.SMALL_NODE_ROWS": 1,
    },
    "cramped": {
        "backends.histogram_pool.BATCHES_KEPT": 2,
        "backends.cpu.backend.SMALL_NODE_ROWS": 5,
        "backends.cpu.backend.CACHED_NODE_ROWS": 25,
        "backends.cpu.backend._SUBTREES_PER_HELPER": 0,
        "backends.cpu.backend.BATCH_BYTES": 1,
        "backends.cpu.backend.BATCH_ENTRIES": 30,
        "backends.cpu.binning._SNAPPING_ROWS": 0,
        "backends.cpu.full_sort_search._JOB_CELLS": 40,
        "backends.cpu.histograms._TILE_ROWS": 16,
        "backends.cpu.partition._TILE_ROWS": 16,
        "backends.cpu.search._JOB_VALUES": 4,
        "backends.cpu.statistics._TILE_ROWS": 16,
        "backends.cpu.statistics._WORTH_TILING": 40,
        "backends.cpu.subtrees._FIRST_VALUES": 1,
        "threads.workers._WORTH_SHARING": 0,
        "threads.workers._SHORTEST_CALL": 1,
        "backends.cuda.backend.SMALL_NODE_ROWS": 7,
        "backends.cuda.backend.BATCH_ENTRIES": 50,
        "backends.cuda.batch._TILE_ROWS": 40,
        "backends.cuda.binning._TILE_ROWS": 50,
        "backends.cuda.bootstrap._TILE_ROWS": 40,
        "backends.cuda.budget.MOST_BATCH_BYTES": 3000,
        "backends.cuda.budget._MOST_JOINED_ENTRIES": 300,
        "backends.cuda.budget._ROOM_FOR_COLUMNS": 1e30,
        "backends.cuda.categories._SPARSE_RATIO": 0.1,
        "backends.cuda.categories._TILE_ROWS": 40,
        "backends.cuda.histograms._LEAST_TILE_ROWS": 40,
        "backends.cuda.histograms._MOST_GROUP_FEATURES": 2,
        "backends.cuda.refine._GATHER_ROWS": 40,
        "backends.cuda.subtrees._DEPTHS_A_WAIT": 2,
    },
}
EMULATOR_EFFORT = 0.08
SLOW_FOLDERS = "cluster", "gpu"


def pytest_addoption(parser):
    parser.addoption("--hardware", action="store_true", help="use a real GPU, not the emulator")
    parser.addoption("--no-pool", action="store_true", help="let sanitizers see each allocation")
    parser.addoption("--slow", action="store_true", help="also run the slow tests")
    parser.addoption("--effort", type=float, default=0.3, help="a factor on the random cases")


def pytest_configure(config):
    os.environ[QUIET_VARIABLE] = "1"  # some tests read all of stderr
    drawing.effort["option"] = config.getoption("--effort")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """On a GPU machine, which may have no network, skip the files that need an absent package."""
    report = yield
    if report.failed and collector.config.getoption("--hardware"):
        absent = re.search(
            r"No module named '(dask|duckdb|polars|psycopg|shap)'", report.longreprtext
        )
        if absent:
            report.outcome, report.longrepr = "skipped", (str(collector.path), 0, absent[0])
    return report


@pytest.hookimpl(tryfirst=True)  # so that -m sees the markers
def pytest_collection_modifyitems(config, items):
    """Mark the tests that need CUDA or a cluster, and leave out the slow ones unless asked."""
    for item in items:
        device = getattr(item, "callspec", None) and item.callspec.params.get("device")
        needs_cuda = device == "cuda" or "cupy" in item.fixturenames
        if needs_cuda:
            item.add_marker("cuda")
        if needs_cuda or "client" in item.fixturenames or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker("slow")
    if not wants_slow(config):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def wants_slow(config):
    return config.getoption("--slow") or config.getoption("--hardware")


def pytest_terminal_summary(terminalreporter, config):
    if not wants_slow(config):
        terminalreporter.line(
            "The slow tests, such as those of CUDA and Dask, run only with --slow."
        )


@pytest.fixture(scope="session", autouse=True)
def only_listed_variants():
    """Fail if any test has run a kernel variant that `python -m histree.compile` leaves out."""
    yield
    used = {unit.name_of(criterion) for unit in UNITS.values() for criterion in unit.loaded}
    assert used <= {variant.name for variant in all_variants()}


@pytest.fixture(scope="session")
def _cupy_module(request):
    if request.config.getoption("--hardware"):
        cupy = importlib.import_module("cupy")
        if request.config.getoption("--no-pool"):
            cupy.cuda.set_allocator(None)
        return cupy
    return importlib.import_module("emulated_cupy").EmulatedCupy()


@pytest.fixture
def cupy(_cupy_module, monkeypatch):
    """Provide CuPy: on a real GPU with --hardware, or else on the emulator."""
    monkeypatch.setitem(sys.modules, "cupy", _cupy_module)
    if hasattr(_cupy_module, "emulator"):
        monkeypatch.setitem(drawing.effort, "device", EMULATOR_EFFORT)
    return _cupy_module


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    """Run a test on each device. On CUDA, every tree must also be the CPU's, bit for bit."""
    if request.param == "cuda":
        request.getfixturevalue("cupy")

    resources = Settings._resources

    def on_this_device(estimator):
        asked = resources(estimator)
        is_free = asked.device == "auto" and not isinstance(estimator, BaseObliqueTree)
        return asked._replace(device=request.param) if is_free else asked

    def grow_and_compare(trainer, tasks, grow):
        trees = grow(trainer, tasks)
        if trainer.device != "cpu":
            with LocalTrainer(trainer.task, Resources("cpu", trainer._resources.n_jobs)) as cpu:
                for tree, on_cpu in zip(trees, grow(cpu, tasks), strict=True):
                    assert_same_tree(tree, on_cpu)
        return trees

    monkeypatch.setattr(Settings, "_resources", on_this_device)
    for name in "grow_each", "grow_forest":
        compared = partialmethod(grow_and_compare, grow=getattr(LocalTrainer, name))
        monkeypatch.setattr(LocalTrainer, name, compared)
    return request.param


@pytest.fixture(params=ROUTES)
def route(request, device, monkeypatch):
    """Run a test once for each way in which each device can reach a tree."""
    for name, value in ROUTES[request.param].items():
        if device == "cpu" or not name.startswith(("backends.cpu", "threads")):
            monkeypatch.setattr(f"histree.{name}", value)
    if request.param == "cramped" and device == "cpu":
        monkeypatch.setattr("histree_kernels.cpu.histograms.count.MOST_FEATURES", 2)
    return request.param


@pytest.fixture
def place(device, request):
    """Return a function that puts an array, or None, on the device."""
    if device == "cpu":
        return lambda array: array
    cupy = request.getfixturevalue("cupy")
    return lambda array: None if array is None else cupy.asarray(array)


@pytest.fixture(scope="module")
def shared_client():
    import clusters  # here, so that other tests run without Dask

    with clusters.local_client() as client:
        assert set(client.run(lambda: histree.__file__).values()) == {histree.__file__}
        yield client


@pytest.fixture
def client(shared_client, monkeypatch):
    """Provide a cluster on which a node of some 150 rows is small, and must end up empty."""
    import clusters

    monkeypatch.setattr("histree.cluster.backend.SMALL_NODE_BYTES", 6000)
    yield shared_client
    shared_client.wait_for_workers(2, clusters.PATIENCE)
    assert clusters.eventually(lambda: clusters.holds_nothing(shared_client))
