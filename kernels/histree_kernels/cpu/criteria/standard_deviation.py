"""The standard deviation of the targets, which ID3 reduces."""

import numpy as np

from histree_kernels.cpu.jit import inline
from histree_kernels.cpu.statistics.quantise import target_step
from histree_kernels.records import MOMENTS, WEIGHT, Array, Record, SplitParams


@inline
def _spread(weight: int, moment: int, square: int, node: Record) -> float:
    """Return weight x standard deviation."""
    mean_square = float(weight) * (float(square) / node.square_factor)
    return np.sqrt(max(mean_square - float(moment) * float(moment), 0.0))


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
