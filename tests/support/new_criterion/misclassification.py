"""Misclassification: the share of a node's weight that is not in its heaviest class."""

from histree_kernels.cpu.jit import helper, inline
from histree_kernels.records import MOMENTS


@inline
def impurity(class_weights, weight, params):
    heaviest = 0.0
    for of_class in class_weights:
        heaviest = max(heaviest, of_class)
    return (weight - heaviest) / weight


@helper
def cut_score(left, total, node, params):
    on_left = on_right = in_all = 0
    for k in range(MOMENTS, len(total)):
        on_left = max(on_left, left[k])
        on_right = max(on_right, total[k] - left[k])
        in_all = max(in_all, total[k])
    return float(on_left + on_right - in_all)


@inline
def gain(drop, node, params):
    return drop


@helper
def purity(sums, node, params):
    heaviest = 0
    for k in range(MOMENTS, len(sums)):
        heaviest = max(heaviest, sums[k])
    return float(heaviest)


@helper
def bound_bins(n_edges, side, node, params, workspace):
    """No cut inside a bin does better than to count the bin's rows on both sides."""
    sums, missing, total = workspace.cumulative
    edges = workspace.edges
    for j in range(n_edges):
        left_before = left_after = right_before = in_all = 0
        for k in range(MOMENTS, len(total)):
            if total[k] == 0:
                continue  # the sums of a class that the node lacks are unset
            before = sums[k, j] + side * missing[k]
            left_before = max(left_before, before)
            left_after = max(left_after, sums[k, j + 1] + side * missing[k])
            right_before = max(right_before, total[k] - before)
            in_all = max(in_all, total[k])
        # These are exact, so they need no padding.
        edges.lows[j] = edges.highs[j] = float(left_before + right_before - in_all)
        edges.insides[j] = float(left_after + right_before - in_all)
