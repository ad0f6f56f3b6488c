"""Time trees and boosting on a GPU, beside the CPU path and XGBoost's GPU hist."""

import argparse
from importlib.util import find_spec
from time import perf_counter

import numpy as np

from asv_benchmarks.benchmarks import workloads
from asv_benchmarks.benchmarks.models import BOOSTED_SHAPES, booster_for, tree_for
from histree.data.arrays import to_device

REPEATS = 5
# The targets on an H100, at the default size.
MOST_SECONDS = {"two classes": 0.060, "regression": 0.090}
LEAST_RATIO = 2.0


def xgboost_tree(X, y, depth):
    """Fit one unregularised round, which picks the splits that a tree would, among bin edges."""
    xgboost_fit(X, y, 1, {"eta": 1.0, "lambda": 0.0, "max_depth": depth})


def xgboost_fit(X, y, n_rounds, parameters):
    import xgboost

    model = xgboost.train(parameters | {"device": "cuda"}, xgboost.QuantileDMatrix(X, y), n_rounds)
    if '"device":"cuda' not in model.save_config():
        raise RuntimeError("XGBoost fell back to the CPU.")


def best_seconds(fit):
    times = []
    for _ in range(1 + REPEATS):
        start = perf_counter()
        fit()  # each learner waits for the GPU before it returns its model
        times.append(perf_counter() - start)
    return min(times[1:])


def race(case, X, y, options):
    """Print one case's times, and tell whether it meets the targets."""
    X_on_gpu, y_on_gpu = to_device(X), to_device(y)
    on_gpu, on_cpu = (
        tree_for(y, options.depth, threads=None, device=name) for name in ("cuda", "cpu")
    )
    fits = {
        "histree, data on the GPU": lambda: on_gpu.fit(X_on_gpu, y_on_gpu),
        "histree on the GPU, data on the host": lambda: on_gpu.fit(X, y),
        "histree on the CPU": lambda: on_cpu.fit(X, y),
    }
    if find_spec("xgboost"):
        fits["XGBoost, data on the GPU"] = lambda: xgboost_tree(X_on_gpu, y_on_gpu, options.depth)
    else:
        print("XGBoost is not installed, so the target against it is NOT checked.\n")
    print(f"| {case}, {len(X):,} x {X.shape[1]}, depth {options.depth} | ms |\n| --- | ---: |")
    seconds = {}
    for name, fit in fits.items():
        seconds[name] = best_seconds(fit)
        print(f"| {name} | {1000 * seconds[name]:.1f} |", flush=True)
    for name in "feature", "threshold", "value":
        np.testing.assert_array_equal(getattr(on_gpu.tree_, name), getattr(on_cpu.tree_, name))
    ours = seconds["histree, data on the GPU"]
    ratio = seconds.get("XGBoost, data on the GPU", np.nan) / ours
    most = MOST_SECONDS[case]
    print(f"\n{ratio:.2f}x XGBoost. Targets: {LEAST_RATIO:g}x, and {1000 * most:g} ms.\n")
    return not (ours > most or ratio < LEAST_RATIO)


def race_boosting(X, y):
    """Print the times of 100 rounds at depth 6, and tell whether they meet the target."""
    X_on_gpu, y_on_gpu = to_device(X), to_device(y)
    on_gpu, on_cpu = (
        booster_for(y, n_jobs=None, device=name, **BOOSTED_SHAPES["depth"])
        for name in ("cuda", "cpu")
    )
    ours, theirs = best_seconds(lambda: on_gpu.fit(X_on_gpu, y_on_gpu)), np.nan
    if find_spec("xgboost"):
        parameters = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 6}
        theirs = best_seconds(lambda: xgboost_fit(X_on_gpu, y_on_gpu, 100, parameters))
    np.testing.assert_array_equal(*(m.decision_function(X) for m in (on_gpu, on_cpu.fit(X, y))))
    print(f"Boosting: {ours:.2f} s, {theirs / ours:.2f}x XGBoost. Target: {LEAST_RATIO:g}x.")
    return not theirs / ours < LEAST_RATIO


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--features", type=int, default=100)
    parser.add_argument("--depth", type=int, default=12)
    options = parser.parse_args()
    X, targets, _, _ = workloads.regression(options.rows, options.features)
    cases = {"two classes": (targets > np.median(targets)).astype(np.int32), "regression": targets}
    met = [race(case, X, y, options) for case, y in cases.items()]
    met.append(race_boosting(X, cases["two classes"]))
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
