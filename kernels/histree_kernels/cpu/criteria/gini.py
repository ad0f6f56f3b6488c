"""Gini impurity: the chance that two rows of a node differ in class."""

from histree_kernels.cpu.criteria import squared_error
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace
from histree_kernels.cpu.search.sweep import EPSILON, NO_CUT, Sweep, id_of, may_cut, rank_of
from histree_kernels.records import MOMENTS, WEIGHT, Array, Record, SplitParams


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
    terms = 0.0
    for k in range(_first_scored(params), len(sums)):
        stay_scalar()
        terms += float(sums[k]) * float(sums[k]) / float(sums[WEIGHT])
    return terms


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
    order: Array, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep sorted rows."""
    if params.n_classes <= 2:
        return squared_error.best_cut(order, sweep, node, params, best)
    return _sweep_many_classes(order, sweep, node, params, best)


@inline
def _two_class_score(ones: int, all_ones: int, left: float, right: float, weight: float) -> float:
    gap = squared_error.imbalance(ones, all_ones, left, right)
    return gap * gap / max(left * right * weight, 1.0)


@helper
def _bound_two_classes(n_edges: int, side: int, workspace: BoundWorkspace) -> None:
    """Bound Gini by the best that a bin allows: all its rows of one class before the others."""
    sums, missing, total = workspace.cumulative
    _, _, lows, highs, insides = workspace.edges
    weights = sums[WEIGHT]
    ones = sums[MOMENTS + 1]
    weight = total[WEIGHT]
    all_ones = total[-1]
    extra_weight = side * missing[WEIGHT]
    extra_ones = side * missing[MOMENTS + 1]
    padding = PADDING * min(all_ones, weight - all_ones)
    node_weight = float(weight)
    for j in range(n_edges):
        before, after = ones[j] + extra_ones, ones[j + 1] + extra_ones
        edge = weights[j] + extra_weight
        first, second = edge + (after - before), weights[j + 1] + extra_weight - (after - before)
        score = _two_class_score(before, all_ones, float(edge), float(weight - edge), node_weight)
        lows[j], highs[j] = score - padding, score + padding
        insides[j] = padding + max(
            _two_class_score(after, all_ones, float(first), float(weight - first), node_weight),
            _two_class_score(before, all_ones, float(second), float(weight - second), node_weight),
        )


@inline
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """Bound the cuts of a histogram."""
    if params.n_classes == 2:
        _bound_two_classes(n_edges, side, workspace)
    else:
        squared_error.bound_bins(n_edges, side, node, params, workspace)
