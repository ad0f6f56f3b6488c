"""Give each row its role, and find what a fit must know of all rows before its first round.

Rows in memory are one partition. No result here depends on how a cluster's rows are partitioned.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from histree.boosting.exact_sums import limbs_by_group, total_of
from histree.boosting.plan import Loss, Plan
from histree.cluster.rows import by
from histree.cluster.shard import Shard
from histree.data.bad_rows import UnfitDataError
from histree.data.table import Table
from histree_kernels.boosting import (
    BINOMIAL_LOSS,
    GAMMA_LOSS,
    MULTINOMIAL_LOSS,
    POISSON_LOSS,
    SQUARED_LOSS,
    TRAINING,
    VALIDATION,
)
from histree_kernels.records import Array

_LEAST_SHARE = float(np.finfo(np.float64).eps)  # of a class, so that its score is finite


class Mapper(Protocol):
    """The methods of a cluster's Link that the first steps of a fit use."""

    def submit(self, function: Callable[..., Any], *futures: Any) -> Any:
        """Call a function on some results."""

    def map(self, function: Callable[..., Any], *futures: Sequence[Any]) -> list[Any]:
        """Call it once for each partition."""

    def merged(self, merge: Callable[..., Any], futures: Sequence[Any]) -> Any:
        """Merge results."""

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        """Return results."""


class InProcess:
    """The Mapper of rows in memory. Its futures are the results themselves."""

    def submit(self, function: Callable[..., Any], *futures: Any) -> Any:
        """Call a function at once."""
        return function(*futures)

    def map(self, function: Callable[..., Any], *futures: Sequence[Any]) -> list[Any]:
        """Call it for the one partition."""
        return list(map(function, *futures))

    def merged(self, merge: Callable[..., Any], futures: Sequence[Any]) -> Any:
        """Return the one result."""
        return futures[0]

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        """Return the results."""
        return list(futures)


class Partition(NamedTuple):
    """Some consecutive rows. All but the features are on the host, by row."""

    blocks: Sequence[Any]  # of their Table
    first_row: int  # among those of all partitions
    roles: Array
    labels: Array  # empty for regression
    targets: Array  # empty for classification
    weights: Array  # as in the Sample; empty if all are 1

    @property
    def table(self) -> Table:
        """The features."""
        return Table(self.blocks)


class Partitions(NamedTuple):
    """The rows of a fit."""

    mapper: Mapper
    parts: list[Any]  # futures of each Partition
    first_ranks: dict[int, int]  # by a partition's first row: the training rows before it
    n_training: int

    def total(self, function: Callable[..., Any], merge: Callable[..., Any]) -> Any:
        """Call a function on each Partition, and return the merged result."""
        merged = self.mapper.merged(merge, self.mapper.map(function, self.parts))
        return self.mapper.gather([merged])[0]


