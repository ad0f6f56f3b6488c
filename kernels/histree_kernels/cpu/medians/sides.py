"""The absolute error of both sides of a cut, as rows move from one to the other.

A node's rows are *ranked* by their target. A side's error follows from the weight and the moment
that it has below its median, so each side keeps a *cursor* there. A moved row mostly shifts the
cursor by a rank or two. So that a heavy one cannot send it on a long walk, the ranks are also
summed in blocks of 16, 256 and so on, which it can skip. A move thus costs O(log n) at worst.

    level 1   |        0-15       |       16-31       |
    level 0   |0|1|2|3| ... |14|15|16|17|  ...  |30|31|

The sums are integers, so equal errors tie exactly.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import by_reference, helper, inline
from histree_kernels.cpu.jit.intrinsics import add_vector, prefetch, stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.monotonic import values_obey
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace, order_workspace
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import NO_CUT, id_of, is_allowed, rank_of
from histree_kernels.cpu.statistics.medians import sort_targets
from histree_kernels.cpu.statistics.quantise import entry_weight, integer_target, moment_of
from histree_kernels.records import (
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Float64Matrix,
    Int,
    Int64Cube,
    Int64Matrix,
    Int64s,
    Record,
    Sample,
    SplitParams,
    Uint32Matrix,
)

_BITS = 4  # a block holds 2**_BITS of those of the level below
_MOST_LEVELS = 8
_LOOK_AHEAD = 16  # rows
_MOVED, _REST, _WHOLE = range(3)  # the two sides, and the node
# A slot has the weight and the moment of the moved rows of its ranks, and then those of all.
_SLOT = 4
_RANK, _WEIGHT_BELOW, _MOMENT_BELOW, _MOMENT = range(4)  # a cursor, and its side's whole moment


@by_reference
class Sides(NamedTuple):
    """One thread's scratch arrays. The first axis of each matrix is the output."""

    slots: Int64Matrix  # level after level
    levels: Int64s  # the first slot of each, and at the end their number
    ranks: Uint32Matrix  # by id
    targets: Float64Matrix  # by rank, in the node's integers
    cursors: Int64Cube  # (outputs, 3, 4): of the two sides, and of the node
    errors: Int64s  # of the whole node, by output
    moved: Int64s  # the number and the weight of the moved rows
    total: Int64s  # the same of all
    sorting: OrderWorkspace


def sides_workspace(n_ids: int, params: SplitParams) -> Sides:
    """Allocate Sides for rows whose ids are below some number."""
    n_outputs = params.n_outputs
    n_slots = n_ids + n_ids // (2**_BITS - 1) + _MOST_LEVELS + 2**_BITS
    moved, total = padded_zeros((2, 2), np.int64)
    return Sides(
        slots=np.empty((n_outputs, _SLOT * n_slots), np.int64),
        levels=padded_zeros(_MOST_LEVELS + 1, np.int64),
        ranks=np.empty((n_outputs, n_ids), np.uint32),
        targets=np.empty((n_outputs, n_ids)),
        cursors=padded_zeros((n_outputs, 3, 4), np.int64),
        errors=padded_zeros(n_outputs, np.int64),
        moved=moved,
        total=total,
        sorting=order_workspace(n_ids),
    )


@inline
def _block(slots: Array, slot: Int, side: Int) -> tuple[int, int]:
    """Return the weight and the moment that a side has in a slot."""
    own = slots[np.uintp(_SLOT * slot) :]
    if side == _MOVED:
        return own[0], own[1]
    return own[2] - own[0], own[3] - own[1]


@inline
def _seek(
    slots: Array, levels: Array, side: Int, cursor: Array, least: int
) -> tuple[int, int, int]:
    """Return the first rank up to which a side has some weight, and what it has below that."""
    rank, weight, moment = cursor[_RANK], cursor[_WEIGHT_BELOW], cursor[_MOMENT_BELOW]
    level = 0
    top = levels[-1] - 1
    while weight >= least:
        own_weight, own_moment = _block(slots, levels[level] + (rank >> _BITS * level) - 1, side)
        if level > 0 and weight - own_weight < least:
            level -= 1
            continue
        rank -= 1 << _BITS * level
        weight, moment = weight - own_weight, moment - own_moment
        level += (level < top) & (rank & ((1 << _BITS * (level + 1)) - 1) == 0)
    level = 0
    while level >= 0:
        own_weight, own_moment = _block(slots, levels[level] + (rank >> _BITS * level), side)
        if weight + own_weight >= least:
            level -= 1
            continue
        rank += 1 << _BITS * level
        weight, moment = weight + own_weight, moment + own_moment
        level += (level < top) & (rank & ((1 << _BITS * (level + 1)) - 1) == 0)
    return rank, weight, moment


