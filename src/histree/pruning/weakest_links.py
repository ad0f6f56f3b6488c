"""The nested trees that minimise risk + alpha x leaves (Breiman et al., 1984)."""

from typing import NamedTuple

import numpy as np

from histree.pruning.base import ROUNDING, shares_of
from histree.tree.costs import costs_of
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits
from histree_kernels.cpu.grow.topology import cap_by_ancestors
from histree_kernels.cpu.prune.passes import find_weakest_links
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class WeakestLinks(NamedTuple):
    """When each split of a tree falls. Risks are shares of the root's weight."""

    tree: Tree  # before any pruning
    alphas: Array  # by node: the least alpha at which it is no split
    gains: Array  # by node: the risk that its own split takes off
    root_risk: float  # that of the root as a leaf

    def pruned(self, alpha: float) -> Tree:
        """Return the smallest of the best trees for an alpha."""
        return keep_splits(self.tree, self.alphas > alpha * (1 + ROUNDING))

    def falls(self, alphas: Array) -> Array:
        """Return, for each node, how many of some rising alphas keep it as a split."""
        return np.searchsorted(alphas * (1 + ROUNDING), self.alphas)

    def sum_over_splits(self, values: Array, alphas: Array) -> Array:
        """Return the sum of `values` over the splits that each of some rising alphas keeps."""
        return np.cumsum(np.bincount(self.falls(alphas), values, len(alphas) + 1)[:0:-1])[::-1]

    def path(self) -> tuple[Array, Array, Array]:
        """Return each alpha at which the tree changes, and its leaves and risk from there on."""
        alphas = np.unique(np.append(self.alphas[self.alphas > 0], 0.0))
        alphas = alphas[np.append(alphas[1:] > alphas[:-1] * (1 + ROUNDING), True)]
        n_leaves = 1 + self.sum_over_splits(_added_leaves(self.tree), alphas).astype(np.int64)
        risks = np.maximum(self.root_risk - self.sum_over_splits(self.gains, alphas), 0.0)
        return alphas, n_leaves, risks


def weakest_links(tree: Tree, criterion: Criterion, risk_is_error: bool) -> WeakestLinks:
    """Find the whole sequence in one pass from the leaves up."""
    gains = tree.gain
    risks = tree.impurity
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    parents = tree.parent[1:]
    impurity_is_error = criterion.is_regression and not criterion.is_deviation
    if risk_is_error and not impurity_is_error:
        values = tree.value
        if criterion.is_deviation:
            risks = risks**2
            drops = (values[1:, 0, 0] - values[parents, 0, 0]) ** 2
        elif tree._costs is not None:
            risks = costs_of(tree, values[:, 0], tree._majority)
            drops = costs_of(tree, values[1:, 0], tree._majority[parents]) - risks[1:]
        else:
            risks = 1 - values.max(axis=2).mean(axis=1)
            drops = (values[1:].max(axis=2) - shares_of(values[1:], tree._majority[parents])).mean(
                axis=1
            )
        gains = np.bincount(parents, drops * shares[1:], tree.node_count)
    gains = np.where(gains > 1e-3 * ROUNDING * risks * shares, gains, 0.0)
    alphas = np.zeros(tree.node_count)
    links = np.full((tree.node_count, 3), -1)
    find_weakest_links(tree.parent, gains.copy(), _added_leaves(tree), alphas, links)
    cap_by_ancestors(tree.parent, alphas)
    return WeakestLinks(tree, alphas, gains, float(risks[0]))


def _added_leaves(tree: Tree) -> Array:
    return np.maximum(np.bincount(tree.parent[1:], minlength=tree.node_count) - 1, 0)
