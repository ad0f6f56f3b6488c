"""Oblique trees beside CART."""

from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

import histree
from asv_benchmarks.benchmarks import flights, workloads
from asv_benchmarks.duels import OPTIONS, cart, duel

oblique = partial(histree.ObliqueTreeClassifier, **OPTIONS)
_SMALL_ROWS = 2000  # a smaller table is split five times, and the figures are the means


def speed():
    X, y, X_test, _ = workloads.binary()
    tenth = X[:100_000], y[:100_000]
    axes, sums = cart(max_depth=8), oblique(max_depth=8)
    duel("CART of depth 8 on binary; oblique", partial(axes.fit, X, y), partial(sums.fit, X, y))
    duel("Its prediction; oblique", partial(axes.predict, X_test), partial(sums.predict, X_test))
    duel("Oblique on 100,000 rows; 1,000,000", partial(sums.fit, *tenth), partial(sums.fit, X, y))
    for name, data in {
        "100,000 rows of binary": tenth,
        "flights": flights.load()[:2],
        "5,000 columns": workloads.graded(3000, 5000, 10)[:2],
        "the frame of breast cancer": datasets.load_breast_cancer(return_X_y=True, as_frame=True),
    }.items():
        fits = (partial(kind().fit, *data) for kind in (cart, oblique))
        duel(f"Full CART on {name}; oblique", *fits)


def _splits(X, y):
    """Return some Workloads of one table."""
    seeds = range(5 if len(y) < _SMALL_ROWS else 1)
    parts = (train_test_split(X, y, random_state=seed) for seed in seeds)
    return [workloads.Workload(X, y, X_test, y_test) for X, X_test, y, y_test in parts]


def _tables():
    for name in "iris", "wine", "breast_cancer", "digits", "diabetes":
        yield name, _splits(*getattr(datasets, f"load_{name}")(return_X_y=True))
    wide = datasets.make_classification(400, 300, n_informative=10, n_redundant=20, random_state=0)
    yield "400 rows of 300 columns", _splits(*wide)
    for name in "binary", "multiclass", "rule", "regression":
        yield f"20,000 rows of {name}", [getattr(workloads, name)(20_000)]
    X, y, X_test, y_test = flights.load()
    yield "50,000 rows of flights", [workloads.Workload(X[:50_000], y[:50_000], X_test, y_test)]


def _figures(model, splits):
    figures = [
        (model.fit(X, y).score(X_test, y_test), model.get_n_leaves())
        for X, y, X_test, y_test in splits
    ]
    score, n_leaves = np.mean(figures, axis=0)
    return f"{score:.3f} ({n_leaves:,.0f})"


def quality():
    """Print the test accuracy, or R² for a regression, and the leaves."""
    print("| Table | CART | Oblique | Pruned CART | Pruned oblique |\n| --- |" + " ---: |" * 4)
    for name, splits in _tables():
        kinds = histree.DecisionTreeClassifier, histree.ObliqueTreeClassifier
        if splits[0].y.dtype.kind == "f":
            kinds = histree.DecisionTreeRegressor, histree.ObliqueTreeRegressor
        models = [kind(pruning=p, **OPTIONS) for p in (None, "cost_complexity") for kind in kinds]
        print(f"| {name} | {' | '.join(_figures(m, splits) for m in models)} |", flush=True)
