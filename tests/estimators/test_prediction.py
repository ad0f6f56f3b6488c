"""However rows are laid out and read, the predictor ends where a plain walk does."""

import numpy as np
import pytest

from drawing import SEEDS, for_random
from histree import C45Classifier, ID3Classifier, RandomForestClassifier, RandomForestRegressor
from histree.backends.cpu import predict
from histree.data.arrays import to_host
from histree.tree import walks

LAYOUTS = {
    "float32": lambda X: X.astype(np.float32),
    "float64": lambda X: X,
    "by column": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
}


def make_rows(rng, n_rows, n_categories):
    """Return two columns of categories and three of numbers, all with gaps."""
    X = rng.normal(size=(n_rows, 5)).astype(np.float32).astype(np.float64)
    X[:, 0] = rng.integers(0, n_categories, n_rows)
    X[:, 1] = rng.integers(0, 4, n_rows)
    y = X[:, 0] % 3 + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    X[:, 2:] = np.where(rng.random((n_rows, 3)) < 0.05, np.inf, 1) * X[:, 2:]
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    return X, y


def plain_walk(tree, row, node=0):
    """Return the mean value that a row gets, with categories as their positions."""
    children = tree.children(node)
    for test in tree.tests(node) if len(children) else ():
        value = row[test.feature]
        if np.isnan(value):
            continue
        if test.threshold is not None:
            return plain_walk(
                tree, row, children[(value > test.threshold + tree.tolerance) ^ test.low_branch]
            )
        if (branch := test.branches.get(value, test.other_branch)) is not None:
            return plain_walk(tree, row, children[branch])
    if len(children) and tree.spreads_missing:
        weights = tree.weighted_n_node_samples[children]
        return weights @ [plain_walk(tree, row, child) for child in children] / weights.sum()
    if len(children) and tree.missing_branch[node] >= 0:
        return plain_walk(tree, row, children[tree.missing_branch[node]])
    return tree.value[node, 0]


def check(model, X, layout, place):
    positions = X.copy()
    for j, categories in enumerate(model.categories_):
        if categories is not None:
            known = {category: i for i, category in enumerate(categories)}
            positions[:, j] = [known.get(value, np.nan) for value in X[:, j]]
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    some = slice(None, None, 7)
    expected = np.mean(
        [[plain_walk(tree, row) for row in positions[some]] for tree in trees], axis=0
    )
    method = getattr(model, "predict_proba", model.predict)
    found = to_host(method(place(LAYOUTS[layout](X)))).reshape(len(X), -1)
    np.testing.assert_allclose(found[some], expected, atol=1e-12)


@pytest.mark.parametrize("missing", ["learn", "surrogate", "fractional"])
@for_random(
    20,
    seed=SEEDS,
    n_categories=[0, 6, 2000],
    n_classes=[0, 2, 3],
    layout=list(LAYOUTS),
    copies=[False, True],
    max_depth=[2, 12],
)
def test_forests(place, missing, seed, n_categories, n_classes, layout, copies, max_depth):
    rng = np.random.default_rng(seed)
    X, y = make_rows(rng, 600, n_categories or 6)
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    forest = kind(3, missing=missing, max_depth=max_depth, random_state=0, device="cpu")
    forest.set_params(categorical_features=[0, 1] if n_categories else None, max_features=2)
    forest.fit(X, y.astype(int) % n_classes if n_classes else y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predict, "_is_worth_copying", lambda *_: copies)
        patch.setattr(predict, "_BLOCK_ROWS", 130)
        check(forest, make_rows(rng, 300, n_categories + 9)[0], layout, place)


@pytest.mark.parametrize("copies", [False, True])
def test_small_splits_of_a_wide_feature_need_no_table(place, monkeypatch, copies):
    monkeypatch.setattr(walks, "_BYTES_FOR_EACH_NODE", 0)
    monkeypatch.setattr(predict, "_is_worth_copying", lambda *_: copies)
    rng = np.random.default_rng(0)
    X, y = make_rows(rng, 1500, 600)
    forest = RandomForestRegressor(2, max_features=1, random_state=0, device="cpu")
    forest.set_params(categorical_features=[0, 1], pool_rare_levels=False).fit(X, y)
    assert not walks.lay_out([member.tree_ for member in forest.estimators_], False).is_complete
    check(forest, make_rows(rng, 300, 609)[0], "float64", place)


@pytest.mark.parametrize("n_categories", [6, 300])  # a table of branches holds up to 255
@pytest.mark.parametrize(
    "model", [C45Classifier(pruning=None), ID3Classifier(missing="learn")], ids=str
)
def test_multiway_splits(place, model, n_categories):
    rng = np.random.default_rng(0)
    X, y = make_rows(rng, 3000, n_categories)
    y = np.nan_to_num(X[:, 0]) % 3 + (y > 1)
    model.set_params(categorical_features=[0, 1], max_depth=3, device="cpu").fit(X, y)
    assert 0 in model.tree_.feature
    check(model, make_rows(rng, 200, n_categories + 9)[0], "float64", place)


def test_a_trees_own_methods_agree_with_its_models():
    X, y = make_rows(np.random.default_rng(0), 500, 6)
    model = RandomForestClassifier(1, random_state=0).fit(X, y > 1)[0]
    tree = model.tree_
    np.testing.assert_array_equal(tree.apply(X), model.apply(X))
    np.testing.assert_array_equal(tree.predict(X), model.predict_proba(X))
    assert (tree.decision_path(X) != model.decision_path(X)).nnz == 0
    with pytest.raises(ValueError, match="features"):
        tree.apply(X[:, :1])
