"""Tell which categories of a node have too few rows to be trusted alone.

A small category is trusted all the same if it differs from the node by far more than chance allows.
Its *evidence* is -log2 of Hoeffding's (1963) bound on the chance of such a difference.
"""

import math

from histree_kernels.cpu.bits import log2
from histree_kernels.cpu.categories.subsets import CategoryWorkspace
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.statistics.quantise import target_step, weight_step
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Record, SplitParams

# Where a node has more than FEW_CATEGORIES, a category is small below both RARE_ROWS and
# RARE_SHARE.
FEW_CATEGORIES = 32
RARE_ROWS = 100
RARE_SHARE = 0.01
MOST_REPEATS = 4  # whole weights up to this mean, such as a bootstrap's, count as rows
LEAST_EVIDENCE = 8.0  # bits, if all categories have it; one more for each halving of those that do
MOST_DEVIATIONS = 16.0  # that a target is taken to lie from the mean


@inline
def _divergence(share: float, expected: float) -> float:
    """Return the relative entropy of one coin to another, in bits."""
    rest = log2(1.0 - share) - log2(1.0 - expected)
    return share * (log2(share) - log2(expected)) + (1.0 - share) * rest


@helper
def _evidence_of_a_row(sums: Array, total: Array, node: Record, params: SplitParams) -> float:
    most = 0.0
    for k in range(MOMENTS + (params.n_classes == 2), len(sums)):
        share, expected = sums[k] / sums[WEIGHT], total[k] / total[WEIGHT]
        if params.criterion.is_regression:
            if node.impurity <= 0:
                break
            # Of all targets with this variance and reach, those of two values stray the most.
            deviation = math.sqrt(node.impurity)
            reach = min(node.span / deviation, MOST_DEVIATIONS)
            unit = target_step(node)
            gap = abs(share - expected) * unit / deviation
            expected = 1.0 / (1.0 + reach * reach)
            share = min((1.0 + reach * gap) * expected, 1.0)
        most = max(most, _divergence(share, expected))
    return most


@helper
def _rows_worth_one(categories: Array, total: Array, node: Record) -> float:
    """Estimate 1 + the weights' squared coefficient of variation, from the categories' weights."""
    mean = total[WEIGHT] / total[ROWS]
    squares = 0.0
    for i in range(len(categories)):
        excess = categories[i, WEIGHT] / mean - categories[i, ROWS]
        squares += excess * excess / categories[i, ROWS]
    # Weights that follow the categories inflate the estimate; the heaviest caps it.
    return min(1.0 + squares / len(categories), max(node.heaviest / weight_step(node) / mean, 1.0))


@helper
def _evidence_needed(evidence: Array, params: SplitParams) -> float:
    """Return the least evidence that enough categories reach, by Benjamini and Hochberg's rule."""
    needed = LEAST_EVIDENCE
    n_needed = float(len(evidence))
    if params.n_classes > 2:
        needed += log2(float(params.n_classes))
    while True:
        n_reaching = 0
        for bits in evidence:
            n_reaching += bits >= needed
        if n_reaching == 0 or n_reaching >= n_needed:
            return needed
        needed += 1.0
        n_needed = n_needed / 2


@helper
def mark_rare_categories(
    n_known: int, node: Record, params: SplitParams, workspace: CategoryWorkspace
) -> None:
    """Set `workspace.group_of` to 1 for each rare category, and to 0 for the others."""
    categories = workspace.sums[:n_known]
    total = workspace.total
    evidence = workspace.keys[:n_known]
    least_rows = needed = 0.0
    if params.pools_rare_categories and n_known > FEW_CATEGORIES:
        repeats = total[WEIGHT] / total[ROWS]
        least_rows = RARE_ROWS / (repeats if repeats <= MOST_REPEATS else 1.0)
        least_rows = min(least_rows, RARE_SHARE * (node.stop - node.start))
        rows_worth_one = _rows_worth_one(categories, total, node)
        for i in range(n_known):
            bits = _evidence_of_a_row(categories[i], total, node, params)
            evidence[i] = bits * categories[i, ROWS] / rows_worth_one
        needed = _evidence_needed(evidence, params)
    for i in range(n_known):
        workspace.group_of[i] = categories[i, ROWS] < least_rows and evidence[i] < needed
