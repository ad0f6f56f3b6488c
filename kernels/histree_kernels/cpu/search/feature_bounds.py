"""Bound each feature's best score on its known rows, and its number of cuts, from a histogram."""

from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.cumulative import accumulate, rows_in
from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.bins import BoundWorkspace
from histree_kernels.cpu.search.bounds import bound_feature
from histree_kernels.cpu.search.known_rows import least_side_weight
from histree_kernels.cpu.statistics.quantise import user_weight
from histree_kernels.records import (
    LEARN,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Bins,
    BoolMatrix,
    FeatureBoundsMatrix,
    Int,
    Nodes,
    Record,
    ScanJobs,
    SplitParams,
)

_WIDE = 4.0  # a gap of this many times the least is allowed, however its sum rounds


@helper
def bound_known_rows(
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
    lower, upper = bound_feature(bins.is_mixed[first:last], 0, node, params, workspace)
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
            bounds.lower, bounds.upper, n_missing = bound_known_rows(
                job.slot, feature, node, pool, bins, params, workspace
            )
            bounds.has_missing = n_missing > 0
            if params.min_gap > 0:
                first, last = bins.offsets[feature], bins.offsets[feature + 1]
                edges, is_mixed = bins.edges[first:last], bins.is_mixed[first:last]
                _count_cuts(edges, is_mixed, node, params, bounds, workspace)
