"""Keep the training rows' votes up to date while rules are added and removed."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.jit import by_reference, inline, kernel
from histree_kernels.cpu.jit.intrinsics import choose, stay_scalar
from histree_kernels.cpu.rules.covers import WORD_ROWS, BitSets, first_row_of, without_first_row
from histree_kernels.records import Array, Float64Matrix, Float64s, Int, Record, record

# One training row. A rule's rows are scattered, so each should take one trip to memory.
BALLOT = record(
    weight="f8",  # in the user's units
    n_rules="i4",  # those in use that cover it
    label="u2",  # its class
    winner="u2",  # the class with the highest sum, if any rule covers it
)
BallotArray: TypeAlias = Annotated[Array, BALLOT, 1]
Int32Matrix: TypeAlias = Annotated[Array, np.int32, 2]


@by_reference
class Ballots(NamedTuple):
    """The rules on offer, and what those that are in use make of each row."""

    covers: BitSets  # by rule
    merits: Int32Matrix  # by rule and class. As whole numbers, they can be taken back exactly
    losses: Float64Matrix  # by true and predicted class
    rows: BallotArray
    sums: Int32Matrix  # by row and class: the merits that its rules give
    won: BitSets  # by class: the covered rows whose winner it is


@inline
def _winner(sums: Array, merits: Array, sign: int) -> int:
    """Return the first class whose sum would be the highest."""
    winner = 0
    highest = sums[0] + sign * merits[0]
    for k in range(1, len(sums)):
        stay_scalar()
        total = sums[k] + sign * merits[k]
        winner = choose(total > highest, k, winner)
        highest = max(total, highest)
    return winner


@kernel
def toggle_rule(ballots: Ballots, rule: int, sign: int, is_trial: bool, totals: Float64s) -> None:
    """Add a rule, with a `sign` of 1, or remove it, with -1. A trial changes only `totals`.

    Those are the loss on the rows that no rule covers, if they get each class in turn, and last
    the loss on the other rows.
    """
    cover = ballots.covers[rule]
    merits = ballots.merits[rule]
    rows, all_sums, losses, won = ballots.rows, ballots.sums, ballots.losses, ballots.won
    # To add a rule cannot change the rows that its class has won, which are most of its rows.
    skips_won = is_trial and sign > 0
    already_won = won[_winner(merits, merits, 0)]
    change = 0.0
    for w in range(len(cover)):
        word = cover[w] & ~already_won[w] if skips_won else cover[w]
        while word:
            row = first_row_of(word, w)
            word = without_first_row(word)
            ballot: Record = rows[row]
            sums = all_sums[row]
            n_rules = ballot.n_rules + sign
            winner: Int = np.uintp(_winner(sums, merits, sign))
            before = losses[ballot.label, ballot.winner] * (ballot.n_rules > 0)
            change += ballot.weight * (losses[ballot.label, winner] * (n_rules > 0) - before)
            if ballot.n_rules == 0 or n_rules == 0:
                for k in range(len(sums)):
                    stay_scalar()
                    totals[k] -= sign * ballot.weight * losses[ballot.label, k]
            if is_trial:
                continue
            if winner != ballot.winner or ballot.n_rules == 0 or n_rules == 0:
                bit = np.uint64(1) << np.uint64(row % WORD_ROWS)
                won[ballot.winner, w] &= ~bit
                won[winner, w] |= bit * np.uint64(n_rules > 0)
            ballot.n_rules = n_rules
            ballot.winner = winner
            for k in range(len(sums)):
                stay_scalar()
                sums[k] += sign * merits[k]
    totals[-1] += change
