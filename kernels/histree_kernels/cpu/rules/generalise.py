"""Drop those clauses of a rule that save fewer bits than they cost.

Without one clause, a rule also covers the rows that fail that clause alone. So one pass over the
clauses' bit sets scores every removal.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.bits import xlogx
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import count_ones
from histree_kernels.cpu.rules.covers import BitSets, first_row_of, without_first_row
from histree_kernels.records import Array, Float64Matrix, Float64s, Int64s, Uint64s

_BLOCK_WORDS = 128  # of each clause's bit set, which are read twice and so should stay in the cache
TIED_BITS = 1e-6  # lengths that differ by less are equal, lest rounding choose between them


class Judge(NamedTuple):
    """What a rule is scored by."""

    is_row: Uint64s  # the bit set of the rows whose weight is not 0
    is_right: Uint64s  # that of the rows of its class
    weights: Float64s  # by row; empty if all weigh the same
    unit: float  # the weight of each row, in that case


class DropWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    fails_one: Uint64s  # a block of the rows that fail a clause or more
    fails_two: Uint64s  # and of those that fail two or more
    sums: Float64Matrix  # by clause, the right and wrong weight that only it excludes; then covered


def drop_workspace(n_clauses: int) -> DropWorkspace:
    """Allocate a DropWorkspace for rules of up to so many clauses."""
    fails_one, fails_two = np.empty((2, _BLOCK_WORDS), np.uint64)
    return DropWorkspace(fails_one, fails_two, np.empty((n_clauses + 1, 2)))


@inline
def _weigh(word: np.uint64, position: int, weights: Array) -> float:
    total = 0.0
    while word:
        total += float(weights[first_row_of(word, position)])
        word = without_first_row(word)
    return total


@helper
def _add_others(first: Array, second: Array, start: int, judge: Judge, sums: Array) -> None:
    """Add the right and the wrong weight of the rows that are in neither of two blocks."""
    is_right = judge.is_right[start:]
    if len(judge.weights) == 0:
        n_rows = n_right = 0
        for w in range(len(first)):
            word = ~(first[w] | second[w])
            n_rows += count_ones(word)
            n_right += count_ones(word & is_right[w])
        sums[0] += judge.unit * n_right
        sums[1] += judge.unit * (n_rows - n_right)
        return
    for w in range(len(first)):
        word = ~(first[w] | second[w])
        if word:
            sums[0] += _weigh(word & is_right[w], start + w, judge.weights)
            sums[1] += _weigh(word & ~is_right[w], start + w, judge.weights)


@helper
def _score_removals(passes: Array, clauses: Array, judge: Judge, workspace: DropWorkspace) -> None:
    """Fill `workspace.sums`."""
    sums = workspace.sums
    sums[:] = 0.0
    for start in range(0, len(judge.is_row), _BLOCK_WORDS):
        rows = judge.is_row[start : start + _BLOCK_WORDS]
        fails_one = workspace.fails_one[: len(rows)]
        fails_two = workspace.fails_two[: len(rows)]
        for w in range(len(rows)):
            fails_one[w] = fails_two[w] = ~rows[w]
        for clause in clauses:
            passing = passes[clause][start:]
            for w in range(len(rows)):
                fails_two[w] |= fails_one[w] & ~passing[w]
                fails_one[w] |= ~passing[w]
        for i in range(len(clauses)):
            _add_others(fails_two, passes[clauses[i]][start:], start, judge, sums[i])
        _add_others(fails_one, fails_one, start, judge, sums[len(clauses)])


@inline
def _label_bits(right: float, wrong: float) -> float:
    """Return the weight of some rows times the entropy of their being right."""
    return xlogx(right + wrong) - xlogx(right) - xlogx(wrong)


@inline
def _bits_saved(covered: Array, excluded: Array) -> float:
    """Return the gain of parting two sets of rows; negative if the excluded are the better."""
    together = _label_bits(covered[0] + excluded[0], covered[1] + excluded[1])
    gain = together - _label_bits(covered[0], covered[1]) - _label_bits(excluded[0], excluded[1])
    return -gain if excluded[0] * covered[1] > excluded[1] * covered[0] else gain


@kernel
def drop_clauses(
    passes: BitSets, prices: Float64s, clauses: Int64s, judge: Judge, workspace: DropWorkspace
) -> int:
    """Move the clauses that stay to the front, in their order, and return how many they are.

    `clauses` are positions in `passes`, the rows that meet each, and in `prices`, which are bits.
    Of removals that tie, the last is made: the tree chose that clause on the fewest rows.
    """
    n_kept = len(clauses)
    while n_kept > 1:
        _score_removals(passes, clauses[:n_kept], judge, workspace)
        least = 0.0
        dropped = -1
        for i in range(n_kept):
            profit = _bits_saved(workspace.sums[n_kept], workspace.sums[i]) - prices[clauses[i]]
            if profit < least + TIED_BITS:
                least = min(profit, least)
                dropped = i
        if dropped < 0:
            break
        n_kept -= 1
        for i in range(dropped, n_kept):
            clauses[i] = clauses[i + 1]
    return n_kept
