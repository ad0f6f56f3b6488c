"""A model comes back whole from a file, a pickle and a copy."""

import copy
import dataclasses
import datetime as dt
import enum
import json
import os
import pickle
import pickletools
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

import histree
from cases import CRITERIA, assert_same_tree, estimator, random_case
from drawing import SEEDS, for_random
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from histree.estimators.loading import ESTIMATORS, load
from histree.pruning import CostComplexity, Pessimistic, PruningTable, ReducedError
from histree.storage.recipes import PRUNERS, SPLITTERS
from histree.storage.versions import FORMAT_VERSION
from histree.tree.structure import Tree
from saved import examples

X4 = np.arange(4.0)[:, None]
STORED = sorted(p for p in examples.FOLDER.glob("format_*/*") if p.suffix != ".json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.histree"


def assert_same(ours, theirs):
    """Assert that two values are equal, and of the same types all the way down."""
    assert type(ours) is type(theirs)
    if isinstance(ours, Tree):
        assert_same_tree(ours, theirs)
    elif isinstance(ours, np.random.RandomState):
        assert_same(ours.get_state(), theirs.get_state())
    elif isinstance(ours, BaseEstimator | PruningTable) or hasattr(ours, "get_n_splits"):
        assert_same(vars(ours), vars(theirs))
    elif isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        assert_same(list(ours.values()), [theirs[key] for key in ours])
    elif isinstance(ours, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    elif isinstance(ours, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        if ours.dtype == object:
            assert_same(ours.tolist(), theirs.tolist())
    else:
        assert repr(ours) == repr(theirs)


def reloaded(model, path):
    model.save(path)
    return load(path)


def assert_survives(model, path):
    assert_same(reloaded(model, path), model)
    assert_same(pickle.loads(pickle.dumps(model)), model)


def fit_labels(labels):
    return DecisionTreeClassifier().fit(np.arange(len(labels))[:, None], labels)


def objects(*values):
    return np.fromiter(values, object)


@pytest.mark.parametrize("name", examples.models())
def test_every_estimator_comes_back_whole(name, path):
    model = examples.fitted(name)
    assert_survives(model, path)
    assert_same(copy.deepcopy(model), model)
    assert examples.behaviour(load(path)) == examples.behaviour(model)


@pytest.mark.parametrize("stored", STORED, ids=lambda p: f"{p.parent.name}/{p.name}")
def test_models_of_earlier_releases_open(stored):
    model = load(stored) if stored.suffix == ".histree" else pickle.loads(stored.read_bytes())
    found = examples.behaviour(model)
    for name, expected in json.loads(stored.with_suffix(".json").read_text()).items():
        is_computed = isinstance(expected[0], float)
        assert found[name] == (pytest.approx(expected, rel=1e-12) if is_computed else expected)
    assert_same(model.get_params(), examples.models()[stored.stem].get_params())


def test_every_estimator_and_pruner_can_be_stored():
    public = {name for name in histree.__all__ if hasattr(getattr(histree, name), "fit")}
    files = examples.FOLDER.glob(f"format_{FORMAT_VERSION}/*.histree")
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
    if pruning != "own" and hasattr(model, "pruning"):
        model.set_params(pruning=pruning)
    if hasattr(model, "categorical_split"):
        model.set_params(categorical_split=str(rng.choice(["subset", "one_vs_rest"])))
    model.fit(X, labels if name.endswith("classifier") else targets, rng.lognormal(size=len(X)))
    assert_survives(model, path)


@pytest.mark.parametrize("n_rows", [1, 3000])
def test_a_root_and_a_very_deep_tree(n_rows, path):
    model = fit_labels(np.arange(n_rows) % 2)
    assert model.get_depth() == n_rows - 1
    assert_survives(model, path)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("weight", [5e-324, 1e308])
def test_extreme_weights(weight, path):
    assert_survives(DecisionTreeRegressor().fit(X4, [0, 1, 1e150, 3], np.full(4, weight)), path)


PARIS = ZoneInfo("Europe/Paris")
LABELS = [
    np.array([True, False]),
    np.array([3, 200], np.uint8),
    np.array([2**64 - 1, 0], np.uint64),
    np.array([1, 2], np.float16),
    np.array(["R&D <5", 'a\\"b', "O'Hare", "$x$", "色泽", ""]),
    np.array(["a", "色泽"], "T"),
    np.array([b"\xff", b"a"]),
    np.array(["2024-02-29", "1066-10-14"], "M8[D]"),
    np.array([1, 2], "m8[ns]"),
    objects("a\0", "\ud83d\ude00", b"\0", 2**100, 0.1, float("inf"), True, 2j, Fraction(1, 3)),
    objects(Decimal("1.10"), Decimal("1e400")),
    objects((1, ("a", None)), (), frozenset([2]), np.str_("a"), np.float32(0.1)),
    objects(dt.date.min, dt.time(1, 2, 3, 4), dt.timedelta.max, dt.datetime.max),
    objects(*(dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=zone) for zone in (PARIS, dt.UTC))),
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: f"{labels.dtype}")
def test_labels_keep_their_types(labels, path):
    assert_survives(fit_labels(labels), path)


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


@pytest.mark.parametrize(
    "levels",
    [
        ["", "a,b", "None", "色泽"],
        [b"a", 1, 2.5, float("inf")],
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
        list(pd.date_range("2024-01-01", periods=2, tz="Europe/Paris")),
        list(pd.to_timedelta([1, 2], unit="D")),
        list(Colour),
    ],
    ids=str,
)
def test_levels_still_match(levels, path):
    X = pd.DataFrame({'a "name"\n色泽': pd.Categorical(pd.Series(levels, dtype=object))})
    model = ID3Classifier().fit(X, np.arange(len(levels)))
    loaded = reloaded(model, path)
    assert loaded.categories_ == model.categories_
    assert loaded.predict(X).tolist() == list(range(len(levels)))


def splitter(name):
    arguments = {"LeavePOut": [2], "LeavePGroupsOut": [2], "PredefinedSplit": [[0, 1, -1]]}
    return getattr(model_selection, name)(*arguments.get(name, []))


def used_generator():
    generator = np.random.RandomState(3)
    generator.normal()
    return generator


@pytest.mark.parametrize(
    "parameters",
    [
        {"random_state": used_generator(), "max_depth": np.int8(3), "ccp_alpha": float("inf")},
        {"class_weight": {0: 1, "$array": 2.0, (1, 2): 3}, "categorical_features": np.ones(1, "?")},
        {"pruning": CostComplexity(cv=[(np.arange(2), np.arange(0))])},
        {"pruning": CostComplexity(cv=model_selection.RepeatedKFold(n_splits=3, random_state=4))},
        {"pruning": [kind() for kind in PRUNERS.values()]},
        {"pruning": [CostComplexity(cv=splitter(name)) for name in SPLITTERS]},
    ],
)
def test_parameters_are_kept(parameters, path):
    assert_survives(fit_labels([0, 1]).set_params(**parameters), path)


@pytest.mark.parametrize("columns", [pd.Index(["a"]), range(1)], ids=["index", "range"])
def test_columns_may_be_chosen_by_any_sequence(columns, path):
    X = pd.DataFrame({"a": [1, 2, 3]})
    loaded = reloaded(ID3Classifier(categorical_features=columns).fit(X, [0, 1, 2]), path)
    assert clone(loaded).fit(X, [0, 1, 2]).categories_ == [[1, 2, 3]]


def test_a_loaded_model_prunes_as_the_original(path):
    X, y, _ = examples.rows()
    model = C45Classifier(pruning=None, class_weight={"low": 5.0}).fit(X, y)
    loaded, held_out = reloaded(model, path), examples.rows(150, 200)[:2]
    for pruner, rows in (ReducedError(), held_out), ("error_based", (X, y)):
        assert_same(loaded.prune(pruner, *rows), model.prune(pruner, *rows))


@dataclasses.dataclass(frozen=True)
class Tag:
    name: str


class OwnPruner(Pessimistic):
    pass


class OwnTree(DecisionTreeClassifier):
    def __init__(self, depth=2):
        super().__init__(max_depth=depth)
        self.depth = depth


class OwnState(DecisionTreeClassifier):
    def __getstate__(self):
        return dict(vars(self))


UNSAVABLE = {
    "a label.*Tag": lambda: fit_labels(objects(Tag("a"), Tag("b"))),
    "a label.*Colour": lambda: fit_labels(objects(*Colour)),
    "a label.*Timestamp": lambda: fit_labels(objects(pd.Timestamp(1), pd.Timestamp(2))),
    "parameter pruning.*OwnPruner": lambda: C45Classifier(pruning=OwnPruner()).fit(X4, X4[:, 0]),
    "class OwnTree": lambda: OwnTree().fit(X4, [0, 1, 0, 1]),
    "class OwnState": lambda: OwnState().fit(X4, [0, 1, 0, 1]),
}


@pytest.mark.parametrize("problem", UNSAVABLE)
def test_what_a_file_cannot_hold_is_refused_but_pickles(problem, path):
    model = UNSAVABLE[problem]()
    path.write_bytes(b"old")
    with pytest.raises(TypeError, match=f"Cannot save .*{problem}.*use pickle"):
        model.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]
    for twin in copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model, 0)):
        assert_same(twin, model)
    assert_same(clone(model).get_params(), model.get_params())


@pytest.mark.parametrize("kind", [*ESTIMATORS.values(), OwnTree])
def test_an_unfitted_model_pickles_but_is_not_saved(kind, path):
    assert_same(pickle.loads(pickle.dumps(kind())), kind())
    with pytest.raises(NotFittedError):
        kind().save(path)


def test_a_pickle_keeps_other_attributes():
    model = fit_labels([0, 1])
    model.note_, model.itself = Tag("a"), model
    twin = pickle.loads(pickle.dumps(model))
    assert twin.note_ == Tag("a")
    assert twin.itself is twin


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


def test_a_forest_with_a_foreign_tree_only_pickles(path):
    forest = RandomForestClassifier(2).fit(X4, [0, 1, 0, 1])
    forest.estimators_[0].note = "first"
    forest.estimators_.append(OwnTree().fit(X4, [0, 1, 0, 1]))
    assert_same(pickle.loads(pickle.dumps(forest)), forest)
    with pytest.raises(TypeError, match="a tree of another class"):
        forest.save(path)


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
