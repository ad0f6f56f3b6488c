"""Read one partition of X, y or the weights, and agree on what all of them hold."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from histree.data.arrays import to_host
from histree.data.bad_rows import BadRowsError
from histree.data.categories import in_order
from histree.data.columns import Coded, Quantities
from histree.data.features import learn_features
from histree.data.limits import MAX_CATEGORIES
from histree.data.numbers import WHOLE_DOUBLES, refuse_merged_values
from histree.data.outputs import read_label_outputs, read_target_outputs
from histree.data.recoding import categories_of_rows, recoded
from histree.data.schema import Feature, Kind, Schema
from histree.data.source import Source
from histree.data.table import Table
from histree.data.targets import declared_classes, read_labels, read_targets
from histree.data.weights import read_weights
from histree_kernels.records import Array

_WIDER = {Kind.BOOLEAN: Kind.NUMBER, Kind.DATE: Kind.DATETIME}
_EXTREMES = 32


class Piece(NamedTuple):
    """A partition as a fit on it alone would read it."""

    n_rows: int  # in the partition
    checksum: int  # by which a partition that Dask makes again is known to be the same
    facts: Any  # what the client needs to know; None if there are no rows
    arrays: list[Array]  # its rows; empty in the summary that goes to the client


class Columns(NamedTuple):
    """What a partition's columns are like."""

    schema: Schema  # as this partition alone would have it
    is_blank: list[bool]  # whether each column has no value here
    # The lowest and highest that are past 2**53, where doubles may merge them with another's.
    large_integers: list[list[int]]
    n_texts: Array  # what `warn_of_text` needs


Reader = Callable[[Any], Piece]


def _piece(arrays: Sequence[Array], facts: Any) -> Piece:
    checksum = zlib.crc32(repr(facts).encode(errors="replace"))
    for array in arrays:
        checksum = zlib.crc32(array.ravel("K").data, checksum)
    return Piece(len(arrays[0]), checksum, facts, list(arrays))


_NO_ROWS = Piece(0, 0, None, [])


def read_features(categorical: Any, X: Any) -> Piece:
    """Read a partition of X. The facts are its Columns."""
    if X.shape[0] == 0:
        return _NO_ROWS
    source = Source(to_host(X))
    table, schema, n_texts = learn_features(source, categorical)
    is_blank = [bool(np.isnan(c[0]) and np.isnan(c).all()) for c in table.each_column()]
    large = [
        _large_integers(source.column(key)) if feature.kind == Kind.NUMBER else []
        for key, feature in zip(source.keys, schema.features, strict=True)
    ]
    return _piece(table.blocks, Columns(schema, is_blank, large, n_texts))


def _large_integers(column: Quantities | Coded) -> list[int]:
    if not isinstance(column, Quantities) or column.values.dtype.kind not in "iu":
        return []
    values = column.values
    large = np.unique(values[(values >= WHOLE_DOUBLES) | (values <= -WHOLE_DOUBLES)])
    return np.union1d(large[:_EXTREMES], large[-_EXTREMES:]).tolist()


def read_y(has_classes: bool, has_outputs: bool, y: Any) -> Piece:
    """Read a partition of y. The facts are its classes and their order, or its range."""
    if len(y) == 0:
        return _NO_ROWS
    if not has_classes:
        targets = (read_target_outputs if has_outputs else read_targets)(to_host(y), len(y))
        return _piece([targets], np.array([targets.min(axis=0), targets.max(axis=0)]))
    classes, labels = (read_label_outputs if has_outputs else read_labels)(to_host(y), len(y))
    return _piece([labels], (classes, declared_classes(y)))


def read_row_weights(weights: Any) -> Piece:
    """Read a partition of the weights."""
    if len(weights) == 0:
        return _NO_ROWS
    return _piece([read_weights(to_host(weights), len(weights))], ())


def read_predictions(predict: Callable[[Any], Array], X: Any) -> Piece:
    """Predict for a partition of X."""
    return _piece([to_host(predict(X))], ()) if len(X) else _NO_ROWS


