"""The random splitter: one threshold a feature, drawn evenly over its range in the node."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.criteria.interface import cut_score, gain_of
from histree_kernels.cpu.grow.draws import draw_fraction
from histree_kernels.cpu.jit import by_reference, helper, kernel
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import missing_branch_of, offer, reset_candidate
from histree_kernels.cpu.search.sweep import is_allowed
from histree_kernels.cpu.statistics.rows import (
    ROW_STATS,
    RowStatsArray,
    add_row,
    clear,
    quantise_row,
)
from histree_kernels.records import (
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Candidates,
    Columns,
    Float64s,
    Int,
    Int64Matrix,
    Nodes,
    Record,
    Sample,
    SplitParams,
    n_moments,
)

_LEFT, _RIGHT, _MISSING, _TOTAL = range(4)


@by_reference
class RandomCutWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Float64s  # of the feature in hand
    row_stats: RowStatsArray  # of the row in hand
    sums: Int64Matrix  # left of the threshold, right of it, of the missing rows, and of all


def random_cut_workspace(n_rows: int, params: SplitParams) -> RandomCutWorkspace:
    """Allocate a RandomCutWorkspace."""
    sums = padded_zeros((4, MOMENTS + n_moments(params)), np.int64)
    return RandomCutWorkspace(np.empty(n_rows), padded_zeros(1, ROW_STATS), sums)


@helper
def _draw_threshold(values: Array, fraction: float) -> float:
    """Return low <= threshold < high, or infinity if fewer than two known values differ."""
    low, high = np.inf, -np.inf
    for value in values:
        low = value if value < low else low
        high = value if value > high else high
    if not low < high:
        return np.inf
    threshold = low * (1.0 - fraction) + high * fraction
    return threshold if low <= threshold < high else low


@helper
def offer_random_cut(
    node: Record,
    feature: Int,
    columns: Array,
    sample: Sample,
    params: SplitParams,
    split: Record,
    workspace: RandomCutWorkspace,
) -> None:
    """Offer a feature's random cut, with the missing rows on either side."""
    values = workspace.values[: node.stop - node.start]
    sums = workspace.sums
    stats = workspace.row_stats[0]
    gather(columns[feature], sample.rows[node.start : node.stop], values)
    threshold = _draw_threshold(values, draw_fraction(node.seed, feature))
    for part in range(_TOTAL):
        clear(sums[part])
    for i in range(len(values)):
        quantise_row(stats, node, sample, node.start + i, params)
        part = _RIGHT * (values[i] > threshold) + _MISSING * np.isnan(values[i])
        add_row(sums[np.uintp(part)], stats, node, params)
    left = sums[_LEFT]
    missing = sums[_MISSING]
    total = sums[_TOTAL]
    for k in range(len(total)):
        total[k] = left[k] + sums[_RIGHT, k] + missing[k]
    for side in range(2 if missing[ROWS] else 1):
        for k in range(len(total)):
            left[k] += side * missing[k]
        if is_allowed(left[ROWS], left[WEIGHT], total, node, params):
            score = cut_score(left, total, node, params)
            offer(split, score, feature, threshold, missing_branch_of(side, missing[ROWS] > 0))


@kernel
def score_random_cuts(
    splits: Candidates,
    nodes: Nodes,
    columns: Columns,
    sample: Sample,
    params: SplitParams,
    workspace: RandomCutWorkspace,
) -> None:
    """Complete CANDIDATEs that name only a node and a feature."""
    for split in splits:
        node = nodes[split.node]
        feature = np.int64(split.feature)
        reset_candidate(split)
        offer_random_cut(node, feature, columns, sample, params, split, workspace)
        split.gain = gain_of(split.score, node, params)
