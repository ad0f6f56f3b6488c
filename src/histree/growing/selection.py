"""Pick each node's split from its candidates, by the algorithm's merits and the one tie rule."""

import numpy as np

from histree.growing.algorithms.base import REJECTED, CandidateBatch
from histree.growing.task import Task
from histree_kernels.records import Array, SplitParams


def choose_winners(splits: Array, nodes: Array, task: Task, params: SplitParams) -> Array:
    """Return the best CANDIDATE of each node that has one worth making, in the order of the nodes.

    The winner is the first within the algorithm's tolerance of the best: by feature, then by
    threshold, then with missing values on the right.
    """
    batch = CandidateBatch(splits, nodes, params, task.n_categories, task.n_entries)
    merits, tolerances = task.algorithm.merits(batch)
    best = np.full(len(nodes), REJECTED)
    np.maximum.at(best, splits["node"], merits)
    splits = splits.compress((merits >= best[splits["node"]] - tolerances) & (merits > REJECTED))
    keys = -splits["missing_branch"], splits["threshold"], splits["feature"], splits["node"]
    splits = splits.take(np.lexsort(keys))
    is_first = np.ones(len(splits), np.bool_)
    is_first[1:] = splits["node"][1:] != splits["node"][:-1]
    return splits.compress(is_first & (splits["gain"] >= params.min_gain))


def integer_weights(nodes: Array) -> Array:
    """Return each node's weight in its own integer units."""
    return nodes["weight"] * nodes["weight_factor"] / nodes["weight_divisor"]
