"""Sums of doubles that do not depend on their order. Their *limbs* are integers, which add up."""

import math

import numpy as np

from histree_kernels.boosting import SUM_BUCKETS, SUM_LIMB_BITS
from histree_kernels.cpu.boost.sums import sum_by_group
from histree_kernels.records import Array

_LOWEST_EXPONENT = -1075  # of the unit of the first bucket


def limbs_by_group(values: Array, groups: Array, n_groups: int) -> Array:
    """Return a row of limbs for the values of each group."""
    limbs = np.zeros((n_groups, 2 * SUM_BUCKETS), np.int64)
    sum_by_group(values, groups, limbs)
    return limbs


def total_of(limbs: Array) -> float:
    """Return the sum that a row of limbs stands for, or infinity if it is near overflow."""
    places = np.flatnonzero(limbs).tolist()
    if places and places[-1] >= len(limbs) - 2:  # the last bucket also takes infinity and NaN
        return math.inf
    whole = sum(int(limbs[i]) << (8 * (i // 2) + SUM_LIMB_BITS * (i % 2)) for i in places)
    return (
        whole / 2**-_LOWEST_EXPONENT if whole.bit_length() < 1024 - _LOWEST_EXPONENT else math.inf
    )
