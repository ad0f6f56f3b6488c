"""`max_leaf_nodes`: make the splits with the highest gains first, until the leaves run out.

A node is searched only once its parent's split is made, or is likely to be. Small nodes are the
exception: a backend finishes those in one call, and `first_splits` then trims the tree.

Call the least gain on the path down to a split its *priority*. Splits are made in order of
priority, so the lowest of the best priorities that are known is a cutoff for all others.
"""

import heapq
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import cap_by_ancestors
from histree_kernels.records import NO_FEATURE, NODE, Array

# To fill a batch, the children of the next splits are searched ahead of time: of those that are
# likely to be made. They may need a share of the leaves that are left, and a smaller one of all.
_SHARE_OF_REST = 0.5
_SHARE_OF_ALL = 0.125
_SHARE_OF_GAIN = 0.2  # and their priority must be this much of the latest gain
_NO_PARENT = -1


class _Split(NamedTuple):
    """A split that has been found. The least comes first."""

    negated_gain: float  # as the finished Tree has it
    path: tuple[int, ...]  # the ids of its node and those above; siblings' ids rise to the right
    n_added: int  # leaves


class BestFirst:
    """Holds the large nodes of one tree, and tells which are to be searched next."""

    def __init__(self, n_leaves: int, root_weight: float) -> None:
        self._n_leaves = n_leaves
        self._room = n_leaves - 1
        self._root_weight = root_weight
        self.waiting = np.empty(0, NODE)  # the nodes that have not been searched
        self._paths: dict[int, tuple[int, ...]] = {_NO_PARENT: ()}  # of the splits that are found
        self._below: defaultdict[int, list[_Split]] = defaultdict(list)  # those, by their parent
        self._ready: list[_Split] = []  # a heap of the ones whose parent's split is made
        self._latest = _Split(-np.inf, (_NO_PARENT,), 0)  # that was made
        self._made: list[int] = []

    def push(self, nodes: Array) -> None:
        """Add nodes, with siblings side by side."""
        self.waiting = np.concatenate([self.waiting, nodes], dtype=NODE)

    def note_splits(self, nodes: Array, splits: Array) -> None:
        """Record the CANDIDATEs that won in some nodes."""
        gains = splits["gain"] / self._root_weight
        fields = nodes["id"], nodes["parent"], gains, splits["n_branches"]
        for node, parent, gain, n_branches in zip(*(f.tolist() for f in fields), strict=True):
            self._paths[node] = (*self._paths[parent], node)
            self._below[parent].append(_Split(-gain, self._paths[node], n_branches - 1))

    def pop_next(self, grown: Array) -> Array:
        """Make splits until one has children to search. Return those and some more, or none."""
        parents = self.waiting["parent"]
        has_waiting = set(parents.tolist())
        while (node := self._latest.path[-1]) not in has_waiting:
            for split in self._below.pop(node, ()):
                heapq.heappush(self._ready, split)
            if not self._ready or self._ready[0].n_added >= self._room:
                return self.waiting[:0]
            self._latest = heapq.heappop(self._ready)
            self._room -= self._latest.n_added
            self._made.append(self._latest.path[-1])
        is_next = (parents == node) | self._likely_splits(grown)[parents]
        nodes = self.waiting[is_next]
        self.waiting = self.waiting[~is_next]
        return nodes

    def _likely_splits(self, grown: Array) -> Array:
        """Mark the GROWN nodes whose splits are not made yet, but are likely to be."""
        priorities = np.where(grown["feature"] == NO_FEATURE, -np.inf, grown["gain"])
        priorities[self._made] = np.inf
        cap_by_ancestors(grown["parent"].copy(), priorities)
        least = -_SHARE_OF_GAIN * self._latest.negated_gain * self._root_weight
        found = np.flatnonzero((priorities >= least) & (priorities < np.inf))
        found = found[np.argsort(-priorities[found], kind="stable")]
        n_added = np.bincount(grown["parent"][1:], minlength=len(grown))[found] - 1
        room = min(_SHARE_OF_REST * self._room + _SHARE_OF_ALL * self._n_leaves, self._room - 1)
        is_likely = np.zeros(len(grown), np.bool_)
        is_likely[found[np.cumsum(n_added) <= room]] = True
        return is_likely


def priorities_and_cutoff(nodes: Array, n_splits: int) -> tuple[Array, float]:
    """Return each GROWN node's priority, and the one below which no split is among the first."""
    priorities = np.where(nodes["feature"] == NO_FEATURE, -np.inf, nodes["gain"])
    cap_by_ancestors(nodes["parent"].copy(), priorities)
    if len(nodes) < n_splits:
        return priorities, -np.inf
    return priorities, float(np.partition(priorities, -n_splits)[-n_splits])


def first_splits(tree: Tree, n_leaves: int) -> Array:
    """Mark the splits that are made, best first and then leftmost, until the next would not fit."""
    priorities = np.where(tree.feature < 0, -np.inf, tree.gain)
    cap_by_ancestors(tree.parent, priorities)
    costs = np.maximum(np.bincount(tree.parent[1:], minlength=tree.node_count) - 1, 0)
    order = np.argsort(-priorities)
    n_fitting = np.searchsorted(np.cumsum(costs[order]), n_leaves)
    if n_fitting == tree.node_count:
        return tree.feature >= 0
    cutoff = priorities[order[n_fitting]]
    is_made = priorities > cutoff
    # Only among splits right at the cutoff does the order of growth have to be played out.
    waiting = defaultdict(list)
    for node in np.flatnonzero(priorities == cutoff):
        parent = tree.parent[node]
        waiting[None if parent < 0 or is_made[parent] else parent].append((-tree.gain[node], node))
    ready = sorted(waiting[None])
    room = n_leaves - 1 - costs[is_made].sum()
    while costs[node := heapq.heappop(ready)[1]] <= room:
        is_made[node] = True
        room = room - costs[node]
        for child in waiting[node]:
            heapq.heappush(ready, child)
    return is_made
