"""Gather and sort the raw values of open bins, and score every cut in and between them."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather, gather_codes
from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.criteria import cut_score, is_allowed, midpoint
from histree_kernels.cpu.histogram import add_bin, bin_size, clear, sum_bins
from histree_kernels.cpu.intrinsics import prefetch, stay_scalar
from histree_kernels.cpu.quantise import gain_of
from histree_kernels.cpu.sorting import SortSpace, sort_by_value, sort_space
from histree_kernels.cpu.sweep import (
    NO_CUT,
    Sweep,
    best_cut,
    fill_cell,
    offer,
    rank_values,
    sweep_space,
)
from histree_kernels.records import (
    BEST,
    MISSING_UNSEEN,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Bins,
    Record,
    Rules,
    Sample,
)

BLOCK_ROWS = 2048


class Dataset(NamedTuple):
    """Everything that is known about the rows."""

    columns: Array
    bins: Bins
    sample: Sample


class RefineSpace(NamedTuple):
    """One thread's scratch arrays."""

    is_known: Array  # by code: whether the job knows a bin's values
    is_gathered: Array  # by code: whether they have to be read
    starts: Array  # by code: where they lie in `values`
    stops: Array
    block_entries: Array
    block_rows: Array
    block_codes: Array
    block_values: Array
    values: Array
    ids: Array
    order: Array
    passed: Array  # the sums of the bins walked so far
    sweep: Sweep
    sort: SortSpace


def refine_space(n_cells: int, largest_bin: int, rules: Rules) -> RefineSpace:
    """Allocate a RefineSpace."""
    sweep = sweep_space(n_cells, rules)
    return RefineSpace(
        is_known=np.empty(256, np.bool_),
        is_gathered=np.empty(256, np.uint8),
        starts=np.empty(256, np.int64),
        stops=np.empty(256, np.int64),
        block_entries=np.empty(BLOCK_ROWS, np.uint32),
        block_rows=np.empty(BLOCK_ROWS, np.uint32),
        block_codes=np.empty(BLOCK_ROWS, np.uint8),
        block_values=np.empty(BLOCK_ROWS),
        values=np.empty(n_cells),
        ids=np.empty(n_cells, np.uint32),
        order=np.empty(n_cells, np.int64),
        passed=np.empty_like(sweep.total),
        sweep=sweep,
        sort=sort_space(largest_bin),
    )


@helper
def _lay_out_bins(
    job: Record, histogram: Array, is_open: Array, is_mixed: Array, rules: Rules, space: RefineSpace
) -> int:
    """Choose the job's bins, and return the number of cells to gather."""
    n_cells, needs_next = 0, False
    for code in range(len(histogram)):
        rows = bin_size(histogram, code, rules)[0] if code < len(histogram) - 1 else 0
        is_own = job.first_bin <= code < job.stop_bin
        # The cut after the job's last bin needs the lowest value of the next one.
        is_known = rows > 0 and is_open[code] and (is_own or needs_next)
        if rows > 0:
            needs_next = is_known and is_own
        space.is_known[code] = is_known
        space.is_gathered[code] = is_known and is_mixed[code]
        space.starts[code] = space.stops[code] = n_cells
        n_cells += rows * space.is_gathered[code]
    return n_cells


@helper
def _gather_cells(
    node: Record, feature: int, staged: Array, data: Dataset, space: RefineSpace
) -> None:
    entries, is_gathered, sample = space.block_entries, space.is_gathered, data.sample
    for start in range(node.start, node.stop, BLOCK_ROWS):
        rows, n_found = sample.rows[start : min(start + BLOCK_ROWS, node.stop)], 0
        codes = staged[start - node.start :] if len(staged) else space.block_codes
        if len(staged) == 0:
            gather_codes(data.bins.by_column[feature], rows, codes)
        for i in range(len(rows)):
            entries[np.uintp(n_found)] = i
            n_found += is_gathered[codes[i]]
        for i in range(n_found):
            row = space.block_rows[i] = rows[entries[i]]
            if len(sample.labels):
                prefetch(sample.labels, row)
            else:
                prefetch(sample.targets, row)
        gather(data.columns[feature], space.block_rows[:n_found], space.block_values)
        for i in range(n_found):
            code = codes[entries[i]]
            place = np.uintp(space.stops[code])
            space.stops[code] += 1
            space.values[place], space.ids[place] = space.block_values[i], place
            fill_cell(space.sweep.cells[place], node, sample, start + entries[i])