@inline
def _error(output: int, side: Int, weight: int, node: Record, sides: Sides) -> int:
    """Bring a side's cursor to its median, and return its weight x mean absolute error."""
    cursor = sides.cursors[output, side]
    rank, weight_below, moment_below = _seek(
        sides.slots[output], sides.levels, side, cursor, (weight + 1) >> 1
    )
    cursor[_RANK], cursor[_WEIGHT_BELOW], cursor[_MOMENT_BELOW] = rank, weight_below, moment_below
    median = sides.targets[output, np.uintp(rank)]
    surplus = weight - 2 * weight_below
    at_median = int(median) * surplus if node.has_exact_moments else int(median * surplus)
    return cursor[_MOMENT] - 2 * moment_below - at_median


@helper
def _median(output: Int, side: Int, weight: int, sides: Sides) -> float:
    """Return a side's median. Where its weight parts evenly, that lies between two targets."""
    cursor = sides.cursors[output, side]
    median = 0.0
    for least in (weight + 1) >> 1, (weight >> 1) + 1:
        rank = _seek(sides.slots[output], sides.levels, side, cursor, least)[0]
        median += sides.targets[output, rank] / 2
    return median


@inline
def median_of_moved(output: Int, sides: Sides) -> float:
    """Return the median of the moved rows, in the node's integers."""
    return _median(output, np.int64(_MOVED), sides.moved[WEIGHT], sides)


@helper
def _order_ties(weights: Array, sorting: OrderWorkspace) -> None:
    """Put equal targets in the order of their weights, or rounding would depend on the rows'."""
    targets, ids = sorting.values, sorting.ids
    start = 0
    while start < len(weights):
        target = targets[start]
        stop = start + 1
        while stop < len(weights) and targets[stop] == target:
            stop += 1
        if stop - start > 1:
            for i in range(start, stop):
                stay_scalar()
                targets[i] = weights[ids[i]]
            sort_by_value(targets[start:stop], ids[start:stop], sorting.sort)
            targets[start:stop] = target
        start = stop


@helper
def _rank_output(
    node: Record, output: int, ids: Array, sample: Sample, params: SplitParams, sides: Sides
) -> None:
    sort_targets(node, output, sample, params, sides.sorting)
    if not node.has_exact_moments:
        _order_ties(sample.weights[node.start : node.stop], sides.sorting)
    slots = sides.slots[output]
    levels = sides.levels
    for i in range(_SLOT * (levels[levels[-1] - 1] + 2**_BITS)):
        slots[i] = 0
    all_weight = all_moment = 0
    for rank in range(len(ids)):
        position = sides.sorting.ids[rank]
        entry = node.start + np.int64(position)
        target = sides.sorting.values[rank]
        weight = entry_weight(node, sample, entry)
        moment = moment_of(node, sample, entry, weight, target)
        sides.ranks[output, ids[position]] = rank
        offset = (target - node.origin) * node.target_factor * node.moment_factor
        sides.targets[output, rank] = (
            integer_target(node, target) if node.has_exact_moments else offset
        )
        all_weight, all_moment = all_weight + weight, all_moment + moment
        for level in range(levels[-1]):
            stay_scalar()
            add_vector(
                slots, _SLOT * (levels[level] + (rank >> _BITS * level)) + 2, (weight, moment)
            )
    sides.total[WEIGHT] = all_weight
    cursors = sides.cursors[output]
    cursors[_REST, :] = 0
    cursors[_REST, _MOMENT] = all_moment
    sides.errors[output] = _error(output, _REST, all_weight, node, sides)
    for k in range(cursors.shape[1]):
        cursors[_WHOLE, k] = cursors[_REST, k]
        cursors[_MOVED, k] = 0


@helper
def rank_rows(node: Record, ids: Array, sample: Sample, params: SplitParams, sides: Sides) -> None:
    """Prepare for a node, with no row moved. `ids` has one for each of its entries."""
    levels = sides.levels
    size = len(ids)
    n_levels = 1
    while size > 2**_BITS:
        levels[n_levels] = levels[n_levels - 1] + size
        size = (size + 2**_BITS - 1) >> _BITS
        n_levels += 1
    levels[-1] = n_levels
    sides.total[ROWS] = len(ids)
    sides.moved[ROWS] = sides.moved[WEIGHT] = 0
    for output in range(params.n_outputs):
        _rank_output(node, output, ids, sample, params, sides)


