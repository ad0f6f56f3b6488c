"""Rules that overlap, and vote."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree.model.clauses import Clause, PackedClauses
from histree.threads.workers import Workers
from histree_kernels.cpu.rules.covers import TILE_ROWS, add_votes, weigh_covers
from histree_kernels.records import Array

_ROW_COST = 1.0  # nanoseconds, to weigh a cover, for each row of the table


class Rule(NamedTuple):
    """Some conditions, and what is known of the training rows that meet them all."""

    clauses: tuple[Clause, ...]  # none in the default
    n_rows: int  # that it covers, without those of weight 0
    weights: Array  # of those rows, by class
    votes: Array  # by class: its smoothed share of that weight

    @property
    def features(self) -> list[int]:
        """The features that it tests, once each."""
        return list(dict.fromkeys(clause.feature for clause in self.clauses))


class Tally(NamedTuple):
    """Totals of the rows in some bit sets."""

    n_rows: Array  # by set, without those of weight 0
    weights: Array  # by set and label


@dataclass(frozen=True, eq=False)
class RuleSet:
    """The rules of a Model."""

    rules: tuple[Rule, ...]  # may be none
    default: Rule  # for the rows that none of those covers

    @cached_property
    def votes(self) -> Array:
        """A row for each rule, and a column for each class."""
        return np.reshape([rule.votes for rule in self.rules], (-1, len(self.default.votes)))

    @property
    def features(self) -> Array:
        """The features that the rules test, with repeats."""
        return np.array([feature for rule in self.rules for feature in rule.features], np.intp)

    @cached_property
    def packed(self) -> PackedClauses:
        """The clauses, for finding the rows that each rule covers."""
        return PackedClauses([rule.clauses for rule in self.rules])

    def sum_votes(self, table: Table, n_jobs: int | None) -> Array:
        """Return the votes that each row of a table on the host gets, by class."""
        sums = np.zeros((table.n_rows, len(self.default.votes)))
        packed = self.packed

        def add(tiles: slice, alone: Workers) -> None:
            rows = range(table.n_rows)[tiles.start * TILE_ROWS : tiles.stop * TILE_ROWS]
            add_votes(packed.covers(table, alone, rows), self.votes, sums[rows.start :])

        tile_cost = (packed.row_cost + sums.shape[1]) * TILE_ROWS
        with Workers(n_jobs) as workers:
            workers.run(add, np.full(-(-table.n_rows // TILE_ROWS), tile_cost), lambda: Workers(1))
        return sums


def tally_covers(
    covers: Array, labels: Array, n_labels: int, weights: Array, workers: Workers
) -> Tally:
    """Count and weigh the rows in each bit set."""
    tally = Tally(np.zeros(len(covers), np.int64), np.zeros((len(covers), n_labels)))
    labels = labels.astype(np.int32)
    weights = np.ascontiguousarray(weights)

    def weigh(own: slice, _: None) -> None:
        weigh_covers(covers[own], labels, weights, tally.n_rows[own], tally.weights[own])

    workers.run(weigh, np.full(len(covers), _ROW_COST * len(labels)), lambda: None)
    return tally
