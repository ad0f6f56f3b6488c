"""Name a frame's columns at fit, and find them again in another frame."""

from collections.abc import Sequence
from typing import Any, cast

from histree.data.levels import loosened, plain
from histree.data.schema import Schema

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
    value = plain(label)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else str(loosened(value))


def name_columns(labels: Sequence[Any]) -> tuple[Texts, Texts]:
    """Return a Schema's `names` and `column_labels`, of which one at most is not None."""
    n_texts = sum(isinstance(label, str) for label in labels)
    if n_texts == len(labels):
        return tuple(labels), None
    if n_texts:
        raise ValueError(
            "Only some of X's column names are text, which scikit-learn's tools do not allow. "
            "Convert them all, as with X.columns = X.columns.astype(str)."
        )
    texts = tuple(map(label_text, labels))
    return None, texts if len(set(texts)) == len(texts) else None


def find_columns(labels: Sequence[Any], schema: Schema) -> Sequence[int] | None:
    """Return where each column of a fit is among some labels, or None if their order must do."""
    wanted = schema.names or schema.column_labels
    if wanted is None:
        return None
    if tuple(labels) == schema.names:
        return range(len(labels))
    if schema.names is not None and _is_numbered(labels):  # even if some names are digits
        return None
    texts = [label if type(label) is str else label_text(label) for label in labels]
    places = dict(zip(texts, range(len(texts)), strict=True))
    if len(places) < len(texts):  # as with 1 and "1": the label of the fit's own kind is meant
        is_named = schema.names is not None
        places |= {texts[i]: i for i, v in enumerate(labels) if isinstance(v, str) == is_named}
    found = list(map(places.get, wanted))
    if None not in found:
        # Of two frames that pandas numbered, the wider may have its extra columns anywhere.
        is_in_doubt = len(texts) > len(wanted) and _is_numbered(labels) and schema.is_numbered
        return None if is_in_doubt else cast(list[int], found)
    absent = [text for text in wanted if text not in places]
    if _has_only_its_order(labels, schema, len(absent)):
        return None
    advice = "" if schema.names else " To match the columns by their order, pass X.to_numpy()."
    raise ValueError(f"X lacks columns that were present at fit: {absent}.{advice}")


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
