"""Check the parameters that the estimators and `ops` share, and turn them into SplitParams."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from histree_kernels.criteria import CRITERIA
from histree_kernels.records import (
    BEST,
    FRACTIONAL,
    HIST,
    LEARN,
    ONE_VS_REST,
    RANDOM,
    SUBSET,
    SURROGATE,
    UNLIMITED,
)

Meaning = TypeVar("Meaning")

_CRITERIA = {option: criterion for criterion in CRITERIA for option in criterion.options}
CLASS_CRITERIA = {name: found for name, found in _CRITERIA.items() if not found.is_regression}
TARGET_CRITERIA = {name: found for name, found in _CRITERIA.items() if found.is_regression}
SPLITTERS = {"best": BEST, "hist": HIST, "random": RANDOM}
MISSING = {"learn": LEARN, "surrogate": SURROGATE, "fractional": FRACTIONAL}
CATEGORY_SPLITS = {"subset": SUBSET, "one_vs_rest": ONE_VS_REST}


def option(name: str, value: Any, meanings: Mapping[str, Meaning]) -> Meaning:
    """Return the meaning of a parameter that takes one of some words."""
    if isinstance(value, str) and value in meanings:
        return meanings[value]
    raise ValueError(f"{name}={value!r} is not supported; choose from {list(meanings)}.")


def integer(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return a whole number that lies in a range."""
    if isinstance(value, Integral) and least <= int(value) <= most:
        return min(int(value), UNLIMITED)
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    raise ValueError(f"{name} must be an integer {span}, not {value!r}.")


def real(name: str, value: Any, most: float = math.inf) -> float:
    """Return a number from 0 to `most`."""
    if isinstance(value, Real) and 0 <= float(value) <= most:
        return float(value)
    span = "of at least 0" if most == math.inf else f"from 0 to {most}"
    raise ValueError(f"{name} must be a number {span}, not {value!r}.")


def positive(name: str, value: Any) -> float:
    """Return a finite number above 0."""
    if isinstance(value, Real) and 0 < float(value) < math.inf:
        return float(value)
    raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")


def fraction(name: str, value: Any, most: float = math.nextafter(1, 0)) -> float:
    """Return a number above 0, and up to `most` or below 1."""
    if isinstance(value, Real) and 0 < float(value) <= most:
        return float(value)
    raise ValueError(f"{name} must be a number between 0 and {most:g}, not {value!r}.")


def flag(name: str, value: Any) -> bool:
    """Return True or False."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}.")


def row_count(name: str, value: Any, least: int, n_rows: int) -> int:
    """Return a number of rows that is given as such, or as a fraction of all."""
    if isinstance(value, Integral):
        return integer(name, value, least)
    if isinstance(value, Real) and 0 < float(value) <= 1:
        return max(math.ceil(float(value) * n_rows), least)
    raise ValueError(
        f"{name} must be an integer of at least {least} or a fraction in (0, 1], not {value!r}."
    )


def feature_count(value: Any, n_features: int) -> int:
    """Return the number of features that `max_features` stands for."""
    if value is None:
        return n_features
    if isinstance(value, str):
        rule = option("max_features", value, {"sqrt": math.sqrt, "log2": math.log2})
        return max(int(rule(n_features)), 1)
    if isinstance(value, Integral):
        return min(integer("max_features", value, 1), n_features)
    if isinstance(value, Real) and 0 < float(value) <= 1:
        return max(int(float(value) * n_features), 1)
    raise ValueError(
        "max_features must be None, 'sqrt', 'log2', a positive integer or a fraction in (0, 1], "
        f"not {value!r}."
    )


def job_count(value: Any) -> int | None:
    """Check `n_jobs`."""
    if value is None or (isinstance(value, Integral) and value != 0):
        return None if value is None else int(value)
    raise ValueError(f"n_jobs must be None or an integer other than 0, not {value!r}.")
