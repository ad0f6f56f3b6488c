"""Turn weights and targets into integers, whose sums do not depend on the order of the rows.

Each is multiplied by a power of two, rounded, and divided by the greatest common divisor of the
results, so whole numbers stay exact. A row's *moment* is the product of the two integers. Where
fine weights leave too few bits for that, it is the rounded product of the real numbers. scale.py
chooses the factors.
"""

import numpy as np

from histree_kernels.cpu.jit import inline
from histree_kernels.records import Record, Sample, SplitParams


@inline
def integer_weight(node: Record, weight: float) -> float:
    """Return a weight in the node's integers. The result is never 0."""
    return max(np.rint(weight * node.weight_factor), 1.0) / node.weight_divisor


@inline
def integer_target(node: Record, target: float) -> float:
    """Return a target in the integers of a node that has exact moments."""
    return np.rint((target - node.origin) * node.target_factor) / node.target_divisor


@inline
def entry_weight(node: Record, sample: Sample, entry: int) -> int:
    """Return an entry's integer weight, which is at least 1."""
    if len(sample.weights) == 0:
        return 1
    return int(integer_weight(node, sample.weights[np.uintp(entry)]))


@inline
def entry_moment(node: Record, sample: Sample, entry: int, weight: int) -> int:
    """Return an entry's weight x target as an integer, given its integer weight."""
    return moment_of(node, sample, entry, weight, sample.targets[sample.rows[np.uintp(entry)]])


@inline
def moment_of(node: Record, sample: Sample, entry: int, weight: int, target: float) -> int:
    """Return `entry_moment`, given the target too."""
    if node.has_exact_moments:
        return weight * int(integer_target(node, target))
    real_weight = sample.weights[np.uintp(entry)] * node.weight_factor / node.weight_divisor
    offset = (target - node.origin) * node.target_factor * node.moment_factor
    return int(np.rint(real_weight * offset))


@inline
def target_square(node: Record, moment: int, weight: int) -> int:
    """Return weight x target**2, rounded up: it feeds only the bounds."""
    return int(float(moment) * float(moment) / weight * node.square_factor) + 1


@inline
def nearest_square(node: Record, moment: int, weight: int) -> int:
    """Return weight x target**2, to the nearest integer."""
    return int(np.rint(float(moment) * float(moment) / weight * node.square_factor))


@inline
def weight_step(node: Record) -> float:
    """Return the weight that the integer 1 stands for."""
    return node.weight_divisor / node.weight_factor


@inline
def target_step(node: Record) -> float:
    """Return the difference in the target that the integer 1 stands for."""
    return node.target_divisor / node.target_factor / node.moment_factor


@inline
def user_weight(weight: int, node: Record, params: SplitParams) -> float:
    """Convert an integer weight to the user's units."""
    return float(weight) * weight_step(node) * params.weight_unit
