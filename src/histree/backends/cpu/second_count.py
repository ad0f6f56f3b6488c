"""Decide which nodes are counted again in finer bins, and keep those counts for subtraction.

On noise the best cuts lie near a feature's ends, so a large node lives on for many depths. Its
child then needs only the few rows that it lost to be counted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.binning import PART_COST, cut_features
from histree.threads.workers import Workers
from histree_kernels.cpu.binning.parts import PART_BITS
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.histograms.counters import counters_of
from histree_kernels.cpu.histograms.groups import MOST_BINS
from histree_kernels.cpu.search.bins import bound_workspace
from histree_kernels.cpu.search.fine import (
    FINE_BIN_COST,
    FINE_CELL_COST,
    SORTED_VALUE_COST,
    FineWorkspace,
    bits_for,
    fine_workspace,
    search_finely,
)
from histree_kernels.cpu.search.refine import refine_workspace
from histree_kernels.records import (
    BEST,
    CANDIDATE,
    Array,
    Record,
    SplitParams,
    bin_bytes,
    bin_layout,
    n_channels,
)

_GROUP_FEATURES = 8  # the most that one job counts
_MOST_BIN_BYTES = 1024  # with wider bins, a group's counters would pass 32 MiB
_KEPT_BYTES = 0.25  # for each value of the table, that the counts which are kept may take
_RUN_VALUES = 1 << 15
_JOB_COST = 50_000.0  # nanoseconds


class _Counts(NamedTuple):
    """The fine histograms of a node."""

    start: int  # its range of entries
    stop: int
    bits: int  # each bin has become 2**bits
    groups: list[Array]  # the counters of each group of features; empty if they are not kept


class _Plan(NamedTuple):
    """How a node gets its counts."""

    node: int  # a position in the batch
    entries: tuple[int, int]  # the range to count
    sign: int  # -1 if those are its sibling's, and are taken from its parent's counts
    counts: _Counts
    cost: float  # in nanoseconds


class OpenValues(NamedTuple):
    """What the usual bins of a batch have left open."""

    incumbents: Array  # by node
    n_values: Array  # (nodes, features): how many would have to be sorted
    largest_bin: int  # the most of them in one bin


def can_count_finely(params: SplitParams) -> bool:
    """Tell whether the search looks inside bins, and those are narrow enough to multiply."""
    return params.splitter == BEST and bin_bytes(params) <= _MOST_BIN_BYTES


class SecondCount:
    """The fine histograms of one tree. `with_parts` returns its Dataset, once parts are needed."""

    def __init__(self, data: Dataset, with_parts: Callable[[], Dataset], workers: Workers) -> None:
        self._with_parts = with_parts
        self._workers = workers
        features = cut_features(data.bins, data.n_categories)
        n_groups = -(-len(features) // (_GROUP_FEATURES * workers.n_threads)) * workers.n_threads
        self._groups = np.array_split(features, max(min(n_groups, len(features)), 1))
        self._n_features = len(features)
        self._most_kept_bytes = _KEPT_BYTES * data.bins.by_row.size
        # The parts are found only once sorting has wasted as much time as that takes.
        self._debt = PART_COST * len(data.bins.by_row) * len(features) * (len(data.parts) == 0)
        self._kept: dict[int, _Counts] = {}  # by node id, the oldest first

    def search(self, nodes: Array, left: OpenValues, params: SplitParams) -> tuple[Array, Array]:
        """Search the nodes that have so much to sort that a second count costs less.

        Return their positions, and CANDIDATEs of the features that had values to sort.
        """
        sorting_costs = SORTED_VALUE_COST * left.n_values.sum(axis=1)
        hopeful = np.flatnonzero(sorting_costs > _JOB_COST * len(self._groups)).tolist()
        plans = [self._plan(i, nodes[i], params) for i in hopeful if can_count_finely(params)]
        plans = [plan for plan in plans if plan.cost < sorting_costs[plan.node]]
        self._debt -= sum(sorting_costs[plan.node] - plan.cost for plan in plans)
        if not plans or self._debt > 0:
            return np.empty(0, np.intp), np.empty(0, CANDIDATE)
        plans = self._keep(plans, nodes, params)
        return np.array([plan.node for plan in plans]), self._run(plans, nodes, left, params)

    def _plan(self, position: int, node: Record, params: SplitParams) -> _Plan:
        start, stop = int(node["start"]), int(node["stop"])
        entries, sign = (start, stop), 1
        counts = _Counts(start, stop, bits_for(stop - start), [])
        parent = self._kept.get(int(node["parent"]))
        if parent and not node["is_rescaled"] and 2 * (stop - start) > parent.stop - parent.start:
            del self._kept[int(node["parent"])]
            entries = (stop, parent.stop) if start == parent.start else (parent.start, start)
            sign = -1
            counts = parent._replace(start=start, stop=stop)
        feature_cost = FINE_CELL_COST * (entries[1] - entries[0])
        feature_cost += FINE_BIN_COST * n_channels(params) * (MOST_BINS << counts.bits)
        cost = feature_cost * self._n_features + _JOB_COST * len(self._groups)
        return _Plan(position, entries, sign, counts, cost)

    def _keep(self, plans: list[_Plan], nodes: Array, params: SplitParams) -> list[_Plan]:
        """Keep the counts of the largest nodes that there is room for, and drop older ones."""

        def size(counts: _Counts) -> int:
            return self._n_features * (MOST_BINS << counts.bits) * bin_bytes(params)

        plans = sorted(plans, key=lambda plan: plan.counts.start - plan.counts.stop)
        room = self._most_kept_bytes
        for plan in plans:
            counts = plan.counts
            if size(counts) <= room:
                room -= size(counts)
                if not counts.groups:
                    counts.groups.extend(
                        _zeros(group, counts.bits, params) for group in self._groups
                    )
                self._kept[int(nodes["id"][plan.node])] = counts
        while sum(map(size, self._kept.values())) > self._most_kept_bytes:
            del self._kept[next(iter(self._kept))]
        return plans

    def _run(
        self, plans: list[_Plan], nodes: Array, left: OpenValues, params: SplitParams
    ) -> Array:
        data = self._with_parts()
        groups = self._groups
        contends = left.n_values > 0
        splits = np.zeros(len(plans) * len(groups), CANDIDATE)
        splits["node"] = np.repeat([plan.node for plan in plans], len(groups))

        def search(part: slice, workspace: FineWorkspace) -> None:
            for job in range(part.start, part.stop):
                node, entries, sign, counts, _ = plans[job // len(groups)]
                g = job % len(groups)
                own = counts.groups[g] if counts.groups else _zeros(groups[g], counts.bits, params)
                what = nodes[node:], entries, sign, counts.bits, groups[g], contends[node]
                incumbent = left.incumbents[node:]
                search_finely(
                    *what, incumbent, data, params, counters_of(own), splits[job:], workspace
                )

        self._workers.run(
            search,
            np.repeat([plan.cost / len(groups) for plan in plans], len(groups)),
            lambda: _workspace(left.largest_bin, params),
        )
        return splits


def _workspace(largest_bin: int, params: SplitParams) -> FineWorkspace:
    bounds = bound_workspace(params, MOST_BINS << PART_BITS)
    n_values = _RUN_VALUES + 2 * largest_bin  # a run ends with a whole bin, and needs the next
    refine = refine_workspace(n_values, largest_bin, bounds.cumulative, params)
    return fine_workspace(_RUN_VALUES, bounds, refine, params)


def _zeros(features: Array, bits: int, params: SplitParams) -> Array:
    width, counter = bin_layout(params)
    return np.zeros((len(features) * MOST_BINS << bits, width), counter)
