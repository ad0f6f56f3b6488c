"""Set each stage of a one-thread fit beside the time that its bytes take to stream from memory.

python -m asv_benchmarks.stage_times [WORKLOAD ...]

It also plans the fit for 64 threads, and gives the shares of its time that they could not shorten.
"""

import sys
from collections import Counter
from time import perf_counter
from unittest import mock

import numpy as np

import histree
from asv_benchmarks.benchmarks import flights, workloads
from asv_benchmarks.race import fashion
from histree.backends.cpu.backend import CACHED_NODE_ROWS
from histree.threads.workers import Workers

LOADERS = {
    "binary": workloads.binary,
    "regression": workloads.regression,
    "multiclass": workloads.multiclass,
    "noise": workloads.noise,
    "fashion": fashion.load,
    "flights": flights.load,
}
STAGES = {  # by the module that shares out the jobs
    "binning": "Bin",
    "histograms": "Count",
    "search": "Scan, refine",
    "second_count": "Scan, refine",
    "partition": "Partition",
    "statistics": "Node statistics",
    "subtrees": "Subtrees",
    "categories": "Categories",
    "source": "Read text",
}
DEPTH, CORES, ROUNDS = 8, 64, 5
ROW_BYTES = 4  # of a row's number


def bytes_per_second():
    words, times = np.ones(1 << 26, np.int64), []
    for _ in range(ROUNDS):
        start = perf_counter()
        words.max()
        times.append(perf_counter() - start)
    return words.nbytes / min(times)


def time_stages(model, X, y):
    """Return the seconds in all, by stage, and in the jobs that would outlast a fair share."""
    stages, longest = Counter(), []

    def timed(self, task, costs, make_space):
        start = perf_counter()
        task(slice(0, len(costs)), make_space())  # on this thread, however many the plan is for
        taken = perf_counter() - start
        stages[STAGES[task.__module__.rpartition(".")[2]]] += taken
        longest.append(taken * max(costs.max(initial=0) / max(costs.sum(), 1) - 1 / CORES, 0))

    with mock.patch.object(Workers, "run", timed):
        start = perf_counter()
        model.fit(X, y)
        return perf_counter() - start, stages, sum(longest)


def best_run(model, X, y):
    return min((time_stages(model, X, y) for _ in range(ROUNDS)), key=lambda run: run[0])


def least_bytes(tree, X, y):
    """Return the bytes that each stage must read to grow a tree from an array."""
    rows, is_split = tree.n_node_samples, tree.children_left >= 0
    is_large, target_bytes = rows > CACHED_NODE_ROWS, 8 if y.dtype.kind == "f" else 2
    parents = is_large & is_split
    left, right = tree.children_left[parents], tree.children_right[parents]
    is_searched = parents[left] | parents[right]
    counted = rows[0] + np.minimum(rows[left], rows[right])[is_searched].sum()
    row_bytes = X.shape[1] + ROW_BYTES + target_bytes
    return {
        "Bin": X.nbytes,
        "Count": counted * row_bytes,
        "Scan, refine": rows[parents].sum() * (ROW_BYTES + 1),
        "Partition": rows[parents].sum() * (ROW_BYTES + 1),
        "Node statistics": (rows[0] + rows[parents].sum()) * (ROW_BYTES + target_bytes),
        "Subtrees": rows[is_split & ~is_large].sum() * row_bytes,
    }


def main(names):
    speed, stage_names = bytes_per_second(), list(dict.fromkeys(STAGES.values()))
    print("| ms (limit) | All |", " | ".join(stage_names), "| Serial | Unshared jobs |")
    print("| --- |" + " ---: |" * (len(stage_names) + 3))
    for name in names:
        X, y, _, _ = LOADERS[name]()
        kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
        model = getattr(histree, f"DecisionTree{kind}")(max_depth=DEPTH, n_jobs=1, device="cpu")
        total, stages, _ = best_run(model, X, y)
        needs = least_bytes(model.tree_, X, y) if isinstance(X, np.ndarray) else {}
        cells = [
            f"{stages[stage] * 1e3:.0f}"
            + (f" ({needs[stage] / speed * 1e3:.1f})" if stage in needs else "")
            for stage in stage_names
        ]
        planned, shared, longest = best_run(model.set_params(n_jobs=CORES), X, y)
        shares = f"{1 - shared.total() / planned:.0%} | {longest / planned:.0%}"
        print(f"| {name} | {total * 1e3:.0f} | {' | '.join(cells)} | {shares} |", flush=True)
    print(f"\nOne thread reads {speed / 1e9:.0f} GB/s.")


if __name__ == "__main__":
    main(sys.argv[1:] or LOADERS)