def read_or_note(read: Reader, values: Any) -> Piece:
    """Read a partition. If rows are bad, the error is its facts: only the client can place them."""
    try:
        return read(values)
    except BadRowsError as error:
        return Piece(error.n_rows, 0, error, [])


def refuse_bad_rows(summaries: Sequence[Piece]) -> None:
    """Raise the first error that `read_or_note` noted, for the rows of all partitions."""
    starts = np.cumsum([0, *(piece.n_rows for piece in summaries)]).tolist()
    errors = [(i, p.facts) for i, p in enumerate(summaries) if isinstance(p.facts, BadRowsError)]
    if errors:
        i, first = errors[0]
        count = sum(error.count for _, error in errors if error.problem == first.problem)
        raise BadRowsError(first.problem, count, starts[i] + first.first, starts[-1])


def without_rows(piece: Piece) -> Piece:
    """Return what may go to the client."""
    return piece._replace(arrays=[])


def verified(piece: Piece, checksum: int) -> list[Array]:
    """Return a piece's arrays, unless Dask has made it again and it came out otherwise."""
    if piece.checksum != checksum:
        raise RuntimeError(
            "A Dask worker was lost, and recomputing its partition gave different rows. Use a "
            "collection that always gives the same rows in the same order, such as one read from "
            "files."
        )
    return piece.arrays


def common_schema(facts: Sequence[Columns]) -> Schema:
    """Return the Schema that the partitions would have if they were joined."""
    first = facts[0].schema
    if any(schema.keys != first.keys for schema, *_ in facts):
        raise ValueError("The partitions of X do not all have the same columns.")
    features = []
    for i, name in enumerate(first.keys):
        large = np.array([v for f in facts for v in f.large_integers[i]], object)[:, None]
        refuse_merged_values(large, large.astype(np.float64), [name])
        seen = [(f.schema.features[i], f.is_blank[i]) for f in facts]
        # A column with no value has whichever type was guessed for it.
        telling = [f for f, is_blank in seen if not is_blank or f.is_declared]
        telling = telling or [f for f, _ in seen if f.kind != Kind.EMPTY] or [seen[0][0]]
        features.append(_common_feature(list(dict.fromkeys(telling)), f"Column {name!r}"))
    return replace(first, features=tuple(features))


def _common_feature(features: list[Feature], what: str) -> Feature:
    first, *others = features
    if not others:
        return first
    kinds = {(_WIDER.get(f.kind, f.kind), f.zone is None, f.is_declared) for f in features}
    if len(kinds) > 1 or first.kind == Kind.ORDERED:
        raise ValueError(f"{what} does not have the same type in all partitions of X.")
    if not first.has_categories:
        return replace(first, kind=_WIDER.get(first.kind, first.kind))
    categories = list(dict.fromkeys(chain.from_iterable(f.categories for f in features)))
    if len(categories) > MAX_CATEGORIES:
        raise ValueError(
            f"{what} has {len(categories):,} categories; the limit is {MAX_CATEGORIES:,}."
        )
    return replace(
        first, categories=tuple(categories if first.is_declared else in_order(categories))
    )


def weighty_categories(checksum: int, piece: Piece, weights: Array) -> list[set[Any]]:
    """Return each column's categories among the rows of a piece of X whose weight is not 0."""
    table = Table(verified(piece, checksum))
    return categories_of_rows(table, piece.facts.schema, np.flatnonzero(weights))


def recoded_features(schema: Schema, checksum: int, piece: Piece) -> list[Array]:
    """Return the blocks of a piece of X, with categories numbered as in the common Schema."""
    return list(recoded(Table(verified(piece, checksum)), piece.facts.schema, schema).blocks)


def recoded_slice(positions: Array | None, checksum: int, part: slice, piece: Piece) -> Array:
    """Return some rows of a piece of y or the weights. `positions` renumbers its classes."""
    values = verified(piece, checksum)[0][part]
    return values if positions is None else positions[values]
