"""Find each numeric feature's best cut by sorting a node's rows, for nodes of any size.

This serves the trees that histograms cannot: C4.5 must count every feature's cuts, surrogates need
every feature's best, and fractional rows make siblings overlap.
"""

import numpy as np

from histree_kernels.cpu.bits import xlogx
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria import agreement
from histree_kernels.cpu.criteria.interface import bound_blocks, cut_score, gain_of
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import midpoint, offer_best_cut, reset_candidate
from histree_kernels.cpu.search.blocks import (
    NOT_COUNTED,
    CutLimits,
    FullSortWorkspace,
    passes_limits,
)
from histree_kernels.cpu.search.sorted_rows import build_order, rank_by_bin
from histree_kernels.cpu.search.sweep import id_of
from histree_kernels.cpu.statistics.quantise import user_weight, weight_step
from histree_kernels.cpu.statistics.rows import add_row, clear, label_by_branch, quantise_row
from histree_kernels.records import (
    C45_SIDE_CAP,
    C45_TOLERANCE,
    HIST,
    LEARN,
    MOMENTS,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    BoolMatrix,
    CandidateMatrix,
    Int32s,
    Nodes,
    Record,
    ScanJobs,
    SplitParams,
)


@inline
def _least_side_weight(known_weight: int, node: Record, params: SplitParams) -> float:
    """Return the weight, in the user's units, that C4.5 asks of each side of a numeric cut."""
    share = params.side_share * user_weight(known_weight, node, params)
    if share < params.min_branch_weight + C45_TOLERANCE:
        return params.min_branch_weight
    return min(share, C45_SIDE_CAP)


@inline
def _skip_block(start: int, stop: int, workspace: FullSortWorkspace) -> None:
    """Move some rows to the left, by the weights and labels that `bound_blocks` left in order."""
    left = workspace.sweep.left
    weight = 0
    for i in range(start, stop):
        left[MOMENTS + workspace.labels[np.uintp(i)]] += workspace.weights[np.uintp(i)]
        weight += workspace.weights[np.uintp(i)]
    left[ROWS] += stop - start
    left[WEIGHT] += weight


@helper
def _cut_known_rows(
    n_known: int, node: Record, params: SplitParams, found: Record, workspace: FullSortWorkspace
) -> None:
    """Fill `found` with the first cut within the tolerance of the best, among the known rows."""
    left = workspace.sweep.left
    total = workspace.sweep.total
    least = _least_side_weight(total[WEIGHT], node, params)
    if total[ROWS] < 2 * least - C45_TOLERANCE or n_known < 2:
        return
    limits = CutLimits(
        gap=params.min_gap,
        rows=params.min_leaf_rows,
        step=weight_step(node),
        weight=params.min_leaf_weight,
        user_step=user_weight(1, node, params),
        user_weight=least - C45_TOLERANCE,
    )
    tolerance = params.score_tolerance * node.weight * node.weight_factor / node.weight_divisor
    stop = n_known - 1
    size, lower_bound, n_allowed = bound_blocks(stop, limits, params, workspace)
    incumbent = lower_bound - tolerance
    while stop > 0 and workspace.upper_bounds[(stop - 1) // size] < incumbent:
        stop = (stop - 1) // size * size

    row_stats = workspace.sweep.row_stats
    ids = workspace.sorting.ids
    leaders = workspace.leaders
    scores = workspace.sorting.sort.values  # of the leaders; the sort's scratch is free by now
    best = NO_SCORE
    n_leaders = n_scored = 0
    clear(left)
    for start in range(0, stop, size):
        if workspace.upper_bounds[start // size] < incumbent:
            _skip_block(start, start + size, workspace)
            continue
        for i in range(start, min(start + size, stop)):
            add_row(left, row_stats[ids[np.uintp(i)]], node, params)
            if not passes_limits(i, left[ROWS], left[WEIGHT], limits, workspace):
                continue
            n_scored += 1
            score = cut_score(left, total, node, params)
            if score > best:
                best = scores[n_leaders] = score
                leaders[n_leaders, 0] = i
                leaders[n_leaders, 1] = left[WEIGHT]
                n_leaders += 1
                if params.criterion.counts_branches:
                    found.low_branch = agreement.low_branch(left, total)
    found.n_cuts = n_scored if n_allowed == NOT_COUNTED else n_allowed
    if n_leaders == 0:
        return

    winner = n_leaders - 1
    while winner > 0 and scores[winner - 1] >= best - tolerance:
        winner -= 1
    i, weight = leaders[winner, 0], leaders[winner, 1]
    found.score = scores[winner]
    found.threshold = midpoint(workspace.sorting.values[i], workspace.sorting.values[i + 1])
    found.missing_branch = NO_BRANCH
    found.known_weight = total[WEIGHT]
    found.branch_terms = xlogx(float(weight)) + xlogx(float(total[WEIGHT] - weight))


@inline
def _leave_out(
    items: Array, node: Record, params: SplitParams, workspace: FullSortWorkspace
) -> None:
    """Make the sweep's total that of the node without some of its rows."""
    left = workspace.sweep.left
    total = workspace.sweep.total
    clear(left)
    for item in items:
        add_row(left, workspace.sweep.row_stats[id_of(item)], node, params)
    for k in range(len(total)):
        stay_scalar()
        total[k] = workspace.all_rows[k] - left[k]


@kernel
def find_by_sorting(
    jobs: ScanJobs,
    nodes: Nodes,
    is_drawn: BoolMatrix,
    data: Dataset,
    branches: Int32s,
    params: SplitParams,
    candidates: CandidateMatrix,
    workspace: FullSortWorkspace,
) -> None:
    """Run SCAN_JOBs, and fill `candidates`, which is (jobs, features of a job) and starts as zeros.

    With LEARN only a job's best is kept, and the second axis has one place. Only "hist" reads bins.
    """
    sweep = workspace.sweep
    for j in range(len(jobs)):
        job = jobs[j]
        node = nodes[job.node]
        rows = data.sample.rows[node.start : node.stop]
        order = workspace.order[: len(rows)]
        clear(workspace.all_rows)
        for i in range(len(rows)):
            quantise_row(sweep.row_stats[i], node, data.sample, node.start + i, params)
            if params.criterion.counts_branches:
                label_by_branch(sweep.row_stats[i], branches[node.start + i])
            add_row(workspace.all_rows, sweep.row_stats[i], node, params)
        _leave_out(order[:0], node, params, workspace)
        for found in candidates[j]:
            reset_candidate(found)

        for feature in range(job.first_feature, job.stop_feature):
            if not is_drawn[job.node, feature]:
                continue
            column = data.columns[feature]
            n_known = build_order(column, rows, workspace.ids, order, workspace.sorting)
            if params.missing == LEARN:
                found = candidates[j, 0]
                if params.splitter == HIST:
                    rank_by_bin(order, rows, data.bins.by_column[feature])
                offer_best_cut(order, feature, column, rows, sweep, node, params, found)
            else:
                found = candidates[j, feature - job.first_feature]
                _leave_out(order[n_known:], node, params, workspace)
                _cut_known_rows(n_known, node, params, found, workspace)
                found.feature = feature if found.n_cuts else NO_FEATURE
            found.node = job.node
            found.gain = gain_of(found.score, node, params)
