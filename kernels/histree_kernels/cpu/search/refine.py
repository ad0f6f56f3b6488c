"""Gather and sort the raw values of open bins, and score every cut in and between them."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import LOOK_AHEAD, Dataset, load_value
from histree_kernels.cpu.criteria.interface import best_cut, cut_score, gain_of
from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.cumulative import (
    CumulativeHistogram,
    accumulate,
    load_edge,
    rows_in,
)
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.intrinsics import prefetch, prefetch_address
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import (
    midpoint,
    missing_branch_of,
    offer,
    reset_candidate,
)
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.cpu.search.open_entries import FindWorkspace, find_entries, find_workspace
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_by_value, sort_workspace
from histree_kernels.cpu.search.sweep import (
    NO_CUT,
    Sweep,
    allows,
    id_of,
    rank_of,
    rank_values,
    sweep_workspace,
)
from histree_kernels.cpu.statistics.rows import quantise_row
from histree_kernels.records import (
    BEST,
    NO_SCORE,
    RIGHT,
    ROWS,
    Array,
    BoolMatrix,
    Bools,
    Bytes,
    Candidate,
    Candidates,
    Float64s,
    Int,
    Int64s,
    Node,
    Nodes,
    Record,
    RefineJob,
    RefineJobs,
    Sample,
    SplitParams,
    Uint32s,
)

_WARMED_ROWS = 1 << 16  # more than these would not stay in the cache


@by_reference
class RefineWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    known: Int64s  # the codes of the bins whose values the job knows
    is_gathered: Bytes  # by code: whether those have to be read
    starts: Int64s  # by code: where they lie in `values`
    stops: Int64s  # by code: and where they end
    finding: FindWorkspace
    values: Float64s  # gathered, bin by bin
    ids: Uint32s  # of those
    order: Int64s  # first the entries to gather, then the sorted rows
    cumulative: CumulativeHistogram
    sweep: Sweep
    sort: SortWorkspace


def refine_workspace(
    n_rows: int, largest_bin: int, cumulative: CumulativeHistogram, params: SplitParams
) -> RefineWorkspace:
    """Allocate a RefineWorkspace that reads a CumulativeHistogram."""
    n_bins = cumulative.sums.shape[1]
    return RefineWorkspace(
        known=np.empty(n_bins, np.int64),
        is_gathered=padded_zeros(n_bins, np.uint8),
        starts=np.empty(n_bins, np.int64),
        stops=np.empty(n_bins, np.int64),
        finding=find_workspace(),
        values=np.empty(n_rows),
        ids=np.empty(n_rows, np.uint32),
        order=np.empty(n_rows + 1, np.int64),
        cumulative=cumulative,
        sweep=sweep_workspace(n_rows, params)._replace(total=cumulative.total),
        sort=sort_workspace(largest_bin),
    )


@helper
def _lay_out_bins(
    job: Record, bits: Int, is_open: Array, is_mixed: Array, workspace: RefineWorkspace
) -> tuple[int, int]:
    """Return the numbers of known bins and of rows to gather."""
    for code in range(len(is_mixed) << bits):
        workspace.is_gathered[code] = False
    n_known = n_rows = 0
    for code in range(job.first_bin, len(is_mixed) - 1 << bits):
        rows = rows_in(code, workspace.cumulative)
        if rows > 0 and is_open[code]:
            workspace.known[n_known] = code
            n_known += 1
            workspace.is_gathered[code] = is_mixed[code >> bits]
            workspace.starts[code] = workspace.stops[code] = n_rows
            n_rows += rows * is_mixed[code >> bits]
        # The cut after the job's last bin needs the lowest value of the next one.
        if rows > 0 and code >= job.stop_bin:
            break
    return n_known, n_rows


@helper
def _gather_rows(
    node: Record,
    column: Record,
    found: Array,
    sample: Sample,
    params: SplitParams,
    workspace: RefineWorkspace,
) -> None:
    """Read the values and quantise the rows, bin by bin, while later rows are on their way."""
    address = column.address
    stride = column.stride
    value_type = column.value_type
    for i in range(-min(LOOK_AHEAD, len(found)), len(found)):
        ahead = i + min(LOOK_AHEAD, len(found))
        if ahead < len(found):
            later = np.int64(sample.rows[id_of(found[np.uintp(ahead)])])
            prefetch_address(address + later * stride)
            if params.criterion.is_regression:
                prefetch(sample.targets, later)
            else:
                prefetch(sample.labels, later)
        if i >= 0:
            code = np.uintp(rank_of(found[i]))
            entry = id_of(found[i])
            place = np.uintp(workspace.stops[code])
            workspace.stops[code] += 1
            value = load_value(address + np.int64(sample.rows[entry]) * stride, value_type)
            workspace.values[place] = value + 0.0
            workspace.ids[place] = place
            quantise_row(workspace.sweep.row_stats, place, node, sample, np.int64(entry), params)


@inline
def _value_range(code: int, edge: float, workspace: RefineWorkspace) -> tuple[float, float]:
    if workspace.is_gathered[code]:
        return workspace.values[workspace.starts[code]], workspace.values[workspace.stops[code] - 1]
    return edge, edge


@helper
def _walk_bins(
    job: Record,
    node: Record,
    known: Array,
    edges: Array,
    bits: Int,
    side: int,
    has_missing: bool,
    direction: int,
    params: SplitParams,
    split: Record,
    workspace: RefineWorkspace,
) -> None:
    """Offer the job's cuts in rising order, with the missing rows on one side."""
    sweep = workspace.sweep
    rows = workspace.cumulative.sums[ROWS]
    missing = missing_branch_of(side, has_missing)
    low = 0.0
    rows_passed = -1
    # With the missing rows on the right, one more cut parts them from all the known.
    for i in range(len(known) + (missing == RIGHT)):
        code = known[i] if i < len(known) else len(edges) - 1 << bits
        lowest, highest = _value_range(code, edges[code >> bits], workspace)
        load_edge(code, side, params, workspace.cumulative, sweep.left)
        is_cut = rows[code] == rows_passed
        if is_cut and allows(sweep.left, sweep.total, direction, node, params):
            score = cut_score(sweep.left, sweep.total, node, params)
            offer(split, score, job.feature, midpoint(low, lowest), missing)
        if code >= job.stop_bin:
            break
        if workspace.is_gathered[code] and params.splitter == BEST:
            start, stop = workspace.starts[code], workspace.stops[code]
            for i_row in range(start, min(stop, start + _WARMED_ROWS), 2):
                # In their own order, before the sweep leaps about.
                prefetch(sweep.row_stats, i_row * params.n_outputs)
            to_beat = np.nextafter(split.score, NO_SCORE)  # a tie may have a lower threshold
            score, at = best_cut(
                workspace.order[start:stop], direction, sweep, node, params, to_beat
            )
            if at != NO_CUT:
                threshold = midpoint(workspace.values[start + at], workspace.values[start + at + 1])
                offer(split, score, job.feature, threshold, missing)
        low = highest
        rows_passed = rows[code + 1]


