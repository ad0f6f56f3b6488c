"""Spare the full sort most of its work: bound each feature, and sort only its open bins.

This serves large nodes where a split is scored on the known rows, or where more than the best
feature matters. Neighbouring open bins form a *run*. A cut at an edge opens the bins on both its
sides, so every cut that counts lies inside a run.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.bits import to_double, xlogx
from histree_kernels.cpu.columns import Dataset, gather_values
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.cumulative import SQUARES, accumulate, rows_in
from histree_kernels.cpu.histograms.groups import MOST_BINS
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.bins import PADDING, BoundWorkspace, bound_workspace
from histree_kernels.cpu.search.blocks import FullSortWorkspace, full_sort_workspace
from histree_kernels.cpu.search.bounds import bound_feature
from histree_kernels.cpu.search.known_rows import cut_known_rows, least_side_weight, tolerance_of
from histree_kernels.cpu.search.open_entries import FindWorkspace, find_entries, find_workspace
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.cpu.search.sweep import id_of, rank_of
from histree_kernels.cpu.statistics.quantise import user_weight, weight_step
from histree_kernels.cpu.statistics.rows import quantise_row
from histree_kernels.records import (
    CANDIDATE,
    LEARN,
    NO_BRANCH,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Bins,
    BoolMatrix,
    Bytes,
    Candidates,
    FeatureBoundsMatrix,
    Float64s,
    Int,
    Int64Matrix,
    Int64s,
    Nodes,
    OpenSortJobs,
    Record,
    ScanJobs,
    SplitParams,
    Uint32s,
)

_FIRST, _START, _STOP = range(3)  # of a run: its first bin, and its range of gathered entries
_MISSING, _NEEDED = range(2)  # the elements of a workspace's `counts`
_OPTIMISM = 0.99  # if limits forbid the best edge, a cut near it mostly scores this much of it
_WIDE = 4.0  # a gap of this many times the least is allowed, however its sum rounds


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


@helper
def _bound(
    slot: int,
    feature: Int,
    node: Record,
    pool: Counters,
    bins: Bins,
    params: SplitParams,
    workspace: BoundWorkspace,
) -> tuple[float, float, int]:
    """Return a feature's two bounds, and its number of missing rows."""
    first, last = bins.offsets[feature], bins.offsets[feature + 1]
    cumulative = workspace.cumulative
    accumulate(pool, slot * bins.offsets[-1] + first, last - first - 1, True, params, cumulative)
    n_missing = cumulative.missing[ROWS]
    if params.missing != LEARN:
        for k in range(len(cumulative.missing)):
            stay_scalar()
            if k < len(cumulative.total):
                cumulative.total[k] -= cumulative.missing[k]
            cumulative.missing[k] = 0
    if cumulative.total[ROWS] == 0:
        return NO_SCORE, NO_SCORE, n_missing
    lower, upper = bound_feature(bins.is_mixed[first:last], node, params, workspace)
    return lower, upper, n_missing


