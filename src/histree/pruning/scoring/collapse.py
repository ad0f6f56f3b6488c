"""Follow held-out rows up a tree as it collapses, after one walk down it.

The nested trees are numbered by *steps*, from the largest. A node predicts for all the rows that
reach it from the step at which its own split falls, until its parent's does. Before that, it
predicts only for rows that stop at it. So the rows form a few *groups*, each with one prediction
for one run of steps, and a score needs only sums over the groups:

    step                 0     1     2     3
    the root                               ======
    its left child             ============
    that one's leaves    ======
    the right leaf       ==================
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.predict import apply_tree
from histree.data.weights import weight_unit_of
from histree.pruning.scoring.rows import ScoredRows
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums
from histree_kernels.records import STAYS, Array


class Runs(NamedTuple):
    """The steps at which each of some groups of rows exists."""

    starts: Array  # by group: the first of them
    stops: Array  # by group: one past the last
    n_steps: int  # the number of trees

    def sums(self, values: Array, columns: Array | int = 0, width: int = 1) -> Array:
        """Return a (steps, width) matrix, in which each group adds a value to its column."""
        size = (self.n_steps + 1) * width
        enters = self.starts * width + columns
        leaves = self.stops * width + columns

        def running(amounts: Array) -> Array:
            changes = np.bincount(enters, amounts, size) - np.bincount(leaves, amounts, size)
            return np.cumsum(changes.reshape(-1, width)[:-1], axis=0)

        # What is taken away again leaves a rounding error, so whole numbers tell a true 0.
        return np.where(running(values != 0) > 0, running(values), 0.0)

    def total(self, values: Array) -> Array:
        """Return, for each step, the sum of its groups' values."""
        return self.sums(values)[:, 0]


class ClassGroups(NamedTuple):
    """The groups of a classifier's held-out rows. None is empty."""

    runs: Runs  # when each exists
    shares: Array  # (groups, classes): its predicted probabilities
    predicted: Array  # by group: the position of its predicted class
    weights: Array  # (groups, labels): of its rows; labels that the tree lacks come last
    totals: Array  # by label: the weight of all rows
    classes: Array  # that the tree knows


class Nested(NamedTuple):
    """The trees that one tree collapses into."""

    tree: Tree  # before the first step
    falls: Array  # by node: the first step at which it is no split
    n_steps: int  # the number of trees

    def steps_of(self, splits: Array) -> Array:
        """Return the first step, and those at which any of some splits falls."""
        steps = np.union1d(self.falls[splits], [0])
        return steps[steps < self.n_steps]

    def trees_at(self, steps: Array) -> Iterator[Tree]:
        """Yield the tree at each of some rising steps. It is cut from the last, to save time."""
        tree = self.tree
        falls = self.falls
        for step in steps:
            is_kept = falls > step
            falls = falls[np.append(True, is_kept[tree.parent[1:]])]
            tree = keep_splits(tree, is_kept)
            yield tree

    def parents_falls(self) -> Array:
        """Return, for each node, the first step at which it is gone."""
        return np.append(self.n_steps, self.falls[self.tree.parent[1:]])

    def runs(self) -> Runs:
        """Return a run for each node as a leaf, and then one for the rows that stop at each."""
        starts = np.concatenate([self.falls, np.zeros_like(self.falls)])
        return Runs(starts, np.concatenate([self.parents_falls(), self.falls]), self.n_steps)


class Collapse(NamedTuple):
    """Some rows in nested trees."""

    nested: Nested  # the trees
    ends: Array  # by row: the node at which it comes to rest in the whole tree
    weights: Array  # by row

    def class_groups(self, labels: Array, classes: Array) -> ClassGroups:
        """Return the weight of each label in each group."""
        tree = self.nested.tree
        width = max(len(classes), labels.max() + 1)
        at_rest = np.bincount(self.ends * width + labels, self.weights, tree.node_count * width)
        at_rest = at_rest.reshape(-1, width)
        reached = subtree_sums(tree, at_rest)
        runs = self.nested.runs()
        weights = np.concatenate([reached, at_rest])
        kept = np.flatnonzero((runs.starts < runs.stops) & weights.any(axis=1))
        nodes = kept % tree.node_count
        return ClassGroups(
            runs=Runs(runs.starts[kept], runs.stops[kept], runs.n_steps),
            shares=tree.value[nodes, 0],
            predicted=tree._majority[nodes],
            weights=weights[kept],
            totals=reached[0],
            classes=classes,
        )

    def mean_loss(self, loss: Callable[[Array, Array], Array], y: Array, values: Array) -> Array:
        """Return each step's mean of `loss(y, prediction)`, where nodes predict these values."""
        parents = self.nested.tree.parent
        nodes = self.ends
        weights = self.weights
        at_rest = np.bincount(nodes, weights * loss(y, values[nodes]), len(parents))
        as_leaf = np.zeros(len(parents))
        while len(nodes):
            np.add.at(as_leaf, nodes, weights * loss(y, values[nodes]))
            climbs = np.flatnonzero(nodes)
            nodes = parents[nodes[climbs]]
            y = y[climbs]
            weights = weights[climbs]
        runs = self.nested.runs()
        sums = np.where(runs.starts < runs.stops, np.concatenate([as_leaf, at_rest]), 0.0)
        return runs.total(sums) / self.weights.sum()

    def changing_steps(self, predictions: Array) -> Array:
        """Return the first step, and those at which a row may get another node's prediction."""
        tree = self.nested.tree
        parents = tree.parent[1:]
        by_node = predictions.reshape(tree.node_count, -1)
        differs = (by_node[1:] != by_node[parents]).any(axis=1)
        return self.nested.steps_of(parents[differs & (self._row_counts()[1:] > 0)])

    def nodes_at(self, steps: Array) -> Iterator[Array]:
        """Yield each row's node at each of some rising steps, in one array that is reused."""
        # Nodes are numbered depth first, so in this order a subtree's rows lie together.
        rows = np.argsort(self.ends, kind="stable")
        firsts = np.searchsorted(self.ends[rows], np.arange(self.nested.tree.node_count))
        counts = self._row_counts()
        # The positions among `steps` at which each node becomes a leaf, and is gone.
        starts = np.searchsorted(steps, self.nested.falls)
        stops = np.searchsorted(steps, self.nested.parents_falls())
        cut = np.flatnonzero((starts < stops) & (counts > 0) & (self.nested.tree.feature >= 0))
        cut = cut[np.argsort(starts[cut])]
        nodes = self.ends.copy()
        for first, stop in pairwise(np.searchsorted(starts[cut], np.arange(len(steps) + 1))):
            for node in cut[first:stop]:
                nodes[rows[firsts[node] :][: counts[node]]] = node
            yield nodes

    def _row_counts(self) -> Array:
        tree = self.nested.tree
        return subtree_sums(tree, np.bincount(self.ends, None, tree.node_count)).astype(np.intp)


def follow(nested: Nested, rows: ScoredRows) -> Collapse | None:
    """Walk rows down the whole tree. Return None if any goes down several branches."""
    tree = nested.tree
    if tree.spreads_missing:  # such a row will stay at the split that would spread it
        stays = np.full_like(tree.missing_branch, STAYS)
        tree = replace(tree, spreads_missing=False, missing_branch=stays)
    ends = apply_tree(tree, rows.table(), n_jobs=1)
    if nested.tree.spreads_missing and np.any(tree.feature[ends] >= 0):
        return None
    weights = rows.weights()
    if weights is None:
        return Collapse(nested, ends, np.ones(len(ends)))
    return Collapse(nested, ends, weights / weight_unit_of(weights.min(), weights.max()))
