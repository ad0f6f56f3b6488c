"""Test whether groups differ, from their integer sums.

Each group has a *term*, which says how far it lies from the pool of all that are tested. Their sum
is the *signal*: chi-square, or the sum of squares between the groups.
"""

import math
from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.chaid.tails import log_chi_square_tail, log_f_tail
from histree_kernels.cpu.chaid.workspace import F_TEST, GONE, PEARSON, MergeWorkspace
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.statistics.rows import add_sums, clear
from histree_kernels.records import MOMENTS, ROWS, WEIGHT, Array, Int, Record

SQUARES = MOMENTS + 1
_CANCELLATION = 1e-15  # of a sum of squares, when the square of the sum is taken from it
_LEAST_DF = 1.0 - 1e-9  # within the groups; a test with less, as of light rows, says nothing


class Tested(NamedTuple):
    """The result of a test."""

    statistic: float  # chi-square or F
    df: float  # its degrees of freedom; for F, those between the groups
    df_within: float  # for F; else 0


@inline
def _mean_target(sums: Array) -> float:
    """Divide in two steps, so that equal means are equal doubles even if the sums are not exact."""
    size = abs(sums[MOMENTS])
    whole = size // sums[WEIGHT]
    return math.copysign(whole + (size - whole * sums[WEIGHT]) / sums[WEIGHT], float(sums[MOMENTS]))


@helper
def describe(g: Int, sums: Array, work: MergeWorkspace) -> None:
    """Find a group's position and error."""
    state = work.states[0]
    group = work.groups[g]
    own = sums[g]
    group.position = group.error = 0.0
    if state.test != F_TEST:
        for k in range(len(work.scores)):
            stay_scalar()
            group.position += work.scores[k] * (own[MOMENTS + k] / own[WEIGHT])
        return
    group.position = _mean_target(own)
    squares = own[SQUARES] * state.square_unit
    error = squares - own[MOMENTS] * group.position
    if error > own[ROWS] * state.square_unit + _CANCELLATION * squares:  # or it is only rounding
        group.error = error


@helper
def term_of(g: Int, pool: Array, sums: Array, work: MergeWorkspace) -> float:
    """Return a group's part in the signal."""
    test = work.states[0].test
    weight = float(sums[g, WEIGHT])
    if test == F_TEST:
        distance = work.groups[g].position - _mean_target(pool)
        return weight * distance * distance
    term = 0.0
    for k in range(MOMENTS, len(pool)):
        stay_scalar()
        # Both counts are times the pool's weight, so that equal shares differ by exactly 0.
        observed = sums[g, k] * float(pool[WEIGHT])
        expected = weight * pool[k]
        excess = observed - expected
        if observed == 0.0:
            term += expected if test == PEARSON else 2.0 * expected
        elif test == PEARSON:
            term += excess * excess / expected
        else:  # the excesses add up to 0; without them, large terms would cancel
            term += 2.0 * (observed * math.log1p(max(excess / expected, 1e-16 - 1.0)) - excess)
    return max(term, 0.0) / pool[WEIGHT]


@inline
def has_freedom(weight: float, n_groups: Int, state: Record) -> bool:
    """Tell whether groups of some total weight leave the F test a degree of freedom within them."""
    return weight * state.unit - n_groups >= _LEAST_DF


@helper
def conclude(signal: float, error: float, n_groups: Int, pool: Array, state: Record) -> Tested:
    """Return the test of some groups."""
    df = n_groups - 1.0
    if state.test != F_TEST:
        n_classes = 0
        for k in range(MOMENTS, len(pool)):
            stay_scalar()
            n_classes += pool[k] > 0
        return Tested(signal * state.unit, df * (n_classes - 1), 0.0)
    df_within = pool[WEIGHT] * state.unit - n_groups
    is_constant = error <= 0.0 and signal <= pool[ROWS] * state.square_unit
    if is_constant or n_groups < 2 or not has_freedom(float(pool[WEIGHT]), n_groups, state):
        return Tested(0.0, df, max(df_within, 0.0))
    return Tested(signal / error * (df_within / df) if error > 0.0 else np.inf, df, df_within)


@helper
def log_p_of(tested: Tested) -> float:
    """Return the logarithm of a test's p-value."""
    if tested.df_within > 0.0:
        return log_f_tail(tested.statistic, tested.df, tested.df_within)
    return log_chi_square_tail(tested.statistic, tested.df)


@inline
def _pearson_of_two(first: Array, second: Array, pool: Array) -> float:
    """Return the sum of two groups' terms, with no branch. Many classes then take far less time."""
    first_weight = float(first[WEIGHT])
    second_weight = float(second[WEIGHT])
    signal = 0.0
    for k in range(MOMENTS, len(pool)):
        stay_scalar()
        excess = first[k] * second_weight - second[k] * first_weight
        signal += excess * excess / max(pool[k], 1)
    return signal / (first_weight * second_weight)


@helper
def compare_pair(a: Int, b: Int, sums: Array, work: MergeWorkspace) -> Tested:
    """Test two groups."""
    state = work.states[0]
    pool = work.pair
    state.effort += len(pool)
    for k in range(len(pool)):
        stay_scalar()
        pool[k] = sums[a, k] + sums[b, k]
    if state.test == PEARSON:
        signal = _pearson_of_two(sums[a], sums[b], pool)
    else:
        signal = term_of(a, pool, sums, work) + term_of(b, pool, sums, work)
    return conclude(signal, work.groups[a].error + work.groups[b].error, np.int64(2), pool, state)


@helper
def compare_all(sums: Array, work: MergeWorkspace) -> Tested:
    """Test all the groups among some first rows, and leave their totals in the workspace."""
    state = work.states[0]
    clear(work.total)
    state.n_groups = 0
    for g in range(len(sums)):
        if work.groups[g].born != GONE:
            add_sums(work.total, sums[g], 1)
            state.n_groups += 1
    state.signal = state.error = 0.0
    for g in range(len(sums)):
        if work.groups[g].born != GONE:
            state.signal += term_of(g, work.total, sums, work)
            state.error += work.groups[g].error
    return conclude(state.signal, state.error, state.n_groups, work.total, state)
