"""Trees laid end to end, so that one kernel predicts with all of them."""

from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from histree.tree.structure import Tree
from histree.tree.sweeps import lay_out_sweeps
from histree.tree.walks import LaidOut, lay_out
from histree_kernels.records import (
    CATEGORY_BRANCH,
    ROUTE,
    TEST,
    Array,
    PackedTests,
    Paths,
    Routing,
    Sweeps,
)

_laid_out: WeakKeyDictionary[Tree, LaidOut] = WeakKeyDictionary()
_NO_NODES = np.empty(0, np.int64)
_NO_TESTS = PackedTests(
    firsts=np.empty((0, 4), np.int64),
    routing=Routing(np.empty(0, ROUTE), np.empty(0, TEST), np.empty(0, CATEGORY_BRANCH)),
    paths=Paths(_NO_NODES, _NO_NODES, _NO_NODES, np.empty(0)),
    values=np.empty((0, 0)),
    spreads_missing=False,
)


class PackedTrees:
    """Trees of one kind."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.n_trees = len(trees)
        self.n_features = trees[0].n_features  # that a table must have
        if any(tree.n_features != self.n_features for tree in trees):
            raise ValueError("The trees were not all grown on the same number of features.")
        self.trees = trees
        self.walks, nodes, self.is_complete = lay_out(trees, trees[0].spreads_missing)
        self.values = np.zeros((len(nodes), trees[0].value[0].size))  # by step
        for tree, root in zip(trees, self.walks.roots, strict=True):
            own = slice(root, root + tree.node_count)
            self.values[own] = tree._flat_values.take(nodes[own], axis=0)

    @cached_property
    def sweeps(self) -> Sweeps | None:
        """The same trees for a sweep of many rows, if that can serve them and would pay."""
        can_sweep = self.is_complete and self.values.shape[1] == 1
        return lay_out_sweeps(self.walks) if can_sweep else None

    @cached_property
    def tests(self) -> PackedTests:
        """The same trees by their TESTs, or none if the steps give no row up."""
        if self.is_complete:
            return _NO_TESTS
        trees = self.trees
        sizes = np.array(
            [(t.node_count, *map(len, t._routing[1:]), t.node_count - 1) for t in trees]
        )
        return PackedTests(
            firsts=np.cumsum(sizes, axis=0) - sizes,
            routing=Routing(*map(_joined, zip(*(tree._routing for tree in trees), strict=True))),
            paths=Paths(*map(_joined, zip(*(tree._paths for tree in trees), strict=True))),
            values=_joined([tree._flat_values for tree in trees]),
            spreads_missing=trees[0].spreads_missing,
        )


def steps_of(tree: Tree) -> LaidOut:
    """Return the steps by which each row comes to rest at one node. They last as the tree does."""
    if tree not in _laid_out:
        _laid_out[tree] = lay_out([tree], spreads_missing=False)
    return _laid_out[tree]


def _joined(arrays: Sequence[Array]) -> Array:
    return np.concatenate(arrays, dtype=arrays[0].dtype)
