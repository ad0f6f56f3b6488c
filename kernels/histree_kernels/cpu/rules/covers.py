"""Find the rows that rules cover, as bit sets, and add up amounts over those rows.

Row r is bit r % 64 of word r // 64. The bits past the last row are 0.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.binning.encode import read_tile
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar, trailing_zeros
from histree_kernels.records import (
    Array,
    Bytes,
    Columns,
    Float64Matrix,
    Float64s,
    Int,
    Int32s,
    Int64s,
    record,
)

WORD_ROWS = 64
TILE_ROWS = 32 * WORD_ROWS  # their values of one feature stay in the fastest cache

CLAUSE = record(
    rule="i8",  # that it belongs to
    feature="i8",  # the column that it reads
    limit="f8",  # it holds for values up to this, unless it lists categories
    first_category="i8",  # its range in an array of categories; empty if it has a limit
    stop_category="i8",  # one past the end of that range
    is_above="i8",  # 1 if it holds for the values above the limit instead
)
Clauses: TypeAlias = Annotated[Array, CLAUSE, 1]
BitSets: TypeAlias = Annotated[Array, np.uint64, 2]


class CoverWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # a tile of the feature in hand
    is_listed: Bytes  # by category, and last for NaN and all higher ones; 0 between clauses


def cover_workspace(n_categories: int) -> CoverWorkspace:
    """Allocate a CoverWorkspace for clauses whose categories are all below a number."""
    return CoverWorkspace(np.empty(TILE_ROWS), np.zeros(n_categories + 1, np.uint8))


@inline
def first_row_of(word: np.uint64, position: Int) -> Int:
    """Return the lowest row in the word at some position of a bit set."""
    return np.uintp(WORD_ROWS * position + np.int64(trailing_zeros(word)))


@inline
def without_first_row(word: np.uint64) -> np.uint64:
    """Clear a word's lowest bit."""
    return word & (word - np.uint64(1))


@inline
def _keep_by_limit(is_above: bool, limit: float, values: Array, words: Array) -> None:
    """Compare without a branch, so that the loop becomes vector instructions. NaN fails."""
    for w in range(len(words)):
        word = np.uint64(0)
        for bit in range(WORD_ROWS):
            value = values[np.uintp(WORD_ROWS * w + bit)]
            holds = value > limit if is_above else value <= limit
            word |= np.uint64(holds) << np.uint64(bit)
        words[w] &= word


@helper
def _keep_by_list(listed: Array, workspace: CoverWorkspace, words: Array) -> None:
    is_listed = workspace.is_listed
    beyond = len(is_listed) - 1.0
    for category in listed:
        is_listed[category] = 1
    for w in range(len(words)):
        word = np.uint64(0)
        for bit in range(WORD_ROWS * (words[w] != 0)):
            stay_scalar()
            value = workspace.values[np.uintp(WORD_ROWS * w + bit)]
            # The value is an index, so it is never taken on trust.
            category = np.uintp(np.int64(min(value, beyond) if value >= 0.0 else beyond))
            word |= np.uint64(is_listed[category]) << np.uint64(bit)
        words[w] &= word
    for category in listed:
        is_listed[category] = 0


@kernel
def apply_clauses(
    clauses: Clauses,
    categories: Int32s,
    columns: Columns,
    rows: tuple[int, int],
    covers: BitSets,
    first_word: int,
    workspace: CoverWorkspace,
) -> None:
    """Take out of each rule's bit set those of a range of rows that fail one of its clauses.

    The range's bits begin at `first_word`. Clauses are sorted by feature, so each is read once.
    """
    values = workspace.values
    for start in range(rows[0], rows[1], TILE_ROWS):
        n_rows = min(TILE_ROWS, rows[1] - start)
        values[n_rows:] = np.nan
        offset = first_word + (start - rows[0]) // WORD_ROWS
        n_words = -(-n_rows // WORD_ROWS)
        for i in range(len(clauses)):
            clause = clauses[i]
            if i == 0 or clause.feature != clauses[i - 1].feature:
                read_tile(columns[clause.feature], start, values[:n_rows])
            words = covers[clause.rule][offset : offset + n_words]
            if clause.first_category < clause.stop_category:
                listed = categories[clause.first_category : clause.stop_category]
                _keep_by_list(listed, workspace, words)
            elif clause.is_above:
                _keep_by_limit(True, clause.limit, values, words)
            else:
                _keep_by_limit(False, clause.limit, values, words)


@kernel
def add_votes(covers: BitSets, votes: Float64Matrix, sums: Float64Matrix) -> None:
    """Add each rule's votes to the sums of the rows that it covers, in the order of the rules."""
    for rule in range(len(covers)):
        for w in range(covers.shape[1]):
            word = covers[rule, w]
            while word:
                row = first_row_of(word, w)
                word = without_first_row(word)
                for k in range(sums.shape[1]):
                    stay_scalar()
                    sums[row, k] += votes[rule, k]


@kernel
def weigh_covers(
    covers: BitSets, labels: Int32s, weights: Float64s, n_rows: Int64s, totals: Float64Matrix
) -> None:
    """Count the rows of positive weight that each rule covers, and add up their weight by label."""
    for rule in range(len(covers)):
        for w in range(covers.shape[1]):
            word = covers[rule, w]
            while word:
                row = first_row_of(word, w)
                word = without_first_row(word)
                n_rows[rule] += weights[row] > 0
                totals[rule, labels[row]] += weights[row]
