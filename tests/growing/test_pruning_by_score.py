"""Pruning by a scorer, against scikit-learn's grid search and its scorers on real fits."""

import pickle

import matplotlib.figure
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx  # noqa: PT013
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold

from drawing import SEEDS, for_random
from histree import (
    AdaBoostClassifier,
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    ID3Regressor,
)
from histree.pruning import CostComplexity
from histree.pruning.scoring import curves, ranking
from histree.training.local import LocalTrainer
from peers import need_scikit_learn
from saved.round_trips import assert_survives

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
X, Y = load_breast_cancer(return_X_y=True)


def rows(seed, n_classes, n_rows=120):
    """Return a frame with text and gaps, labels or (for 0 classes) targets, and weights."""
    rng = np.random.default_rng(seed)
    size, age = rng.normal(size=(2, n_rows)).round(1)
    town = rng.integers(0, 4, n_rows)
    signal = size + town % 2 + rng.normal(size=n_rows)
    frame = pd.DataFrame({"size": size, "age": age, "town": np.array(list("abcd"))[town]})
    ranks = np.argsort(np.argsort(signal))
    y = ranks * n_classes // n_rows if n_classes else np.exp(signal / 2)
    return frame.mask(rng.random(frame.shape) < 0.1), y, rng.uniform(0.5, 3, n_rows)


def profit(y, predicted, sample_weight=None):
    return np.average(np.where(predicted == 1, np.where(y == 1, 3, -2), 0), weights=sample_weight)


def by_size_and_age(estimator, X, y):
    """A plain callable, which needs the user's own frame and the pruned tree itself."""
    is_right = estimator.predict(X) == y
    return is_right[X["age"] > -1].mean() - 0.004 * estimator.get_n_leaves()


def validate(model, scoring, X, y, weights):
    """Return the table from some validation rows, and the scorer's own results on a few trees."""
    table = model.prune(CostComplexity(scoring=scoring), X, y, weights).pruning_table_
    steps = np.unique(np.linspace(0, len(table.alpha) - 1, 5).astype(int))
    options = {} if weights is None else {"sample_weight": weights}
    trees = [model.prune(CostComplexity(alpha=alpha)) for alpha in table.alpha[steps]]
    return table.score[steps], [get_scorer(scoring)(tree, X, y, **options) for tree in trees]


AVERAGED = [
    f"{name}_{average}"
    for name in ("precision", "recall", "f1", "jaccard")
    for average in ("micro", "macro", "weighted")
]
IN_ONE_PASS = {
    2: [
        *("roc_auc", "average_precision", "neg_brier_score", "precision", "recall", "f1"),
        make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
        make_scorer(metrics.precision_score, zero_division=1),
        make_scorer(metrics.average_precision_score, response_method="predict_proba", pos_label=0),
    ],
    3: [
        *("accuracy", "balanced_accuracy", "matthews_corrcoef", "neg_log_loss", *AVERAGED),
        *("roc_auc_ovr", "roc_auc_ovr_weighted", "roc_auc_ovo", "roc_auc_ovo_weighted"),
    ],
    0: [
        *("r2", "neg_mean_squared_error", "neg_root_mean_squared_error"),
        *("neg_mean_squared_log_error", "neg_root_mean_squared_log_error"),
        *("neg_mean_absolute_error", "neg_mean_absolute_percentage_error"),
        *("neg_mean_poisson_deviance", "neg_mean_gamma_deviance"),
    ],
}


@pytest.mark.parametrize(
    ("n_classes", "scoring"), [(n, s) for n in IN_ONE_PASS for s in IN_ONE_PASS[n]], ids=str
)
@for_random(3, seed=SEEDS, missing=["learn", "surrogate"], is_weighted=[False, True])
def test_one_pass_gives_the_scorers_scores(
    monkeypatch, n_classes, scoring, seed, missing, is_weighted
):
    monkeypatch.setattr(curves, "call_scorer", None)
    monkeypatch.setattr(ranking, "_BLOCK_STEPS", 3)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    model = kind(missing=missing, min_samples_leaf=2).fit(*rows(seed, n_classes)[:2])
    X, y, weights = rows(seed + 1, n_classes)
    weights = weights if is_weighted and "ovo" not in str(scoring) else None
    found, expected = validate(model, scoring, X, y, weights)
    assert found == approx(expected, rel=1e-11, abs=1e-13)


