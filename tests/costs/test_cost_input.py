"""Cost matrices and priors are read in each form, refused by their cause, and saved."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from cases import assert_same_tree
from histree import AdaBoostClassifier, C45Classifier, DecisionTreeClassifier
from saved.round_trips import assert_survives, reloaded

X = np.arange(30.0)[:, None]
Y = np.array(list("aaabaaaaabbabbbcbbcbccccaccccc"))
COSTS = [[0, 1, 2], [5, 0, 1], [1, 1, 0]]
PRIORS = [0.25, 0.625, 0.125]
FRAME = pd.DataFrame(COSTS, list("abc"), list("abc")).iloc[[2, 0, 1], [1, 2, 0]]
FORMS = {
    "array": (np.array(COSTS), np.float32(PRIORS)),
    "pandas": (FRAME, pd.Series(PRIORS, list("abc"))[::-1]),
    "nested": ({"b": {"a": 5}, "a": {"c": 2}}, {"c": 0.125, "a": 0.25, "b": 0.625}),
    "pairs": ({("b", "a"): 5, ("a", "c"): 2.0}, tuple(PRIORS)),
}


def fit(y=Y, **options):
    return DecisionTreeClassifier(max_depth=2, **options).fit(X, y)


@pytest.mark.parametrize(("costs", "priors"), FORMS.values(), ids=FORMS)
def test_each_form_means_the_same_and_is_saved(costs, priors, tmp_path):
    model = fit(cost_matrix=costs, class_prior=priors)
    assert_same_tree(model.tree_, fit(cost_matrix=COSTS, class_prior=PRIORS).tree_)
    assert_survives(model)
    assert_same_tree(clone(reloaded(model, tmp_path / "model")).fit(X, Y).tree_, model.tree_)


def test_without_pandas_labelled_parameters_load_as_dicts(tmp_path, monkeypatch):
    model = fit(cost_matrix=FRAME, class_prior=FORMS["pandas"][1])
    monkeypatch.setattr("histree.storage.values.find_spec", lambda name: None)
    loaded = reloaded(model, tmp_path / "model")
    assert loaded.cost_matrix["b"]["a"] == 5
    assert_same_tree(clone(loaded).fit(X, Y).tree_, model.tree_)


def test_the_model_does_not_share_the_users_array():
    costs = np.array(COSTS, float)
    model = fit(cost_matrix=costs)
    costs[0, 1] = 99
    assert pickle.loads(pickle.dumps(model)).tree_._costs[0, 1] == 1


def test_a_declared_class_may_have_no_rows():
    y = pd.Series(pd.Categorical(Y, list("dabc")))
    priors = {"a": 0.125, "b": 0.3125, "c": 0.0625, "d": 0.5}
    model = fit(y, cost_matrix=FORMS["pairs"][0] | {("d", "a"): 7}, class_prior=priors)
    assert_allclose(model.tree_.value, fit(cost_matrix=COSTS, class_prior=PRIORS).tree_.value)


def test_one_class():
    assert set(fit(["a"] * 30, cost_matrix=[[0]], class_prior=[1]).predict(X)) == {"a"}


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, C45Classifier])
@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([[0, 1], [1, 0]], r"shape \(2, 2\).*\(3, 3\)"),
        ([[0, 1, 1], [1, 0], [1, 1, 0]], "only numbers"),
        ("high", "only numbers"),
        ({("a", "b"): -1}, "not be negative.*predicting 'b' where the truth is 'a'"),
        ({("a", "b"): np.nan}, "finite"),
        ({("a", "b"): np.inf}, "finite"),
        ({("a", "b"): 1e200}, "at most"),
        ({("a", "a"): 1}, "diagonal"),
        ({("a", "z"): 1}, r"unknown labels \['z'\]"),
        (pd.DataFrame(COSTS), r"unknown labels \[0, 1, 2\]"),
        (FRAME.set_axis(list("aab")), "more than once"),
        ({"a": 5}, "must be {truth"),
        (np.zeros((3, 3)), "all zeros"),
        ({"b": {"a": 0, "c": 0}}, "row of zeros for 'b'"),
    ],
)
def test_bad_costs(kind, costs, message):
    with pytest.raises(ValueError, match=f"cost_matrix.*{message}"):
        kind(cost_matrix=costs).fit(X, Y)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ([0.5, 0.5], "shape"),
        ([0.5, 0.5, 0.5], "sums to 1.5"),
        ([1.5, -1, 0.5], "positive.*'b'"),
        ([0.5, 0.5, 0], "positive.*'c'"),
        ([0.5, 0.5, np.nan], "finite"),
        ({"a": 0.5, "b": 0.5}, r"has none for \['c'\]"),
        ({"a": 0.5, "b": 0.25, "z": 0.25}, "unknown labels"),
    ],
)
def test_bad_priors(priors, message):
    with pytest.raises(ValueError, match=f"class_prior.*{message}"):
        fit(class_prior=priors)


@pytest.mark.parametrize("options", [{"cost_matrix": COSTS}, {"class_prior": PRIORS}], ids=str)
def test_several_outputs_and_boosting_are_refused_by_name(options):
    (name,) = options
    with pytest.raises(ValueError, match=f"{name} supports only one output"):
        fit(np.column_stack([Y, Y]), **options)
    with pytest.raises(ValueError, match=f"cannot boost trees that have a {name}"):
        AdaBoostClassifier(DecisionTreeClassifier(**options)).fit(X, Y)


def test_a_grid_search_compares_costs():
    dear = {"b": {"a": 1000, "c": 1000}}
    grid = {"cost_matrix": [None, FRAME, dear]}
    search = GridSearchCV(
        DecisionTreeClassifier(min_samples_leaf=10),
        grid,
        cv=3,
        scoring=lambda model, rows, _: np.mean(model.predict(rows) == "b"),
    )
    assert search.fit(X, Y).best_index_ == 2


@pytest.mark.parametrize(
    "given", [{"class_prior": [0.02, 0.98]}, {"cost_matrix": [[0, 9], [1, 0]]}]
)
def test_unlabelled_numbers_beside_another_declared_order_get_a_warning(given, recwarn):
    labels = ["yes", "no"] * 5
    model = DecisionTreeClassifier(**given)
    model.fit(np.zeros((10, 1)), pd.Categorical(labels, ["no", "yes"]))
    assert not recwarn
    with pytest.warns(UserWarning, match=r"sorted order \['no', 'yes'\]"):
        model.fit(np.zeros((10, 1)), pd.Categorical(labels, ["yes", "no"]))
