"""Categorical splits, ID3 and the ways of routing missing values, judged by a naive twin."""

import numpy as np
import pytest

from cases import CRITERIA, assert_same_tree, estimator, random_case, random_frame
from drawing import SEEDS, for_random
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    ID3Regressor,
    RandomForestClassifier,
    export_text,
)
from histree_kernels.cpu.categories import splits as category_splits
from naive_families import Twin
from saved.round_trips import assert_survives

pd = pytest.importorskip("pandas")

MODELS = {
    "cart": DecisionTreeClassifier,
    "cart, hist": lambda **options: DecisionTreeClassifier(splitter="hist", **options),
    "cart, random": lambda **options: DecisionTreeClassifier(splitter="random", **options),
    "surrogate": lambda **options: DecisionTreeClassifier(missing="surrogate", **options),
    "id3": ID3Classifier,
    "id3, learn": lambda **options: ID3Classifier(missing="learn", **options),
    "sd": lambda **options: ID3Regressor(min_variation=0, min_samples_split=2, **options),
    "c4.5": C45Classifier,
}
each_model = pytest.mark.parametrize("name", MODELS)


def check(model, criterion, X, y, weights, max_depth=None):
    twin = Twin(model.fit(X, y, weights), X, y, weights, criterion)
    blended, has_weight = twin.check_statistics(), twin.weights > 0
    found = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]
    np.testing.assert_allclose(
        (found * twin.weights[:, None])[has_weight], blended[has_weight], atol=1e-9
    )
    if max_depth:
        twin.check_splits(max_depth)
    assert_survives(model)


@pytest.mark.parametrize("missing", ["learn", "surrogate", "fractional"])
@for_random(
    20, seed=SEEDS, criterion=CRITERIA, n_rows=range(4, 50), split=["subset", "one_vs_rest"]
)
def test_cart(route, missing, seed, criterion, n_rows, split):
    model = estimator(criterion, missing=missing, categorical_split=split, max_depth=3)
    check(model, criterion, *random_frame(seed, criterion, n_rows, 5), 3)


@pytest.mark.parametrize("name", ["id3", "id3, learn", "sd"])
@for_random(20, seed=SEEDS, n_rows=range(4, 70), n_unused=[0, 0, 300])
def test_id3(route, name, seed, n_rows, n_unused):
    criterion = "squared_error" if name == "sd" else "entropy"
    data = random_frame(seed, criterion, n_rows, n_unused=n_unused)
    check(MODELS[name](max_depth=3), "sd" if name == "sd" else "entropy", *data, 3)


@for_random(30, seed=SEEDS, n_rows=range(20, 200), n_unused=[0, 0, 300])
def test_c45s_nodes_describe_their_rows_after_raising(seed, n_rows, n_unused):
    X, y, weights = random_frame(seed, "entropy", n_rows, n_unused=n_unused)
    check(C45Classifier(), "entropy", X, y, weights)


@each_model
@for_random(12, seed=SEEDS, max_features=[None, 2], max_leaf_nodes=[None, 9], leaf_rows=[1, 4])
def test_the_engines_sizes_leave_no_trace(
    route, name, seed, max_features, max_leaf_nodes, leaf_rows
):
    X, y, weights = random_frame(seed, "entropy", 300)
    options = {"max_features": max_features, "max_leaf_nodes": max_leaf_nodes, "max_depth": 4}
    options |= {"min_samples_leaf": leaf_rows, "random_state": 0}
    model = MODELS[name](n_jobs=3, **options).fit(X, y, weights)
    tree = model.tree_
    assert tree.n_leaves <= (max_leaf_nodes or np.inf)
    assert tree.n_node_samples[tree.n_node_samples > 0].min() >= leaf_rows
    if name != "cart, hist":
        rows = np.random.default_rng(seed).permutation(300)
        other = MODELS[name](max_bins=3, n_jobs=1, device="cpu", **options)
        other.fit(X.iloc[rows], y[rows], None if weights is None else weights[rows])
        assert_same_tree(tree, other.tree_)
    assert_survives(model)


