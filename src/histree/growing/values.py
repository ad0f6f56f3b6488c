"""Change what a grown tree predicts: shrink its rates, and hold it to monotonic constraints."""

from dataclasses import replace

import numpy as np
from scipy.special import kl_div

from histree.tree.structure import Tree
from histree.tree.trimming import with_gains_of_children
from histree_kernels.cpu.search.monotonic import clip_values
from histree_kernels.records import Array


def with_shrunk_rates(tree: Tree, shrink: float) -> Tree:
    """Draw each rate to the root's, as rpart does. Impurities and gains are then of those rates.

    The rates have a gamma prior with the root's as its mean, and `shrink` as its coefficient of
    variation. That adds 1 / shrink**2 events to every node, with the exposure that they would take.
    """
    rates = tree.value[:, :, 0]
    n_expected = tree.weighted_n_node_samples[:, None] * rates[0]
    with np.errstate(over="ignore"):
        prior_share = 1 / (1 + n_expected * shrink * shrink)
    shrunk = rates + prior_share * (rates[0] - rates)
    impurity = tree.impurity + kl_div(rates, shrunk).mean(axis=1)
    return with_gains_of_children(replace(tree, value=shrunk[:, :, None], impurity=impurity))


def with_bounded_values(tree: Tree, directions: Array) -> Tree:
    """Clip each node's mean, or its share of the second class, to the bounds of its ancestors."""
    values = tree.value[:, 0].copy()
    clipped = values[:, -1].copy()
    bounds = np.empty((tree.node_count, 2))
    bounds[0] = -np.inf, np.inf
    clip_values(tree.children_right, directions[np.maximum(tree.feature, 0)], clipped, bounds)
    is_changed = clipped != values[:, -1]
    values[is_changed, 0] = 1 - clipped[is_changed]  # the first class's share, if there are two
    values[:, -1] = clipped
    return replace(tree, value=values[:, None])
