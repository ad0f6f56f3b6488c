"""Search a node from start to end: count some of its features, bound them, and refine.

No histogram is kept or subtracted. That pays where the rows fit in the cache, and where parents and
children draw different features.

Features are counted in passes. A feature's *place* is its position in the pass that was counted
last. One spare place, after those, serves a feature that must be counted again.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.categories.search import best_rival, offer_groups
from histree_kernels.cpu.categories.workspace import BEST_SO_FAR, CategoryWorkspace
from histree_kernels.cpu.columns import Dataset, find_codes
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.histograms.count import (
    FEATURE_STRIDE,
    CountWorkspace,
    clear_bins,
    count_group,
    count_workspace,
    group_size,
)
from histree_kernels.cpu.histograms.counters import Counters, counters_of
from histree_kernels.cpu.histograms.cumulative import accumulate
from histree_kernels.cpu.histograms.groups import MOST_BINS, add_up_groups, collect_groups
from histree_kernels.cpu.jit import (
    by_reference,
    helper,
    inline,
    kernel,
    optional_subroutine,
    require,
)
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import reset_candidate
from histree_kernels.cpu.search.bins import BoundWorkspace, bound_workspace
from histree_kernels.cpu.search.bounds import bound_feature
from histree_kernels.cpu.search.discrete import offer_best_edge
from histree_kernels.cpu.search.fine import (
    FINE_BIN_COST,
    FINE_CELL_COST,
    SORTED_VALUE_COST,
    FineWorkspace,
    bits_for,
    count_finely,
    fine_workspace,
    refine_finely,
)
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.cpu.search.refine import RefineWorkspace, refine_feature, refine_workspace
from histree_kernels.records import (
    REFINE_JOB,
    ROWS,
    Array,
    BoolMatrix,
    Bools,
    Bytes,
    Candidate,
    Candidates,
    Float64s,
    Int,
    Node,
    Nodes,
    Record,
    RefineJobs,
    SplitParams,
    Uint32s,
    bin_layout,
)

_bits_for = inline(bits_for)
IS_CONSTANT = -2.0  # in `upper_bounds`, for a discrete feature that has one value in the node
_IS_SETTLED = -1.0  # the same for any other discrete one
_SPARSE_START = 16  # listing the bins that have rows costs as much as a visit to this many


@by_reference
class HistogramSearchWorkspace(NamedTuple):
    """One thread's scratch arrays, and the SplitParams that it counts by."""

    params: SplitParams  # may call whole weights unweighted, to count them in 32 bits
    group_size: int  # the features that one pass counts
    features: Uint32s  # to be counted
    upper_bounds: Float64s  # of each of those
    is_seen: Bytes  # by code; all are 0 between searches
    seen_codes: Uint32s  # where that was 1
    is_open: Bools  # by code, for the feature that is being refined
    job: RefineJobs  # one REFINE_JOB
    counts: CountWorkspace  # for a pass, and then for one feature that has to be counted again
    bounds: BoundWorkspace
    refine: RefineWorkspace
    fine_counters: Counters  # for one feature
    fine: FineWorkspace
    categories: CategoryWorkspace  # its groups serve every discrete feature


def histogram_search_workspace(
    n_rows: int,
    n_features: int,
    has_parts: bool,
    categories: CategoryWorkspace,
    params: SplitParams,
) -> HistogramSearchWorkspace:
    """Allocate a HistogramSearchWorkspace. One for no rows only stands in for an argument."""
    if n_rows:
        require("search_by_histograms", params)
    size = group_size(min(n_features, params.max_features), params)
    bits = bits_for(n_rows) if has_parts else 0
    bounds = bound_workspace(params, MOST_BINS << bits)
    n_channels, counter = bin_layout(params)
    refine = refine_workspace(n_rows, n_rows, bounds.cumulative, params)
    return HistogramSearchWorkspace(
        params=params,
        group_size=size,
        features=padded_zeros(n_features, np.uint32),
        upper_bounds=padded_zeros(n_features, np.float64),
        is_seen=padded_zeros(MOST_BINS, np.uint8),
        seen_codes=np.empty(MOST_BINS, np.uint32),
        is_open=padded_zeros(MOST_BINS, np.bool_),
        job=padded_zeros(1, REFINE_JOB),
        counts=count_workspace(size + 1, params),
        bounds=bounds,
        refine=refine,
        fine_counters=counters_of(np.empty((has_parts * MOST_BINS << bits, n_channels), counter)),
        fine=fine_workspace(has_parts * n_rows, bounds, refine, params),
        categories=categories,
    )