@pytest.mark.parametrize("name", ["cart", "surrogate", "id3", "id3, learn", "sd", "c4.5"])
def test_nodes_of_many_tiles(device, name):
    X, y, _ = random_frame(3, "entropy", 2500, most_categories=400)
    weights = np.random.default_rng(0).random(len(y))
    assert MODELS[name](max_depth=2).fit(X, y, weights).get_n_leaves() > 1


@for_random(10, seed=SEEDS)
def test_c45_ignores_rows_of_no_weight(seed):
    X, y, _, _ = random_case(seed, "entropy", 200)
    is_kept = np.isin(np.arange(200), np.unique(y, return_index=True)[1]) | (np.arange(200) % 3 > 0)
    expected = C45Classifier().fit(X[is_kept], y[is_kept])
    assert_same_tree(C45Classifier().fit(X, y, is_kept).tree_, expected.tree_)


def test_c45_keeps_absolute_tolerances_and_weights():
    x, y = np.arange(8.0)[:, None], np.arange(8) // 4
    assert C45Classifier().fit(x, y).tree_.threshold[0] == 3
    assert C45Classifier().fit(x * 0.9e-5, y).get_n_leaves() == 1
    assert C45Classifier().fit(x, y, np.full(8, 0.4)).get_n_leaves() == 1
    assert C45Classifier().fit(x, y).predict([[3 + 9e-7], [3 + 11e-7]]).tolist() == [0, 1]


def test_id3_stops_at_a_gain_and_an_empty_branch_predicts_as_its_parent():
    X = pd.DataFrame({"sky": pd.Categorical(list("aabbb"), list("abc"))})
    model = ID3Classifier().fit(X, [0, 0, 1, 1, 1])
    assert model.tree_.n_node_samples.tolist() == [5, 2, 3, 0]
    assert model.predict_proba(pd.DataFrame({"sky": ["c"]})).tolist() == [[0.4, 0.6]]
    assert ID3Classifier(min_gain=0.98).fit(X, [0, 0, 1, 1, 1]).get_n_leaves() == 1


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (["k", "k", None, None], [0, 0, 1, 1]),
        (
            ["a", "b", None],
            [0, 1, 2],
        ),  # the missing row joins a category, and is parted from it below
        (pd.Categorical(["k", "k", None, None], [*"jkl"]), [0, 0, 1, 1]),
        (pd.Categorical([7, 7, None, None], range(300), ordered=True), [0, 0, 1, 1]),
    ],
)
def test_id3_parts_one_category_from_the_missing_rows(device, x, y):
    X = pd.DataFrame({"x": x})
    model = ID3Classifier(missing="learn").fit(X, y)
    assert model.predict(X).tolist() == y
    assert "x is missing" in export_text(model)
    assert_survives(model)


def test_absent_categories_of_a_large_feature_share_a_branch():
    n_categories = category_splits.MAX_EMPTY_BRANCHES + 1
    X = pd.DataFrame({"id": pd.Categorical([5, 9, 9], range(n_categories))})
    model = ID3Classifier().fit(X, [0, 1, 1])
    assert model.tree_.n_node_samples.tolist() == [3, 1, 2, 0]
    assert model.apply(pd.DataFrame({"id": [5, 9, 0, 77]})).tolist() == [1, 2, 3, 3]


def test_many_classes_and_categories_are_cut_in_order_of_a_class():
    categories = np.arange(2000) % 20
    model = DecisionTreeClassifier(categorical_features=[0]).fit(
        categories[:, None], categories % 4
    )
    assert (model.get_n_leaves(), model.score(categories[:, None], categories % 4)) == (4, 1.0)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_an_id_column_loses_to_any_threshold(device, criterion):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(600), rng.normal(size=600)])
    y = rng.integers(0, 3, 600)
    model = estimator(criterion, max_depth=4, min_samples_split=10, categorical_features=[0])
    assert 0 not in model.fit(X, y).tree_.feature
    assert model.set_params(pool_rare_levels=False).fit(X, y).tree_.feature[0] == 0


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("n_categories", "n_classes"), [(300, 2), (40, 40)])
def test_a_predictor_of_many_categories_pays_its_charge(criterion, n_categories, n_classes):
    categories = np.repeat(np.arange(n_categories), 4)
    X = np.column_stack([categories, np.random.default_rng(0).normal(size=len(categories))])
    y = categories % n_classes
    model = estimator(criterion, categorical_features=[0]).fit(X, y)
    assert model.score(X, y) == 1
    assert 1 not in model.tree_.feature[model.tree_.n_node_samples >= 40]


