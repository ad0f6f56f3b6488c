"""Find the best cut among rows that are sorted by one feature.

The rows come as an *order*: int64 items with a rank in the high half and a cell's id in the low
half. A cut may fall wherever the rank changes. Each loop screens cuts cheaply, and leaves the
verdict on the few that might lead to the formulas of criteria.py.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.criteria.scores import (
    entropy_score,
    imbalance,
    is_allowed,
    squared_error_score,
    tabulated_change,
    tabulated_terms,
    xlogx,
)
from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.statistics.quantise import entry_moment, entry_weight
from histree_kernels.logarithm import TABLE_LIMIT, TABLE_UNIT, logs_for
from histree_kernels.records import (
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Int,
    Record,
    Sample,
    SplitParams,
    n_channels,
)

# One row in a node's integer units. With two classes, `moment` is the weight of the second.
CELL = np.dtype([("weight", "i8"), ("moment", "i8"), ("label", "u8")])
MISSING_RANK = (1 << 31) - 1
NO_CUT = -1
_JUST_UNDER_ONE = 1.0 - 2.0**-48
_EPSILON = 2.0**-52


@by_reference
class Sweep(NamedTuple):
    """What a sweep reads besides the order."""

    cells: Array
    left: Array  # the sums left of the first item; a sweep leaves them undefined
    total: Array  # the node's sums
    logs: Array | None


def sweep_workspace(n_cells: int, params: SplitParams) -> Sweep:
    """Allocate a Sweep."""
    sums = np.empty((2, n_channels(params)), np.int64)
    return Sweep(np.empty(n_cells, CELL), sums[0], sums[1], logs_for(params))


@inline
def make_item(rank: Int, cell_id: Int) -> Int:
    """Pack an item of an order."""
    return (np.int64(rank) << 32) | np.int64(cell_id)


@inline
def id_of(item: int) -> np.uint32:
    """Return an item's cell id."""
    return np.uint32(item)


@inline
def rank_of(item: int) -> int:
    """Return an item's rank."""
    return item >> 32


@helper
def rank_values(values: Array, ids: Array, order: Array) -> None:
    """Make an order from sorted values."""
    rank, previous = 0, np.nan
    for i in range(len(values)):
        rank += values[i] != previous
        previous = values[i]
        order[i] = make_item(rank, ids[i])


@inline
def fill_cell(cell: Record, node: Record, sample: Sample, entry: Int) -> None:
    """Quantise an entry."""
    row = sample.rows[np.uintp(entry)]
    cell.weight = entry_weight(node, sample, entry)
    if len(sample.labels):
        cell.label = sample.labels[row]
        cell.moment = cell.weight * np.int64(sample.labels[row] != 0)
    else:
        cell.label = 0
        cell.moment = entry_moment(node, sample, entry, cell.weight)


@inline
def clear(sums: Array) -> None:
    """Empty a sums vector."""
    for k in range(len(sums)):
        stay_scalar()
        sums[k] = 0


@inline
def add_cell(sums: Array, cell: Record, params: SplitParams) -> None:
    """Add a cell to a sums vector."""
    sums[ROWS] += 1
    sums[WEIGHT] += cell.weight
    sums[np.uintp(MOMENTS) + cell.label] += cell.weight if params.n_classes else cell.moment


@inline
def _may_cut(
    order: Array, i: int, left_weight: int, sweep: Sweep, node: Record, params: SplitParams
) -> bool:
    return rank_of(order[i]) != rank_of(order[i + 1]) and is_allowed(
        sweep.left[ROWS] + i + 1, left_weight, sweep.total, node, params
    )


