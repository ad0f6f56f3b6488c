"""Score every cut, with none ruled out, for those who want to see them all."""

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.criteria.scores import cut_score, midpoint
from histree_kernels.cpu.jit.compilation import kernel
from histree_kernels.cpu.search.best_threshold import (
    MISSING_RANK,
    Sweep,
    add_cell,
    clear,
    fill_cell,
    id_of,
    rank_of,
)
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace, build_order
from histree_kernels.cpu.statistics.quantise import gain_of
from histree_kernels.records import NO_FEATURE, WEIGHT, Array, Sample, SplitParams


@kernel
def score_every_threshold(
    root: Array,
    columns: Array,
    sample: Sample,
    params: SplitParams,
    splits: Array,
    workspace: tuple[Array, Array, Sweep, OrderWorkspace],
) -> None:
    """Score the cuts of `columns[0]` in `root[0]`, which holds every entry.

    `splits` is (entries, 2): the cut after each entry in sorted order, with the missing rows on
    the right and on the left. Where there is no such cut, the feature is NO_FEATURE.
    """
    node, column, (ids, order, sweep, order_workspace) = root[0], columns[0], workspace
    clear(sweep.total)
    for entry in range(len(ids)):
        ids[entry] = entry
        fill_cell(sweep.cells[entry], node, sample, entry)
        add_cell(sweep.total, sweep.cells[entry], params)
        splits[entry, 0].feature = splits[entry, 1].feature = NO_FEATURE
    build_order(column, sample.rows, ids, order, order_workspace)
    has_missing = rank_of(order[-1]) == MISSING_RANK
    for side in range(1 + has_missing):
        clear(sweep.left)
        for item in order:
            if side and rank_of(item) == MISSING_RANK:
                add_cell(sweep.left, sweep.cells[id_of(item)], params)
        for i in range(len(order) - 1):
            add_cell(sweep.left, sweep.cells[id_of(order[i])], params)
            next_rank = rank_of(order[i + 1])
            if rank_of(order[i]) == next_rank or (side and next_rank == MISSING_RANK):
                continue
            split, is_left_heavier = splits[i, side], 2 * sweep.left[WEIGHT] > sweep.total[WEIGHT]
            low = value_at(column, sample.rows[id_of(order[i])])
            split.threshold = midpoint(low, value_at(column, sample.rows[id_of(order[i + 1])]))
            split.feature, split.missing = 0, side if has_missing else is_left_heavier
            split.score = cut_score(sweep.left, sweep.total, params, sweep.logs)
            split.gain = gain_of(split.score, node, params)


@kernel
def score_sums(
    lefts: Array, totals: Array, params: SplitParams, logs: Array | None, scores: Array
) -> None:
    """Score (groups, cuts) sums vectors against each group's total; NaN if a side is empty."""
    for group in range(len(lefts)):
        for cut in range(lefts.shape[1]):
            left, total = lefts[group, cut], totals[group]
            is_cut = 0 < left[WEIGHT] < total[WEIGHT]
            scores[group, cut] = cut_score(left, total, params, logs) if is_cut else np.nan