def test_a_subset_with_no_rival_is_made_whatever_its_charge(route):
    X = np.column_stack([np.arange(40), np.zeros(40)])
    y = np.random.default_rng(0).integers(0, 2, 40)
    assert DecisionTreeClassifier(categorical_features=[0]).fit(X, y).score(X, y) == 1


def test_an_id_is_no_last_resort_where_leaves_have_several_rows(route):
    X = np.column_stack([np.arange(40), np.zeros(40)])
    model = DecisionTreeClassifier(categorical_features=[0], min_samples_leaf=2)
    assert model.fit(X, np.arange(40) % 2).get_n_leaves() == 1


@pytest.mark.parametrize(("n_own_rows", "feature"), [(20, 0), (19, 1)])
def test_one_category_goes_free_if_it_has_a_fiftieth_of_the_node(route, n_own_rows, feature):
    rng = np.random.default_rng(0)
    categories = np.where(np.arange(1000) < n_own_rows, 0, 1 + np.arange(1000) % 200)
    X = np.column_stack([categories, rng.normal(size=1000)])
    y = rng.normal(size=1000) + 2.0 * (categories == 0)
    tree = estimator("squared_error", categorical_features=[0], max_depth=1).fit(X, y).tree_
    assert tree.feature[0] == feature
    assert feature == 1 or tree.n_node_samples.tolist() == [1000, 20, 980]


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"criterion": "entropy"}])
def test_a_rare_class_in_few_categories_pays_and_one_in_many_does_not(device, options):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(6000) % 200, rng.normal(size=6000)])
    model = DecisionTreeClassifier(max_depth=1, categorical_features=[0], **options)
    is_rare = (X[:, 0] < 2) & (rng.random(len(X)) < 0.5)
    assert model.fit(X, is_rare).tree_.feature[0] == 0
    assert model.fit(X, rng.permutation(is_rare)).tree_.feature[0] == 1


def test_an_id_comes_after_a_subset_that_cannot_pay(route):
    X = pd.DataFrame({"id": pd.Categorical(list("abcdefghij")), "c": list("pqrspqrspq")})
    assert DecisionTreeClassifier().fit(X, [0, 0, 0, 0, 1, 1, 1, 1, 0, 1]).tree_.feature[0] == 1


@pytest.mark.parametrize("seed", range(3))
def test_bins_leave_no_trace_where_weights_round_up(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=2000), rng.integers(200, size=2000)])
    is_heavy = np.arange(2000) < 6
    data = X, rng.integers(2, size=2000) * ~is_heavy, np.where(is_heavy, 1, 1e-18)
    model = DecisionTreeClassifier(max_depth=4, categorical_features=[1])
    assert_same_tree(model.fit(*data).tree_, model.set_params(max_bins=16).fit(*data).tree_)


def test_weights_do_not_make_noise_stand_out(device):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.repeat(np.arange(200), 25), rng.normal(size=5000)])
    options = {"max_depth": 1, "categorical_features": [0], "max_features": None}
    model = DecisionTreeClassifier(class_weight="balanced", **options)
    assert model.fit(X, rng.random(len(X)) < 0.02).tree_.feature[0] == 1
    y = rng.random(len(X)) < 0.5
    assert model.fit(X, y, rng.lognormal(0, 2, len(X))).tree_.feature[0] == 1
    forest = RandomForestClassifier(5, random_state=0, **options).fit(X, y)
    assert [member.tree_.feature[0] for member in forest] == [1] * 5


@pytest.mark.parametrize("kind", [ID3Classifier, lambda: estimator("gini", missing="fractional")])
def test_a_very_light_row_does_not_let_parts_of_rows_be_split_further(kind):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 4)) < 0.4, np.nan, rng.normal(size=(200, 4)))
    y, weights = rng.integers(0, 2, 200), np.append(1e-9, np.ones(199))
    assert kind().fit(X, y, weights).get_n_leaves() < 1.5 * kind().fit(X, y).get_n_leaves()


