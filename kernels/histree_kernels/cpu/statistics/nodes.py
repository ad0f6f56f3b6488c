"""Find a new node's weight, impurity, value and scale, by the passes of summary.py.

Each pass has two halves. `gather_pass` reads some of the node's rows. Once the results of all parts
are merged, `_conclude` draws what follows from them, and names the next pass. For most nodes one
thread runs both in a loop. Threads share a very large node, as the workers of a cluster do.
"""

import numpy as np

from histree_kernels.cpu.bits import nearest_integer
from histree_kernels.cpu.jit import helper, inline, kernel, specialised, subroutine
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.cpu.statistics.classes import conclude_classes, gather_classes
from histree_kernels.cpu.statistics.medians import find_medians
from histree_kernels.cpu.statistics.scale import (
    choose_target_factors,
    choose_weight_factor,
    find_weight_divisor,
    has_plain_scale,
    needs_own_scale,
    set_target_divisor,
    set_weight_divisor,
    widen_to_plain_scale,
)
from histree_kernels.cpu.statistics.summary import (
    DONE,
    EXTREMES,
    HIGH,
    LIMB,
    LOW,
    SUMS,
    TARGET_DIVISOR,
    WEIGHT_DIVISOR,
    StatisticsWorkspace,
    Summaries,
    Summary,
    below_one,
)
from histree_kernels.cpu.statistics.targets import conclude_targets, gather_targets
from histree_kernels.records import (
    Array,
    Float64Matrix,
    Float64s,
    Int,
    Int64Cube,
    Int64Matrix,
    Node,
    Nodes,
    Record,
    Sample,
    SplitParams,
)

_gather_own = specialised(
    lambda criterion: gather_targets if criterion.is_regression else gather_classes
)
_conclude_sums = specialised(
    lambda criterion: conclude_targets if criterion.is_regression else conclude_classes
)


@inline
def _scale_targets(node: Record, params: SplitParams, summary: Record) -> Int:
    if summary.next_pass != TARGET_DIVISOR:
        choose_target_factors(node, params, summary)
        if not node.has_exact_moments:
            return DONE
        if not has_plain_scale(params):
            return TARGET_DIVISOR
    set_target_divisor(node, params, summary)
    return DONE


@inline
def _scale_nothing(node: Record, params: SplitParams, summary: Record) -> Int:
    return DONE


# Go on with a scale whose weights are settled, and return the next pass.
_finish_scale = specialised(
    lambda criterion: _scale_targets if criterion.is_regression else _scale_nothing
)


@inline
def _keep_values(
    node: Record, sample: Sample, params: SplitParams, value: Array, workspace: StatisticsWorkspace
) -> None:
    pass


# Do what needs all of a node's rows at once.
_finish_values = specialised(
    lambda criterion: find_medians if criterion.is_median else _keep_values
)


@inline
def _begin_output(summary: Record, output: Int) -> None:
    summary.output = output
    summary.low = summary.centre = np.inf
    summary.high = -np.inf
    summary.largest_moment = summary.largest_square = 0.0


@inline
def _begin(summary: Record, params: SplitParams) -> None:
    summary.next_pass = EXTREMES if params.is_weighted or params.criterion.is_regression else SUMS
    summary.heaviest = 0.0 if params.is_weighted else 1.0
    summary.all_low = np.inf
    summary.all_high = -np.inf
    summary.weight_divisor = summary.target_divisor = 0
    _begin_output(summary, 0)


@helper
def _heaviest(weights: Array) -> float:
    bits = 0  # positive doubles are ordered as their bits are, whose maximum is vectorised
    for i in range(len(weights)):
        bits = max(bits, reinterpret(weights[i], np.int64))
    return reinterpret(bits, np.float64)


@helper
def _sum_squares(weights: Array, factor: float) -> int:
    total = 0
    for i in range(len(weights)):
        scaled = weights[i] * factor
        total += nearest_integer(scaled * scaled * LIMB)
    return total


@inline
def _typical_weight(node: Record, params: SplitParams, summary: Record) -> float:
    if not params.is_weighted:
        return 1.0
    factor = below_one(summary.heaviest)
    return summary.weight_squares / LIMB / (node.weight * factor) / factor


