"""Rule sets beside R's C50, and beside the C4.5 trees that they come from."""

import subprocess
from functools import partial
from tempfile import NamedTemporaryFile

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.model_selection import cross_validate

import histree
from asv_benchmarks.benchmarks import flights, workloads
from asv_benchmarks.duels import OPTIONS, duel

_C50 = """
data <- read.csv(commandArgs(TRUE)[1], header = FALSE)
X <- data[-ncol(data)]
y <- factor(data[[ncol(data)]])
invisible(loadNamespace("C50"))
time <- system.time(fit <- C50::C5.0(X, y, rules = TRUE))
cat(time[["elapsed"]], fit$size)
"""


def c50_seconds(X, y):
    """Return the time that R's C50 takes to make rules, and their number."""
    with NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, np.column_stack([X, y]), "%.9g", ",")
        output = subprocess.check_output(["Rscript", "-e", _C50, file.name], text=True)
    seconds, n_rules = output.split()
    return float(seconds), int(n_rules)


def speed():
    X, y, _, _ = workloads.binary()
    model = histree.RuleSetClassifier(**OPTIONS)
    fits = {n: partial(model.fit, X[:n], y[:n]) for n in (10_000, 100_000, 1_000_000)}
    seconds, n_rules = c50_seconds(X[:100_000], y[:100_000])
    duel("Rules on 100,000 rows of binary; R's C50", fits[100_000], seconds)
    print(f"{model.n_rules_:,} rules, and C50 has {n_rules:,}.")
    for n in 10_000, 100_000:
        duel(f"Rules on {n:,} rows of binary; on {10 * n:,}", fits[n], fits[10 * n])


def _scores(model, X, y, X_test=None, y_test=None):
    """Write the error and the size, on the test rows or else over five folds."""
    if X_test is None:
        folds = cross_validate(model, X, y, return_estimator=True)
        accuracy, models = folds["test_score"].mean(), folds["estimator"]
    else:
        accuracy, models = model.fit(X, y).score(X_test, y_test), [model]
    sizes = [m.n_rules_ if hasattr(m, "n_rules_") else m.get_n_leaves() for m in models]
    return f"{1 - accuracy:.1%} | {np.mean(sizes):,.0f}"


def quality():
    X, y, X_test, y_test = flights.load()
    tables = {
        "wine": load_wine(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "digits": load_digits(return_X_y=True),
        "50,000 flights": (X[:50_000].drop(columns="tailnum"), y[:50_000], X_test, y_test),
        "100,000 rows of binary": workloads.binary(100_000),
    }
    print("| Table | Error of rules | Rules | Error of C4.5 | Leaves |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, table in tables.items():
        kinds = histree.RuleSetClassifier, histree.C45Classifier
        print(f"| {name} | {' | '.join(_scores(kind(**OPTIONS), *table) for kind in kinds)} |")