def test_too_many_parts_of_rows_are_refused():
    ids = np.append(np.arange(20_000) // 2, np.full(20_000, np.nan))
    with pytest.raises(
        ValueError, match=r"column 'id' would send 20,000 rows .* 50,000,000 fractional rows"
    ):
        ID3Classifier(categorical_features=["id"]).fit(pd.DataFrame({"id": ids}), ids % 2 == 0)


def gappy_categories(n_rows, n_categories, gaps=0.2):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((3, n_rows)) < gaps, -1, rng.integers(0, n_categories, (3, n_rows)))
    columns = [pd.Categorical.from_codes(own, range(n_categories)) for own in codes]
    return pd.DataFrame(dict(zip("abc", columns, strict=True))), rng.integers(0, 2, n_rows)


@pytest.mark.parametrize(
    ("kind", "n_rows"),
    [(ID3Classifier, 20_000), (ID3Regressor, 20_000), (C45Classifier, 200_000)],
)
def test_parts_that_multiply_at_every_depth_are_refused(kind, n_rows):
    with pytest.raises(ValueError, match=r"column '[abc]' .* missing='learn'.* max_depth"):
        kind().fit(*gappy_categories(n_rows, 200))


@pytest.mark.parametrize("gaps", [0.02, 0.05])
def test_nodes_that_multiply_with_few_gaps_are_refused(gaps):
    with pytest.raises(ValueError, match=r"1,000,000 branches.* missing='learn'.* max_depth"):
        ID3Classifier().fit(*gappy_categories(20_000, 200, gaps))


def test_branches_of_whole_rows_are_not_counted(monkeypatch):
    monkeypatch.setattr("histree.growing.row_parts.MAX_PART_BRANCHES", 0)
    monkeypatch.setattr("histree.growing.row_parts.PART_BRANCHES_A_ROW", 0)
    X, y = gappy_categories(2000, 20, gaps=0)
    assert ID3Classifier().fit(X, y, np.where(X["a"] == 0, 100, 1)).get_depth() == 3


@pytest.mark.parametrize("remedy", [{"missing": "learn"}, {"max_depth": 2}])
def test_what_that_refusal_advises_works(remedy):
    assert ID3Classifier(**remedy).fit(*gappy_categories(20_000, 200)).get_depth() > 1


def test_parts_in_proportion_to_the_rows_are_not_counted(monkeypatch):
    X, y = gappy_categories(20_000, 10)
    monkeypatch.setattr("histree.growing.row_parts.MAX_PARTS", 0)
    assert ID3Classifier().fit(X, y, np.where(y, 1e-9, 1e-3)).get_depth() == 3


@each_model
def test_arrays_on_a_gpu(cupy, name):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((90, 3)) < 0.2, np.nan, rng.integers(0, 4, (90, 3)) * 1.5)
    y = np.nan_to_num(X).sum(axis=1).astype(int) % 3
    options = {"categorical_features": [1], "max_depth": 3, "random_state": 0}
    expected = MODELS[name](device="cpu", **options).fit(X, y)
    model = MODELS[name](device="cuda", **options).fit(cupy.asarray(X), cupy.asarray(y))
    assert_same_tree(model.tree_, expected.tree_)
    X[0, 1] = 99
    for method in "predict", "apply":
        found = getattr(model, method)(cupy.asarray(X)).get()
        np.testing.assert_array_equal(found, getattr(expected, method)(X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DecisionTreeClassifier(missing="surrogate", splitter="hist"), "needs missing='learn'"),
        (ID3Classifier(missing="surrogate"), "missing='surrogate' is not supported"),
        (C45Classifier(missing="learn"), "missing='learn' is not supported"),
        (C45Classifier(confidence=0.7), "confidence must be"),
        (DecisionTreeClassifier(categorical_split="all"), "categorical_split"),
    ],
)
def test_settings_that_make_no_sense_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])
