"""Find a batch's candidate splits from its histograms: scan, bound and refine."""

from typing import NamedTuple

import numpy as np

from histree.backends.categories import workspace_for
from histree.backends.cpu.histograms import feature_groups
from histree.backends.cpu.second_count import OpenValues, SecondCount
from histree.data.limits import MAX_ROWS
from histree.growing.selection import integer_weights
from histree.threads.workers import Workers
from histree_kernels.cpu.categories.workspace import CategoryWorkspace
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.histograms.counters import counters_of
from histree_kernels.cpu.histograms.cumulative import cumulative_workspace
from histree_kernels.cpu.search.bins import bound_workspace
from histree_kernels.cpu.search.histogram_search import (
    HistogramSearchWorkspace,
    histogram_search_workspace,
    search_nodes,
)
from histree_kernels.cpu.search.refine import refine_bins, refine_workspace
from histree_kernels.cpu.search.scan_histograms import scan_histograms
from histree_kernels.cpu.statistics.scale import COLLAPSE
from histree_kernels.records import (
    CANDIDATE,
    NO_SCORE,
    REFINE_JOB,
    SCAN_JOB,
    Array,
    Bins,
    SplitParams,
    n_moments,
    n_rows_of,
)

# A run of open bins has about this many values or, if that is more, its node's rows / _NODE_SHARE.
_JOB_VALUES = 1 << 15
_NODE_SHARE = 12
_MOST_PARTS = 4  # into which such a run is cut where threads would be idle
_RUNS_PER_THREAD = 2
# Rough costs in nanoseconds, by which jobs are shared among threads.
_COUNTER_COST = 0.7
_ROW_COST = 1.0
_VALUE_COST = 40.0
_JOB_COST = 100 * _VALUE_COST


class Batch(NamedTuple):
    """Nodes whose histograms have been counted."""

    nodes: Array  # NODE
    slots: Array  # of each node
    histograms: Array  # (slots, bins, channels)
    is_drawn: Array  # (nodes, features)


class OpenBins(NamedTuple):
    """What the bounds of a Batch have left."""

    contenders: Array  # a SCAN_JOB for each feature that might win
    is_open: Array  # (contenders, 256)
    n_values: Array  # the same shape: the rows that must be read
    incumbents: Array  # by node


def search(
    batch: Batch, data: Dataset, params: SplitParams, workers: Workers, second: SecondCount
) -> Array:
    """Return the best CANDIDATEs of every feature that might hold its node's winner."""
    contenders, is_open, n_values, incumbents = open_bins(
        batch, data.bins, data.directions, params, workers
    )
    owners = contenders["node"]
    n_open = np.zeros(batch.is_drawn.shape)
    n_open[owners, contenders["first_feature"]] = to_sort = n_values.sum(axis=1)
    left = OpenValues(incumbents, n_open, int(n_values.max(initial=0)))
    recounted, found = second.search(batch.nodes, left, params)
    if len(recounted):
        is_left = ~np.isin(owners, recounted) | (to_sort == 0)
        contenders, is_open, n_values = contenders[is_left], is_open[is_left], n_values[is_left]
    if len(contenders) == 0:
        return found
    refined = _refine(contenders, is_open, n_values, batch, data, params, workers)
    return np.concatenate([found, refined], dtype=CANDIDATE) if len(found) else refined


def open_bins(
    batch: Batch, bins: Bins, directions: Array, params: SplitParams, workers: Workers
) -> OpenBins:
    """Find the features that might win, and their bins that might."""
    feature_bounds = np.empty((*batch.is_drawn.shape, 2))
    blocks = feature_groups(len(bins.offsets) - 1, params)
    grid = np.empty((len(batch.nodes), len(blocks) - 1), SCAN_JOB)
    grid["node"] = np.arange(len(grid))[:, None]
    grid["slot"] = batch.slots[:, None]
    grid["first_feature"], grid["stop_feature"] = blocks[:-1], blocks[1:]
    _scan(
        grid.ravel(),
        batch,
        bins,
        directions,
        params,
        feature_bounds,
        np.empty((0, 2, 256)),
        workers,
    )

    # No real score is below 0, so this also leaves out what has no allowed cut.
    incumbents = np.maximum(feature_bounds[:, :, 0].max(axis=1), 0.0)
    # In the order of the features, so that each one's codes stay in the cache.
    features, nodes = np.nonzero(incumbents <= feature_bounds[:, :, 1].T)
    contenders = np.empty(len(nodes), SCAN_JOB)
    contenders["node"] = nodes
    contenders["slot"] = batch.slots[nodes]
    contenders["first_feature"], contenders["stop_feature"] = features, features + 1
    reports = np.full((len(nodes), 2, 256), NO_SCORE)
    _scan(contenders, batch, bins, directions, params, feature_bounds, reports, workers)

    is_open = reports[:, 0] >= incumbents[nodes, None]
    return OpenBins(contenders, is_open, reports[:, 1] * is_open, incumbents)


