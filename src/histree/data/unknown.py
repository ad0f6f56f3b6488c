"""`handle_unknown`: tell of the categories that a fit did not see, and what they may stand for."""

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from histree.data.arrays import to_host
from histree.data.categories import plain
from histree.data.columns import Coded
from histree.data.schema import Feature
from histree.data.weights import read_weights
from histree.user_warnings import warn

ACTIONS = {name: name for name in ("missing", "warn", "error")}
_HANDFUL = 10  # of rows, all of which may well have new categories
_MOST_SHOWN = 3
_MOST_COMPARED = 200  # categories that difflib, which is slow, is asked about
_LONGEST = 80  # characters of a value that are compared, or shown


class UnknownPolicy(NamedTuple):
    """What to do about unknown categories, and in which rows."""

    action: str  # one of ACTIONS
    sample_weight: Any = None  # rows of weight 0 are left out, so they may hold anything


def report_unknown(
    column: Coded, found: Sequence[int | None], feature: Feature, what: str, policy: UnknownPolicy
) -> None:
    """Warn or raise, as a policy says, if rows have a value whose position is None."""
    is_unknown = np.array([position is None for position in found])
    codes = to_host(column.codes)
    if policy.action == "missing" and len(codes) <= _HANDFUL:
        return
    if policy.sample_weight is not None:
        codes = np.where(to_host(read_weights(policy.sample_weight, len(codes))) > 0, codes, -1)
    n_rows = np.bincount(codes[codes >= 0], minlength=len(found))
    n_unknown = n_rows[is_unknown].sum()
    if n_unknown == 0:  # the column's type only declares such values
        return
    by_rows = np.argsort(-n_rows * is_unknown, kind="stable")
    unknown = by_rows[: np.count_nonzero(n_rows[is_unknown])]
    shown = [plain(column.values[i]) for i in unknown[:_MOST_SHOWN]]
    if policy.action == "missing":
        if n_unknown == n_rows.sum() > _HANDFUL:
            warn(
                f"{what} has only unknown categories, such as {shown}, so all its values are "
                "treated as missing. The categories seen in fit include "
                f"{list(feature.categories[:3])}."
            )
        return
    pairs = [
        f"{_short(v)} (nearest known: {_short(_nearest(v, feature.categories))})" for v in shown
    ]
    if len(unknown) > len(shown):
        pairs.append(f"and {len(unknown) - len(shown):,} more")
    problem = (
        f"{what} has unknown categories, which fit did not see, in {n_unknown:,} of {len(codes):,} "
        f"rows: {', '.join(pairs)}."
    )
    if policy.action == "error":
        raise ValueError(f"{problem} Correct them, or set handle_unknown='missing' or 'warn'.")
    warn(f"{problem} They are treated as missing values.")


def _short(value: Any) -> str:
    text = repr(value) if isinstance(value, str | bytes) else str(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def _nearest(value: Any, categories: Sequence[Any]) -> Any:
    """Return the category that is closest to a number or a time, or else is spelled most alike."""
    try:
        return min(categories, key=lambda category: abs(category - value))
    except (TypeError, OverflowError):
        pass
    text = _folded(value)
    by_text = {
        _folded(category): category for category in reversed(categories)
    }  # the first of equals stays
    if text in by_text:
        return by_text[text]
    # A slip spoils few pairs of letters, so the categories that share most of them are the
    # candidates.
    pairs = _letter_pairs(text)
    texts = sorted(by_text, key=lambda other: len(pairs ^ _letter_pairs(other)))[:_MOST_COMPARED]
    return by_text[difflib.get_close_matches(text, texts, n=1, cutoff=0)[0]]


def _folded(value: Any) -> str:
    return str(value).strip().casefold()[:_LONGEST]


def _letter_pairs(text: str) -> set[tuple[str, str]]:
    return set(zip(f" {text}", f"{text} ", strict=True))
