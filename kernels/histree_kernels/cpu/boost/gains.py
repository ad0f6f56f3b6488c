"""The value of a node, and the gain of a split.

With sums G and H of gradients and hessians, Newton's step is v = -G / (H + l2), and a node's
*worth* is -G v. A split gains its children's worth less its own. These are scikit-learn's formulas,
also where a monotonic constraint holds v back.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.cpu.jit import inline
from histree_kernels.records import Array, Record

ROUNDING = 1e-12  # of a node's worth: more than the error in any gain

Sums: TypeAlias = tuple[float, ...]  # over some rows, by channel


class Judge(NamedTuple):
    """All that the gain of a node's cuts depends on, at hand in registers."""

    gradient: float  # of the node
    hessian: float
    n_rows: float
    worth: float
    lowest: float  # value
    highest: float
    direction: float  # of the feature's constraint
    is_constrained: bool  # by any of those three
    l2: float
    min_hessian: float
    min_rows: float


@inline
def in_bin(cumulative: Array, code: int) -> float:
    """Return one bin's sum, from a channel of a feature's cumulative histogram."""
    return cumulative[code] - (cumulative[code - 1] if code else 0.0)


@inline
def in_missing_bin(cumulative: Array) -> float:
    """Return that of the last bin, which has the rows that lack the feature."""
    return cumulative[len(cumulative) - 1] - cumulative[len(cumulative) - 2]


@inline
def judge_of(node: Record, feature: int, growth: Growth) -> Judge:
    """Return the Judge of one feature's cuts."""
    direction = float(growth.features.directions[feature])
    return Judge(
        node.gradient,
        node.hessian,
        node.n_rows,
        -node.gradient * node.value,
        node.lowest,
        node.highest,
        direction,
        direction != 0 or node.lowest > -np.inf or node.highest < np.inf,
        growth.limits[0].l2,
        growth.limits[0].min_hessian,
        growth.params.min_leaf_rows,
    )


@inline
def least_gain(node: Record) -> float:
    """Return the gain that a split must exceed, lest it be made for a rounding error."""
    return ROUNDING * abs(node.gradient * node.value)


@inline
def held_value(gradient: float, hessian: float, judge: Judge) -> float:
    """Return the value of a child."""
    return min(max(-gradient / (hessian + judge.l2), judge.lowest), judge.highest)


@inline
def free_gain(gradient: float, hessian: float, judge: Judge) -> float:
    """Return the gain of a cut with these sums on its left, by one division in place of two."""
    others = judge.gradient - gradient
    left = hessian + judge.l2
    right = (judge.hessian - hessian) + judge.l2
    return (gradient * gradient * right + others * others * left) / (left * right) - judge.worth


@inline
def constrained_gain(gradient: float, hessian: float, judge: Judge) -> float:
    """Return the same under constraints, or 0 if the children's values are in the wrong order."""
    others = judge.gradient - gradient
    left = held_value(gradient, hessian, judge)
    right = held_value(others, judge.hessian - hessian, judge)
    gain = -(gradient * left + others * right) - judge.worth
    return gain if judge.direction * (right - left) >= 0 else 0.0


@inline
def is_large_enough(hessian: float, n_rows: float, judge: Judge) -> bool:
    """Tell whether both sides of a cut may be leaves."""
    has_rows = (n_rows >= judge.min_rows) & (judge.n_rows - n_rows >= judge.min_rows)
    return has_rows & (min(hessian, judge.hessian - hessian) >= judge.min_hessian)


@inline
def cut_gain(gradient: float, hessian: float, n_rows: float, judge: Judge) -> float:
    """Return the gain of a cut, or 0 if it is not allowed."""
    if not is_large_enough(hessian, n_rows, judge):
        return 0.0
    if judge.is_constrained:
        return constrained_gain(gradient, hessian, judge)
    return free_gain(gradient, hessian, judge)


@inline
def set_cut(cut: Record, gain: float, gradient: float, hessian: float, n_rows: float) -> None:
    """Note the gain of a CUT, and the sums on its left."""
    cut.gain = gain
    cut.left_gradient = gradient
    cut.left_hessian = hessian
    cut.left_rows = n_rows
