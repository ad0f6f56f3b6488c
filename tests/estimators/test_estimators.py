"""The estimators behave as scikit-learn's do."""

import inspect
import pickle
import re

import numpy as np
import pytest
from sklearn import tree as sklearn_tree
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import naive
from cases import CRITERIA, assert_same_tree, random_case
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
    ObliqueTreeClassifier,
    ObliqueTreeRegressor,
    ops,
)
from histree.training import progress

X, Y = load_wine(return_X_y=True)
each_estimator = pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])


@parametrize_with_checks(
    [
        DecisionTreeClassifier(),
        DecisionTreeRegressor(),
        ID3Classifier(),
        ID3Regressor(),
        C45Classifier(),
        ObliqueTreeClassifier(),
        ObliqueTreeRegressor(),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_estimator
def test_takes_scikit_learns_parameters_with_its_defaults(kind):
    theirs = getattr(sklearn_tree, kind.__name__)
    defaults = theirs().get_params() | {"categorical_features": "from_dtype"}  # None since 1.10
    assert defaults.items() <= kind().get_params().items()
    for method in "fit", "predict", "apply", "decision_path":
        names = [list(inspect.signature(getattr(c, method)).parameters) for c in (kind, theirs)]
        assert names[0][: len(names[1])] == names[1]


def test_the_tree_has_scikit_learns_arrays():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X = X.astype(np.float32)
    ours = DecisionTreeRegressor(max_depth=3).fit(X, y)
    theirs = sklearn_tree.DecisionTreeRegressor(max_depth=3).fit(X, y)
    names = """node_count max_depth n_leaves n_features n_outputs n_classes max_n_classes
        children_left children_right feature threshold impurity value missing_go_to_left
        n_node_samples weighted_n_node_samples"""
    for name in names.split():
        found, expected = getattr(ours.tree_, name), getattr(theirs.tree_, name)
        np.testing.assert_allclose(found, expected, err_msg=name)
        assert np.shape(found) == np.shape(expected)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
    np.testing.assert_allclose(
        *(model.tree_.compute_feature_importances(normalize=False) for model in (ours, theirs))
    )
    with pytest.raises(ValueError, match="read-only"):
        ours.tree_.feature[0] = 99


@pytest.mark.parametrize("criterion", CRITERIA)
def test_apply_routes_rows_as_the_tree_says(criterion):
    case = random_case(4, criterion, 30_000)._replace(weights=None)
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    model = kind(criterion=criterion, max_depth=9, n_jobs=2).fit(case.X, case.y)
    leaves = model.apply(case.X)
    for node, rows in naive.rows_by_node(model.tree_, naive.Problem(*case)).items():
        assert model.tree_.feature[node] >= 0 or np.all(leaves[rows] == node)


def test_probabilities():
    model = DecisionTreeClassifier(max_depth=1).fit([[0], [0], [0], [1]], list("aabc"))
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), [[2 / 3, 1 / 3, 0], [0, 0, 1]])
    np.testing.assert_array_equal(model.predict_log_proba([[1]]), [[-np.inf, -np.inf, 0]])


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 2: 0.5}])
def test_class_weight_multiplies_sample_weight(class_weight):
    weights = np.random.default_rng(0).random(len(Y))
    by_class = (
        len(Y) / (3 * np.bincount(Y)) if class_weight == "balanced" else np.array([3, 1, 0.5])
    )
    assert_same_tree(
        DecisionTreeClassifier(class_weight=class_weight).fit(X, Y, weights).tree_,
        DecisionTreeClassifier().fit(X, Y, weights * by_class[Y]).tree_,
    )


@pytest.mark.parametrize(
    ("value", "count"), [(None, 13), ("sqrt", 3), ("log2", 3), (0.5, 6), (2, 2)]
)
def test_max_features_counts(value, count):
    assert DecisionTreeClassifier(max_features=value).fit(X, Y).max_features_ == count


