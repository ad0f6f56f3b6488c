"""Give each partition its entries of the roots of some trees."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from histree.cluster.link import Future, Link
from histree.cluster.reading import outline_rows
from histree.cluster.rows import Rows, by
from histree.cluster.shard import Entries, Shard, entries_of
from histree.growing.bootstrap import (
    Bootstrap,
    bootstrap_counts,
    count_drawn,
    drawn_sample,
    entry_rates,
    row_hashes,
)
from histree.growing.stopping import lightest_weights, weight_floor
from histree.growing.task import Root, Task, WholeTree
from histree_kernels.records import Array, SplitParams


def root_rows(link: Link, shards: list[Future], bootstrap: Bootstrap, params: SplitParams) -> Rows:
    """Return the rows that each tree draws, which are those that one process would draw."""
    if bootstrap.rate is None:
        return Rows(link, shards, link.map(partial(_all_entries, len(bootstrap.seeds)), shards))
    totals = link.total(partial(_count_draws, bootstrap, params), by(np.add), shards)
    lowest = np.empty(0, np.uint64)
    if not totals.any(axis=(1, 2)).all():
        lowest = link.total(partial(_lowest_hashes, bootstrap), by(np.minimum), shards)
    return Rows(link, shards, link.map(partial(_drawn_entries, bootstrap, totals, lowest), shards))


def measure_roots(rows: Rows, task: Task, seeds: Sequence[int]) -> Task:
    """Return the task of the trees that start from some rows."""
    measures = rows.total(_measure, _merge_measures)
    n_entries = int(measures.sizes.sum())
    return task._replace(
        sample=task.sample._replace(rows=outline_rows(n_entries)),
        roots=tuple(map(Root, seeds, measures.sizes.tolist())),
        whole=WholeTree(
            n_entries=n_entries,
            weight=measures.weight or n_entries,
            weight_floor=weight_floor(measures.lightest, n_entries),
        ),
    )


def _all_entries(n_trees: int, shard: Shard) -> Entries:
    return entries_of([shard.sample] * n_trees)


def _count_draws(bootstrap: Bootstrap, params: SplitParams, shard: Shard) -> Array:
    """Return how many rows of each class each tree draws."""
    rows = shard.sample.rows
    rates = entry_rates(shard.sample, bootstrap)
    counts = (bootstrap_counts(seed, rows, rates, shard.first_row) for seed in bootstrap.seeds)
    return np.array([count_drawn(shard.sample, drawn, params) for drawn in counts])


def _lowest_hashes(bootstrap: Bootstrap, shard: Shard) -> Array:
    rates = entry_rates(shard.sample, bootstrap)
    hashes = (
        row_hashes(seed, shard.sample.rows, rates, shard.first_row) for seed in bootstrap.seeds
    )
    return np.array([own.min() for own in hashes])


def _drawn_entries(bootstrap: Bootstrap, totals: Array, lowest: Array, shard: Shard) -> Entries:
    rows = shard.sample.rows
    rates = entry_rates(shard.sample, bootstrap)
    samples = []
    for i, seed in enumerate(bootstrap.seeds):
        if totals[i].any():
            counts = bootstrap_counts(seed, rows, rates, shard.first_row)
            class_totals = totals[i] if bootstrap.balances else None
            samples.append(drawn_sample(shard.sample, counts, class_totals))
        else:  # no tree can grow from nothing
            is_lowest = row_hashes(seed, rows, rates, shard.first_row) == lowest[i]
            samples.append(drawn_sample(shard.sample, is_lowest, None))
    return entries_of(samples)


class _Measures(NamedTuple):
    """What the client needs to know of the roots' entries."""

    sizes: Array  # each tree's number of entries
    weight: float  # their total; 0 if they carry no weights, and so weigh 1 each
    lightest: Array  # what `weight_floor` takes


def _measure(shard: Shard, entries: Entries) -> _Measures:
    return _Measures(entries.sizes, float(entries.weights.sum()), lightest_weights(entries.weights))


def _merge_measures(*parts: _Measures) -> _Measures:
    return _Measures(
        sizes=np.sum([part.sizes for part in parts], axis=0),
        weight=sum(part.weight for part in parts),
        lightest=lightest_weights(np.concatenate([part.lightest for part in parts])),
    )
