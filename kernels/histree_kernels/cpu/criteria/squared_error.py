"""Squared error: the variance of the targets.

Gini is the squared error of one-hot labels, so it shares the functions that take several moments.
"""

import numpy as np

from histree_kernels.cpu.bits import to_double
from histree_kernels.cpu.histograms.cumulative import SQUARES
from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace
from histree_kernels.cpu.search.monotonic import obeys
from histree_kernels.cpu.search.sweep import NO_CUT, Sweep, id_of, is_allowed, may_cut
from histree_kernels.cpu.statistics.quantise import target_step
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Int, Record, SplitParams

_JUST_UNDER_ONE = 1.0 - 2.0**-48  # far enough below 1 to cover the rounding of a few products


@inline
def imbalance(left: Int, total: int, left_weight: float, right_weight: float) -> float:
    """Return the gap between the two sides' means of one moment, times both weights."""
    return float(left) * right_weight - float(total - left) * left_weight


@inline
def vector_imbalance(left: Int, total: int, left_weight: float, right_weight: float) -> float:
    """Return the same, in a loop that is to become vector instructions."""
    return to_double(left) * right_weight - to_double(total - left) * left_weight


@inline
def score_moments(left: Array, total: Array, first: int) -> float:
    """Return the drop in the squared error of the moments from channel `first` on."""
    left_weight, right_weight = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
    squares = 0.0
    for k in range(first, len(total)):
        stay_scalar()
        gap = imbalance(left[k], total[k], left_weight, right_weight)
        squares += gap * gap
    # A single division keeps true ties tied.
    return squares / (left_weight * right_weight * float(total[WEIGHT]))


@inline
def purity_of_moments(sums: Array, first: int) -> float:
    """Return the `purity` of the moments from channel `first` on."""
    terms = 0.0
    for k in range(first, len(sums)):
        stay_scalar()
        terms += float(sums[k]) * float(sums[k]) / float(sums[WEIGHT])
    return terms


@helper
def cut_score(left: Array, total: Array, node: Record, params: SplitParams) -> float:
    """Score a cut."""
    return score_moments(left, total, MOMENTS)


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """Convert to the user's targets, squared."""
    return drop * target_step(node) * target_step(node)


@inline
def purity(sums: Array, node: Record, params: SplitParams) -> float:
    """Leave out the sum of the squares, which no grouping changes."""
    return purity_of_moments(sums, MOMENTS)


@inline
def best_cut(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep on the last moment alone: `cut_score`, with the sums in registers.

    A cut is first screened by multiplications, so only one that might lead pays for a division.
    """
    weight = sweep.left[WEIGHT]
    moment = sweep.left[-1]
    total_weight = sweep.total[WEIGHT]
    total_moment = sweep.total[-1]
    position = NO_CUT
    screen = best * total_weight * _JUST_UNDER_ONE
    for i in range(len(order) - 1):
        stats = sweep.row_stats[id_of(order[i])]
        weight += stats.weight
        moment += stats.moment
        left_weight, right_weight = float(weight), float(total_weight - weight)
        gap = imbalance(moment, total_moment, left_weight, right_weight)
        if gap * gap > screen * (left_weight * right_weight):
            score = gap * gap / (left_weight * right_weight * float(total_weight))
            if (
                score > best
                and may_cut(order, i, weight, sweep, node, params)
                and obeys(direction, weight, moment, sweep.total, node, params)
            ):
                best = score
                position = i
                screen = score * total_weight * _JUST_UNDER_ONE
    return best, position


@helper
def best_group_cut(
    order: Array, direction: int, groups: Groups, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep groups as `best_cut` does rows."""
    total = groups.total
    last = len(total) - 1
    n_rows = groups.left[ROWS]
    weight = groups.left[WEIGHT]
    moment = groups.left[last]
    total_weight = total[WEIGHT]
    total_moment = total[last]
    position = NO_CUT
    screen = best * total_weight * _JUST_UNDER_ONE
    for i in range(len(order) - 1):
        sums = groups.sums[order[i]]
        n_rows += sums[ROWS]
        weight += sums[WEIGHT]
        moment += sums[np.uintp(last)]
        left_weight, right_weight = float(weight), float(total_weight - weight)
        gap = imbalance(moment, total_moment, left_weight, right_weight)
        if gap * gap > screen * (left_weight * right_weight):
            score = gap * gap / (left_weight * right_weight * float(total_weight))
            if (
                score > best
                and is_allowed(n_rows, weight, total, node, params)
                and obeys(direction, weight, moment, total, node, params)
            ):
                best = score
                position = i
                screen = score * total_weight * _JUST_UNDER_ONE
    return best, position


@helper
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """Bound sqrt(score) by its value at a bin's edges, plus the spread inside the bin."""
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    roots, squared_sums = workspace.scratch[0], workspace.scratch[1]
    is_regression = params.criterion.is_regression
    for j in range(n_edges):
        roots[j] = squared_sums[j] = 0.0
    for k in range(MOMENTS, len(total)):
        if total[k] == 0 and not is_regression:
            continue  # the node lacks this class
        moments = sums[k]
        extra = side * missing[k]
        of_node = total[k]
        for j in range(n_edges):
            gap = vector_imbalance(moments[j] + extra, of_node, left[j], right[j])
            inside = to_double(moments[j + 1] - moments[j])
            roots[j] += gap * gap
            squared_sums[j] += inside * inside

    weight = float(total[WEIGHT])
    weights = sums[WEIGHT]
    channel = SQUARES if is_regression else WEIGHT  # a one-hot label is its own square
    unit = 1.0 / node.square_factor if is_regression else float(params.n_outputs)
    squares = sums[channel]
    padding = PADDING * np.sqrt((squares[n_edges] + missing[channel]) * unit)
    for j in range(n_edges):
        roots[j] = root = np.sqrt(roots[j] / max(left[j] * right[j] * weight, 1.0))
        low, high = max(root - padding, 0.0), root + padding
        lows[j], highs[j] = low * low, high * high
    roots[n_edges] = 0.0
    for j in range(n_edges):
        own = to_double(squares[j + 1] - squares[j]) * unit * to_double(weights[j + 1] - weights[j])
        spread = max(own * (1 + PADDING) - squared_sums[j], 0.0)
        # (sqrt(x) + sqrt(y))**2 >= 3 x + y when y >= x, which saves two square roots.
        apart = max(3.0 * left[j] * right[j + 1] + left[j + 1] * right[j], 1.0)
        root = max(roots[j], roots[j + 1]) + np.sqrt(spread * weight / apart) + padding
        insides[j] = root * root
