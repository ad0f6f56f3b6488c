"""Allocate the state in which a fit's trees grow."""

import numpy as np

from histree.backends.edges import lay_out_bins
from histree.boosting.features import Layout
from histree.boosting.plan import Plan
from histree.growing.task import Task
from histree_kernels.boosting import BOOST_NODE, N_CODES
from histree_kernels.cpu.boost.growth import (
    CUT,
    TREE_LIMITS,
    TREE_PROGRESS,
    Features,
    Growth,
    TreeParams,
)
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import BEST, UNLIMITED, Array

POOL_BYTES = 256 << 20  # of the histograms that are kept for subtraction
BATCH_BYTES = 32 << 20  # of those that are counted at once, from afar
MOST_BATCH_NODES = 64
CHARGE = 2.0  # times a subset's ln(ways to choose it); see docs/internals/boosting.md


def most_leaves(task: Task, n_training: int) -> int:
    """Return a bound on the leaves of any tree."""
    by_rows = max(n_training // task.params.min_leaf_rows, 1)
    return min(by_rows, 2 ** min(task.params.max_depth, 40), task.max_leaf_nodes or UNLIMITED)


def new_growth(
    task: Task, plan: Plan, layout: Layout, is_mixed: Array, n_training: int, is_distant: bool
) -> Growth:
    """Return a Growth for rows that are at hand, or else for batches of nodes."""
    features = _features(task, plan, layout, is_mixed)
    is_exact = task.params.splitter == BEST
    shape = 3 + is_exact, len(features.edges)
    slot_bytes = 8 * shape[0] * shape[1]
    n_leaves = most_leaves(task, n_training)
    batch_size = min(max(BATCH_BYTES // slot_bytes, 1), MOST_BATCH_NODES) if is_distant else 1
    n_steps = 2 * batch_size
    n_slots = n_steps + max(min(n_leaves * (1 + is_distant), POOL_BYTES // slot_bytes), 1)
    n_nodes = 2 * n_leaves * (1 + is_distant)  # a batch may divide as many nodes again in vain
    n_features, n_columns = len(layout.owners), task.table.n_features
    return Growth(
        features=features,
        params=TreeParams(
            max_splits=UNLIMITED if task.max_leaf_nodes is None else task.max_leaf_nodes - 1,
            max_depth=task.params.max_depth,
            min_leaf_rows=float(task.params.min_leaf_rows),
            feature_share=plan.feature_share,
            is_exact=is_exact,
            most_interacting=plan.constraints.most_interacting,
            interactions=plan.constraints.interactions,
        ),
        limits=padded_zeros(1, TREE_LIMITS),
        progress=padded_zeros(1, TREE_PROGRESS),
        nodes=np.zeros(n_nodes, BOOST_NODE),
        sides=np.zeros((n_nodes, N_CODES), np.uint8),
        ready=np.empty(n_leaves + 1, np.int64),
        pool=np.empty((n_slots, *shape)),
        free_slots=np.empty(n_slots, np.int64),
        has_missing=np.zeros(n_features, np.bool_),
        steps=padded_zeros((n_steps, 2), np.int64),
        is_allowed=padded_zeros((2 * n_steps, n_columns), np.bool_),
        incumbents=np.empty(2 * n_steps),
        cuts=np.zeros((2 * n_steps, n_features), CUT),
        subsets=np.empty((2 * n_steps, n_features, N_CODES // 8), np.uint8),
        deck=padded_zeros(n_columns, np.int64),
    )


def _features(task: Task, plan: Plan, layout: Layout, is_mixed: Array) -> Features:
    is_used, offsets = lay_out_bins(layout.edges.lower)
    edges = layout.edges.lower[is_used]
    following = np.append(edges[1:], np.nan)
    with np.errstate(over="ignore", under="ignore"):
        thresholds = np.where(np.isnan(following), np.inf, np.nextafter(following, -np.inf) + 0.0)
    return Features(
        offsets=offsets,
        edges=edges,
        is_mixed=is_mixed,
        thresholds=thresholds,
        is_categorical=layout.edges.is_categorical,
        charges=np.full(len(layout.owners), CHARGE * task.params.charges_subsets),
        owners=layout.owners,
        directions=plan.constraints.directions[layout.owners],
    )
