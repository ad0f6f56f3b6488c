"""Search nodes without histograms: sort numeric features, and sum categorical ones by level."""

import numpy as np

from histree.backends.cpu.workers import Workers
from histree_kernels.cpu.categories.sums import tally_levels, tally_space
from histree_kernels.cpu.search.full_sort_search import cut_space, find_cuts
from histree_kernels.records import (
    CANDIDATE,
    CART,
    LEARN,
    SCAN_JOB,
    Array,
    Rules,
    Sample,
    n_channels,
    n_rows_of,
)

_JOB_CELLS = 1 << 19
_SORT_COST, _TALLY_COST = 30.0, 3.0  # nanoseconds a cell


def best_cuts(
    nodes: Array,
    is_drawn: Array,
    data: tuple[Array, Array, Sample, Array],
    rules: Rules,
    workers: Workers,
) -> Array:
    """Return CANDIDATEs. `data` is the columns, the codes, the Sample and the branches."""
    n_rows, n_features = n_rows_of(nodes), is_drawn.shape[1]
    width = min(max(_JOB_CELLS // int(n_rows.max()), 1), n_features)
    if rules.missing == LEARN and rules.algorithm != CART:
        width = 1  # a job keeps only its best, but a tolerance needs every feature's
    firsts = np.arange(0, n_features, width)
    grid = np.zeros((len(nodes), len(firsts)), SCAN_JOB)
    grid["node"], grid["first_feature"] = np.arange(len(nodes))[:, None], firsts
    grid["stop_feature"] = np.minimum(firsts + width, n_features)
    n_drawn = np.add.reduceat(is_drawn, firsts, axis=1, dtype=np.int64)
    jobs, costs = grid[n_drawn > 0], (_SORT_COST * n_drawn * (n_rows[:, None] + 4))[n_drawn > 0]
    found = np.zeros((len(jobs), 1 if rules.missing == LEARN else width), CANDIDATE)
    workers.run(
        lambda part, space: find_cuts(
            jobs[part], nodes, is_drawn, *data, rules, found[part], space
        ),
        costs,
        lambda: cut_space(int(n_rows.max()), rules),
    )
    return found.ravel()


def tally(
    jobs: Array, nodes: Array, data: tuple[Array, Sample, Array], rules: Rules, workers: Workers
) -> tuple[Array, Array]:
    """Run TALLY_JOBs. `data` is the columns, the Sample and the branches."""
    size = jobs["stop"][-1]
    tables = np.zeros(size, np.int32), np.zeros((size, n_channels(rules)), np.int64)
    workers.run(
        lambda part, space: tally_levels(jobs[part], nodes, *data, rules, tables, space),
        _TALLY_COST * n_rows_of(nodes)[jobs["node"]],
        tally_space,
    )
    return tables
