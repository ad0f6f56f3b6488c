"""Read X, y and the weights on the workers, so that they come out as in one process."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from histree.cluster import pieces
from histree.cluster.collection import partitions_of
from histree.cluster.link import Future, Link
from histree.cluster.pieces import Piece, Reader
from histree.cluster.rows import by
from histree.cluster.shard import Shard
from histree.data.examples import Examples
from histree.data.lazy import is_collection
from histree.data.limits import check_shape
from histree.data.recoding import with_only
from histree.data.schema import Schema
from histree.data.table import Table
from histree.data.targets import read_labels, read_targets
from histree.data.text_warnings import warn_of_text
from histree.data.weights import (
    count_classes,
    make_sample,
    read_weights,
    times_class_weights,
    weigh_classes,
)
from histree_kernels.records import LIGHTEST, Array, Sample


class Reading(NamedTuple):
    """The parameters that decide how rows are read."""

    categorical_features: Any
    has_classes: bool
    class_weight: Any
    drops_blank_rows: bool
    needs_weights: bool  # even if all are equal


class SpreadExamples(NamedTuple):
    """Rows that lie on workers."""

    shards: list[Future]
    examples: Examples  # with no rows
    outline: Sample  # has the number of entries and the least weight, and takes no memory
    weight_unit: float
    by_class: Array | None
    row_bytes: int


class Vector(NamedTuple):
    """An input in pieces, which need not match those of the others."""

    pieces: list[Future]  # or, for input in memory, the one Piece
    summaries: list[Piece]
    positions: Sequence[Array | None]  # of each piece's classes among all

    @property
    def bounds(self) -> Array:
        """Each piece's first row, and then the number of rows."""
        return np.cumsum([0, *(summary.n_rows for summary in self.summaries)])

    def cut(self, link: Link, bounds: Array, name: str) -> list[Future]:
        """Return a future for each run of rows between the bounds."""
        starts = self.bounds
        if starts[-1] != bounds[-1]:
            raise ValueError(
                f"X and {name} differ in length: {bounds[-1]:,} rows and {starts[-1]:,}."
            )
        return [self._run(link, starts, start, stop) for start, stop in pairwise(bounds)]

    def _run(self, link: Link, starts: Array, start: int, stop: int) -> Future:
        parts = []
        for i in range(np.searchsorted(starts, start, "right") - 1, np.searchsorted(starts, stop)):
            part = slice(max(start - starts[i], 0), stop - starts[i])
            take = partial(
                pieces.recoded_slice, self.positions[i], self.summaries[i].checksum, part
            )
            if isinstance(self.pieces[i], Piece):
                return link.submit(partial(_joined, take(self.pieces[i])))
            parts.append(link.submit(take, self.pieces[i]))
        return parts[0] if len(parts) == 1 else link.submit(_joined, *parts)


def _joined(*arrays: Array) -> Array:
    return np.concatenate(arrays)


def read_pieces(link: Link, inputs: Mapping[str, tuple[Reader, Any]]) -> list[Vector]:
    """Read named inputs, each by its function, and return the pieces that have rows."""
    lazy, vectors = {}, {}
    for name, (read, values) in inputs.items():
        if is_collection(values):
            lazy[name] = values
        elif not hasattr(values, "__len__"):
            raise ValueError(f"{name} must have a value for each row, but it is {values!r}.")
        else:
            piece = read(values)
            vectors[name] = _with_rows([piece], [piece])
    parts = partitions_of(lazy)
    started = link.start(
        [(partial(pieces.read_or_note, inputs[name][0]), parts[name]) for name in lazy]
    )
    for name, futures in zip(lazy, started, strict=True):
        vectors[name] = _with_rows(futures, link.gather(link.map(pieces.without_rows, futures)))
    return [vectors[name] for name in inputs]


def _with_rows(parts: list[Future], summaries: list[Piece]) -> Vector:
    pieces.refuse_bad_rows(summaries)
    kept = [i for i, summary in enumerate(summaries) if summary.n_rows]
    return Vector([parts[i] for i in kept], [summaries[i] for i in kept], [None] * len(kept))


def read_spread(link: Link, inputs: tuple[Any, Any, Any], reading: Reading) -> SpreadExamples:
    """Make a Shard of each partition of X that has rows."""
    X, y, weights = inputs
    has_row_weights = weights is not None and (is_collection(weights) or np.ndim(weights) > 0)
    named: dict[str, tuple[Reader, Any]] = {
        "X": (partial(pieces.read_features, reading.categorical_features), X),
        "y": (partial(pieces.read_y, reading.has_classes), y),
    }
    if has_row_weights:
        named["sample_weight"] = pieces.read_row_weights, weights
    features, y, *row_weights = read_pieces(link, named)
    bounds = features.bounds
    check_shape(int(bounds[-1]), len(X.columns) if hasattr(X, "columns") else X.shape[1])
    if not y.summaries:
        raise ValueError("y has no rows.")
    columns = [summary.facts for summary in features.summaries]
    schema = pieces.common_schema(columns)
    warn_of_text(schema, np.sum([facts.n_texts for facts in columns], axis=0))
    classes = declared = None
    if reading.has_classes:
        y, classes, declared = common_classes(y)
    else:
        read_targets(np.ravel([s.facts for s in y.summaries]), 2 * len(y.summaries))
    vectors = [
        y.cut(link, bounds, "y"),
        *(w.cut(link, bounds, "sample_weight") for w in row_weights),
    ]
    if has_row_weights and any(feature.has_categories for feature in schema.features):
        schema = _without_weightless_categories(link, schema, features, vectors[1])
    by_class = None
    if classes is not None and reading.class_weight is not None:
        sizes = link.total(partial(_count_classes, len(classes)), by(np.add), *vectors)
        by_class = weigh_classes(reading.class_weight, classes, sizes)

    no_rows = Table([np.empty((0, len(schema.features)))], schema.keys)
    examples = Examples(no_rows, schema, np.empty(0), None, classes, declared)
    blocks = [
        link.submit(partial(pieces.recoded_features, schema, summary.checksum), piece)
        for piece, summary in zip(features.pieces, features.summaries, strict=True)
    ]
    uniform = None if weights is None or has_row_weights else read_weights(weights, 1)[0]
    weighed = link.map(partial(_weigh, by_class, uniform), blocks, *vectors)
    shards, outline, unit, row_bytes = _make_shards(link, weighed, bounds, reading)
    return SpreadExamples(shards, examples, outline, unit, by_class, row_bytes)


