"""Time what importing histree and some first fits add to importing scikit-learn and Numba.

Run it where histree is installed from source, or from a release wheel. Each job starts a process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from statistics import median

PROGRAM = """
from time import perf_counter
import numba, numpy as np, pandas as pd, sklearn.tree
rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 10))
y = X[:, 0] + rng.normal(size=len(X)) > 0
frame = pd.DataFrame(X).assign(town=rng.choice(list("abcde"), len(X))).rename(columns=str)
start = perf_counter()
import histree
{job}
print(perf_counter() - start)
"""
TREE = "histree.DecisionTreeClassifier()"
JOBS = {
    "CART, 150 rows": f"{TREE}.fit(X[:150], y[:150])",
    "CART, 20,000 rows": f"{TREE}.fit(X, y)",
    "That, then weights, other types, a text column and a forest": f"""
{TREE}.fit(X, y)
{TREE}.fit(X, y, rng.random(len(X)))
{TREE}.fit(np.asfortranarray(X, np.float32), y)
{TREE}.fit((9 * X).astype(int), X[:, 1].astype(int))
{TREE}.fit(frame, y)
histree.RandomForestClassifier(10).fit(X, y)
""",
    "Ten rounds of boosting": "histree.HistGradientBoostingClassifier(max_iter=10).fit(X, y)",
}
# With --every-estimator. The table and the forests are small, so that the fit itself is short.
ESTIMATORS = (
    *("DecisionTreeClassifier()", "DecisionTreeRegressor()", "ID3Classifier()", "ID3Regressor()"),
    *("C45Classifier()", "RandomForestClassifier(2)", "RandomForestRegressor(2)"),
    *("HistGradientBoostingClassifier(max_iter=2)", "HistGradientBoostingRegressor(max_iter=2)"),
    "AdaBoostClassifier(n_estimators=2)",
)


def seconds(job, cache):
    variables = os.environ | {"NUMBA_CACHE_DIR": cache, "HISTREE_QUIET": "1"}
    command = [sys.executable, "-c", PROGRAM.format(job=job)]
    return float(subprocess.check_output(command, env=variables))


def summary(times):
    return f"{median(times):.2f} s (at most {max(times):.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every-estimator", action="store_true")
    parser.add_argument("--repeats", type=int, default=3, help="the runs that a median is taken of")
    options = parser.parse_args()
    jobs = JOBS
    if options.every_estimator:
        jobs = {name: f"histree.{name}.fit(frame[:2000], y[:2000])" for name in ESTIMATORS}
    print("| Job | Empty cache | Filled cache |\n| --- | ---: | ---: |")
    for name, job in jobs.items():
        cold, warm = [], []
        for _ in range(options.repeats):
            with tempfile.TemporaryDirectory() as cache:
                cold.append(seconds(job, cache))
                warm.append(seconds(job, cache))
        print(f"| {name} | {summary(cold)} | {summary(warm)} |", flush=True)


if __name__ == "__main__":
    main()
