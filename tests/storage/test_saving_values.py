"""Labels, categories and parameters are saved exactly, or refused; pickles keep them all."""

import copy
import dataclasses
import datetime as dt
import enum
import pickle
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    export_graphviz,
)
from histree.estimators.loading import ESTIMATORS
from histree.pruning import CostComplexity, Pessimistic
from histree.storage.recipes import PRUNERS, SPLITTERS
from saved import subclasses
from saved.round_trips import assert_same, assert_survives, fit_labels, reloaded

X4 = np.arange(4.0)[:, None]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.histree"


def objects(*values):
    return np.fromiter(values, object)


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
    "categories",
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
def test_categories_still_match(categories, path):
    X = pd.DataFrame({'a "name"\n色泽': pd.Categorical(pd.Series(categories, dtype=object))})
    model = ID3Classifier().fit(X, np.arange(len(categories)))
    loaded = reloaded(model, path)
    assert loaded.categories_ == model.categories_
    assert loaded.predict(X).tolist() == list(range(len(categories)))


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


def test_a_forest_with_a_foreign_tree_only_pickles(path):
    forest = RandomForestClassifier(2).fit(X4, [0, 1, 0, 1])
    forest.estimators_[0].note = "first"
    forest.estimators_.append(OwnTree().fit(X4, [0, 1, 0, 1]))
    assert_same(pickle.loads(pickle.dumps(forest)), forest)
    with pytest.raises(TypeError, match="a tree of another class"):
        forest.save(path)


def test_raw_attributes_of_the_first_release_are_upgraded():
    stored = pickle.loads(subclasses.PICKLE.read_bytes())
    for model, predictions in stored:
        np.testing.assert_array_equal(model.predict(subclasses.X), predictions)
        assert model.categories_ == [None, ["a", "b", "c"]]
    assert "entropy = " in export_graphviz(stored[0][0])
