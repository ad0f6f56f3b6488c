"""Monotonic constraints, by scikit-learn's rule.

A feature's *direction* is 1 if predictions must not fall as it rises, -1 if they must not rise, or
0. A cut of a feature that has one must leave its sides' values in that order, and within the node's
bounds. The middle of the two values then bounds all that is below each side. A *value* is the mean
target, or the share of the second class.
"""

import numpy as np

from histree_kernels.cpu.bits import to_double
from histree_kernels.cpu.histograms.cumulative import SQUARES
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.search.bins import FORBIDDEN, PADDING, BoundWorkspace
from histree_kernels.cpu.statistics.quantise import target_step
from histree_kernels.records import (
    WEIGHT,
    Array,
    Float64Matrix,
    Float64s,
    Int,
    Int64s,
    Nodes,
    Record,
    SplitParams,
)

# A value that equals a bound but for rounding is within it. These are far above that rounding.
_SHARE_OF_RANGE = 1e-11
_SHARE_OF_ORIGIN = 2.0**-50


@inline
def direction_of(directions: Array, feature: Int) -> int:
    """Return a feature's direction. A fit with no constraints has no `directions`."""
    return directions[np.uintp(feature)] if len(directions) else 0


@inline
def _integer_bounds(node: Record, params: SplitParams) -> tuple[float, float]:
    """Return a node's bounds, as ratios of an integer moment to an integer weight."""
    if not params.criterion.is_regression:
        return node.lower - _SHARE_OF_RANGE, node.upper + _SHARE_OF_RANGE
    slack = _SHARE_OF_RANGE * node.span + _SHARE_OF_ORIGIN * abs(node.origin)
    step = target_step(node)
    return (node.lower - node.origin - slack) / step, (node.upper - node.origin + slack) / step


@inline
def _are_in_order(direction: int, left: float, right: float, lower: float, upper: float) -> bool:
    low = left if direction > 0 else right
    high = right if direction > 0 else left
    return (lower <= low) & (low <= high) & (high <= upper)


@helper
def values_obey(
    direction: int, left: float, right: float, node: Record, params: SplitParams
) -> bool:
    """Tell whether a cut's two values, in the node's integers, obey a direction that is not 0."""
    lower, upper = _integer_bounds(node, params)
    return _are_in_order(direction, left, right, lower, upper)


@inline
def obeys(
    direction: int, weight: Int, moment: Int, total: Array, node: Record, params: SplitParams
) -> bool:
    """Tell whether a cut obeys a direction, given the weight and the last moment on its left."""
    if direction == 0:
        return True
    left = float(moment) / float(weight)
    right = float(total[-1] - moment) / float(total[WEIGHT] - weight)
    return values_obey(direction, left, right, node, params)


@inline
def _may_reach(before: float, after: float, reach: float) -> bool:
    return max(before, after) + reach >= 0.0


@helper
def forbid_cuts(
    n_edges: int,
    side: int,
    direction: int,
    node: Record,
    params: SplitParams,
    workspace: BoundWorkspace,
) -> None:
    """Strike out of the EdgeScores what disobeys a direction: edges, and the insides of bins.

    Each condition on a cut is linear in the weight and the moment on its left. Inside a bin that
    moment strays only so far from the line between the edges. The proof is in
    docs/internals/exact-search.md.
    """
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    on_left, on_right = workspace.scratch[0], workspace.scratch[1]
    last = len(total) - 1
    moments = sums[last]
    weights = sums[WEIGHT]
    is_regression = params.criterion.is_regression
    squares = sums[SQUARES if is_regression else last]  # a label of 0 or 1 is its own square
    unit = 1.0 / node.square_factor if is_regression else 1.0
    lower, upper = _integer_bounds(node, params)
    mean = float(total[last]) / float(total[WEIGHT])
    extra = side * missing[last]
    other = total[last] - extra
    for j in range(n_edges + 1):
        on_left[j] = to_double(moments[j] + extra)
        on_right[j] = to_double(other - moments[j])

    all_squares = (squares[n_edges] + missing[SQUARES if is_regression else last]) * unit
    padding = PADDING * np.sqrt(all_squares * total[WEIGHT])  # no moment exceeds that root
    # The side that must have the lower value, and the other. With no bound, any side will do.
    low, low_weight = (on_left, left) if direction > 0 else (on_right, right)
    high, high_weight = (on_right, right) if direction > 0 else (on_left, left)
    has_no_lower, has_no_upper = lower == -np.inf, upper == np.inf
    for j in range(n_edges):
        own = to_double(moments[j + 1] - moments[j])
        square = to_double(squares[j + 1] - squares[j]) * unit
        spread = square * to_double(weights[j + 1] - weights[j]) * (1 + PADDING) - own * own
        reach = np.sqrt(max(spread, 0.0)) / 2 + padding
        may_obey = _may_reach(
            mean * low_weight[j] - low[j], mean * low_weight[j + 1] - low[j + 1], reach
        )
        may_obey &= has_no_lower | _may_reach(
            low[j] - lower * low_weight[j], low[j + 1] - lower * low_weight[j + 1], reach
        )
        may_obey &= has_no_upper | _may_reach(
            upper * high_weight[j] - high[j], upper * high_weight[j + 1] - high[j + 1], reach
        )
        # A criterion's bound on the inside may lean on those of the edges, which are to go.
        insides[j] = max(insides[j], highs[j], highs[j + 1]) if may_obey else FORBIDDEN
    for j in range(n_edges):
        left_value = on_left[j] / max(left[j], 1.0)
        right_value = on_right[j] / max(right[j], 1.0)
        is_allowed = _are_in_order(direction, left_value, right_value, lower, upper)
        lows[j] = lows[j] if is_allowed else FORBIDDEN
        highs[j] = highs[j] if is_allowed else FORBIDDEN


@inline
def _middle(left: float, right: float, lower: float, upper: float) -> float:
    return min(max(left / 2 + right / 2, lower), upper)


@inline
def bound_siblings(
    left: Record, right: Record, left_value: float, right_value: float, direction: int
) -> None:
    """Narrow the bounds that two new NODEs have from their parent, which split in a direction."""
    middle = _middle(left_value, right_value, left.lower, left.upper)
    if direction > 0:
        left.upper = right.lower = middle
    elif direction < 0:
        left.lower = right.upper = middle


@kernel
def bound_children(children: Nodes, values: Float64Matrix, directions: Int64s) -> None:
    """Do the same for pairs of NODEs, given the direction of each pair."""
    for pair in range(len(directions)):
        i = 2 * pair
        bound_siblings(
            children[i], children[i + 1], values[i, -1], values[i + 1, -1], directions[pair]
        )


@kernel
def clip_values(
    right_children: Int64s, directions: Int64s, values: Float64s, bounds: Float64Matrix
) -> None:
    """Hold the values of a finished binary tree within their bounds.

    `directions` is by node. `bounds` is (nodes, 2) scratch, which must have the root's.
    """
    for node in range(len(values)):
        lower, upper = bounds[node, 0], bounds[node, 1]
        values[node] = min(max(values[node], lower), upper)
        left, right = node + 1, right_children[node]
        if right < 0:
            continue
        middle = _middle(values[left], values[right], lower, upper)
        bounds[left, 0] = middle if directions[node] < 0 else lower
        bounds[left, 1] = middle if directions[node] > 0 else upper
        bounds[right, 0] = middle if directions[node] > 0 else lower
        bounds[right, 1] = middle if directions[node] < 0 else upper
