"""Charge a subset of categories for what it would gain on noise.

On noise, the best subset of k categories gains about 0.64 k times the node's variance, and loses as
much on new rows. A threshold gains a few times the variance, however many values it has to choose
from. So when features compete, a subset's score is lowered by the gain and the loss together.

In a regression, one large category against the rest is not charged. A node has few of those to
choose from, so on noise the best gains about what a threshold does. That does not hold for classes,
where a few rows of a rare one always stand out.
"""

import numpy as np

from histree_kernels.cpu.criteria.interface import cut_score, gain_of, most_gain
from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.search.sweep import is_allowed
from histree_kernels.records import ROWS, WEIGHT, Array, Int, Record, SplitParams

CHARGE = 1.3  # for each category
FREE_CATEGORIES = 2  # they can be parted in only one way
MOST_LARGE_CATEGORIES = 50  # a category is large if it has one part in this many of the weight
_MARGIN = 1.01  # far above the rounding of a gain


@inline
def subset_charge(n_groups: int, total: Array, node: Record, params: SplitParams) -> float:
    """Return the charge as a score. The missing rows count as a category."""
    unit = gain_of(1.0, node, params)
    if not params.charges_subsets or n_groups <= FREE_CATEGORIES or unit == 0.0:
        return 0.0
    variance = most_gain(total, node, params) * node.typical_weight
    return CHARGE * (n_groups - FREE_CATEGORIES) * (variance / unit)


@inline
def is_like_an_id(n_groups: int, node: Record, params: SplitParams) -> bool:
    """Tell whether a node has so many groups that their charge exceeds any gain."""
    charged_weight = CHARGE * (n_groups - FREE_CATEGORIES) * node.typical_weight
    return params.charges_subsets and charged_weight > _MARGIN * node.weight


@inline
def is_hopeless(n_groups: int, to_beat: float, node: Record, params: SplitParams) -> bool:
    """Tell whether to pass over a feature that is like an ID.

    It is a last resort, for a tree that is to tell every training row apart.
    """
    return (to_beat > 0.0 or params.min_leaf_rows > 1) and is_like_an_id(n_groups, node, params)


@helper
def best_large_category(
    n_groups: int, node: Record, params: SplitParams, groups: Groups
) -> tuple[float, Int]:
    """Return the best score of one large group against the rest, and the lowest code with it."""
    total = groups.total
    least_weight = (total[WEIGHT] - 1) // MOST_LARGE_CATEGORIES + 1
    best = -np.inf
    code = 0
    for g in range(n_groups):
        sums = groups.sums[g]
        if sums[WEIGHT] >= least_weight and is_allowed(
            sums[ROWS], sums[WEIGHT], total, node, params
        ):
            score = cut_score(sums, total, node, params)
            if score > best or (score == best and groups.codes[g] < code):
                best = score
                code = groups.codes[g]
    return best, code
