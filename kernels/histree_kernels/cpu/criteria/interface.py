"""What kernels ask of a criterion. Each name here calls the one in the criterion's own module.

A *score* is the drop in weight x impurity, in a node's integer units, and is never below 0. The
order of its arithmetic is part of its definition, since every device must round alike.

``cut_score(left, total, node, params)``
    Score the cut that leaves the sums vector `left` on one side, out of the node's `total`.
    A cut that the criterion forbids gets NO_SCORE.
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
`best_group_cut` and `bound_blocks`. With several outputs a score is the sum of theirs, and only the
plain sweeps are used.

A criterion that no sums can serve has only `gain` here. cpu/medians/ has the search of the one that
there is.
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
from histree_kernels.cpu.search.sweep import NO_CUT, Sweep, allows, id_of, rank_of
from histree_kernels.cpu.statistics.quantise import weight_step
from histree_kernels.cpu.statistics.rows import add_row, add_sums
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array, Record, SplitParams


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
    """Convert a score to the drop in weight x impurity, which is the mean over the outputs."""
    return _gain(score * weight_step(node), node, params) / params.n_outputs


@helper
def _score_each_cut(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Return the best score above `best`, and the position in `order` that its cut follows.

    Only cuts that obey a monotonic `direction` count. Of tied cuts the first wins. If none beats
    `best`, the position is NO_CUT.
    """
    left = sweep.left
    position = NO_CUT
    for i in range(len(order) - 1):
        add_row(left, sweep.row_stats, id_of(order[i]), node, params)
        if rank_of(order[i]) != rank_of(order[i + 1]):
            score = cut_score(left, sweep.total, node, params)
            if score > best and allows(left, sweep.total, direction, node, params):
                best = score
                position = i
    return best, position


@helper
def _score_each_group_cut(
    order: Array, direction: int, groups: Groups, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Do the same for groups, which join `groups.left` in some order. It is left undefined."""
    left = groups.left
    position = NO_CUT
    for i in range(len(order) - 1):
        add_sums(left, groups.sums[order[i]], 1)
        score = cut_score(left, groups.total, node, params)
        if score > best and allows(left, groups.total, direction, node, params):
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


_best_cut = _provided("best_cut", _score_each_cut)
_best_group_cut = _provided("best_group_cut", _score_each_group_cut)
most_gain = _provided("most_gain", _impurity_of_node)
bound_blocks = _provided("bound_blocks", _one_open_block)


@inline
def best_cut(
    order: Array, direction: int, sweep: Sweep, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep sorted rows, as `_score_each_cut` does."""
    if params.n_outputs > 1:
        return _score_each_cut(order, direction, sweep, node, params, best)
    return _best_cut(order, direction, sweep, node, params, best)


@inline
def best_group_cut(
    order: Array, direction: int, groups: Groups, node: Record, params: SplitParams, best: float
) -> tuple[float, int]:
    """Sweep groups, as `_score_each_group_cut` does."""
    if params.n_outputs > 1:
        return _score_each_group_cut(order, direction, groups, node, params, best)
    return _best_group_cut(order, direction, groups, node, params, best)
