"""The exact search: bound the gain inside each bin, and sort the rows of those that might win.

The rows of a bin can add to the left sum of gradients anything between the sum of their negative
ones and that of their positive ones. With the hessians that makes a box. The gain is convex, so it
is highest at a corner. A bin is *open* if that reaches the best gain at any edge.
"""

import numpy as np

from histree_kernels.boosting import (
    GRADIENT_SUM,
    HESSIAN_SUM,
    POSITIVE_SUM,
    ROW_COUNT,
    GatherJobs,
)
from histree_kernels.cpu.boost.gains import (
    ROUNDING,
    Judge,
    cut_gain,
    free_gain,
    held_value,
    judge_of,
    least_gain,
    set_cut,
)
from histree_kernels.cpu.boost.gradients import gradient_field, hessian_field
from histree_kernels.cpu.boost.growth import NO_NODE, Growth, SearchScratch
from histree_kernels.cpu.boost.partition import list_block, marked_rows
from histree_kernels.cpu.boost.rows import BLOCK_ROWS, Rows
from histree_kernels.cpu.boost.search import in_missing_bin
from histree_kernels.cpu.columns import gather, take
from histree_kernels.cpu.jit import helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.intrinsics import mask_between
from histree_kernels.cpu.search.best_threshold import midpoint
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.records import (
    LEFT,
    RIGHT,
    Array,
    BoolMatrix,
    Bools,
    Record,
)


@helper
def find_incumbents(growth: Growth) -> None:
    """Fill the incumbent of each node that has been searched at the edges."""
    for place in range(2 * growth.progress[0].n_steps):
        position = growth.steps[place >> 1, place & 1]
        if position != NO_NODE:
            best = least_gain(growth.nodes[position])
            for cut in growth.cuts[place]:
                best = max(best, cut.gain)
            growth.incumbents[place] = best


@inline
def _most_worth(low: float, high: float, hessian: float, judge: Judge) -> float:
    return max(-low * held_value(low, hessian, judge), -high * held_value(high, hessian, judge))


@inline
def _bound(
    is_held: bool, low: float, high: float, light: float, heavy: float, judge: Judge
) -> float:
    """Bound the gain of the cuts whose left sums lie in a box."""
    if is_held:  # the gain is not convex then, but each side's worth is highest at a corner
        left = _most_worth(low, high, light, judge)
        others = judge.gradient - high, judge.gradient - low
        right = _most_worth(others[0], others[1], judge.hessian - heavy, judge)
        return left + right - judge.worth + ROUNDING * (abs(left) + abs(right))
    at_low = max(free_gain(low, light, judge), free_gain(low, heavy, judge))
    at_high = max(free_gain(high, light, judge), free_gain(high, heavy, judge))
    return max(at_low, at_high) * (1 + ROUNDING)


@inline
def _mark_bins(
    is_held: bool,
    histogram: Array,
    first: int,
    has_extra: bool,
    least: float,
    judge: Judge,
    is_open: Array,
) -> None:
    """Open the bins whose bound reaches `least`, with the missing rows on the left or not."""
    stop = first + len(is_open) + 1
    gradients, hessians = histogram[GRADIENT_SUM][first:stop], histogram[HESSIAN_SUM][first:stop]
    counts, positives = histogram[ROW_COUNT][first:stop], histogram[POSITIVE_SUM][first:stop]
    extra_gradient = in_missing_bin(gradients) * has_extra
    extra_hessian = in_missing_bin(hessians) * has_extra
    extra_rows = in_missing_bin(counts) * has_extra
    gradient = hessian = n_rows = positive = 0.0  # before the bin
    for j in range(len(is_open)):
        rise = positives[j] - positive
        low, high = gradients[j] - rise + extra_gradient, gradient + rise + extra_gradient
        light = max(hessian + extra_hessian, judge.min_hessian)
        heavy = min(hessians[j] + extra_hessian, judge.hessian - judge.min_hessian)
        may_hold_cut = (counts[j] > n_rows) & (light <= heavy)
        may_hold_cut &= counts[j] + extra_rows >= judge.min_rows
        may_hold_cut &= judge.n_rows - (n_rows + extra_rows) >= judge.min_rows
        is_open[j] |= may_hold_cut & (_bound(is_held, low, high, light, heavy, judge) >= least)
        gradient, hessian, n_rows, positive = gradients[j], hessians[j], counts[j], positives[j]


