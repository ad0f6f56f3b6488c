"""Make new trees from parts of a finished one."""

from dataclasses import replace

import numpy as np

from histree.tree.splits import pack_categories
from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import (
    add_up_subtrees,
    cap_by_ancestors,
    find_heaviest_branches,
)
from histree_kernels.records import NO_FEATURE, STAYS, Array


def keep_splits(tree: Tree, is_kept: Array) -> Tree:
    """Make leaves of the other nodes, and drop all that is below them."""
    return keep_nodes(tree, tree.parent, is_kept, np.ones(tree.node_count, np.bool_))


def keep_nodes(tree: Tree, parent: Array, is_split: Array, is_present: Array) -> Tree:
    """Keep the present nodes that have only present splits above them, under these parents."""
    is_split = is_split & (tree.feature >= 0)
    is_root = parent < 0
    is_reached = (is_present & (is_root | is_split[parent])).astype(np.float64)
    cap_by_ancestors(np.where(is_root, np.arange(len(parent)), parent), is_reached)
    nodes = np.flatnonzero(is_reached)
    numbers = np.cumsum(is_reached, dtype=np.int64) - 1
    is_split &= is_reached > 0
    is_leaf = ~is_split[nodes]

    def of_splits(records: Array) -> Array:
        kept = records[is_split[records["node"]]]
        kept["node"] = numbers[kept["node"]]
        return kept

    tests = of_splits(tree._tests)
    return replace(
        tree,
        parent=np.where(is_root[nodes], -1, numbers[parent[nodes]]),
        feature=np.where(is_leaf, NO_FEATURE, tree.feature[nodes]),
        threshold=np.where(is_leaf, NO_FEATURE, tree.threshold[nodes]),
        missing_branch=np.where(is_leaf, STAYS, tree.missing_branch[nodes]),
        gain=np.where(is_leaf, 0.0, tree.gain[nodes]),
        impurity=tree.impurity[nodes],
        n_node_samples=tree.n_node_samples[nodes],
        weighted_n_node_samples=tree.weighted_n_node_samples[nodes],
        value=tree.value[nodes],
        _categories=pack_categories(tests, tree._categories),
        _tests=tests,
        _met_gaps=None if tree._met_gaps is None else tree._met_gaps[nodes] & ~is_leaf,
        _terms=of_splits(tree._terms),
        _significance=of_splits(tree._significance),
    )


def subtree_sums(tree: Tree, values: Array) -> Array:
    """Return the sum of `values` over each node and all below it."""
    sums = values.astype(np.float64)
    add_up_subtrees(tree.parent, sums.reshape(tree.node_count, -1))
    return sums


def with_gains_of_children(tree: Tree) -> Tree:
    """Measure each gain on all the rows that reach the children, not only on the decided ones."""
    parent = tree.parent[1:]
    weight = tree.weighted_n_node_samples
    drops = weight[1:] / weight[0] * (tree.impurity[parent] - tree.impurity[1:])
    return replace(tree, gain=np.maximum(np.bincount(parent, drops, tree.node_count), 0.0))


def heaviest_branches(parent: Array, weight: Array) -> Array:
    """Return the branch of each node's heaviest child, the last on a tie."""
    branches = np.zeros(len(parent), np.int32)
    find_heaviest_branches(parent, weight, branches, np.zeros((len(parent), 2)))
    return branches
