"""The Model that an estimator holds."""

import pickle

import numpy as np

from cases import assert_same_tree
from histree import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from histree.tree.structure import Tree

X = np.random.default_rng(0).normal(size=(80, 3))
Y = X[:, 0] * X[:, 1]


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
    *arrays, tests, categories, tie_order = tree.__reduce__()[1][:-5]
    assert len(categories)

    def with_old_names(records):
        dtype = records.dtype
        fields = [(name.replace("category", "level"), dtype[name]) for name in dtype.names]
        return records.view(np.dtype(fields, align=True))

    unpickled = Tree(*arrays, with_old_names(tests), with_old_names(categories), tie_order)
    assert_same_tree(unpickled, tree, ignore=["_met_gaps"])
    assert unpickled.tests(0) == tree.tests(0)
