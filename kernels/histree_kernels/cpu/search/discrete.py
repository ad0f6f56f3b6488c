"""Search a feature whose every bin is one value. Its counts give each cut, so it needs no bound."""

from histree_kernels.cpu.criteria.interface import best_group_cut
from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.best_threshold import (
    midpoint,
    missing_branch_of,
    offer,
    score_to_beat,
)
from histree_kernels.cpu.search.sweep import NO_CUT
from histree_kernels.records import Array, Int, Record, SplitParams


@inline
def offer_best_edge(
    n_groups: int,
    feature: Int,
    direction: int,
    edges: Array,
    groups: Groups,
    node: Record,
    params: SplitParams,
    split: Record,
) -> None:
    """Offer the best cut between a feature's groups, with the missing rows on either side."""
    to_beat = score_to_beat(split, feature)
    has_missing = groups.codes[n_groups - 1] == len(edges) - 1
    for side in range(1 + has_missing):
        for k in range(len(groups.left)):
            stay_scalar()
            groups.left[k] = side * groups.sums[n_groups - 1, k]
        # With the missing on the right, one more cut parts them from all the known.
        score, i = best_group_cut(
            groups.in_order[: n_groups - side], direction, groups, node, params, to_beat
        )
        if i != NO_CUT:
            threshold = midpoint(edges[groups.codes[i]], edges[groups.codes[i + 1]])
            offer(split, score, feature, threshold, missing_branch_of(side, has_missing))
