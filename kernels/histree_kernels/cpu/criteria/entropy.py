"""Entropy, in bits. A light node is scored in exact integers, from the table of logarithm.py."""

import numpy as np

from histree_kernels.cpu.bits import log2, to_double, xlogx
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace
from histree_kernels.cpu.search.blocks import (
    BlockBounds,
    CutLimits,
    FullSortWorkspace,
    no_block_bounds,
    passes_limits,
)
from histree_kernels.cpu.search.monotonic import obeys
from histree_kernels.cpu.search.sweep import EPSILON, NO_CUT, Sweep, id_of, may_cut
from histree_kernels.logarithm import TABLE_LIMIT, TABLE_UNIT, XLOGX_TABLE
from histree_kernels.records import MOMENTS, NO_SCORE, ROWS, WEIGHT, Array, Record, SplitParams

_FEW_ROWS = 48  # up to here, scoring every sorted cut costs less than bounding blocks of them


@inline
def impurity(class_weights: Array, weight: float, params: SplitParams) -> float:
    """Return minus the sum of p log2 p."""
    total = 0.0
    for of_class in class_weights:
        if of_class > 0:
            total -= xlogx(of_class / weight)
    return total


@inline
def _tabulated(weight: int) -> int:
    return XLOGX_TABLE[np.uintp(weight)]


@inline
def _tabulated_terms(left: int, total: int) -> int:
    """Return x log2 x summed over both sides, in units of TABLE_UNIT."""
    return _tabulated(left) + _tabulated(total - left)


@inline
def _tabulated_change(left: int, total: int) -> int:
    """Return what cutting a weight in two adds to its x log2 x, in units of TABLE_UNIT."""
    return _tabulated_terms(left, total) - _tabulated(total)


@inline
def _both_terms(left: int, total: int) -> float:
    return xlogx(float(left)) + xlogx(float(total - left))


@inline
def _change(left: int, total: int) -> float:
    return _both_terms(left, total) - xlogx(float(total))


@helper
def cut_score(left: Array, total: Array, node: Record, params: SplitParams) -> float:
    """Score a cut."""
    if float(total[WEIGHT]) * params.n_outputs <= TABLE_LIMIT:
        fixed = -params.n_outputs * _tabulated_change(left[WEIGHT], total[WEIGHT])
        for k in range(MOMENTS, len(total)):
            stay_scalar()
            fixed += _tabulated_change(left[k], total[k])
        return max(fixed * TABLE_UNIT, 0.0)
    score = 0.0
    for k in range(MOMENTS, len(total)):
        if 0 < left[k] < total[k]:
            score += _change(left[k], total[k])
    return max(score - params.n_outputs * _change(left[WEIGHT], total[WEIGHT]), 0.0)


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """It is in bits already."""
    return drop


@inline
def most_gain(total: Array, node: Record, params: SplitParams) -> float:
    """The side that a row takes is one bit. Noise gains as much where a class is rare."""
    return 1.0


@helper
def purity(sums: Array, node: Record, params: SplitParams) -> float:
    """Return minus weight x entropy."""
    terms = 0.0
    for k in range(MOMENTS, len(sums)):
        stay_scalar()
        terms += xlogx(float(sums[k]))
    return terms - params.n_outputs * xlogx(float(sums[WEIGHT]))


