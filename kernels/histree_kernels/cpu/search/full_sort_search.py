"""Find each numeric feature's best cut by sorting a node's rows, for nodes of any size.

This serves the small nodes of ID3, C4.5, surrogates and fractional rows, and whatever the bounds of
a large one leave unsettled.
"""

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import offer_best_cut, reset_candidate
from histree_kernels.cpu.search.blocks import (
    FullSortWorkspace,
)
from histree_kernels.cpu.search.known_rows import cut_known_rows
from histree_kernels.cpu.search.sorted_rows import build_order, rank_by_bin
from histree_kernels.cpu.search.sweep import id_of
from histree_kernels.cpu.statistics.rows import add_row, clear, quantise_row
from histree_kernels.records import (
    HIST,
    LEARN,
    NO_FEATURE,
    NO_SCORE,
    Array,
    BoolMatrix,
    CandidateMatrix,
    Nodes,
    Record,
    ScanJobs,
    SplitParams,
)


@inline
def _leave_out(
    items: Array, node: Record, params: SplitParams, workspace: FullSortWorkspace
) -> None:
    """Make the sweep's total that of the node without some of its rows."""
    left = workspace.sweep.left
    total = workspace.sweep.total
    clear(left)
    for item in items:
        add_row(left, workspace.sweep.row_stats, id_of(item), node, params)
    for k in range(len(total)):
        stay_scalar()
        total[k] = workspace.all_rows[k] - left[k]


@kernel
def find_by_sorting(
    jobs: ScanJobs,
    nodes: Nodes,
    is_drawn: BoolMatrix,
    data: Dataset,
    params: SplitParams,
    candidates: CandidateMatrix,
    workspace: FullSortWorkspace,
) -> None:
    """Run SCAN_JOBs, and fill `candidates`, which is (jobs, features of a job) and starts as zeros.

    With LEARN only a job's best is kept, and the second axis has one place. Only "hist" reads bins.
    """
    sweep = workspace.sweep
    for j in range(len(jobs)):
        job = jobs[j]
        node = nodes[job.node]
        rows = data.sample.rows[node.start : node.stop]
        order = workspace.order[: len(rows)]
        clear(workspace.all_rows)
        for i in range(len(rows)):
            quantise_row(sweep.row_stats, i, node, data.sample, node.start + i, params)
            add_row(workspace.all_rows, sweep.row_stats, i, node, params)
        _leave_out(order[:0], node, params, workspace)
        for found in candidates[j]:
            reset_candidate(found)

        for feature in range(job.first_feature, job.stop_feature):
            if not is_drawn[job.node, feature]:
                continue
            column = data.columns[feature]
            n_known = build_order(column, rows, workspace.ids, order, workspace.sorting)
            if params.missing == LEARN:
                found = candidates[j, 0]
                if params.splitter == HIST:
                    rank_by_bin(order, rows, data.bins.by_column[feature])
                offer_best_cut(order, feature, 0, column, rows, sweep, node, params, found)
            else:
                found = candidates[j, feature - job.first_feature]
                _leave_out(order[n_known:], node, params, workspace)
                cut_known_rows(n_known, NO_SCORE, node, params, found, workspace)
                found.feature = feature if found.n_cuts else NO_FEATURE
            found.node = job.node
            found.gain = gain_of(found.score, node, params)
