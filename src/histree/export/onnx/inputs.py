"""The graph's inputs, and how they become the numbers that a Table would hold."""

import datetime as dt
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from histree.data.categories import loosened
from histree.data.columns import in_microseconds
from histree.data.numbers import WHOLE_DOUBLES
from histree.data.schema import Feature, Kind
from histree.export.onnx.graph import Graph, Value
from histree_kernels.records import Array

_NAT = np.iinfo(np.int64).min  # the integer that NumPy's NaT is
_ORIGINS = {
    Kind.DATE: "microseconds since 1970",
    Kind.DATETIME: "microseconds since 1970, in UTC if it has a zone",
    Kind.TIME: "microseconds since midnight",
    Kind.DURATION: "microseconds",
}


class Input(NamedTuple):
    """How one column is passed."""

    name: str  # the column's
    dtype: type  # float64, int64, or object for text
    doc: str  # tells whoever has only the file what to pass
    keys: Array | None = None  # the values that stand for categories
    positions: Array | None = None  # of each key's category, as doubles

    @property
    def n_bytes(self) -> int:
        """At most what it takes in the model."""
        size = 256 + 2 * len(self.name.encode()) + len(self.doc)  # with the nodes that read it
        if self.keys is None:
            return size
        text = "".join(self.keys).encode() if self.dtype is object else b""
        return size + 16 * len(self.keys) + len(text)


def plan_input(name: str, feature: Feature) -> Input:
    """Choose a type that holds every value of a column, and its gaps."""
    if feature.has_categories:
        keys, positions, what = _category_keys(name, feature)
        dtype = object if keys.dtype == object else keys.dtype.type
        doc = f"A category, as {what}. Any value that the fit did not see is missing."
        return Input(name, dtype, doc, keys, positions.astype(np.float64))
    if feature.kind in _ORIGINS:
        doc = f"A {feature.kind}, as {_ORIGINS[feature.kind]}. The lowest int64 is missing."
        return Input(name, np.int64, doc)
    what = "A boolean, as 0 or 1" if feature.kind == Kind.BOOLEAN else "A number"
    return Input(name, np.float64, f"{what}. NaN is missing.")


def _category_keys(name: str, feature: Feature) -> tuple[Array, Array, str]:
    """Return the values that stand for categories, the positions of those, and what they are."""
    categories = feature.categories
    types = set(map(type, categories))
    positions = np.arange(len(categories))

    def are_all(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in types)

    if are_all(str):
        refuse_broken_text(categories, f"The categories of column {name!r}")
        return np.fromiter(categories, object), positions, "text"
    has_long_integers = any(isinstance(c, int) and abs(c) >= WHOLE_DOUBLES for c in categories)
    if are_all(int, float) and not has_long_integers:
        return *_number_keys(feature), "a number"
    if are_all(int) and min(categories) >= _NAT and max(categories) < -_NAT:
        return np.array(categories, np.int64), positions, "an integer"
    if are_all(dt.date) or are_all(dt.time) or are_all(dt.timedelta):
        times = [in_microseconds(category, name) for category in categories]
        micros = np.array([number for number, _ in times], np.int64)
        _, (kind, _) = times[0]
        if len(np.unique(micros)) == len(micros):
            return micros, positions, _ORIGINS[kind]
    names = " and ".join(sorted(kind.__name__ for kind in types))
    raise ValueError(
        f"Column {name!r} has categories of {names}, such as {list(categories[:3])}, which ONNX "
        "cannot tell apart. Convert the column to text, and fit again."
    )


def _number_keys(feature: Feature) -> tuple[Array, Array]:
    """List each number also as a column of the other float type holds it, if that matches too."""
    exact = np.array(feature.categories, np.float64)
    with np.errstate(over="ignore"):
        rounded = exact.astype(np.float32).tolist()
    forms = dict.fromkeys([*exact.tolist(), *rounded, *map(loosened, exact.tolist())])
    positions = np.array(list(map(feature.position_of, forms)), np.float64)  # None becomes NaN
    is_known = ~np.isnan(positions)
    return np.array(list(forms))[is_known], positions[is_known]


def refuse_broken_text(texts: Sequence[str], what: str) -> None:
    """Refuse the lone surrogates that Python makes of bytes which it could not decode."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        broken = error.object[error.start]
        raise ValueError(
            f"{what} contain the character {broken!r}, which is not valid in UTF-8. ONNX accepts "
            "only UTF-8 text."
        ) from error


def check_names(names: Sequence[str], outputs: Collection[str]) -> None:
    """Refuse the names that an input cannot have."""
    refuse_broken_text(names, "The names of the columns")
    counts = Counter([*names, *outputs, ""])
    if taken := [name for name in dict.fromkeys(names) if counts[name] > 1]:
        raise ValueError(
            f"An ONNX input cannot be called {taken[0]!r}. Pass feature_names that are not empty, "
            "and that differ from each other and from the names of the outputs."
        )


def text_for_gaps(inputs: Sequence[Input]) -> str:
    """Return a text that is no category of any column: the empty one, if that will do."""
    taken = set().union(*(own.keys for own in inputs if own.keys is not None))
    choices = chain([""], (f"<missing {i}>" for i in count(1)))
    return next(text for text in choices if text not in taken)


def read_table(graph: Graph, inputs: Sequence[Input], used: Array) -> Value:
    """Declare all the inputs, and return the used ones as a matrix of doubles."""
    given = [graph.input(own.name, own.dtype, own.doc) for own in inputs]
    second_axis = graph.constant([1])
    columns = [_as_doubles(graph, inputs[i], given[i]) for i in used.tolist()]
    return graph.op("Concat", *(graph.op("Unsqueeze", c, second_axis) for c in columns), axis=1)


def _as_doubles(graph: Graph, planned: Input, given: Value) -> Value:
    if planned.keys is not None and planned.positions is not None:
        return graph.look_up(given, planned.keys, planned.positions, np.nan)
    if planned.dtype is np.float64:
        return given
    is_gap = graph.op("Equal", given, _NAT)
    return graph.op("Where", is_gap, np.nan, graph.cast(given, np.float64))
