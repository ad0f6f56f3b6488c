"""Charge a subset of categories for what it would gain on noise.

On noise, the best subset of k categories gains about 0.64 k times the node's variance, and loses as
much on new rows. A threshold gains a few times the variance, however many values it has to choose
from. So when features compete, a subset's score is lowered by the gain and the loss together.
"""

from histree_kernels.cpu.criteria.interface import gain_of, most_gain
from histree_kernels.cpu.jit import inline
from histree_kernels.records import Array, Record, SplitParams

CHARGE = 1.3  # for each category
FREE_CATEGORIES = 2  # they can be parted in only one way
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
def is_hopeless(n_groups: int, to_beat: float, node: Record, params: SplitParams) -> bool:
    """Tell whether the charge for so many groups exceeds any gain, while a rival pays none."""
    charged_weight = CHARGE * (n_groups - FREE_CATEGORIES) * node.typical_weight
    return params.charges_subsets and to_beat > 0.0 and charged_weight > _MARGIN * node.weight