@pytest.mark.parametrize(
    ("n_classes", "scoring"),
    [
        (2, make_scorer(profit)),
        (2, make_scorer(metrics.roc_auc_score)),
        (2, make_scorer(metrics.roc_auc_score, response_method="predict_proba", max_fpr=0.3)),
        (3, make_scorer(metrics.f1_score, average="macro", labels=[0, 1])),
        (3, make_scorer(metrics.balanced_accuracy_score, adjusted=True)),
        (3, "top_k_accuracy"),
        (3, "neg_mean_absolute_error"),
        (0, "neg_median_absolute_error"),
    ],
    ids=str,
)
@for_random(2, seed=SEEDS, missing=["learn", "surrogate", "fractional"])
def test_other_scorers_are_called(n_classes, scoring, seed, missing):
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    model = kind(missing=missing, min_samples_leaf=4).fit(*rows(seed, n_classes))
    found, expected = validate(model, scoring, *rows(seed + 1, n_classes))
    assert found == approx(expected, rel=1e-12)


def assert_picks_as_a_grid_search(model, scoring, cv, X, y, **fit_arguments):
    model = clone(model).set_params(pruning=CostComplexity(scoring=scoring, cv=cv))
    table = model.fit(X, y, **fit_arguments).pruning_table_
    grid = {"pruning__alpha": table.middle_alpha[::-1]}  # the first of equals wins
    search = GridSearchCV(
        clone(model).set_params(pruning=CostComplexity()), grid, scoring=scoring, cv=cv
    )
    results = search.fit(X, y, **fit_arguments).cv_results_
    assert table.score[::-1] == approx(results["mean_test_score"], rel=1e-11, nan_ok=True)
    spread = results["std_test_score"] / np.sqrt(search.n_splits_ - 1)
    assert table.standard_error[::-1] == approx(spread, abs=1e-11, nan_ok=True)
    assert table.middle_alpha[table.is_chosen] == search.best_params_["pruning__alpha"]
    assert model.get_n_leaves() == search.best_estimator_.get_n_leaves()
    return results


