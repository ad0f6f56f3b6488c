"""The contributions to one row, the largest first, for text and for the waterfall."""

import math
from typing import NamedTuple

import numpy as np

from histree.export.digits import figure_text, number_text
from histree.export.explain.rows import ExplainedRows
from histree.export.wording import counted, printable, value_text
from histree_kernels.records import Array

_ROUNDING = 1e-14  # what is left when the branches of a spread row cancel


class Term(NamedTuple):
    """What one feature adds, or several together."""

    name: str  # the feature's
    label: str  # the same, with the row's value
    amount: float


class Breakdown(NamedTuple):
    """How one row's result comes about."""

    quantity: str  # what the result is, such as "log-odds of yes"
    baseline: float
    terms: list[Term]  # of the features that add anything

    @property
    def total(self) -> float:
        """The result."""
        return self.baseline + sum(term.amount for term in self.terms)

    def largest(self, count: int) -> list[Term]:
        """Return so many terms, and one for the rest."""
        if len(rest := self.terms[count:]) <= 1:
            return self.terms
        name = counted(len(rest), "other feature", "other features")
        return [*self.terms[:count], Term(name, name, sum(term.amount for term in rest))]

    def figure(self, number: float, sign: str = "-") -> str:
        """Write a number to the decimal place that gives the largest term three digits."""
        largest = abs(self.terms[0].amount if self.terms else self.baseline)
        if not 1e-5 < largest < 1e15:
            return f"{number:{sign}.6g}"
        return f"{number:{sign},.{max(2 - math.floor(math.log10(largest)), 0)}f}"

    def as_sum(self) -> str:
        """Write all the terms on one line."""
        terms = (
            f" {'-' if term.amount < 0 else '+'} {figure_text(abs(term.amount), 3)} ({term.name})"
            for term in self.terms
        )
        return f"  {figure_text(self.baseline, 3)} (baseline){''.join(terms)}"

    def lines(self, count: int) -> list[str]:
        """Write a line for the baseline, for each of the largest terms, and for the result."""
        entries = [
            (self.figure(self.baseline), "baseline"),
            *((self.figure(term.amount, "+"), term.label) for term in self.largest(count)),
            (f"= {self.figure(self.total)}", self.quantity),
        ]
        width = max(len(number) for number, _ in entries)
        return [f"  {number:>{width}}  {label}" for number, label in entries]


def break_down(
    quantity: str, baseline: float, credits: Array, names: list[str], rows: ExplainedRows, row: int
) -> Breakdown:
    """Order and label one row's contributions."""
    is_real = abs(credits) > _ROUNDING * (abs(baseline) + abs(credits).sum())
    terms = []
    for feature in np.argsort(-abs(credits), kind="stable")[: is_real.sum()].tolist():
        name, value = printable(names[feature]), rows.value(row, feature)
        text = number_text(value, 4) if isinstance(value, float) else value_text(value)
        label = f"{name} is missing" if value is None else f"{name} = {text}"
        terms.append(Term(name, label, float(credits[feature])))
    return Breakdown(quantity, baseline, terms)
