"""The Model that an estimator holds."""

import dataclasses
import pickle

import numpy as np
import pytest

from cases import assert_same_tree
from histree import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from histree.data.arrays import to_host
from histree.tree.structure import Tree

X = np.random.default_rng(0).normal(size=(80, 3))
Y = X[:, 0] * X[:, 1]


@pytest.mark.parametrize("missing", ["learn", "fractional"])
@pytest.mark.parametrize("weights", [(0.5,), (2.0, -1.0, 0.25)])
def test_a_weighted_ensemble_predicts_the_weighted_sum(place, missing, weights):
    forest = RandomForestRegressor(len(weights), max_depth=3, missing=missing, device="cpu")
    predictor = forest.fit(X, Y)._predictor()
    predictor = predictor._replace(model=dataclasses.replace(predictor.model, weights=weights))
    expected = np.dot(weights, [tree.predict(X) for tree in forest])
    found = to_host(predictor.values(predictor.read(place(X))))
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-12)
    with pytest.raises(ValueError, match="trees have 2 weights"):
        dataclasses.replace(predictor.model, weights=(1.0, 1.0))


def test_the_model_is_kept_until_the_user_changes_the_trees():
    forest = RandomForestRegressor(3, random_state=0).fit(X, Y)
    model = forest._fitted_model()
    forest.predict(X)
    assert forest._fitted_model() is model
    del forest.estimators_[1:]
    np.testing.assert_array_equal(forest.predict(X), forest[0].predict(X))
    assert forest._fitted_model() is forest._fitted_model()
    assert len(model.trees) == 3


def test_an_assigned_tree_and_assigned_classes_are_used_and_stored():
    model = DecisionTreeClassifier().fit(X, Y > 0)
    stump = DecisionTreeClassifier(max_depth=1).fit(X, Y > 0)
    model.tree_ = stump.tree_
    model.classes_ = np.array(["low", "high"])
    expected = np.where(stump.predict(X), "high", "low")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_pickled_tree_may_have_the_first_releases_names_for_its_fields():
    tree = DecisionTreeRegressor(categorical_features=[0]).fit(X.round(), Y).tree_
    *arrays, tests, categories, tie_order = tree.__reduce__()[1]
    assert len(categories)

    def with_old_names(records):
        dtype = records.dtype
        fields = [(name.replace("category", "level"), dtype[name]) for name in dtype.names]
        return records.view(np.dtype(fields, align=True))

    unpickled = Tree(*arrays, with_old_names(tests), with_old_names(categories), tie_order)
    assert_same_tree(unpickled, tree)
    assert unpickled.tests(0) == tree.tests(0)
