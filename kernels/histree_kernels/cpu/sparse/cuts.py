"""Offer the cuts of one sparse feature, without a visit to the rows that hold its zeros.

    items:   negative | (the zeros, which have none) | positive | missing

Every cut has one side that is made of items alone. The other is the rest of the node.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.criteria.interface import best_cut, cut_score
from histree_kernels.cpu.jit import by_reference, helper, inline, specialised
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.medians.sides import (
    Sides,
    best_median_cut,
    move_all_back,
    move_rows,
    rank_rows,
    score_moved,
    sides_workspace,
)
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import (
    midpoint,
    missing_branch_of,
    offer,
    score_to_beat,
)
from histree_kernels.cpu.search.random_thresholds import threshold_between
from histree_kernels.cpu.search.sweep import (
    MISSING_RANK,
    NO_CUT,
    Sweep,
    allows,
    id_of,
    rank_of,
    sweep_workspace,
)
from histree_kernels.cpu.statistics.rows import add_sums, add_up_rows, quantise_row
from histree_kernels.records import (
    NO_SCORE,
    RANDOM,
    Array,
    Int,
    Int64s,
    Record,
    Sample,
    SplitParams,
    n_channels,
)


@by_reference
class CutWorkspace(NamedTuple):
    """One thread's scratch arrays. A row's id is its number."""

    sweep: Sweep  # for a criterion of sums
    gaps: Int64s  # the sums of the missing rows
    sides: Sides  # for medians


def cut_workspace(n_rows: int, params: SplitParams) -> CutWorkspace:
    """Allocate a CutWorkspace."""
    n_ranked = n_rows if params.criterion.is_median else 0
    return CutWorkspace(
        sweep=sweep_workspace(n_rows - n_ranked, params),
        gaps=padded_zeros(n_channels(params), np.int64),
        sides=sides_workspace(n_ranked, params),
    )


class _Cut(NamedTuple):
    """A cut, told by the side that has no zeros."""

    items: Array  # all of the feature's
    known: Array  # the items of that side that have a value
    missing: Array  # and those that have none
    is_right: bool | np.bool_  # which side it is
    is_scored: bool | np.bool_  # or else only the cuts of the run are
    run: Array  # items that then pass to the left in turn, each with a cut behind it
    direction: int  # of the feature's monotonic constraint


@helper
def _prepare_sums(
    node: Record, sample: Sample, params: SplitParams, workspace: CutWorkspace
) -> None:
    sweep = workspace.sweep
    rows = sample.rows[node.start : node.stop]
    if node.id < 0 or node.is_rescaled:  # the others have their parent's integers
        for i in range(len(rows)):
            quantise_row(sweep.row_stats, rows[i], node, sample, node.start + i, params)
    add_up_rows(rows, sweep.row_stats, sweep.total, node, params)


@inline
def _prepare_medians(
    node: Record, sample: Sample, params: SplitParams, workspace: CutWorkspace
) -> None:
    rank_rows(node, sample.rows[node.start : node.stop], sample, params, workspace.sides)


@helper
def _score_by_sums(
    cut: _Cut, to_beat: float, node: Record, params: SplitParams, workspace: CutWorkspace
) -> tuple[float, float, int]:
    sweep = workspace.sweep
    left, total = sweep.left, sweep.total
    add_up_rows(cut.known, sweep.row_stats, left, node, params)
    if len(cut.missing):
        add_up_rows(cut.missing, sweep.row_stats, workspace.gaps, node, params)
        add_sums(left, workspace.gaps, 1)
    if cut.is_right:
        for k in range(len(left)):
            stay_scalar()
            left[k] = total[k] - left[k]
    first = NO_SCORE
    if cut.is_scored and allows(left, total, cut.direction, node, params):
        first = cut_score(left, total, node, params)
    if len(cut.run) < 2:
        return first, NO_SCORE, NO_CUT
    best, position = best_cut(cut.run, cut.direction, sweep, node, params, to_beat)
    return first, best, position


@helper
def _score_by_medians(
    cut: _Cut, to_beat: float, node: Record, params: SplitParams, workspace: CutWorkspace
) -> tuple[float, float, int]:
    sides = workspace.sides
    sign = -1 if cut.is_right else 1
    move_rows(cut.known, 1, sides)
    move_rows(cut.missing, 1, sides)
    first = score_moved(sign * cut.direction, node, params, sides) if cut.is_scored else NO_SCORE
    best, position = best_median_cut(cut.run, sign, cut.direction, node, params, to_beat, sides)
    move_all_back(cut.items, sides)
    return first, best, position


# Get ready to score the cuts of a node.
prepare_node = specialised(
    lambda criterion: _prepare_medians if criterion.is_median else _prepare_sums
)
# Return the score of a _Cut, and what `best_cut` does for its run.
_score = specialised(lambda criterion: _score_by_medians if criterion.is_median else _score_by_sums)


@inline
def _value(item: int, column: Record) -> float:
    return value_at(column, id_of(item))


@inline
def _count_up_to(threshold: float, known: Array, column: Record) -> int:
    low, high = 0, len(known)
    while low < high:
        middle = (low + high) >> 1
        if _value(known[middle], column) <= threshold:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _offer_random(
    items: Array,
    n_known: int,
    feature: Int,
    direction: int,
    column: Record,
    node: Record,
    params: SplitParams,
    split: Record,
    workspace: CutWorkspace,
) -> None:
    known, missing, none = items[:n_known], items[n_known:], items[:0]
    low, high = (0.0, 0.0) if len(items) < node.stop - node.start else (np.inf, -np.inf)
    if n_known:
        low, high = min(low, _value(known[0], column)), max(high, _value(known[-1], column))
    threshold = threshold_between(low, high, node, feature)
    n_left = _count_up_to(threshold, known, column)
    is_right = threshold >= 0.0
    own = known[n_left:] if is_right else known[:n_left]
    for side in range(1 + (len(missing) > 0)):
        gaps = missing if is_right != (side == 1) else none
        cut = _Cut(items, own, gaps, is_right, np.bool_(True), none, direction)
        score = _score(cut, NO_SCORE, node, params, workspace)[0]
        offer(split, score, feature, threshold, missing_branch_of(side, len(missing) > 0))


@helper
def offer_sparse_cuts(
    items: Array,
    negative_rank: int,
    feature: Int,
    direction: int,
    column: Record,
    node: Record,
    params: SplitParams,
    split: Record,
    workspace: CutWorkspace,
) -> None:
    """Offer a feature's best or random cut, with the missing rows on either side."""
    n_known = len(items)
    while n_known > 0 and rank_of(items[np.uintp(n_known - 1)]) == MISSING_RANK:
        n_known -= 1
    if params.splitter == RANDOM:
        _offer_random(items, n_known, feature, direction, column, node, params, split, workspace)
        return
    n_negative = 0
    while n_negative < n_known and rank_of(items[np.uintp(n_negative)]) <= negative_rank:
        n_negative += 1
    negative, positive = items[:n_negative], items[n_negative:n_known]
    missing, none = items[n_known:], items[:0]
    has_zeros = len(items) < node.stop - node.start
    to_beat = score_to_beat(split, feature)
    for side in range(1 + (len(missing) > 0)):
        branch = missing_branch_of(side, len(missing) > 0)
        if n_negative:
            gaps = missing if side else none
            cut = _Cut(items, none, gaps, np.bool_(False), np.bool_(False), negative, direction)
            _, score, i = _score(cut, to_beat, node, params, workspace)
            if i != NO_CUT:
                threshold = midpoint(_value(negative[i], column), _value(negative[i + 1], column))
                offer(split, score, feature, threshold, branch)
        if n_negative and has_zeros:
            gaps = missing if side else none
            cut = _Cut(items, negative, gaps, np.bool_(False), np.bool_(True), none, direction)
            score = _score(cut, to_beat, node, params, workspace)[0]
            if score > to_beat:
                offer(split, score, feature, midpoint(_value(negative[-1], column), 0.0), branch)
        # With the missing on the right, one more cut parts them from all the known.
        run = items[n_negative : n_known + 1 - side]
        if len(run) == 0:
            continue
        is_scored = has_zeros or n_negative > 0
        cut = _Cut(
            items, positive, none if side else missing, np.bool_(True), is_scored, run, direction
        )
        first, score, i = _score(cut, to_beat, node, params, workspace)
        if first > to_beat:
            low = 0.0 if has_zeros else _value(negative[-1], column)
            offer(split, first, feature, midpoint(low, _value(run[0], column)), branch)
        if i != NO_CUT:
            threshold = midpoint(_value(run[i], column), _value(run[i + 1], column))
            offer(split, score, feature, threshold, branch)