@helper
def _count_cuts(
    edges: Array,
    is_mixed: Array,
    node: Record,
    params: SplitParams,
    bounds: Record,
    workspace: BoundWorkspace,
) -> None:
    """Bound the number of allowed cuts.

    The m rows of a bin, and their two neighbours, have m + 1 gaps that span it. If it is wide
    enough, one of those is a cut. No gap serves more than two bins.
    """
    sums, _, total = workspace.cumulative
    least_weight = least_side_weight(total[WEIGHT], node, params)
    n_wide = n_values = 0
    for code in range(len(edges) - 1):
        n_rows = rows_in(code, workspace.cumulative)
        n_values += n_rows if is_mixed[code] else n_rows > 0
        fewer = min(sums[ROWS, code], total[ROWS] - sums[ROWS, code + 1])
        lighter = user_weight(
            min(sums[WEIGHT, code], total[WEIGHT] - sums[WEIGHT, code + 1]), node, params
        )
        is_allowed = fewer >= params.min_leaf_rows and lighter > max(
            least_weight, 2 * params.min_leaf_weight * params.weight_unit
        )
        is_wide = edges[code + 1] - edges[code] > _WIDE * params.min_gap * (n_rows + 1)
        n_wide += (n_rows > 0) & is_allowed & is_wide
    bounds.fewest_cuts = max(n_wide // 2, 1)
    bounds.most_cuts = max(n_values - 1, 1)


@kernel
def bound_features(
    jobs: ScanJobs,
    nodes: Nodes,
    pool: Counters,
    bins: Bins,
    params: SplitParams,
    is_drawn: BoolMatrix,
    all_bounds: FeatureBoundsMatrix,
    workspace: BoundWorkspace,
) -> None:
    """Run SCAN_JOBs, and fill the (nodes, features) bounds of those that are drawn."""
    for job in jobs:
        node = nodes[job.node]
        for feature in range(job.first_feature, job.stop_feature):
            if not is_drawn[job.node, feature]:
                continue
            bounds = all_bounds[job.node, feature]
            bounds.lower, bounds.upper, n_missing = _bound(
                job.slot, feature, node, pool, bins, params, workspace
            )
            bounds.has_missing = n_missing > 0
            if params.min_gap > 0:
                first, last = bins.offsets[feature], bins.offsets[feature + 1]
                edges, is_mixed = bins.edges[first:last], bins.is_mixed[first:last]
                _count_cuts(edges, is_mixed, node, params, bounds, workspace)


@inline
def _list_runs(n_bins: int, least: float, workspace: BoundedSortWorkspace) -> tuple[int, int]:
    """Open the bins that may reach a score, and return the number of runs and of their rows."""
    cumulative = workspace.bounds.cumulative
    n_runs = n_rows = 0
    is_in_run = False
    for code in range(n_bins):
        size = rows_in(code, cumulative)
        # An empty bin stays in its run, since it may hold weightless rows.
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
        quantise_row(sorting.sweep.row_stats[i], node, data.sample, np.int64(entries[i]), params)
    sort_by_value(values, ids, sorting.sorting.sort)
    for k in range(len(cumulative.total)):
        stay_scalar()
        sorting.base[k] = cumulative.sums[k, workspace.runs[run, _FIRST]]
        sorting.sweep.total[k] = cumulative.total[k]
    if params.criterion.sums_squares:
        sorting.base[SQUARES] = cumulative.sums[SQUARES, workspace.runs[run, _FIRST]]
        n_bins = data.bins.offsets[feature + 1] - data.bins.offsets[feature] - 1
        sorting.sweep.total[SQUARES] = cumulative.sums[SQUARES, n_bins]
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
    n_weightless = node.stop - node.start - workspace.counts[_MISSING] - cumulative.total[ROWS]
    if n_rows + n_weightless > len(workspace.entries):
        workspace.counts[_NEEDED] = max(workspace.counts[_NEEDED], n_rows + n_weightless)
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
        if job.least_ratio > 0:
            counts[_MISSING] = _bound(
                job.node, job.feature, node, pool, data.bins, params, workspace.bounds
            )[2]
            is_beaten, reached = _is_beaten(job, node, n_bins, data, params, workspace)
        if is_beaten:
            found.score = max(reached, 0.0)
            found.threshold = np.nan
            found.feature = job.feature
        else:
            lower, _, counts[_MISSING] = _bound(
                job.node, job.feature, node, pool, data.bins, params, workspace.bounds
            )
            expected = max(lower * _OPTIMISM if params.min_gap > 0 else lower, job.least)
            best, run = _best_cut(job, node, n_bins, expected, data, params, workspace)
            candidates[j] = workspace.run_cuts[run]
            found.feature = job.feature if best >= max(job.least, 0.0) else NO_FEATURE
        if counts[_NEEDED]:
            return j, counts[_NEEDED]
        found.node = job.node
        found.n_branches = 2
        found.other_branch = NO_BRANCH
        found.gain = gain_of(found.score, node, params)
    return len(jobs), 0