@pytest.mark.parametrize(
    ("model", "n_classes", "scoring"),
    [
        (DecisionTreeClassifier(max_depth=4), 2, "roc_auc"),
        (DecisionTreeClassifier(max_depth=3, class_weight={0: 3}), 2, "f1"),
        (DecisionTreeClassifier(max_depth=3, class_weight={0: 0}), 3, "accuracy"),
        (DecisionTreeClassifier(max_depth=3, ccp_alpha=0.005), 2, make_scorer(profit)),
        (DecisionTreeClassifier(max_depth=3, handle_unknown="error"), 2, by_size_and_age),
        (C45Classifier(max_depth=3), 2, "roc_auc"),
        (ID3Classifier(max_depth=2, missing="learn"), 3, "neg_log_loss"),
        (DecisionTreeRegressor(max_depth=3), 0, "r2"),
        (ID3Regressor(max_depth=2), 0, "neg_mean_absolute_error"),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_it_picks_what_a_grid_search_picks(model, n_classes, scoring):
    assert_picks_as_a_grid_search(model, scoring, 3, *rows(1, n_classes)[:2])


def test_of_equal_scores_the_smallest_tree_wins():
    model = DecisionTreeClassifier(max_depth=3)
    results = assert_picks_as_a_grid_search(model, "accuracy", 3, *rows(1, 2)[:2])
    assert np.count_nonzero(results["rank_test_score"] == 1) > 1


def test_weights_and_groups_count_as_in_a_grid_search():
    need_scikit_learn("1.7", "a grid search does not weigh held-out rows")
    X, y, weights = rows(2, 2)
    weights[::7] = 0
    given = {"sample_weight": weights, "groups": np.arange(len(y)) % 5}
    model = DecisionTreeClassifier(max_depth=3, class_weight="balanced")
    assert_picks_as_a_grid_search(model, "roc_auc", GroupKFold(3), X, y, **given)


@pytest.mark.parametrize("scoring", ["f1_macro", "matthews_corrcoef"])
def test_folds_may_lack_classes(scoring):
    X, y, _ = rows(3, 2)
    labels = np.array(["no", "yes"], object)[y]
    labels[[0, 1, -1]] = "a", "other", "z"
    assert_picks_as_a_grid_search(DecisionTreeClassifier(max_depth=3), scoring, KFold(3), X, labels)


@pytest.mark.filterwarnings("ignore:(Scoring failed|One or more of the test scores)")
def test_trees_that_the_scorer_refuses_are_passed_over():
    X, y, _ = rows(0, 0)
    model = DecisionTreeRegressor(max_depth=3)
    with pytest.warns(UserWarning, match=r"fails or gives NaN for \d+ of \d+ trees"):
        assert_picks_as_a_grid_search(model, "neg_mean_poisson_deviance", 3, X, np.floor(y))


@pytest.mark.parametrize("scoring", ["r2", "explained_variance", "accuracy"])
def test_several_outputs(scoring):
    def with_outputs(seed):
        X, y, _ = rows(seed, 2)
        return X, np.column_stack([y, X["age"] > 0])

    kind = DecisionTreeClassifier if scoring == "accuracy" else DecisionTreeRegressor
    found, expected = validate(kind().fit(*with_outputs(0)), scoring, *with_outputs(1), None)
    assert found == approx(expected)


def test_a_multiway_tree_without_gaps_takes_one_pass(monkeypatch):
    monkeypatch.setattr(curves, "call_scorer", None)
    model = C45Classifier(pruning=None).fit(X[:300], Y[:300])
    found, expected = validate(model, "roc_auc", X[300:], Y[300:], None)
    assert found == approx(expected)


@pytest.mark.parametrize("hold", [sparse.coo_array, pl.DataFrame, np.ndarray.tolist])
def test_rows_may_be_held_in_any_way(hold):
    def fit(scoring, X, y):
        pruning = CostComplexity(scoring=scoring, cv=3)
        return DecisionTreeClassifier(max_depth=3, pruning=pruning).fit(X, y)

    expected = fit("accuracy", X[:200, :3], Y[:200]).pruning_table_.score
    y = pd.Series(Y[:200], index=np.arange(200)[::-1]).map({0: "no", 1: "yes"})
    for scoring in "accuracy", lambda model, X, y: model.score(X, y):
        assert fit(scoring, hold(X[:200, :3]), y).pruning_table_.score == approx(expected)


def test_each_fold_grows_once_in_fit_and_in_prune(monkeypatch):
    counts, grow_each = [], LocalTrainer.grow_each
    grown = DecisionTreeClassifier().fit(X, Y)
    monkeypatch.setattr(
        LocalTrainer, "grow_each", lambda *a: counts.append(len(a[1])) or grow_each(*a)
    )
    pruner = CostComplexity(scoring="roc_auc")
    tables = [
        DecisionTreeClassifier(pruning=pruner).fit(X, Y).pruning_table_,
        grown.prune(pruner, X, Y).pruning_table_,
    ]
    assert counts == [6, 5]
    assert list(tables[0]) == list(tables[1])


def test_one_standard_error_of_the_folds():
    pruner = CostComplexity(scoring="roc_auc", rule="one_se", cv=StratifiedKFold(5))
    table = DecisionTreeClassifier(pruning=pruner).fit(X, Y).pruning_table_
    best = np.flatnonzero(table.score == table.score.max())[-1]
    limit = table.score[best] - table.standard_error[best]
    assert best < table.is_chosen.argmax() == np.flatnonzero(table.score >= limit)[-1]
    lines = {line.get_label(): line for line in table.plot(matplotlib.figure.Figure().gca()).lines}
    assert lines["best score - 1 standard error"].get_ydata()[0] == limit


@pytest.mark.parametrize("scoring", ["recall", make_scorer(metrics.recall_score, labels=[1])])
def test_one_standard_error_of_validation_rows_is_a_bootstraps(scoring):
    X_val, y_val, _ = rows(1, 2, 800)
    model = DecisionTreeClassifier(pruning=CostComplexity(scoring=scoring, rule="one_se"))
    model.set_params(max_depth=3).fit(*rows(0, 2)[:2], X_val=X_val, y_val=y_val)
    table = model.pruning_table_
    (best,) = np.flatnonzero(np.isfinite(table.standard_error))
    recall, error = table.score[best], table.standard_error[best]
    assert recall == table.score.max()
    assert error == approx(np.sqrt(recall * (1 - recall) / 400), rel=0.2)
    assert table.is_chosen.argmax() == np.flatnonzero(table.score >= recall - error)[-1]


def test_a_share_that_is_set_aside_reaches_a_callable_as_it_was_given():
    X, y, weights = rows(0, 2)
    seen = []

    def note(estimator, X_held, y_held, sample_weight):
        seen.append(len(X_held) + estimator.tree_.n_node_samples[0])
        assert y_held.tolist() == y[X_held.index].tolist()
        assert sample_weight.tolist() == weights[X_held.index].tolist()
        return -abs(estimator.get_n_leaves() - 1)

    pruner = CostComplexity(scoring=note, validation_fraction=0.25)
    model = DecisionTreeClassifier(pruning=pruner).fit(X, y, weights)
    assert model.pruning_table_.score.tolist() == (1 - model.pruning_table_.n_leaves).tolist()
    assert seen == [len(y)] * len(model.pruning_table_.alpha)


def test_a_scorer_that_ignores_weights_is_pointed_out():
    model = DecisionTreeClassifier(max_depth=2, pruning=CostComplexity(scoring=by_size_and_age))
    with pytest.warns(UserWarning, match="does not accept sample_weight"):
        model.fit(*rows(0, 2))


def test_max_leaves_limits_the_trees_that_are_scored():
    tables = [
        DecisionTreeClassifier(pruning=CostComplexity(scoring="roc_auc", max_leaves=most))
        .fit(X, Y)
        .pruning_table_
        for most in (None, 3)
    ]
    is_small = tables[0].n_leaves <= 3
    expected = np.where(is_small, tables[0].score, np.nan)
    assert tables[1].score == approx(expected, nan_ok=True)
    assert tables[1].is_chosen.argmax() == np.nanargmax(expected) != tables[0].is_chosen.argmax()


def test_adaboost_prunes_by_scorers_that_need_no_X():
    def fit(scoring):
        tree = DecisionTreeClassifier(max_depth=3, pruning=CostComplexity(scoring=scoring, cv=3))
        return AdaBoostClassifier(tree, n_estimators=2).fit(X, np.array(["no", "yes"])[Y])

    called = make_scorer(metrics.zero_one_loss, greater_is_better=False)
    ours, theirs = (fit(s).estimators_[1].pruning_table_.score for s in ("accuracy", called))
    assert ours == approx(1 + theirs)
    with pytest.raises(ValueError, match="In AdaBoost, scoring must be a name"):
        fit(lambda model, X, y, sample_weight: model.score(X, y, sample_weight))


def test_a_name_is_saved_and_an_object_is_pickled(tmp_path):
    model = DecisionTreeClassifier(pruning=CostComplexity(scoring="roc_auc", max_leaves=9))
    assert_survives(model.fit(X, Y))
    model = clone(model.set_params(pruning__scoring=make_scorer(profit))).fit(X, Y)
    again = pickle.loads(pickle.dumps(model))
    assert repr(again.fit(X, Y).pruning_table_) == repr(model.pruning_table_)
    with pytest.raises(TypeError, match=r"the parameter pruning.*make_scorer\(profit"):
        model.save(tmp_path / "model.histree")


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"scoring": "auc"}, Y, "'auc' is not a valid scoring value"),
        ({"scoring": ["roc_auc"]}, Y, "the name of one scorer"),
        ({"scoring": metrics.roc_auc_score}, Y, "looks like it is a metric"),
        ({"scoring": "roc_auc", "alpha": 0.1}, Y, "only one of alpha and scoring"),
        ({"scoring": lambda *_: {"a": 1}}, Y, "must return one number"),
        ({"scoring": profit}, Y, "cannot score the held-out rows"),
        ({"scoring": "f1"}, Y.astype(str), "pos_label=1 is not a valid label"),
        ({"scoring": "roc_auc"}, np.arange(len(Y)) % 3, "multi_class must be in"),
        ({"scoring": "roc_auc", "cv": KFold(9)}, np.sort(Y), "a fold has no rows of some class"),
        ({"scoring": "roc_auc"}, X[:, 0], "predict_proba"),
    ],
)
def test_what_cannot_be_scored_is_named(options, y, message):
    kind = DecisionTreeRegressor if y.dtype == float else DecisionTreeClassifier
    with pytest.raises(ValueError, match=message):
        kind(max_depth=3, pruning=CostComplexity(**options)).fit(X, y)