def _scan(
    jobs: Array,
    batch: Batch,
    bins: Bins,
    directions: Array,
    params: SplitParams,
    feature_bounds: Array,
    reports: Array,
    workers: Workers,
) -> None:
    offsets = bins.offsets
    n_bins = offsets[jobs["stop_feature"]] - offsets[jobs["first_feature"]]
    shared = (
        batch.nodes,
        counters_of(batch.histograms),
        bins,
        directions,
        params,
        batch.is_drawn,
        feature_bounds,
    )
    workers.run(
        lambda part, workspace: scan_histograms(jobs[part], *shared, reports[part], workspace),
        _COUNTER_COST * n_bins * (n_moments(params) + 2),
        lambda: bound_workspace(params),
    )


def _refine(
    contenders: Array,
    is_open: Array,
    n_values: Array,
    batch: Batch,
    data: Dataset,
    params: SplitParams,
    workers: Workers,
) -> Array:
    """Search the open bins, in runs that are short enough to share and to hold in the cache."""
    n_rows = n_rows_of(batch.nodes)[contenders["node"]]
    n_open = n_values.sum(axis=1) + 1
    # Every run reads all of its node's codes, so a large node gets longer ones.
    longest = np.maximum(n_rows // _NODE_SHARE, _JOB_VALUES)
    fair_share = n_open.sum() // (_RUNS_PER_THREAD * workers.n_threads)
    n_runs = np.ceil(n_open / np.clip(fair_share, longest // _MOST_PARTS + 1, longest))
    run_values = np.ceil(n_open / n_runs).astype(int)
    masks, codes = np.nonzero(is_open)
    sizes = n_values[masks, codes].astype(np.int64)
    before = np.cumsum(sizes) - sizes
    runs = masks * 256 + (before - before[np.searchsorted(masks, masks)]) // run_values[masks]
    firsts = np.flatnonzero(np.diff(runs, prepend=-1))

    jobs = np.empty(len(firsts), REFINE_JOB)
    jobs["mask"] = masks = masks[firsts]
    jobs["node"], jobs["slot"] = contenders["node"][masks], contenders["slot"][masks]
    jobs["feature"] = contenders["first_feature"][masks]
    jobs["first_bin"], jobs["stop_bin"] = codes[firsts], np.maximum.reduceat(codes, firsts) + 1
    job_values = np.add.reduceat(sizes, firsts)
    largest_bin = int(sizes.max())

    splits = np.zeros(len(jobs), CANDIDATE)
    shared = batch.nodes, counters_of(batch.histograms), is_open, data, params
    workers.run(
        lambda part, workspace: refine_bins(jobs[part], *shared, splits[part], workspace),
        _JOB_COST + _VALUE_COST * job_values + _ROW_COST * n_rows[masks] * (job_values > 0),
        lambda: refine_workspace(
            job_values.max() + largest_bin, largest_bin, cumulative_workspace(params), params
        ),
    )
    return splits


def search_few(
    nodes: Array, is_drawn: Array, data: Dataset, params: SplitParams, workers: Workers
) -> Array:
    """Return each node's best CANDIDATE, from histograms of only the features that it drew."""
    splits = np.zeros(len(nodes), CANDIDATE)
    splits["node"] = np.arange(len(nodes))
    workers.run(
        lambda part, workspace: search_nodes(
            nodes[part], is_drawn[part], data, params, splits[part], workspace
        ),
        is_drawn.sum(axis=1) * (_ROW_COST * n_rows_of(nodes) + 256 * n_moments(params)),
        lambda: search_workspace_for(nodes, data, workspace_for(0, 0, params), params),
    )
    return splits


def search_workspace_for(
    nodes: Array, data: Dataset, categories: CategoryWorkspace, params: SplitParams
) -> HistogramSearchWorkspace:
    """Allocate the workspace in which one thread searches these nodes, and all below them."""
    n_values = int(n_rows_of(nodes).max())
    weight = float(integer_weights(nodes).max())
    # Integer weights, as of a bootstrap, can stand for repeated rows in narrower counters. They
    # must be too even for any node below to take a finer scale.
    units = nodes["heaviest"] * nodes["weight_factor"] / nodes["weight_divisor"]
    is_light = units.max() * COLLAPSE < 1 and weight < min(4 * n_values, MAX_ROWS - 1)
    if not params.criterion.is_regression and params.min_leaf_rows == 1 and is_light:
        params = params._replace(is_weighted=False)
        n_values = int(weight) + 1
    return histogram_search_workspace(
        n_values, len(data.columns), len(data.parts) > 0, categories, params
    )
