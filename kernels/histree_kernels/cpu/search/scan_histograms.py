"""Scan histograms for the score to beat, then open the bins that might reach it."""

from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.cumulative import accumulate, rows_in
from histree_kernels.cpu.jit import kernel
from histree_kernels.cpu.search.bins import BoundWorkspace
from histree_kernels.cpu.search.bounds import bound_feature
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.records import (
    NO_SCORE,
    Bins,
    BoolMatrix,
    Float64Cube,
    Int64s,
    Nodes,
    ScanJobs,
    SplitParams,
)


@kernel
def scan_histograms(
    jobs: ScanJobs,
    nodes: Nodes,
    pool: Counters,
    bins: Bins,
    directions: Int64s,
    params: SplitParams,
    is_drawn: BoolMatrix,
    feature_bounds: Float64Cube,
    bin_reports: Float64Cube,
    workspace: BoundWorkspace,
) -> None:
    """Run SCAN_JOBs on `pool`, which is (slots, bins, channels).

    `feature_bounds` is (nodes, features, 2) and gets a lower and an upper bound on each drawn
    feature's best score. Unless it is empty, `bin_reports` is (jobs, 2, 256) and gets, for the last
    feature of each job, every bin's upper bound and the number of rows that opening it would
    gather.
    """
    for i in range(len(jobs)):
        job = jobs[i]
        is_new_node = True
        for feature in range(job.first_feature, job.stop_feature):
            first, last = bins.offsets[feature], bins.offsets[feature + 1]
            is_mixed = bins.is_mixed[first:last]
            lower_bound = NO_SCORE
            upper_bound = NO_SCORE
            if is_drawn[job.node, feature]:
                accumulate(
                    pool,
                    job.slot * bins.offsets[-1] + first,
                    last - first - 1,
                    is_new_node,
                    params,
                    workspace.cumulative,
                )
                lower_bound, upper_bound = bound_feature(
                    is_mixed, direction_of(directions, feature), nodes[job.node], params, workspace
                )
                is_new_node = False
            feature_bounds[job.node, feature, 0] = lower_bound
            feature_bounds[job.node, feature, 1] = upper_bound
            if len(bin_reports) == 0:
                continue
            for code in range(last - first - 1):
                bin_reports[i, 0, code] = workspace.upper_bounds[code]
                bin_reports[i, 1, code] = rows_in(code, workspace.cumulative) * is_mixed[code]