@inline
def _move_row(row_id: Int, sign: int, sides: Sides) -> None:
    levels = sides.levels
    weight = 0
    for output in range(len(sides.errors)):
        stay_scalar()
        slots = sides.slots[output]
        rank = np.int64(sides.ranks[output, row_id])
        weight = sign * slots[np.uintp(_SLOT * rank + 2)]
        moment = sign * slots[np.uintp(_SLOT * rank + 3)]
        for level in range(levels[-1]):
            stay_scalar()
            add_vector(slots, _SLOT * (levels[level] + (rank >> _BITS * level)), (weight, moment))
        for side, change in (_MOVED, 1), (_REST, -1):
            cursor = sides.cursors[output, side]
            is_below = rank < cursor[_RANK]
            cursor[_WEIGHT_BELOW] += change * weight * is_below
            cursor[_MOMENT_BELOW] += change * moment * is_below
            cursor[_MOMENT] += change * moment
    sides.moved[ROWS] += sign
    sides.moved[WEIGHT] += weight


@inline
def _fetch_ahead(items: Array, i: int, sides: Sides) -> None:
    later = id_of(items[np.uintp(min(i + _LOOK_AHEAD, len(items) - 1))])
    prefetch(sides.slots[0], _SLOT * np.int64(sides.ranks[0, later]))


@helper
def move_rows(items: Array, sign: int, sides: Sides) -> None:
    """Move the rows of some items of an order or, with a sign of -1, move them back."""
    for i in range(len(items)):
        _fetch_ahead(items, i, sides)
        _move_row(id_of(items[i]), sign, sides)


@helper
def move_all_back(items: Array, sides: Sides) -> None:
    """Undo every move. The moved rows must be among those of some items."""
    if sides.moved[ROWS] == 0:
        return
    levels = sides.levels
    sides.moved[ROWS] = sides.moved[WEIGHT] = 0
    for output in range(len(sides.errors)):
        slots = sides.slots[output]
        is_every_row = len(items) == sides.total[ROWS]  # then they are best visited in order
        for i in range(len(items)):
            rank = i if is_every_row else np.int64(sides.ranks[output, id_of(items[i])])
            for level in range(levels[-1]):
                stay_scalar()
                first = np.uintp(_SLOT * (levels[level] + (rank >> _BITS * level)))
                slots[first] = slots[first + np.uintp(1)] = 0
        cursors = sides.cursors[output]
        for k in range(cursors.shape[1]):
            cursors[_REST, k] = cursors[_WHOLE, k]
            cursors[_MOVED, k] = 0


@inline
def _score(direction: int, node: Record, params: SplitParams, sides: Sides) -> float:
    moved = sides.moved[WEIGHT]
    rest = sides.total[WEIGHT] - moved
    if not is_allowed(sides.moved[ROWS], moved, sides.total, node, params):
        return NO_SCORE
    score = 0.0
    for output in range(len(sides.errors)):
        drop = sides.errors[output] - _error(output, _MOVED, moved, node, sides)
        score += float(drop - _error(output, _REST, rest, node, sides))
    if direction:
        of_rest = _median(np.int64(0), np.int64(_REST), rest, sides)
        if not values_obey(direction, median_of_moved(np.int64(0), sides), of_rest, node, params):
            return NO_SCORE
    return max(score, 0.0)


@helper
def score_moved(direction: int, node: Record, params: SplitParams, sides: Sides) -> float:
    """Score the cut that has the moved rows on its left, or return NO_SCORE if it is forbidden."""
    return _score(direction, node, params, sides)


@helper
def best_median_cut(
    order: Array,
    sign: int,
    direction: int,
    node: Record,
    params: SplitParams,
    best: float,
    sides: Sides,
) -> tuple[float, int]:
    """Do as a criterion's `best_cut`. With a sign of -1, the moved rows are those on the right."""
    position = NO_CUT
    for i in range(len(order) - 1):
        _fetch_ahead(order, i, sides)
        _move_row(id_of(order[i]), sign, sides)
        if rank_of(order[i]) != rank_of(order[i + 1]):
            score = _score(sign * direction, node, params, sides)
            if score > best:
                best = score
                position = i
    return best, position