def mixed_bits(seed: int, numbers: Array) -> Array:
    """Return 64 random bits for each number: the outputs of SplitMix64, as the kernels draw."""
    bits = np.uint64(seed) + (numbers.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def pick_evenly(n_all: int, n_picks: int, seed: int, first: int, size: int) -> Array:
    """Pick one at random from each of `n_picks` even stretches of `n_all` numbers.

    Return those among `size` numbers from `first` on, as positions there.
    """
    if n_picks >= n_all:
        return np.arange(size)
    stretches = np.arange(
        first * n_picks // n_all, min((first + size) * n_picks // n_all + 1, n_picks)
    )
    starts = stretches * n_all // n_picks
    lengths = (stretches + 1) * n_all // n_picks - starts
    picks = (
        starts + (mixed_bits(seed, stretches) >> np.uint64(1)).astype(np.int64) % lengths - first
    )
    return picks[(picks >= 0) & (picks < size)]


def partition_of(shard: Shard, role: int = TRAINING) -> Partition:
    """Return a Shard's rows, with one role for all that have weight."""
    rows, weights, labels, targets = shard.sample
    roles = np.zeros(len(shard.blocks[0]), np.uint8)
    roles[rows if len(rows) < len(roles) else slice(None)] = role
    by_row = np.zeros(len(roles) if len(weights) else 0)
    by_row[rows[: len(weights)]] = weights
    labels, targets = (np.require(y, requirements=["C", "W"]) for y in (labels, targets))
    return Partition(shard.blocks, shard.first_row, roles, labels, targets, by_row)


def check_targets(loss: Loss, lowest: float) -> None:
    """Refuse targets outside a loss's domain."""
    if (loss.kind == POISSON_LOSS and lowest < 0) or (loss.kind == GAMMA_LOSS and lowest <= 0):
        domain = "non-negative" if loss.kind == POISSON_LOSS else "strictly positive"
        raise UnfitDataError(
            f"loss={loss.name!r} requires {domain} y, but y has {lowest:g}. Leave out such rows, "
            "or choose another loss."
        )


def lowest_target(part: Partition) -> float:
    """Return the lowest target that has weight, or infinity for classes."""
    is_used = part.roles > 0 if len(part.targets) else True
    return float(part.targets.min(initial=np.inf, where=is_used))


def assign_roles(mapper: Mapper, shards: list[Any], plan: Plan, n_classes: int) -> Partitions:
    """Set the validation rows aside: the same share of each class, spread evenly over its rows."""
    parts = mapper.map(partition_of, shards)
    surveys = mapper.gather(mapper.map(partial(_survey, max(n_classes, 1)), parts))
    first_rows, sizes, lowest = zip(*sorted(surveys, key=lambda survey: survey[0]), strict=True)
    check_targets(plan.loss, min(lowest))
    n_training = np.sum(sizes, axis=1)
    if plan.stopping is not None and plan.stopping.held_out is not None:
        totals = np.sum(sizes, axis=0)
        ranks = dict(zip(first_rows, np.cumsum(sizes, axis=0) - sizes, strict=True))
        shares = _held_out_sizes(totals, plan.stopping.held_out)
        parts = mapper.map(partial(_hold_out, totals, shares, ranks, plan.seed), parts)
        n_training = np.array([n for _, n in sorted(mapper.gather(mapper.map(_count, parts)))])
    first_ranks = dict(zip(first_rows, (np.cumsum(n_training) - n_training).tolist(), strict=True))
    return Partitions(mapper, parts, first_ranks, int(n_training.sum()))


def _count(part: Partition) -> tuple[int, int]:
    return part.first_row, int(np.count_nonzero(part.roles == TRAINING))


def _groups(part: Partition) -> Array:
    """Return each row's class, or 0 in a regression."""
    return part.labels if len(part.labels) else np.zeros(len(part.roles), np.uint16)


def _survey(n_groups: int, part: Partition) -> tuple[int, Array, float]:
    sizes = np.bincount(_groups(part)[part.roles > 0], minlength=n_groups)
    return part.first_row, sizes, lowest_target(part)


def _held_out_sizes(totals: Array, wanted: float) -> Array:
    """Return how many rows of each class to set aside. Each class keeps one to train on."""
    n_rows = int(totals.sum())
    n_wanted = wanted if isinstance(wanted, int) else math.ceil(wanted * n_rows)
    shares = np.diff(np.cumsum(totals) * n_wanted // n_rows, prepend=0)
    shares = np.minimum(shares, np.maximum(totals - 1, 0))
    if n_wanted >= n_rows or not shares.any():
        raise UnfitDataError(
            f"Early stopping cannot set aside {n_wanted:,} validation rows out of "
            f"n_samples={n_rows:,}. Change validation_fraction, pass X_val and y_val, or set "
            "early_stopping=False."
        )
    return shares


def _hold_out(
    totals: Array, shares: Array, ranks: dict[int, Array], seed: int, part: Partition
) -> Partition:
    rows = np.flatnonzero(part.roles)
    groups = _groups(part)[rows]
    rows = rows[np.argsort(groups, kind="stable")]
    sizes = np.bincount(groups, minlength=len(totals))
    roles = part.roles.copy()
    for k, own in enumerate(np.split(rows, np.cumsum(sizes)[:-1])):
        if shares[k]:
            picks = pick_evenly(totals[k], shares[k], seed + k, ranks[part.first_row][k], len(own))
            roles[own[picks]] = VALIDATION
    return part._replace(roles=roles)


def weigh_roles(part: Partition) -> Array:
    """Return the exact sum of the weights of each role."""
    return limbs_by_group(_weights(part), part.roles.astype(np.uint16), VALIDATION + 1)


def _weights(part: Partition) -> Array:
    return part.weights if len(part.weights) else np.ones(len(part.roles))


def _sum_training(n_classes: int, part: Partition) -> Array:
    """Return the exact weight of each class, or the weighted sum of the targets."""
    values = _weights(part) if n_classes else _weights(part) * part.targets
    n_groups = max(n_classes, 1)
    groups = np.where(part.roles == TRAINING, _groups(part), np.uint16(n_groups))
    return limbs_by_group(values, groups, n_groups + 1)[:n_groups]


def find_baseline(rows: Partitions, loss: Loss, n_classes: int, weight: float) -> tuple[float, ...]:
    """Return the best constant scores, for any loss but that of a quantile."""
    sums = rows.total(partial(_sum_training, n_classes), by(np.add))
    means = [total_of(limbs) / weight for limbs in sums]
    if loss.kind == SQUARED_LOSS:
        return (means[0],)
    if loss.kind == MULTINOMIAL_LOSS:
        logs = [math.log(max(mean, _LEAST_SHARE)) for mean in means]
        return tuple(log - math.fsum(logs) / len(logs) for log in logs)
    if loss.kind == BINOMIAL_LOSS:
        first, second = (max(mean, _LEAST_SHARE) for mean in [*means, 0.0][:2])
        return (math.log(second / first),)
    if means[0] == 0:
        raise UnfitDataError(f"loss={loss.name!r} requires sum(y) > 0 over the training rows.")
    return (math.log(means[0]),)
