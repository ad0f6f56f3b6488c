"""Gini impurity: the chance that two rows of a node differ in class."""

from histree_kernels.cpu.bits import to_double
from histree_kernels.cpu.criteria import squared_error
from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace
from histree_kernels.cpu.search.sweep import (
    EPSILON,
    NO_CUT,
    Sweep,
    id_of,
    is_allowed,
    may_cut,
    rank_of,
)
from histree_kernels.cpu.statistics.rows import add_sums
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Record, SplitParams


@inline
def impurity(class_weights: Array, weight: float, params: SplitParams) -> float:
    """Return the sum of p (1 - p)."""
    total = 0.0
    for of_class in class_weights:
        stay_scalar()
        total += of_class / weight * ((weight - of_class) / weight)
    return total


@inline
def _first_scored(params: SplitParams) -> int:
    """Two classes have equal terms, so only the second is scored."""
    return MOMENTS + (params.n_classes == 2)


@helper
def cut_score(left: Array, total: Array, node: Record, params: SplitParams) -> float:
    """Score a cut."""
    return squared_error.score_moments(left, total, _first_scored(params))


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """Add the term of the class that was not scored."""
    return 2.0 * drop if params.n_classes == 2 else drop


@helper
def purity(sums: Array, node: Record, params: SplitParams) -> float:
    """Leave out the weight, which no grouping changes."""
    return squared_error.purity_of_moments(sums, _first_scored(params))


@helper
def _sweep_many_classes(
    order: Array, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep at a cost per row that does not grow with the classes."""
    left, total = sweep.left[MOMENTS:], sweep.total[MOMENTS:]
    # The score's numerator is |W left - w total|**2, which expands into these three products.
    left_left = left_total = total_total = 0.0
    for k in range(len(total)):
        stay_scalar()
        left_left += float(left[k]) * float(left[k])
        left_total += float(left[k]) * float(total[k])
        total_total += float(total[k]) * float(total[k])
    weight, total_weight = sweep.left[WEIGHT], sweep.total[WEIGHT]
    node_weight = float(total_weight)
    # Covers the rounding that the running products can gather.
    total_total += 8 * EPSILON * (len(order) + len(total) + 8) * node_weight * node_weight
    position = NO_CUT
    for i in range(len(order) - 1):
        stats = sweep.row_stats[id_of(order[i])]
        before = left[stats.label]
        added = stats.weight
        left[stats.label] = before + added
        weight += added
        left_left += float(added) * (2.0 * float(before) + float(added))
        left_total += float(added) * float(total[stats.label])
        if rank_of(order[i]) == rank_of(order[i + 1]):
            continue
        part = float(weight)
        estimate = (
            node_weight * (left_left * node_weight - 2.0 * left_total * part)
            + total_total * part * part
        )
        screen = best * node_weight * part * float(total_weight - weight)
        if estimate > screen and may_cut(order, i, weight, sweep, node, params):
            sweep.left[WEIGHT] = weight
            score = cut_score(sweep.left, sweep.total, node, params)
            if score > best:
                best = score
                position = i
    return best, position


@inline
def best_cut(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep sorted rows. Many classes have no direction."""
    if params.n_classes <= 2:
        return squared_error.best_cut(order, direction, sweep, node, params, best)
    return _sweep_many_classes(order, sweep, node, params, best)


@helper
def _sweep_groups_of_many_classes(
    order: Array, groups: Groups, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    left = groups.left
    position = NO_CUT
    for i in range(len(order) - 1):
        add_sums(left, groups.sums[order[i]], 1)
        score = squared_error.score_moments(left, groups.total, MOMENTS)
        if score > best and is_allowed(left[ROWS], left[WEIGHT], groups.total, node, params):
            best = score
            position = i
    return best, position


@inline
def best_group_cut(
    order: Array, direction: int, groups: Groups, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep groups."""
    if params.n_classes <= 2:
        return squared_error.best_group_cut(order, direction, groups, node, params, best)
    return _sweep_groups_of_many_classes(order, groups, node, params, best)


@inline
def most_gain(total: Array, node: Record, params: SplitParams) -> float:
    """Return a bound on the labels' variance along any one direction, which is all a cut gets."""
    heaviest = 0
    for k in range(MOMENTS, len(total)):
        stay_scalar()
        heaviest = max(heaviest, total[k])
    return min(node.impurity, heaviest / total[WEIGHT])


@inline
def _two_class_score(left_ones: float, right_ones: float, left: float, right: float) -> float:
    """Return the score times the node's weight."""
    gap = left_ones * right - right_ones * left
    return gap * gap / max(left * right, 1.0)


@helper
def _bound_two_classes(n_edges: int, side: int, workspace: BoundWorkspace) -> None:
    """Bound Gini by the best that a bin allows: all its rows of one class before the others."""
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    left_ones, right_ones = workspace.scratch[0], workspace.scratch[1]
    zeros = sums[MOMENTS]
    ones = sums[MOMENTS + 1]
    extra_ones = side * missing[MOMENTS + 1]
    other_ones = total[-1] - extra_ones
    padding = PADDING * min(total[MOMENTS], total[-1])
    share = 1.0 / total[WEIGHT]
    for j in range(n_edges + 1):
        left_ones[j] = to_double(ones[j] + extra_ones)
        right_ones[j] = to_double(other_ones - ones[j])
    for j in range(n_edges):
        score = _two_class_score(left_ones[j], right_ones[j], left[j], right[j]) * share
        lows[j], highs[j] = score - padding, score + padding
    for j in range(n_edges):
        own_zeros = to_double(zeros[j + 1] - zeros[j])
        own_ones = to_double(ones[j + 1] - ones[j])
        ones_first = _two_class_score(
            left_ones[j + 1], right_ones[j + 1], left[j] + own_ones, right[j + 1] + own_zeros
        )
        zeros_first = _two_class_score(
            left_ones[j], right_ones[j], left[j] + own_zeros, right[j + 1] + own_ones
        )
        insides[j] = max(ones_first, zeros_first) * share + padding


@inline
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """Bound the cuts of a histogram."""
    if params.n_classes == 2:
        _bound_two_classes(n_edges, side, workspace)
    else:
        squared_error.bound_bins(n_edges, side, node, params, workspace)
