"""Time one tree on a GPU, from data already there, beside the CPU path and XGBoost's GPU hist."""

import argparse
from importlib.util import find_spec
from time import perf_counter

import numpy as np

from asv_benchmarks.benchmarks import workloads
from histree import DecisionTreeClassifier
from histree.data.arrays import to_device

REPEATS = 5
MOST_SECONDS, LEAST_RATIO = 0.150, 2.0  # the targets on an H100, at the default size


def xgboost_tree(X, y, depth):
    """Fit one unregularised round, which picks the splits that Gini would, among bin edges."""
    import xgboost

    parameters = {"device": "cuda", "eta": 1.0, "lambda": 0.0, "max_depth": depth}
    model = xgboost.train(parameters, xgboost.QuantileDMatrix(X, y), 1)
    if '"device":"cuda' not in model.save_config():
        raise RuntimeError("XGBoost fell back to the CPU.")


def best_seconds(fit):
    times = []
    for _ in range(1 + REPEATS):
        start = perf_counter()
        fit()  # each learner waits for the GPU before it returns its model
        times.append(perf_counter() - start)
    return min(times[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--features", type=int, default=100)
    parser.add_argument("--depth", type=int, default=12)
    options = parser.parse_args()
    X, y, _, _ = workloads.graded(options.rows, options.features, 2)
    X_on_gpu, y_on_gpu = to_device(X), to_device(y)
    on_gpu, on_cpu = (
        DecisionTreeClassifier(max_depth=options.depth, device=name) for name in ("cuda", "cpu")
    )
    fits = {
        "histree, data on the GPU": lambda: on_gpu.fit(X_on_gpu, y_on_gpu),
        "histree on the GPU, data on the host": lambda: on_gpu.fit(X, y),
        "histree on the CPU": lambda: on_cpu.fit(X, y),
    }
    if find_spec("xgboost"):
        fits["XGBoost, data on the GPU"] = lambda: xgboost_tree(X_on_gpu, y_on_gpu, options.depth)
    else:
        print("XGBoost is not installed, so it is left out.\n")
    print(f"| {options.rows:,} x {options.features}, depth {options.depth} | ms |\n| --- | ---: |")
    seconds = {}
    for name, fit in fits.items():
        seconds[name] = best_seconds(fit)
        print(f"| {name} | {1000 * seconds[name]:.1f} |", flush=True)
    for name in "feature", "threshold", "value":
        np.testing.assert_array_equal(getattr(on_gpu.tree_, name), getattr(on_cpu.tree_, name))
    ours = seconds["histree, data on the GPU"]
    ratio = seconds.get("XGBoost, data on the GPU", np.nan) / ours
    print(f"\n{ratio:.2f}x XGBoost. Targets: {LEAST_RATIO:g}x, and {1000 * MOST_SECONDS:g} ms.")
    return int(ours > MOST_SECONDS or ratio < LEAST_RATIO)


if __name__ == "__main__":
    raise SystemExit(main())
