"""Each way in which a device is chosen, refused or given up on."""

import importlib
import importlib.metadata
import subprocess
import sys
import warnings
from collections import defaultdict
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import emulated_cudf
import emulated_cupy
import histree
from cases import assert_same_tree
from emulated_cupy import CUDARuntimeError, EmulatedCupy
from histree import DecisionTreeClassifier
from histree.backends.cuda.backend import CudaBackend
from histree.backends.cuda.gpus import FitAllocator
from histree.data.table import Table
from histree.data.weights import make_sample
from histree.dispatch import costs, trust
from histree.dispatch.choice import choose_device
from histree.growing.task import Task
from histree.training.local import LocalTrainer
from histree.training.trainer import Resources
from histree_kernels.criteria import GINI
from histree_kernels.logarithm import XLOGX_TABLE
from histree_kernels.records import SplitParams

X = np.random.default_rng(0).normal(size=(600, 3))
Y = X[:, 0] * X[:, 1] > 0


@pytest.fixture(autouse=True)
def _fresh_process(monkeypatch):
    monkeypatch.setattr(trust, "_passed", defaultdict(set))
    monkeypatch.setattr(trust, "_faults", {})
    monkeypatch.setattr(trust, "_ROWS", 300)
    monkeypatch.setattr(trust, "_FEATURES", 4)


@pytest.fixture
def install(monkeypatch):
    def install(cupy):
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        return cupy

    return install


@pytest.fixture
def worth_a_gpu(monkeypatch):
    monkeypatch.setattr(costs, "_CPU_CELL_SECONDS", 1.0)


@pytest.fixture
def fit(capsys):
    """Return a function that fits, checks the tree, and returns the device and what was said."""

    def fit(X_held=X, **parameters):
        model = DecisionTreeClassifier(max_depth=3, verbose=True, **parameters).fit(X_held, Y)
        assert_same_tree(
            model.tree_, DecisionTreeClassifier(max_depth=3, device="cpu").fit(X, Y).tree_
        )
        return model.device_, capsys.readouterr().err

    return fit


def test_importing_and_small_fits_never_touch_cupy():
    code = """if True:
        import sys, histree
        model = histree.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
        print(model.device_, model.predict([[1]]), "cupy" in sys.modules)
    """
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "cpu [1] False"
    )


@pytest.mark.parametrize(
    ("shape", "n_jobs", "is_started", "device", "reason"),
    [
        ((1000, 10), 1, True, "cpu", "too small"),
        ((10**6, 30), 1, False, "cpu", "too small"),
        ((10**6, 30), 1, True, "cuda:0", "on the CPU and"),
        ((10**7, 100), 4, False, "cuda:0", "on the CPU and"),
        ((10**7, 100), 128, False, "cpu", "on the CPU and"),
    ],
)
def test_auto_weighs_size_threads_and_start_up(install, shape, n_jobs, is_started, device, reason):
    install(EmulatedCupy())
    if is_started:
        trust._passed[0].add((SplitParams(GINI, 2), False, None))
    sample, _ = make_sample(np.zeros(shape[0], np.uint16), None)
    task = Task(
        Table([np.broadcast_to(np.float32(0), shape)]), sample, SplitParams(GINI, 2, max_depth=12)
    )
    choice = choose_device("auto", task, n_jobs)
    assert choice.device == device
    assert reason in choice.reason


def test_auto_follows_the_data_and_checks_the_gpu_once(install, fit):
    cupy = install(EmulatedCupy(n_gpus=2))
    with cupy.cuda.Device(1):
        on_gpu = cupy.asarray(X)
    launches = []
    for request in "auto", "auto", "cuda":
        cupy.counts.clear()
        device, said = fit(on_gpu, device=request)
        assert device == "cuda:1"
        assert ("because the data is there" in said) == (request == "auto")
        launches.append(cupy.counts["launches"])
    assert launches[0] > launches[1] == launches[2]
    with pytest.raises(ValueError, match="the input is on cuda:1"):
        fit(on_gpu, device="cuda:0")
    with pytest.raises(ValueError, match=r"different GPUs: \[0, 1\]"):
        DecisionTreeClassifier().fit(on_gpu, cupy.asarray(Y))


