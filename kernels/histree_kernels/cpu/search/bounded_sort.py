"""Spare the full sort most of its work: sort only the bins that the bounds leave open.

This serves large nodes where a split is scored on the known rows, or where more than the best
feature matters. Neighbouring open bins form a *run*. A cut at an edge opens the bins on both its
sides, so every cut that counts lies inside a run.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import count_mixed_bins
from histree_kernels.cpu.bits import to_double, xlogx
from histree_kernels.cpu.columns import Dataset, gather_values
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.cumulative import rows_in
from histree_kernels.cpu.histograms.groups import MOST_BINS
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace, bound_workspace
from histree_kernels.cpu.search.blocks import FullSortWorkspace, full_sort_workspace
from histree_kernels.cpu.search.feature_bounds import bound_known_rows
from histree_kernels.cpu.search.known_rows import (
    cut_known_bins,
    cut_known_rows,
    load_sums,
    tolerance_of,
)
from histree_kernels.cpu.search.open_entries import FindWorkspace, find_entries, find_workspace
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import id_of, rank_of
from histree_kernels.cpu.statistics.quantise import weight_step
from histree_kernels.cpu.statistics.rows import quantise_row
from histree_kernels.records import (
    CANDIDATE,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Bytes,
    Candidates,
    Float64s,
    Int,
    Int64Matrix,
    Int64s,
    Nodes,
    OpenSortJobs,
    Record,
    SplitParams,
    Uint32s,
)

_FIRST, _START, _STOP = range(3)  # of a run: its first bin, and its range of gathered entries
_MISSING, _NEEDED = range(2)  # the elements of a workspace's `counts`
# C4.5 may forbid the best edge. A first try assumes that some cut has this much of its score.
OPTIMISM = 0.99


@by_reference
class BoundedSortWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    bounds: BoundWorkspace
    counts: Int64s  # the feature's missing rows; and the room that it needs, if that is lacking
    codes: Int64s  # 0, 1, 2 and so on
    is_wanted: Bytes  # by code: it lies in a run
    run_of: Bytes  # by code
    runs: Int64Matrix  # (runs, 3)
    run_scores: Float64s  # the best of each
    run_cuts: Candidates  # and the cut that each offers
    found: Int64s  # the entries of all runs, with their codes
    entries: Uint32s  # the same, run by run
    rows: Uint32s  # of the run in hand
    finding: FindWorkspace
    sorting: FullSortWorkspace


def bounded_sort_workspace(n_values: int, params: SplitParams) -> BoundedSortWorkspace:
    """Allocate a BoundedSortWorkspace for features with up to so many open values."""
    return BoundedSortWorkspace(
        bounds=bound_workspace(params),
        counts=padded_zeros(2, np.int64),
        codes=np.arange(MOST_BINS),
        is_wanted=padded_zeros(MOST_BINS, np.uint8),
        run_of=padded_zeros(MOST_BINS, np.uint8),
        runs=np.empty((MOST_BINS, 3), np.int64),
        run_scores=np.empty(MOST_BINS),
        run_cuts=np.zeros(MOST_BINS, CANDIDATE),
        found=np.empty(n_values + 1, np.int64),
        entries=np.empty(n_values, np.uint32),
        rows=np.empty(n_values, np.uint32),
        finding=find_workspace(),
        sorting=full_sort_workspace(n_values, params),
    )


@inline
def _list_runs(n_bins: int, least: float, workspace: BoundedSortWorkspace) -> tuple[int, int]:
    """Open the bins that may reach a score, and return the number of runs and of their rows."""
    cumulative = workspace.bounds.cumulative
    n_runs = n_rows = 0
    is_in_run = False
    for code in range(n_bins):
        size = rows_in(code, cumulative)
        # An empty bin stays in its run, since it may hold rows that are not counted: those that
        # have no branch for a surrogate to mimic.
        is_wanted = workspace.bounds.upper_bounds[code] >= least if size else is_in_run
        if is_wanted and not is_in_run:
            workspace.runs[n_runs, _FIRST] = code
            workspace.runs[n_runs, _STOP] = 0
            n_runs += 1
        workspace.is_wanted[code] = is_in_run = is_wanted
        workspace.run_of[code] = max(n_runs - 1, 0)
        n_rows += size * is_wanted
    workspace.is_wanted[n_bins] = False
    return n_runs, n_rows


@inline
def _group_by_run(n_found: int, n_runs: int, workspace: BoundedSortWorkspace) -> None:
    runs = workspace.runs
    if n_runs == 1:
        runs[0, _START], runs[0, _STOP] = 0, n_found
        for i in range(n_found):
            workspace.entries[i] = id_of(workspace.found[i])
        return
    for item in workspace.found[:n_found]:
        stay_scalar()
        runs[workspace.run_of[rank_of(item)], _STOP] += 1
    n_before = 0
    for run in range(n_runs):
        stay_scalar()
        size = runs[run, _STOP]
        runs[run, _START] = runs[run, _STOP] = n_before
        n_before += size
    for item in workspace.found[:n_found]:
        stay_scalar()
        run = workspace.run_of[rank_of(item)]
        workspace.entries[runs[run, _STOP]] = id_of(item)
        runs[run, _STOP] += 1


@helper
def _search_run(
    run: int,
    rival: float,
    node: Record,
    feature: Int,
    data: Dataset,
    params: SplitParams,
    workspace: BoundedSortWorkspace,
) -> float:
    """Sort a run, fill its cut, and return its best score."""
    sorting = workspace.sorting
    cumulative = workspace.bounds.cumulative
    entries = workspace.entries[workspace.runs[run, _START] : workspace.runs[run, _STOP]]
    values, ids = sorting.sorting.values[: len(entries)], sorting.sorting.ids[: len(entries)]
    for i in range(len(entries)):
        stay_scalar()
        workspace.rows[i] = data.sample.rows[entries[i]]
        ids[i] = i
    gather_values(data, feature, workspace.rows[: len(entries)], values)
    for i in range(len(entries)):
        quantise_row(sorting.sweep.row_stats, i, node, data.sample, np.int64(entries[i]), params)
    sort_by_value(values, ids, sorting.sorting.sort)
    n_bins = data.bins.offsets[feature + 1] - data.bins.offsets[feature] - 1
    load_sums(workspace.runs[run, _FIRST], cumulative, params, sorting.base)
    load_sums(n_bins, cumulative, params, sorting.sweep.total)
    return cut_known_rows(len(entries), rival, node, params, workspace.run_cuts[run], sorting)


@inline
def _search_runs(
    n_runs: int,
    node: Record,
    feature: Int,
    data: Dataset,
    params: SplitParams,
    workspace: BoundedSortWorkspace,
) -> tuple[float, int]:
    """Return the best score, and the run of the first cut within the tolerance of it."""
    n_bins = data.bins.offsets[feature + 1] - data.bins.offsets[feature] - 1
    n_found = find_entries(
        node,
        feature,
        np.int64(0),
        workspace.codes[:n_bins],
        workspace.is_wanted,
        workspace.bounds.cumulative,
        data,
        workspace.found,
        workspace.finding,
    )
    _group_by_run(n_found, n_runs, workspace)
    best = NO_SCORE
    for run in range(n_runs):
        workspace.run_scores[run] = _search_run(
            run, NO_SCORE, node, feature, data, params, workspace
        )
        best = max(best, workspace.run_scores[run])
    run = 0
    while best >= 0 and workspace.run_scores[run] < max(best - tolerance_of(node, params), 0.0):
        run += 1
    if best >= 0 and workspace.run_scores[run] < best:
        _search_run(run, best, node, feature, data, params, workspace)
    return best, run


@inline
def _list_probe(n_bins: int, workspace: BoundedSortWorkspace) -> tuple[int, int]:
    """Make one run of the two bins beside the edge with the highest bound."""
    cumulative = workspace.bounds.cumulative
    upper_bounds = workspace.bounds.upper_bounds
    first = last = 0
    previous = -1
    highest = -np.inf
    for code in range(n_bins):
        if rows_in(code, cumulative):
            if previous >= 0 and min(upper_bounds[previous], upper_bounds[code]) > highest:
                highest = min(upper_bounds[previous], upper_bounds[code])
                first, last = previous, code
            previous = code
    for code in range(n_bins + 1):
        workspace.is_wanted[code] = first <= code <= last
        workspace.run_of[code] = 0
    workspace.runs[0, _FIRST] = first
    workspace.runs[0, _STOP] = 0
    return 1, cumulative.sums[ROWS, last + 1] - cumulative.sums[ROWS, first]


@helper
def _close_low_ratios(n_bins: int, job: Record, node: Record, workspace: BoundWorkspace) -> None:
    """Close the bins in which no cut reaches a job's gain ratio, once it is charged `job.least`.

    The split information is concave in the weight on the left, so it is least at a bin's edge.
    """
    weights = workspace.cumulative.sums[WEIGHT]
    known = workspace.cumulative.total[WEIGHT]
    whole = node.weight / weight_step(node)
    rest = xlogx(whole) * (1 - PADDING) - xlogx(max(whole - known, 0.0))
    information = workspace.scratch[0]
    for edge in range(n_bins + 1):
        left = to_double(weights[edge])
        information[edge] = rest - xlogx(left) - xlogx(to_double(known - weights[edge]))
    for code in range(n_bins):
        needed = job.least + job.least_ratio * min(information[code], information[code + 1])
        if workspace.upper_bounds[code] < needed:
            workspace.upper_bounds[code] = NO_SCORE


@helper
def _search_listed(
    listed: tuple[int, int],
    job: Record,
    node: Record,
    data: Dataset,
    params: SplitParams,
    workspace: BoundedSortWorkspace,
) -> tuple[float, int]:
    """Do as `_search_runs`, or note in the workspace that there is too little room."""
    n_runs, n_rows = listed
    cumulative = workspace.bounds.cumulative
    n_uncounted = node.stop - node.start - workspace.counts[_MISSING] - cumulative.total[ROWS]
    if n_rows + n_uncounted > len(workspace.entries):
        workspace.counts[_NEEDED] = max(workspace.counts[_NEEDED], n_rows + n_uncounted)
    if workspace.counts[_NEEDED] or n_runs == 0:
        return NO_SCORE, 0
    return _search_runs(n_runs, node, job.feature, data, params, workspace)


@inline
def _is_beaten(
    job: Record,
    node: Record,
    n_bins: int,
    data: Dataset,
    params: SplitParams,
    workspace: BoundedSortWorkspace,
) -> tuple[bool, float]:
    """Tell whether a feature's cut must fall short of the job's ratio, and a score that it reaches.

    It must, if the few bins that would give that ratio have nothing as good as a probe elsewhere.
    """
    probed, _ = _search_listed(_list_probe(n_bins, workspace), job, node, data, params, workspace)
    reached = probed - tolerance_of(node, params)
    least = max(reached, job.least)
    _close_low_ratios(n_bins, job, node, workspace.bounds)
    best, _ = _search_listed(
        _list_runs(n_bins, least, workspace), job, node, data, params, workspace
    )
    return best < least, reached


@inline
def _best_cut(
    job: Record,
    node: Record,
    n_bins: int,
    expected: float,
    data: Dataset,
    params: SplitParams,
    workspace: BoundedSortWorkspace,
) -> tuple[float, int]:
    """Do as `_search_runs`, on the bins that may reach a score which some cut is expected to."""
    while True:
        listed = _list_runs(n_bins, max(expected - tolerance_of(node, params), 0.0), workspace)
        best, run = _search_listed(listed, job, node, data, params, workspace)
        if best >= expected or expected <= job.least or workspace.counts[_NEEDED]:
            return best, run
        expected = max(best, job.least)  # the best edge was no allowed cut


@kernel
def sort_open_bins(
    jobs: OpenSortJobs,
    nodes: Nodes,
    pool: Counters,
    data: Dataset,
    params: SplitParams,
    candidates: Candidates,
    workspace: BoundedSortWorkspace,
) -> tuple[int, int]:
    """Fill each job's CANDIDATE as the full sort would, but for its `n_cuts`.

    Where the best cut must fall short of `least_ratio`, the threshold is NaN, and the score is only
    one that it reaches.

    Return the number of jobs done and, if that is not all, the values that the next needs room for.
    """
    counts = workspace.counts
    for j in range(len(jobs)):
        job = jobs[j]
        node = nodes[job.node]
        found = candidates[j]
        n_bins = data.bins.offsets[job.feature + 1] - data.bins.offsets[job.feature] - 1
        counts[_NEEDED] = 0
        is_beaten = False
        reached = NO_SCORE
        first = data.bins.offsets[job.feature]
        is_mixed = data.bins.is_mixed[first:][:n_bins]
        # A surrogate's thresholds also depend on rows that are not counted.
        reads_rows = params.criterion.counts_branches or count_mixed_bins(is_mixed) > 0
        if reads_rows and job.least_ratio > 0:
            counts[_MISSING] = bound_known_rows(
                job.node, job.feature, node, pool, data.bins, params, workspace.bounds
            )[2]
            is_beaten, reached = _is_beaten(job, node, n_bins, data, params, workspace)
        if is_beaten:
            found.score = max(reached, 0.0)
            found.threshold = np.nan
            found.feature = job.feature
        else:
            lower, _, counts[_MISSING] = bound_known_rows(
                job.node, job.feature, node, pool, data.bins, params, workspace.bounds
            )
            expected = max(lower * OPTIMISM if params.min_gap > 0 else lower, job.least)
            if reads_rows:
                best, run = _best_cut(job, node, n_bins, expected, data, params, workspace)
            else:
                run = 0
                edges = data.bins.edges[first:][:n_bins]
                cumulative = workspace.bounds.cumulative
                best = cut_known_bins(
                    edges, cumulative, node, params, workspace.run_cuts[run], workspace.sorting
                )
            candidates[j] = workspace.run_cuts[run]
            found.feature = job.feature if best >= max(job.least, 0.0) else NO_FEATURE
        if counts[_NEEDED]:
            return j, counts[_NEEDED]
        found.node = job.node
        found.n_branches = 2
        found.other_branch = NO_BRANCH
        found.gain = gain_of(found.score, node, params)
    return len(jobs), 0
