"""Charge a subset of categories for what it would gain on noise.

On noise, the best subset of k categories gains about 0.64 k times the node's variance, and loses as
much on new rows. A threshold gains a few times the variance, however many values it has to choose
from. So when features compete, a subset's score is lowered by the gain and the loss together.

There are three special cases.

- A rare class that lies in only m of the categories could have lain there in C(k, m) ways. So by
  Hoeffding's bound, noise gains at most about ln C(k, m) times the highest variance that two
  classes can have. Twice that is charged, if it is less.
- In a regression, one large category against the rest is free. A node has few of those to choose
  from, so on noise the best gains about what a threshold does.
- A feature with nearly as many categories as rows is a last resort.
"""

import numpy as np

from histree_kernels.cpu.bits import xlogx
from histree_kernels.cpu.criteria.interface import cut_score, gain_of, most_gain
from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.search.sweep import is_allowed
from histree_kernels.logarithm import LN_2
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Int, Record, SplitParams

CHARGE = 1.3  # for each category
FREE_CATEGORIES = 2  # they can be parted in only one way
MOST_LARGE_CATEGORIES = 50  # a category is large if it has one part in this many of the weight
LAST_RESORT = -1e300  # a score below any other
_MARGIN = 1.01  # so that rounding does not decide what is an ID
_ID_ROWS = 4  # with so many rows for each category a feature is no ID, however uneven their weights
_EVEN_VARIANCE = 0.5  # of the one-hot labels of two equal classes


@helper
def _count_impure(n_groups: int, groups: Groups) -> int:
    """Return the fewest groups that hold all the rows outside some one class."""
    most_pure = 0
    for k in range(MOMENTS, len(groups.total)):
        n_pure = 0
        for g in range(n_groups):
            stay_scalar()
            n_pure += groups.sums[g, k] == groups.sums[g, WEIGHT]
        most_pure = max(most_pure, n_pure)
    return max(n_groups - most_pure, 1)


@inline
def subset_charge(n_groups: int, node: Record, params: SplitParams, groups: Groups) -> float:
    """Return the charge as a score. The missing rows count as a category."""
    unit = gain_of(1.0, node, params)
    if not params.charges_subsets or n_groups <= FREE_CATEGORIES or unit == 0.0:
        return 0.0
    variance = most_gain(groups.total, node, params)
    charge = CHARGE * (n_groups - FREE_CATEGORIES) * variance
    if not params.criterion.is_regression and params.n_outputs == 1:
        k, m = float(n_groups), float(_count_impure(n_groups, groups))
        # This is m ln(e k / m), which bounds ln C(k, m).
        log_ways = m + LN_2 * (m * xlogx(k) / k - xlogx(m))
        charge = min(charge, 2.0 * log_ways * max(variance, _EVEN_VARIANCE))
    return charge * node.typical_weight / unit


@inline
def is_like_an_id(n_groups: int, node: Record, params: SplitParams) -> bool:
    """Tell whether a node has so many groups that their full charge exceeds any gain."""
    charged_weight = CHARGE * (n_groups - FREE_CATEGORIES) * node.typical_weight
    has_few_rows = node.stop - node.start < _ID_ROWS * n_groups
    return params.charges_subsets and has_few_rows and charged_weight > _MARGIN * node.weight


@inline
def is_hopeless(n_groups: int, to_beat: float, node: Record, params: SplitParams) -> bool:
    """Tell whether to pass over a feature that is like an ID.

    It serves only where nothing else does, in a tree that is to tell every training row apart.
    """
    is_needed = to_beat <= LAST_RESORT and params.min_leaf_rows == 1
    return not is_needed and is_like_an_id(n_groups, node, params)


@inline
def least_large_weight(total: Array) -> int:
    """Return the weight from which a category of a node is large."""
    return (total[WEIGHT] - 1) // MOST_LARGE_CATEGORIES + 1


@helper
def best_large_category(
    n_groups: int, node: Record, params: SplitParams, groups: Groups
) -> tuple[float, Int]:
    """Return the best score of one large group against the rest, and the lowest code with it."""
    total = groups.total
    least_weight = least_large_weight(total)
    best = -np.inf
    code = 0
    for g in range(n_groups):
        sums = groups.sums[g]
        if sums[WEIGHT] >= least_weight and is_allowed(
            sums[ROWS], sums[WEIGHT], total, node, params
        ):
            score = cut_score(sums, total, node, params)
            is_tie = score == best and groups.codes[g] < code
            if score >= 0.0 and (score > best or is_tie):
                best = score
                code = groups.codes[g]
    return best, code
