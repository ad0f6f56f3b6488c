"""CHAID on a cluster has the edges and the tree of one process."""

import numpy as np
import pytest

from chaid_cases import chaid, random_frame
from clusters import fit_both_ways


@pytest.mark.parametrize(("test", "is_weighted"), [("pearson", False), ("f", True)])
def test_grows_the_same_tree(client, test, is_weighted):
    rng = np.random.default_rng(0)
    X, y = random_frame(rng, test, 900, n_categories=300)
    X.iloc[::50] = np.nan
    weights = rng.choice([0, 0.3, 1.7, 2.9], len(y)) if is_weighted else None
    model = chaid(test, bonferroni=False, max_depth=2, min_samples_split=20, min_samples_leaf=9)
    assert fit_both_ways(model, X, y, weights).get_depth() == 2


def test_finds_extreme_edges(client, monkeypatch):
    monkeypatch.setattr("histree.cluster.equal_bins._MOST_EDGES", 18)
    largest = np.finfo(float).max
    values = [-np.inf, -largest, -5e-324, -0.0, 5e-324, 1.0, np.nextafter(1, 2), largest, np.inf]
    X = np.column_stack([np.zeros(30), np.full(30, np.nan), np.repeat([*values, np.nan], 3)])
    limits = {"min_samples_split": 2, "min_samples_leaf": 1, "max_depth": 1}
    model = fit_both_ways(chaid("pearson", n_bins=9, **limits), X, np.arange(30) // 3)
    assert model.tree_.tests(0)[0].edges == tuple(values[:-1])


def test_scales_class_weights_and_names_a_column_of_one_bin(client):
    rows = np.arange(1000)
    X = np.column_stack([np.zeros(1000), rows > 950, rows, np.full(1000, np.nan)])
    with pytest.warns(UserWarning, match=r"columns \[1\]\. Nearly all") as caught:
        model = fit_both_ways(chaid("pearson", class_weight="balanced"), X, rows < 200)
    assert len(caught) >= 2
    assert model.tree_.weighted_n_node_samples[0] == pytest.approx(400)
