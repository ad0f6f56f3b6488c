"""On a Dask cluster of worker processes, every model is the one that a single process fits."""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import clone

import histree
from cases import CRITERIA, estimator, random_case, random_frame
from clusters import (
    CUTS,
    N_ROWS,
    assert_same_model,
    eventually,
    fit_both_ways,
    frame,
    numbers,
    spread,
)
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from histree.cluster import backend, link, search
from histree.pruning import ErrorBased


@pytest.mark.parametrize("criterion", CRITERIA)
def test_cart_on_sorted_partitions(client, criterion):
    X, signal, labels = numbers()
    order, y = np.argsort(X[:, 0]), signal if criterion == "squared_error" else labels
    model = fit_both_ways(estimator(criterion, max_bins=16), X[order], y[order])
    assert model.get_n_leaves() > 50


@pytest.mark.parametrize("row", [0, -1])
def test_a_bin_that_is_mixed_in_one_partition(client, row):
    X = np.arange(20_000.0)[:, None] % 8
    X[row] = 3.5  # which the sample that the edges come from misses
    assert fit_both_ways(DecisionTreeClassifier(), X, X[:, 0] > 3).tree_.threshold[0] == 3.25


def test_small_batches(client, monkeypatch):
    monkeypatch.setattr(search, "_GROUP_BYTES", 4000)
    monkeypatch.setattr(backend, "BATCH_BYTES", 1)
    monkeypatch.setattr("histree.cluster.categories.TABLE_BYTES", 300)
    monkeypatch.setattr(backend, "BATCH_ENTRIES", 200)
    X, signal, labels = numbers()
    fit_both_ways(DecisionTreeRegressor(max_bins=8, max_depth=4), X, signal)
    fit_both_ways(ID3Classifier(max_depth=3), X, labels)


def test_only_sums_reach_the_client(client, monkeypatch):
    gather, sizes = link.Link.gather, []

    def measured(self, futures):
        results = gather(self, futures)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(link.Link, "gather", measured)
    monkeypatch.setattr(backend, "pack", None)  # which moves rows between workers
    X, _, y = numbers(200_000)
    fit_both_ways(DecisionTreeClassifier(max_depth=2), X, y)
    assert 0 < sum(sizes) < len(X)  # less than a byte for each row


def test_progress_is_shown(client, capsys):
    X, _, y = numbers()
    DecisionTreeClassifier(max_depth=1, verbose=1).fit(spread(X, CUTS), y)
    assert "fitting on dask, because X is a Dask collection" in capsys.readouterr().err


@pytest.mark.parametrize("weights", ["whole", "real"])
def test_weighted_targets_with_an_outlier(client, weights):
    X, y, _ = numbers()
    y[7], rng = 1e9, np.random.default_rng(2)
    weights = rng.integers(0, 4, N_ROWS) * 3 if weights == "whole" else rng.lognormal(0, 3, N_ROWS)
    fit_both_ways(DecisionTreeRegressor(max_depth=4), X, y, weights)


def test_a_class_and_a_category_that_one_partition_has(client):
    X, _, labels = frame()
    y = pd.Series(np.array(["low", "middle", "high"])[labels])
    X.loc[585:, "town"], y[590:] = "Aba", "apart"
    X.loc[:29, ["b", "town"]] = None
    model = fit_both_ways(DecisionTreeClassifier(class_weight="balanced", max_depth=5), X, y)
    assert (model.classes_[0], model.categories_[2][0]) == ("apart", "Aba")


def test_parquet_with_declared_categories(client, tmp_path):
    X, _, labels = frame()
    X["y"] = pd.Categorical.from_codes(labels, ["z", "a", "m", "unused"])
    X["town"] = pd.Categorical(X["town"], ["Oslo", "nowhere", "D", "C", "B"])
    dd.from_pandas(X, npartitions=3).to_parquet(tmp_path)
    lazy, model = dd.read_parquet(tmp_path), C45Classifier(pruning=None, max_depth=2)
    expected = C45Classifier(pruning=None, max_depth=2).fit(X.drop(columns="y"), X["y"])
    assert_same_model(model.fit(lazy.drop(columns="y"), lazy["y"]), expected)


def in_any_order(rows):
    order = np.random.default_rng().permutation(len(rows))
    return rows[order] if isinstance(rows, np.ndarray) else rows.iloc[order]


