"""The tie rule, which picks each node's split from its candidates."""

import numpy as np

from histree_kernels.records import NO_FEATURE, Array


def choose_winners(candidates: Array, min_gain: float) -> Array:
    """Return the best SPLIT of each node that has one worth making, in the order of the nodes.

    Among equal scores the first feature wins, then the lowest threshold, then the one that
    sends missing values right.
    """
    splits = candidates[candidates["feature"] != NO_FEATURE]
    keys = splits["missing"], splits["threshold"], splits["feature"], -splits["score"]
    splits = splits[np.lexsort((*keys, splits["node"]))]
    is_best = np.diff(splits["node"], prepend=-1) != 0
    return splits[is_best & (splits["gain"] >= min_gain)]
