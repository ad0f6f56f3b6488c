"""Scan histograms for the score to beat, then open the bins that might reach it."""

from histree_kernels.cpu.histograms.cumulative import accumulate, rows_in
from histree_kernels.cpu.jit.compilation import kernel
from histree_kernels.cpu.search.bounds import BoundSpace, bound_feature
from histree_kernels.records import NO_SCORE, Array, Bins, Rules


@kernel
def scan_histograms(
    jobs: Array,
    nodes: Array,
    histograms: Array,
    bins: Bins,
    rules: Rules,
    is_drawn: Array,
    brackets: Array,
    bin_reports: Array,
    space: BoundSpace,
) -> None:
    """Run SCAN_JOBs on `histograms`, which is (slots, bins, channels).

    `brackets` is (nodes, features, 2) and gets a floor and a ceiling on each drawn feature's best
    score. Unless it is empty, `bin_reports` is (jobs, 2, 256) and gets, for the last feature of
    each job, every bin's ceiling and the number of rows that opening it would gather.
    """
    for i in range(len(jobs)):
        job, is_new_node = jobs[i], True
        for feature in range(job.first_feature, job.stop_feature):
            first, last = bins.offsets[feature], bins.offsets[feature + 1]
            is_mixed, floor, ceiling = bins.is_mixed[first:last], NO_SCORE, NO_SCORE
            if is_drawn[job.node, feature]:
                accumulate(histograms[job.slot][first:last], is_new_node, rules, space.profile)
                floor, ceiling = bound_feature(is_mixed, nodes[job.node], rules, space)
                is_new_node = False
            brackets[job.node, feature, 0], brackets[job.node, feature, 1] = floor, ceiling
            for code in range(last - first - 1 if len(bin_reports) else 0):
                bin_reports[i, 0, code] = space.ceilings[code]
                bin_reports[i, 1, code] = rows_in(code, space.profile) * is_mixed[code]
