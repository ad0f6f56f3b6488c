"""Score the edges of one feature's bins, and bound the score of every cut in or beside each bin.

docs/exact-search.md proves the bounds. These scores only decide which bins are opened, so they
may be computed in any order, as long as a padding covers the rounding.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.compilation import helper, inline
from histree_kernels.cpu.criteria import first_scored_moment, imbalance, log2, xlogx
from histree_kernels.cpu.histogram import bin_size
from histree_kernels.cpu.quantise import weight_unit
from histree_kernels.logarithm import logs_for
from histree_kernels.records import (
    BEST,
    BIN_SQUARES,
    ENTROPY,
    MOMENTS,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Record,
    Rules,
    n_moments,
)

# Far above the relative rounding error of a score, even one summed over thousands of classes.
PADDING = 1e-11


class BoundSpace(NamedTuple):
    """One thread's scratch arrays.

    Most are indexed by position among the bins that hold rows, where bin j lies between edges
    j and j + 1.
    """

    total: Array  # the node's sums
    codes: Array  # of the bins that hold rows
    rows: Array  # rows left of each edge, leaving out the missing
    weights: Array  # the same for weight
    has_inside: Array  # 1.0 if a bin may hold a cut, else 0.0
    left: Array  # weight on each side of each edge
    right: Array
    mass: Array  # weight in each bin
    scores: Array  # of each edge
    bounds: Array  # of each bin, for one side of the missing rows
    work: Array  # (4, edges)
    ceilings: Array  # the result: each bin's bound, by code
    logs: Array | None


def bound_space(rules: Rules) -> BoundSpace:
    """Allocate a BoundSpace."""
    whole, real = np.empty((3, 260), np.int64), np.empty((11, 260))
    return BoundSpace(
        np.empty(MOMENTS + n_moments(rules), np.int64),
        *(whole[0], whole[1], whole[2]),
        *(real[0], real[1], real[2], real[3], real[4], real[5], real[6:10], real[10]),
        logs_for(rules),
    )


@helper
def _list_filled_bins(histogram: Array, is_mixed: Array, rules: Rules, space: BoundSpace) -> int:
    n_filled = rows = weight = 0
    space.rows[0] = space.weights[0] = 0
    for code in range(len(histogram) - 1):
        bin_rows, bin_weight = bin_size(histogram, code, rules)
        rows, weight = rows + bin_rows, weight + bin_weight
        j = np.uintp(n_filled)
        space.codes[j], space.mass[j] = code, bin_weight
        space.has_inside[j] = is_mixed[code] & (bin_rows > 1) & (rules.splitter == BEST)
        space.rows[np.uintp(n_filled + 1)], space.weights[np.uintp(n_filled + 1)] = rows, weight
        space.ceilings[code] = NO_SCORE
        n_filled += bin_rows > 0
    return n_filled


@helper
def _bound_squared_error(
    histogram: Array, n_filled: int, side: int, node: Record, rules: Rules, space: BoundSpace
) -> float:
    """Fill the square roots of the scores and bounds, and return their padding."""
    left, right, mass, scores = space.left, space.right, space.mass, space.scores
    squares, squared_sums = space.work[0], space.work[1]
    for j in range(n_filled + 1):
        scores[j] = squares[j] = squared_sums[j] = 0.0
    all_squares = 0.0
    for k in range(first_scored_moment(rules), len(space.total) - MOMENTS):
        total, moment = space.total[MOMENTS + k], side * np.int64(histogram[-1, k])
        scores[0] += imbalance(moment, total, left[0], right[0]) ** 2
        for j in range(n_filled):
            inside = histogram[np.uintp(space.codes[j]), np.uintp(k)]
            moment += inside
            scores[j + 1] += imbalance(moment, total, left[j + 1], right[j + 1]) ** 2
            squares[j] += float(inside)
            squared_sums[j] += float(inside) * float(inside)
        all_squares += total
    if rules.n_classes == 0:
        unit = 1.0 / node.square_factor
        all_squares = histogram[-1, BIN_SQUARES] * unit
        for j in range(n_filled):
            squares[j] = histogram[np.uintp(space.codes[j]), BIN_SQUARES] * unit
            all_squares += squares[j]

    weight = float(space.total[WEIGHT])
    for j in range(n_filled + 1):
        scores[j] = np.sqrt(scores[j] / max(left[j] * right[j] * weight, 1.0))
    for j in range(n_filled):
        spread = max(squares[j] * mass[j] * (1 + PADDING) - squared_sums[j], 0.0)
        # (sqrt(x) + sqrt(y))**2 >= 3 x + y when y >= x, which saves two roots.
        apart = 3.0 * left[j] * right[j + 1] + left[j + 1] * right[j]
        slack = np.sqrt(space.has_inside[j] * spread * weight / apart)
        space.bounds[j] = max(scores[j], scores[j + 1]) + slack
    return PADDING * np.sqrt(all_squares)


@helper
def _bound_entropy(histogram: Array, n_filled: int, side: int, space: BoundSpace) -> float:
    """Fill the scores and bounds, and return their padding."""
    left, right, mass, scores, bounds = space[5:10]
    half_slopes, below, above, terms = space.work[0], space.work[1], space.work[2], space.work[3]
    weight = float(space.total[WEIGHT])
    base = xlogx(weight)
    for total in space.total[MOMENTS:]:
        base -= xlogx(float(total))
    for j in range(n_filled + 1):
        scores[j] = base - xlogx(left[j]) - xlogx(right[j])
    for j in range(n_filled):
        to_left, to_right = left[j] + mass[j] / 2, right[j + 1] + mass[j] / 2
        log_left, log_right = log2(to_left), log2(to_right)
        half_slopes[j] = (log_left - log_right) / 2
        bounds[j] = base - to_left * log_left - to_right * log_right

    for k in range(len(space.total) - MOMENTS):
        total, moment = space.total[MOMENTS + k], side * np.int64(histogram[-1, k])
        if total == 0:
            continue
        below[0], above[0] = moment, total - moment
        for j in range(n_filled):
            moment += histogram[np.uintp(space.codes[j]), np.uintp(k)]
            below[j + 1], above[j + 1] = moment, total - moment
        for j in range(n_filled + 1):
            terms[j] = xlogx(below[j]) + xlogx(above[j])
        for j in range(n_filled + 1):
            scores[j] += terms[j]
        for j in range(n_filled):
            tilt = half_slopes[j] * (below[j + 1] - below[j])
            bounds[j] += max(terms[j] + tilt, terms[j + 1] - tilt)
    for j in range(n_filled):
        at_edges = max(scores[j], scores[j + 1])
        bounds[j] = max(bounds[j], at_edges) if space.has_inside[j] else at_edges
    return PADDING * (xlogx(weight) + weight)


@inline
def _bound(
    histogram: Array,
    n_filled: int,
    side: int,
    node: Record,
    rules: Rules,
    space: BoundSpace,
    logs: Array | None,
) -> float:
    if logs is None:
        return _bound_squared_error(histogram, n_filled, side, node, rules, space)
    return _bound_entropy(histogram, n_filled, side, space)


@inline
def _as_score(value: float, rules: Rules) -> float:
    value = max(value, 0.0)
    return value if rules.criterion == ENTROPY else value * value


@helper
def bound_feature(
    histogram: Array, is_mixed: Array, node: Record, rules: Rules, space: BoundSpace
) -> tuple[float, float]:
    """Fill `space.ceilings` from one feature's histogram and `space.total`.

    Return a score that some allowed cut reaches, and one that none exceeds.
    """
    n_filled = _list_filled_bins(histogram, is_mixed, rules, space)
    missing_rows, missing_weight = bin_size(histogram, len(histogram) - 1, rules)
    floor = ceiling = NO_SCORE
    if n_filled == 0 or (n_filled == 1 and missing_rows == 0 and not space.has_inside[0]):
        return floor, ceiling
    left, right, unit = space.left, space.right, weight_unit(node)
    for side in range(2 if missing_rows else 1):
        extra_weight, weight = side * missing_weight, space.total[WEIGHT]
        for j in range(n_filled + 1):
            left[j] = space.weights[j] + extra_weight
            right[j] = weight - space.weights[j] - extra_weight
        padding = _bound(histogram, n_filled, side, node, rules, space, space.logs)

        # Edges first to last are the allowed ones.
        first, last = 0, n_filled
        fewest = rules.min_leaf_rows - side * missing_rows
        most = space.total[ROWS] - rules.min_leaf_rows - side * missing_rows
        while first <= n_filled and (
            space.rows[first] < fewest or left[first] * unit < rules.min_leaf_weight
        ):
            first += 1
        while last >= 0 and (space.rows[last] > most or right[last] * unit < rules.min_leaf_weight):
            last -= 1
        best = -np.inf
        for score in space.scores[first : last + 1]:
            best = max(best, score)
        if first <= last:
            floor = max(floor, _as_score(best - padding, rules))
        for j in range(max(first - 1, 0), min(last + 1, n_filled)):
            code = np.uintp(space.codes[np.uintp(j)])
            bound = _as_score(space.bounds[np.uintp(j)] + padding, rules)
            space.ceilings[code] = max(space.ceilings[code], bound)
            ceiling = max(ceiling, bound)
    return floor, ceiling
