"""What kernels ask of a criterion. Each name here calls the one in the criterion's own module.

A *score* is the drop in weight x impurity, in a node's integer units, and is never below 0. The
order of its arithmetic is part of its definition, since every device must round alike.

``cut_score(left, total, node, params)``
    Score the cut that leaves the sums vector `left` on one side, out of the node's `total`.
``gain(drop, node, params)``
    Convert `drop`, a score that `weight_step(node)` has multiplied, to weight x impurity in the
    user's units.
``impurity(class_weights, weight, params)``
    Return a node's impurity. Only a criterion for classes has it.
``bound_bins(n_edges, side, node, params, workspace)``
    Fill the EdgeScores of a BoundWorkspace from its cumulative histogram, with the missing rows
    on the left if `side` is 1. Every search of a large node needs it.
``purity(sums, node, params)``
    Return minus weight x impurity, up to a term that is the same however the rows are grouped.
    Multiway splits use it, and the kernel for categorical features does not compile without it.
``most_gain(total, node, params)``
    Return the most that a two-way split can gain for each unit of weight, in the user's units.
    It sets the charge for many categories. The default is the node's impurity.

Three more only save time, and have the plain versions below as their defaults: `best_cut`,
`best_group_cut` and `bound_blocks`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import helper, inline, specialised
from histree_kernels.cpu.search.blocks import (
    BlockBounds,
    CutLimits,
    FullSortWorkspace,
    no_block_bounds,
)
from histree_kernels.cpu.search.sweep import NO_CUT, Sweep, id_of, is_allowed, rank_of
from histree_kernels.cpu.statistics.quantise import weight_step
from histree_kernels.cpu.statistics.rows import add_row, add_sums
from histree_kernels.criteria import Criterion
from histree_kernels.records import ROWS, WEIGHT, Array, Record, SplitParams


def _provided(name: str, default: Callable[..., Any] | None = None) -> Callable[..., Any]:
    def pick(criterion: Criterion) -> Callable[..., Any]:
        module = import_module(f"{__package__}.{criterion.name}")
        return getattr(module, name) if default is None else getattr(module, name, default)

    return specialised(pick)


cut_score = _provided("cut_score")
impurity = _provided("impurity")
bound_bins = _provided("bound_bins")
purity = _provided("purity")
_gain = _provided("gain")


@inline
def gain_of(score: float, node: Record, params: SplitParams) -> float:
    """Convert a score to the drop in weight x impurity."""
    return _gain(score * weight_step(node), node, params)


@helper
def _score_each_cut(
    order: Array, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Return the best score above `best`, and the position in `order` that its cut follows.

    Of tied cuts the first wins. If none beats `best`, the position is NO_CUT.
    """
    left = sweep.left
    position = NO_CUT
    for i in range(len(order) - 1):
        add_row(left, sweep.row_stats[id_of(order[i])], node, params)
        is_cut = rank_of(order[i]) != rank_of(order[i + 1])
        if is_cut and is_allowed(left[ROWS], left[WEIGHT], sweep.total, node, params):
            score = cut_score(left, sweep.total, node, params)
            if score > best:
                best = score
                position = i
    return best, position


@helper
def _score_each_group_cut(
    order: Array, groups: Groups, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Do the same for groups, which join `groups.left` in some order. It is left undefined."""
    left = groups.left
    position = NO_CUT
    for i in range(len(order) - 1):
        add_sums(left, groups.sums[order[i]], 1)
        if is_allowed(left[ROWS], left[WEIGHT], groups.total, node, params):
            score = cut_score(left, groups.total, node, params)
            if score > best:
                best = score
                position = i
    return best, position


@inline
def _impurity_of_node(total: Array, node: Record, params: SplitParams) -> float:
    return node.impurity


@inline
def _one_open_block(
    n_cuts: int, limits: CutLimits, params: SplitParams, workspace: FullSortWorkspace
) -> BlockBounds:
    """Bound the scores in blocks of a node's sorted cuts. This one rules none of them out."""
    return no_block_bounds(n_cuts, workspace)


best_cut = _provided("best_cut", _score_each_cut)
best_group_cut = _provided("best_group_cut", _score_each_group_cut)
most_gain = _provided("most_gain", _impurity_of_node)
bound_blocks = _provided("bound_blocks", _one_open_block)
