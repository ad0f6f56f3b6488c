"""Keep the best threshold that a node has been offered, by the tie rule."""

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.criteria.interface import best_cut
from histree_kernels.cpu.jit import inline
from histree_kernels.cpu.search.sweep import EPSILON, MISSING_RANK, NO_CUT, Sweep, id_of, rank_of
from histree_kernels.cpu.statistics.rows import add_row, clear
from histree_kernels.records import (
    BY_THRESHOLD,
    LIGHTEST,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    RIGHT,
    Array,
    Int,
    Record,
    SplitParams,
)


@inline
def reset_candidate(split: Record) -> None:
    """Make a CANDIDATE one that any offer beats."""
    split.feature = NO_FEATURE
    split.score = NO_SCORE
    split.kind = BY_THRESHOLD


@inline
def offer(split: Record, score: float, feature: int, threshold: float, missing_branch: int) -> None:
    """Replace the best split so far, by the tie rule of growing/selection.py, if this one wins.

    A feature must offer missing-right before missing-left.
    """
    is_lower = feature < split.feature or (feature == split.feature and threshold < split.threshold)
    if score > split.score or (score == split.score and is_lower):
        split.score = score
        split.feature = feature
        split.threshold = threshold
        split.missing_branch = missing_branch


@inline
def score_to_beat(split: Record, feature: Int) -> float:
    """Return the score that another feature's cuts must exceed, if they are to be offered."""
    if feature < split.feature:  # it wins a tie
        return split.score - (split.score * EPSILON + LIGHTEST)
    return split.score


@inline
def missing_branch_of(side: Int, has_missing: bool | np.bool_) -> int:
    """Name the branch of the missing rows, which a search puts on the left if `side` is 1."""
    return RIGHT - side if has_missing else NO_BRANCH


@inline
def midpoint(low: float, high: float) -> float:
    """Return the threshold between neighbouring values, with low <= threshold < high.

    If `high` is NaN the cut parts the known values from the missing, and that is infinity.
    """
    if np.isnan(high):
        return np.inf
    middle = low / 2 + high / 2
    return (middle if low <= middle < high else low) + 0.0


@inline
def offer_best_cut(
    order: Array,
    feature: int,
    direction: int,
    column: Record,
    row_of: Array,
    sweep: Sweep,
    node: Record,
    params: SplitParams,
    split: Record,
) -> None:
    """Offer a feature's best cut, with the missing rows on either side."""
    n_known = len(order)
    to_beat = score_to_beat(split, feature)
    while n_known > 0 and rank_of(order[np.uintp(n_known - 1)]) == MISSING_RANK:
        n_known -= 1
    has_missing = n_known < len(order)
    for side in range(1 + has_missing):
        clear(sweep.left)
        if side:
            for item in order[n_known:]:
                add_row(sweep.left, sweep.row_stats, id_of(item), node, params)
        # With the missing on the right, one more cut parts them from all the known.
        score, i = best_cut(order[: n_known + 1 - side], direction, sweep, node, params, to_beat)
        if i != NO_CUT:
            low = value_at(column, row_of[id_of(order[i])])
            high = value_at(column, row_of[id_of(order[i + 1])])
            missing = missing_branch_of(side, has_missing)
            offer(split, score, feature, midpoint(low, high), missing)
