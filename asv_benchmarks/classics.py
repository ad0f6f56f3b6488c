"""Time CHAID, rule sets and oblique trees, and compare the errors of all the classic families.

python -m asv_benchmarks.classics [SECTION ...]
"""

import subprocess
import sys
import warnings
from functools import partial
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold, cross_validate

import histree
from asv_benchmarks.benchmarks import flights, workloads
from asv_benchmarks.duels import OPTIONS, cart, duel

_HEADER = "| First; second | First (s) | Second (s) | Ratio |\n| --- | ---: | ---: | ---: |"
_C50 = """
data <- read.csv(commandArgs(TRUE)[1], header = FALSE)
X <- data[-ncol(data)]
y <- factor(data[[ncol(data)]])
invisible(loadNamespace("C50"))
time <- system.time(fit <- C50::C5.0(X, y, rules = TRUE))
cat(time[["elapsed"]], fit$size)
"""
_MOST_ROWS = 20_000  # of a table whose errors are compared


def _tenfold(name, model, X, y):
    """Time a fit on a tenth of some rows, and on all."""
    tenth = len(y) // 10
    fits = partial(model.fit, X[:tenth], y[:tenth]), partial(model.fit, X, y)
    duel(f"{name}, {tenth:,} rows; {len(y):,}", *fits)


def _grow_with_package(frame, kinds):
    from CHAID import Tree

    limits = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    with warnings.catch_warnings(action="ignore"):
        Tree.from_pandas_df(frame, kinds, "late", **limits).build_tree()


def chaid():
    X, y, _, _ = flights.load()
    # The package takes a time that is cubic in a feature's categories, so the 4,000 tail numbers
    # are left out. It cannot bin numbers either, so that is done for it, and not counted.
    narrow = X.drop(columns="tailnum")
    numbers = narrow.select_dtypes("number")
    bins = {name: pd.qcut(X[name], 10, labels=False, duplicates="drop") for name in numbers}
    kinds = {name: "ordinal" if name in bins else "nominal" for name in narrow}
    binned = narrow.assign(**bins, late=y).fillna({"manufacturer": "missing"})
    model = histree.CHAIDClassifier(**OPTIONS)
    print(_HEADER)
    duel(
        f"CHAID on {len(y):,} flights; the package CHAID",
        partial(model.fit, narrow, y),
        partial(_grow_with_package, binned, kinds),
    )
    _tenfold("CHAID on flights, with tail numbers", model, X, y)
    _tenfold("CHAID on binary", model, *workloads.binary()[:2])


def _c50_seconds(X, y):
    """Return the time that R's C50 takes to make rules, and their number."""
    with NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, np.column_stack([X, y]), "%.9g", ",")
        output = subprocess.check_output(["Rscript", "-e", _C50, file.name], text=True)
    seconds, n_rules = output.split()
    return float(seconds), int(n_rules)


def rules():
    X, y, _, _ = workloads.binary()
    tenth = X[:100_000], y[:100_000]
    model = histree.RuleSetClassifier(**OPTIONS)
    seconds, n_rules = _c50_seconds(*tenth)
    print(_HEADER)
    _tenfold("Rules on binary", model, X, y)
    _tenfold("Rules on binary", model, *tenth)
    duel("Rules on 100,000 rows of binary; R's C50", partial(model.fit, *tenth), seconds)
    print(f"{model.n_rules_:,} rules, and C50 has {n_rules:,}.")


def oblique():
    X, y, X_test, _ = workloads.binary()
    make = partial(histree.ObliqueTreeClassifier, **OPTIONS)
    axes, sums = cart(max_depth=8), make(max_depth=8)
    print(_HEADER)
    duel("CART of depth 8 on binary; oblique", partial(axes.fit, X, y), partial(sums.fit, X, y))
    duel("Its prediction; oblique", partial(axes.predict, X_test), partial(sums.predict, X_test))
    _tenfold("Oblique of depth 8 on binary", sums, X, y)
    for name, data in {
        "100,000 rows of binary": (X[:100_000], y[:100_000]),
        "3,000 rows of 5,000 columns": workloads.graded(3000, 5000, 10)[:2],
    }.items():
        duel(
            f"Full CART on {name}; oblique", *(partial(kind().fit, *data) for kind in (cart, make))
        )


def _tables():
    from asv_benchmarks import small_tables

    for dataset in small_tables.DATASETS:
        if dataset.name in ("credit_data", "mlc_churn", "attrition", "hpc_data"):
            yield dataset.name, *small_tables.load(dataset)
    X, y, _, _ = flights.load()
    yield "flights", X[:_MOST_ROWS].drop(columns="tailnum"), y[:_MOST_ROWS]
    for name in "wine", "breast_cancer", "digits":
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    for name in "binary", "rule":
        yield name, *getattr(workloads, name)(_MOST_ROWS)[:2]


def _size_of(model):
    if hasattr(model, "n_rules_"):
        return model.n_rules_
    return sum(tree.get_n_leaves() for tree in getattr(model, "estimators_", [model]))


def errors():
    """Print each family's error over five folds, and its leaves or rules."""
    grouped = histree.C45Classifier(categorical_split="subset")
    models = {
        "CART": cart(pruning="cost_complexity"),
        "C4.5": histree.C45Classifier(**OPTIONS),
        "Groups": histree.C45Classifier(categorical_split="subset", **OPTIONS),
        "CHAID": histree.CHAIDClassifier(**OPTIONS),
        "Rules": histree.RuleSetClassifier(**OPTIONS),
        "Oblique": histree.ObliqueTreeClassifier(pruning="cost_complexity", **OPTIONS),
        "Boosted": histree.AdaBoostClassifier(grouped, n_estimators=10, **OPTIONS),
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    print(f"| Table | Size | {' | '.join(models)} |\n| --- |" + " ---: |" * (1 + len(models)))
    for name, X, y in _tables():
        cells = [name, f"{X.shape[0]:,} x {X.shape[1]}"]
        for model in models.values():
            found = cross_validate(model, X, y, cv=folds, return_estimator=True)
            size = np.mean([_size_of(fitted) for fitted in found["estimator"]])
            cells.append(f"{100 * (1 - found['test_score'].mean()):.1f} ({size:,.0f})")
        print(f"| {' | '.join(cells)} |", flush=True)


SECTIONS = {section.__name__: section for section in (chaid, rules, oblique, errors)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"The sections are {list(SECTIONS)}, not {sorted(unknown)}.")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
