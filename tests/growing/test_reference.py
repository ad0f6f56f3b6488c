"""The trees of Weka's J48 and Id3, and of rpart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from histree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from histree.pruning import CostComplexity, ErrorBased
from histree.tree.costs import training_errors
from oracles import (
    EDGE_CASES,
    by_declared_class,
    depth_first,
    needs_oracles,
    reference,
    reference_runs,
)

J48_PRUNING = {
    "unpruned": None,
    "pruned_no_raising": ErrorBased(subtree_raising=False),
    "default": "error_based",
}


def features_of(model):
    return [model.feature_names_in_[f] if f >= 0 else None for f in model.tree_.feature]


def class_weights(model, declared):
    tree = model.tree_
    weights = tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
    return by_declared_class(model, weights, declared)


@needs_oracles
def test_every_run_is_there():
    assert [len(reference_runs(tool)) for tool in ("j48", "id3", "rpart")] == [72, 8, 30]


def check_j48(name, run):
    results, X, y, probes = reference(name, "j48")
    expected, classes = results["runs"][run], results["classes"]
    model = C45Classifier(pruning=J48_PRUNING[run]).fit(X, y)
    tree, nodes = model.tree_, depth_first(expected["tree"])
    assert features_of(model) == [node.get("feature") for node in nodes]
    for i, node in enumerate(nodes):
        assert len(tree.children(i)) == len(node.get("children", []))
        if "threshold" in node:
            assert tree.threshold[i] == pytest.approx(node["threshold"], rel=1e-11)
    weights = [node["class_weights"] for node in nodes]
    assert_allclose(class_weights(model, classes), weights, atol=1e-8, rtol=1e-10)
    for rows, part in (X, "train"), (probes, "probe"):
        found = by_declared_class(model, model.predict_proba(rows), classes)
        assert_allclose(found, expected[f"{part}_proba"], atol=1e-8)
    assert np.count_nonzero(model.predict(X) == y) == expected["n_correct"]


@pytest.mark.parametrize(("name", "run"), reference_runs("j48", EDGE_CASES))
def test_j48s_edge_cases(route, name, run):
    check_j48(name, run)


@needs_oracles
@pytest.mark.parametrize(
    ("name", "run"), [case for case in reference_runs("j48") if not case[0].startswith("edge_")]
)
def test_j48(name, run):
    check_j48(name, run)


@needs_oracles
@pytest.mark.parametrize("name", ["labor", "cu_summary"])
def test_j48_by_every_route(route, name):
    check_j48(name, "default")


@needs_oracles
@pytest.mark.parametrize("name", [name for name, _ in reference_runs("id3")])
def test_id3(name):
    expected, X, y, _ = reference(name, "id3")
    X, y = X.iloc[expected["rows"]], y.iloc[expected["rows"]]
    if not expected["first_column_wins_reproduces"]:  # put first the tied columns that Weka took
        tied = [node["feature"] for node in depth_first(expected["tree"]) if node.get("tied_with")]
        X = X[list(dict.fromkeys([*tied, *X]))]
    model, nodes = ID3Classifier().fit(X, y), depth_first(expected["tree"])
    assert features_of(model) == [node.get("feature") for node in nodes]
    assert_allclose(class_weights(model, expected["classes"]), [n["class_counts"] for n in nodes])
    found = by_declared_class(model, model.predict_proba(X), expected["classes"])
    assert_allclose(found, expected["train_proba"], atol=1e-8)


def fit_like_rpart(X, y, parameters, exposure=None, **options):
    options |= {"min_samples_split": parameters["minsplit"], "missing": "surrogate"}
    options |= {"min_samples_leaf": parameters["minbucket"], "max_depth": 30}
    options |= {"pool_rare_levels": False}
    if parameters["split"] == "poisson":
        model = DecisionTreeRegressor(criterion="poisson", poisson_shrink=parameters["shrink"])
        return model.set_params(**options).fit(X, y / exposure, exposure)
    if parameters["split"] == "anova":
        return DecisionTreeRegressor(**options).fit(X, y)
    criterion = "gini" if parameters["split"] == "gini" else "entropy"
    levels = y.cat.categories
    if "loss" in parameters:
        options["cost_matrix"] = pd.DataFrame(parameters["loss"], levels, levels)
    if "prior" in parameters:
        options["class_prior"] = pd.Series(parameters["prior"], levels)
    return DecisionTreeClassifier(criterion=criterion, **options).fit(X, y)


def as_rpart_writes(model, test, is_mirrored):
    sides = ["right", "left"] if is_mirrored else ["left", "right"]
    written = {"feature": model.feature_names_in_[test.feature]}
    if test.threshold is not None:
        return written | {
            "threshold": pytest.approx(test.threshold),
            "below": sides[test.low_branch],
        }
    categories = model.categories_[test.feature]
    for branch, side in enumerate(sides):
        written[side] = [categories[i] for i, own in test.branches.items() if own == branch]
    return written


def match_rpart(model, expected):
    """Return our node for each of rpart's ids, and whether a marked tie has made the trees part."""
    tree, ours, waiting, has_parted = model.tree_, {}, [(0, expected)], False
    while waiting:
        node, theirs = waiting.pop()
        ours[theirs["id"]] = node
        assert tree.n_node_samples[node] == theirs["n"]
        if "split" not in theirs:
            continue
        tests = tree.tests(node)
        fits = [
            m for m in (False, True) if tests and is_written(model, tests[0], m, theirs["split"])
        ]
        if not fits:
            assert theirs["split"]["tied"], theirs["split"]
            has_parted = True
            continue
        assert len(tests) == 1 + len(theirs["surrogates"])
        for test, surrogate in zip(tests[1:], theirs["surrogates"], strict=True):
            assert is_written(model, test, fits[0], surrogate), (test, surrogate)
            assert test.agreement == pytest.approx(surrogate["agree"])
        waiting += zip(
            tree.children(node)[:: -1 if fits[0] else 1], theirs["children"], strict=True
        )
    return ours, has_parted