@inline
def _sweep_one_moment(
    order: Array, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep for squared error or two-class Gini: cut_score, with the sums in registers."""
    weight, moment = sweep.left[WEIGHT], sweep.left[-1]
    total_weight, total_moment = sweep.total[WEIGHT], sweep.total[-1]
    position, incumbent = NO_CUT, best * total_weight * _JUST_UNDER_ONE
    for i in range(len(order) - 1):
        cell = sweep.cells[id_of(order[i])]
        weight, moment = weight + cell.weight, moment + cell.moment
        left_weight, right_weight = float(weight), float(total_weight - weight)
        gap = imbalance(moment, total_moment, left_weight, right_weight)
        if gap * gap > incumbent * (left_weight * right_weight):
            score = gap * gap / (left_weight * right_weight * float(total_weight))
            if score > best and _may_cut(order, i, weight, sweep, node, params):
                best, position, incumbent = score, i, score * total_weight * _JUST_UNDER_ONE
    return best, position


@helper
def _sweep_gini(
    order: Array, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep for Gini at a cost per row that does not grow with the classes."""
    left, total = sweep.left[MOMENTS:], sweep.total[MOMENTS:]
    # The score's numerator is |W left - w total|**2, which expands into these three products.
    left_left = left_total = total_total = 0.0
    for k in range(len(total)):
        stay_scalar()
        left_left += float(left[k]) * float(left[k])
        left_total += float(left[k]) * float(total[k])
        total_total += float(total[k]) * float(total[k])
    weight, total_weight = sweep.left[WEIGHT], sweep.total[WEIGHT]
    whole = float(total_weight)
    # Covers the rounding that the running products can gather.
    total_total += 8 * _EPSILON * (len(order) + len(total) + 8) * whole * whole
    position = NO_CUT
    for i in range(len(order) - 1):
        cell = sweep.cells[id_of(order[i])]
        before, added = left[cell.label], cell.weight
        left[cell.label] = before + added
        weight += added
        left_left += float(added) * (2.0 * float(before) + float(added))
        left_total += float(added) * float(total[cell.label])
        if rank_of(order[i]) == rank_of(order[i + 1]):
            continue
        part = float(weight)
        estimate = whole * (left_left * whole - 2.0 * left_total * part) + total_total * part * part
        incumbent = best * whole * part * float(total_weight - weight)
        if estimate > incumbent and _may_cut(order, i, weight, sweep, node, params):
            sweep.left[WEIGHT] = weight
            score = squared_error_score(sweep.left, sweep.total, params)
            if score > best:
                best, position = score, i
    return best, position


@helper
def _sweep_tabulated_entropy(
    order: Array, sweep: Sweep, logs: Array, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep for entropy in a light node: cut_score, kept up to date in exact integers."""
    left, total = sweep.left[MOMENTS:], sweep.total[MOMENTS:]
    fixed = 0
    for k in range(len(total)):
        stay_scalar()
        fixed += tabulated_change(left[k], total[k], logs)
    weight, total_weight, position = sweep.left[WEIGHT], sweep.total[WEIGHT], NO_CUT
    for i in range(len(order) - 1):
        cell = sweep.cells[id_of(order[i])]
        before, of_class = left[cell.label], total[cell.label]
        left[cell.label] = before + cell.weight
        weight += cell.weight
        fixed += tabulated_terms(before + cell.weight, of_class, logs)
        fixed -= tabulated_terms(before, of_class, logs)
        score = max((fixed - tabulated_change(weight, total_weight, logs)) * TABLE_UNIT, 0.0)
        if score > best and _may_cut(order, i, weight, sweep, node, params):
            best, position = score, i
    return best, position


@inline
def _both_terms(left: int, total: int) -> float:
    return xlogx(float(left)) + xlogx(float(total - left))


@helper
def _sweep_entropy(
    order: Array, sweep: Sweep, logs: Array, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep for entropy at a cost per row that does not grow with the classes."""
    left, total = sweep.left[MOMENTS:], sweep.total[MOMENTS:]
    weight, total_weight, position = sweep.left[WEIGHT], sweep.total[WEIGHT], NO_CUT
    # The factor covers the rounding that the running sum can gather.
    running = xlogx(float(total_weight)) * (1 + 16 * _EPSILON * (len(order) + len(total) + 8))
    for k in range(len(total)):
        stay_scalar()
        running += _both_terms(left[k], total[k]) - xlogx(float(total[k]))
    for i in range(len(order) - 1):
        cell = sweep.cells[id_of(order[i])]
        before, of_class = left[cell.label], total[cell.label]
        left[cell.label] = before + cell.weight
        weight += cell.weight
        running += _both_terms(before + cell.weight, of_class) - _both_terms(before, of_class)
        if _may_cut(order, i, weight, sweep, node, params) and (
            running - _both_terms(weight, total_weight) > best
        ):
            sweep.left[WEIGHT] = weight
            score = entropy_score(sweep.left, sweep.total, logs)
            if score > best:
                best, position = score, i
    return best, position


@inline
def best_cut(
    order: Array,
    sweep: Sweep,
    logs: Array | None,
    node: Record,
    params: SplitParams,
    to_beat: float,
) -> tuple[float, int]:
    """Return the best score above `to_beat` and the item that its first cut follows, or NO_CUT."""
    if logs is None:
        if params.n_classes <= 2:
            return _sweep_one_moment(order, sweep, node, params, to_beat)
        return _sweep_gini(order, sweep, node, params, to_beat)
    if sweep.total[WEIGHT] <= TABLE_LIMIT:
        return _sweep_tabulated_entropy(order, sweep, logs, node, params, to_beat)
    return _sweep_entropy(order, sweep, logs, node, params, to_beat)


@inline
def offer(split: Record, score: float, feature: int, threshold: float, missing: int) -> None:
    """Replace the best split so far, by the tie rule, if this one wins.

    Features must be offered in rising order, and missing-right before missing-left.
    """
    is_lower_tie = score == split.score and feature == split.feature and threshold < split.threshold
    if score > split.score or is_lower_tie:
        split.score, split.feature = score, feature
        split.threshold, split.missing = threshold, missing
