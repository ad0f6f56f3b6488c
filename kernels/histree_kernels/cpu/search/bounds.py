"""Score the edges of one feature's bins, and bound the score of every cut in or beside each bin.

docs/exact-search.md proves the bounds. These scores only decide which bins are opened, so they
may be computed in any order, as long as a padding covers the rounding. Each loop is written to
become vector instructions.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.criteria.scores import imbalance, log2, xlogx
from histree_kernels.cpu.histograms.cumulative import (
    ROOM,
    SQUARES,
    CumulativeHistogram,
    cumulative_workspace,
    padded,
)
from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.intrinsics import reinterpret
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.statistics.quantise import weight_unit
from histree_kernels.logarithm import logs_for
from histree_kernels.records import (
    BEST,
    MOMENTS,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Record,
    SplitParams,
)

# Far above the relative rounding error of a score, even one summed over thousands of classes.
PADDING = 1e-11
_NO_SCORE_BITS = int(np.float64(NO_SCORE).view(np.int64))


class Edges(NamedTuple):
    """What is known by edge or by bin, with the missing rows on one side."""

    left: Array  # weight on each side of each edge
    right: Array
    lows: Array  # at most each edge's score
    highs: Array  # at least that
    insides: Array  # at least the score of any cut inside each bin


@by_reference
class BoundWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    edges: Edges
    work: Array  # (2, edges)
    upper_bounds: Array  # the result: each bin's bound
    cumulative: CumulativeHistogram
    logs: Array | None


def bound_workspace(params: SplitParams) -> BoundWorkspace:
    """Allocate a BoundWorkspace."""
    real = np.empty((8, ROOM))
    return BoundWorkspace(
        Edges(*real[:5]), real[5:7], real[7], cumulative_workspace(params), logs_for(params)
    )


@inline
def _two_class_score(ones: int, all_ones: int, left: float, right: float, weight: float) -> float:
    gap = imbalance(ones, all_ones, left, right)
    return gap * gap / max(left * right * weight, 1.0)


@helper
def _bound_two_classes(n_edges: int, side: int, workspace: BoundWorkspace) -> None:
    """Bound Gini by the best that a bin allows: all its rows of one class before the others."""
    (sums, missing, total), (_, _, lows, highs, insides) = workspace.cumulative, workspace.edges
    weights, ones, weight, all_ones = sums[WEIGHT], sums[MOMENTS + 1], total[WEIGHT], total[-1]
    extra_weight, extra_ones = side * missing[WEIGHT], side * missing[MOMENTS + 1]
    padding, whole = PADDING * min(all_ones, weight - all_ones), float(weight)
    for j in range(n_edges):
        before, after = ones[j] + extra_ones, ones[j + 1] + extra_ones
        edge = weights[j] + extra_weight
        first, second = edge + (after - before), weights[j + 1] + extra_weight - (after - before)
        score = _two_class_score(before, all_ones, float(edge), float(weight - edge), whole)
        lows[j], highs[j] = score - padding, score + padding
        insides[j] = padding + max(
            _two_class_score(after, all_ones, float(first), float(weight - first), whole),
            _two_class_score(before, all_ones, float(second), float(weight - second), whole),
        )


@helper
def _bound_squared_error(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    (sums, missing, total), (left, right, lows, highs, insides) = (
        workspace.cumulative,
        workspace.edges,
    )
    roots, squared_sums = workspace.work[0], workspace.work[1]
    for j in range(n_edges):
        roots[j] = squared_sums[j] = 0.0
    for k in range(MOMENTS, len(total)):
        moments, extra, of_node = sums[k], side * missing[k], total[k]
        for j in range(n_edges if of_node or params.n_classes == 0 else 0):
            gap = imbalance(moments[j] + extra, of_node, left[j], right[j])
            inside = float(moments[j + 1] - moments[j])
            roots[j] += gap * gap
            squared_sums[j] += inside * inside

    weight, weights = float(total[WEIGHT]), sums[WEIGHT]
    channel, unit = (WEIGHT, 1.0) if params.n_classes else (SQUARES, 1.0 / node.square_factor)
    squares = sums[channel]
    padding = PADDING * np.sqrt((squares[n_edges] + missing[channel]) * unit)
    for j in range(n_edges):
        roots[j] = root = np.sqrt(roots[j] / max(left[j] * right[j] * weight, 1.0))
        low, high = max(root - padding, 0.0), root + padding
        lows[j], highs[j] = low * low, high * high
    roots[n_edges] = 0.0
    for j in range(n_edges):
        own = float(squares[j + 1] - squares[j]) * unit * float(weights[j + 1] - weights[j])
        spread = max(own * (1 + PADDING) - squared_sums[j], 0.0)
        # (sqrt(x) + sqrt(y))**2 >= 3 x + y when y >= x, which saves two roots.
        apart = max(3.0 * left[j] * right[j + 1] + left[j + 1] * right[j], 1.0)
        root = max(roots[j], roots[j + 1]) + np.sqrt(spread * weight / apart) + padding
        insides[j] = root * root


@helper
def _bound_entropy(n_edges: int, side: int, workspace: BoundWorkspace) -> None:
    (sums, missing, total), (left, right, lows, highs, insides) = (
        workspace.cumulative,
        workspace.edges,
    )
    half_slopes, terms, weights = workspace.work[0], workspace.work[1], sums[WEIGHT]
    base = xlogx(float(total[WEIGHT]))
    padding = PADDING * (base + total[WEIGHT])
    for of_class in total[MOMENTS:]:
        base -= xlogx(float(of_class))
    for j in range(n_edges):
        lows[j] = base - xlogx(left[j]) - xlogx(right[j])
    for j in range(n_edges):
        half = float(weights[j + 1] - weights[j]) / 2
        to_left, to_right = left[j] + half, right[j + 1] + half
        log_left, log_right = log2(to_left), log2(to_right)
        half_slopes[j] = (log_left - log_right) / 2
        insides[j] = base + padding - to_left * log_left - to_right * log_right

    terms[n_edges] = 0.0
    for k in range(MOMENTS, len(total)):
        moments, extra, of_class = sums[k], side * missing[k], total[k]
        for j in range(n_edges if of_class else 0):
            below = moments[j] + extra
            terms[j] = xlogx(float(below)) + xlogx(float(of_class - below))
        for j in range(n_edges if of_class else 0):
            tilt = half_slopes[j] * float(moments[j + 1] - moments[j])
            lows[j] += terms[j]
            insides[j] += max(terms[j] + tilt, terms[j + 1] - tilt)
    for j in range(n_edges):
        lows[j], highs[j] = lows[j] - padding, lows[j] + padding


@inline
def _bound(
    n_edges: int,
    side: int,
    node: Record,
    params: SplitParams,
    workspace: BoundWorkspace,
    logs: Array | None,
) -> None:
    if logs is not None:
        _bound_entropy(n_edges, side, workspace)
    elif params.n_classes == 2:
        _bound_two_classes(n_edges, side, workspace)
    else:
        _bound_squared_error(n_edges, side, node, params, workspace)


@inline
def _ordered(score: float) -> int:
    """Return an integer that orders scores. Unlike a maximum of doubles, theirs is vectorised."""
    return max(reinterpret(score, np.int64), 0)


@helper
def bound_feature(
    is_mixed: Array, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> tuple[float, float]:
    """Fill `workspace.upper_bounds` from `workspace.cumulative`.

    Return a score that some allowed cut reaches, and one that none exceeds.
    """
    (sums, missing, total), (left, right, lows, highs, insides) = (
        workspace.cumulative,
        workspace.edges,
    )
    n_bins, rows, weights, n_rows = len(is_mixed) - 1, sums[ROWS], sums[WEIGHT], total[ROWS]
    n_edges, unit, weight = padded(n_bins), weight_unit(node), total[WEIGHT]
    lightest, looks_inside = params.min_leaf_weight, params.splitter == BEST
    upper_bounds, lower_bound, upper_bound = (
        workspace.upper_bounds.view(np.int64),
        _NO_SCORE_BITS,
        _NO_SCORE_BITS,
    )
    for side in range(2 if missing[ROWS] else 1):
        extra_weight = side * missing[WEIGHT]
        for j in range(n_edges + 1):
            left[j], right[j] = weights[j] + extra_weight, weight - weights[j] - extra_weight
        _bound(n_edges, side, node, params, workspace, workspace.logs)

        fewest = params.min_leaf_rows - side * missing[ROWS]
        most = n_rows - params.min_leaf_rows - side * missing[ROWS]
        for j in range(n_bins):
            size = rows[j + 1] - rows[j]
            has_inside = (is_mixed[j] & looks_inside) & (size > 1)
            is_in_reach = (size > 0) & (has_inside | (size < n_rows))
            is_in_reach &= (rows[j + 1] >= fewest) & (left[j + 1] * unit >= lightest)
            is_in_reach &= (rows[j] <= most) & (right[j] * unit >= lightest)
            ends_in_cut = is_in_reach & (rows[j + 1] <= most) & (right[j + 1] * unit >= lightest)
            low, inside, other = _ordered(lows[j + 1]), _ordered(insides[j]), upper_bounds[j]
            high = max(_ordered(highs[j]), _ordered(highs[j + 1]), inside if has_inside else 0)
            high = high if is_in_reach else _NO_SCORE_BITS
            upper_bounds[j] = max(high, other if side else _NO_SCORE_BITS)
            lower_bound, upper_bound = (
                max(lower_bound, low if ends_in_cut else _NO_SCORE_BITS),
                max(upper_bound, high),
            )
    return reinterpret(lower_bound, np.float64), reinterpret(upper_bound, np.float64)