@inline
def _n_bins(feature: Int, data: Dataset) -> int:
    return data.bins.offsets[feature + 1] - data.bins.offsets[feature]


@inline
def _list_seen_codes(
    rows: Array, codes: Array, n_bins: int, workspace: HistogramSearchWorkspace
) -> int:
    is_seen = workspace.is_seen
    for row in rows:
        stay_scalar()
        is_seen[codes[row]] = 1
    n_seen = find_codes(is_seen[:n_bins], np.uint8(1), np.uint8(1), workspace.seen_codes)
    for code in range(MOST_BINS):
        is_seen[code] = 0
    return n_seen


@helper
def _collect(
    node: Record, feature: Int, place: int, data: Dataset, workspace: HistogramSearchWorkspace
) -> int:
    """Move a discrete feature's counts to the groups, and return their number."""
    groups = workspace.categories.groups
    n_bins = _n_bins(feature, data)
    rows = data.sample.rows[node.start : node.stop]
    codes = groups.in_order[:n_bins]
    if 2 * len(rows) + _SPARSE_START < n_bins:
        n_seen = _list_seen_codes(rows, data.bins.by_row[:, feature], n_bins, workspace)
        codes = workspace.seen_codes[:n_seen]
    counters = workspace.counts.counters
    return collect_groups(counters, place * FEATURE_STRIDE, codes, True, workspace.params, groups)


@inline
def _bound(
    node: Record,
    feature: int,
    place: int,
    is_new_node: bool,
    data: Dataset,
    workspace: HistogramSearchWorkspace,
) -> tuple[float, float]:
    first, last = data.bins.offsets[feature], data.bins.offsets[feature + 1]
    counters = workspace.counts.counters
    accumulate(
        counters,
        place * FEATURE_STRIDE,
        last - first - 1,
        is_new_node,
        workspace.params,
        workspace.bounds.cumulative,
    )
    direction = direction_of(data.directions, feature)
    return bound_feature(
        data.bins.is_mixed[first:last], direction, node, workspace.params, workspace.bounds
    )


@helper
def _clear_pass(features: Array, data: Dataset, workspace: HistogramSearchWorkspace) -> None:
    """Clear the counts that `_collect` has not."""
    for place in range(len(features)):
        if not data.is_discrete[features[place]]:
            n_bins = _n_bins(features[place], data)
            clear_bins(place, n_bins, workspace.params, workspace.counts.counters)


@inline
def _open_bins(
    n_bins: int, incumbent: float, job: Record, workspace: HistogramSearchWorkspace
) -> None:
    first = n_bins
    stop = 0
    upper_bounds = workspace.bounds.upper_bounds
    is_open = workspace.is_open
    for code in range(n_bins):
        is_open[code] = reaches = upper_bounds[code] >= incumbent
        first, stop = min(first, code if reaches else n_bins), max(stop, code + 1 if reaches else 0)
    job.first_bin, job.stop_bin = first, stop


@inline
def _is_worth_recounting(
    node: Record, job: Record, data: Dataset, workspace: HistogramSearchWorkspace
) -> bool:
    if len(data.parts) == 0:
        return False
    rows = workspace.bounds.cumulative.sums[ROWS]
    is_mixed = data.bins.is_mixed[data.bins.offsets[job.feature] :]
    n_open = 0
    for code in range(job.first_bin, job.stop_bin):
        stay_scalar()
        n_open += (rows[code + 1] - rows[code]) * (workspace.is_open[code] & is_mixed[code])
    n_rows = node.stop - node.start
    open_share = n_open / workspace.bounds.cumulative.total[ROWS]
    n_counters = len(workspace.bounds.cumulative.total) * MOST_BINS << _bits_for(n_rows)
    # Alone, a feature also bears the whole cost of quantising the rows.
    cost = 2 * FINE_CELL_COST * n_rows + FINE_BIN_COST * n_counters
    return SORTED_VALUE_COST * open_share * n_rows > cost


@helper
def _recount(
    node: Record,
    feature: Array,
    incumbent: float,
    data: Dataset,
    split: Record,
    workspace: HistogramSearchWorkspace,
) -> None:
    """Search the one feature in an array by fine bins."""
    params = workspace.params
    counters = workspace.fine_counters
    fine = workspace.fine
    bits = _bits_for(node.stop - node.start)
    size = counters.bin_stride * MOST_BINS << bits
    for i in range(min(size, len(counters.narrow))):
        counters.narrow[i] = 0
    for i in range(min(size, len(counters.wide))):
        counters.wide[i] = 0
    count_finely(node, (node.start, node.stop), 1, bits, feature, data, params, counters, fine)
    refine_finely(node, feature[0], 0, bits, incumbent, data, params, counters, split, fine)