@pytest.mark.parametrize("parameters", [{"max_features": 1}, {"splitter": "random"}])
def test_random_trees_follow_their_seed(route, parameters):
    def fit(seed, depth=None):
        return DecisionTreeClassifier(random_state=seed, max_depth=depth, **parameters).fit(X, Y)

    assert_same_tree(fit(1).tree_, fit(np.random.RandomState(1)).tree_)
    assert len({fit(seed, depth=1).tree_.threshold[0] for seed in range(10)}) > 4
    assert fit(None).score(X, Y) == 1


def test_max_features_draws_evenly_and_passes_over_constants(route, device):
    n_seeds = 150 if device == "cpu" else 30  # each CUDA tree is also compared with the CPU's
    padded = np.column_stack([np.ones((len(X), 30)), X[:, :3]])
    models = [
        DecisionTreeClassifier(max_features=1, max_depth=1, random_state=s) for s in range(n_seeds)
    ]
    roots = [model.fit(padded, Y).tree_.feature[0] for model in models]
    assert np.bincount(roots, minlength=33)[30:].min() > n_seeds / 5


def test_the_hist_splitter_finds_the_best_bin_edge(route):
    codes, _ = ops.bin_features(X, max_bins=4)
    on_codes = DecisionTreeClassifier().fit(codes, Y)
    model = DecisionTreeClassifier(splitter="hist", max_bins=4).fit(X, Y)
    np.testing.assert_array_equal(model.apply(X), on_codes.apply(codes))


@each_estimator
def test_pickles_even_a_very_deep_tree(kind):
    x = np.arange(3000)
    model = kind().fit(x[:, None], x % 2)
    assert model.get_depth() == 2999
    copy = pickle.loads(pickle.dumps(model))
    assert_same_tree(copy.tree_, model.tree_)
    np.testing.assert_array_equal(copy.predict(x[:, None]), x % 2)


@each_estimator
@pytest.mark.parametrize("n_rows", [1, 5000])
def test_a_tree_that_is_only_a_root(kind, n_rows):
    for X, y in (np.ones((n_rows, 2)), np.arange(n_rows) % 2), (np.eye(n_rows, 2), np.ones(n_rows)):
        model = kind().fit(X, y)
        assert (model.get_depth(), model.get_n_leaves()) == (0, 1)
        assert model.feature_importances_.tolist() == [0, 0]
        assert model.decision_path(X[:1]).toarray().tolist() == [[1]]


def test_works_inside_other_estimators():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    grid = {"decisiontreeclassifier__max_depth": [1, 4]}
    searches = [GridSearchCV(pipeline, grid, n_jobs=n).fit(X, Y) for n in (1, 2)]
    assert searches[1].best_params_ == {"decisiontreeclassifier__max_depth": 4}
    np.testing.assert_array_equal(*(search.cv_results_["mean_test_score"] for search in searches))
    assert AdaBoostClassifier(DecisionTreeClassifier(max_depth=1)).fit(X, Y).score(X, Y) > 0.95
    assert BaggingRegressor(DecisionTreeRegressor(), random_state=0).fit(X, Y).score(X, Y) > 0.95


@each_estimator
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "gamma"),
        ("ccp_alpha", -0.1),
        ("splitter", "fast"),
        ("max_depth", 0),
        ("max_depth", 2.5),
        ("min_samples_split", 1),
        ("min_samples_leaf", 0.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("max_features", 1.5),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", np.nan),
        ("max_bins", 256),
        ("n_jobs", 0),
        ("device", "gpu"),
        ("verbose", -1),
    ],
)
def test_bad_parameters_are_named_and_leave_it_unfitted(kind, name, value):
    model = kind(**{name: value})
    with pytest.raises(ValueError, match=name):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("parameters", [{}, {"max_depth": 2}, {"max_leaf_nodes": 3}])
def test_verbose_names_the_device_and_counts_every_row(
    route, device, parameters, capsys, monkeypatch
):
    pytest.importorskip("tqdm")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    DecisionTreeClassifier(**parameters).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    DecisionTreeClassifier(device=device, verbose=True, **parameters).fit(X, Y)
    shown = capsys.readouterr().err
    assert re.search(rf"on {device}(:0)?, because it was asked for", shown)
    assert "178/178" in shown.split("\r")[-1]
