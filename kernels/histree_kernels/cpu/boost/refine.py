"""The exact search's second half: sort the rows of the open bins, and try each cut among them."""

import numpy as np

from histree_kernels.boosting import (
    GRADIENT_SUM,
    HESSIAN_SUM,
    ROW_COUNT,
    GatherJobs,
)
from histree_kernels.cpu.binning.encode import count_mixed_bins
from histree_kernels.cpu.boost.bounds import find_incumbents, open_bins
from histree_kernels.cpu.boost.gains import (
    Judge,
    Sums,
    cut_gain,
    in_missing_bin,
    judge_of,
    set_cut,
)
from histree_kernels.cpu.boost.gradients import gradient_field, hessian_field
from histree_kernels.cpu.boost.growth import Cells, Growth, SearchScratch
from histree_kernels.cpu.boost.partition import list_block, marked_rows
from histree_kernels.cpu.boost.recount import recount
from histree_kernels.cpu.boost.rows import BLOCK_ROWS, Rows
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

_RECOUNTED_ROWS = 24  # in an open bin, on average; fewer cost less to sort than to count again


@inline
def _offer(cut: Record, sums: Sums, threshold: float, branch: int, judge: Judge) -> None:
    gain = cut_gain(sums[0], sums[1], sums[2], judge)
    if gain > cut.gain or (gain == cut.gain and threshold < cut.threshold):
        set_cut(cut, gain, sums[0], sums[1], sums[2])
        cut.threshold = threshold
        cut.missing_branch = branch


@subroutine
def sweep_cells(
    place: int, feature: int, n_items: int, cells: Cells, growth: Growth, scratch: SearchScratch
) -> None:
    """Fill a feature's CUT. The scratch has the values and words of the open, mixed cells."""
    values, ids = scratch.values, scratch.ids
    for i in range(n_items):
        ids[i] = i
    sort_by_value(values[:n_items], ids[:n_items], scratch.sort)
    judge = judge_of(growth.nodes[growth.steps[place >> 1, place & 1]], feature, growth)
    histogram, first, stop, is_open, is_mixed, edges = cells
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
            elif not is_mixed[first + code]:
                if not np.isnan(previous):
                    _offer(cut, sums, midpoint(previous, edges[first + code]), branch, judge)
                previous = edges[first + code]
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


@helper
def _sweep_bins(
    place: int, feature: int, n_items: int, is_open: Array, growth: Growth, scratch: SearchScratch
) -> None:
    features = growth.features
    histogram = growth.pool[growth.nodes[growth.steps[place >> 1, place & 1]].slot]
    first, stop = features.offsets[feature], features.offsets[feature + 1]
    cells = Cells(histogram, first, stop, is_open, features.is_mixed, features.edges)
    sweep_cells(place, feature, n_items, cells, growth, scratch)


@subroutine
def list_wanted(
    position: int, feature: int, is_wanted: Bools, rows: Rows, scratch: SearchScratch
) -> int:
    """Fill the scratch's ids and words from a node's rows in some bins. Return their number."""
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
    take(rows.words[0], found[:n_found], scratch.words)
    return n_found


@subroutine
def refine_in_place(
    place: int, feature: int, growth: Growth, rows: Rows, scratch: SearchScratch
) -> None:
    """Do the exact search of one feature, for rows that are at hand."""
    n_items = open_bins(place, feature, growth, scratch.is_open, scratch.is_wanted)
    if n_items < 0:
        return
    if n_items > 0:
        list_wanted(growth.steps[place >> 1, place & 1], feature, scratch.is_wanted, rows, scratch)
    if n_items <= _RECOUNTED_ROWS * count_mixed_bins(scratch.is_wanted):
        gather(rows.columns[feature], scratch.ids[:n_items], scratch.values)
        _sweep_bins(place, feature, n_items, scratch.is_open, growth, scratch)
        return
    n_items, n_cells = recount(place, feature, n_items, growth, rows, scratch)
    gather(rows.columns[feature], scratch.ids[:n_items], scratch.values)
    fine = scratch.fine
    cells = Cells(fine.histogram, 0, n_cells, fine.is_open, fine.is_mixed, fine.edges)
    sweep_cells(place, feature, n_items, cells, growth, scratch)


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
            job.n_items = open_bins(place, feature, growth, is_open[n_jobs], is_wanted[n_jobs])
            n_jobs += job.n_items >= 0
    return n_jobs


@kernel
def gather_job(
    position: int, feature: int, is_wanted: Bools, rows: Rows, workspace: SearchScratch
) -> int:
    """Do one such job on a partition."""
    n_items = list_wanted(position, feature, is_wanted, rows, workspace)
    gather(rows.columns[feature], workspace.ids[:n_items], workspace.values)
    return n_items


@kernel
def sweep_items(
    place: int, feature: int, n_items: int, is_open: Bools, growth: Growth, workspace: SearchScratch
) -> None:
    """Finish one such job, whose items are in the workspace."""
    _sweep_bins(place, feature, n_items, is_open, growth, workspace)
