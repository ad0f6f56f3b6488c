"""`max_leaf_nodes`: find the splits that best-first growth makes, while growing in batches.

Call the least gain on the path down to a split its *priority*. Best-first growth makes splits in
order of priority, so the lowest of the best priorities seen so far is a bar that only rises.
"""

import heapq
from collections import defaultdict

import numpy as np

from histree_kernels.cpu.topology import cap_by_ancestors
from histree_kernels.records import NO_FEATURE, Array


def priorities_and_bar(nodes: Array, n_splits: int) -> tuple[Array, float]:
    """Return each GROWN node's priority, and the one below which no split is among the first."""
    priorities = np.where(nodes["feature"] == NO_FEATURE, -np.inf, nodes["gain"])
    cap_by_ancestors(nodes["parent"].copy(), priorities)
    if len(nodes) < n_splits:
        return priorities, -np.inf
    return priorities, float(np.partition(priorities, -n_splits)[-n_splits])


def first_splits(nodes: Array, numbers: Array, n_splits: int) -> Array:
    """Mark the splits that best-first growth makes. Ties go to the lowest of `numbers`."""
    priorities, bar = priorities_and_bar(nodes, n_splits)
    is_made = priorities > bar
    if bar == -np.inf:
        return is_made
    # Only among splits right at the bar does the order of growth have to be played out.
    waiting = defaultdict(list)
    for node in np.flatnonzero(priorities == bar):
        parent = nodes["parent"][node]
        is_ready = parent < 0 or is_made[parent]
        waiting[None if is_ready else parent].append((-nodes["gain"][node], numbers[node], node))
    ready = sorted(waiting[None])
    for _ in range(n_splits - np.count_nonzero(is_made)):
        node = heapq.heappop(ready)[-1]
        is_made[node] = True
        for child in waiting[node]:
            heapq.heappush(ready, child)
    return is_made