def is_written(model, test, is_mirrored, theirs):
    return all(theirs.get(k) == v for k, v in as_rpart_writes(model, test, is_mirrored).items())


def check_rpart(name, run, tool="rpart"):
    results, X, y, probes = reference(name, tool)
    expected = results["runs"][run]
    exposure = np.array(results.get("exposure", np.ones(len(y))))
    grown = fit_like_rpart(X, y, expected["params"], exposure)
    match_rpart(grown, expected["tree"])

    root_risk = expected["tree"]["risk"] / expected["tree"]["n"]
    if expected["params"]["split"] == "poisson":  # ours is half the deviance, for each exposure
        root_risk = expected["tree"]["risk"] / 2 / exposure.sum()
    model = grown.prune(CostComplexity(alpha=expected["params"]["cp"] * root_risk, risk="error"))
    ours, has_parted = match_rpart(model, expected["tree"])
    if has_parted:
        return None
    assert model.get_n_leaves() == expected["n_leaves"]
    if tool == "costs":  # one probe lies on a threshold, and rpart sends it with the values above
        probes = probes.assign(**np.nextafter(probes.select_dtypes("number").astype(float), np.inf))
    kept = np.setdiff1d(np.arange(len(X)), expected["rows_dropped"])
    for rows, part, among in (X, "train", kept), (probes, "probe", np.arange(len(probes))):
        ends = [expected[f"{part}_node"][i] for i in among]
        assert model.apply(rows)[among].tolist() == [ours[end] for end in ends]
        predictions = [expected[f"{part}_prediction"][i] for i in among]
        assert model.predict(rows)[among].tolist() == pytest.approx(predictions)

    table, rows = model.pruning_table_, expected["exact_cp_table"]
    part = slice(None, -len(rows) - 1, -1)
    assert (table.n_leaves[part] - 1).tolist() == [row["nsplit"] for row in rows]
    assert_allclose(table.risk[part] / root_risk, [row["rel_error"] for row in rows], atol=1e-9)
    assert_allclose(table.alpha[part][:-1] / root_risk, [row["cp"] for row in rows[:-1]])
    assert table.is_chosen[part][-1]
    return model, ours


@needs_oracles
@pytest.mark.parametrize(("name", "run"), reference_runs("rpart"))
def test_rpart(name, run):
    check_rpart(name, run)


@needs_oracles
@pytest.mark.parametrize("name", ["labor", "cu_summary", "car_test_frame"])
def test_rpart_by_every_route(route, name):
    check_rpart(name, "deep")


@needs_oracles
@pytest.mark.parametrize(
    ("name", "run"),
    [("solder", "poisson"), ("stagec_events", "poisson"), ("stagec_events", "strong_shrinkage")],
)
def test_rparts_rates(route, name, run):
    check_rpart(name, run, "costs")


@needs_oracles
@pytest.mark.parametrize(
    ("name", "run"),
    [
        *(("kyphosis", "prior"), ("stagec", "loss")),
        *((name, run) for name in ("credit_g", "cu_summary") for run in ("loss", "loss_and_prior")),
    ],
)
def test_rparts_losses_and_priors(name, run):
    model, ours = check_rpart(name, run, "costs")
    results = reference(name, "costs")[0]
    expected = results["runs"][run]
    nodes = depth_first(expected["tree"])
    tree = model.tree_
    places = [ours[node["id"]] for node in nodes]
    shares = by_declared_class(model, tree.value[places, 0], results["classes"])
    assert_allclose(shares, [node["proba"] for node in nodes], atol=1e-10)
    assert_allclose(training_errors(tree)[places], [node["risk"] for node in nodes], atol=1e-8)
    # Where no row lacks the feature, a gain is the improvement that rpart's importances add up.
    unit = nodes[0]["n"] * (1.0 if expected["params"]["split"] == "gini" else np.log(2))
    whole = [node for node in nodes if "split" in node and node["split"]["n_present"] == node["n"]]
    gains = tree.gain[[ours[node["id"]] for node in whole]] * unit
    assert_allclose(gains, [node["split"]["improve"] for node in whole])
