"""The random splitter: one threshold a feature, drawn evenly over its range in the node."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.bits import as_ordered, from_ordered
from histree_kernels.cpu.columns import Dataset, gather
from histree_kernels.cpu.criteria.interface import cut_score, gain_of
from histree_kernels.cpu.grow.draws import draw_fraction
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import missing_branch_of, offer, reset_candidate
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.cpu.search.sweep import Sweep, allows, sweep_workspace
from histree_kernels.cpu.statistics.rows import (
    BLOCK_ROWS,
    add_sums,
    add_up_rows,
    clear,
    quantise_row,
)
from histree_kernels.records import (
    ROWS,
    Array,
    BoolMatrix,
    Candidates,
    Float64Matrix,
    Float64s,
    Int,
    Int64Matrix,
    Int64s,
    Nodes,
    Record,
    ScanJobs,
    SplitParams,
    Uint32s,
)

_GROUP = 64  # features that share two passes over a large node's rows


@by_reference
class RandomCutWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # of the feature in hand
    chosen: Uint32s  # the ids of the rows on the left, or of the missing ones
    sweep: Sweep  # has the statistics of the node's rows, and their total
    missing: Int64s  # a sums vector


def random_cut_workspace(n_rows: int, sweep: Sweep) -> RandomCutWorkspace:
    """Allocate the rest of a RandomCutWorkspace."""
    missing = padded_zeros(len(sweep.left), np.int64)
    return RandomCutWorkspace(np.empty(n_rows), np.empty(n_rows, np.uint32), sweep, missing)


@inline
def threshold_between(low: float, high: float, node: Record, feature: Int) -> float:
    """Return low <= threshold < high, or infinity if fewer than two known values differ."""
    if not low < high:
        return np.inf
    fraction = draw_fraction(node.seed, feature)
    threshold = low * (1.0 - fraction) + high * fraction
    return threshold if low <= threshold < high else low


@helper
def _known_range(values: Array) -> tuple[float, float, int]:
    """Return the lowest and the highest known value, and the number of the others."""
    top, bottom = as_ordered(np.inf), as_ordered(-np.inf)
    low, high = top, bottom
    n_missing = 0
    for i in range(len(values)):
        is_missing = np.isnan(values[i])
        low = min(low, top if is_missing else as_ordered(values[i]))
        high = max(high, bottom if is_missing else as_ordered(values[i]))
        n_missing += is_missing
    return from_ordered(low), from_ordered(high), n_missing


@helper
def _offer_threshold(
    threshold: float,
    feature: Int,
    left: Array,
    missing: Array,
    total: Array,
    data: Dataset,
    node: Record,
    params: SplitParams,
    split: Record,
) -> None:
    """Offer the cut that has some sums on its left, with the missing rows on either side."""
    direction = direction_of(data.directions, feature)
    for side in range(2 if missing[ROWS] else 1):
        add_sums(left, missing, side)
        if allows(left, total, direction, node, params):
            score = cut_score(left, total, node, params)
            offer(split, score, feature, threshold, missing_branch_of(side, missing[ROWS] > 0))


@helper
def _add_up_sides(
    threshold: float,
    has_missing: bool,
    ids: Array,
    node: Record,
    params: SplitParams,
    workspace: RandomCutWorkspace,
) -> None:
    """Sum the rows whose values are in the workspace: those on the left, and the missing ones."""
    values = workspace.values
    chosen = workspace.chosen
    sweep = workspace.sweep
    # The rows of a side are listed first, since a branch on each value could not be predicted.
    n_chosen = 0
    for i in range(len(ids)):
        stay_scalar()
        chosen[np.uintp(n_chosen)] = ids[i]
        n_chosen += values[i] <= threshold
    add_up_rows(chosen[:n_chosen], sweep.row_stats, sweep.left, node, params)
    n_chosen = 0
    if has_missing:
        for i in range(len(ids)):
            stay_scalar()
            chosen[np.uintp(n_chosen)] = ids[i]
            n_chosen += np.isnan(values[i])
    add_up_rows(chosen[:n_chosen], sweep.row_stats, workspace.missing, node, params)


@helper
def offer_random_cut(
    node: Record,
    feature: Int,
    ids: Array,
    data: Dataset,
    params: SplitParams,
    split: Record,
    workspace: RandomCutWorkspace,
) -> None:
    """Offer a small node's random cut. `ids` finds the statistics of each of its entries."""
    values = workspace.values[: len(ids)]
    left, total = workspace.sweep.left, workspace.sweep.total
    gather(data.columns[feature], data.sample.rows[node.start : node.stop], values)
    low, high, n_missing = _known_range(values)
    threshold = threshold_between(low, high, node, feature)
    _add_up_sides(threshold, n_missing > 0, ids, node, params, workspace)
    _offer_threshold(threshold, feature, left, workspace.missing, total, data, node, params, split)


