"""C4.5 with its categories grouped into subsets."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from cases import assert_same_tree
from histree import C45Classifier


def subsets(**options):
    return C45Classifier(categorical_split="subset", **options)


def naive_groups(counts):
    """Merge the closest groups until two are left, and return the stage of the best ratio."""

    def bits(group):
        total = counts[group].sum(axis=0)
        return total.sum() * entropy(total, base=2)

    k = len(counts)
    groups = [[category] for category in range(k)]
    best, best_ratio = None, 0.0
    while (r := len(groups)) > 1:
        ways = min(r**k / math.factorial(r), math.comb(k, 2) ** (k - r) / math.factorial(k - r))
        gain = bits(list(range(k))) - sum(map(bits, groups)) - math.log2(ways)
        ratio = gain / entropy([counts[group].sum() for group in groups], base=2)
        if ratio > best_ratio:
            best, best_ratio = sorted(map(sorted, groups)), ratio
        a, b = min(combinations(groups, 2), key=lambda p: bits(p[0] + p[1]) - sum(map(bits, p)))
        groups = [group for group in groups if group not in (a, b)] + [a + b]
    return best


def groups_at(tree, node):
    branches = tree.tests(node)[0].branches
    n_branches = len(tree.children(node))
    return [[c for c, b in branches.items() if b == branch] for branch in range(n_branches)]


def noisy_frame(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    codes = {
        name: rng.integers(0, k, n_rows) for name, k in (("few", 5), ("many", 40), ("id", 300))
    }
    X = pd.DataFrame({name: [f"c{code}" for code in own] for name, own in codes.items()})
    X["x"] = rng.normal(size=n_rows)
    y = (codes["few"] % 3 + codes["many"] % 2 + (X["x"] > 0.5) + (rng.random(n_rows) < 0.1)) % 3
    return X.mask(rng.random(X.shape) < 0.05), y.to_numpy(), rng.integers(1, 4, n_rows)


@pytest.mark.parametrize("seed", range(20))
def test_the_groups_are_those_of_a_naive_merging(seed):
    rng = np.random.default_rng(seed)
    k, n_classes = rng.integers(3, 13), rng.integers(2, 5)
    kinds = rng.dirichlet(np.ones(n_classes) / 2, 3)[np.arange(k) % 3]
    counts = kinds * rng.uniform(30, 90, (k, n_classes))
    categories, y = np.indices(counts.shape).reshape(2, -1)
    X = pd.DataFrame({"c": pd.Categorical(categories)})
    tree = subsets(max_depth=1, pruning=None).fit(X, y, counts.ravel()).tree_
    expected = naive_groups(counts)
    errors = sum(np.sort(counts[group].sum(axis=0))[:-1].sum() for group in expected or [])
    if expected and errors < np.sort(counts.sum(axis=0))[:-1].sum() - 1e-3:
        assert groups_at(tree, 0) == expected
    else:  # C4.5 undoes a split that saves no errors
        assert tree.n_leaves == 1


def test_hundreds_of_categories_fall_into_their_true_groups():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 300, 20_000)
    y = np.where(rng.random(len(codes)) < 0.9, codes % 3, rng.integers(0, 3, len(codes)))
    X = pd.DataFrame({"c": pd.Categorical(codes), "id": pd.Categorical(range(len(codes)))})
    model = subsets().fit(X, y)
    assert model.get_n_leaves() == 3
    assert (model.predict(X) == codes % 3).all()


def test_the_tree_is_the_same_by_every_route_and_order(route):
    X, y, weights = noisy_frame(0)
    model = subsets(pruning=None, max_depth=4).fit(X, y, weights)
    assert {0, 1, 2} <= set(model.tree_.feature)
    backwards = subsets(pruning=None, max_depth=4, device="cpu").fit(
        X[::-1], y[::-1], weights[::-1]
    )
    assert_same_tree(model.tree_, backwards.tree_)


def test_a_cluster_grows_the_same_tree(client):
    from clusters import fit_both_ways

    fit_both_ways(subsets(pruning=None, max_depth=3), *noisy_frame(1))


def test_limits_on_leaves_hold():
    X, y, _ = noisy_frame(2)
    tree = subsets(pruning=None, min_samples_leaf=40).fit(X, y).tree_
    assert tree.n_leaves > 2
    assert tree.n_node_samples.min() >= 40


def test_an_unknown_way_to_split_is_refused():
    with pytest.raises(ValueError, match="categorical_split"):
        C45Classifier(categorical_split="one_vs_rest").fit([[0], [1]], [0, 1])
