"""The scores that only ID3, C4.5 and surrogates use, and the cells that they are summed from."""

import numpy as np

from histree_kernels.cpu.criteria.scores import cut_score, first_scored_moment, xlogx
from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import add_cell, fill_cell
from histree_kernels.cpu.statistics.quantise import nearest_square, weight_unit
from histree_kernels.records import (
    AGREEMENT,
    C45_SIDE_CAP,
    C45_TOLERANCE,
    DEVIATION,
    ENTROPY,
    MOMENTS,
    WEIGHT,
    Array,
    Record,
    Sample,
    SplitParams,
)


@inline
def fill_any_cell(
    cell: Record, node: Record, sample: Sample, branches: Array, entry: int, params: SplitParams
) -> None:
    """Quantise an entry. For AGREEMENT its label is its branch; with none it is weightless."""
    fill_cell(cell, node, sample, entry)
    if params.criterion == AGREEMENT:
        cell.weight *= branches[entry] >= 0
        cell.label = max(branches[entry], 0)


@inline
def add_any_cell(sums: Array, cell: Record, node: Record, params: SplitParams) -> None:
    """Add a cell to a sums vector of any criterion."""
    if cell.weight > 0:
        add_cell(sums, cell, params)
        if params.criterion == DEVIATION:
            sums[MOMENTS + 1] += nearest_square(node, cell.moment, cell.weight)


@inline
def _spread(weight: int, moment: int, square: int, node: Record) -> float:
    """Return weight x standard deviation."""
    mean_square = float(weight) * (float(square) / node.square_factor)
    return np.sqrt(max(mean_square - float(moment) * float(moment), 0.0))


@inline
def agreements(left: Array, total: Array) -> tuple[int, int]:
    """Return the weight that a cut sends its own branch's way: as it is, and with sides swapped."""
    first, second = MOMENTS, MOMENTS + 1
    return left[first] + total[second] - left[second], left[second] + total[first] - left[first]


@inline
def any_cut_score(
    left: Array, total: Array, node: Record, params: SplitParams, logs: Array | None
) -> float:
    """Return `cut_score`, for every criterion."""
    if params.criterion == AGREEMENT:
        straight, swapped = agreements(left, total)
        return float(max(straight, swapped))
    if params.criterion == DEVIATION:
        weight, moment, square = left[WEIGHT], left[MOMENTS], left[MOMENTS + 1]
        all_weight, all_moment, all_square = total[WEIGHT], total[MOMENTS], total[MOMENTS + 1]
        right = _spread(all_weight - weight, all_moment - moment, all_square - square, node)
        sides = _spread(weight, moment, square, node) + right
        return max(_spread(all_weight, all_moment, all_square, node) - sides, 0.0)
    return cut_score(left, total, params, logs)


@helper
def purity(sums: Array, node: Record, params: SplitParams) -> float:
    """Return minus weight x impurity, up to a term that is the same however rows are grouped."""
    if params.criterion == DEVIATION:
        return -_spread(sums[WEIGHT], sums[MOMENTS], sums[MOMENTS + 1], node)
    terms, weight = 0.0, float(sums[WEIGHT])
    for k in range(MOMENTS + first_scored_moment(params), len(sums)):
        stay_scalar()
        moment = float(sums[k])
        terms += xlogx(moment) if params.criterion == ENTROPY else moment * moment / weight
    return terms - xlogx(weight) if params.criterion == ENTROPY else terms


@inline
def user_weight(weight: int, node: Record, params: SplitParams) -> float:
    """Convert an integer weight to the user's units."""
    return float(weight) * weight_unit(node) * params.weight_unit


@inline
def least_side_weight(known_weight: int, node: Record, params: SplitParams) -> float:
    """Return the weight, in the user's units, that C4.5 asks of each side of a numeric cut."""
    share = params.side_share * user_weight(known_weight, node, params)
    if share < params.min_branch_weight + C45_TOLERANCE:
        return params.min_branch_weight
    return min(share, C45_SIDE_CAP)
