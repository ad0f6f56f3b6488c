"""Ways to store a model and to compare what comes back."""

import pickle
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import BaseEstimator

from cases import assert_same_tree
from histree import (
    DecisionTreeClassifier,
)
from histree.estimators.loading import load
from histree.model.fitted import Model
from histree.pruning import PruningTable
from histree.tree.structure import Tree


def assert_same(ours, theirs):
    """Assert that two values are equal, and of the same types all the way down."""
    assert type(ours) is type(theirs)
    if isinstance(ours, Tree):
        assert_same_tree(ours, theirs)
    elif isinstance(ours, np.random.RandomState):
        assert_same(ours.get_state(), theirs.get_state())
    elif isinstance(ours, Model):
        for name in "schema", "classes", "criterion", "weights", "boosting", "has_weights":
            assert_same(getattr(ours, name), getattr(theirs, name))
        assert_same(*(model.rule_set and astuple(model.rule_set) for model in (ours, theirs)))
        if ours.boosting or ours.rule_set:  # other trees are compared as `tree_` or `estimators_`
            assert_same(ours.trees, theirs.trees)
    elif isinstance(ours, BaseEstimator | PruningTable) or hasattr(ours, "get_n_splits"):
        assert_same(vars(ours), vars(theirs))
    elif isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        assert_same(list(ours.values()), [theirs[key] for key in ours])
    elif isinstance(ours, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    elif isinstance(ours, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        if ours.dtype == object:
            assert_same(ours.tolist(), theirs.tolist())
    elif isinstance(ours, set | frozenset):  # whose order differs between processes
        assert_same(sorted(ours), sorted(theirs))
    else:
        assert repr(ours) == repr(theirs)


def reloaded(model, path):
    model.save(path)
    return load(path)


def assert_survives(model, path=None):
    """Assert that a model comes back whole from a file and from a pickle."""
    with TemporaryDirectory() as folder:
        assert_same(reloaded(model, path or Path(folder, "model.histree")), model)
    assert_same(pickle.loads(pickle.dumps(model)), model)


def fit_labels(labels):
    return DecisionTreeClassifier().fit(np.arange(len(labels))[:, None], labels)
