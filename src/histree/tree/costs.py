"""What a classifier's mistakes cost, and its nodes under *altered priors* (Breiman et al., 1984).

An impurity knows no costs. So a tree is grown as if each class weighed more, by the sum of its row
of the cost matrix. The finished tree has its weights and values under the true priors again, and
those of the search can be worked out from them.
"""

from dataclasses import replace

import numpy as np

from histree.data.weights import weight_unit_of
from histree.tree.structure import Tree
from histree_kernels.records import Array

# A node's sums keep 62 bits below its heaviest row. A class that weighs this much beside another
# keeps 32 of them, which is enough to give its true share back.
_LEAST_FACTOR = 2.0**-30
_SPLITTER = 2.0**7 + 1  # Veltkamp's, which rounds off the last 7 bits


def cost_factors(costs: Array) -> Array:
    """Return what the search multiplies each class's weight by. Whole costs keep exact ratios."""
    sums = costs.sum(axis=1)
    return np.maximum(sums / weight_unit_of(sums.min(), sums.max()), _LEAST_FACTOR)


def effective_share(totals: Array, factors: Array) -> float:
    """Return the share of their number that rows are worth, once each class has its factor.

    This is Kish's effective size. A few rows that weigh much are no more evidence than before, so
    where weights count as rows, they must not pass a limit or survive pruning on their own.
    """
    shares = totals / totals.sum()
    weighed = shares * factors
    return float(weighed.sum() ** 2 / ((weighed * factors).sum() * shares.sum()))


def relative_costs(costs: Array) -> Array:
    """Return the costs that make the same choices under altered priors. A row's mean is about 1."""
    relative = costs / cost_factors(costs)[:, None]
    return relative * ((len(costs) - 1) / relative.sum(axis=1).max())


def without_rounding_errors(weights: Array) -> Array:
    """Make whole weights whole again, after they were multiplied and divided. Any device may."""
    spread = weights * _SPLITTER
    return spread - (spread - weights)


def costs_of(tree: Tree, shares: Array, classes: Array) -> Array:
    """Return the expected cost of predicting a class, for each row of shares."""
    assert tree._costs is not None
    return np.einsum("ij,ij->i", shares, tree._costs.T[classes])


def error_rates(tree: Tree, shares: Array) -> Array:
    """Return the least expected cost for each row of shares. Without costs, a mistake costs 1."""
    if tree._costs is None:
        return 1 - shares.max(axis=1)
    return (shares @ tree._costs).min(axis=1)


def training_errors(tree: Tree) -> Array:
    """Return the weight that each node would misclassify as a leaf, or the cost of that."""
    return tree.weighted_n_node_samples * error_rates(tree, tree.value[:, 0])


def as_searched(tree: Tree) -> Tree:
    """Return a tree under its altered priors, where its costs can stand for numbers of errors.

    The root keeps the `effective_share` of its weight. No node's `training_errors` exceed its own.
    """
    if tree._costs is None:
        return tree
    factors = cost_factors(tree._costs)
    altered = tree.value[:, 0] * factors
    totals = altered.sum(axis=1)
    scale = effective_share(tree.value[0, 0], factors) / totals[0]
    return replace(
        tree,
        weighted_n_node_samples=tree.weighted_n_node_samples * (totals * scale),
        value=(altered / totals[:, None])[:, None],
        _costs=relative_costs(tree._costs),
    )
