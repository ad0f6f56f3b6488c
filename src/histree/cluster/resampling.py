"""Give the Shards other rows, weights or targets, and leave their features where they lie."""

from functools import partial
from typing import Any

from histree.cluster import pieces
from histree.cluster.link import Future, Link
from histree.cluster.reading import SpreadExamples, check_targets, outline_rows, read_pieces
from histree.cluster.shard import Shard
from histree.growing.costs import Weighing, altered
from histree.growing.task import Task, shifted_targets
from histree.training.resampling import (
    Changes,
    WeightRange,
    changed_params,
    changed_sample,
    scaled,
    weight_range,
)
from histree_kernels.records import Array, SplitParams

_READERS: dict[str, pieces.Reader] = {
    "is_used": pieces.read_row_weights,
    "weights": pieces.read_row_weights,
    "targets": partial(pieces.read_y, False, False),
}


def changed_shards(
    link: Link, data: SpreadExamples, task: Task, changes: Changes
) -> tuple[list[Future], Task]:
    """Return new Shards, in the order of the old ones, and their task."""
    given = {name: values for name, values in changes._asdict().items() if values is not None}
    runs = [_by_shard(link, data, name, values) for name, values in given.items()]
    shards = link.map(partial(_changed, list(given)), data.shards, *runs)
    found = link.total(_weight_range, _merge_ranges, shards)
    params = changed_params(task.params, changes, found)
    if changes.weights is not None:
        shards = link.map(partial(_scaled, params), shards)
    outline = task.sample._replace(rows=outline_rows(found.n_entries))
    return shards, task._replace(sample=outline, params=params)


def with_shifted_targets(link: Link, data: SpreadExamples, offsets: Array) -> SpreadExamples:
    """Add an offset to the targets of each output."""
    return data._replace(shards=link.map(partial(_shifted, offsets), data.shards))


def _shifted(offsets: Array, shard: Shard) -> Shard:
    return shard._replace(sample=shifted_targets(shard.sample, offsets))


def with_altered_weights(link: Link, data: SpreadExamples, weighing: Weighing) -> SpreadExamples:
    """Put costs and priors into the weights."""
    return data._replace(shards=link.map(partial(_altered, weighing), data.shards))


def _altered(weighing: Weighing, shard: Shard) -> Shard:
    return shard._replace(sample=altered(shard.sample, weighing))


def _by_shard(link: Link, data: SpreadExamples, name: str, values: Any) -> list[Future]:
    """Check an array or a collection that has a value for each row, and cut it as X is cut."""
    (vector,) = read_pieces(link, {name: (_READERS[name], values)})
    runs = vector.cut(link, data.bounds, name)
    if name == "targets":
        check_targets(vector)
    return [runs[partition] for partition in data.partitions]


def _changed(names: list[str], shard: Shard, *arrays: Array) -> Shard:
    changes = Changes(**dict(zip(names, arrays, strict=True)))
    return shard._replace(sample=changed_sample(shard.sample, changes))


def _weight_range(shard: Shard) -> WeightRange:
    return weight_range(shard.sample)


def _merge_ranges(*parts: WeightRange) -> WeightRange:
    return WeightRange(
        n_entries=sum(part.n_entries for part in parts),
        lightest=min(part.lightest for part in parts),
        heaviest=max(part.heaviest for part in parts),
    )


def _scaled(params: SplitParams, shard: Shard) -> Shard:
    return shard._replace(sample=scaled(shard.sample, params))
