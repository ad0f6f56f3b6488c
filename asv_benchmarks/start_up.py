"""Time what importing histree and some first fits add to importing scikit-learn and Numba.

Run it where histree is installed from source, or from a release wheel. Each job starts a process.
"""

import os
import subprocess
import sys
import tempfile
from time import perf_counter

DATA = """
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 10))
y = X[:, 0] + rng.normal(size=len(X)) > 0
frame = pd.DataFrame(X).assign(town=rng.choice(list("abcde"), len(X))).rename(columns=str)
"""
BASELINE = "import numba, sklearn.tree"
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
}
# With --every-estimator. The table and the forests are small, so that the fit itself is short.
ESTIMATORS = (
    *("DecisionTreeClassifier()", "DecisionTreeRegressor()", "ID3Classifier()", "ID3Regressor()"),
    *("C45Classifier()", "RandomForestClassifier(2)", "RandomForestRegressor(2)"),
)
REPEATS = 3


def seconds(code, cache):
    start = perf_counter()
    variables = os.environ | {"NUMBA_CACHE_DIR": cache, "HISTREE_QUIET": "1"}
    subprocess.run([sys.executable, "-c", DATA + code], check=True, env=variables)
    return perf_counter() - start


def main():
    jobs = JOBS
    if "--every-estimator" in sys.argv:
        jobs = {name: f"histree.{name}.fit(frame[:2000], y[:2000])" for name in ESTIMATORS}
    print("| Job | Empty cache | Filled cache |\n| --- | ---: | ---: |")
    for name, job in jobs.items():
        with tempfile.TemporaryDirectory() as cache:
            code = f"import histree\n{job}"
            turns = [(seconds(code, cache), seconds(BASELINE, cache)) for _ in range(1 + REPEATS)]
        cold, *warm = (fit for fit, _ in turns)
        baseline = min(base for _, base in turns)
        print(f"| {name} | {cold - baseline:.2f} s | {min(warm) - baseline:.2f} s |", flush=True)
    print(f"\nThe baseline took {baseline:.2f} s.")


if __name__ == "__main__":
    main()
