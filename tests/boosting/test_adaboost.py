"""AdaBoost is scikit-learn's, over any of histree's trees, on one set of bins."""

import math

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.base import clone

import histree
from boosted import rows_for
from histree import AdaBoostClassifier, C45Classifier, DecisionTreeClassifier, ID3Classifier
from histree.backends.cpu import backend
from histree.data.arrays import to_host
from saved import examples
from saved.round_trips import assert_survives


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", ["two", "three"])
def test_it_is_scikit_learns(loss, is_weighted):
    X, y, weights = rows_for(loss)
    X = np.nan_to_num(X).astype(np.float32)
    weights = weights if is_weighted else None
    ours, theirs = (
        kind(base(max_depth=2), n_estimators=12, learning_rate=0.7).fit(X, y, weights)
        for kind, base in [
            (AdaBoostClassifier, DecisionTreeClassifier),
            (ensemble.AdaBoostClassifier, tree.DecisionTreeClassifier),
        ]
    )
    for name in "estimator_weights_", "estimator_errors_", "feature_importances_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    for method in "predict", "predict_proba", "decision_function", "score":
        arguments = (X, y) if method == "score" else (X,)
        found, expected = (list(getattr(m, f"staged_{method}")(*arguments)) for m in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=1e-9, strict=True)
        np.testing.assert_array_equal(getattr(ours, method)(*arguments), found[-1])


@pytest.mark.parametrize(
    "base",
    [
        DecisionTreeClassifier(max_depth=1, missing="surrogate", class_weight="balanced"),
        DecisionTreeClassifier(max_depth=2, pruning="cost_complexity"),
        C45Classifier(max_depth=2),
        C45Classifier(),
        ID3Classifier(max_depth=1),
    ],
    ids=repr,
)
def test_any_tree_is_boosted_on_a_frame(base):
    X, y, _ = examples.rows()
    model = AdaBoostClassifier(base, n_estimators=4, random_state=0).fit(X, y)
    weights = np.ones(len(y))
    step = 0.5 if base.max_depth is None else 1.0
    for member, vote in zip(model, model.estimator_weights_, strict=False):
        alone = clone(base).set_params(random_state=member.random_state).fit(X, y, weights)
        np.testing.assert_allclose(member.predict_proba(X), alone.predict_proba(X), atol=1e-6)
        weights *= np.where(alone.predict(X) == y, math.exp(-step * vote), 1.0)
        weights *= len(y) / weights.sum()
    assert histree.export_text(model[1])
    assert_survives(model)


def test_the_rows_are_binned_once(monkeypatch):
    calls, bin_table = [], backend.bin_table
    monkeypatch.setattr(backend, "bin_table", lambda *a: calls.append(None) or bin_table(*a))
    X, y, _ = rows_for("two", 5000)
    for splitter in "best", "hist":
        base = DecisionTreeClassifier(max_depth=2, splitter=splitter)
        assert len(AdaBoostClassifier(base, n_estimators=5, device="cpu").fit(X, y)) == 5
    assert len(calls) == 2


def test_on_a_gpu(cupy):
    X, y, weights = rows_for("three")
    there = [cupy.asarray(array) for array in (X, y, weights)]
    model = AdaBoostClassifier(n_estimators=3, device="cuda").fit(*there)
    expected = AdaBoostClassifier(n_estimators=3, device="cpu").fit(X, y, weights)
    assert model.device_ == "cuda:0"
    np.testing.assert_array_equal(to_host(model.predict_proba(there[0])), expected.predict_proba(X))


def test_it_ends_at_a_perfect_tree_and_refuses_a_useless_one():
    model = AdaBoostClassifier(n_estimators=3).fit([[0], [1]], ["a", "b"])
    assert len(model) == 1
    assert model.estimator_weights_.tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="no better than chance"):
        AdaBoostClassifier().fit([[0], [0]], ["a", "b"])


def test_a_huge_learning_rate_does_not_overflow():
    X, y, _ = rows_for("two")
    model = AdaBoostClassifier(learning_rate=1e4, n_estimators=5).fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("base", [tree.DecisionTreeClassifier(), histree.DecisionTreeRegressor()])
def test_other_estimators_are_refused_by_name(base):
    with pytest.raises(TypeError, match=f"must be one of histree's.*not .*{type(base).__name__}"):
        AdaBoostClassifier(base).fit([[0], [1]], [0, 1])
