"""Find the best cut among sorted rows that have the feature, within C4.5's limits."""

import numpy as np

from histree_kernels.cpu.bits import xlogx
from histree_kernels.cpu.criteria import agreement
from histree_kernels.cpu.criteria.interface import bound_blocks, cut_score
from histree_kernels.cpu.histograms.cumulative import (
    SQUARES,
    CumulativeHistogram,
    load_edge,
    rows_in,
)
from histree_kernels.cpu.jit import helper, inline, subroutine
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import midpoint
from histree_kernels.cpu.search.blocks import (
    NOT_COUNTED,
    CutLimits,
    FullSortWorkspace,
    passes_limits,
)
from histree_kernels.cpu.statistics.quantise import user_weight, weight_step
from histree_kernels.cpu.statistics.rows import add_row, add_sums, clear
from histree_kernels.records import (
    C45_SIDE_CAP,
    C45_TOLERANCE,
    MOMENTS,
    NO_BRANCH,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Candidate,
    Int,
    Node,
    Record,
    SplitParams,
)


@inline
def least_side_weight(known_weight: int, node: Record, params: SplitParams) -> float:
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


@inline
def tolerance_of(node: Record, params: SplitParams) -> float:
    """Return how far below the best score a cut may lie, and still win for coming first."""
    return params.score_tolerance * node.weight * node.weight_factor / node.weight_divisor


@inline
def _limits(least: float, node: Record, params: SplitParams) -> CutLimits:
    return CutLimits(
        gap=params.min_gap,
        rows=params.min_leaf_rows,
        step=weight_step(node),
        weight=params.min_leaf_weight,
        user_step=user_weight(1, node, params),
        user_weight=least - C45_TOLERANCE,
    )


@inline
def _describe_cut(
    i: int, weight: Int, score: float, found: Record, workspace: FullSortWorkspace
) -> None:
    """Fill a CANDIDATE for the cut after sorted value i, which has some weight on its left."""
    known_weight = workspace.sweep.total[WEIGHT]
    found.score = score
    found.threshold = midpoint(workspace.sorting.values[i], workspace.sorting.values[i + 1])
    found.missing_branch = NO_BRANCH
    found.known_weight = known_weight
    found.branch_terms = xlogx(float(weight)) + xlogx(float(known_weight - weight))


@subroutine
def cut_known_rows(
    n_known: int,
    rival: float,
    node: Node,
    params: SplitParams,
    found: Candidate,
    workspace: FullSortWorkspace,
) -> float:
    """Return the best score among the sorted rows, or NO_SCORE if no cut is allowed.

    `found` gets the first cut within the tolerance of that score or of `rival`, if that is higher.
    """
    left = workspace.sweep.left
    total = workspace.sweep.total
    least = least_side_weight(total[WEIGHT], node, params)
    if total[ROWS] < 2 * least - C45_TOLERANCE or n_known < 2:
        return NO_SCORE
    limits = _limits(least, node, params)
    tolerance = tolerance_of(node, params)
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
    add_sums(left, workspace.base, 1)
    for start in range(0, stop, size):
        if workspace.upper_bounds[start // size] < incumbent:
            _skip_block(start, start + size, workspace)
            continue
        for i in range(start, min(start + size, stop)):
            add_row(left, row_stats, ids[np.uintp(i)], node, params)
            if not passes_limits(i, left[ROWS], left[WEIGHT], limits, workspace):
                continue
            score = cut_score(left, total, node, params)
            n_scored += score >= 0.0
            if score > best:
                best = scores[n_leaders] = score
                leaders[n_leaders, 0] = i
                leaders[n_leaders, 1] = left[WEIGHT]
                n_leaders += 1
                if params.criterion.counts_branches:
                    found.low_branch = agreement.low_branch(left, total)
    found.n_cuts = n_scored if n_allowed == NOT_COUNTED else n_allowed
    if n_leaders == 0:
        return NO_SCORE

    winner = n_leaders - 1
    while winner > 0 and scores[winner - 1] >= max(best, rival) - tolerance:
        winner -= 1
    _describe_cut(leaders[winner, 0], leaders[winner, 1], scores[winner], found, workspace)
    return best


@inline
def load_sums(code: Int, cumulative: CumulativeHistogram, params: SplitParams, sums: Array) -> None:
    """Fill a sums vector with the known rows of the bins before one."""
    load_edge(code, np.int64(0), params, cumulative, sums[: len(cumulative.total)])
    if params.criterion.sums_squares:
        sums[SQUARES] = cumulative.sums[SQUARES, code]


@helper
def cut_known_bins(
    edges: Array,
    cumulative: CumulativeHistogram,
    node: Record,
    params: SplitParams,
    found: Record,
    workspace: FullSortWorkspace,
) -> float:
    """Do as `cut_known_rows` for bins that each hold one value, their edge. No row is read."""
    left = workspace.sweep.left
    total = workspace.sweep.total
    load_sums(len(edges), cumulative, params, total)
    least = least_side_weight(total[WEIGHT], node, params)
    if total[ROWS] < 2 * least - C45_TOLERANCE:
        return NO_SCORE
    limits = _limits(least, node, params)
    codes = workspace.sorting.ids
    scores = workspace.upper_bounds
    n_values = 0
    for code in range(len(edges)):
        stay_scalar()
        codes[np.uintp(n_values)] = code
        workspace.sorting.values[np.uintp(n_values)] = edges[code]
        n_values += rows_in(code, cumulative) > 0
    best = NO_SCORE
    for i in range(n_values - 1):
        load_sums(np.int64(codes[i + 1]), cumulative, params, left)
        is_allowed = passes_limits(i, left[ROWS], left[WEIGHT], limits, workspace)
        scores[i] = cut_score(left, total, node, params) if is_allowed else NO_SCORE
        best = max(best, scores[i])
    if best < 0:
        return NO_SCORE
    i = 0
    while scores[i] < max(best - tolerance_of(node, params), 0.0):
        i += 1
    _describe_cut(i, cumulative.sums[WEIGHT, codes[i + 1]], scores[i], found, workspace)
    return best