@subroutine
def open_bins(place: int, feature: int, growth: Growth, is_open: Bools) -> int:
    """Mark a feature's open bins. Return the rows in the mixed ones, or -1 if none is open."""
    features = growth.features
    position = growth.steps[place >> 1, place & 1]
    if position == NO_NODE or features.is_categorical[feature]:
        return -1
    if not growth.is_allowed[place, features.owners[feature]]:
        return -1
    node = growth.nodes[position]
    judge = judge_of(node, feature, growth)
    first, stop = features.offsets[feature], features.offsets[feature + 1]
    histogram = growth.pool[node.slot]
    counts = histogram[ROW_COUNT][first:stop]
    least = growth.incumbents[place] - 2 * ROUNDING * abs(judge.worth)
    for code in range(len(is_open)):
        is_open[code] = False
    known = is_open[: stop - first - 1]
    for has_extra in range(1 + (in_missing_bin(counts) > 0)):
        if node.lowest > -np.inf or node.highest < np.inf:
            _mark_bins(True, histogram, first, has_extra > 0, least, judge, known)
        else:
            _mark_bins(False, histogram, first, has_extra > 0, least, judge, known)
    growth.cuts[place, feature].gain = 0.0  # if it was the best, the sweep finds it again
    n_items = -1
    for code in range(len(known)):
        if known[code]:
            n_rows = counts[code] - (counts[code - 1] if code else 0.0)
            n_items = max(n_items, 0) + int(n_rows) * features.is_mixed[first + code]
    return n_items


@inline
def _offer(
    cut: Record, sums: tuple[float, ...], threshold: float, branch: int, judge: Judge
) -> None:
    gain = cut_gain(sums[0], sums[1], sums[2], judge)
    if gain > cut.gain or (gain == cut.gain and threshold < cut.threshold):
        set_cut(cut, gain, sums[0], sums[1], sums[2])
        cut.threshold = threshold
        cut.missing_branch = branch


@subroutine
def sweep_bins(
    place: int, feature: int, n_items: int, is_open: Bools, growth: Growth, scratch: SearchScratch
) -> None:
    """Fill a feature's CUT. The scratch has the values and words of its open, mixed bins."""
    values, ids, features = scratch.values, scratch.ids, growth.features
    for i in range(n_items):
        ids[i] = i
    sort_by_value(values[:n_items], ids[:n_items], scratch.sort)
    node = growth.nodes[growth.steps[place >> 1, place & 1]]
    judge = judge_of(node, feature, growth)
    first, stop = features.offsets[feature], features.offsets[feature + 1]
    histogram = growth.pool[node.slot]
    gradients, hessians = histogram[GRADIENT_SUM][first:stop], histogram[HESSIAN_SUM][first:stop]
    counts = histogram[ROW_COUNT][first:stop]
    bits = growth.limits[0].gradient_bits
    cut = growth.cuts[place, feature]
    extra = 0.0, 0.0, 0.0
    for branch in (RIGHT, LEFT):
        item = 0
        previous = np.nan  # the highest value so far, if its bin is open
        sums = extra
        for code in range(stop - first - 1):
            after = gradients[code] + extra[0], hessians[code] + extra[1], counts[code] + extra[2]
            if after[2] == sums[2]:
                continue
            if not is_open[code]:
                previous = np.nan
            elif not features.is_mixed[first + code]:
                if not np.isnan(previous):
                    _offer(
                        cut, sums, midpoint(previous, features.edges[first + code]), branch, judge
                    )
                previous = features.edges[first + code]
            else:
                while sums[2] < after[2]:
                    if values[item] > previous:
                        _offer(cut, sums, midpoint(previous, values[item]), branch, judge)
                    previous = values[item]
                    word = scratch.words[ids[item]]
                    gradient = gradient_field(word, bits) - (1 << (bits - 1))
                    sums = sums[0] + gradient, sums[1] + hessian_field(word, bits), sums[2] + 1
                    item += 1
            sums = after
        _offer(cut, sums, np.inf, branch, judge)  # the known values against the missing
        extra = in_missing_bin(gradients), in_missing_bin(hessians), in_missing_bin(counts)
        if extra[2] == 0:
            return