@subroutine
def gather_pass(
    node: Node,
    sample: Sample,
    params: SplitParams,
    summary: Summary,
    limbs: Int64Matrix,
    workspace: StatisticsWorkspace,
) -> None:
    """Make a node's next pass over its range of entries, which may be empty."""
    rows = sample.rows[node.start : node.stop]
    weights = sample.weights[node.start : node.stop]
    for k in range(limbs.shape[1]):
        stay_scalar()
        limbs[HIGH, k] = limbs[LOW, k] = 0
    if summary.next_pass == EXTREMES and params.is_weighted:
        summary.heaviest = _heaviest(weights)
    summary.weight_squares = 0
    if summary.next_pass == SUMS and params.charges_subsets:
        summary.weight_squares = _sum_squares(weights, below_one(summary.heaviest))
    if summary.next_pass == WEIGHT_DIVISOR:
        find_weight_divisor(node, weights, summary, limbs)
    else:
        _gather_own(node, rows, weights, sample, params, summary, limbs, workspace)


@helper
def _conclude(
    node: Record, params: SplitParams, summary: Record, limbs: Array, value: Array
) -> Int:
    """Fill in what the latest pass has settled, and return the next pass."""
    if summary.next_pass < SUMS:
        needs_centre = params.criterion.is_regression and params.is_weighted
        return summary.next_pass + 1 if needs_centre else SUMS
    if summary.next_pass == SUMS:
        _conclude_sums(node, params, summary, limbs, value)
        if params.criterion.is_regression and has_plain_scale(params):
            if summary.output + 1 < params.n_outputs:
                _begin_output(summary, summary.output + 1)
                return EXTREMES
            widen_to_plain_scale(params, summary)
        if params.charges_subsets:
            node.typical_weight = _typical_weight(node, params, summary)
        needs_scale = node.depth == 0 or not node.is_pure
        node.is_rescaled = needs_scale and needs_own_scale(node, params, summary)
        if not params.criterion.is_median:  # whose impurity is not known yet
            node.is_pure |= node.impurity < params.min_impurity
        if not node.is_rescaled:
            return DONE
        choose_weight_factor(node, params, summary)
        if params.is_weighted:
            return WEIGHT_DIVISOR
    elif summary.next_pass == WEIGHT_DIVISOR:
        set_weight_divisor(node, summary, limbs)
    return _finish_scale(node, params, summary)


@subroutine
def node_statistics(
    node: Node,
    is_subtracted: bool,
    sample: Sample,
    params: SplitParams,
    value: Float64s,
    workspace: StatisticsWorkspace,
) -> None:
    """Fill in a node that has its range of entries and its parent's scale.

    `is_subtracted` says that `subtract_classes` has made its only pass.
    """
    summary = workspace.summary[0]
    _begin(summary, params)
    if params.has_small_counts and not params.criterion.is_regression and node.depth > 0:
        # Their sums are exact in the parent's scale, and none is light enough to need another.
        summary.heaviest = node.heaviest
        summary.next_pass = SUMS
    while summary.next_pass != DONE:
        if not is_subtracted:
            gather_pass(node, sample, params, summary, workspace.limbs, workspace)
        summary.next_pass = _conclude(node, params, summary, workspace.limbs, value)
    _finish_values(node, sample, params, value, workspace)


@kernel
def fill_statistics(
    nodes: Nodes,
    sample: Sample,
    params: SplitParams,
    values: Float64Matrix,
    workspace: StatisticsWorkspace,
) -> None:
    """Fill in each node, and put its class shares or its mean in its row of `values`."""
    for i in range(len(nodes)):
        node_statistics(nodes[i], False, sample, params, values[i], workspace)


@kernel
def begin_summaries(params: SplitParams, summaries: Summaries) -> None:
    """Make summaries ready for their first pass."""
    for i in range(len(summaries)):
        _begin(summaries[i], params)


@kernel
def gather_summaries(
    nodes: Nodes,
    sample: Sample,
    params: SplitParams,
    summaries: Summaries,
    limbs: Int64Cube,
    workspace: StatisticsWorkspace,
) -> None:
    """Make each node's next pass over one part of its rows. `limbs` is (nodes, 2, sums)."""
    for i in range(len(nodes)):
        gather_pass(nodes[i], sample, params, summaries[i], limbs[i], workspace)


@kernel
def conclude_summaries(
    nodes: Nodes, params: SplitParams, summaries: Summaries, limbs: Int64Cube, values: Float64Matrix
) -> None:
    """Conclude each node's pass from the merged results of all parts."""
    for i in range(len(nodes)):
        summaries[i].next_pass = _conclude(nodes[i], params, summaries[i], limbs[i], values[i])