@pytest.mark.parametrize("kind", ["frame", "array"])
def test_x_and_y_share_one_run_of_an_unseeded_shuffle(client, kind):
    X, _, y = numbers()
    rows = np.column_stack([X, y, np.arange(N_ROWS) % 3])
    if kind == "frame":
        lazy = spread(pd.DataFrame(rows), CUTS).map_partitions(in_any_order)
        inputs = lazy[[0, 1, 2]], lazy[3], lazy[4]
    else:
        lazy = spread(rows, CUTS).map_blocks(in_any_order, dtype=float)
        inputs = lazy[:, :3], lazy[:, 3], lazy[:, 4]
    model, expected = (DecisionTreeClassifier(max_depth=2) for _ in range(2))
    assert_same_model(model.fit(*inputs), expected.fit(X, rows[:, 3], rows[:, 4]))
    assert model.score(*inputs) == pytest.approx(expected.score(X, y, rows[:, 4]), rel=1e-12)


def test_inputs_need_not_be_cut_alike(client):
    X, _, y = numbers()
    weights, model = np.arange(N_ROWS) % 3, DecisionTreeClassifier(max_depth=2)
    expected = DecisionTreeClassifier(max_depth=2).fit(X, y, weights)
    model.fit(da.from_array(X, (250, 2)), spread(y, [100, 400, 410]), weights)
    assert_same_model(model, expected)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(missing="surrogate", max_depth=4),
        DecisionTreeRegressor(missing="fractional", max_depth=4, min_weight_fraction_leaf=0.02),
        DecisionTreeClassifier(max_leaf_nodes=20, min_samples_leaf=0.01, ccp_alpha=0.003),
        ID3Classifier(max_depth=4),
        ID3Regressor(max_depth=3),
        C45Classifier(),
        C45Classifier(pruning=ErrorBased(subtree_raising=False), max_depth=4),
        RandomForestClassifier(3, class_weight="balanced_subsample", max_depth=5, random_state=0),
        RandomForestRegressor(2, max_features=1, max_samples=0.7, max_depth=4, random_state=0),
    ],
    ids=lambda model: " ".join(repr(model).split()),
)
def test_every_kind_of_model(client, model):
    X, signal, labels = frame()
    fit_both_ways(model, X, signal if "Regressor" in type(model).__name__ else labels)


def test_an_empty_draw_takes_the_same_row(client):
    model = RandomForestRegressor(6, max_samples=1, random_state=0)
    fit_both_ways(model, numbers()[0], np.arange(N_ROWS, dtype=float))


@pytest.mark.parametrize(
    ("parameters", "heaviest"),
    [
        ({"class_weight": "balanced", "max_samples": 0.3}, 1),
        ({"class_weight": "balanced_subsample", "max_samples": 1.0}, 1e5),
        ({"max_samples": 1, "n_estimators": 5}, 1),  # of which some draws are empty
    ],
    ids=str,
)
def test_a_forest_draws_by_the_weights_of_all_partitions(client, parameters, heaviest):
    X, _, labels = numbers()
    weights = np.sort(np.random.default_rng(0).lognormal(0, 1, N_ROWS)) * (np.arange(N_ROWS) % 7)
    weights[1] = heaviest
    model = RandomForestClassifier(2, max_depth=2, random_state=0).set_params(**parameters)
    with pytest.raises(AttributeError, match="a Dask fit with weights"):
        _ = fit_both_ways(model, X, labels, weights).estimators_samples_


def test_an_unweighted_forest_knows_its_samples(client):
    X, signal, _ = numbers()
    model = RandomForestRegressor(2, max_depth=1, random_state=0)
    expected = clone(model).fit(X, signal).estimators_samples_
    np.testing.assert_equal(model.fit(spread(X, CUTS), signal).estimators_samples_, expected)
    with pytest.raises(TypeError, match="predict_quantiles does not accept a Dask"):
        model.predict_quantiles(spread(X, CUTS), 0.5)


def test_the_floor_on_a_nodes_weight_is_that_of_all_partitions(client):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((N_ROWS, 2)) < 0.5, np.nan, rng.normal(size=(N_ROWS, 2)))
    weights = np.sort(rng.lognormal(0, 2, N_ROWS))
    fit_both_ways(ID3Classifier(max_depth=7), X, rng.integers(0, 2, N_ROWS), weights)


