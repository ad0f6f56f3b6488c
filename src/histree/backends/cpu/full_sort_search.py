"""Search nodes without histograms, by sorting each numeric feature."""

import numpy as np

from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.search.blocks import full_sort_workspace
from histree_kernels.cpu.search.full_sort_search import find_by_sorting
from histree_kernels.records import CANDIDATE, LEARN, SCAN_JOB, Array, SplitParams, n_rows_of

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
    firsts = np.arange(0, n_features, width)
    grid = np.zeros((len(nodes), len(firsts)), SCAN_JOB)
    grid["node"] = np.arange(len(nodes))[:, None]
    grid["first_feature"] = firsts
    grid["stop_feature"] = np.minimum(firsts + width, n_features)
    n_drawn = np.add.reduceat(is_drawn, firsts, axis=1, dtype=np.int64)
    jobs = grid[n_drawn > 0]
    costs = (_SORT_COST * n_drawn * (n_rows[:, None] + 4))[n_drawn > 0]
    found = np.zeros((len(jobs), 1 if params.missing == LEARN else width), CANDIDATE)
    workers.run(
        lambda part, workspace: find_by_sorting(
            jobs[part], nodes, is_drawn, data, params, found[part], workspace
        ),
        costs,
        lambda: full_sort_workspace(int(n_rows.max()), params),
    )
    return found.ravel()
