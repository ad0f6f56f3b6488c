"""Refuse rows of y or the weights, and say how many there are and where the first one is."""

from typing import Any

import numpy as np

from histree.data.arrays import to_host


class BadRowsError(ValueError):
    """A problem that `count` of `n_rows` rows have."""

    def __init__(self, problem: str, count: int, first: int, n_rows: int) -> None:
        super().__init__(
            f"{problem} in {count:,} of {n_rows:,} rows, first at position {first} (counting from "
            "0). Drop or correct those rows. A common cause is an empty row, or a row of totals, "
            "in the file that was read."
        )
        self.problem = problem
        self.count = count
        self.first = first
        self.n_rows = n_rows

    def __reduce__(self) -> tuple[Any, ...]:
        return BadRowsError, (self.problem, self.count, self.first, self.n_rows)


def refuse_rows(is_bad: Any, problem: str) -> None:
    """Raise if a mask, on the host or on a device, marks any row."""
    if is_bad.any():
        rows = np.flatnonzero(to_host(is_bad))
        raise BadRowsError(problem, len(rows), int(rows[0]), len(is_bad))


def refuse_non_finite(values: Any, name: str) -> None:
    """Raise if there is a NaN or an infinity."""
    if not np.isfinite(values).all():
        refuse_rows(np.isnan(values), f"{name} contains NaN")
        refuse_rows(np.isinf(to_host(values)), f"{name} contains infinity")


def non_numbers(values: Any, rule: str, error: Exception) -> ValueError:
    """Return the error for values that could not be converted to numbers."""
    objects = np.asarray(to_host(values), object)
    is_bad = [not _is_number(value) for value in objects] if objects.ndim == 1 else []
    if not any(is_bad):
        return ValueError(f"{rule}: {error}")
    problem = f"{rule}, but has other values"
    return BadRowsError(problem, sum(is_bad), is_bad.index(True), len(is_bad))


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


class UnfitDataError(ValueError):
    """A fit has found that its rows do not suit its parameters. No other device would do better."""