@pytest.mark.large
@pytest.mark.parametrize("seed", range(60))
def test_random_cases(client, seed):
    criterion, missing = CRITERIA[seed % 3], ["learn", "surrogate", "fractional"][seed // 3 % 3]
    X, y, weights = (random_case if seed % 2 else random_frame)(seed, criterion, N_ROWS)[:3]
    fit_both_ways(estimator(criterion, missing=missing, max_depth=6), X, y, weights)


def test_pruning_by_rows_in_memory(client):
    X, _, y = numbers()
    given = {"X_val": X[400:], "y_val": y[400:]}
    model, expected = (DecisionTreeClassifier(pruning="reduced_error") for _ in range(2))
    model.fit(spread(X[:400], [99]), y[:400], **given)
    assert_same_model(model, expected.fit(X[:400], y[:400], **given))


@pytest.mark.parametrize(
    "model", [C45Classifier(max_depth=2), RandomForestRegressor(2, max_depth=2)]
)
def test_a_model_from_a_cluster_saves_and_loads(client, tmp_path, model):
    X, _, y = frame()
    fitted = clone(model).fit(spread(X, CUTS), y)
    fitted.save(tmp_path / "model.histree")
    loaded = histree.load(tmp_path / "model.histree")
    assert_same_model(loaded, fitted)
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))


def start_emulated_gpus(is_shown_its_own, dask_worker):
    from emulated_cupy import EmulatedCupy

    sys.modules["cupy"] = EmulatedCupy(n_gpus=2)
    if is_shown_its_own:
        os.environ["CUDA_VISIBLE_DEVICES"] = f"{dask_worker.name},9"


def end_emulated_gpus():
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    return sys.modules.pop("cupy").counts


def holds_gpu_memory():
    gc.collect()
    return sys.modules["cupy"].emulator.bytes_in_use > 0


@contextmanager
def emulated_gpus(client, is_shown_its_own=False):
    """Give each worker two GPUs, and yield a list that at the end gets what each has counted."""
    counts = []
    client.run(start_emulated_gpus, is_shown_its_own)
    try:
        yield counts
        assert eventually(lambda: not any(client.run(holds_gpu_memory).values()))
    finally:
        counts += client.run(end_emulated_gpus).values()


@pytest.mark.cuda
@pytest.mark.parametrize(("is_shown_its_own", "taken"), [(False, [[0], [1]]), (True, [[0], [0]])])
def test_workers_use_their_own_gpus(client, is_shown_its_own, taken):
    X, signal, labels = frame()
    with emulated_gpus(client, is_shown_its_own) as counts:
        fit_both_ways(DecisionTreeRegressor(device="cuda", max_depth=3), X[["a", "b"]], signal)
        model = DecisionTreeClassifier(device="cuda", missing="surrogate", max_depth=1)
        fit_both_ways(model, X, labels)
        fit_both_ways(DecisionTreeClassifier(device="cuda", max_depth=4), X, labels)
    assert sorted([gpu for gpu in (0, 1) if own[f"launches on {gpu}"]] for own in counts) == taken


@pytest.mark.cuda
def test_workers_upload_their_codes_once(client, monkeypatch):
    monkeypatch.setattr(backend, "SMALL_NODE_BYTES", 1)
    X = np.random.default_rng(0).integers(0, 2, (4000, 96), np.uint8)
    y = X[:, :4].sum(axis=1) > 2
    with emulated_gpus(client) as counts:
        model = DecisionTreeClassifier(device="cuda", max_depth=4)
        assert model.fit(spread(X, [2000]), spread(y, [2000])).get_depth() == 4
    assert sum(own["count_unweighted"] for own in counts) == 2 * 4
    assert X.nbytes < sum(own["bytes uploaded"] for own in counts) < 2 * X.nbytes


@pytest.mark.parametrize("kind", ["frame", "array"])
def test_predictions_are_lazy_and_scores_are_global(client, kind):
    X, signal, labels = frame() if kind == "frame" else numbers()
    lazy, weights = spread(X, CUTS), np.arange(N_ROWS) % 3
    classifier = RandomForestClassifier(2, random_state=0).fit(X, np.array(list("abc"))[labels])
    regressor = DecisionTreeRegressor(max_depth=3).fit(X, signal)
    methods = classifier.predict, classifier.predict_proba, classifier.apply, regressor.predict
    results = [method(lazy) for method in methods]
    assert all(map(dask.is_dask_collection, results))
    expected = [method(X) for method in methods]
    for model, y in (classifier, np.array(list("adc"))[labels]), (regressor, signal):
        score = model.score(lazy, spread(y, [200]), spread(weights, CUTS))
        assert score == pytest.approx(model.score(X, y, weights), rel=1e-12)
    regressor.fit(X, -signal)
    for result, values in zip(dask.compute(*results), expected, strict=True):
        np.testing.assert_array_equal(result, values, strict=kind == "array")