@pytest.mark.parametrize("bootstrap", [False, True])
def test_the_trial_of_a_forest_takes_a_forests_kernels(install, monkeypatch, bootstrap):
    cupy = install(EmulatedCupy())
    monkeypatch.setattr(trust, "_ROWS", 600)
    model = histree.RandomForestClassifier(1, max_depth=1, max_features=1, bootstrap=bootstrap)
    assert model.fit(cupy.asarray(X), Y).device_ == "cuda:0"
    assert cupy.counts["write_draws"] == 2
    assert cupy.counts["count_unweighted" if bootstrap else "count_weighted"] == 0


def test_an_interface_on_another_gpu_is_not_copied(install, fit):
    cupy = install(EmulatedCupy(n_gpus=2))
    with cupy.cuda.Device(1):
        on_gpu = cupy.asarray(X)
    held = SimpleNamespace(__cuda_array_interface__=on_gpu.__cuda_array_interface__)
    assert fit(held, device="cuda")[0] == "cuda:1"
    assert fit(held, device="cpu")[0] == "cpu"


def test_a_gpu_by_number(install, fit):
    install(EmulatedCupy(n_gpus=2))
    assert fit(device="cuda:1")[0] == "cuda:1"
    with pytest.raises(RuntimeError, match="there is no GPU 2; the driver sees 2"):
        fit(device="cuda:2")


def failing(message, driver_version):
    def count():
        raise CUDARuntimeError(message)

    cupy = EmulatedCupy()
    cupy.cuda.runtime.getDeviceCount, cupy.cuda.runtime.driverGetVersion = (
        count,
        lambda: driver_version,
    )
    return cupy


def old_cupy():
    cupy = EmulatedCupy()
    cupy.__version__ = "14.0.1"
    return cupy


def real_cupy_with_no_driver():
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.runtime.driverGetVersion() > 0:
        pytest.skip("this machine has an NVIDIA driver")
    return cupy


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("make_cupy", "message"),
    [
        (lambda: None, "CuPy is not installed; install histree's extra `cuda12` or `cuda13`"),
        (old_cupy, "is too old; upgrade it to 14"),
        (real_cupy_with_no_driver, "no NVIDIA driver was found; install"),
        (lambda: failing("cudaErrorInsufficientDriver", 12040), "supports only CUDA 12"),
        (lambda: failing("cudaErrorNoDevice", 13000), "sees no GPU"),
        (lambda: failing("cudaErrorInitializationError", 13000), "CUDA fails to start"),
    ],
)
def test_what_is_missing_is_named_but_auto_is_silent(
    install, worth_a_gpu, fit, capsys, make_cupy, message
):
    install(make_cupy())
    assert DecisionTreeClassifier().fit(X, Y).device_ == "cpu"
    assert capsys.readouterr() == ("", "")
    assert message in fit()[1]
    with pytest.raises(RuntimeError, match=f"device='cuda' is not available: .*{message}"):
        fit(device="cuda")
    histree.show_config()
    assert message in capsys.readouterr().out


@pytest.mark.parametrize("error", ["ImportError", "OSError"])
def test_a_broken_cupy_is_named(monkeypatch, tmp_path, fit, error):
    (tmp_path / "cupy.py").write_text(f"raise {error}('libnvrtc.so is absent')")
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match=r"fails to load: libnvrtc\.so is absent"):
        fit(device="cuda")


def test_device_input_without_cupy(install, fit):
    on_gpu = EmulatedCupy().asarray(X)
    install(None)
    with pytest.raises(RuntimeError, match="on a GPU, but CuPy is not installed"):
        fit(on_gpu)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_auto_passes_over_a_full_gpu(install, worth_a_gpu, fit):
    cupy = install(EmulatedCupy())
    cupy.cuda.runtime.memGetInfo = lambda: (1000, 8 << 30)
    device, said = fit()
    assert (device, cupy.counts["launches"]) == ("cpu", 0)
    assert "cuda:0 has 0 free" in said