def common_classes(y: Vector) -> tuple[Vector, Array, list[Any] | None]:
    """Return y with its classes renumbered, the classes, and their declared order."""
    own_classes, declared = zip(*(summary.facts for summary in y.summaries), strict=True)
    classes, positions = read_labels(np.concatenate(own_classes), sum(map(len, own_classes)))
    order = None if None in declared else list(dict.fromkeys(chain.from_iterable(declared)))
    by_piece = np.split(positions, np.cumsum(list(map(len, own_classes)))[:-1])
    return y._replace(positions=by_piece), classes, order


def _count_classes(n_classes: int, labels: Array, weights: Array | None = None) -> Array:
    return count_classes(labels, weights, n_classes)


def _without_weightless_categories(
    link: Link, schema: Schema, features: Vector, weights: list[Future]
) -> Schema:
    found = [
        link.submit(partial(pieces.weighty_categories, summary.checksum), piece, own)
        for piece, summary, own in zip(features.pieces, features.summaries, weights, strict=True)
    ]
    return with_only(schema, link.gather([link.merged(_unions, found)])[0])


def _unions(*parts: list[set[Any]]) -> list[set[Any]]:
    return [set().union(*categories) for categories in zip(*parts, strict=True)]


_Weighed = tuple[list[Array], Array, Array | None]  # blocks, y, and weights times those of classes


def _weigh(
    by_class: Array | None,
    uniform: float | None,
    blocks: list[Array],
    y: Array,
    weights: Array | None = None,
) -> _Weighed:
    weights = weights if uniform is None else np.full(len(y), uniform)
    return blocks, y, times_class_weights(weights, by_class, y)


def _kept_rows(drops_blank_rows: bool, weighed: _Weighed) -> tuple[Array, bool]:
    """Return the rows that count, and whether any would but for its weight."""
    blocks, y, weights = weighed
    is_kept = np.full(len(y), not drops_blank_rows)
    for block in blocks if drops_blank_rows else ():
        is_kept |= ~np.isnan(block).all(axis=1)
    rows = np.flatnonzero(is_kept if weights is None else is_kept & (weights > 0))
    return rows.astype(np.uint32), bool(is_kept.any())


def _survey(drops_blank_rows: bool, weighed: _Weighed) -> tuple[bool, int, float, float, int]:
    (rows, has_any), (blocks, _, weights) = _kept_rows(drops_blank_rows, weighed), weighed
    kept = np.ones(min(len(rows), 1)) if weights is None else weights[rows]
    itemsize = np.result_type(*{block.dtype for block in blocks}).itemsize
    row_bytes = itemsize * sum(block.shape[1] for block in blocks) + 16
    return has_any, len(rows), kept.min(initial=np.inf), kept.max(initial=0.0), row_bytes


def _make_shards(
    link: Link, weighed: list[Future], bounds: Array, reading: Reading
) -> tuple[list[Future], Sample, float, int]:
    for drops in reading.drops_blank_rows, False:  # if every row is blank, all stay
        surveys = link.gather(link.map(partial(_survey, drops), weighed))
        has_any, sizes, lightest, heaviest, row_bytes = zip(*surveys, strict=True)
        if any(has_any):
            break
    extremes = np.array([min(*lightest, max(heaviest)), max(heaviest)])
    scaled, unit = make_sample(np.empty(2), extremes)
    weights = np.ones(1) if reading.needs_weights and not len(scaled.weights) else scaled.weights
    shards = [
        link.submit(partial(_shard, int(first_row), drops, unit, len(weights) > 0), part)
        for part, first_row, size in zip(weighed, bounds, sizes, strict=False)
        if size
    ]
    link.gather(link.map(len, shards))
    outline = scaled._replace(rows=np.broadcast_to(np.uint32(0), sum(sizes)), weights=weights)
    return link.by_worker(shards), outline, unit, max(row_bytes)


def _shard(first_row: int, drops: bool, unit: float, is_weighted: bool, weighed: _Weighed) -> Shard:
    (blocks, y, weights), rows, scaled = weighed, _kept_rows(drops, weighed)[0], np.empty(0)
    if is_weighted:
        scaled = (
            np.ones(len(rows)) if weights is None else np.maximum(weights[rows] / unit, LIGHTEST)
        )
    return Shard(blocks, make_sample(y, None, rows)[0]._replace(weights=scaled), first_row)
