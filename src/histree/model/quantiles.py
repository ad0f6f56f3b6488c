"""The training targets in each leaf of a forest, and the quantiles that they give a new row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from histree.threads.workers import Workers
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.predict.leaf_quantiles import (
    NO_RANK,
    LeafLists,
    find_quantile_ranks,
    list_by_leaf,
)
from histree_kernels.records import Array

_SEARCH_COST = 100.0  # nanoseconds for one quantile in one leaf


class LeafTargets(NamedTuple):
    """The training rows, by their rank among the targets, and where they lie in some trees."""

    marks: tuple[bytes, ...]  # of those trees; see `mark_of`
    targets: Array  # by rank
    weights: Array  # by rank, above 0 and at most 1; empty if all are the same
    first_nodes: Array  # of each tree among the lists, and then the number of all
    lists: LeafLists

    def leaves_in(self, tree: int) -> Array:
        """Return the node of each rank in one of the trees."""
        starts = self.lists.starts[self.first_nodes[tree] : self.first_nodes[tree + 1] + 1]
        leaves = np.empty(len(self.targets), np.int32)
        nodes = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        leaves[self.lists.ranks[starts[0] : starts[-1]]] = nodes
        return leaves


def list_targets(
    marks: Sequence[bytes],
    node_counts: Sequence[int],
    leaves: Iterable[Array],
    targets: Array,
    weights: Array,
) -> LeafTargets:
    """Group sorted targets by node. For each tree, `leaves` yields the node of each of them."""
    first_nodes = np.cumsum([0, *node_counts], dtype=np.int64)
    size = len(marks) * len(targets)
    lists = LeafLists(
        starts=np.zeros(first_nodes[-1] + 1, np.int64),
        ranks=np.empty(size, np.uint32),
        shares=np.empty(size if len(weights) else 0),
    )
    for first, n_nodes, own in zip(first_nodes[:-1].tolist(), node_counts, leaves, strict=True):
        starts = lists.starts[first : first + n_nodes + 1]
        starts[1:] = starts[0] + np.cumsum(np.bincount(own, minlength=n_nodes))
        list_by_leaf(own.astype(np.int32), weights, first, starts[:-1].copy(), lists)
    return LeafTargets(tuple(marks), targets, weights, first_nodes, lists)


def find_quantiles(
    kept: LeafTargets, trees: Sequence[int], leaves: Array, quantiles: Array, n_jobs: int | None
) -> Array:
    """Return (rows, quantiles), given each row's node in some of the kept trees: (trees, rows)."""
    n_trees, n_rows = leaves.shape
    first_nodes = kept.first_nodes.take(trees)
    ranks = np.empty((n_rows, len(quantiles)), np.int64)

    def find(part: slice, spans: Array) -> None:
        found = ranks[part]
        find_quantile_ranks(kept.lists, first_nodes, leaves, part.start, quantiles, found, spans)

    costs = np.full(n_rows, _SEARCH_COST * n_trees * len(quantiles))
    with Workers(n_jobs) as workers:
        workers.run(find, costs, lambda: padded_zeros((n_trees, 2), np.int64))
    if (ranks == NO_RANK).any():
        ranks = np.where(ranks == NO_RANK, _ranks_among_all(kept, quantiles), ranks)
    return kept.targets[ranks]


def _ranks_among_all(kept: LeafTargets, quantiles: Array) -> Array:
    """Return the quantiles of a row that shares no leaf with any training row."""
    totals = np.cumsum(kept.weights if len(kept.weights) else np.ones(len(kept.targets)))
    return np.searchsorted(totals, quantiles * totals[-1])
