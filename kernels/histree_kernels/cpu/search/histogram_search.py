"""Search a node from start to end: count the features that it drew, bound them, and refine.

No histogram is kept or subtracted. That pays where the rows fit in the cache, and where parents and
children draw different features.

Features are counted in groups. A feature's *place* is its position in the group that was counted
last. One spare place, after those, serves a feature that must be counted again.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.histograms.count import (
    FEATURE_STRIDE,
    CountWorkspace,
    count_group,
    count_workspace,
    group_size,
)
from histree_kernels.cpu.histograms.cumulative import accumulate
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel, spliced
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import reset_candidate
from histree_kernels.cpu.search.bins import BoundWorkspace, bound_workspace
from histree_kernels.cpu.search.bounds import bound_feature
from histree_kernels.cpu.search.refine import RefineWorkspace, refine_feature, refine_workspace
from histree_kernels.records import (
    REFINE_JOB,
    Array,
    BoolMatrix,
    Bools,
    Candidates,
    Float64s,
    Nodes,
    Record,
    RefineJobs,
    SplitParams,
    Uint32s,
)

NOT_KEPT = -1
_FEW_FEATURES = 8  # to keep the codes of so many costs less than to fetch some again


@by_reference
class HistogramSearchWorkspace(NamedTuple):
    """One thread's scratch arrays, and the SplitParams that it counts by."""

    params: SplitParams  # may call whole weights unweighted, to count them in 32 bits
    group_size: int  # the features that one pass counts
    features: Uint32s  # that the node drew
    upper_bounds: Float64s  # of each of those
    is_open: Bools  # by code, for the feature that is being refined
    job: RefineJobs  # one REFINE_JOB
    counts: CountWorkspace  # for a group, and then for one feature that has to be counted again
    bounds: BoundWorkspace
    refine: RefineWorkspace


def histogram_search_workspace(
    n_rows: int, n_features: int, params: SplitParams
) -> HistogramSearchWorkspace:
    """Allocate a HistogramSearchWorkspace."""
    size = group_size(min(n_features, params.max_features), params)
    bounds = bound_workspace(params)
    return HistogramSearchWorkspace(
        params=params,
        group_size=size,
        features=padded_zeros(n_features, np.uint32),
        upper_bounds=padded_zeros(n_features, np.float64),
        is_open=padded_zeros(256, np.bool_),
        job=padded_zeros(1, REFINE_JOB),
        counts=count_workspace(
            size + 1, params, n_rows if size <= _FEW_FEATURES < n_features else 0
        ),
        bounds=bounds,
        refine=refine_workspace(n_rows, n_rows, bounds.cumulative, params),
    )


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
    return bound_feature(data.bins.is_mixed[first:last], node, workspace.params, workspace.bounds)


@spliced
def kept_codes(place: int, workspace: HistogramSearchWorkspace) -> Array:
    """Return the code of each entry, if the count at a place kept them, or else nothing."""
    kept = workspace.counts.kept
    return kept[place] if 0 <= place < len(kept) else workspace.refine.block_codes[:0]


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


@helper
def search_by_histograms(
    node: Record, is_drawn: Array, data: Dataset, split: Record, workspace: HistogramSearchWorkspace
) -> int:
    """Offer a node's best cut, and return the place at which its feature was counted."""
    bins = data.bins
    sample = data.sample
    params = workspace.params
    size = workspace.group_size
    n_drawn = 0
    for feature in range(len(is_drawn)):
        workspace.features[np.uintp(n_drawn)] = feature
        n_drawn += is_drawn[feature]
    features = workspace.features[:n_drawn]
    incumbent = 0.0
    first = 0
    for first in range(0, n_drawn, size):
        group = features[first : first + size]
        count_group(node, node.start, node.stop, group, 0, sample, bins, params, workspace.counts)
        for j in range(len(group)):
            lower_bound, workspace.upper_bounds[first + j] = _bound(
                node, group[j], j, first + j == 0, data, workspace
            )
            incumbent = max(incumbent, lower_bound)

    job = workspace.job[0]
    winner = NOT_KEPT
    for i in range(n_drawn):
        if workspace.upper_bounds[i] < incumbent:
            continue
        if i < first:  # a later group has overwritten its counts
            count_group(
                node,
                node.start,
                node.stop,
                features[i : i + 1],
                size,
                sample,
                bins,
                params,
                workspace.counts,
            )
        job.feature = feature = features[i]
        place = size if i < first else i - first
        _bound(node, features[i], place, False, data, workspace)
        _open_bins(bins.offsets[feature + 1] - bins.offsets[feature] - 1, incumbent, job, workspace)
        refine_feature(
            job,
            node,
            workspace.is_open,
            kept_codes(place, workspace),
            data,
            params,
            split,
            workspace.refine,
        )
        incumbent = max(incumbent, split.score)
        winner = place if split.feature == feature else winner
        winner = NOT_KEPT if winner == size else winner  # the next count overwrites that place
    return winner


@kernel
def search_nodes(
    nodes: Nodes,
    is_drawn: BoolMatrix,
    data: Dataset,
    params: SplitParams,
    splits: Candidates,
    workspace: HistogramSearchWorkspace,
) -> None:
    """Write each node's best CANDIDATE."""
    for i in range(len(nodes)):
        split = splits[i]
        reset_candidate(split)
        search_by_histograms(nodes[i], is_drawn[i], data, split, workspace)
        split.gain = gain_of(split.score, nodes[i], params)
