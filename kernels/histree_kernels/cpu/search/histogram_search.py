"""Search a node from start to end: count the features that it drew, bound them, and refine.

No histogram is kept or subtracted. That pays where the rows fit in the cache, and where parents and
children draw different features.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.histograms.count import (
    CountSpace,
    count_group,
    count_space,
    counted,
    group_size,
)
from histree_kernels.cpu.histograms.cumulative import accumulate
from histree_kernels.cpu.jit.compilation import helper, inline, kernel, spliced
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.search.bounds import BoundSpace, bound_feature, bound_space
from histree_kernels.cpu.search.refine import RefineSpace, refine_feature, refine_space
from histree_kernels.cpu.statistics.quantise import gain_of
from histree_kernels.records import NO_FEATURE, NO_SCORE, REFINE_JOB, Array, Record, Rules

NOT_KEPT = -1
_FEW_FEATURES = 8  # to keep the codes of so many costs less than to fetch some again


@by_reference
class DirectSpace(NamedTuple):
    """One thread's scratch arrays, and the Rules that it counts by."""

    rules: Rules
    group_size: int
    features: Array  # that the node drew
    ceilings: Array  # of each of those
    is_open: Array
    job: Array
    counts: CountSpace  # for a group, and then for one feature that has to be counted again
    bounds: BoundSpace
    refine: RefineSpace


def direct_space(n_cells: int, n_features: int, rules: Rules) -> DirectSpace:
    """Allocate a DirectSpace."""
    size, bounds = group_size(min(n_features, rules.max_features), rules), bound_space(rules)
    return DirectSpace(
        rules=rules,
        group_size=size,
        features=np.empty(n_features, np.uint32),
        ceilings=np.empty(n_features),
        is_open=np.empty(256, np.bool_),
        job=np.zeros(1, REFINE_JOB),
        counts=count_space(size + 1, rules, n_cells if size <= _FEW_FEATURES < n_features else 0),
        bounds=bounds,
        refine=refine_space(n_cells, n_cells, bounds.profile, rules),
    )


@helper
def _bound(
    node: Record,
    feature: int,
    place: int,
    is_new_node: bool | np.bool_,
    data: Dataset,
    space: DirectSpace,
) -> tuple[float, float]:
    first, last = data.bins.offsets[feature], data.bins.offsets[feature + 1]
    histogram = counted(place, last - first, data.sample, space.counts)
    accumulate(histogram, is_new_node, space.rules, space.bounds.profile)
    return bound_feature(data.bins.is_mixed[first:last], node, space.rules, space.bounds)


@spliced
def kept_codes(place: int, space: DirectSpace) -> Array:
    """Return the code of each entry, if the count at a place kept them, or else nothing."""
    kept = space.counts.kept
    return kept[place] if 0 <= place < len(kept) else space.refine.block_codes[:0]


@inline
def _open_bins(n_bins: int, bar: float, job: Record, space: DirectSpace) -> None:
    first, stop, ceilings, is_open = n_bins, 0, space.bounds.ceilings, space.is_open
    for code in range(n_bins):
        is_open[code] = reaches = ceilings[code] >= bar
        first, stop = min(first, code if reaches else n_bins), max(stop, code + 1 if reaches else 0)
    job.first_bin, job.stop_bin = first, stop


@helper
def search_directly(
    node: Record, is_drawn: Array, data: Dataset, split: Record, space: DirectSpace
) -> int:
    """Offer a node's best cut, and return the place at which its feature was counted."""
    bins, sample, rules, size, n_drawn = data.bins, data.sample, space.rules, space.group_size, 0
    for feature in range(len(is_drawn)):
        space.features[np.uintp(n_drawn)] = feature
        n_drawn += is_drawn[feature]
    features, entries, bar, first = space.features[:n_drawn], (node.start, node.stop), 0.0, 0
    for first in range(0, n_drawn, size):
        group = features[first : first + size]
        count_group(node, entries, group, np.int64(0), sample, bins, rules, space.counts)
        for j in range(len(group)):
            floor, space.ceilings[first + j] = _bound(
                node, group[j], j, first + j == 0, data, space
            )
            bar = max(bar, floor)

    job, winner = space.job[0], NOT_KEPT
    for i in range(n_drawn):
        if space.ceilings[i] < bar:
            continue
        if i < first:
            count_group(node, entries, features[i : i + 1], size, sample, bins, rules, space.counts)
        job.feature = feature = features[i]
        place = size if i < first else i - first
        _bound(node, features[i], place, np.bool_(False), data, space)
        _open_bins(bins.offsets[feature + 1] - bins.offsets[feature] - 1, bar, job, space)
        refine_feature(
            job, node, space.is_open, kept_codes(place, space), data, rules, split, space.refine
        )
        bar, winner = max(bar, split.score), place if split.feature == feature else winner
        winner = NOT_KEPT if winner == size else winner  # the next count overwrites that place
    return winner


@kernel
def search_nodes(
    nodes: Array, is_drawn: Array, data: Dataset, splits: Array, space: DirectSpace
) -> None:
    """Write each node's best SPLIT."""
    for i in range(len(nodes)):
        split = splits[i]
        split.feature, split.score = NO_FEATURE, NO_SCORE
        search_directly(nodes[i], is_drawn[i], data, split, space)
        split.gain = gain_of(split.score, nodes[i], space.rules)
