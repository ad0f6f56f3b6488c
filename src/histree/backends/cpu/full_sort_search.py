"""Search nodes without histograms, by sorting each numeric feature."""

import numpy as np

from histree.backends.tiling import scan_jobs
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.search.blocks import full_sort_workspace
from histree_kernels.cpu.search.full_sort_search import find_by_sorting
from histree_kernels.records import CANDIDATE, LEARN, Array, SplitParams, n_rows_of

_JOB_CELLS = 1 << 19
_SORT_COST = 30.0  # nanoseconds a value


def best_cuts(
    nodes: Array,
    is_drawn: Array,
    data: Dataset,
    params: SplitParams,
    workers: Workers,
) -> Array:
    """Return CANDIDATEs."""
    n_rows = n_rows_of(nodes) * is_drawn.any(axis=1)
    n_features = is_drawn.shape[1]
    width = min(max(_JOB_CELLS // int(n_rows.max()), 1), n_features)
    if params.missing == LEARN and params.scores_every_feature:
        width = 1  # a job keeps only its best, but a tolerance needs every feature's
    jobs, costs = scan_jobs(nodes, is_drawn, width, _SORT_COST)
    found = np.zeros((len(jobs), 1 if params.missing == LEARN else width), CANDIDATE)
    workers.run(
        lambda part, workspace: find_by_sorting(
            jobs[part], nodes, is_drawn, data, params, found[part], workspace
        ),
        costs,
        lambda: full_sort_workspace(int(n_rows.max()), params),
    )
    return found.ravel()
