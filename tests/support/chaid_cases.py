"""Random frames for CHAID, and the comparison of a fitted model with a nested tree."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from histree import CHAIDClassifier, CHAIDRegressor
from oracles import depth_first

TESTS = "pearson", "likelihood_ratio", "f"


def chaid(test, **options):
    return CHAIDRegressor(**options) if test == "f" else CHAIDClassifier(test=test, **options)


def random_frame(rng, test, n_rows, n_categories=7):
    """Return every kind of feature, some with gaps, and classes or targets that depend on all."""
    codes = rng.integers(0, n_categories, (2, n_rows))
    names = [f"c{i:04}" for i in range(n_categories)]
    numbers = rng.normal(size=n_rows)
    tied = rng.geometric(0.3, n_rows).astype(np.float32)
    signal = rng.normal(size=(2, n_categories))[[[0], [1]], codes].sum(axis=0)
    signal += np.abs(numbers) + tied / 3 + rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "nominal": pd.Categorical.from_codes(codes[0], names),
            "number": numbers,
            "ordered": pd.Categorical.from_codes(codes[1], names, ordered=True),
            "tied": tied,
        }
    )
    is_gap = rng.random(X.shape) < rng.choice([0, 0.05, 0.3], X.shape[1])
    signal += is_gap @ rng.choice([0, 2], X.shape[1])
    if test == "f":
        return X.mask(is_gap), signal.round(rng.choice([0, 12]))
    return X.mask(is_gap), signal.argsort().argsort() * rng.integers(2, 6) // n_rows


def assert_matches(model, X, run):
    """Compare the shape, the groups, the tests and the node at which each row ends."""
    tree = model.tree_
    nodes = depth_first(run["tree"])
    assert tree.n_node_samples.tolist() == [node["n"] for node in nodes]
    is_kept = np.array([node is not None for node in run["train_node"]])
    assert (model.apply(X)[is_kept] + 1).tolist() == [n for n in run["train_node"] if n is not None]
    for i, node in enumerate(nodes):
        assert len(tree.children(i)) == len(node.get("children", ()))
        if "split" in node:
            _assert_same_split(model, i, node["split"], run["edges"])


def _assert_same_split(model, node, split, all_edges):
    (test,) = model.tree_.tests(node)
    assert model.feature_names_in_[test.feature] == split["feature"]
    for name in "statistic", "df", "p", "multiplier", "p_adjusted":
        found = getattr(test.significance, name)
        assert found == pytest.approx(split[name], rel=1e-8, abs=0), name
    for branch, group in enumerate(split["groups"]):
        assert None not in group or model.tree_.missing_branch[node] == branch
    groups = [known for group in split["groups"] if (known := [c for c in group if c is not None])]
    categories = model.categories_[test.feature]
    if categories is not None:
        groups = [[categories.index(category) for category in group] for group in groups]
    if split["kind"] == "nominal":
        assert test.branches == {code: b for b, group in enumerate(groups) for code in group}
        return
    # A bin that the node lacks goes with the nearest one, or with the lower of two.
    lasts = [(low[-1] + high[0]) // 2 for low, high in pairwise(groups)]
    ends = lasts if categories else [all_edges[split["feature"]][last] for last in lasts]
    if len(split["groups"]) == 2:
        assert test.threshold == (ends[0] if ends else np.inf)
    else:
        assert list(test.edges) == ends
