"""The Poisson deviance. A target is a rate and a weight its exposure, so a moment counts *events*.

Scores are in bits, as the kernels' logarithm is.
"""

import numpy as np

from histree_kernels.cpu.bits import log2, to_double
from histree_kernels.cpu.criteria.squared_error import imbalance
from histree_kernels.cpu.histograms.cumulative import SQUARES
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import FORBIDDEN, PADDING, BoundWorkspace
from histree_kernels.cpu.search.monotonic import obeys
from histree_kernels.cpu.search.sweep import NO_CUT, Sweep, id_of, may_cut
from histree_kernels.cpu.statistics.quantise import target_step
from histree_kernels.exponential import LOG2_E
from histree_kernels.logarithm import LN_2
from histree_kernels.records import MOMENTS, NO_SCORE, WEIGHT, Array, Record, SplitParams

_FIRST_EVENTS = 0.74  # above 2 / e, the most that sqrt(x) |ln x| reaches from 0 to 1


@inline
def _log_ratio(events: float, weight: float, all_events: float, all_weight: float) -> float:
    """Return log2 of a side's rate over the node's. It is finite for a side with no events."""
    return log2(events * all_weight / (all_events * weight))


@helper
def cut_score(left: Array, total: Array, node: Record, params: SplitParams) -> float:
    """Score a cut. With `needs_events`, one that leaves a side none is forbidden."""
    weight = float(total[WEIGHT])
    left_weight, right_weight = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
    score = 0.0
    for k in range(MOMENTS, len(total)):
        if params.needs_events and (left[k] == 0 or left[k] == total[k]):
            return NO_SCORE
        if total[k] == 0:
            continue
        events, on_left, on_right = float(total[k]), float(left[k]), float(total[k] - left[k])
        of_left = on_left * _log_ratio(on_left, left_weight, events, weight)
        score += of_left + on_right * _log_ratio(on_right, right_weight, events, weight)
    return max(score, 0.0)


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """Convert to half the deviance, in the user's targets."""
    return drop * target_step(node) * LN_2


@helper
def purity(sums: Array, node: Record, params: SplitParams) -> float:
    """Leave out the terms of the single rows, which no grouping changes."""
    terms = 0.0
    for k in range(MOMENTS, len(sums)):
        stay_scalar()
        terms += float(sums[k]) * log2(float(sums[k]) / float(sums[WEIGHT]))
    return terms


@inline
def most_gain(total: Array, node: Record, params: SplitParams) -> float:
    """Return Pearson's measure, which noise gains. Where events are rare the impurity is less."""
    return node.dispersion / 2


