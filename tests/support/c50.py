"""C5.0's errors, costs and sizes on public data, and the five folds that they come from."""

import json
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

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
