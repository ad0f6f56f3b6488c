"""Tell which levels of a node have too few rows to be trusted alone.

A small level is trusted all the same if it differs from the node by far more than chance allows.
Its *evidence* is -log2 of Hoeffding's (1963) bound on the chance of such a difference.
"""

import math

from histree_kernels.cpu.categories.subsets import LevelSpace
from histree_kernels.cpu.criteria.scores import log2
from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.statistics.quantise import weight_unit
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Record, Rules

# Where a node has more than FEW_LEVELS, a level is small below both RARE_ROWS and RARE_SHARE.
FEW_LEVELS, RARE_ROWS, RARE_SHARE = 32, 100, 0.01
MOST_REPEATS = 4  # whole weights up to this mean, such as a bootstrap's, count as rows
LEAST_EVIDENCE = 8.0  # bits, if all levels have it; one more for each halving of those that do
MOST_DEVIATIONS = 16.0  # that a target is taken to lie from the mean


@inline
def _divergence(share: float, expected: float) -> float:
    """Return the relative entropy of one coin to another, in bits."""
    rest = log2(1.0 - share) - log2(1.0 - expected)
    return share * (log2(share) - log2(expected)) + (1.0 - share) * rest


@helper
def _evidence_of_a_row(sums: Array, total: Array, node: Record, rules: Rules) -> float:
    most = 0.0
    for k in range(MOMENTS + (rules.n_classes == 2), len(sums)):
        share, expected = sums[k] / sums[WEIGHT], total[k] / total[WEIGHT]
        if rules.n_classes == 0:
            if node.impurity <= 0:
                break
            # Of all targets with this variance and reach, those of two values stray the most.
            deviation = math.sqrt(node.impurity)
            reach = min(node.span / deviation, MOST_DEVIATIONS)
            unit = node.target_divisor / node.target_factor / node.moment_factor
            gap, expected = abs(share - expected) * unit / deviation, 1.0 / (1.0 + reach * reach)
            share = min((1.0 + reach * gap) * expected, 1.0)
        most = max(most, _divergence(share, expected))
    return most


@helper
def _rows_worth_one(levels: Array, total: Array, node: Record) -> float:
    """Estimate 1 + the weights' squared coefficient of variation, from the levels' weights."""
    mean, squares = total[WEIGHT] / total[ROWS], 0.0
    for i in range(len(levels)):
        excess = levels[i, WEIGHT] / mean - levels[i, ROWS]
        squares += excess * excess / levels[i, ROWS]
    # Weights that follow the levels inflate the estimate; the heaviest caps it.
    return min(1.0 + squares / len(levels), max(node.heaviest / weight_unit(node) / mean, 1.0))


@helper
def _evidence_needed(evidence: Array, rules: Rules) -> float:
    """Return the lowest bar that enough levels reach, as Benjamini and Hochberg's rule does."""
    bar, n_needed = LEAST_EVIDENCE, float(len(evidence))
    if rules.n_classes > 2:
        bar += log2(float(rules.n_classes))
    while True:
        n_reaching = 0
        for bits in evidence:
            n_reaching += bits >= bar
        if n_reaching == 0 or n_reaching >= n_needed:
            return bar
        bar, n_needed = bar + 1.0, n_needed / 2


@helper
def mark_rare_levels(n_known: int, node: Record, rules: Rules, space: LevelSpace) -> None:
    """Set `space.group_of` to 1 for each rare level, and to 0 for the others."""
    levels, total, evidence = space.sums[:n_known], space.total, space.keys[:n_known]
    least_rows = bar = 0.0
    if rules.pools_rare_levels and n_known > FEW_LEVELS:
        repeats = total[WEIGHT] / total[ROWS]
        least_rows = RARE_ROWS / (repeats if repeats <= MOST_REPEATS else 1.0)
        least_rows = min(least_rows, RARE_SHARE * (node.stop - node.start))
        rows_worth_one = _rows_worth_one(levels, total, node)
        for i in range(n_known):
            bits = _evidence_of_a_row(levels[i], total, node, rules)
            evidence[i] = bits * levels[i, ROWS] / rows_worth_one
        bar = _evidence_needed(evidence, rules)
    for i in range(n_known):
        space.group_of[i] = levels[i, ROWS] < least_rows and evidence[i] < bar
