"""Search summed histograms: the client scans and bounds, and workers sweep the open bins."""

from functools import partial
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.search import Batch, open_bins
from histree.backends.tiling import in_groups
from histree.cluster.binning import SpreadBins
from histree.cluster.link import Future
from histree.cluster.rows import Rows
from histree.cluster.value_sums import ValueSums, merge_value_sums, sum_open_bins
from histree.threads.workers import Workers
from histree_kernels.cpu.search.refine_merged import OpenBins, sweep_open_bins
from histree_kernels.cpu.search.sweep import sweep_workspace
from histree_kernels.records import CANDIDATE, Array, Bins, SplitParams, n_channels

_GROUP_BYTES = 32 << 20  # of sums by value that one worker sweeps at once, unless one bin has more


class _Run(NamedTuple):
    """Some open bins of one feature in one node."""

    node: int  # a position in the batch
    feature: int  # whose bins these are
    direction: int  # of its monotonic constraint
    bins: OpenBins  # the feature's histogram, and which of its bins to search
    n_values: int  # the rows in those bins


def search(
    batch: Batch, bins: SpreadBins, directions: Array, params: SplitParams, rows: Rows
) -> Array:
    """Return the best CANDIDATEs of every feature that might hold its node's winner."""
    most_values = max(_GROUP_BYTES // (8 * n_channels(params) + 8), 1)
    runs = _open_runs(batch, bins.layout, directions, params, most_values)
    groups = in_groups(np.array([run.n_values + 1 for run in runs], np.int64), most_values)
    futures = (_refine(runs[group], batch.nodes, bins, params, rows) for group in groups)
    return np.concatenate([np.zeros(0, CANDIDATE), *rows.link.in_waves(futures)], dtype=CANDIDATE)


def _open_runs(
    batch: Batch, layout: Bins, directions: Array, params: SplitParams, most_values: int
) -> list[_Run]:
    contenders, opened, sizes, _ = open_bins(batch, layout, directions, params, Workers(1))
    runs = []
    for i in np.argsort(contenders["node"], kind="stable"):
        node = contenders["node"][i]
        feature = contenders["first_feature"][i]
        direction = int(directions[feature]) if len(directions) else 0
        n_values = sizes[i]
        own = slice(*layout.offsets[feature : feature + 2])
        codes = np.flatnonzero(opened[i])
        histogram = batch.histograms[batch.slots[node], own].astype(np.int64)
        for part in in_groups(n_values[codes].astype(np.int64), most_values):
            is_open = np.zeros(len(histogram), np.bool_)
            taken = codes[part.start : part.stop + 1]  # the cut after a run needs the next bin
            is_open[taken] = True
            bins = OpenBins(histogram, layout.edges[own], is_open, layout.is_mixed[own])
            runs.append(_Run(int(node), int(feature), direction, bins, int(n_values[taken].sum())))
    return runs


def _refine(
    runs: list[_Run], nodes: Array, bins: SpreadBins, params: SplitParams, rows: Rows
) -> Future:
    nodes = nodes[[run.node for run in runs]]
    masks = np.zeros((len(runs), 256), np.bool_)
    for mask, run in zip(masks, runs, strict=True):
        mask[: len(run.bins.is_open)] = run.bins.is_open & run.bins.is_mixed
    features = np.array([run.feature for run in runs])
    parts = rows.map(partial(sum_open_bins, nodes, features, masks, params), bins.parts)
    value_sums = rows.link.merged(merge_value_sums, parts)
    return rows.link.submit(partial(_sweep, tuple(runs), nodes, params), value_sums)


def _sweep(
    runs: tuple[_Run, ...], nodes: Array, params: SplitParams, value_sums: list[ValueSums]
) -> Array:
    splits = np.zeros(len(runs), CANDIDATE)
    workspace = sweep_workspace(0, params)
    for i, (run, (values, sums)) in enumerate(zip(runs, value_sums, strict=True)):
        splits["node"][i] = run.node
        wide = (values.astype(np.float64), sums.astype(np.int64))
        sweep_open_bins(
            nodes[i:], run.feature, run.direction, run.bins, *wide, params, splits[i:], workspace
        )
    return splits