@inline
def _value_range(code: int, edges: Array, space: RefineSpace) -> tuple[float, float]:
    if space.is_gathered[code]:
        return space.values[space.starts[code]], space.values[space.stops[code] - 1]
    return edges[code], edges[code]


@helper
def _walk_bins(
    job: Record,
    node: Record,
    histogram: Array,
    edges: Array,
    missing: int,
    rules: Rules,
    split: Record,
    space: RefineSpace,
) -> None:
    """Offer the job's cuts in rising order, with the missing rows on one side."""
    passed, sweep, missing_code = space.passed, space.sweep, len(histogram) - 1
    clear(passed)
    if missing == 1:
        add_bin(passed, histogram, missing_code, rules)
    low, follows_known = 0.0, False
    for code in range(len(histogram)):
        if bin_size(histogram, code, rules)[0] == 0:
            continue
        is_known = space.is_known[code] or (code == missing_code and missing == 0)
        lowest, highest = _value_range(code, edges, space)
        is_cut = follows_known and is_known
        if is_cut and is_allowed(passed[ROWS], passed[WEIGHT], sweep.total, node, rules):
            score = cut_score(passed, sweep.total, rules, sweep.logs)
            offer(split, score, job.feature, midpoint(low, lowest), missing)
        if code >= job.stop_bin:
            break
        if space.is_gathered[code] and rules.splitter == BEST:
            start, stop = space.starts[code], space.stops[code]
            for k in range(len(passed)):
                stay_scalar()
                sweep.left[k] = passed[k]
            to_beat = np.nextafter(split.score, NO_SCORE)  # a tie may have a lower threshold
            score, i = best_cut(space.order[start:stop], sweep, sweep.logs, node, rules, to_beat)
            if i != NO_CUT:
                threshold = midpoint(space.values[start + i], space.values[start + i + 1])
                offer(split, score, job.feature, threshold, missing)
        add_bin(passed, histogram, code, rules)
        low, follows_known = highest, is_known


@helper
def refine_feature(
    job: Record,
    node: Record,
    histogram: Array,
    is_open: Array,
    staged: Array,
    data: Dataset,
    rules: Rules,
    split: Record,
    space: RefineSpace,
) -> None:
    """Offer the cuts of a REFINE_JOB. `space.sweep.total` must hold the node's sums.

    `staged` has the code of each of the node's entries, or is empty.
    """
    bins = data.bins
    first, last = bins.offsets[job.feature], bins.offsets[job.feature + 1]
    if _lay_out_bins(job, histogram, is_open, bins.is_mixed[first:last], rules, space):
        _gather_cells(node, job.feature, staged, data, space)
        for code in range(len(histogram)):
            if space.is_gathered[code]:
                start, stop = space.starts[code], space.stops[code]
                sort_by_value(space.values[start:stop], space.ids[start:stop], space.sort)
                rank_values(space.values[start:stop], space.ids[start:stop], space.order[start:])
    has_missing = bin_size(histogram, len(histogram) - 1, rules)[0] > 0
    for side in range(1 + has_missing):
        missing = side if has_missing else MISSING_UNSEEN
        _walk_bins(job, node, histogram, bins.edges[first:last], missing, rules, split, space)


@kernel
def refine_bins(
    jobs: Array,
    nodes: Array,
    histograms: Array,
    is_open: Array,
    data: Dataset,
    rules: Rules,
    splits: Array,
    space: RefineSpace,
) -> None:
    """Run REFINE_JOBs, and write each one's best SPLIT. `is_open` is (masks, 256)."""
    offsets = data.bins.offsets
    for i in range(len(jobs)):
        job, split = jobs[i], splits[i]
        histogram = histograms[job.slot][offsets[job.feature] : offsets[job.feature + 1]]
        sum_bins(space.sweep.total, histogram, rules)
        split.node, split.feature, split.score = job.node, NO_FEATURE, NO_SCORE
        refine_feature(
            job,
            nodes[job.node],
            histogram,
            is_open[job.mask],
            space.block_codes[:0],
            data,
            rules,
            split,
            space,
        )
        split.gain = gain_of(split.score, nodes[job.node], rules)
