"""Gather and sort the raw values of open bins, and score every cut in and between them."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import LOOK_AHEAD, Dataset, find_codes, gather_codes, load_value
from histree_kernels.cpu.criteria.scores import cut_score, is_allowed, midpoint
from histree_kernels.cpu.histograms.cumulative import (
    CumulativeHistogram,
    accumulate,
    load_edge,
    rows_in,
)
from histree_kernels.cpu.jit.compilation import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import prefetch, prefetch_address
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.search.best_threshold import (
    NO_CUT,
    Sweep,
    best_cut,
    fill_cell,
    id_of,
    make_item,
    offer,
    rank_of,
    rank_values,
    sweep_workspace,
)
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_by_value, sort_workspace
from histree_kernels.cpu.statistics.quantise import gain_of
from histree_kernels.records import (
    BEST,
    MISSING_UNSEEN,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Record,
    Sample,
    SplitParams,
)

_BLOCK_ROWS, _WARMED_CELLS = 2048, 1 << 16


@by_reference
class RefineWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    known: Array  # the codes of the bins whose values the job knows
    is_gathered: Array  # by code: whether those have to be read
    starts: Array  # by code: where they lie in `values`
    stops: Array
    block_places: Array
    block_codes: Array
    values: Array
    ids: Array
    order: Array
    cumulative: CumulativeHistogram
    sweep: Sweep
    sort: SortWorkspace


def refine_workspace(
    n_cells: int, largest_bin: int, cumulative: CumulativeHistogram, params: SplitParams
) -> RefineWorkspace:
    """Allocate a RefineWorkspace that reads a CumulativeHistogram."""
    return RefineWorkspace(
        known=np.empty(256, np.int64),
        is_gathered=np.empty(256, np.uint8),
        starts=np.empty(256, np.int64),
        stops=np.empty(256, np.int64),
        block_places=np.empty(_BLOCK_ROWS, np.uint32),
        block_codes=np.empty(_BLOCK_ROWS, np.uint8),
        values=np.empty(n_cells),
        ids=np.empty(n_cells, np.uint32),
        order=np.empty(n_cells + 1, np.int64),
        cumulative=cumulative,
        sweep=sweep_workspace(n_cells, params)._replace(total=cumulative.total),
        sort=sort_workspace(largest_bin),
    )


@helper
def _lay_out_bins(
    job: Record, is_open: Array, is_mixed: Array, workspace: RefineWorkspace
) -> tuple[int, int]:
    """Return the numbers of known bins and of cells to gather."""
    for code in range(256):
        workspace.is_gathered[code] = False
    n_known = n_cells = 0
    for code in range(job.first_bin, len(is_mixed) - 1):
        rows = rows_in(code, workspace.cumulative)
        if rows > 0 and is_open[code]:
            workspace.known[n_known], n_known = code, n_known + 1
            workspace.is_gathered[code] = is_mixed[code]
            workspace.starts[code] = workspace.stops[code] = n_cells
            n_cells += rows * is_mixed[code]
        # The cut after the job's last bin needs the lowest value of the next one.
        if rows > 0 and code >= job.stop_bin:
            break
    return n_known, n_cells


@helper
def _find_cells(
    node: Record, feature: int, known: Array, kept: Array, data: Dataset, workspace: RefineWorkspace
) -> int:
    """List the entries to gather, each with its code as the rank, and return their number."""
    places, low, high, n_found = workspace.block_places, np.uint8(known[0]), np.uint8(known[-1]), 0
    for start in range(node.start, node.stop, _BLOCK_ROWS):
        rows = data.sample.rows[start : min(start + _BLOCK_ROWS, node.stop)]
        codes = kept[start - node.start :] if len(kept) else workspace.block_codes
        if len(kept) == 0:
            gather_codes(data, feature, node, start, codes[: len(rows)])
        for i in places[: find_codes(codes[: len(rows)], low, high, places)]:
            workspace.order[np.uintp(n_found)] = make_item(codes[i], start + i)
            n_found += workspace.is_gathered[codes[i]]
    return n_found


@helper
def _gather_cells(
    node: Record, column: Record, found: Array, sample: Sample, workspace: RefineWorkspace
) -> None:
    """Read the values and fill the cells, bin by bin, while later rows are on their way."""
    address, stride, value_type = column.address, column.stride, column.value_type
    for i in range(-min(LOOK_AHEAD, len(found)), len(found)):
        ahead = i + min(LOOK_AHEAD, len(found))
        if ahead < len(found):
            later = np.int64(sample.rows[id_of(found[np.uintp(ahead)])])
            prefetch_address(address + later * stride)
            if len(sample.labels):
                prefetch(sample.labels, later)
            else:
                prefetch(sample.targets, later)
        if i >= 0:
            code, entry = np.uintp(rank_of(found[i])), id_of(found[i])
            place = np.uintp(workspace.stops[code])
            workspace.stops[code] += 1
            value = load_value(address + np.int64(sample.rows[entry]) * stride, value_type)
            workspace.values[place], workspace.ids[place] = value + 0.0, place
            fill_cell(workspace.sweep.cells[place], node, sample, np.int64(entry))


@inline
def _value_range(code: int, edges: Array, workspace: RefineWorkspace) -> tuple[float, float]:
    if workspace.is_gathered[code]:
        return workspace.values[workspace.starts[code]], workspace.values[workspace.stops[code] - 1]
    return edges[code], edges[code]


@helper
def _walk_bins(
    job: Record,
    node: Record,
    known: Array,
    edges: Array,
    missing: int,
    params: SplitParams,
    split: Record,
    workspace: RefineWorkspace,
) -> None:
    """Offer the job's cuts in rising order, with the missing rows on one side."""
    sweep, rows, side = workspace.sweep, workspace.cumulative.sums[ROWS], max(missing, 0)
    low, rows_passed = 0.0, -1
    # With the missing rows on the right, one more cut parts them from all the known.
    for i in range(len(known) + (missing == 0)):
        code = known[i] if i < len(known) else len(edges) - 1
        lowest, highest = _value_range(code, edges, workspace)
        load_edge(code, side, params, workspace.cumulative, sweep.left)
        is_cut = rows[code] == rows_passed
        if is_cut and is_allowed(sweep.left[ROWS], sweep.left[WEIGHT], sweep.total, node, params):
            score = cut_score(sweep.left, sweep.total, params, sweep.logs)
            offer(split, score, job.feature, midpoint(low, lowest), missing)
        if code >= job.stop_bin:
            break
        if workspace.is_gathered[code] and params.splitter == BEST:
            start, stop = workspace.starts[code], workspace.stops[code]
            for cell in range(start, min(stop, start + _WARMED_CELLS), 2):
                prefetch(sweep.cells, cell)  # in their own order, before the sweep leaps about
            to_beat = np.nextafter(split.score, NO_SCORE)  # a tie may have a lower threshold
            score, at = best_cut(
                workspace.order[start:stop], sweep, sweep.logs, node, params, to_beat
            )
            if at != NO_CUT:
                threshold = midpoint(workspace.values[start + at], workspace.values[start + at + 1])
                offer(split, score, job.feature, threshold, missing)
        low, rows_passed = highest, rows[code + 1]