@inline
def _refine_contenders(
    node: Record,
    features: Array,
    first_counted: int,
    incumbent: float,
    data: Dataset,
    split: Record,
    workspace: HistogramSearchWorkspace,
) -> None:
    """Refine the features whose bounds reach the incumbent. The last pass is still counted."""
    params = workspace.params
    counts = workspace.counts
    job = workspace.job[0]
    for i in range(len(features)):
        if workspace.upper_bounds[i] < incumbent:
            continue
        job.feature = feature = features[i]
        place = i - first_counted if i >= first_counted else workspace.group_size
        if i < first_counted:
            own = features[i : i + 1]
            count_group(
                node, node.start, node.stop, own, place, data.sample, data.bins, params, counts
            )
        _bound(node, feature, place, False, data, workspace)
        if i < first_counted:
            clear_bins(place, _n_bins(feature, data), params, counts.counters)
        _open_bins(_n_bins(feature, data) - 1, incumbent, job, workspace)
        if _is_worth_recounting(node, job, data, workspace):
            _recount(node, features[i : i + 1], incumbent, data, split, workspace)
        else:
            refine_feature(job, node, 0, workspace.is_open, data, params, split, workspace.refine)
        incumbent = max(incumbent, split.score)


@optional_subroutine
def search_by_histograms(
    node: Node,
    n_features: int,
    data: Dataset,
    params: SplitParams,
    split: Candidate,
    workspace: HistogramSearchWorkspace,
) -> None:
    """Search the first of `workspace.features`, of which any categorical ones should come last.

    Thresholds are offered to `split`, and subsets to `workspace.categories`.
    """
    bins = data.bins
    features = workspace.features[:n_features]
    categories = workspace.categories
    lower_bound = -np.inf  # some cut reaches it
    n_bounded = first = 0
    has_total = False
    for first in range(0, n_features, workspace.group_size):
        if first > 0:
            _clear_pass(features[first - workspace.group_size : first], data, workspace)
        group = features[first : first + workspace.group_size]
        count_group(
            node,
            node.start,
            node.stop,
            group,
            0,
            data.sample,
            bins,
            workspace.params,
            workspace.counts,
        )
        for place in range(len(group)):
            feature = group[place]
            if not data.is_discrete[feature]:
                low, high = _bound(node, feature, place, n_bounded == 0, data, workspace)
                workspace.upper_bounds[first + place] = high
                lower_bound = max(lower_bound, low if low >= 0.0 else -np.inf)
                n_bounded += 1
                continue
            n_groups = _collect(node, feature, place, data, workspace)
            workspace.upper_bounds[first + place] = IS_CONSTANT if n_groups == 1 else _IS_SETTLED
            if n_groups == 1:
                continue
            if data.n_categories[feature]:
                to_beat = max(lower_bound, best_rival(split, categories))
                offer_groups(feature, n_groups, to_beat, node, data, params, categories)
                continue
            if not has_total:
                add_up_groups(n_groups, categories.groups)
                has_total = True
            edges = bins.edges[bins.offsets[feature] : bins.offsets[feature + 1]]
            direction = direction_of(data.directions, feature)
            offer_best_edge(
                n_groups, feature, direction, edges, categories.groups, node, params, split
            )
    if n_bounded:
        incumbent = max(lower_bound, best_rival(split, categories), 0.0)
        _refine_contenders(node, features, first, incumbent, data, split, workspace)
        _clear_pass(features[first:], data, workspace)


@kernel
def search_nodes(
    nodes: Nodes,
    is_drawn: BoolMatrix,
    data: Dataset,
    params: SplitParams,
    splits: Candidates,
    workspace: HistogramSearchWorkspace,
) -> None:
    """Write each node's best CANDIDATE. The drawn features must be numeric."""
    for i in range(len(nodes)):
        n_drawn = 0
        for feature in range(is_drawn.shape[1]):
            workspace.features[np.uintp(n_drawn)] = feature
            n_drawn += is_drawn[i, feature]
        split = splits[i]
        reset_candidate(split)
        reset_candidate(workspace.categories.found[BEST_SO_FAR])
        search_by_histograms(nodes[i], n_drawn, data, params, split, workspace)
        split.gain = gain_of(split.score, nodes[i], params)