@subroutine
def refine_feature(
    job: RefineJob,
    node: Node,
    bits: int,
    is_open: Bools,
    data: Dataset,
    params: SplitParams,
    split: Candidate,
    workspace: RefineWorkspace,
) -> None:
    """Offer the cuts of a REFINE_JOB, whose feature `workspace.cumulative` must hold.

    That has 2**bits fine bins for each of the usual ones.
    """
    bins = data.bins
    first, last = bins.offsets[job.feature], bins.offsets[job.feature + 1]
    n_known, n_rows = _lay_out_bins(job, bits, is_open, bins.is_mixed[first:last], workspace)
    known = workspace.known[:n_known]
    if n_rows:
        n_found = find_entries(
            node,
            job.feature,
            bits,
            known,
            workspace.is_gathered,
            workspace.cumulative,
            data,
            workspace.order,
            workspace.finding,
        )
        found = workspace.order[:n_found]
        _gather_rows(node, data.columns[job.feature], found, data.sample, params, workspace)
        for code in known:
            start, stop = workspace.starts[code], workspace.stops[code]
            sort_by_value(workspace.values[start:stop], workspace.ids[start:stop], workspace.sort)
            rank_values(
                workspace.values[start:stop], workspace.ids[start:stop], workspace.order[start:]
            )
    has_missing = workspace.cumulative.missing[ROWS] > 0
    for side in range(1 + has_missing):
        _walk_bins(
            job,
            node,
            known,
            bins.edges[first:last],
            bits,
            side,
            has_missing,
            direction_of(data.directions, job.feature),
            params,
            split,
            workspace,
        )


@kernel
def refine_bins(
    jobs: RefineJobs,
    nodes: Nodes,
    pool: Counters,
    is_open: BoolMatrix,
    data: Dataset,
    params: SplitParams,
    splits: Candidates,
    workspace: RefineWorkspace,
) -> None:
    """Run REFINE_JOBs, and write each one's best CANDIDATE. `is_open` is (masks, 256)."""
    offsets = data.bins.offsets
    for i in range(len(jobs)):
        job, split = jobs[i], splits[i]
        first = job.slot * offsets[-1] + offsets[job.feature]
        n_bins = offsets[job.feature + 1] - offsets[job.feature] - 1
        accumulate(pool, first, n_bins, True, params, workspace.cumulative)
        split.node = job.node
        reset_candidate(split)
        refine_feature(job, nodes[job.node], 0, is_open[job.mask], data, params, split, workspace)
        split.gain = gain_of(split.score, nodes[job.node], params)
