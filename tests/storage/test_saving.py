"""A model comes back whole from a file, a pickle and a copy."""

import copy
import json
import os
import pickle
import pickletools
from collections import defaultdict, deque

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold

import histree
from cases import CRITERIA, estimator, random_case
from drawing import SEEDS, for_random
from histree import (
    C45Classifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestRegressor,
)
from histree.estimators.loading import ESTIMATORS, load
from histree.pruning import CostComplexity, ReducedError
from histree.storage.recipes import PRUNERS
from saved import examples, first_release
from saved.round_trips import assert_same, assert_survives, fit_labels, reloaded

X4 = np.arange(4.0)[:, None]
STORED = sorted(
    path
    for pattern in ("format_1/*", "release_*/*")
    for path in examples.FOLDER.glob(pattern)
    if path.suffix != ".json"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.histree"


@pytest.mark.parametrize("name", examples.models())
def test_every_estimator_comes_back_whole(name, path):
    model = examples.fitted(name)
    assert_survives(model, path)
    assert_same(copy.deepcopy(model), model)
    assert examples.behaviour(load(path)) == examples.behaviour(model)


@pytest.mark.parametrize("stored", STORED, ids=lambda p: f"{p.parent.name}/{p.name}")
def test_models_of_earlier_releases_open(stored):
    model = load(stored) if stored.suffix == ".histree" else pickle.loads(stored.read_bytes())
    found, made = examples.behaviour(model), examples.models() | examples.boosted_models()
    for name, expected in json.loads(stored.with_suffix(".json").read_text()).items():
        is_computed = isinstance(expected[0], float)
        assert found[name] == (pytest.approx(expected, rel=1e-12) if is_computed else expected)
    assert_same(model.get_params(), made[stored.stem].get_params())


@pytest.mark.parametrize("name", first_release.CASES)
def test_the_first_releases_models_predict_as_they_did(name):
    stored = first_release.FOLDER / f"{name}.pickle"
    models = [pickle.loads(stored.read_bytes())]
    models += map(load, first_release.FOLDER.glob(f"{name}.histree"))
    expected = json.loads(stored.with_suffix(".json").read_text())
    for model in models:
        assert model.predict(first_release.CASES[name][2]) == pytest.approx(expected, rel=1e-12)
        assert model.handle_unknown == "missing"
        assert_survives(model)


@pytest.mark.parametrize("kind", [C45Classifier, ID3Classifier, histree.ID3Regressor])
@pytest.mark.parametrize("n_categories", [255, 256, 70_000])
def test_a_split_on_many_categories_comes_back(kind, n_categories, path):
    X = pd.DataFrame({"x": pd.Categorical([0, 0, 1, 1], categories=range(n_categories))})
    model = kind().fit(X, [0, 0, 1, 1])
    assert_survives(model, path)
    joblib.dump(model, path)
    for twin in copy.deepcopy(model), joblib.load(path):
        assert twin.predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("hold", [iter, deque, lambda folds: dict(enumerate(folds)).values()])
def test_folds_from_a_generator_are_kept(hold, path):
    X, y, _ = examples.rows()
    expected = histree.DecisionTreeClassifier(pruning=CostComplexity(cv=KFold(3))).fit(X, y)
    given = clone(expected).set_params(pruning=CostComplexity(cv=hold(KFold(3).split(X))))
    for model in given, clone(expected).set_params(pruning__cv=hold(KFold(3).split(X))):
        assert_survives(model.fit(X, y), path)
        for again in model, clone(model), load(path):
            assert_same(again.fit(X, y).pruning_table_, expected.pruning_table_)


def test_folds_in_an_array_are_kept(path):
    pruning = CostComplexity(cv=np.array(list(KFold(2).split(X4))))
    assert_survives(histree.DecisionTreeClassifier(pruning=pruning).fit(X4, [0, 1, 0, 1]), path)


@pytest.mark.parametrize(
    "y",
    [
        pd.cut(np.arange(4), 2),
        pd.cut(np.arange(4), [0, 2, np.inf], right=False),
        pd.cut(pd.date_range("2024", periods=4, tz="Asia/Tokyo"), 3),
        pd.cut(pd.to_timedelta(np.arange(4), "D"), 3),
        pd.period_range("2024", periods=4, freq="Q"),
    ],
)
def test_labels_that_pandas_makes_are_kept(y, path):
    model = ID3Classifier().fit(X4, pd.Series(y))
    assert reloaded(model, path).predict(X4).tolist() == list(y)


def test_any_mapping_of_class_weights_is_saved_as_a_dict(path):
    model = ID3Classifier(class_weight=defaultdict(lambda: 1.0, {0: 2.0})).fit(X4, [0, 0, 1, 1])
    assert reloaded(model, path).class_weight == {0: 2.0}


def test_every_estimator_and_pruner_can_be_stored():
    public = {name for name in histree.__all__ if hasattr(getattr(histree, name), "fit")}
    files = examples.THIS_RELEASE.glob("*.histree")
    assert {type(load(file)).__name__ for file in files} == set(ESTIMATORS) == public
    assert set(PRUNERS) == set(histree.pruning.__all__) - {"PruningTable"}


@for_random(60, seed=SEEDS, criterion=CRITERIA, missing=["learn", "surrogate", "fractional"])
def test_trees_of_hard_numbers_come_back(seed, criterion, missing, path):
    case = random_case(seed, criterion, 40)
    assert_survives(estimator(criterion, missing=missing).fit(case.X, case.y, case.weights), path)


@for_random(50, seed=SEEDS, name=list(examples.models()), pruning=[None, "own", "reduced_error"])
def test_trees_of_frames_with_gaps_come_back(seed, name, pruning, path):
    rng, (X, labels, targets) = np.random.default_rng(seed), examples.rows(0, 60)
    X = X[rng.choice(X.columns, 3, replace=False)]
    X = X.mask(rng.random(X.shape) < rng.choice([0, 0.1, 0.6]))
    model = examples.models()[name].set_params(max_depth=None)
    if hasattr(model, "oob_score"):
        model.set_params(oob_score=False, max_samples=None)
    if getattr(model, "monotonic_cst", None):
        model.set_params(monotonic_cst={"size": 1} if "size" in X else None)
    if name.startswith("outputs"):
        labels, targets = np.column_stack([labels, labels[::-1]]), np.c_[targets, targets[::-1]]
    if pruning != "own" and hasattr(model, "pruning"):
        model.set_params(pruning=pruning)
    if hasattr(model, "categorical_split"):
        other = "multiway" if hasattr(model, "confidence") else "one_vs_rest"
        model.set_params(categorical_split=str(rng.choice(["subset", other])))
    model.fit(X, labels if name.endswith("classifier") else targets, rng.lognormal(size=len(X)))
    assert_survives(model, path)


@pytest.mark.parametrize("n_rows", [1, 3000])
def test_a_root_and_a_very_deep_tree(n_rows, path):
    model = fit_labels(np.arange(n_rows) % 2)
    assert model.get_depth() == n_rows - 1
    assert_survives(model, path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:The weights of 4 rows")
@pytest.mark.parametrize("weight", [5e-324, 4e307])
def test_extreme_weights(weight, path):
    assert_survives(DecisionTreeRegressor().fit(X4, [0, 1, 1e150, 3], np.full(4, weight)), path)
    model = ID3Classifier(pruning="error_based")
    assert_survives(model.fit(X4, [0, 0, 1, 1], np.full(4, weight)), path)


def test_a_loaded_model_prunes_as_the_original(path):
    X, y, _ = examples.rows()
    model = C45Classifier(pruning=None, class_weight={"low": 5.0}).fit(X, y)
    loaded, held_out = reloaded(model, path), examples.rows(150, 200)[:2]
    for pruner, rows in (ReducedError(), held_out), ("error_based", (X, y)):
        assert_same(loaded.prune(pruner, *rows), model.prune(pruner, *rows))


@pytest.mark.parametrize("name", examples.models())
def test_a_pickle_names_one_module_of_histree(name):
    texts = {str(text) for _, text, _ in pickletools.genops(pickle.dumps(examples.fitted(name)))}
    assert {text for text in texts if text.startswith("histree")} == {"histree.estimators.loading"}


def test_a_loaded_forest_grows_on_as_the_original(path):
    X, _, y = examples.rows()
    forest = RandomForestRegressor(20, max_depth=2, oob_score=True, warm_start=True, random_state=0)
    loaded = reloaded(forest.fit(X, y), path)
    assert_same(loaded, forest)
    assert_same(*(model.set_params(n_estimators=22).fit(X, y) for model in (loaded, forest)))


def test_a_copy_shares_the_tree():
    model = fit_labels([0, 1])
    assert copy.copy(model).tree_ is model.tree_


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["zlib.crc32", "os.fsync", "os.replace"])
def test_a_failed_write_leaves_the_old_file(step, failure, path, monkeypatch):
    def fail(*_):
        raise failure

    old, new = fit_labels([0, 1]), fit_labels([0, 1, 2])
    old.save(path)
    with monkeypatch.context() as patch:
        patch.setattr(step, fail)
        with pytest.raises(type(failure)):
            new.save(path)
    assert list(path.parent.iterdir()) == [path]
    assert_same(load(path), old)


def test_a_model_that_would_not_load_is_not_written(path):
    model = fit_labels([0, 1])
    model.classes_ = np.arange(3)
    with pytest.raises(ValueError, match="would not load"):
        model.save(path)
    assert not path.exists()


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_follows_a_link_and_keeps_the_mode(path):
    path.touch(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    fit_labels([0, 1]).save(str(link))
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).n_classes_ == 2


def test_bad_paths_are_named(path):
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        fit_labels([0, 1]).save(path / "below")
    with pytest.raises(OSError, match="not a regular file"):
        fit_labels([0, 1]).save(path.parent)
    with pytest.raises(FileNotFoundError, match=path.name):
        load(path)
