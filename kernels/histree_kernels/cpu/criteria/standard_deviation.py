"""The standard deviation of the targets, which ID3 reduces."""

import numpy as np

from histree_kernels.cpu.histograms.cumulative import SQUARES
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace
from histree_kernels.cpu.statistics.quantise import target_step
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Record, SplitParams


@inline
def _spread(weight: int, moment: int, square: int, node: Record) -> float:
    """Return weight x standard deviation."""
    mean_square = float(weight) * (float(square) / node.square_factor)
    return np.sqrt(max(mean_square - float(moment) * float(moment), 0.0))


@inline
def _squared_error(weight: float, moment: int, square: float) -> float:
    return max(square - float(moment) * float(moment) / max(weight, 1.0), 0.0)


@inline
def cut_score(left: Array, total: Array, node: Record, params: SplitParams) -> float:
    """Score a cut."""
    weight = left[WEIGHT]
    moment = left[MOMENTS]
    square = left[MOMENTS + 1]
    all_weight = total[WEIGHT]
    all_moment = total[MOMENTS]
    all_square = total[MOMENTS + 1]
    right = _spread(all_weight - weight, all_moment - moment, all_square - square, node)
    sides = _spread(weight, moment, square, node) + right
    return max(_spread(all_weight, all_moment, all_square, node) - sides, 0.0)


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """Convert to the user's targets."""
    return drop * target_step(node)


@inline
def purity(sums: Array, node: Record, params: SplitParams) -> float:
    """Return minus weight x standard deviation."""
    return -_spread(sums[WEIGHT], sums[MOMENTS], sums[MOMENTS + 1], node)


@helper
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """Each side of a cut inside a bin has at least the squared error of the rows beyond the bin."""
    sums, missing, total = workspace.cumulative
    left, right, lows, highs, insides = workspace.edges
    left_errors, right_errors = workspace.scratch[0], workspace.scratch[1]
    unit = 1.0 / node.square_factor
    all_squares = sums[SQUARES, n_edges] + missing[SQUARES]
    for j in range(n_edges + 1):
        stay_scalar()
        moment = sums[MOMENTS, j] + side * missing[MOMENTS]
        square = sums[SQUARES, j] + side * missing[SQUARES]
        left_errors[j] = _squared_error(left[j], moment, square * unit)
        right_errors[j] = _squared_error(
            right[j], total[MOMENTS] - moment, (all_squares - square) * unit
        )
    whole = _spread(total[WEIGHT], total[MOMENTS], all_squares, node)
    # A row's square is rounded. A root turns an error e into one of at most sqrt(e).
    error = (total[ROWS] + PADDING * all_squares) * unit
    padding = 8.0 * np.sqrt(total[WEIGHT] * error)
    for j in range(n_edges):
        score = whole - np.sqrt(left[j] * left_errors[j]) - np.sqrt(right[j] * right_errors[j])
        lows[j], highs[j] = score - padding, score + padding
        # The bin's weight is shared out. The sum of the roots is concave, so it is least at an end.
        to_right = np.sqrt(left[j] * left_errors[j]) + np.sqrt(right[j] * right_errors[j + 1])
        to_left = np.sqrt(left[j + 1] * left_errors[j]) + np.sqrt(
            right[j + 1] * right_errors[j + 1]
        )
        insides[j] = whole - min(to_left, to_right) + padding