def test_predictions_line_up_with_a_parquet_frame(client, tmp_path):
    X, _, labels = frame()
    X["y"], X.index = np.array(list("abc"))[labels], 2 * X.index
    dd.from_pandas(X, npartitions=6).to_parquet(tmp_path / "in")
    lazy, model = dd.read_parquet(tmp_path / "in"), DecisionTreeClassifier().fit(X[["a"]], X["y"])
    guesses, shares = model.predict(lazy[["a"]]), model.predict_proba(lazy[["a"]])
    lazy.assign(guess=guesses, share=shares["c"]).to_parquet(tmp_path / "out")
    found = pd.read_parquet(tmp_path / "out")
    np.testing.assert_array_equal(found.index, X.index)
    np.testing.assert_array_equal(found["guess"], model.predict(X[["a"]]))
    np.testing.assert_array_equal(found["share"], model.predict_proba(X[["a"]])[:, 2])


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (DecisionTreeClassifier(splitter="hist"), "splitter='hist'"),
        (DecisionTreeClassifier(splitter="random"), "splitter='random'"),
        (DecisionTreeClassifier(pruning="cost_complexity"), "pruning='cost_complexity'"),
        (DecisionTreeClassifier(pruning="reduced_error"), "pruning='reduced_error'"),
        (RandomForestClassifier(oob_score=True), "oob_score"),
        (RandomForestClassifier(warm_start=True), "warm_start"),
        (RandomForestClassifier(oob_importances=True), "oob_importances"),
        (RandomForestRegressor(keep_targets=True), "keep_targets"),
        (histree.ExtraTreesClassifier(), "ExtraTreesClassifier"),
        (histree.ExtraTreesRegressor(), "ExtraTreesRegressor"),
        (C45Classifier(), "Subtree raising"),
    ],
)
def test_refusals_name_the_option(client, monkeypatch, model, name):
    monkeypatch.setattr("histree.estimators.pruning.RAISING_BYTES", 1000)
    X, _, y = numbers()
    with pytest.raises(ValueError, match=f"{name}.* not supported for Dask"):
        model.fit(spread(X, CUTS), y)


def test_bad_input(client):
    X, signal, y = numbers()
    lazy, model = spread(X, CUTS), DecisionTreeClassifier(max_depth=1).fit(X, y)
    mixed = np.array([[1.0], [2.0], ["x"], ["y"]], object)
    sparse = lazy.map_blocks(csr_matrix)
    for call, error, message in [
        (lambda: model.fit(lazy, spread(y[1:], CUTS)), ValueError, "differ in length"),
        (lambda: model.fit(lazy, spread(signal, CUTS)), ValueError, "continuous"),
        (lambda: model.fit(lazy, y, np.zeros(N_ROWS)), ValueError, "All weights are zero"),
        (lambda: model.fit(lazy, None), ValueError, "y must have a value for each row"),
        (lambda: model.fit(lazy[:0], y[:0]), ValueError, "no rows"),
        (lambda: model.fit(spread(mixed, [2]), y[:4]), ValueError, "same type in all partitions"),
        (lambda: model.fit(sparse, y), TypeError, "Sparse input is not supported"),
        (lambda: model.fit(X, spread(y, CUTS)), TypeError, r"compute\(\) method first"),
        (lambda: model.decision_path(lazy), TypeError, r"compute\(\) method first"),
        (lambda: model.prune("reduced_error", lazy, y), TypeError, r"compute\(\) method first"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_large_integers_in_two_partitions_do_not_merge(client, kind):
    y = np.array([0, 0, 1, 1])
    with pytest.raises(ValueError, match="Column 0 has different values that are equal"):
        DecisionTreeClassifier().fit(spread(kind(2**53 + y[:, None]), [2]), y)
    fit_both_ways(DecisionTreeClassifier(), kind(2**53 + 1 + 2 * y[:, None]), y, cuts=[1])


def test_the_score_on_a_constant_target(client):
    X, signal, _ = numbers()
    model = DecisionTreeRegressor(max_depth=1).fit(X, signal)
    assert model.score(spread(X, CUTS), np.full(N_ROWS, 0.1)) == 0


def test_dask_is_imported_only_when_it_is_used():
    code = """if True:
        import sys, pytest, histree
        assert not {"dask", "distributed"} & set(sys.modules)
        import dask.array as da
        with pytest.raises(RuntimeError, match="need a cluster"):
            histree.DecisionTreeClassifier().fit(da.ones((2, 2)), [0, 1])
    """
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | paths).returncode == 0
