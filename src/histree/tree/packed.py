"""Trees laid end to end, so that one kernel predicts with all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from histree.tree.structure import Tree
from histree_kernels.records import Array, Paths, Routing


class PackedTrees(NamedTuple):
    """Each tree's records keep their own numbering, from its row of `firsts` on."""

    firsts: Array  # (trees, 4): its first node, test, category and child
    values: Array  # (nodes, classes or 1)
    steps: Array | None  # if every tree has them and none spreads rows; then the next two are None
    routing: Routing | None  # the splits, of any kind
    paths: Paths | None  # the children that those lead to
    spreads_missing: bool  # whether an undecided row goes down every branch
    n_features: int  # that a table must have


def pack_trees(trees: Sequence[Tree], weights: Sequence[float] | None = None) -> PackedTrees:
    """Join trees of one kind. With weights, the mean of their values is their weighted sum."""
    n_features = trees[0].n_features
    if any(tree.n_features != n_features for tree in trees):
        raise ValueError("The trees were not all grown on the same number of features.")
    spreads_missing = trees[0].spreads_missing
    sizes = np.zeros((len(trees), 4), np.int64)
    sizes[:, 0] = [tree.node_count for tree in trees]
    values = _joined([tree.value[:, 0] for tree in trees])
    if weights is not None:
        values *= np.repeat(np.multiply(weights, len(trees)), sizes[:, 0])[:, None]
    steps = routing = paths = None
    if spreads_missing or any(tree._steps is None for tree in trees):
        routing = Routing(*map(_joined, zip(*(tree._routing for tree in trees), strict=True)))
        paths = Paths(*map(_joined, zip(*(tree._paths for tree in trees), strict=True)))
        sizes[:, 1:] = [(*map(len, tree._routing[1:]), tree.node_count - 1) for tree in trees]
    else:
        steps = _joined([tree._steps for tree in trees if tree._steps is not None])
    firsts = np.cumsum(sizes, axis=0) - sizes
    return PackedTrees(firsts, values, steps, routing, paths, spreads_missing, n_features)


def _joined(arrays: Sequence[Array]) -> Array:
    return np.concatenate(arrays, dtype=arrays[0].dtype)
