"""The books' tables and multiway trees, through the public API."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from histree import ID3Classifier, ID3Regressor, ops
from histree.pruning import ErrorBased, ReducedError
from oracles import ROOT, by_declared_class, depth_first, needs_oracles, read_data, textbook

pytestmark = needs_oracles

# The criterion and the field of FeatureScores behind each kind of figure.
COLUMNS = {
    "gain": ("entropy", "gain"),
    "conditional_entropy": ("entropy", "remainder"),
    "split_info": ("entropy", "split_information"),
    "gain_ratio": ("entropy", "gain_ratio"),
    "c45_gain_ratio": ("entropy", "gain_ratio"),
    "threshold": ("entropy", "threshold"),
    "multiway_gini_index": ("gini", "remainder"),
    "sdr": ("sd", "gain"),
    "conditional_sd": ("sd", "remainder"),
}


def recompute(key, X, y):
    """Return the figure that a key such as 'Outlook=Sunny/sdr/Temp' names, or None."""
    parts = key.split("/")
    for condition in (part for part in parts if "=" in part):
        name, category = condition.split("=")
        X, y = X[X[name] == category], y[X[name] == category]
    kind, *names = (part for part in parts if "=" not in part)
    if kind in ("gain_on_known", "known_entropy"):
        X, y, kind = (
            X[X[names[0]].notna()],
            y[X[names[0]].notna()],
            kind.replace("known_", "").replace("_on_known", ""),
        )
    if kind in ("entropy", "gini", "sd"):
        return ops.score_features(X, y, kind).impurity
    if kind in COLUMNS:
        criterion, field = COLUMNS[kind]
        return getattr(ops.score_features(X, y, criterion), field)[list(X).index(names[0])]
    if kind in ("mean", "cv", "n"):
        tree = ID3Regressor().fit(X, y).tree_
        mean = tree.value[0, 0, 0]
        return {"mean": mean, "cv": tree.impurity[0] / mean, "n": tree.n_node_samples[0]}[kind]
    if kind == "candidates":
        return ops.score_thresholds(X[names], y, "entropy").threshold.tolist()
    return None


@pytest.mark.parametrize(
    ("name", "n_figures"),
    [
        ("watermelon_2_0", 38),
        ("watermelon_2_0_alpha", 17),
        ("watermelon_3_0", 6),
        ("watermelon_pruning", 6),
        ("restaurant", 11),
        ("golf_hours", 18),
    ],
)
def test_tables(name, n_figures):
    X, y, figures, _ = textbook(name)
    found = {key: value for key in figures if (value := recompute(key, X, y)) is not None}
    assert len(found) == n_figures
    for key, value in found.items():
        assert value == approx(figures[key], abs=1e-10), key


def test_scores_on_a_gpu_are_the_same(cupy):
    X, y, _, _ = textbook("watermelon_2_0_alpha")
    codes = X.apply(lambda column: column.cat.codes).replace(-1, np.nan).to_numpy()
    on_cpu, on_gpu = (
        ops.score_features(held, y, "gini", categorical_features=[0, 1, 2])
        for held in (codes, cupy.asarray(codes))
    )
    np.testing.assert_array_equal(on_gpu.gain_ratio.get(), on_cpu.gain_ratio)


def test_the_watermelons_branches():
    X, y, figures, _ = textbook("watermelon_2_0")
    gains = ops.score_features(X, y, "entropy").gain
    assert gains.mean() == approx(figures["average_gain"])
    assert list(X.columns[gains > gains.mean()]) == figures["above_average_gain"]
    stump = ID3Classifier(max_depth=1).fit(X, y)
    for child, category in enumerate(stump.categories_[3], 1):
        assert list(np.flatnonzero(stump.apply(X) == child) + 1) == figures[f"rows/纹理={category}"]

    X, y, figures, _ = textbook("watermelon_2_0_alpha")
    weights = ID3Classifier(max_depth=1).fit(X, y).tree_.weighted_n_node_samples[1:]
    for weight, category in zip(weights, stump.categories_[3], strict=True):
        n_known = len(figures[f"known_rows/纹理={category}"])
        assert (weight - n_known) / 2 == approx(figures[f"weight_of_rows_8_and_10/纹理={category}"])


def assert_is_the_books(model, expected, y):
    tree, nodes = model.tree_, depth_first(expected)
    names = [model.feature_names_in_[f] if f >= 0 else None for f in tree.feature]
    assert names == [node.get("feature") for node in nodes]
    is_cut = ["threshold" in node for node in nodes]
    assert tree.threshold[is_cut] == approx([n["threshold"] for n in nodes if "threshold" in n])
    if isinstance(model, ID3Regressor):
        assert tree.value.ravel() == approx([node["prediction"] for node in nodes])
        assert tree.impurity == approx([node["sd"] for node in nodes])
        return
    weights = tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
    found = by_declared_class(model, weights, y.cat.categories)
    np.testing.assert_allclose(found, [node["class_weights"] for node in nodes], atol=1e-8)
    assert list(model.classes_[tree._majority]) == [node["prediction"] for node in nodes]


@pytest.mark.parametrize(
    "name",
    [
        "watermelon_2_0",
        "watermelon_2_0_alpha",
        "watermelon_3_0",
        "watermelon_3_0_alpha",
        "restaurant",
        "golf_hours",
    ],
)
def test_trees(device, name):
    X, y, _, trees = textbook(name)
    model = ID3Regressor() if name == "golf_hours" else ID3Classifier()
    assert_is_the_books(model.fit(X, y), *trees.values(), y)


@pytest.mark.parametrize("order", ["book", "csv_order"])
@pytest.mark.parametrize(
    ("name", "pruning"),
    [
        ("unpruned", None),
        ("pre_pruned", "pre_pruning"),
        ("post_pruned", ReducedError(prune_ties=False)),
        ("post_pruned_on_equal", "reduced_error"),
    ],
)
def test_watermelon_pruning(order, name, pruning):
    X, y, figures, trees = textbook("watermelon_pruning")
    X_val, y_val = read_data(ROOT / "textbook" / "watermelon_2_0_validation.csv")
    X = X[figures["book_feature_order"]] if order == "book" else X
    validation = {"X_val": X_val, "y_val": y_val} if pruning else {}
    model = ID3Classifier(pruning=pruning).fit(X, y, **validation)
    assert model.score(X_val, y_val) == approx(figures[f"{order}/{name}_accuracy"])
    if f"{order}/{name}" in trees:
        assert_is_the_books(model, trees[f"{order}/{name}"], y)


def test_wekas_added_errors():
    figures = textbook("error_bound")[2]
    for row in figures["weka_added_errors"]:
        assert ErrorBased().estimate_errors(row["n"], row["errors"]) == approx(
            row["errors"] + row["added"]
        )
