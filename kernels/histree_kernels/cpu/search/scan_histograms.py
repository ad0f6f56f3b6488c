"""Scan histograms for the score to beat, then open the bins that might reach it."""

from histree_kernels.cpu.histograms.cumulative import accumulate, rows_in
from histree_kernels.cpu.jit.compilation import kernel
from histree_kernels.cpu.search.bounds import BoundWorkspace, bound_feature
from histree_kernels.records import NO_SCORE, Array, Bins, SplitParams


@kernel
def scan_histograms(
    jobs: Array,
    nodes: Array,
    histograms: Array,
    bins: Bins,
    params: SplitParams,
    is_drawn: Array,
    feature_bounds: Array,
    bin_reports: Array,
    workspace: BoundWorkspace,
) -> None:
    """Run SCAN_JOBs on `histograms`, which is (slots, bins, channels).

    `feature_bounds` is (nodes, features, 2) and gets a floor and a ceiling on each drawn feature's
    best score. Unless it is empty, `bin_reports` is (jobs, 2, 256) and gets, for the last feature
    of each job, every bin's ceiling and the number of rows that opening it would gather.
    """
    for i in range(len(jobs)):
        job, is_new_node = jobs[i], True
        for feature in range(job.first_feature, job.stop_feature):
            first, last = bins.offsets[feature], bins.offsets[feature + 1]
            is_mixed, lower_bound, upper_bound = bins.is_mixed[first:last], NO_SCORE, NO_SCORE
            if is_drawn[job.node, feature]:
                accumulate(
                    histograms[job.slot][first:last], is_new_node, params, workspace.cumulative
                )
                lower_bound, upper_bound = bound_feature(
                    is_mixed, nodes[job.node], params, workspace
                )
                is_new_node = False
            feature_bounds[job.node, feature, 0], feature_bounds[job.node, feature, 1] = (
                lower_bound,
                upper_bound,
            )
            for code in range(last - first - 1 if len(bin_reports) else 0):
                bin_reports[i, 0, code] = workspace.upper_bounds[code]
                bin_reports[i, 1, code] = rows_in(code, workspace.cumulative) * is_mixed[code]
