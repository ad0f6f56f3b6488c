"""The form in which a category's values are kept, and the looser one in which they are matched."""

import contextlib
import datetime as dt
import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

CATEGORY_TYPES = str, bytes, int, float, dt.date, dt.time, dt.timedelta

# The parts of an object's text that equal objects may write differently.
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:u?int\d+|float\d+|str_)\(([^()]*)\)")
_SET = re.compile(r"(?<=\{)[^{}]*(?=\})")
_PART = re.compile(
    r"""(?P<quoted>'[^']*'|"[^"]*")"""
    r"|(?P<moment>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?[-+]\d\d:\d\d)"
    r"|(?<![\w.:])(?P<number>-?\d{1,99}(\.\d{1,99})?(e[-+]\d{1,3})?)(?![\w.:])"
)


def plain(value: Any) -> Any:
    """Return a value in one of the CATEGORY_TYPES, which can be printed, saved and put in SQL."""
    if type(value) is str:
        return value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Decimal) and math.isfinite(number := float(value)):
        if value == int(value):
            return int(value)
        return number if Decimal(repr(number)) == value else str(value)
    return value if isinstance(value, CATEGORY_TYPES) else str(value)


def loosened(category: Any) -> Any:
    """Return what a category has in common with an equal value of a related type.

    Text is taken as what `plain` made of an object: so (0, 10] becomes the same as (0.0, 10.0].
    """
    if isinstance(category, dt.datetime):
        return (
            category.date()
            if category.tzinfo is None and category.time() == dt.time()
            else category
        )
    if (
        isinstance(category, float)
        and abs(category) < 2**24
        and float(np.float32(category)) == category
    ):
        return float(str(np.float32(category)))  # the decimal that a float32 stands for
    if isinstance(category, str):
        text = _PART.sub(_usual_spelling, _NUMPY_SCALAR.sub(r"\1", category))
        return _SET.sub(lambda members: ", ".join(sorted(members[0].split(", "))), text)
    return category


def _usual_spelling(part: re.Match[str]) -> str:
    if part["number"]:
        return str(Fraction(part["number"]))
    if part["moment"]:
        with contextlib.suppress(ValueError):  # it only looks like one
            return str(dt.datetime.fromisoformat(part["moment"]).timestamp())
    return part[0]


def in_order(values: list[Any]) -> list[Any]:
    """Sort values, by their types and their text if they cannot be compared."""
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: (type(value).__name__, repr(value)))