@helper
def refine_feature(
    job: Record,
    node: Record,
    is_open: Array,
    kept: Array,
    data: Dataset,
    params: SplitParams,
    split: Record,
    workspace: RefineWorkspace,
) -> None:
    """Offer the cuts of a REFINE_JOB, whose feature `workspace.cumulative` must hold.

    `kept` has the code of each of the node's entries, or is empty.
    """
    bins = data.bins
    first, last = bins.offsets[job.feature], bins.offsets[job.feature + 1]
    n_known, n_cells = _lay_out_bins(job, is_open, bins.is_mixed[first:last], workspace)
    known = workspace.known[:n_known]
    if n_cells:
        found = workspace.order[: _find_cells(node, job.feature, known, kept, data, workspace)]
        _gather_cells(node, data.columns[job.feature], found, data.sample, workspace)
        for code in known:
            start, stop = workspace.starts[code], workspace.stops[code]
            sort_by_value(workspace.values[start:stop], workspace.ids[start:stop], workspace.sort)
            rank_values(
                workspace.values[start:stop], workspace.ids[start:stop], workspace.order[start:]
            )
    has_missing = workspace.cumulative.missing[ROWS] > 0
    for side in range(1 + has_missing):
        missing = side if has_missing else MISSING_UNSEEN
        _walk_bins(job, node, known, bins.edges[first:last], missing, params, split, workspace)


@kernel
def refine_bins(
    jobs: Array,
    nodes: Array,
    histograms: Array,
    is_open: Array,
    data: Dataset,
    params: SplitParams,
    splits: Array,
    workspace: RefineWorkspace,
) -> None:
    """Run REFINE_JOBs, and write each one's best SPLIT. `is_open` is (masks, 256)."""
    offsets = data.bins.offsets
    for i in range(len(jobs)):
        job, split = jobs[i], splits[i]
        histogram = histograms[job.slot][offsets[job.feature] : offsets[job.feature + 1]]
        accumulate(histogram, np.bool_(True), params, workspace.cumulative)
        split.node, split.feature, split.score = job.node, NO_FEATURE, NO_SCORE
        refine_feature(
            job,
            nodes[job.node],
            is_open[job.mask],
            workspace.block_codes[:0],
            data,
            params,
            split,
            workspace,
        )
        split.gain = gain_of(split.score, nodes[job.node], params)
