"""Find a batch's candidate splits from its histograms: scan, bound and refine."""

from typing import NamedTuple

import numpy as np

from histree.backends.cpu.histograms import feature_blocks
from histree.backends.cpu.workers import Workers
from histree.growing.selection import whole_weights
from histree_kernels.cpu.bounds import bound_space
from histree_kernels.cpu.drawn import DrawnSpace, drawn_space, search_drawn
from histree_kernels.cpu.refine import Dataset, refine_bins, refine_space
from histree_kernels.cpu.scan import scan_histograms
from histree_kernels.records import (
    NO_SCORE,
    REFINE_JOB,
    SCAN_JOB,
    SPLIT,
    Array,
    Rules,
    n_moments,
    n_rows_of,
)

_JOB_CELLS = 1 << 15
_COUNTER_COST, _ROW_COST, _CELL_COST = 3.0, 1.0, 40.0  # nanoseconds


class Batch(NamedTuple):
    """Nodes whose histograms have been counted."""

    nodes: Array
    slots: Array  # of each node
    histograms: Array  # (slots, bins, channels)
    is_drawn: Array  # (nodes, features)


def search(batch: Batch, data: Dataset, rules: Rules, workers: Workers) -> Array:
    """Return the best SPLITs of every feature that might hold its node's winner."""
    histograms, brackets = batch.histograms, np.empty((*batch.is_drawn.shape, 2))
    blocks = feature_blocks(data.bins.offsets, histograms.strides[1])
    grid = np.empty((len(batch.nodes), len(blocks) - 1), SCAN_JOB)
    grid["node"], grid["slot"] = np.arange(len(grid))[:, None], batch.slots[:, None]
    grid["first_feature"], grid["stop_feature"] = blocks[:-1], blocks[1:]
    _scan(grid.ravel(), batch, data, rules, brackets, np.empty((0, 2, 256)), workers)

    # No real score is below 0, so this also leaves out what has no allowed cut.
    bars = np.maximum(brackets[:, :, 0].max(axis=1), 0.0)
    nodes, features = np.nonzero(brackets[:, :, 1] >= bars[:, None])
    if len(nodes) == 0:
        return np.empty(0, SPLIT)
    contenders = np.empty(len(nodes), SCAN_JOB)
    contenders["node"], contenders["slot"] = nodes, batch.slots[nodes]
    contenders["first_feature"], contenders["stop_feature"] = features, features + 1
    reports = np.full((len(nodes), 2, 256), NO_SCORE)
    _scan(contenders, batch, data, rules, brackets, reports, workers)

    is_open = reports[:, 0] >= bars[nodes, None]
    return _refine(contenders, is_open, reports[:, 1] * is_open, batch, data, rules, workers)


def _scan(
    jobs: Array,
    batch: Batch,
    data: Dataset,
    rules: Rules,
    brackets: Array,
    reports: Array,
    workers: Workers,
) -> None:
    offsets = data.bins.offsets
    n_bins = offsets[jobs["stop_feature"]] - offsets[jobs["first_feature"]]
    shared = batch.nodes, batch.histograms, data.bins, rules, batch.is_drawn, brackets
    workers.run(
        lambda part, space: scan_histograms(jobs[part], *shared, reports[part], space),
        _COUNTER_COST * n_bins * (n_moments(rules) + 2),
        lambda: bound_space(rules),
    )


def _refine(
    contenders: Array,
    is_open: Array,
    n_cells: Array,
    batch: Batch,
    data: Dataset,
    rules: Rules,
    workers: Workers,
) -> Array:
    """Search the open bins, in runs that are short enough to share and to hold in the cache."""
    n_rows = n_rows_of(batch.nodes)[contenders["node"]]
    # Every run reads all of its node's codes, so a large node gets longer ones.
    run_cells = np.maximum(n_rows // 16, _JOB_CELLS)
    masks, codes = np.nonzero(is_open)
    cells = n_cells[masks, codes].astype(np.int64)
    before = np.cumsum(cells) - cells
    runs = masks * 256 + (before - before[np.searchsorted(masks, masks)]) // run_cells[masks]
    firsts = np.flatnonzero(np.diff(runs, prepend=-1))

    jobs = np.empty(len(firsts), REFINE_JOB)
    jobs["mask"] = masks = masks[firsts]
    jobs["node"], jobs["slot"] = contenders["node"][masks], contenders["slot"][masks]
    jobs["feature"] = contenders["first_feature"][masks]
    jobs["first_bin"], jobs["stop_bin"] = codes[firsts], np.maximum.reduceat(codes, firsts) + 1
    job_cells, largest_bin = np.add.reduceat(cells, firsts), int(cells.max())

    splits = np.empty(len(jobs), SPLIT)
    shared = batch.nodes, batch.histograms, is_open, data, rules
    workers.run(
        lambda part, space: refine_bins(jobs[part], *shared, splits[part], space),
        _CELL_COST * (job_cells + 100) + _ROW_COST * n_rows[masks] * (job_cells > 0),
        lambda: refine_space(job_cells.max() + largest_bin, largest_bin, rules),
    )
    return splits


def search_few(
    nodes: Array, is_drawn: Array, data: Dataset, rules: Rules, split_codes: Array, workers: Workers
) -> Array:
    """Return each node's best SPLIT, from histograms of only the features that it drew."""
    splits, n_rows, n_drawn = np.empty(len(nodes), SPLIT), n_rows_of(nodes), is_drawn.sum(axis=1)
    splits["node"], room = np.arange(len(nodes)), int(n_rows.max())
    # Small whole weights, as of a bootstrap, can stand for repeated rows in narrower counters.
    heaviest = float(whole_weights(nodes).max())
    if rules.n_classes and rules.min_leaf_rows == 1 and heaviest < min(4 * room, 2**31 - 2):
        rules, room = rules._replace(is_weighted=False), int(heaviest) + 1

    def run(part: slice, space: DrawnSpace) -> None:
        flat = space.histograms.reshape(len(space.features), -1)
        search_drawn(
            nodes[part], is_drawn[part], data, rules, splits[part], split_codes, flat, space
        )

    costs = n_drawn * (2 * _ROW_COST * n_rows + 256 * _COUNTER_COST * n_moments(rules))
    workers.run(run, costs, lambda: drawn_space(room, max(n_drawn.max(), 1), rules))
    return splits
