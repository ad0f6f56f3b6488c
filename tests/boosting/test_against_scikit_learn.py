"""With few values a feature, boosting gives scikit-learn's model to within its rounding."""

import inspect

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.metrics import check_scoring
from sklearn.utils.estimator_checks import parametrize_with_checks

import histree
from boosted import LOSSES, booster, rows_for, values
from peers import need_scikit_learn

NAMES = "HistGradientBoostingClassifier", "HistGradientBoostingRegressor", "AdaBoostClassifier"


@parametrize_with_checks(
    [
        histree.HistGradientBoostingClassifier(max_iter=20),
        histree.HistGradientBoostingRegressor(max_iter=20),
        histree.AdaBoostClassifier(n_estimators=5),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_takes_its_parameters_and_has_its_attributes(name):
    need_scikit_learn("1.8", "these estimators have other parameters")
    X, y, _ = rows_for("three", 100)
    ours, theirs = (getattr(module, name)() for module in (histree, ensemble))
    assert theirs.get_params().items() <= ours.get_params().items()
    assert list(inspect.signature(ours.fit).parameters) == list(
        inspect.signature(theirs.fit).parameters
    )
    X = np.nan_to_num(X)
    public = {name for name in dir(theirs.fit(X, y)) if not name.startswith("_")}
    assert public - set(dir(ours.fit(X, y))) <= {"estimator_params"}


def fit_both(loss, is_weighted=False, fit=None, **parameters):
    X, y, weights = rows_for(loss, 1500, n_values=200)
    arguments = X, y, weights if is_weighted else None
    # In the first round, a class has only two gradients, so the splits of small nodes often tie.
    parameters = {"max_iter": 8, "min_samples_leaf": 50 if loss == "three" else 20} | parameters
    ours = booster(loss, pool_rare_levels=False, **parameters).fit(*arguments, **fit or {})
    theirs = booster(loss, ensemble, **parameters).fit(*arguments, **fit or {})
    np.testing.assert_allclose(values(ours, X), values(theirs, X), rtol=1e-4, atol=1e-5)
    return ours, theirs, X


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss(loss, is_weighted):
    ours, theirs, _ = fit_both(loss, is_weighted, early_stopping=True, validation_fraction=None)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared_error", "two"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"max_leaf_nodes": None, "max_depth": 4, "l2_regularization": 3.0},
        {"max_leaf_nodes": 7, "min_samples_leaf": 90, "learning_rate": 0.5},
        {"monotonic_cst": [1, 0, -1, 0, 0, 1]},
        {"interaction_cst": [[0, 1], [1, 4]]},
        {"interaction_cst": "pairwise"},
        {"interaction_cst": "no_interactions"},
        {"categorical_features": [3, 4]},
    ],
    ids=lambda parameters: "-".join(map(str, parameters.values())),
)
def test_each_parameter(loss, parameters):
    fit_both(loss, **parameters)


def test_class_weights():
    need_scikit_learn("1.7", "boosting takes no X_val")
    X_val, y_val, _ = rows_for("three", 300, seed=1, n_values=200)
    options = {"class_weight": "balanced", "min_samples_leaf": 20, "early_stopping": True}
    ours, theirs, _ = fit_both("three", fit={"X_val": X_val, "y_val": y_val}, **options)
    assert ours.validation_score_[0] == pytest.approx(theirs.validation_score_[0])


def test_new_rows_meet_the_same_thresholds():
    ours, theirs, _ = fit_both("squared_error", max_depth=2, interaction_cst="no_interactions")
    X = np.nan_to_num(rows_for("squared_error", seed=1)[0]).clip(-1.9, None)
    X[:50, 0] = np.nan  # which the fit never saw there
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize("scoring", ["loss", "neg_log_loss", None])
def test_early_stopping_on_given_rows(scoring):
    need_scikit_learn("1.7", "boosting takes no X_val")
    X_val, y_val, weights = rows_for("three", 300, seed=1, n_values=200)
    X_val[:, 1] = np.nan_to_num(X_val[:, 1])
    fit = {"X_val": X_val, "y_val": y_val, "sample_weight_val": weights}
    stopping = {"early_stopping": True, "n_iter_no_change": 2, "tol": 0.02, "scoring": scoring}
    ours, theirs, _ = fit_both("three", fit=fit, max_iter=50, max_depth=1, **stopping)
    assert ours.n_iter_ == theirs.n_iter_ < 50
    np.testing.assert_allclose(ours.validation_score_, theirs.validation_score_, rtol=1e-5)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-5)
    if scoring != "loss":
        last = check_scoring(ours, scoring)(ours, X_val, y_val, sample_weight=weights)
        assert ours.validation_score_[-1] == last


@pytest.mark.parametrize("loss", ["two", "three", "poisson"])
def test_stages(loss):
    ours, theirs, X = fit_both(loss, max_iter=3)
    for method in "predict", "predict_proba", "decision_function":
        if hasattr(theirs, method):
            stages, expected = (list(getattr(m, f"staged_{method}")(X)) for m in (ours, theirs))
            np.testing.assert_allclose(stages, expected, atol=1e-4, strict=True)
            np.testing.assert_array_equal(stages[-1], getattr(ours, method)(X), strict=True)
