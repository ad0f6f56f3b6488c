"""Search large nodes by one random threshold for each feature."""

import numpy as np

from histree.backends.tiling import scan_jobs
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.search.random_thresholds import large_cut_workspace, score_random_cuts
from histree_kernels.records import CANDIDATE, Array, SplitParams, n_rows_of

_JOB_CELLS = 1 << 23
_VALUE_COST = 5.0  # nanoseconds


def best_random_cuts(
    nodes: Array, is_drawn: Array, data: Dataset, params: SplitParams, workers: Workers
) -> Array:
    """Return CANDIDATEs that include each node's best."""
    most_rows = int(n_rows_of(nodes).max())
    n_drawn = min(params.max_features, is_drawn.shape[1])
    # Each job reads its node's rows, so there are no more than the threads and Ctrl-C need.
    n_jobs = max(-(-workers.n_threads // len(nodes)), most_rows * n_drawn // _JOB_CELLS)
    jobs, costs = scan_jobs(nodes, is_drawn, -(-is_drawn.shape[1] // n_jobs), _VALUE_COST)
    splits = np.zeros(len(jobs), CANDIDATE)
    shared = nodes, is_drawn, data, params
    workers.run(
        lambda part, workspace: score_random_cuts(jobs[part], *shared, splits[part], workspace),
        costs,
        lambda: large_cut_workspace(params),
    )
    return splits
