"""ID3, C4.5, surrogates and fractions: each bound holds, and the tree is that of the full sort."""

import numpy as np
import pytest

from cases import assert_same_tree, random_case
from drawing import SEEDS, for_random
from histree import C45Classifier, ID3Classifier, ID3Regressor
from histree import DecisionTreeClassifier as Classifier
from histree import DecisionTreeRegressor as Regressor
from histree.backends.cpu import backend
from histree.growing.algorithms.gain_ratio import split_information
from histree.growing.selection import integer_weights
from histree_kernels.records import NO_FEATURE

MODELS = {
    "id3": ID3Classifier(),
    "id3, learn": ID3Classifier(missing="learn"),
    "standard deviation": ID3Regressor(min_variation=0),
    "c4.5": C45Classifier(pruning=None),
    "surrogates": Classifier(missing="surrogate"),
    "surrogates, regression": Regressor(missing="surrogate"),
    "fractions": Classifier(missing="fractional"),
}
each_model = pytest.mark.parametrize("name", MODELS)


def fit(name, seed, n_rows, **options):
    model = MODELS[name].set_params(max_depth=4, device="cpu", **options)
    criterion = "entropy" if hasattr(model, "predict_proba") else "squared_error"
    X, y, weights, _ = random_case(seed, criterion, n_rows)
    more = random_case(seed + 1, criterion, n_rows).X  # more features than there are surrogates
    return model.fit(np.hstack([X, more]), y, weights).tree_


def check_bounds(features, cuts, nodes, params):
    """Judge a batch's bounds by each feature's best cut, which a full sort has found."""
    cuts = cuts[cuts["feature"] != NO_FEATURE]
    bounds = features.bounds[cuts["node"], cuts["feature"]]
    assert np.all(cuts["score"] <= bounds["upper"])
    if params.min_gap == 0:
        assert np.all(bounds["lower"] <= cuts["score"])
        return
    assert np.all(
        (bounds["fewest_cuts"] <= cuts["n_cuts"]) & (cuts["n_cuts"] <= bounds["most_cuts"])
    )
    # Asked for just less than its own gain ratio, a feature may not be ruled out.
    information = split_information(cuts, nodes) * integer_weights(nodes)[cuts["node"]]
    for cut, bits in zip(cuts[:4], information, strict=False):
        is_wanted = np.zeros(features.bounds.shape, np.bool_)
        is_wanted[cut["node"], cut["feature"]] = True
        ratios = np.full(len(nodes), 0.999 * cut["score"] / bits)
        (found,) = features.best_cuts(is_wanted, np.zeros(1), ratios)
        assert (found["threshold"], found["score"]) == (cut["threshold"], cut["score"])


@each_model
def test_no_feature_beats_its_bounds(name, monkeypatch):
    bound_features = backend.CpuBackend.bound_features
    criteria = set()

    def bound_and_check(self, nodes, is_drawn, params):
        features = bound_features(self, nodes, is_drawn, params)
        check_bounds(features, self.find_by_sorting(nodes, is_drawn, params), nodes, params)
        criteria.add(params.criterion.name)
        return features

    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", 1)
    monkeypatch.setattr(backend.CpuBackend, "bound_features", bound_and_check)

    @for_random(40, seed=SEEDS, n_rows=range(10, 300), max_bins=[2, 7, 255], min_rows=[1, 4])
    def check(seed, n_rows, max_bins, min_rows):
        fit(name, seed, n_rows, max_bins=max_bins, min_samples_leaf=min_rows)

    check()
    assert criteria
    assert ("agreement" in criteria) == name.startswith("surrogates")


@each_model
@for_random(40, seed=SEEDS, n_rows=[30, 300, 3000], max_bins=[2, 7, 255], min_rows=[1, 4])
def test_the_tree_is_that_of_the_full_sort(name, seed, n_rows, max_bins, min_rows):
    trees = []
    for most_sorted in 1, n_rows:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(backend, "SMALL_NODE_ROWS", most_sorted)
            trees.append(fit(name, seed, n_rows, max_bins=max_bins, min_samples_leaf=min_rows))
    assert_same_tree(*trees)


@pytest.mark.parametrize("name", ["id3", "standard deviation", "c4.5", "surrogates"])
def test_a_large_table_seldom_needs_the_full_sort(name, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 8))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=len(X))
    model = MODELS[name].set_params(max_depth=3, max_bins=255, min_samples_leaf=1, device="cpu")
    y = y > 0 if hasattr(model, "predict_proba") else y
    n_sorted = []
    best_cuts = backend.best_cuts

    def spy(nodes, is_drawn, *rest):
        n_sorted.append((nodes["stop"] - nodes["start"]) @ is_drawn.sum(axis=1))
        return best_cuts(nodes, is_drawn, *rest)

    monkeypatch.setattr(backend, "best_cuts", spy)
    tree = model.fit(X, y).tree_
    assert sum(n_sorted) < X.size / 2
    monkeypatch.setattr(backend, "SMALL_NODE_ROWS", len(y))
    assert_same_tree(tree, model.fit(X, y).tree_)
