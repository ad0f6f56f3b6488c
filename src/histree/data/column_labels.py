"""Name a frame's columns at fit, and find them again in another frame."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from histree.data.categories import loosened, plain
from histree.data.schema import Schema
from histree.user_warnings import warn

Texts = tuple[str, ...] | None


def label_text(label: Any) -> str:
    """Return the text by which a label is matched, so that labels of any type can be saved.

    Saved models hold this text, so it must stay as it is.
    """
    if isinstance(label, str):
        return str.__str__(label)
    if type(label) is int:
        return str(label)
    if isinstance(label, tuple):
        return str(tuple(map(label_text, label)))
    if isinstance(label, np.datetime64):  # in nanoseconds, it would become an integer
        label = label.astype("datetime64[us]")
    value = plain(label)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    is_gap = value != value  # NaN or NaT
    return str(value if is_gap or isinstance(value, str) else loosened(value))


def name_columns(labels: Sequence[Any]) -> tuple[Texts, Texts]:
    """Return a Schema's `names` and `column_labels`, of which one at most is not None."""
    n_texts = sum(isinstance(label, str) for label in labels)
    if n_texts == len(labels):
        return tuple(labels), None
    if n_texts:
        raise ValueError(
            "X has a mix of string and non-string column names, which is not supported. Convert "
            "them all to strings, for example with X.columns = X.columns.astype(str)."
        )
    texts = tuple(map(label_text, labels))
    return None, texts if len(set(texts)) == len(texts) else None


def find_columns(labels: Sequence[Any], schema: Schema) -> Sequence[int] | None:
    """Return where each column of a fit is among some labels, or None if their order must do."""
    wanted = schema.names or schema.column_labels
    if wanted is None:
        return None
    if tuple(labels) == (tuple(range(len(wanted))) if schema.is_numbered else schema.names):
        return range(len(labels))
    if schema.names is not None and _is_numbered(labels):  # even if some names are digits
        return None
    found = _places_of(wanted, labels, wants_text=schema.names is not None)
    absent = [text for text, place in zip(wanted, found, strict=True) if place is None]
    if not absent:
        if not _is_numbered(labels):
            return cast(list[int], found)
        if schema.is_numbered:  # X is wider, and may have its extra columns anywhere
            return None
        if len(labels) == len(wanted):
            warn(
                "X has the column labels 0, 1 and so on, so its columns are reordered to match "
                f"the labels seen in fit, {list(wanted[:5])}. If they are already in the same "
                "order as in fit, pass X.to_numpy()."
            )
        return cast(list[int], found)
    if _has_only_its_order(labels, schema, len(absent)):
        return None
    advice = "" if schema.names else " To match the columns by their order, pass X.to_numpy()."
    raise ValueError(f"X is missing columns that were seen in fit: {absent}.{advice}")


def _places_of(wanted: Sequence[str], labels: Sequence[Any], wants_text: bool) -> list[int | None]:
    """Return the position among some labels of each wanted `label_text`, or None."""
    texts = [label if type(label) is str else label_text(label) for label in labels]
    places = dict(zip(texts, range(len(texts)), strict=True))
    if len(places) < len(texts):  # as with 1 and "1": the label of the fit's own kind is meant
        places |= {texts[i]: i for i, v in enumerate(labels) if isinstance(v, str) == wants_text}
    found = list(map(places.get, wanted))
    if None in found:
        # Labels on one side may have become text, as in a CSV file or an Arrow table.
        taken = set(found)
        others = {
            _unformatted(texts[i]): i
            for i, label in enumerate(labels)
            if isinstance(label, str) != wants_text and i not in taken
        }
        for i, text in enumerate(wanted):
            if found[i] is None:
                found[i] = others.pop(_unformatted(text), None)
    return found


def _unformatted(text: str) -> str:
    """Return what a label's `str` and its `label_text` have in common."""
    return loosened(text.replace("'", "").removesuffix(" 00:00:00"))


def _has_only_its_order(labels: Sequence[Any], schema: Schema, n_absent: int) -> bool:
    """Tell whether labels that do not match those of a fit were never meant to."""
    has_text = any(isinstance(label, str) for label in labels)
    if schema.column_labels is None:
        return not has_text
    if len(labels) != len(schema.column_labels):
        return False
    is_renamed = has_text and n_absent == len(labels)
    return is_renamed or _is_numbered(labels) or schema.is_numbered


def _is_numbered(labels: Sequence[Any]) -> bool:
    """Tell whether labels are those that pandas makes up: 0, 1, 2 and so on."""
    return all(type(label) is int and label == i for i, label in enumerate(labels))