@subroutine
def gather_items(
    position: int, feature: int, is_wanted: Bools, rows: Rows, scratch: SearchScratch
) -> int:
    """Fill the scratch's values and words from a node's rows in some bins. Return their number."""
    codes, found = rows.codes.by_column[feature], scratch.ids
    low, high = 0, len(is_wanted) - 1
    while low < high and not is_wanted[low]:
        low += 1
    while low < high and not is_wanted[high]:
        high -= 1
    n_found = 0
    for shard in range(len(rows.ranges)):
        for place in range(rows.ranges[shard, position, 0], rows.ranges[shard, position, 1]):
            block = rows.blocks[np.uintp(place)]
            first_row = np.int64(block) * BLOCK_ROWS
            mask = rows.masks[np.uintp(place)] & rows.drawn[block]
            mask &= mask_between(codes, first_row, np.uint8(low), np.uint8(high))
            mask = marked_rows(codes, first_row, mask, is_wanted)
            n_found += list_block(first_row, mask, found[np.uintp(n_found) :])
    gather(rows.columns[feature], found[:n_found], scratch.values)
    take(rows.words[0], found[:n_found], scratch.words)
    return n_found


@helper
def _keep_mixed(feature: int, is_open: Array, growth: Growth, is_wanted: Array) -> None:
    first, stop = growth.features.offsets[feature], growth.features.offsets[feature + 1]
    for code in range(stop - first):
        is_wanted[code] = is_open[code] & growth.features.is_mixed[first + code]


@helper
def refine_in_place(
    place: int, feature: int, growth: Growth, rows: Rows, scratch: SearchScratch
) -> None:
    """Do all of it for rows that are at hand."""
    n_items = open_bins(place, feature, growth, scratch.is_open)
    if n_items > 0:
        position = growth.steps[place >> 1, place & 1]
        _keep_mixed(feature, scratch.is_open, growth, scratch.is_wanted)
        gather_items(position, feature, scratch.is_wanted, rows, scratch)
    if n_items >= 0:
        sweep_bins(place, feature, n_items, scratch.is_open, growth, scratch)


@kernel
def list_open_bins(
    growth: Growth, jobs: GatherJobs, is_open: BoolMatrix, is_wanted: BoolMatrix
) -> int:
    """For rows that are elsewhere, list the features that have open bins. Return their number."""
    find_incumbents(growth)
    n_jobs = 0
    for place in range(2 * growth.progress[0].n_steps):
        for feature in range(len(growth.features.owners)):
            job = jobs[n_jobs]
            job.node = growth.steps[place >> 1, place & 1]
            job.place = place
            job.feature = feature
            job.n_items = open_bins(place, feature, growth, is_open[n_jobs])
            _keep_mixed(feature, is_open[n_jobs], growth, is_wanted[n_jobs])
            n_jobs += job.n_items >= 0
    return n_jobs


@kernel
def gather_job(
    position: int, feature: int, is_wanted: Bools, rows: Rows, workspace: SearchScratch
) -> int:
    """Do one such job on a partition."""
    return gather_items(position, feature, is_wanted, rows, workspace)


@kernel
def sweep_items(
    place: int, feature: int, n_items: int, is_open: Bools, growth: Growth, workspace: SearchScratch
) -> None:
    """Finish one such job, whose items are in the workspace."""
    sweep_bins(place, feature, n_items, is_open, growth, workspace)
