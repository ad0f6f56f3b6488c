"""Turn scores, which are columns of a stage, into a class, a probability or a mean."""

import math
from collections.abc import Callable, Sequence

from histree.export.sql.dialects import Dialect
from histree.export.sql.stages import Stages
from histree_kernels.exponential import LEAST_EXPONENT

# The model's exp rounds score / log(2) to a power of two, and so is infinite above this.
_MOST_EXPONENT = 1023.5 * math.log(2)
_MOST_OPERANDS = 100  # of one sum or function. SQLite 3.40 takes 127 arguments


def first_best(stages: Stages, labels: dict[str, str], margin: float) -> str:
    """Write the label of the first score that is the highest, or less than `margin` below it."""
    best = _add_highest(stages, list(labels))
    is_best = f"> {best} - {stages.dialect.number(margin)}" if margin else f"= {best}"
    whens = "".join(f"\n WHEN {score} {is_best} THEN {label}" for score, label in labels.items())
    return f"CASE{whens} END"


def softmax(stages: Stages, scores: list[str], position: int) -> str:
    """Write one class's probability."""
    best = _add_highest(stages, scores)
    powers = [_exp_without_underflow(stages.dialect, f"{score} - {best}") for score in scores]
    total = _in_groups(powers, lambda group: f"({' + '.join(group)})")
    return f"{powers[position]} / {total}"


def logistic(dialect: Dialect, score: str) -> str:
    """Write the probability that some log odds stand for."""
    one = dialect.number(1.0)
    chance = f"{one} / ({one} + {_exp_without_underflow(dialect, f'-{score}')})"
    is_nil = f"{score} < {dialect.number(-_MOST_EXPONENT)}"
    return f"CASE WHEN {is_nil} THEN {dialect.number(0.0)} ELSE {chance} END"


def exponential(dialect: Dialect, score: str) -> str:
    """Write e to the power of a score. PostgreSQL's exp would raise an error if it overflowed."""
    overflows = f"{score} > {dialect.number(_MOST_EXPONENT)}"
    power = _exp_without_underflow(dialect, score)
    return f"CASE WHEN {overflows} THEN {dialect.number(math.inf)} ELSE {power} END"


def _exp_without_underflow(dialect: Dialect, exponent: str) -> str:
    """Raise a very low exponent as the model does, which also keeps PostgreSQL from an error."""
    return f"exp({dialect.greatest}({exponent}, {dialect.number(LEAST_EXPONENT)}))"


def _add_highest(stages: Stages, scores: list[str]) -> str:
    """Add a stage that also has the highest of the scores, and return its name."""
    best = stages.name("best")
    highest = _in_groups(scores, lambda group: f"{stages.dialect.greatest}({', '.join(group)})")
    stages.add({best: highest}, kept=scores)
    return best


def _in_groups(operands: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
    """Combine any number of operands. One is left alone: SQLite's max of one is an aggregate."""
    if len(operands) == 1:
        return operands[0]
    if len(operands) <= _MOST_OPERANDS:
        return combine(operands)
    starts = range(0, len(operands), _MOST_OPERANDS)
    return combine([_in_groups(operands[i : i + _MOST_OPERANDS], combine) for i in starts])
