"""Give each leaf a quantile of its residuals, as the absolute and quantile losses need.

No residual travels. A quantile's ordered key is found digit by digit, from the weight of the rows
that have each digit after those that are known (a radix selection).
"""

import numpy as np

from histree.boosting.backend import BoostRows, GrowingTree
from histree_kernels.records import Array

_MANY_NODES = 2048  # then digits are half as wide, to keep their counts small


def leaf_quantiles(rows: BoostRows, setup: Array, tree: GrowingTree, is_weighted: bool) -> Array:
    """Return a value for each node, which is 0 unless rows end there.

    As in scikit-learn, it lies between two neighbours as NumPy's does. With weights, it is the
    first residual at which their sum reaches the quantile.
    """
    rows.find_residuals(setup, tree)
    n_bits = 8 if len(tree.nodes) <= _MANY_NODES else 4
    lowest = np.full((len(tree.nodes), 2), np.iinfo(np.int64).min)
    for shift in range(64 - n_bits, -1, -n_bits):
        counts = rows.count_digits(lowest, shift, 1 << n_bits)
        reached = np.cumsum(counts, axis=2)
        if shift == 64 - n_bits:
            totals = reached[:, 0, -1]
            ranks, fractions = _ranks(totals, float(setup["quantile"][0]), is_weighted)
        digits = (reached > ranks[..., None]).argmax(axis=2)
        ranks = ranks - np.take_along_axis(reached - counts, digits[..., None], axis=2)[..., 0]
        lowest = lowest + (digits << shift)  # which wraps around as the keys do
    lowest[totals == 0] = 0
    low, high = (lowest ^ (lowest >> 63 & np.iinfo(np.int64).max)).view(np.float64).T
    return low + fractions * (high - low)


def _ranks(totals: Array, quantile: float, is_weighted: bool) -> tuple[Array, Array]:
    """Return the weight that lies below each of two residuals, and the share of the second."""
    last = np.maximum(totals - 1, 0)
    if is_weighted:
        first = np.clip(np.ceil(quantile * totals).astype(np.int64) - 1, 0, last)
        return np.stack([first, first], axis=1), np.zeros(len(totals))
    first = np.floor(quantile * last).astype(np.int64)
    return np.stack([first, np.minimum(first + 1, last)], axis=1), quantile * last - first


def held_in_order(nodes: Array, values: Array, directions: Array) -> Array:
    """Return the quantiles of the leaves, moved as far as monotonic constraints need."""
    splits = np.flatnonzero(nodes["is_split"]).tolist()
    lefts = nodes["left"].tolist()
    values = with_inner_means(nodes, values)
    bounds = np.tile([-np.inf, np.inf], (len(nodes), 1))
    for node in splits:
        children = slice(lefts[node], lefts[node] + 2)
        bounds[children] = bounds[node]
        values[children] = values[children].clip(*bounds[node])
        if direction := directions[nodes["feature"][node]]:
            lower, upper = (lefts[node], lefts[node] + 1)[::direction]
            bounds[lower, 1] = bounds[upper, 0] = values[children].mean()
            values[children] = values[children].clip(*bounds[children].T)
    return values


def with_inner_means(nodes: Array, values: Array) -> Array:
    """Return the leaves' values, and for each split their mean, weighted by the hessians."""
    sums = (values * nodes["hessian"]).tolist()
    lefts = nodes["left"].tolist()
    for node in np.flatnonzero(nodes["is_split"])[::-1].tolist():
        sums[node] = sums[lefts[node]] + sums[lefts[node] + 1]
    return np.where(nodes["is_split"], np.divide(sums, np.maximum(nodes["hessian"], 1)), values)
