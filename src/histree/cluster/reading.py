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
from histree.data.examples import Examples, Inputs
from histree.data.lazy import is_collection
from histree.data.limits import check_shape
from histree.data.outputs import (
    Classes,
    check_label_count,
    class_width,
    count_labels,
    read_target_outputs,
)
from histree.data.recoding import with_only
from histree.data.schema import Schema
from histree.data.table import Table
from histree.data.targets import read_labels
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

    categorical_features: Any  # as the user gave it
    has_classes: bool  # whether y holds labels
    has_outputs: bool  # whether it may have several columns
    class_weight: Any  # a dict, "balanced" or None
    drops_blank_rows: bool  # whether rows that lack every feature are left out
    needs_weights: bool  # even if all are equal


class SpreadExamples(NamedTuple):
    """Rows that lie on workers."""

    shards: list[Future]  # of the partitions that have entries, with each worker's together
    partitions: list[int]  # each Shard's position among the partitions of X that have rows
    bounds: Array  # the first row of each of those partitions, and then the number of rows
    examples: Examples  # with no rows; its y only has the outputs and the extremes of the real one
    outline: Sample  # has the number of entries and the least weight, and takes no memory
    weight_unit: float  # the user's weight that 1 stands for in the Shards
    class_weights: Array | None  # what `weigh_classes` gave
    row_bytes: int  # of one row that travels


def outline_rows(n_entries: int) -> Array:
    """Return a stand-in for a Sample's rows, which has only their number."""
    return np.broadcast_to(np.uint32(0), n_entries)


class Vector(NamedTuple):
    """An input in pieces, which need not match those of the others."""

    pieces: list[Future]  # or, for input in memory, the one Piece
    summaries: list[Piece]  # the same, without their rows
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
    lazy = {}
    vectors = {}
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


