"""Arrays on a GPU go in as they are, and numeric results stay there."""

import gc
import pickle
import subprocess
import sys

import numpy as np
import pytest

from cases import CRITERIA, assert_same_tree, estimator
from histree import DecisionTreeClassifier, DecisionTreeRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 3)).astype(np.float32)
X[rng.random(X.shape) < 0.05] = np.nan
Y = np.digitize(np.nan_to_num(X).sum(axis=1) + rng.normal(size=600), [-1, 1]) * 2
WEIGHTS = rng.random(600) * (rng.random(600) < 0.9)


class OnlyInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return 2, self.array.device.id

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("wrap", [lambda array: array, OnlyInterface, OnlyDlpack])
def test_fit_and_predict_on_the_gpu(cupy, criterion, wrap):
    data = [wrap(cupy.asarray(array)) for array in (X, Y, WEIGHTS)]
    model = estimator(criterion, max_depth=3, device="cuda").fit(*data)
    expected = estimator(criterion, max_depth=3, device="cpu").fit(X, Y, WEIGHTS)
    assert_same_tree(model.tree_, expected.tree_)
    for method in "apply", "predict", "predict_proba", "predict_log_proba":
        if hasattr(model, method):
            found, wanted = getattr(model, method)(data[0]), getattr(expected, method)(X)
            assert isinstance(found, cupy.ndarray)
            np.testing.assert_allclose(found.get(), wanted, rtol=1e-15, strict=True)
    assert model.score(*data) == expected.score(X, Y, WEIGHTS)
    assert (model.decision_path(data[0]) != expected.decision_path(X)).nnz == 0


@pytest.mark.parametrize("on_gpu", [(0,), (1,), (2,), (0, 2), (0, 1, 2)], ids=str)
@pytest.mark.parametrize("request_", ["cpu", "cuda"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0}])
def test_any_mix_of_host_and_gpu(cupy, on_gpu, request_, class_weight):
    data = [cupy.asarray(a) if i in on_gpu else a for i, a in enumerate((X, Y - 0.0, WEIGHTS))]
    model = DecisionTreeClassifier(max_depth=2, class_weight=class_weight)
    expected = model.fit(X, Y, WEIGHTS).tree_
    assert_same_tree(model.set_params(device=request_).fit(*data).tree_, expected)
    assert model.device_.startswith(request_)
    np.testing.assert_array_equal(model.classes_, [0.0, 2.0, 4.0], strict=True)


def test_views_are_read_in_place_and_left_alone(cupy):
    wide = cupy.asarray(np.repeat(X[::-1], 2, axis=1))
    model = DecisionTreeRegressor(max_depth=3, device="cuda").fit(wide[::-1, ::2], Y)
    assert_same_tree(model.tree_, DecisionTreeRegressor(max_depth=3).fit(X, Y).tree_)
    np.testing.assert_array_equal(wide.get(), np.repeat(X[::-1], 2, axis=1))


def test_text_labels_come_back_on_the_host(cupy):
    labels = np.array(list("a-b-c"))[Y]
    model = DecisionTreeClassifier(max_depth=2, device="cuda").fit(cupy.asarray(X), labels)
    np.testing.assert_array_equal(model.predict(cupy.asarray(X)), model.predict(X), strict=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X[:, 0], Y), "Expected a 2D array"),
        ((X[:0], Y[:0]), "no rows"),
        ((X.astype(np.complex64), Y), "only numbers"),
        ((2**53 + Y[:, None] // 2, Y), "Column 0 has different values"),
        ((X, Y[1:]), "differ in length"),
        ((X, Y / 3), "continuous"),
        ((X, np.where(Y, Y, np.nan)), "y contains NaN"),
        ((X, Y, -WEIGHTS), "Negative values"),
        ((X, Y, 0 * WEIGHTS), "All weights are zero"),
    ],
)
def test_bad_input_on_the_gpu_is_named(cupy, data, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(device="cuda").fit(*map(cupy.asarray, data))


def test_a_model_holds_no_device_memory_and_needs_no_gpu(cupy):
    on_gpu = cupy.asarray(X)
    gc.collect()
    before = cupy.get_default_memory_pool().used_bytes()
    model = DecisionTreeClassifier(max_depth=3, device="cuda").fit(on_gpu, Y)
    expected = model.predict(on_gpu).get().tolist()
    assert cupy.get_default_memory_pool().used_bytes() == before
    code = """if True:
        import pickle, sys
        sys.modules["cupy"], sys.path = None, pickle.load(sys.stdin.buffer)
        model, X = pickle.load(sys.stdin.buffer)
        print(model.predict(X).tolist())
    """
    given = pickle.dumps(sys.path) + pickle.dumps((model, X))
    assert subprocess.check_output(
        [sys.executable, "-c", code], input=given
    ).decode().strip() == str(expected)


@pytest.fixture
def real_cupy(cupy):
    if hasattr(cupy, "emulator"):
        pytest.skip("needs a real GPU")
    return cupy


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_auto_trusts_a_real_gpu(real_cupy):
    assert DecisionTreeClassifier().fit(real_cupy.asarray(X), Y).device_.startswith("cuda")


def test_work_is_queued_on_the_current_stream(real_cupy):
    expected = DecisionTreeClassifier(device="cpu").fit(X, Y)
    with real_cupy.cuda.Stream(non_blocking=True):
        on_gpu = real_cupy.asarray(np.tile(X, (20_000, 1))).copy()[-len(X) :]  # takes a while
        model = DecisionTreeClassifier(device="cuda").fit(on_gpu, Y)
        np.testing.assert_array_equal(model.predict(on_gpu).get(), expected.predict(X))
    assert_same_tree(model.tree_, expected.tree_)
