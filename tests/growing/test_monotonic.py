"""Monotonic constraints in trees and forests."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import tree as sklearn_tree
from sklearn.base import is_classifier

import naive
from cases import CRITERIA, FOR_TARGETS, assert_same_tree, estimator, random_case, random_frame
from drawing import SEEDS, for_random
from histree import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor
from histree.pruning import ErrorBased
from saved.round_trips import assert_survives


def constrained_case(seed, criterion, n_rows):
    case = random_case(seed, criterion, n_rows, is_whole=True)
    rng = np.random.default_rng(seed)
    case = case if criterion in FOR_TARGETS else case._replace(y=case.y % 2)
    if criterion != "absolute_error" and rng.random() < 0.4:
        case = case._replace(weights=rng.lognormal(0, 1, n_rows))
    return case, rng.choice([-1, 0, 1, 1], case.X.shape[1])


def check_every_split(criterion, seed, n_rows, max_bins, min_rows):
    case, directions = constrained_case(seed, criterion, n_rows)
    model = case.fit_model(monotonic_cst=directions, max_bins=max_bins, min_samples_leaf=min_rows)
    problem = naive.Problem(*case, min_rows, directions=directions)
    naive.check_statistics(model.tree_, problem)
    naive.check_splits(model.tree_, problem)
    assert_survives(model)


@pytest.mark.parametrize("criterion", [*CRITERIA, "poisson"])
@for_random(60, seed=SEEDS, n_rows=range(2, 49), max_bins=[2, 3, 8, 255], min_rows=[1, 1, 3])
def test_every_split_is_the_best_that_obeys(route, criterion, seed, n_rows, max_bins, min_rows):
    check_every_split(criterion, seed, n_rows, max_bins, min_rows)


@for_random(60, seed=SEEDS, n_rows=range(2, 49), min_rows=[1, 1, 3])
def test_every_median_split_is_the_best_that_obeys(seed, n_rows, min_rows):
    check_every_split("absolute_error", seed, n_rows, 255, min_rows)


def assert_monotonic(model, X, directions, seed):
    """Move each constrained column through its range, in rows that may have gaps elsewhere."""
    rng = np.random.default_rng(seed)
    probes = X.apply(lambda column: column.sample(20, replace=True, random_state=rng).array)
    probes = probes.mask(rng.random(probes.shape) < 0.2)
    for name, direction in directions.items():
        values = np.unique(np.append(X[name].dropna(), 0.0))
        moved = probes.loc[probes.index.repeat(len(values))].assign(**{name: np.tile(values, 20)})
        found = model.predict_proba(moved)[:, -1] if is_classifier(model) else model.predict(moved)
        assert np.all(direction * np.diff(found.reshape(20, -1)) >= 0), name


OPTIONS = [
    {},
    {"splitter": "hist", "max_bins": 8},
    {"splitter": "random"},
    {"max_leaf_nodes": 12},
    {"pruning": "reduced_error"},
    {"ccp_alpha": 1e-3},
]


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "poisson"])
@for_random(40, seed=SEEDS, options=OPTIONS)
def test_predictions_are_monotonic(device, criterion, seed, options):
    X, y, weights = random_frame(seed, criterion, 300)
    directions = {name: (-1) ** (seed >> i) for i, name in enumerate(X) if name.startswith("x")}
    options = options | ({"poisson_shrink": 0.5} if criterion == "poisson" and seed % 3 else {})
    model = estimator(criterion, monotonic_cst=directions, random_state=0, **options)
    assert_monotonic(
        model.fit(X, y if criterion in FOR_TARGETS else y % 2, weights), X, directions, seed
    )


def applicants(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).astype("f4"), columns=["income", "debt", "age"])
    return X, np.sin(2 * X.income) + X.income - X.debt * X.age + rng.normal(size=n_rows)


@pytest.mark.parametrize("forest", [RandomForestClassifier, RandomForestRegressor])
def test_forests_are_monotonic(forest):
    X, y = applicants(1500)
    X, directions = X.mask(X.abs() < 0.1), {"income": 1, "debt": -1}
    y = y > 0 if forest is RandomForestClassifier else y
    assert_monotonic(forest(8, monotonic_cst=directions).fit(X, y), X, directions, 0)
    with pytest.raises(AssertionError):
        assert_monotonic(forest(8).fit(X, y), X, directions, 0)


@pytest.mark.parametrize("criterion", [*CRITERIA, "poisson"])
def test_agrees_with_scikit_learn(criterion):
    X, y = applicants(40_000)
    y = {"squared_error": y, "poisson": np.exp(y / 3)}.get(criterion, y > 0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    shared = {"monotonic_cst": [1, -1, 0], "max_depth": 6, "min_samples_leaf": 50}
    ours = estimator(criterion, **shared).fit(X, y, weights)
    theirs = getattr(sklearn_tree, type(ours).__name__)(criterion=criterion, **shared)
    assert_allclose(ours.tree_.value, theirs.fit(X, y, weights).tree_.value, atol=1e-9)
    assert ours.to_sklearn().monotonic_cst.tolist() == [1, -1, 0]


def test_a_constrained_tree_knows_its_training_rows():
    X, y = applicants(500)
    grown = estimator("squared_error", monotonic_cst={"income": -1}).fit(X, y)
    by_folds = estimator("squared_error", monotonic_cst={"income": -1}, pruning="cost_complexity")
    assert_same_tree(grown.prune("cost_complexity", X, y).tree_, by_folds.fit(X, y).tree_)


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"monotonic_cst": {"town": 1}}, [0, 1, 1], "column 'town'"),
        ({"monotonic_cst": {"wage": 1}}, [0, 1, 1], "'wage', which is not a column"),
        ({"monotonic_cst": [2, 0]}, [0, 1, 1], "must hold -1, 0 or 1"),
        ({"monotonic_cst": [1]}, [0, 1, 1], "has shape"),
        ({"monotonic_cst": [1, 0]}, [0, 1, 2], "3 classes"),
        ({"monotonic_cst": [1, 0]}, [[0, 1], [1, 0], [1, 1]], "supports only one output"),
        ({"monotonic_cst": [1, 0], "missing": "surrogate"}, [0, 1, 1], "needs missing='learn'"),
        ({"monotonic_cst": [1, 0], "pruning": ErrorBased()}, [0, 1, 1], "Subtree raising"),
    ],
)
def test_refusals(parameters, y, message):
    X = pd.DataFrame({"income": [1, 2, 3], "town": list("aba")})
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(**parameters).fit(X, y)


def test_a_series_goes_by_its_labels():
    X = pd.DataFrame({"a": [0, 1], "b": [0, 0]})
    model = estimator("squared_error", monotonic_cst=pd.Series({"b": 0, "a": 1}))
    assert model.fit(X, [1, 0]).get_n_leaves() == 1
    with pytest.raises(ValueError, match="more than one direction"):
        model.set_params(monotonic_cst={0: 1, "a": -1}).fit(X, [1, 0])


def test_a_warm_start_cannot_add_a_constraint():
    forest = RandomForestRegressor(1, warm_start=True).fit([[0], [1]], [1, 0])
    with pytest.raises(ValueError, match="monotonic_cst must stay None"):
        forest.set_params(n_estimators=2, monotonic_cst=[1]).fit([[0], [1]], [1, 0])
