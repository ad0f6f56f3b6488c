"""`max_leaf_nodes`: find the splits that best-first growth makes, while growing in batches.

Call the least gain on the path down to a split its *priority*. Best-first growth makes splits in
order of priority, so the lowest of the best priorities seen so far is a cutoff that only rises.
"""

import heapq
from collections import defaultdict

import numpy as np

from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import cap_by_ancestors
from histree_kernels.records import NO_FEATURE, Array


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