@by_reference
class LargeCutWorkspace(NamedTuple):
    """One thread's scratch arrays. Those after `features` have a row for each of them."""

    block: RandomCutWorkspace  # for BLOCK_ROWS rows
    ids: Uint32s  # 0, 1, 2 and so on
    total: Int64s  # the sums of the node
    features: Int64s  # that are searched together
    ranges: Float64Matrix  # the lowest and the highest value, and the number of missing ones
    left: Int64Matrix  # the sums up to the threshold
    missing: Int64Matrix  # and those of the missing rows


def large_cut_workspace(params: SplitParams) -> LargeCutWorkspace:
    """Allocate a LargeCutWorkspace."""
    block = random_cut_workspace(BLOCK_ROWS, sweep_workspace(BLOCK_ROWS, params))
    left, missing = padded_zeros((2, _GROUP, len(block.missing)), np.int64)
    return LargeCutWorkspace(
        block=block,
        ids=np.arange(BLOCK_ROWS, dtype=np.uint32),
        total=padded_zeros(len(block.missing), np.int64),
        features=padded_zeros(_GROUP, np.int64),
        ranges=padded_zeros((_GROUP, 3), np.float64),
        left=left,
        missing=missing,
    )


@helper
def _find_ranges(
    node: Record, features: Array, data: Dataset, workspace: LargeCutWorkspace
) -> None:
    ranges = workspace.ranges
    for k in range(len(features)):
        ranges[k, 0], ranges[k, 1], ranges[k, 2] = np.inf, -np.inf, 0.0
    for start in range(node.start, node.stop, BLOCK_ROWS):
        rows = data.sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
        values = workspace.block.values[: len(rows)]
        for k in range(len(features)):
            gather(data.columns[features[k]], rows, values)
            low, high, n_missing = _known_range(values)
            ranges[k, 0], ranges[k, 1] = min(ranges[k, 0], low), max(ranges[k, 1], high)
            ranges[k, 2] += n_missing


@helper
def _offer_group(
    node: Record,
    features: Array,
    data: Dataset,
    params: SplitParams,
    split: Record,
    workspace: LargeCutWorkspace,
) -> None:
    """Offer some features' cuts. They read a block of rows in turn, while it is in the cache."""
    block = workspace.block
    sweep = block.sweep
    ranges, left, missing, total = (
        workspace.ranges,
        workspace.left,
        workspace.missing,
        workspace.total,
    )
    _find_ranges(node, features, data, workspace)
    clear(total)
    for k in range(len(features)):
        clear(left[k])
        clear(missing[k])
    for start in range(node.start, node.stop, BLOCK_ROWS):
        rows = data.sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
        ids = workspace.ids[: len(rows)]
        for i in range(len(rows)):
            quantise_row(sweep.row_stats, i, node, data.sample, start + i, params)
        add_up_rows(ids, sweep.row_stats, sweep.total, node, params)
        add_sums(total, sweep.total, 1)
        for k in range(len(features)):
            gather(data.columns[features[k]], rows, block.values)
            threshold = threshold_between(ranges[k, 0], ranges[k, 1], node, features[k])
            _add_up_sides(threshold, ranges[k, 2] > 0, ids, node, params, block)
            add_sums(left[k], sweep.left, 1)
            add_sums(missing[k], block.missing, 1)
    for k in range(len(features)):
        threshold = threshold_between(ranges[k, 0], ranges[k, 1], node, features[k])
        _offer_threshold(
            threshold, features[k], left[k], missing[k], total, data, node, params, split
        )


@kernel
def score_random_cuts(
    jobs: ScanJobs,
    nodes: Nodes,
    is_drawn: BoolMatrix,
    data: Dataset,
    params: SplitParams,
    splits: Candidates,
    workspace: LargeCutWorkspace,
) -> None:
    """Run SCAN_JOBs, and write each one's best CANDIDATE."""
    for j in range(len(jobs)):
        job, split = jobs[j], splits[j]
        node = nodes[job.node]
        reset_candidate(split)
        n_listed = 0
        for feature in range(job.first_feature, job.stop_feature):
            workspace.features[n_listed] = feature
            n_listed += is_drawn[job.node, feature]
            if n_listed == _GROUP or (n_listed and feature + 1 == job.stop_feature):
                _offer_group(node, workspace.features[:n_listed], data, params, split, workspace)
                n_listed = 0
        split.node = job.node
        split.gain = gain_of(split.score, node, params)
