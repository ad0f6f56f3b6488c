"""Choose the rules that, with their errors, state the training labels in the fewest bits."""

from collections.abc import Mapping

import numpy as np

from histree.rules.bits import error_bits, order_bits
from histree.rules.rows import TrainingRows
from histree.threads.workers import Workers
from histree_kernels.cpu.rules.ballots import BALLOT, Ballots, toggle_rule
from histree_kernels.cpu.rules.generalise import TIED_BITS
from histree_kernels.records import Array

_MERIT_UNIT = 2.0**-19  # the merits of MAX_DRAFTS rules, each up to 1, then add up within an int32
_MAX_ROUNDS = 30  # bounds the time, whatever the data and the rounding
_LEAST_PROGRESS = 3e-4  # a round that saves no more than this share of the length is the last
_ROW_COST = 0.5  # nanoseconds, to try one rule, for each row of the table


def select_rules(
    offers: Mapping[int, float], covers: Array, votes: Array, rows: TrainingRows, workers: Workers
) -> list[int]:
    """Return the rules to keep, of those on offer, which map their positions to their prices.

    From all of them, one at a time is removed or added while that saves bits.
    """
    search = _Search(offers, covers, votes, rows)
    for rule in offers:
        search.toggle(rule)
    # The default can stand in for one class's rules. Those of the usual class go first, or it
    # might be the exceptions that are left to the default, and many rules would describe the rest.
    labels = (votes @ rows.losses).argmin(axis=1)
    usual_label = (rows.class_weights @ rows.losses).argmin()
    search.improve([rule for rule in offers if labels[rule] == usual_label], workers)
    for _ in range(_MAX_ROUNDS):
        if search.improve(list(offers), workers) <= _LEAST_PROGRESS * abs(search.length):
            break
    return sorted(search.used)


class _Search:
    """A subset of the rules, at first empty, and its votes on the training rows."""

    def __init__(
        self, prices: Mapping[int, float], covers: Array, votes: Array, rows: TrainingRows
    ) -> None:
        n_classes = len(rows.losses)
        by_row = np.zeros(len(rows.labels), BALLOT)
        by_row["weight"] = rows.weights
        by_row["label"] = rows.labels
        merits = -votes @ (rows.losses / (rows.losses.max() or 1.0))
        self._ballots = Ballots(
            covers=covers,
            merits=np.rint(merits / _MERIT_UNIT).astype(np.int32),
            losses=rows.losses,
            rows=by_row,
            sums=np.zeros((len(by_row), n_classes), np.int32),
            won=np.zeros((n_classes, covers.shape[1]), np.uint64),
        )
        self.used: set[int] = set()
        self._prices = prices
        self._n_classes = rows.n_present
        self._n_rows = float(rows.class_weights @ rows.stakes)
        self._totals = np.append(rows.class_weights @ rows.losses, 0.0)  # as `toggle_rule` has them
        self.length = self._bits(self._totals, 0)  # in bits, without the rules' own prices

    def saving(self, rule: int) -> float:
        """Return the bits that `toggle` would save."""
        sign = -1 if rule in self.used else 1
        totals = self._totals.copy()
        toggle_rule(self._ballots, rule, sign, True, totals)
        return self.length - self._bits(totals, len(self.used) + sign) - sign * self._prices[rule]

    def improve(self, rules: list[int], workers: Workers) -> float:
        """Try some rules, toggle those that still pay, the best first, and return the saving.

        To try them all again after each change would take time in the square of their number.
        """
        savings = np.zeros(len(rules))

        def try_some(jobs: slice, _: None) -> None:
            savings[jobs] = [self.saving(rule) for rule in rules[jobs]]

        costs = np.full(len(rules), _ROW_COST * len(self._ballots.rows))
        workers.run(try_some, costs, lambda: None)
        order = np.argsort(-np.rint(savings / TIED_BITS), kind="stable")
        saved = 0.0
        for place in order[: np.count_nonzero(savings > TIED_BITS)]:
            if (saving := self.saving(rules[place])) > TIED_BITS:
                self.toggle(rules[place])
                saved += saving
        return saved

    def toggle(self, rule: int) -> None:
        """Remove a rule if it is used, or else add it."""
        sign = -1 if rule in self.used else 1
        toggle_rule(self._ballots, rule, sign, False, self._totals)
        self.used ^= {rule}
        self.length = self._bits(self._totals, len(self.used))

    def _bits(self, totals: Array, n_used: int) -> float:
        *by_default, of_covered = totals.tolist()
        n_errors = of_covered + min(by_default)
        return error_bits(n_errors, self._n_rows, self._n_classes) - order_bits(n_used)
