"""The random splitter: one threshold a feature, drawn evenly over its range in the node."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.criteria.scores import cut_score, is_allowed
from histree_kernels.cpu.grow.draws import draw_fraction
from histree_kernels.cpu.jit.compilation import helper, kernel
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.search.best_threshold import CELL, add_cell, clear, fill_cell, offer
from histree_kernels.cpu.statistics.quantise import gain_of
from histree_kernels.logarithm import logs_for
from histree_kernels.records import (
    MISSING_UNSEEN,
    MOMENTS,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Int,
    Record,
    Sample,
    SplitParams,
    n_moments,
)

_LEFT, _RIGHT, _MISSING, _TOTAL = range(4)


@by_reference
class RandomCutWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    values: Array
    cell: Array
    sums: Array
    logs: Array | None


def random_cut_workspace(n_rows: int, params: SplitParams) -> RandomCutWorkspace:
    """Allocate a RandomCutWorkspace."""
    sums = np.empty((4, MOMENTS + n_moments(params)), np.int64)
    return RandomCutWorkspace(np.empty(n_rows), np.empty(1, CELL), sums, logs_for(params))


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
    values, sums, cell = (
        workspace.values[: node.stop - node.start],
        workspace.sums,
        workspace.cell[0],
    )
    gather(columns[feature], sample.rows[node.start : node.stop], values)
    threshold = _draw_threshold(values, draw_fraction(node.key, feature))
    for part in range(_TOTAL):
        clear(sums[part])
    for i in range(len(values)):
        fill_cell(cell, node, sample, node.start + i)
        part = _RIGHT * (values[i] > threshold) + _MISSING * np.isnan(values[i])
        add_cell(sums[np.uintp(part)], cell, params)
    left, missing, total = sums[_LEFT], sums[_MISSING], sums[_TOTAL]
    for k in range(len(total)):
        total[k] = left[k] + sums[_RIGHT, k] + missing[k]
    for side in range(2 if missing[ROWS] else 1):
        for k in range(len(total)):
            left[k] += side * missing[k]
        if is_allowed(left[ROWS], left[WEIGHT], total, node, params):
            score = cut_score(left, total, params, workspace.logs)
            offer(split, score, feature, threshold, side if missing[ROWS] else MISSING_UNSEEN)


@kernel
def score_random_cuts(
    splits: Array,
    nodes: Array,
    columns: Array,
    sample: Sample,
    params: SplitParams,
    workspace: RandomCutWorkspace,
) -> None:
    """Complete SPLITs that name only a node and a feature."""
    for split in splits:
        node, feature = nodes[split.node], np.int64(split.feature)
        split.feature, split.score = NO_FEATURE, NO_SCORE
        offer_random_cut(node, feature, columns, sample, params, split, workspace)
        split.gain = gain_of(split.score, node, params)
