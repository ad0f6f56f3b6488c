"""A trainer grows tree after tree on bins made once, and tells which rows end in each leaf."""

from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.base import clone

from cases import assert_same_tree
from clusters import CUTS, N_ROWS, frame, numbers, spread
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)
from histree.backends.cpu import backend as cpu_backend
from histree.backends.cuda import backend as cuda_backend
from histree.cluster import trainer as cluster_trainer
from histree.data.examples import Inputs
from histree.estimators.training_set import read_training_set
from histree.training import local

X, TARGETS, LABELS = numbers()
WEIGHTS = np.random.default_rng(2).integers(0, 4, N_ROWS) * 1.7
# Each takes another way to its leaves, and is given a frame with text and gaps, or only numbers.
MODELS = {
    "numbers": (DecisionTreeRegressor(max_depth=5), numbers),
    "hist": (DecisionTreeRegressor(max_depth=4, splitter="hist", max_bins=8), numbers),
    "random": (DecisionTreeRegressor(max_depth=4, splitter="random", random_state=0), numbers),
    "best first": (DecisionTreeRegressor(max_leaf_nodes=7), numbers),
    "text": (DecisionTreeClassifier(max_depth=4), frame),
    "multiway": (ID3Classifier(max_depth=4, missing="learn"), frame),
    "surrogates": (DecisionTreeClassifier(max_depth=4, missing="surrogate"), frame),
    "fractions": (C45Classifier(max_depth=4, pruning=None), frame),
}


@contextmanager
def trainer_of(model, X, y, weights=None):
    with (
        read_training_set(model, Inputs(X, y, weights)) as data,
        data.trainer(model._resources()) as trainer,
    ):
        yield trainer


def count_calls(monkeypatch, module, name):
    calls = []
    function = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a: calls.append(None) or function(*a))
    return calls


def assert_rows_are_those_of_apply(grown, fitted, X, is_used):
    assert_same_tree(grown.tree, fitted.tree_)
    nodes = fitted.apply(X)
    for node in range(grown.tree.node_count):
        assert sorted(grown.leaf_rows.of(node)) == list(np.flatnonzero(is_used & (nodes == node)))


def fit_residuals(trainer, as_given=np.asarray):
    """Boost for a few rounds, and yield each tree with the residuals that it grew from."""
    residuals = TARGETS.copy()
    for _ in range(3):
        grown = trainer.grow(targets=as_given(residuals.copy()), with_leaf_rows=True)
        yield grown, residuals.copy()
        for leaf in np.flatnonzero(grown.tree.feature < 0):
            residuals[grown.leaf_rows.of(leaf)] -= grown.tree.value[leaf, 0, 0]
    assert residuals.var() < TARGETS.var() / 2


def assert_each_round_is_a_fit(rounds, model):
    for grown, residuals in rounds:
        fitted = clone(model).set_params(device="cpu").fit(X, residuals)
        assert_rows_are_those_of_apply(grown, fitted, X, True)


@pytest.mark.parametrize("splitter", ["best", "hist"])
def test_a_loop_on_residuals_bins_once(device, monkeypatch, splitter):
    monkeypatch.setattr(cpu_backend, "SMALL_NODE_ROWS", 100)
    on_cpu = count_calls(monkeypatch, cpu_backend, "bin_table")
    on_gpu = count_calls(monkeypatch, cuda_backend, "bin_by_edges")
    model = DecisionTreeRegressor(max_depth=3, splitter=splitter)
    with trainer_of(model, X, TARGETS) as trainer:
        rounds = list(fit_residuals(trainer))
    assert trainer.device.startswith(device)
    assert len(on_cpu) + len(on_gpu) == 1
    assert_each_round_is_a_fit(rounds, model)


@pytest.mark.parametrize("as_given", [np.asarray, lambda y: spread(y, [77])], ids=["here", "lazy"])
def test_a_loop_on_residuals_bins_a_cluster_once(client, monkeypatch, as_given):
    binnings = count_calls(monkeypatch, cluster_trainer, "bin_shards")
    model = DecisionTreeRegressor(max_depth=3)
    with trainer_of(model, spread(X, CUTS), TARGETS) as trainer:
        rounds = list(fit_residuals(trainer, as_given))
    assert (trainer.device, len(binnings)) == ("dask", 1)
    assert_each_round_is_a_fit(rounds, model)


def rows_of(name):
    model, make_rows = MODELS[name]
    X, targets, labels = make_rows()
    return model, X, targets if isinstance(model, DecisionTreeRegressor) else labels


