"""CHAID beside PyPI's package `CHAID` for speed, and beside pruned CART for accuracy."""

import warnings
from functools import partial

import pandas as pd
from sklearn import datasets
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split

import histree
from asv_benchmarks.benchmarks import flights
from asv_benchmarks.duels import OPTIONS, duel


def _binned(X):
    """Give both programs the same categories, since the package cannot bin numbers."""
    numbers = X.select_dtypes("number")
    bins = {name: pd.qcut(X[name], 10, labels=False, duplicates="drop") for name in numbers}
    return X.assign(**bins), {name: "ordinal" if name in bins else "nominal" for name in X}


def _grow_with_package(frame, kinds):
    from CHAID import Tree

    limits = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    with warnings.catch_warnings(action="ignore"):
        Tree.from_pandas_df(frame, kinds, "late", **limits).build_tree()


def speed():
    X, y, _, _ = flights.load()
    # The package has no Bonferroni adjustment, and its time is cubic in a feature's categories. So
    # the 4,000 tail numbers are left out.
    binned, kinds = _binned(X.drop(columns="tailnum"))
    ordered = {name: "category" for name, kind in kinds.items() if kind == "ordinal"}
    ours = binned.astype(ordered).apply(lambda c: c.cat.as_ordered() if c.name in ordered else c)
    theirs = binned.assign(late=y).fillna({"manufacturer": "missing"})
    model = histree.CHAIDClassifier(bonferroni=False, **OPTIONS)
    duel(
        f"CHAID on {len(y):,} rows of flights, binned; the package CHAID",
        partial(model.fit, ours, y),
        partial(_grow_with_package, theirs, kinds),
    )
    tenth = len(y) // 10
    fit = histree.CHAIDClassifier(**OPTIONS).fit
    duel(
        "CHAID on a tenth of flights; on all",
        partial(fit, X[:tenth], y[:tenth]),
        partial(fit, X, y),
    )


def _tables():
    X, y, X_test, y_test = flights.load()
    yield "flights", "roc_auc", (X, X_test, y, y_test)
    split = partial(train_test_split, test_size=0.3, random_state=0)
    yield "breast cancer", "roc_auc", split(*datasets.load_breast_cancer(return_X_y=True))
    yield "digits", "accuracy", split(*datasets.load_digits(return_X_y=True))
    yield "diabetes", "r2", split(*datasets.load_diabetes(return_X_y=True))
    yield "Friedman 1", "r2", split(*datasets.make_friedman1(20_000, noise=1, random_state=0))


def quality():
    print("| Table | Score | CHAID | Leaves | Exhaustive | Leaves | Pruned CART | Leaves |")
    print("| --- | --- |" + " ---: |" * 6)
    for name, scoring, (X, X_test, y, y_test) in _tables():
        chaid, cart = histree.CHAIDClassifier, histree.DecisionTreeClassifier
        if scoring == "r2":
            chaid, cart = histree.CHAIDRegressor, histree.DecisionTreeRegressor
        pruner = histree.pruning.CostComplexity(scoring=scoring)
        cells = []
        for make in chaid, partial(chaid, exhaustive=True), partial(cart, pruning=pruner):
            model = make(**OPTIONS).fit(X, y)
            score = get_scorer(scoring)(model, X_test, y_test)
            cells += f"{score:.3f}", f"{model.get_n_leaves():,}"
        print(f"| {name} | {scoring} | {' | '.join(cells)} |", flush=True)