def test_running_out_of_memory(install, worth_a_gpu, fit):
    cupy = install(EmulatedCupy())
    assert fit()[0] == "cuda:0"
    cupy.emulator.memory_limit = 2 * X.nbytes + XLOGX_TABLE.nbytes  # enough only to begin
    cupy.counts.clear()
    with pytest.warns(RuntimeWarning, match="on the CPU, because cuda:0 ran out of memory"):
        assert fit()[0] == "cpu"
    assert cupy.counts["launches"] > 0
    assert dict(cupy.counts)["bytes held at release"] == 0
    with pytest.raises(MemoryError):
        fit(device="cuda")
    cupy.emulator.memory_limit = None
    assert fit()[0] == "cuda:0"


@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_a_gpu_that_the_input_has_filled(install, layout):
    cupy = install(EmulatedCupy())
    wide = cupy.asarray(np.repeat(X, 2, axis=1))[:, ::2]
    X_held = wide if layout == "strided" else cupy.asarray(X.copy(layout))
    y_held = cupy.asarray(Y)
    cupy.emulator.memory_limit = cupy.emulator.bytes_in_use + 500
    cupy.cuda.runtime.memGetInfo = lambda: (500, 8 << 30)
    with pytest.warns(RuntimeWarning, match="to main memory, because cuda:0 ran out of memory"):
        model = DecisionTreeClassifier().fit(X_held, y_held)
    assert_same_tree(model.tree_, DecisionTreeClassifier().fit(X, Y).tree_)
    with pytest.raises(MemoryError):
        DecisionTreeClassifier(device="cuda").fit(X_held, y_held)


def test_the_drivers_lack_of_memory_is_no_lasting_fault(install, worth_a_gpu, fit, monkeypatch):
    def fail(*arguments):
        raise CUDARuntimeError("cudaErrorMemoryAllocation: out of memory")

    cupy = install(EmulatedCupy())
    with monkeypatch.context() as patch:
        patch.setattr(CudaBackend, "compute_statistics", fail)
        with pytest.warns(RuntimeWarning, match="ran out of memory"):
            assert fit()[0] == "cpu"
    cupy.counts.clear()
    assert fit()[0] == "cuda:0"
    assert dict(cupy.counts)["bytes held at release"] == 0


@pytest.mark.parametrize("n_classes", [2, 200])
def test_the_estimate_of_memory_suffices(install, n_classes):
    cupy, rng = install(EmulatedCupy()), np.random.default_rng(0)
    sample, _ = make_sample(rng.integers(0, n_classes, 600).astype(np.uint16), None)
    task = Task(Table([X]), sample, SplitParams(GINI, n_classes, max_depth=2))
    cupy.emulator.memory_limit = costs.Costs().gpu_bytes(task)
    with LocalTrainer(task, Resources("cuda", 1)) as trainer:
        assert trainer.grow().tree.max_depth == 2


@pytest.mark.parametrize("fault", ["differed from the CPU's", "CUDARuntimeError: illegal address"])
def test_auto_gives_up_on_a_gpu_that_goes_wrong(install, worth_a_gpu, fit, monkeypatch, fault):
    cupy, split_nodes = install(EmulatedCupy()), CudaBackend.split_nodes

    def go_wrong(*arguments):
        if "Error" in fault:
            raise CUDARuntimeError("illegal address")
        found = split_nodes(*arguments)
        found.splits["threshold"] = np.nextafter(found.splits["threshold"], 9)
        return found

    monkeypatch.setattr(CudaBackend, "split_nodes", go_wrong)
    with pytest.warns(RuntimeWarning, match=fault):
        assert fit()[0] == "cpu"
    cupy.counts.clear()
    device, said = fit()
    assert (device, cupy.counts["launches"]) == ("cpu", 0)
    assert "has failed before" in said


