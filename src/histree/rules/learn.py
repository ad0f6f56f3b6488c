"""The stages from a tree to its rule set."""

import numpy as np

from histree.growing.task import Task
from histree.model.clauses import PackedClauses, uncovered
from histree.model.rules import Rule, RuleSet, tally_covers
from histree.rules.bits import price_clauses, price_rule
from histree.rules.extract import draft_rules
from histree.rules.generalise import generalise
from histree.rules.rows import TrainingRows, training_rows
from histree.rules.selection import select_rules
from histree.threads.workers import Workers
from histree.tree.structure import Tree
from histree_kernels.records import Array


def learn_rules(tree: Tree, n_jobs: int | None, task: Task) -> RuleSet:
    """Return the rules of a C4.5 tree, by class and then the surest first."""
    rows = training_rows(task)
    drafts, n_possible = draft_rules(tree, task.n_categories)
    with Workers(n_jobs) as workers:
        prices = price_clauses({c for draft in drafts for c in draft.clauses}, rows, workers)
        # A draft that stands for several leaves must cover more, so its clauses must save more.
        markup = n_possible / max(len(drafts), 1)
        drafts = generalise(drafts, {c: markup * bits for c, bits in prices.items()}, rows, workers)

        covers = PackedClauses([draft.clauses for draft in drafts]).covers(rows.table, workers)
        n_rows, weights = tally_covers(covers, rows.labels, len(rows.losses), rows.weights, workers)
        labels = np.array([draft.label for draft in drafts], np.intp)
        votes = _votes(weights, labels, rows)
        offered = _true_to_their_class(tree, weights, votes, labels)
        offers = {i: price_rule(drafts[i].clauses, prices) for i in offered}

        kept = select_rules(offers, covers, votes, rows, workers)
        default = _default_rule(uncovered(covers[kept], len(rows.labels)), rows, workers)
    kept.sort(key=lambda i: (labels[i], -votes[i, labels[i]]))
    figures = n_rows[kept].tolist(), weights[kept], votes[kept]
    return RuleSet(tuple(map(Rule, [drafts[i].clauses for i in kept], *figures)), default)


def _votes(weights: Array, labels: Array, rows: TrainingRows) -> Array:
    """Return each rule's class shares with two more rows: one right, and one wrong.

    Under costs the two are divided so that both sides have as much at stake. Otherwise a small
    rule that made no error could be turned against its class by a mistake that it never made.
    """
    is_own = np.arange(len(rows.losses)) == labels[:, None]
    added = np.where(is_own, 1.0, (rows.class_weights > 0) / max(rows.n_present - 1, 1))
    added *= rows.stakes.min() / rows.stakes
    added *= 2 / added.sum(axis=1, keepdims=True)
    return (weights + added) / (weights.sum(axis=1, keepdims=True) + 2)


def _true_to_their_class(tree: Tree, weights: Array, votes: Array, labels: Array) -> list[int]:
    """List the rules that have not grown so wide that they speak for another class."""
    totals = weights.sum(axis=1, keepdims=True)
    shares = weights / np.where(totals > 0, totals, 1.0)
    is_true = (tree._first_best(shares) == labels) & (tree._first_best(votes) == labels)
    return np.flatnonzero(is_true).tolist()


def _default_rule(left_over: Array, rows: TrainingRows, workers: Workers) -> Rule:
    """Return the rule for the rows left over, and one more that is like the whole table."""
    tally = tally_covers(left_over, rows.labels, len(rows.losses), rows.weights, workers)
    (weights,) = tally.weights
    votes = (weights + rows.class_weights / rows.weights.sum()) / (weights.sum() + 1)
    return Rule((), int(tally.n_rows[0]), weights, votes)