@pytest.mark.parametrize("name", MODELS)
def test_leaf_rows_are_those_of_apply(route, name):
    model, X, y = rows_of(name)
    X, y, weights = X[:200], y[:200], WEIGHTS[:200]
    with trainer_of(model, X, y, weights) as trainer:
        grown = trainer.grow(with_leaf_rows=True)
        trainer.grow(rows=np.arange(50))  # which must not disturb the earlier rows
    fitted = clone(model).set_params(device="cpu").fit(X, y, weights)
    assert_rows_are_those_of_apply(grown, fitted, X, weights > 0)


def test_leaf_rows_need_no_walk_where_the_entries_are_a_partition(monkeypatch):
    walks = count_calls(monkeypatch, local, "from_walk")
    for name in MODELS:
        with trainer_of(*rows_of(name)) as trainer:
            assert trainer.grow().leaf_rows is None
            assert not walks
            trainer.grow(with_leaf_rows=True)
        assert len(walks) == (name in ("surrogates", "fractions"))
        walks.clear()


def test_a_row_that_stays_at_a_split_is_listed_there():
    X = np.array([[0, 1], [0, 1], [1, 1], [1, 1], [np.nan, 1]])
    with trainer_of(DecisionTreeClassifier(missing="surrogate"), X, [0, 0, 1, 1, 1]) as trainer:
        assert trainer.grow(with_leaf_rows=True).leaf_rows.of(0).tolist() == [4]


def check_new_rows_and_weights(name, place_rows):
    model, X, y = rows_of(name)
    first = np.where(np.arange(N_ROWS) < 30, 0, WEIGHTS[::-1])  # empties a partition
    is_chosen = np.arange(N_ROWS) >= 300  # and this another
    rows = np.flatnonzero(is_chosen)
    with trainer_of(model, place_rows(X), y, first) as trainer:
        for changes, weights in [
            ({"weights": WEIGHTS}, WEIGHTS),
            ({"rows": rows}, first * is_chosen),
            ({"rows": rows, "weights": np.full(N_ROWS, 3.0)}, 3.0 * is_chosen),
            ({}, first),
        ]:
            weights = weights * (first > 0)
            fitted = clone(model).set_params(device="cpu").fit(X, y, weights)
            grown = trainer.grow(**changes, with_leaf_rows=True)
            assert_rows_are_those_of_apply(grown, fitted, X, weights > 0)


@pytest.mark.parametrize("name", ["numbers", "text", "fractions"])
def test_new_rows_and_weights_give_the_tree_of_a_fit(device, name):
    check_new_rows_and_weights(name, lambda X: X)


@pytest.mark.parametrize("name", ["numbers", "fractions"])
def test_new_rows_and_weights_on_a_cluster(client, name):
    check_new_rows_and_weights(name, lambda X: spread(X, CUTS))


def test_a_key_seeds_the_draws():
    with trainer_of(DecisionTreeRegressor(max_features=1, max_depth=4), X, TARGETS) as trainer:
        first, again, other = (trainer.grow(seed=seed).tree for seed in (1, 1, 2))
    assert_same_tree(first, again)
    assert first.feature.tolist() != other.feature.tolist()


def test_one_tree_leaves_its_arrays_to_the_next():
    with trainer_of(DecisionTreeRegressor(), X, TARGETS) as trainer:
        first, second = (trainer.run(lambda cpu: cpu.backend(trainer.task)) for _ in range(2))
    assert np.shares_memory(first._sample.rows, second._sample.rows)


def check_bad_changes(X):
    with trainer_of(DecisionTreeRegressor(), X, TARGETS) as trainer:
        for changes, message in [
            ({"rows": [N_ROWS]}, "integers from 0 to 599"),
            ({"rows": [-1]}, "integers from 0 to 599"),
            ({"rows": np.ones(N_ROWS, bool)}, "integers from 0 to 599"),
            ({"weights": np.zeros(N_ROWS)}, "No row is left"),
            ({"weights": -WEIGHTS}, "Negative values"),
            ({"weights": WEIGHTS[1:]}, "599"),
            ({"targets": TARGETS[1:]}, "599"),
            ({"targets": TARGETS * np.nan}, "NaN"),
        ]:
            with pytest.raises(ValueError, match=message):
                trainer.grow(**changes)
    with (
        trainer_of(DecisionTreeClassifier(), X, LABELS) as trainer,
        pytest.raises(ValueError, match="Only a regression tree"),
    ):
        trainer.grow(targets=TARGETS)


def test_bad_changes_are_refused():
    check_bad_changes(X)


def test_bad_changes_are_refused_on_a_cluster(client):
    check_bad_changes(spread(X, CUTS))