@helper
def _sweep_light_node(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Keep `cut_score` up to date in exact integers."""
    left, total = sweep.left[MOMENTS:], sweep.total[MOMENTS:]
    fixed = 0
    for k in range(len(total)):
        stay_scalar()
        fixed += _tabulated_change(left[k], total[k])
    weight = sweep.left[WEIGHT]
    total_weight = sweep.total[WEIGHT]
    position = NO_CUT
    for i in range(len(order) - 1):
        stats = sweep.row_stats[id_of(order[i])]
        before, of_class = left[stats.label], total[stats.label]
        left[stats.label] = before + stats.weight
        weight += stats.weight
        fixed += _tabulated_terms(before + stats.weight, of_class)
        fixed -= _tabulated_terms(before, of_class)
        score = max((fixed - _tabulated_change(weight, total_weight)) * TABLE_UNIT, 0.0)
        if (
            score > best
            and may_cut(order, i, weight, sweep, node, params)
            and obeys(direction, weight, left[-1], sweep.total, node, params)
        ):
            best = score
            position = i
    return best, position


@helper
def _sweep_heavy_node(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Screen cuts at a cost per row that does not grow with the classes."""
    left, total = sweep.left[MOMENTS:], sweep.total[MOMENTS:]
    weight = sweep.left[WEIGHT]
    total_weight = sweep.total[WEIGHT]
    position = NO_CUT
    # The factor covers the rounding that the running sum can gather.
    running = xlogx(float(total_weight)) * (1 + 16 * EPSILON * (len(order) + len(total) + 8))
    for k in range(len(total)):
        stay_scalar()
        running += _both_terms(left[k], total[k]) - xlogx(float(total[k]))
    for i in range(len(order) - 1):
        stats = sweep.row_stats[id_of(order[i])]
        before, of_class = left[stats.label], total[stats.label]
        left[stats.label] = before + stats.weight
        weight += stats.weight
        running += _both_terms(before + stats.weight, of_class) - _both_terms(before, of_class)
        if may_cut(order, i, weight, sweep, node, params) and (
            running - _both_terms(weight, total_weight) > best
        ):
            sweep.left[WEIGHT] = weight
            score = cut_score(sweep.left, sweep.total, node, params)
            if score > best and obeys(direction, weight, left[-1], sweep.total, node, params):
                best = score
                position = i
    return best, position


@inline
def best_cut(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep sorted rows."""
    if sweep.total[WEIGHT] <= TABLE_LIMIT:
        return _sweep_light_node(order, direction, sweep, node, params, best)
    return _sweep_heavy_node(order, direction, sweep, node, params, best)


@helper
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """Bound a bin's cuts by the tangent to the sides' terms at its middle, a class at a time."""
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    half_slopes = workspace.scratch[0]
    terms = workspace.scratch[1]
    weights = sums[WEIGHT]
    n_outputs = float(params.n_outputs)  # each has the terms of the two sides' weights
    base = n_outputs * xlogx(float(total[WEIGHT]))
    padding = PADDING * (base + total[WEIGHT])
    for of_class in total[MOMENTS:]:
        base -= xlogx(float(of_class))
    for j in range(n_edges):
        lows[j] = base - n_outputs * xlogx(left[j]) - n_outputs * xlogx(right[j])
    for j in range(n_edges):
        half = to_double(weights[j + 1] - weights[j]) / 2
        to_left, to_right = left[j] + half, right[j + 1] + half
        log_left, log_right = log2(to_left), log2(to_right)
        half_slopes[j] = (log_left - log_right) / 2
        insides[j] = base + padding - n_outputs * (to_left * log_left + to_right * log_right)

    terms[n_edges] = 0.0
    for k in range(MOMENTS, len(total)):
        of_class = total[k]
        if of_class == 0:
            continue
        moments = sums[k]
        extra = side * missing[k]
        for j in range(n_edges):
            on_left = moments[j] + extra
            terms[j] = xlogx(to_double(on_left)) + xlogx(to_double(of_class - on_left))
        for j in range(n_edges):
            tilt = half_slopes[j] * to_double(moments[j + 1] - moments[j])
            lows[j] += terms[j]
            insides[j] += max(terms[j] + tilt, terms[j + 1] - tilt)
    for j in range(n_edges):
        lows[j], highs[j] = lows[j] - padding, lows[j] + padding


@helper
def bound_blocks(
    n_cuts: int, limits: CutLimits, params: SplitParams, workspace: FullSortWorkspace
) -> BlockBounds:
    """Bound the scores in each block of a node's sorted cuts, as if it were a histogram's bin."""
    if n_cuts < _FEW_ROWS or params.n_outputs > 1:
        return no_block_bounds(n_cuts, workspace)
    total = workspace.sweep.total
    weights = workspace.weights
    labels = workspace.labels
    # In a loop of its own, the waits for these scattered rows overlap.
    for i in range(n_cuts):
        stay_scalar()
        stats = workspace.sweep.row_stats[workspace.sorting.ids[i]]
        weights[i] = stats.weight
        labels[i] = stats.label

    node_weight = float(total[WEIGHT])
    base = xlogx(node_weight)
    padding = PADDING * (base + node_weight)
    classes = workspace.sweep.left[MOMENTS:]
    weight_before, terms_before = workspace.before[0], workspace.before[1]  # by class
    for k in range(len(classes)):
        stay_scalar()
        weight_before[k] = classes[k] = workspace.base[MOMENTS + k]
        terms_before[k] = _both_terms(classes[k], total[MOMENTS + k])
        base -= xlogx(float(total[MOMENTS + k]))

    size = max(int(np.sqrt(n_cuts + 1) / 2), 2 * len(total))
    lower_bound = NO_SCORE
    n_allowed = 0
    weight = workspace.base[WEIGHT]
    rows_before = workspace.base[ROWS]
    for start in range(0, n_cuts, size):
        first_weight = weight
        ends_in_cut = False
        for i in range(start, min(start + size, n_cuts)):
            classes[labels[np.uintp(i)]] += weights[np.uintp(i)]
            weight += weights[np.uintp(i)]
            ends_in_cut = passes_limits(i, rows_before + i + 1, weight, limits, workspace)
            n_allowed += ends_in_cut
        middle = (first_weight + weight) / 2
        log_left = log2(middle)
        log_right = log2(float(total[WEIGHT] - weight) + (weight - first_weight) / 2)
        upper_bound = base - middle * log_left - (node_weight - middle) * log_right
        edge = base - xlogx(float(weight)) - xlogx(float(total[WEIGHT] - weight))
        for k in range(len(classes)):
            stay_scalar()
            terms = _both_terms(classes[k], total[MOMENTS + k])
            tilt = (log_left - log_right) * (classes[k] - weight_before[k]) / 2
            upper_bound += max(terms_before[k] + tilt, terms - tilt)
            edge += terms
            weight_before[k] = classes[k]
            terms_before[k] = terms
        workspace.upper_bounds[start // size] = upper_bound + padding
        if ends_in_cut:
            lower_bound = max(lower_bound, edge - padding)
    return BlockBounds(size, lower_bound, n_allowed)
