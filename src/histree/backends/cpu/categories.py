"""Search categorical features, or only sum the rows by them."""

import numpy as np

from histree.backends.categories import splitting_costs, workspace_for
from histree.threads.workers import Workers
from histree_kernels.cpu.categories.search import CategorySums, search_categories, sum_by_category
from histree_kernels.cpu.categories.workspace import CategoryWorkspace
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.histograms.counters import counters_of
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    Array,
    Sample,
    SplitParams,
    n_channels,
    n_rows_of,
)

_VALUE_COST = 3.0  # nanoseconds
NO_HISTOGRAMS = np.empty(0, np.int64), np.empty((0, 0, 1), np.int64)


def best_category_splits(
    jobs: Array,
    nodes: Array,
    histograms: tuple[Array, Array],
    data: Dataset,
    params: SplitParams,
    workers: Workers,
) -> tuple[Array, Array]:
    """Return a CANDIDATE for each CATEGORY_JOB, and their CATEGORY_BRANCHes.

    `histograms` is the nodes' slots and the pool, or NO_HISTOGRAMS.
    """
    slots, pool = histograms
    found = np.zeros(len(jobs), CANDIDATE)
    listed = np.empty(n_rows_of(jobs).sum(), CATEGORY_BRANCH)
    if len(jobs):
        is_summed = ~data.is_discrete[jobs["feature"]] | (len(slots) == 0)
        shared = nodes, slots, counters_of(pool), data, params
        workers.run(
            lambda part, workspace: search_categories(
                jobs[part], *shared, found[part], listed, workspace
            ),
            splitting_costs(jobs, params)
            + _VALUE_COST * n_rows_of(nodes)[jobs["node"]] * is_summed,
            lambda: _workspace(jobs, params),
        )
    return found, listed


def sum_categories(
    jobs: Array, nodes: Array, columns: Array, sample: Sample, params: SplitParams, workers: Workers
) -> CategorySums:
    """Fill the table of some CATEGORY_JOBs."""
    size = jobs["stop"][-1]
    table = CategorySums(np.zeros(size, np.int32), np.zeros((size, n_channels(params)), np.int64))
    workers.run(
        lambda part, workspace: sum_by_category(
            jobs[part], nodes, columns, sample, params, table, workspace
        ),
        _VALUE_COST * n_rows_of(nodes)[jobs["node"]],
        lambda: _workspace(jobs, params),
    )
    return table


def _workspace(jobs: Array, params: SplitParams) -> CategoryWorkspace:
    n_categories = max(int(jobs["n_categories"].max()), 1)
    return workspace_for(int(n_rows_of(jobs).max()), n_categories, params)
