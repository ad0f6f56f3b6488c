"""The conditions of a rule set, and the rows that meet them, as bit sets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree.threads.workers import Workers
from histree.tree.splits import with_tolerance
from histree_kernels.cpu.rules.covers import (
    CLAUSE,
    TILE_ROWS,
    WORD_ROWS,
    CoverWorkspace,
    apply_clauses,
    cover_workspace,
)
from histree_kernels.records import C45_TOLERANCE, Array

_CLAUSE_COST = 0.3  # nanoseconds for each row


class Clause(NamedTuple):
    """One condition of a rule: a bound, or some categories. A missing value never meets it."""

    feature: int  # the column that it reads
    threshold: float = 0.0  # it holds for values up to this, within C4.5's tolerance
    is_above: bool = False  # it holds for the higher values instead
    categories: frozenset[int] = frozenset()  # if there are any, it holds just for those


class PackedClauses:
    """The clauses of some rules, as kernels read them."""

    def __init__(self, rules: Sequence[Sequence[Clause]]) -> None:
        self._n_rules = len(rules)
        records = []
        categories: list[int] = []
        for rule, clauses in enumerate(rules):
            for feature, threshold, is_above, listed in clauses:
                first = len(categories)
                categories += listed
                records.append((rule, feature, threshold, first, len(categories), is_above))
        packed = np.array(records, CLAUSE)
        packed["limit"] = with_tolerance(packed["limit"], C45_TOLERANCE)
        self._clauses = packed[np.argsort(packed["feature"], kind="stable")]
        self._categories = np.array(categories, np.int32)
        self._n_categories = max(categories, default=0) + 1
        self.row_cost = _CLAUSE_COST * (len(packed) + len(categories) / TILE_ROWS)

    def covers(self, table: Table, workers: Workers, rows: range | None = None) -> Array:
        """Return, for each rule, the bit set of those of some rows that meet all its clauses."""
        rows = range(table.n_rows) if rows is None else rows
        covers = np.tile(as_bit_set(np.ones(len(rows), np.bool_)), (self._n_rules, 1))

        def narrow(tiles: slice, workspace: CoverWorkspace) -> None:
            own = rows[tiles.start * TILE_ROWS : tiles.stop * TILE_ROWS]
            first_word = tiles.start * TILE_ROWS // WORD_ROWS
            source = self._clauses, self._categories, table.columns
            apply_clauses(*source, (own.start, own.stop), covers, first_word, workspace)

        costs = np.full(-(-len(rows) // TILE_ROWS), self.row_cost * TILE_ROWS)
        workers.run(narrow, costs, lambda: cover_workspace(self._n_categories))
        return covers


def as_bit_set(is_member: Array) -> Array:
    """Pack a flag for each row into words."""
    packed = np.packbits(is_member, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.uint64)


def rows_in(bit_set: Array) -> Array:
    """List the rows of a bit set."""
    return np.flatnonzero(np.unpackbits(bit_set.view(np.uint8), bitorder="little"))


def uncovered(covers: Array, n_rows: int) -> Array:
    """Return, as the one row of a matrix, the bit set of the rows that are in none of some."""
    return as_bit_set(np.ones(n_rows, np.bool_)) & ~np.bitwise_or.reduce(covers, keepdims=True)
