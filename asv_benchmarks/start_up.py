"""Time what importing histree and a first fit add to importing scikit-learn and Numba."""

import os
import subprocess
import sys
import tempfile
from time import perf_counter

BASELINE = "import numba, sklearn.tree"
FIRST_FIT = """
import numpy as np, histree
X = np.random.default_rng(0).random(({n_rows}, 10))
histree.DecisionTreeClassifier().fit(X, X[:, 0] + X[:, 1] > 1)
"""
REPEATS = 5


def seconds(code, cache):
    start = perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | cache)
    return perf_counter() - start


def main():
    print("| Rows | Cold cache | Warm cache |\n| ---: | ---: | ---: |")
    for n_rows in 150, 20_000:
        with tempfile.TemporaryDirectory() as folder:
            code, cache = FIRST_FIT.format(n_rows=n_rows), {"NUMBA_CACHE_DIR": folder}
            turns = [(seconds(code, cache), seconds(BASELINE, {})) for _ in range(1 + REPEATS)]
        (cold, *warm), baseline = (fit for fit, _ in turns), min(base for _, base in turns)
        print(f"| {n_rows:,} | {cold - baseline:.1f} s | {min(warm) - baseline:.2f} s |")
    print(f"\nThe baseline took {baseline:.2f} s.")


if __name__ == "__main__":
    main()
