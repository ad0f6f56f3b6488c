"""The lengths, in bits, of the messages that state rules and their errors."""

import math
from collections.abc import Mapping, Sequence, Set

import numpy as np

from histree.model.clauses import Clause
from histree.rules.rows import TrainingRows
from histree.threads.workers import Workers

# Many rules say nearly the same, so naming one exactly overstates its cost. C4.5 also halves it.
_RULE_DISCOUNT = 0.5
_SORT_COST = 10.0  # nanoseconds for each value


def price_clauses(
    clauses: Set[Clause], rows: TrainingRows, workers: Workers
) -> dict[Clause, float]:
    """Name each clause's feature, and then one of its cuts or some of its categories."""
    n_values = _count_values(sorted({clause.feature for clause in clauses}), rows, workers)
    feature_bits = math.log2(rows.table.n_features)
    return {
        clause: _RULE_DISCOUNT * (feature_bits + _test_bits(clause, n_values[clause.feature]))
        for clause in clauses
    }


def price_rule(clauses: Sequence[Clause], prices: Mapping[Clause, float]) -> float:
    """Name a rule's clauses, in any order."""
    return sum(prices[clause] for clause in clauses) - order_bits(len(clauses))


def order_bits(count: int) -> float:
    """Return what is saved because the order of so many clauses or rules does not matter."""
    return _RULE_DISCOUNT * _log2_factorial(count)


def error_bits(n_errors: float, n_rows: float, n_classes: int) -> float:
    """Name the rows that are predicted wrongly, and the class of each.

    Past the errors of guessing that would get shorter again, so each further one costs a bit.
    """
    n_named = min(max(n_errors, 0.0), n_rows * (1 - 1 / n_classes))
    class_bits = math.log2(max(n_classes - 1, 1))
    return _log2_choose(n_rows, n_named) + n_named * class_bits + (n_errors - n_named)


def _count_values(features: list[int], rows: TrainingRows, workers: Workers) -> dict[int, int]:
    """Return the number of distinct known values of each of some features."""
    counts = {}
    is_row = rows.weights > 0

    def count(jobs: slice, _: None) -> None:
        for feature in features[jobs]:
            values = np.sort(rows.table.column(feature)[is_row])
            counts[feature] = 1 + int(np.count_nonzero(values[1:] > values[:-1]))

    workers.run(count, np.full(len(features), _SORT_COST * len(is_row)), lambda: None)
    return counts


def _test_bits(clause: Clause, n_values: int) -> float:
    if clause.categories:
        return _log2_choose(n_values, min(len(clause.categories), n_values))
    return math.log2(max(n_values - 1, 1))


def _log2_factorial(n: float) -> float:
    return math.lgamma(n + 1) / math.log(2)


def _log2_choose(n: float, k: float) -> float:
    return _log2_factorial(n) - _log2_factorial(k) - _log2_factorial(n - k)