def read_spread(link: Link, inputs: Inputs, reading: Reading) -> SpreadExamples:
    """Make a Shard of each partition of X that has rows."""
    X, y, weights = inputs
    has_row_weights = weights is not None and (is_collection(weights) or np.ndim(weights) > 0)
    named: dict[str, tuple[Reader, Any]] = {
        "X": (partial(pieces.read_features, reading.categorical_features), X),
        "y": (partial(pieces.read_y, reading.has_classes, reading.has_outputs), y),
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
        outline_y = np.zeros((2, len(classes)) if isinstance(classes, list) else 2, np.uint16)
    else:
        outline_y = check_targets(y)
    vectors = [
        y.cut(link, bounds, "y"),
        *(w.cut(link, bounds, "sample_weight") for w in row_weights),
    ]
    if has_row_weights and any(feature.has_categories for feature in schema.features):
        schema = _without_weightless_categories(link, schema, features, vectors[1])
    by_class = None
    if classes is not None and reading.class_weight is not None:
        sizes = link.total(partial(_count_classes, count_labels(classes)), by(np.add), *vectors)
        by_class = weigh_classes(reading.class_weight, classes, sizes)

    no_rows = Table([np.empty((0, len(schema.features)))], schema.keys)
    examples = Examples(no_rows, schema, outline_y, None, classes, declared)
    blocks = [
        link.submit(partial(pieces.recoded_features, schema, summary.checksum), piece)
        for piece, summary in zip(features.pieces, features.summaries, strict=True)
    ]
    uniform = None if weights is None or has_row_weights else read_weights(weights, 1)[0]
    weighed = link.map(partial(_weigh, by_class, uniform), blocks, *vectors)
    return _make_shards(link, weighed, bounds, reading, examples, by_class)


def check_targets(y: Vector) -> Array:
    """Check the range of all the pieces together, and return each output's lowest and highest."""
    extremes = np.concatenate([summary.facts for summary in y.summaries])
    extremes = read_target_outputs(extremes, len(extremes))
    return np.array([extremes.min(axis=0), extremes.max(axis=0)])


def common_classes(y: Vector) -> tuple[Vector, Classes, list[Any] | None]:
    """Return y with its classes renumbered, the classes, and their declared order."""
    own_classes, declared = zip(*(summary.facts for summary in y.summaries), strict=True)
    if not isinstance(own_classes[0], list):
        classes, by_piece = _merged_classes(own_classes)
        order = None if None in declared else list(dict.fromkeys(chain.from_iterable(declared)))
        return y._replace(positions=by_piece), classes, order
    merged = [_merged_classes(of_output) for of_output in zip(*own_classes, strict=True)]
    classes = [found for found, _ in merged]
    check_label_count(classes)
    by_piece = [np.zeros(count_labels(own), np.uint16) for own in own_classes]
    for k, (_, positions) in enumerate(merged):
        for labels, own, places in zip(by_piece, own_classes, positions, strict=True):
            labels[k * class_width(own) :][: len(places)] = k * class_width(classes) + places
    return y._replace(positions=by_piece), classes, None


def _merged_classes(parts: Sequence[Array]) -> tuple[Classes, list[Array]]:
    """Return the classes of one output, and the positions of each piece's among them."""
    classes, positions = read_labels(np.concatenate(parts), sum(map(len, parts)))
    return classes, np.split(positions, np.cumsum(list(map(len, parts)))[:-1])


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


class _Weighed(NamedTuple):
    """A partition, before its weights are scaled."""

    blocks: list[Array]  # the features
    y: Array  # targets, or positions among the classes
    weights: Array | None  # the rows' own, times those of their classes


class _Survey(NamedTuple):
    """What the client needs to know of a partition's entries."""

    has_any: bool  # whether any row would count but for its weight
    n_entries: int  # the rows that do count
    lightest: float  # of their weights; infinite if there are none
    heaviest: float  # 0 if there are none
    row_bytes: int  # of one row that travels


def _weigh(
    by_class: Array | None,
    uniform: float | None,
    blocks: list[Array],
    y: Array,
    weights: Array | None = None,
) -> _Weighed:
    weights = weights if uniform is None else np.full(len(y), uniform)
    return _Weighed(blocks, y, times_class_weights(weights, by_class, y))


def _is_kept(drops_blank_rows: bool, part: _Weighed) -> Array:
    """Return a mask of the rows that count if their weight is not 0."""
    if not drops_blank_rows:
        return np.ones(len(part.y), np.bool_)
    return np.any([~np.isnan(block).all(axis=1) for block in part.blocks], axis=0)


def _weighty_rows(is_kept: Array, weights: Array | None) -> Array:
    return np.flatnonzero(is_kept if weights is None else is_kept & (weights > 0)).astype(np.uint32)


def _survey(drops_blank_rows: bool, part: _Weighed) -> _Survey:
    is_kept = _is_kept(drops_blank_rows, part)
    rows = _weighty_rows(is_kept, part.weights)
    weights = np.ones(min(len(rows), 1)) if part.weights is None else part.weights[rows]
    itemsize = np.result_type(*{block.dtype for block in part.blocks}).itemsize
    return _Survey(
        has_any=bool(is_kept.any()),
        n_entries=len(rows),
        lightest=weights.min(initial=np.inf),
        heaviest=weights.max(initial=0.0),
        row_bytes=itemsize * sum(block.shape[1] for block in part.blocks) + 16,
    )


def _make_shards(
    link: Link,
    weighed: list[Future],
    bounds: Array,
    reading: Reading,
    examples: Examples,
    class_weights: Array | None,
) -> SpreadExamples:
    drops = reading.drops_blank_rows
    surveys = link.gather(link.map(partial(_survey, drops), weighed))
    if not any(survey.has_any for survey in surveys):  # if every row is blank, all stay
        drops = False
        surveys = link.gather(link.map(partial(_survey, drops), weighed))
    heaviest = max(survey.heaviest for survey in surveys)
    lightest = min(heaviest, *(survey.lightest for survey in surveys))
    scaled, unit = make_sample(examples.y, np.array([lightest, heaviest]))
    weights = np.ones(1) if reading.needs_weights and not len(scaled.weights) else scaled.weights
    partition_of = {
        link.submit(partial(_shard, int(bounds[i]), drops, unit, len(weights) > 0), weighed[i]): i
        for i, survey in enumerate(surveys)
        if survey.n_entries
    }
    link.gather(link.map(len, list(partition_of)))
    shards = link.by_worker(list(partition_of))
    rows = outline_rows(sum(survey.n_entries for survey in surveys))
    return SpreadExamples(
        shards=shards,
        partitions=[partition_of[shard] for shard in shards],
        bounds=bounds,
        examples=examples,
        outline=scaled._replace(rows=rows, weights=weights),
        weight_unit=unit,
        class_weights=class_weights,
        row_bytes=max(survey.row_bytes for survey in surveys),
    )


def _shard(first_row: int, drops: bool, unit: float, is_weighted: bool, part: _Weighed) -> Shard:
    rows = _weighty_rows(_is_kept(drops, part), part.weights)
    sample, _ = make_sample(part.y, None, rows)
    if is_weighted and part.weights is None:
        sample = sample._replace(weights=np.ones(len(rows)))
    elif is_weighted and part.weights is not None:
        sample = sample._replace(weights=np.maximum(part.weights[rows] / unit, LIGHTEST))
    return Shard(part.blocks, sample, first_row)