@pytest.mark.parametrize("is_on_gpu", [False, True])
def test_a_fault_that_spoils_the_gpu(install, worth_a_gpu, fit, monkeypatch, is_on_gpu):
    cupy = install(EmulatedCupy())
    X_held = cupy.asarray(X) if is_on_gpu else X
    split_nodes = CudaBackend.split_nodes

    def go_wrong(*arguments):
        cupy.is_faulted = True
        return split_nodes(*arguments)

    monkeypatch.setattr(CudaBackend, "split_nodes", go_wrong)
    if not is_on_gpu:
        with pytest.warns(RuntimeWarning, match="on the CPU, because cuda:0 failed"):
            assert fit()[0] == "cpu"
        return
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(RuntimeError, match=r"IllegalAddress.*cannot be copied back.*Restart"),
    ):
        fit(X_held)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_memory_in_rmms_pool_does_not_count_as_used(install, worth_a_gpu, fit, monkeypatch):
    cupy = install(EmulatedCupy())
    emulated_cudf.imported(cupy)
    rmm = cupy.cuda.get_allocator()
    cupy.cuda.runtime.memGetInfo = lambda: (1000, 8 << 30)
    allocators, empty = set(), cupy.empty
    cupy.empty = lambda *given: allocators.add(cupy.cuda.get_allocator()) or empty(*given)
    assert fit()[0] == "cuda:0"
    assert {own.__self__._pool.allocator for own in allocators} == {
        rmm
    }  # a pool of the fit's own, over RMM
    assert cupy.cuda.get_allocator() is rmm


def test_a_fits_pool_gives_way_when_rmm_is_full(install):
    cupy = install(EmulatedCupy(memory_limit=1000))
    rmm = partial(cupy.empty, dtype=np.uint8)
    rmm.__module__ = "rmm.allocators.cupy"
    cupy.cuda.set_allocator(rmm)
    with FitAllocator().in_use():
        allocate = cupy.cuda.get_allocator()
        assert [allocate(600).nbytes for _ in range(2)] == [600, 600]
        with pytest.raises(MemoryError):
            allocate(1001)


def test_device_input_with_an_old_cupy(install, fit):
    cupy = install(old_cupy())
    with pytest.raises(RuntimeError, match=r"on a GPU, but CuPy 14\.0\.1 is too old"):
        fit(cupy.asarray(X))


def test_the_test_extra_has_the_headers_that_cupy_compiles_with():
    pytest.importorskip("cupy")
    files = importlib.metadata.files("nvidia-cuda-runtime")
    assert {"cuda_runtime.h", "cuda_fp16.h"} <= {file.name for file in files}


def test_show_config(install, capsys):
    install(EmulatedCupy(n_gpus=2))
    histree.show_config()
    shown = dict(line.strip().split(": ", 1) for line in capsys.readouterr().out.splitlines())
    assert shown["histree"] == histree.__version__
    assert shown["numba"] == importlib.import_module("numba").__version__
    assert shown["cuda:1"] == "Emulator, 8 GiB"
    assert int(shown["threads"]) >= 1


def test_the_real_cupy_has_all_that_the_stand_in_offers():
    cupy, stand_in = pytest.importorskip("cupy"), EmulatedCupy()
    for real, names in [
        (cupy, [*emulated_cupy.FUNCTIONS, *emulated_cupy.CREATORS, "RawModule"]),
        (cupy.RawKernel, ["max_dynamic_shared_size_bytes"]),
        (cupy.ndarray, [*emulated_cupy.METHODS, "get", "set", "device", "data"]),
        (cupy.cuda, vars(stand_in.cuda)),
        (cupy.cuda.runtime, vars(stand_in.cuda.runtime)),
        (cupy.get_default_memory_pool(), vars(stand_in.get_default_memory_pool())),
    ]:
        assert [name for name in names if not hasattr(real, name)] == []
