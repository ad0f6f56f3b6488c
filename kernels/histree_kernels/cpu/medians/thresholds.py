"""Find the best threshold by absolute error, from each feature's sorted rows."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.jit import by_reference, helper, kernel
from histree_kernels.cpu.medians.sides import (
    Sides,
    best_median_cut,
    move_all_back,
    move_rows,
    rank_rows,
    score_moved,
    sides_workspace,
)
from histree_kernels.cpu.search.best_threshold import (
    midpoint,
    missing_branch_of,
    offer,
    reset_candidate,
    score_to_beat,
)
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.cpu.search.random_thresholds import threshold_between
from histree_kernels.cpu.search.sorted_rows import build_order, rank_by_bin
from histree_kernels.cpu.search.sweep import NO_CUT
from histree_kernels.records import (
    HIST,
    RANDOM,
    Array,
    BoolMatrix,
    Candidates,
    Int64s,
    Nodes,
    Record,
    ScanJobs,
    SplitParams,
    Uint32s,
)


@by_reference
class MedianWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    ids: Uint32s  # 0, 1, 2 and so on
    order: Int64s  # of the feature in hand
    sides: Sides


def median_workspace(n_rows: int, params: SplitParams) -> MedianWorkspace:
    """Allocate a MedianWorkspace."""
    ids = np.arange(n_rows, dtype=np.uint32)
    return MedianWorkspace(ids, np.empty(n_rows, np.int64), sides_workspace(n_rows, params))


@helper
def _offer_cuts(
    order: Array,
    values: Array,
    feature: int,
    direction: int,
    node: Record,
    params: SplitParams,
    split: Record,
    sides: Sides,
) -> None:
    """Offer a feature's best or random cut, with the missing rows on either side."""
    n_known = len(values)
    has_missing = n_known < len(order)
    to_beat = score_to_beat(split, feature)
    for side in range(1 + has_missing):
        if side:
            move_rows(order[n_known:], 1, sides)
        if params.splitter == RANDOM:
            threshold = threshold_between(values[0], values[-1], node, feature)
            n_left = 0
            while n_left < n_known and values[n_left] <= threshold:
                n_left += 1
            move_rows(order[:n_left], 1, sides)
            score = score_moved(direction, node, params, sides)
            offer(split, score, feature, threshold, missing_branch_of(side, has_missing))
        else:
            # With the missing on the right, one more cut parts them from all the known.
            run = order[: n_known + 1 - side]
            score, i = best_median_cut(run, 1, direction, node, params, to_beat, sides)
            if i != NO_CUT:
                threshold = midpoint(values[i], values[i + 1] if i + 1 < n_known else np.nan)
                offer(split, score, feature, threshold, missing_branch_of(side, has_missing))
        move_all_back(order, sides)


@kernel
def cut_by_medians(
    jobs: ScanJobs,
    nodes: Nodes,
    is_drawn: BoolMatrix,
    data: Dataset,
    params: SplitParams,
    splits: Candidates,
    workspace: MedianWorkspace,
) -> None:
    """Run SCAN_JOBs, and write each one's best CANDIDATE. Only "hist" reads the bins."""
    sides = workspace.sides
    for j in range(len(jobs)):
        job, split = jobs[j], splits[j]
        node = nodes[job.node]
        rows = data.sample.rows[node.start : node.stop]
        order = workspace.order[: len(rows)]
        rank_rows(node, workspace.ids[: len(rows)], data.sample, params, sides)
        reset_candidate(split)
        for feature in range(job.first_feature, job.stop_feature):
            if not is_drawn[job.node, feature]:
                continue
            n_known = build_order(data.columns[feature], rows, workspace.ids, order, sides.sorting)
            if params.splitter == HIST:
                rank_by_bin(order, rows, data.bins.by_column[feature])
            if n_known:
                values = sides.sorting.values[:n_known]
                direction = direction_of(data.directions, feature)
                _offer_cuts(order, values, feature, direction, node, params, split, sides)
        split.node = job.node
        split.gain = gain_of(split.score, node, params)
