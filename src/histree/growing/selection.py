"""Pick each node's split from its candidates: the algorithms' merits, and the one tie rule."""

import numpy as np

from histree.growing.task import C45, ID3, Task
from histree_kernels.records import BY_THRESHOLD, C45_TOLERANCE, Array, SplitParams

# Shares of a node's impurity. Sums over categories round differently from those at a threshold, and
# a square root enlarges the error of a variance near 0.
_ID3_TOLERANCE, _DEVIATION_TOLERANCE = 1e-10, 1e-7
_AVERAGE_SLACK = 1e-3  # C4.5 lets a gain this far below the average pass
_MANY_CATEGORIES = 0.3  # of the training rows; a feature with as many is left out of that average


def choose_winners(splits: Array, nodes: Array, task: Task, params: SplitParams) -> Array:
    """Return the best CANDIDATE of each node that has one worth making, in the order of the nodes.

    The winner is the first within a tolerance of the best: by feature, then by threshold, then
    with missing values on the right. For CART the tolerance is 0.
    """
    tolerances: Array | float
    merits, tolerances = splits["score"], 0.0
    if task.algorithm == ID3:
        merits, tolerances = _gains_of_id3(splits, nodes, task)
    elif task.algorithm == C45:
        merits, tolerances = _gain_ratios(splits, nodes, task), C45_TOLERANCE
    best = np.zeros(len(nodes))
    np.maximum.at(best, splits["node"], merits)
    splits = splits[(merits >= best[splits["node"]] - tolerances) & (merits >= 0)]
    keys = -splits["missing_branch"], splits["threshold"], splits["feature"], splits["node"]
    splits = splits[np.lexsort(keys)]
    is_first = np.diff(splits["node"], prepend=-1) != 0
    return splits[is_first & (splits["gain"] >= params.min_gain)]


def whole_weights(nodes: Array) -> Array:
    """Return each node's weight in its own integer units."""
    return nodes["weight"] * nodes["weight_factor"] / nodes["weight_divisor"]


def split_information(splits: Array, nodes: Array) -> Array:
    """Return the entropy of the branches' weights, with the missing rows as one more branch."""
    total = whole_weights(nodes)[splits["node"]]
    missing = np.maximum(total - splits["known_weight"], 0.0)
    terms = splits["branch_terms"] + missing * np.log2(np.where(missing > 0, missing, 1.0))
    return np.log2(total) - terms / total


def _gains_of_id3(splits: Array, nodes: Array, task: Task) -> tuple[Array, Array]:
    impurity, tolerance = nodes["impurity"][splits["node"]], _ID3_TOLERANCE
    if task.params.criterion.is_deviation:
        impurity, tolerance = np.sqrt(impurity), _DEVIATION_TOLERANCE
    gains, tolerances = splits["gain"] / nodes["weight"][splits["node"]], tolerance * impurity
    return np.where(gains > task.min_node_gain + tolerances, gains, -1.0), tolerances


def _gain_ratios(splits: Array, nodes: Array, task: Task) -> Array:
    """Return the gain ratios of the splits whose gain is at least average, and -1 for the rest."""
    owners, is_numeric = splits["node"], splits["kind"] == BY_THRESHOLD
    weight = nodes["weight"][owners]
    penalties = np.log2(np.maximum(splits["n_cuts"], 1)) / task.params.weight_unit
    gains = (splits["gain"] - penalties) / weight
    is_valid = ~is_numeric | (gains >= C45_TOLERANCE)
    is_averaged = is_valid
    if task.n_categories is not None:
        has_many = task.n_categories > _MANY_CATEGORIES * task.n_entries - C45_TOLERANCE
        is_averaged = is_valid & (has_many.all() | ~has_many[splits["feature"]])
    counts = np.bincount(owners, is_averaged, len(nodes))[owners]
    averages = np.bincount(owners, gains * is_averaged, len(nodes))[owners] / np.maximum(counts, 1)
    information = split_information(splits, nodes)
    is_valid &= (counts > 0) & (gains >= averages - _AVERAGE_SLACK)
    is_valid &= information * weight * task.params.weight_unit >= C45_TOLERANCE
    ratios = np.divide(gains, information, out=np.zeros(len(gains)), where=is_valid)
    return np.where(ratios > C45_TOLERANCE, ratios, -1.0)
