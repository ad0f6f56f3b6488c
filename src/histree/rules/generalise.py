"""Simplify each rule by itself, on all the training rows."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from histree.model.clauses import Clause, PackedClauses, as_bit_set
from histree.rules.extract import Draft
from histree.rules.rows import TrainingRows
from histree.threads.workers import Workers
from histree_kernels.cpu.rules.generalise import DropWorkspace, Judge, drop_clauses, drop_workspace

_BATCH_CLAUSES = 512  # whose bit sets are held at once, in 64 bytes for each row
_WORD_COST = 0.5  # nanoseconds, for a word of one clause in one pass


def generalise(
    drafts: Sequence[Draft], prices: Mapping[Clause, float], rows: TrainingRows, workers: Workers
) -> list[Draft]:
    """Keep the clauses that save more bits than their prices, and one of drafts that end alike."""
    is_row = as_bit_set(rows.weights > 0)
    weights = rows.weights * rows.stakes[rows.labels]
    unit = weights.max()
    is_even = np.all((weights == unit) | (rows.weights == 0))
    judge = Judge(is_row, is_row, np.empty(0) if is_even else weights, unit)
    distinct: dict[tuple[frozenset[Clause], int], Draft] = {}
    for batch in _batches(drafts):
        for draft in _shorten(batch, prices, rows, judge, workers):
            distinct.setdefault((frozenset(draft.clauses), draft.label), draft)
    return list(distinct.values())


def _batches(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    """Yield runs of drafts. Neighbours in the tree have most of their clauses in common."""
    batch: list[Draft] = []
    clauses: set[Clause] = set()
    for draft in drafts:
        batch.append(draft)
        clauses.update(draft.clauses)
        if len(clauses) >= _BATCH_CLAUSES:
            yield batch
            batch = []
            clauses = set()
    if batch:
        yield batch


def _shorten(
    batch: Sequence[Draft],
    prices: Mapping[Clause, float],
    rows: TrainingRows,
    judge: Judge,
    workers: Workers,
) -> list[Draft]:
    clauses = list(dict.fromkeys(clause for draft in batch for clause in draft.clauses))
    positions = {clause: i for i, clause in enumerate(clauses)}
    passes = PackedClauses([[clause] for clause in clauses]).covers(rows.table, workers)
    own_prices = np.array([prices[clause] for clause in clauses])
    labels = {draft.label for draft in batch}
    judges = {k: judge._replace(is_right=as_bit_set(rows.labels == k)) for k in labels}
    shortened = list(batch)

    def drop(jobs: slice, workspace: DropWorkspace) -> None:
        for job, draft in enumerate(batch[jobs], jobs.start):
            own = np.array([positions[clause] for clause in draft.clauses], np.int64)
            n_kept = drop_clauses(passes, own_prices, own, judges[draft.label], workspace)
            shortened[job] = draft._replace(clauses=tuple(clauses[i] for i in own[:n_kept]))

    lengths = np.array([len(draft.clauses) for draft in batch])
    costs = _WORD_COST * passes.shape[1] * lengths**2
    workers.run(drop, costs, lambda: drop_workspace(lengths.max()))
    return shortened
