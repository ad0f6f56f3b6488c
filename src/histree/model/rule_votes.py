"""Predict by the votes of a rule set."""

import numpy as np

from histree.data.arrays import beside, to_host
from histree.data.table import Table
from histree.model.clauses import rows_in
from histree.model.predictor import Predictor
from histree.model.rules import RuleSet
from histree.threads.workers import Workers
from histree_kernels.records import Array


class RulePredictor(Predictor):
    """A row's probabilities are the mean votes of the rules that cover it, or the default's."""

    @property
    def rule_set(self) -> RuleSet:
        """The model's rules."""
        assert self.model.rule_set is not None
        return self.model.rule_set

    def values(self, table: Table) -> Array:
        """Return each row's probabilities. Only the CPU has the kernels."""
        on_host = table.moved(to_host) if table.is_on_device else table
        sums = self.rule_set.sum_votes(on_host, self.n_jobs)
        n_rules = np.rint(sums.sum(axis=1))  # the votes of each add up to 1
        sums /= np.maximum(n_rules, 1)[:, None]
        sums[n_rules == 0] = self.rule_set.default.votes
        return beside(sums, table.blocks[0])

    def class_positions(self, table: Table) -> Array:
        """Return the position of each row's class, by the costs and the ties of the root."""
        return self.model.tree._first_best(self.values(table))

    def credits(self, table: Table) -> Array:
        """Return what leads from the default's votes to `values`, as (rows, features, classes).

        A rule's features have equal parts in what it changes.
        """
        rule_set = self.rule_set
        credits = np.zeros((table.n_rows, table.n_features, len(rule_set.default.votes)))
        n_rules = np.zeros(table.n_rows)
        with Workers(self.n_jobs) as workers:
            covers = rule_set.packed.covers(table, workers)
        for rule, rows in zip(rule_set.rules, map(rows_in, covers), strict=True):
            change = rule.votes - rule_set.default.votes
            credits[rows[:, None], rule.features] += change / len(rule.features)
            n_rules[rows] += 1
        credits /= np.maximum(n_rules, 1)[:, None, None]
        return credits
