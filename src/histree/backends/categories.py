"""Search categorical features: a device sums the rows by level, and the host splits the levels."""

from collections.abc import Callable

import numpy as np

from histree.backends.cpu.workers import Workers
from histree_kernels.cpu.categories.splits import level_space, split_levels
from histree_kernels.cpu.categories.subsets import MAX_EXHAUSTIVE, MAX_ORDERS
from histree_kernels.records import CANDIDATE, LEVEL, TALLY_JOB, Array, Rules, n_channels, n_rows_of

Tally = Callable[[Array], tuple[Array, Array]]  # TALLY_JOBs to the tables of levels and sums

_TABLE_BYTES = 32 << 20
_JOB_COST, _SUM_COST = 100.0, 10.0  # nanoseconds


def find_level_splits(
    nodes: Array, is_drawn: Array, n_levels: Array, rules: Rules, tally: Tally, workers: Workers
) -> tuple[Array, Array]:
    """Return a CANDIDATE for each drawn pair of node and feature, and their LEVELs."""
    jobs = np.empty(np.count_nonzero(is_drawn), TALLY_JOB)
    jobs["node"], jobs["feature"] = np.nonzero(is_drawn)
    jobs["n_levels"] = n_levels[jobs["feature"]]
    sizes = np.minimum(n_rows_of(nodes)[jobs["node"]], jobs["n_levels"] + 1)
    starts = np.cumsum(sizes) - sizes
    candidates, listed = np.zeros(len(jobs), CANDIDATE), np.empty(sizes.sum(), LEVEL)
    firsts = np.flatnonzero(np.diff(starts * 8 * n_channels(rules) // _TABLE_BYTES, prepend=-1))
    for part in map(slice, firsts, [*firsts[1:], len(jobs)]):
        group, found, offset = jobs[part], candidates[part], starts[part.start]
        group["start"], group["stop"] = starts[part] - offset, starts[part] - offset + sizes[part]
        _split(group, nodes, tally(group), rules, found, listed[offset:], workers)
        found["first_level"] += offset
        found["stop_level"] += offset
    return candidates, listed


def _split(
    jobs: Array,
    nodes: Array,
    tables: tuple[Array, Array],
    rules: Rules,
    found: Array,
    listed: Array,
    workers: Workers,
) -> None:
    sizes = n_scored = n_rows_of(jobs)
    if rules.n_classes > 2:
        n_scored = np.where(sizes > MAX_EXHAUSTIVE, sizes * MAX_ORDERS, 1 << np.minimum(sizes, 11))
    workers.run(
        lambda part, space: split_levels(
            jobs[part], nodes, tables, rules, found[part], listed, space
        ),
        _JOB_COST + _SUM_COST * n_scored * n_channels(rules),
        lambda: level_space(int(sizes.max()), rules),
    )
