"""Point out text that became a category, but is more likely to be dates, numbers or an ID."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from histree.data.schema import Schema
from histree.user_warnings import warn
from histree_kernels.records import Array

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?([a-z]{1,4})?([-+]\d\d(:?\d\d)?)?)"
_DATE = "|".join(
    [
        rf"\d{{4}}[-/.](\d\d?|{_MONTH})[-/.]\d\d?",  # 2024-03-01, 2024-Mar-01
        r"\d\d?[-/]\d\d?[-/]\d\d(\d\d)?",  # 3/1/24
        r"\d\d?\.\d\d?\.\d{4}|[0-3]\d\.[01]\d\.\d\d",  # 1.3.2024, 01.03.24
        r"(19|20)\d\d[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/](19|20)\d\d",  # 2024-03, 3/2024
        rf"({_DAY}[-/ ]?)?{_MONTH}[-/ ]?({_DAY},? )?\d\d(\d\d)?",  # 01-Mar-24, March 1, 2024
        rf"{_MONTH} +{_DAY} {_CLOCK} \d{{4}}",  # Mar 01 03:00:00 2024
        r"\d{8}t\d{6}z?",  # 20240301T030000
        r"\d{4}年\d\d?月(\d\d?日)?",
    ]
)
_TIME = re.compile(rf"([a-z]{{3,9}},? )?({_DATE})((t|:|,? ){_CLOCK})?|{_CLOCK}", re.I)
_NUMBER = re.compile(r"[-+]?[$€£]?\s*\d[\d.,' ]*(e[-+]?\d+)?\s*[%€]?|[-+]?\.\d+", re.I)
_SAMPLE = 200  # categories that are looked at
# Text counts as nearly all different from this share of distinct values, among at least so many.
_DISTINCT_SHARE = 0.9
_FEWEST_VALUES = 20


def warn_of_text(schema: Schema, n_texts: Array) -> None:
    """Warn once for each doubtful column.

    `n_texts` is the number of values in each column that is a category only for holding text.
    """
    for i in np.flatnonzero(n_texts).tolist():
        categories = schema.features[i].categories
        if doubt := _doubt(categories, n_texts[i]):
            found, remedy = doubt
            warn(
                f"Column {schema.keys[i]!r} holds {found}, and is treated as categorical, with "
                f"{len(categories):,} categories. {remedy} or, if you do want categories, convert "
                "it to a categorical type."
            )


def _doubt(categories: Sequence[Any], n_values: int) -> tuple[str, str] | None:
    """Return what a column seems to hold and what to do about it, or None if it seems right."""
    some = categories[:: len(categories) // _SAMPLE + 1]
    for pattern, kind, remedy in (
        (_TIME, "dates or times", "Parse it, for example with pandas.to_datetime,"),
        (_NUMBER, "numbers", "Convert it to numbers"),
    ):
        alike = [category for category in some if pattern.fullmatch(_as_text(category))]
        if len(alike) > max(len(some) / 2, 1):
            return f"text that looks like {kind}, such as {alike[:3]}", remedy
    if n_values >= _FEWEST_VALUES and len(categories) >= _DISTINCT_SHARE * n_values:
        found = f"text in which nearly all of the {n_values:,} values are different, like an ID"
        return found, "A tree can only memorise such a column. Drop it"
    return None


def _as_text(category: Any) -> str:
    text = category.decode("latin-1") if isinstance(category, bytes) else str(category)
    return text[:100].strip()
