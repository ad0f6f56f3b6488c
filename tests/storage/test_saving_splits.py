"""Every estimator makes every kind of split that it can, and each comes back from storage."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from every_model import trees_of
from histree.estimators.loading import ESTIMATORS
from histree_kernels.records import (
    BY_CATEGORY,
    BY_INTERVAL,
    BY_LIST,
    BY_THRESHOLD,
    NO_BRANCH,
    STAYS,
)
from saved.round_trips import assert_survives

N_CASES = 60
MULTIWAY = {"threshold", "each category", "absent categories together", "empty leaf", "spread"}
CART = {
    *("threshold", "known or missing", "subset", "subset and the rest", "spread", "rows stay"),
    *("threshold as surrogate", "subset as surrogate"),
}
BOOSTED = {"threshold", "known or missing", "subset and the rest"}
RANDOM = {"threshold", "known or missing", "subset", "subset and the rest"}
CHAID = {
    *("threshold", "known or missing", "intervals"),
    *("subset", "subset and the rest", "absent categories together"),
}
KINDS = {
    "CHAIDClassifier": CHAID,
    "CHAIDRegressor": CHAID,
    "ExtraTreesClassifier": RANDOM,
    "ExtraTreesRegressor": RANDOM,
    "C45Classifier": MULTIWAY | {"subset"},
    "ID3Classifier": MULTIWAY | {"known or missing", "subset and the rest"},
    "ID3Regressor": MULTIWAY,
    "RuleSetClassifier": set(),  # its one tree is a root
    "AdaBoostClassifier": {"threshold", "known or missing", "subset"},
    "HistGradientBoostingClassifier": BOOSTED,
    "HistGradientBoostingRegressor": BOOSTED,
    # The frames have one column of numbers, so sums are left to growing/test_oblique.py.
    "ObliqueTreeClassifier": {"threshold", "known or missing", "subset"},
    "ObliqueTreeRegressor": {"threshold", "known or missing", "subset", "subset and the rest"},
}
PRUNING = {
    False: [None, None, "reduced_error", "cost_complexity"],
    True: [None, None, "reduced_error", "pre_pruning", "error_based", "pessimistic"],
}


def kinds_of_split(tree):
    is_split, tests = tree.feature >= 0, tree._tests
    n_branches = tree._routes["n_children"][tests["node"]]
    is_surrogate = tests["agreement"] > 0
    is_list = ~is_surrogate & (tests["kind"] == BY_LIST)
    is_binary, has_rest = is_list & (n_branches == 2), tests["other_branch"] != NO_BRANCH
    found = {
        "threshold": is_split & np.isfinite(tree.threshold),
        "known or missing": tree.threshold == np.inf,
        "subset": is_binary & ~has_rest,
        "subset and the rest": is_binary & has_rest,
        "each category": tests["kind"] == BY_CATEGORY,
        "intervals": tests["kind"] == BY_INTERVAL,
        "absent categories together": is_list & (n_branches > 2),
        "threshold as surrogate": is_surrogate & (tests["kind"] == BY_THRESHOLD),
        "subset as surrogate": is_surrogate & (tests["kind"] != BY_THRESHOLD),
        "empty leaf": tree.n_node_samples == 0,
        "spread": is_split & tree.spreads_missing,
        "rows stay": is_split & (tree.missing_branch == STAYS),
    }
    return {kind for kind, mask in found.items() if mask.any()}


def draw_rows(rng, n_rows):
    """Draw some of a frame's columns. All tell of the target, and so do their gaps."""
    signal = rng.integers(0, 6, n_rows)

    def like_signal(n_values):
        return np.where(rng.random(n_rows) < 0.7, signal, rng.integers(0, n_values, n_rows))

    X = pd.DataFrame(
        {
            "number": like_signal(6) / 4,
            "day": pd.to_datetime(like_signal(9), unit="D"),
            "text": like_signal(6).astype(str).astype(object) + "th",
            "ordered": pd.Categorical(like_signal(6), range(7), ordered=True),
            "rare": pd.Categorical(like_signal(100)),
            "wide": pd.Categorical(like_signal(9) * 30, range(rng.choice([255, 256, 400]))),
        }
    )
    X = X[rng.choice(X.columns, rng.integers(1, 4), replace=False)]
    is_gap = rng.random(X.shape) < rng.choice([0, 0.2])
    return X.mask(is_gap), signal + 3 * is_gap[:, 0] + rng.normal(0, 0.4, n_rows)


def draw_model(rng, name):
    model = ESTIMATORS[name](random_state=0)
    if name.startswith("CHAID"):
        alpha = rng.choice([1e-9, 0.3])
        model.set_params(min_samples_split=10, min_samples_leaf=3, alpha_merge=alpha, alpha_split=1)
    if hasattr(model, "max_iter"):
        model.max_iter = 2
    options = {
        "max_depth": [3, None],
        "max_leaf_nodes": [None, None, 12],
        "ccp_alpha": [0.0, 0.0, 0.01],
        "class_weight": [None, "balanced"],
        "n_estimators": [2],
        "categorical_split": [
            "subset",
            "multiway" if hasattr(model, "confidence") else "one_vs_rest",
        ],
        "pruning": PRUNING[is_classifier(model)],
        "missing": {"ID3Classifier": ["learn", "fractional"]}.get(name, ["fractional"]),
    }
    if name.startswith("ExtraTrees"):
        options["missing"] = ["learn"]
    elif name not in KINDS:
        options["missing"] = ["learn", "surrogate", "fractional"]
    drawn = {key: among[rng.integers(len(among))] for key, among in options.items()}
    return model.set_params(**{key: drawn[key] for key in drawn.keys() & model.get_params()})


@pytest.mark.parametrize("name", ESTIMATORS)
def test_whatever_a_fit_makes_comes_back(name, request):
    reached = set()
    for seed in range(max(round(N_CASES * request.config.getoption("--effort")), N_CASES)):
        rng = np.random.default_rng(seed)
        model, (X, y) = draw_model(rng, name), draw_rows(rng, rng.choice([80, 400]))
        weights = [None, rng.integers(0, 3, len(y)), rng.lognormal(0, 2, len(y))][rng.integers(3)]
        model.fit(X, np.digitize(y, [1.5, 3.5]) if is_classifier(model) else y, weights)
        assert_survives(model)
        for tree in trees_of(model):
            reached |= kinds_of_split(tree)
    assert reached == KINDS.get(name, CART)
