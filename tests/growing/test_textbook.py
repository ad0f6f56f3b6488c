"""The classic worked examples come out right."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from histree import DecisionTreeClassifier, DecisionTreeRegressor, ops
from oracles import depth_first, needs_oracles, textbook

pytestmark = needs_oracles


def assert_same_tests(model, nodes):
    tree, names = model.tree_, model.feature_names_in_
    assert [names[f] if f >= 0 else None for f in tree.feature] == [n.get("feature") for n in nodes]
    assert tree.threshold == approx([node.get("threshold", -2) for node in nodes])


def test_regression_10_scores_every_threshold():
    X, y, figures, _ = textbook("regression_10")
    cuts = ops.score_thresholds(X, y, "squared_error")
    assert cuts.threshold.tolist() == list(np.arange(1.5, 10))
    assert len(y) * (np.var(y) - cuts.gain) == approx([figures[f"sse/{t}"] for t in cuts.threshold])
    assert ops.best_split(X, y, "squared_error").threshold == figures["best_threshold"]
    weights, sums, _ = ops.target_histograms(ops.bin_features(X)[0], y)[0].T
    for n_left, threshold in enumerate(cuts.threshold, 1):
        for side, part in ("left", slice(n_left)), ("right", slice(n_left, None)):
            mean = sums[part].sum() / weights[part].sum()
            assert mean == approx(figures[f"{side}_mean/{threshold}"])


@pytest.mark.parametrize("depth", [1, 2])
def test_regression_10_trees(route, depth):
    X, y, _, trees = textbook("regression_10")
    model = DecisionTreeRegressor(max_depth=depth).fit(X, y)
    tree, nodes = model.tree_, depth_first(trees[f"depth_{depth}"])
    assert_same_tests(model, nodes)
    assert tree.n_node_samples.tolist() == [node["n"] for node in nodes]
    assert tree.value.ravel() == approx([node["prediction"] for node in nodes], rel=1e-12)
    assert tree.impurity * tree.n_node_samples == approx([node["sse"] for node in nodes], rel=1e-10)


def test_riding_mowers_first_splits():
    X, y, figures, _ = textbook("riding_mowers")
    cuts, expected = ops.score_thresholds(X, y, "gini"), figures["all_first_splits"]
    assert list(X.columns[cuts.feature]) == [cut["feature"] for cut in expected]
    assert cuts.threshold == approx([cut["threshold"] for cut in expected])
    assert figures["gini"] - cuts.gain == approx([cut["weighted_gini"] for cut in expected])
    for criterion, key in ("gini", "best_first_split"), ("entropy", "best_first_split_by_entropy"):
        split = ops.best_split(X, y, criterion)
        found = {"feature": X.columns[split.feature], "threshold": approx(split.threshold)}
        assert found == figures[key][0]


def test_riding_mowers_tree(route):
    X, y, _, trees = textbook("riding_mowers")
    model, nodes = DecisionTreeClassifier().fit(X, y), depth_first(trees["gini"])
    assert_same_tests(model, nodes)
    assert model.classes_.tolist() == ["Nonowner", "Owner"]
    weights = model.tree_.value[:, 0, ::-1] * model.tree_.weighted_n_node_samples[:, None]
    np.testing.assert_allclose(weights, [node["class_weights"] for node in nodes])
    paths = model.decision_path(X).toarray().T
    assert [list(np.flatnonzero(path) + 1) for path in paths] == [node["rows"] for node in nodes]
