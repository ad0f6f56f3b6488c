"""C5.0's errors, costs and sizes on public data, and the five folds that they come from.

Run this file to print histree's figures beside those.
"""

import json
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from histree import AdaBoostClassifier, C45Classifier, RuleSetClassifier
from oracles import ROOT, read_data

FOLDER = ROOT / "c50"
N_FOLDS = 5


class Yardstick(NamedTuple):
    """One data set."""

    X: pd.DataFrame  # the features
    y: pd.Series  # categorical labels
    costs: pd.DataFrame  # labelled, a row for each truth: 5 for missing the rarest class, else 1
    runs: dict  # C5.0's "error", "mean_cost" and "mean_size", by run


class Outcome(NamedTuple):
    """How a learner did on one data set."""

    error: float  # the share of the rows that were predicted wrongly
    cost: float  # by row
    models: list  # of each fold


@cache
def yardsticks():
    """Return the 13 five-fold sets, by name."""
    found = {}
    for path in sorted(FOLDER.glob("*.c50.json")):
        record = json.loads(path.read_text("utf-8"))
        if "folds" not in record["split"]:
            continue
        if record["data"].endswith(".csv"):
            X, y = read_data((FOLDER / record["data"]).resolve())
        else:
            X, y = load_digits(return_X_y=True, as_frame=True)
        costs = pd.DataFrame(record["cost"], record["classes"], record["classes"])
        found[path.name.partition(".")[0]] = Yardstick(
            X, y.astype("category"), costs, record["runs"]
        )
    return found


def cross_validate(make, yardstick):
    """Test each row once, by what `make(costs)` gives, fitted on the other folds."""
    X, y, costs, _ = yardstick
    folds = np.arange(len(y)) % N_FOLDS
    truths = costs.index.get_indexer(y)
    guesses = np.empty_like(truths)
    models = []
    for k in range(N_FOLDS):
        models.append(make(costs).fit(X[folds != k], y[folds != k]))
        guesses[folds == k] = costs.columns.get_indexer(models[-1].predict(X[folds == k]))
    return Outcome(np.mean(guesses != truths), costs.to_numpy()[truths, guesses].mean(), models)


def c50_mean(run, figure):
    """Return the mean of one of C5.0's figures over the sets."""
    return np.mean([yardstick.runs[run][figure] for yardstick in yardsticks().values()])


def _size_of(model):
    """Count the rules or, as C5.0 does, the leaves that have rows."""
    if isinstance(model, RuleSetClassifier):
        return model.n_rules_
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    return sum(np.sum((tree.feature < 0) & (tree.n_node_samples > 0)) for tree in trees)


if __name__ == "__main__":
    grouped = partial(C45Classifier, categorical_split="subset")
    print("| Model | C5.0's run | Error, % | Cost | Size |\n| --- | --- | ---: | ---: | ---: |")
    for name, run, make in (
        ("C4.5 with groups", "tree", lambda _: grouped()),
        ("Rules", "rules", lambda _: RuleSetClassifier()),
        ("Ten boosted trees", "boost10", lambda _: AdaBoostClassifier(grouped(), n_estimators=10)),
        ("C4.5 with groups and costs", "costs", lambda costs: grouped(cost_matrix=costs)),
        ("Rules with costs", "costs", lambda costs: RuleSetClassifier(cost_matrix=costs)),
    ):
        errors, costs, models = zip(
            *(cross_validate(make, y) for y in yardsticks().values()), strict=True
        )
        size = np.mean([_size_of(model) for own in models for model in own])
        print(
            f"| {name} | {run} | {100 * np.mean(errors):.1f} ({100 * c50_mean(run, 'error'):.1f}) "
            f"| {np.mean(costs):.3f} ({c50_mean(run, 'mean_cost'):.3f}) "
            f"| {size:.0f} ({c50_mean(run, 'mean_size'):.0f}) |"
        )