@helper
def best_cut(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Screen each cut by Pearson's chi-square, which bounds its score and takes no logarithm."""
    total = sweep.total
    weight = sweep.left[WEIGHT]
    events = sweep.left[MOMENTS]
    all_weight = total[WEIGHT]
    all_events = total[MOMENTS]
    position = NO_CUT
    padding = PADDING * all_events
    screen = (best - padding) * LN_2 * all_events if all_events else -1.0
    for i in range(len(order) - 1):
        stats = sweep.row_stats[id_of(order[i])]
        weight += stats.weight
        events += stats.moment
        left_weight, right_weight = float(weight), float(all_weight - weight)
        gap = imbalance(events, all_events, left_weight, right_weight)
        if (
            gap * gap > screen * (left_weight * right_weight)
            and may_cut(order, i, weight, sweep, node, params)
            and obeys(direction, weight, events, total, node, params)
        ):
            sweep.left[WEIGHT] = weight
            sweep.left[MOMENTS] = events
            score = cut_score(sweep.left, total, node, params)
            if score > best:
                best = score
                position = i
                screen = (best - padding) * LN_2 * all_events
    return best, position


@inline
def _slack(
    before: float,
    own: float,
    after: float,
    spread: float,
    left_logs: tuple[float, float],
    right_logs: tuple[float, float],
) -> float:
    """Return how far a cut inside a bin can score above the better of its edges.

    The bin has `own` events, between those `before` and `after` it. The logs are those of the
    sides' rates, at its two edges. docs/internals/exact-search.md has the proof.
    """
    left_start = left_logs[0] if before > 0 else left_logs[1]
    right_end = right_logs[1] if after > 0 else right_logs[0]
    slope = max(
        max(left_start, left_logs[1]) - min(right_logs[0], right_end),
        max(right_logs[0], right_end) - min(left_start, left_logs[1]),
    )
    root = np.sqrt(spread)
    curve = min(spread / max(4 * before + own, 1.0), own * own / max(before, 1e-30))
    curve += min(spread / max(4 * after + own, 1.0), own * own / max(after, 1e-30))
    return slope * min(root / 2, own) + LOG2_E * curve


@helper
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """Bound a bin's cuts by the scores at its edges, and by how unevenly its events can lie."""
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    left_logs, right_logs = workspace.scratch[0], workspace.scratch[1]
    spreads = highs  # until the end
    weights, squares = sums[WEIGHT], sums[SQUARES]
    weight = float(total[WEIGHT])
    unit = (1 + PADDING) / node.square_factor
    lows[n_edges] = 0.0
    for j in range(n_edges):
        lows[j] = insides[j] = 0.0
        square = to_double(squares[j + 1] - squares[j]) * unit
        spreads[j] = square * to_double(weights[j + 1] - weights[j])
    for k in range(MOMENTS, len(total)):
        moments = sums[k]
        for j in range(n_edges):
            own = to_double(moments[j + 1] - moments[j])
            spreads[j] = max(spreads[j] - own * own, 0.0)

    padding = 0.0
    for k in range(MOMENTS, len(total)):
        if total[k] == 0:
            continue
        moments = sums[k]
        events = float(total[k])
        extra = side * missing[k]
        other = total[k] - extra
        padding += PADDING * events
        for j in range(n_edges + 1):
            on_left, on_right = to_double(moments[j] + extra), to_double(other - moments[j])
            left_logs[j] = _log_ratio(on_left, max(left[j], 1.0), events, weight)
            right_logs[j] = _log_ratio(on_right, max(right[j], 1.0), events, weight)
            lows[j] += on_left * left_logs[j] + on_right * right_logs[j]
        for j in range(n_edges):
            before, after = to_double(moments[j] + extra), to_double(other - moments[j + 1])
            own = to_double(moments[j + 1] - moments[j])
            slack = _slack(
                before,
                own,
                after,
                spreads[j],
                (left_logs[j], left_logs[j + 1]),
                (right_logs[j], right_logs[j + 1]),
            )
            # Where a side's first events lie in the bin, its rate starts from 0.
            n_starts = ((before == 0) & (left[j] > 0)) + 1.0 * ((after == 0) & (right[j + 1] > 0))
            slack += n_starts * (_FIRST_EVENTS * LOG2_E) * np.sqrt(spreads[j])
            insides[j] += slack if own > 0 else 0.0
    for j in range(n_edges):
        insides[j] += max(lows[j], lows[j + 1]) + padding
    for j in range(n_edges):
        lows[j], highs[j] = lows[j] - padding, lows[j] + padding
    if params.needs_events:
        _forbid_eventless(n_edges, side, workspace)


@inline
def _forbid_eventless(n_edges: int, side: int, workspace: BoundWorkspace) -> None:
    sums, missing, total = workspace.cumulative
    _, _, lows, highs, insides = workspace.edges
    for k in range(MOMENTS, len(total)):
        moments = sums[k]
        none_left = -side * missing[k]
        none_right = total[k] + none_left
        for j in range(n_edges):
            is_allowed = (none_left < moments[j]) & (moments[j] < none_right)
            may_be_allowed = (none_left < moments[j + 1]) & (moments[j] < none_right)
            lows[j] = lows[j] if is_allowed else FORBIDDEN
            highs[j] = highs[j] if is_allowed else FORBIDDEN
            insides[j] = insides[j] if may_be_allowed else FORBIDDEN
