"""Print a hash of many fitted models, to show that a change to the code leaves every tree alone.

Run ``python tests/support/tree_hashes.py cpu emulator dask`` before and after, and compare.
On a GPU, ``cuda`` must print the hashes that ``cpu`` does.
"""

import argparse
import hashlib
import itertools
import sys
import warnings

import numpy as np
import pandas as pd

import histree

# Rows, and the depth that keeps the fit short. On the CPU the sizes are sorted whole, counted by
# one thread, and shared among threads. The largest is also spread over the workers of a cluster.
SIZES = {
    "cpu": [(200, None), (5000, None), (150_000, 9)],
    "cuda": [(200, None), (5000, None), (150_000, 9)],
    "quick": [(100, None), (2500, 5)],
    "emulator": [(60, None), (700, 4)],
    "dask": [(5000, 6), (150_000, 4)],
}
TREE_FIELDS = (
    *("parent", "feature", "threshold", "missing_branch", "gain", "impurity", "n_node_samples"),
    *("weighted_n_node_samples", "value", "_tests", "_categories"),
)


def make_rows(n_rows, has_text):
    """Return a frame with ties and gaps, a target for each kind of problem, and weights."""
    rng = np.random.default_rng(n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 7)), columns=list("abcdefg"))
    X["b"] = (X["b"] * 3).round()
    X["c"] = X["c"].astype(np.float32)
    signal = (X["a"] * X["b"] / 3 + X["c"] + rng.normal(size=n_rows)).to_numpy()
    if has_text:
        codes = rng.integers(0, 40, n_rows)
        signal = signal + codes % 3
        X["few"] = pd.Series(codes % 4).map("v{}".format).where(rng.random(n_rows) > 0.02)
        X["many"] = pd.Series(codes).map("w{}".format)
    X.loc[rng.random(n_rows) < 0.05, "c"] = np.nan
    labels = np.floor(signal).astype(int).clip(-2, 2)
    targets = {"2": signal > 0, "5": labels, "real": signal, "count": np.floor(np.abs(signal))}
    targets["2, 5"] = np.column_stack([signal > 0, labels])
    targets["real, real"] = np.column_stack([signal, X["d"] + 100])
    return X, targets, rng.random(n_rows) + 0.1


def models():
    """Yield each estimator's name, its parameters, and the name of its target."""
    searches = [{"splitter": name} for name in ("best", "hist", "random")]
    searches += [{"missing": name} for name in ("surrogate", "fractional")]
    problems = [*itertools.product(["gini", "entropy"], "25"), ("squared_error", "real")]
    for criterion, target in problems:
        kind = "Regressor" if target == "real" else "Classifier"
        for search in [*searches, {"max_leaf_nodes": 20}, {"categorical_split": "one_vs_rest"}]:
            yield f"DecisionTree{kind}", {"criterion": criterion, **search}, target
        for search in searches[:4]:
            forest = {"criterion": criterion, "n_estimators": 3, "max_features": 2}
            yield f"RandomForest{kind}", forest | search, target
    yield "RandomForestRegressor", {"n_estimators": 2}, "real"
    yield "DecisionTreeClassifier", {"pruning": "cost_complexity"}, "2"
    yield "DecisionTreeRegressor", {"pruning": "reduced_error"}, "real"
    yield "DecisionTreeClassifier", {"monotonic_cst": {"c": 1, "a": -1}}, "2"
    yield "DecisionTreeRegressor", {"monotonic_cst": {"c": 1, "a": -1}}, "real"
    yield "DecisionTreeClassifier", {}, "2, 5"
    yield "DecisionTreeRegressor", {}, "real, real"
    yield "ID3Regressor", {}, "real"
    for target in "25":
        yield "ID3Classifier", {}, target
        yield "ID3Classifier", {"missing": "learn"}, target
        yield "C45Classifier", {}, target
    yield "C45Classifier", {"categorical_split": "subset"}, "5"
    yield "DecisionTreeClassifier", {"cost_matrix": [[0, 1], [3, 0]]}, "2"
    yield "CHAIDClassifier", {"min_samples_split": 20, "min_samples_leaf": 5}, "5"
    yield "CHAIDRegressor", {"min_samples_split": 20, "min_samples_leaf": 5}, "real"
    for splitter in "best", "hist":
        boosting = {"splitter": splitter, "max_iter": 2, "early_stopping": True}
        for target in "25":
            yield "HistGradientBoostingClassifier", boosting, target
        for loss in "squared_error", "absolute_error":
            yield "HistGradientBoostingRegressor", boosting | {"loss": loss}, "real"


def hash_of(model):
    digest = hashlib.sha256()
    for tree in model._fitted_model().trees:
        for name in TREE_FIELDS:
            array = getattr(tree, name)
            # Field by field, since the padding of a record is arbitrary.
            for part in [array[field] for field in array.dtype.names or ()] or [array]:
                digest.update(part.astype(np.float64).tobytes())
    return digest.hexdigest()[:16]


def print_hashes(place):
    device = "cuda" if place in ("cuda", "emulator") else "cpu"
    for (n_rows, depth), has_text in itertools.product(SIZES[place], [False, True]):
        X, targets, weights = make_rows(n_rows, has_text)
        for (name, parameters, target), is_weighted in itertools.product(models(), [False, True]):
            is_refused = parameters.get("splitter", "best") != "best" or "pruning" in parameters
            if place == "dask" and is_refused:
                continue
            inputs = X, targets[target], weights if is_weighted else None
            model = getattr(histree, name)(max_depth=depth, random_state=0, device=device)
            model.set_params(**parameters).fit(*(spread(*inputs) if place == "dask" else inputs))
            case = f"{n_rows} text={has_text} weights={is_weighted} {name} {target} {parameters}"
            print(place, case, hash_of(model), flush=True)


def spread(X, y, weights):
    import dask.dataframe as dd

    frame = dd.from_pandas(X.assign(y=y, w=1.0 if weights is None else weights), npartitions=3)
    return frame[list(X)], frame["y"], None if weights is None else frame["w"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", choices=SIZES)
    warnings.simplefilter("ignore")
    for place in parser.parse_args().places:
        if place == "emulator":
            from emulated_cupy import EmulatedCupy

            sys.modules["cupy"] = EmulatedCupy(checks=False)
        if place == "dask":
            from clusters import local_client

            with local_client():
                print_hashes(place)
        else:
            print_hashes(place)


if __name__ == "__main__":
    main()
