"""Find the best subset of a categorical feature.

Categories are put in the order of their smoothed values, and the subset is taken from either end,
up to the middle. Those with too little weight always go right. That is scikit-learn's search, after
LightGBM's. The gain is then charged for what the choice among so many subsets would gain on noise.
"""

import numpy as np

from histree_kernels.boosting import GRADIENT_SUM, HESSIAN_SUM, ROW_COUNT
from histree_kernels.cpu.bits import log2
from histree_kernels.cpu.boost.gains import cut_gain, in_bin, judge_of, set_cut
from histree_kernels.cpu.boost.growth import Growth, SearchScratch
from histree_kernels.cpu.jit import inline, subroutine
from histree_kernels.cpu.search.sorting import sort_by_value
from histree_kernels.exponential import LOG2_E
from histree_kernels.records import LEFT, RIGHT

MIN_SUPPORT = 10.0  # a category needs the hessians of so many average rows


@inline
def _log_ways(n_chosen: int, n_categories: int) -> float:
    """Return m ln(e k / m), which bounds the logarithm of the number of subsets of m among k."""
    return n_chosen * (1.0 + log2(n_categories / n_chosen) / LOG2_E)


@subroutine
def search_subsets(
    position: int, place: int, feature: int, growth: Growth, scratch: SearchScratch
) -> None:
    """Fill a node's CUT for a categorical feature, and its subset. Missing is one more category."""
    node = growth.nodes[position]
    judge = judge_of(node, feature, growth)
    first, stop = growth.features.offsets[feature], growth.features.offsets[feature + 1]
    histogram = growth.pool[node.slot]
    gradients = histogram[GRADIENT_SUM][first:stop]
    hessians = histogram[HESSIAN_SUM][first:stop]
    counts = histogram[ROW_COUNT][first:stop]
    keys, codes = scratch.values, scratch.ids
    n_used = 0
    for code in range(stop - first):
        hessian = in_bin(hessians, code)
        keys[n_used] = in_bin(gradients, code) / (hessian + growth.limits[0].smoothing) + 0.0
        codes[n_used] = code
        n_used += hessian * node.n_rows >= MIN_SUPPORT * node.hessian
    if n_used < 2:
        return
    sort_by_value(keys[:n_used], codes[:n_used], scratch.sort)

    cut = growth.cuts[place, feature]
    rate = growth.features.charges[feature] * growth.limits[0].noise_gain
    best_start = best_stop = 0
    for from_top in range(2):
        gradient = hessian = n_rows = 0.0
        for size in range(1, (n_used + 1) // 2 - from_top + 1):
            code = codes[n_used - size if from_top else size - 1]
            gradient += in_bin(gradients, code)
            hessian += in_bin(hessians, code)
            n_rows += in_bin(counts, code)
            gain = cut_gain(gradient, hessian, n_rows, judge)
            if gain > cut.gain and rate > 0:
                gain -= rate * (_log_ways(size, n_used) - _log_ways(1, 2))
            if gain > cut.gain:
                set_cut(cut, gain, gradient, hessian, n_rows)
                best_start = n_used - size if from_top else 0
                best_stop = best_start + size
    subset = growth.subsets[place, feature]
    for i in range(len(subset)):
        subset[i] = 0
    cut.missing_branch = RIGHT
    for code in codes[best_start:best_stop]:
        subset[code >> 3] |= np.uint8(1 << (code & 7))
        if code == stop - first - 1:
            cut.missing_branch = LEFT
