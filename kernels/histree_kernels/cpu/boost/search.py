"""Find the best cut between the bins of each feature."""

import numpy as np

from histree_kernels.boosting import GRADIENT_SUM, HESSIAN_SUM, ROW_COUNT
from histree_kernels.cpu.boost.gains import (
    Judge,
    Sums,
    constrained_gain,
    free_gain,
    in_missing_bin,
    is_large_enough,
    judge_of,
    set_cut,
)
from histree_kernels.cpu.boost.growth import NO_NODE, Growth, SearchScratch
from histree_kernels.cpu.boost.subsets import search_subsets
from histree_kernels.cpu.jit import helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.records import LEFT, RIGHT, Array, Record


@inline
def may_split(node: Record, growth: Growth) -> bool:
    """Tell whether a node is worth a search."""
    params = growth.params
    return node.depth < params.max_depth and node.n_rows >= 2 * params.min_leaf_rows


@inline
def _fill_gains(
    is_constrained: bool,
    channels: tuple[Array, ...],
    extra: Sums,
    judge: Judge,
    gains: Array,
) -> float:
    """Fill the gain at each edge, with `extra` sums on the left, and return the highest or 0."""
    gradients, hessians, counts = channels
    highest = 0  # as bits: unlike a maximum of doubles, theirs is vectorised
    for j in range(len(gains)):
        gradient, hessian = gradients[j] + extra[0], hessians[j] + extra[1]
        if is_constrained:
            gain = constrained_gain(gradient, hessian, judge)
        else:
            gain = free_gain(gradient, hessian, judge)
        is_allowed = is_large_enough(hessian, counts[j] + extra[2], judge) & (counts[j] > 0)
        gains[j] = gain if is_allowed else 0.0
        highest = max(highest, reinterpret(gains[j], np.int64))
    return reinterpret(highest, np.float64)


@helper
def _search_edges(
    node: Record, place: int, feature: int, growth: Growth, scratch: SearchScratch
) -> None:
    """Fill a node's CUT for a numeric feature, unless this thread has seen a better one."""
    first, stop = growth.features.offsets[feature], growth.features.offsets[feature + 1]
    histogram = growth.pool[node.slot]
    gradients = histogram[GRADIENT_SUM][first:stop]
    hessians = histogram[HESSIAN_SUM][first:stop]
    counts = histogram[ROW_COUNT][first:stop]
    judge = judge_of(node, feature, growth)
    cut = growth.cuts[place, feature]
    gains = scratch.gains[: stop - first - 1]
    extra = 0.0, 0.0, 0.0
    for branch in (RIGHT, LEFT):
        if judge.is_constrained:
            gain = _fill_gains(True, (gradients, hessians, counts), extra, judge, gains)
        else:
            gain = _fill_gains(False, (gradients, hessians, counts), extra, judge, gains)
        if gain > 0 and gain >= scratch.highest[place & 1]:
            scratch.highest[place & 1] = gain
            j = 0
            while gains[j] < gain:
                j += 1
            if gain > cut.gain or j < cut.last_left:
                set_cut(
                    cut, gain, gradients[j] + extra[0], hessians[j] + extra[1], counts[j] + extra[2]
                )
                cut.last_left = j
                cut.missing_branch = branch
        extra = in_missing_bin(gradients), in_missing_bin(hessians), in_missing_bin(counts)
        if extra[2] == 0:
            return


@subroutine
def search_feature(step: int, feature: int, growth: Growth, scratch: SearchScratch) -> None:
    """Derive the second histogram of a step for one feature, and search both its nodes."""
    nodes, features = growth.nodes, growth.features
    counted, derived = growth.steps[step, 0], growth.steps[step, 1]
    first, stop = features.offsets[feature], features.offsets[feature + 1]
    own = growth.pool[nodes[counted].slot]
    if counted == 0:
        growth.has_missing[feature] = in_missing_bin(own[ROW_COUNT][first:stop]) > 0
    if derived != NO_NODE:
        for channel in range(len(own)):
            taken, left = (
                own[channel][first:stop],
                growth.pool[nodes[derived].slot, channel][first:],
            )
            for j in range(len(taken)):
                left[j] -= taken[j]
    for place in range(2 * step, 2 * step + 1 + (derived != NO_NODE)):
        position = growth.steps[step, place & 1]
        growth.cuts[place, feature].gain = 0.0
        if not growth.is_allowed[place, features.owners[feature]]:
            continue
        if features.is_categorical[feature]:
            search_subsets(position, place, feature, growth, scratch)
        else:
            _search_edges(nodes[position], place, feature, growth, scratch)


@inline
def forget_gains(scratch: SearchScratch) -> None:
    """Prepare a thread for the features of another step."""
    scratch.highest[0] = 0.0
    scratch.highest[1] = 0.0


@kernel
def search_steps(first: int, stop: int, growth: Growth, workspace: SearchScratch) -> None:
    """Search every feature for some steps, whose counted histograms are in the pool."""
    for step in range(first, stop):
        forget_gains(workspace)
        for feature in range(len(growth.features.owners)):
            search_feature(step, feature, growth, workspace)
