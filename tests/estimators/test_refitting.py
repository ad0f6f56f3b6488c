"""A model answers by one fit, whatever happens meanwhile, and no kernel reads past a table."""

import copy
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from every_model import each_model, make_with
from histree import DecisionTreeClassifier, ID3Classifier, RandomForestClassifier, export_text
from histree.data.arrays import to_host
from histree.data.table import Table
from histree.model.predictor import apply_tree, mean_values
from histree.pruning import CostComplexity
from histree.pruning.held_out import HeldOut, count_rows
from histree.tree.packed import PackedTrees
from histree_kernels.records import Sample

rng = np.random.default_rng(0)
WIDE = pd.DataFrame(rng.normal(size=(60, 41))).add_prefix("x")
# Two fits that differ in their columns and classes, and each of which can predict WIDE.
FITS = (WIDE[["x0", "x1"]], (WIDE["x1"] > 0) * 1), (WIDE, np.digitize(WIDE["x40"], [-1, 0, 1]) + 5)
# Each is asked of the models that have the method under which it is listed.
QUESTIONS = {
    "predict": lambda model: model.predict(WIDE),
    "predict_proba": lambda model: model.predict_proba(WIDE),
    "score": lambda model: model.score(WIDE, FITS[0][1]),
    "apply": lambda model: model.apply(WIDE),
    "decision_path": lambda model: repr(model.decision_path(WIDE)),
    "explain": lambda model: (lambda e: (e.prediction, e.contributions))(model.explain(WIDE)),
    "prune": lambda model: export_text(model.prune(CostComplexity(alpha=0.01))),
    "to_sklearn": lambda model: [tree.tree_.value for tree in members(model.to_sklearn())],
    "get_depth": export_text,
    "fit": lambda model: pickle.loads(pickle.dumps(model)).predict(WIDE),
}


def members(model):
    return getattr(model, "estimators_", [model])


def with_a_refit_at(n_calls, question, model, new_state):
    """Ask a question, and put in another fit's state as Python enters its nth function."""
    calls = iter(range(n_calls))

    def count(frame, event, argument):
        if event == "call" and "histree" in frame.f_code.co_filename and next(calls, None) is None:
            sys.setprofile(None)
            model.__dict__ = new_state

    sys.setprofile(count)
    try:
        return question(model)
    finally:
        sys.setprofile(None)


@each_model
@pytest.mark.filterwarnings("ignore:scikit-learn")
def test_a_refit_at_any_moment_gives_the_old_answer_or_the_new(make):
    options = {"n_bins": 2} if "n_bins" in make.keywords else {}  # `to_sklearn` takes no intervals
    fits = [make_with(make, max_depth=2, **options).fit(*rows) for rows in FITS]
    for method, question in QUESTIONS.items():
        if not hasattr(fits[0], method):
            continue
        answers = [repr(question(fit)) for fit in fits]
        assert answers[0] != answers[1], method
        for n_calls in [*range(30), *range(30, 300, 17)]:
            model, new_state = copy.copy(fits[0]), dict(vars(fits[1]))
            assert repr(with_a_refit_at(n_calls, question, model, new_state)) in answers, method


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), RandomForestClassifier(3, random_state=0)]
)
def test_two_threads_predict_while_a_third_refits(model):
    answers = [model.fit(*rows).predict(WIDE).tolist() for rows in FITS]
    is_done, interval = threading.Event(), sys.getswitchinterval()

    def predict():
        found = [model.predict(WIDE).tolist()]
        while not is_done.is_set():
            found.append(model.predict(WIDE).tolist())
        return found

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(2) as pool:
        try:
            predictors = [pool.submit(predict) for _ in range(2)]
            for rows in FITS * 40:
                model.fit(*rows)
        finally:
            is_done.set()
            sys.setswitchinterval(interval)
    assert all(found in answers for predictor in predictors for found in predictor.result())


@pytest.mark.parametrize("name", ["tree_", "classes_"])
def test_attributes_of_another_fit_are_refused(name):
    model, other = (DecisionTreeClassifier().fit(*rows) for rows in FITS)
    setattr(model, name, getattr(other, name))
    for question in "predict", "apply", "explain", "prune", "to_sklearn":
        with pytest.raises(ValueError, match="fitted attributes were changed"):
            QUESTIONS[question](model)


def test_every_walk_checks_the_tables_width(place):
    narrow, wide = (DecisionTreeClassifier().fit(*rows).tree_ for rows in FITS)
    table, rows = Table([place(np.zeros((1, 2)))]), np.zeros(1, np.uint32)
    held_out = HeldOut(table, Sample(rows, np.empty(0), np.zeros(1, np.uint16), np.empty(0)), 1.0)
    for walk in (
        lambda: apply_tree(wide, table, 1),
        lambda: mean_values(PackedTrees([wide]), table, 1),
        lambda: count_rows(wide, held_out),
    ):
        with pytest.raises(ValueError, match="grown on 41 features, but X has 2"):
            walk()
    with pytest.raises(ValueError, match="same number of features"):
        PackedTrees([narrow, wide])
    with pytest.raises(ValueError, match="differ in length"):
        Table([np.zeros((2, 1)), np.zeros((1, 1))])


def test_a_value_that_is_no_branch_is_not_followed(place):
    tree = ID3Classifier(categorical_features=[0]).fit([[0], [1], [1]], [0, 1, 1]).tree_
    table = Table([place(np.array([[0], [-1], [2], [1e18], [-np.inf], [np.nan]]))])
    assert to_host(apply_tree(tree, table, 1)).tolist() == [1, 2, 2, 2, 2, 2]
