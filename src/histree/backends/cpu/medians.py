"""Search nodes by absolute error."""

import numpy as np

from histree.backends.tiling import scan_jobs
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.medians.categories import median_category_workspace, split_by_medians
from histree_kernels.cpu.medians.thresholds import cut_by_medians, median_workspace
from histree_kernels.records import CANDIDATE, CATEGORY_BRANCH, Array, SplitParams, n_rows_of

_JOB_CELLS = 1 << 20  # each job ranks its node's rows, which costs about as much as a feature
_VALUE_COST = 100.0  # nanoseconds


def best_median_cuts(
    nodes: Array, is_drawn: Array, data: Dataset, params: SplitParams, workers: Workers
) -> Array:
    """Return CANDIDATEs that include each node's best threshold."""
    most_rows = int(n_rows_of(nodes).max())
    share = -(-is_drawn.shape[1] * len(nodes) // workers.n_threads)
    width = max(min(_JOB_CELLS // most_rows, share), 1)
    jobs, costs = scan_jobs(nodes, is_drawn, width, _VALUE_COST * params.n_outputs)
    splits = np.zeros(len(jobs), CANDIDATE)
    shared = nodes, is_drawn, data, params
    workers.run(
        lambda part, workspace: cut_by_medians(jobs[part], *shared, splits[part], workspace),
        costs,
        lambda: median_workspace(most_rows, params),
    )
    return splits


def best_median_subsets(
    jobs: Array, nodes: Array, data: Dataset, params: SplitParams, workers: Workers
) -> tuple[Array, Array]:
    """Return a CANDIDATE for each CATEGORY_JOB, and their CATEGORY_BRANCHes."""
    found = np.zeros(len(jobs), CANDIDATE)
    listed = np.empty(n_rows_of(jobs).sum(), CATEGORY_BRANCH)
    n_rows = n_rows_of(nodes)[jobs["node"]]
    if len(jobs):
        workers.run(
            lambda part, workspace: split_by_medians(
                jobs[part], nodes, data, params, found[part], listed, workspace
            ),
            _VALUE_COST * params.n_outputs * n_rows,
            lambda: median_category_workspace(int(n_rows.max()), params),
        )
    return found, listed
