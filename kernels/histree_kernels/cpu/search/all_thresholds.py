"""Score every cut, with none ruled out, for those who want to see them all."""

import numpy as np

from histree_kernels.cpu.columns import value_at
from histree_kernels.cpu.criteria.interface import cut_score, gain_of
from histree_kernels.cpu.jit import kernel
from histree_kernels.cpu.search.best_threshold import midpoint
from histree_kernels.cpu.search.blocks import FullSortWorkspace
from histree_kernels.cpu.search.sorted_rows import build_order
from histree_kernels.cpu.search.sweep import MISSING_RANK, id_of, rank_of
from histree_kernels.cpu.statistics.rows import add_row, clear, quantise_row
from histree_kernels.records import (
    NO_FEATURE,
    RIGHT,
    WEIGHT,
    CandidateMatrix,
    Columns,
    Float64Matrix,
    Int64Cube,
    Int64Matrix,
    Nodes,
    Sample,
    SplitParams,
)


@kernel
def score_every_threshold(
    root: Nodes,
    columns: Columns,
    sample: Sample,
    params: SplitParams,
    splits: CandidateMatrix,
    workspace: FullSortWorkspace,
) -> None:
    """Score the cuts of `columns[0]` in `root[0]`, which holds every entry.

    `splits` is (entries, 2): the cut after each entry in sorted order, with the missing rows on
    the right and on the left. Where there is no such cut, the feature is NO_FEATURE.
    """
    node = root[0]
    column = columns[0]
    ids = workspace.ids
    order = workspace.order
    sweep = workspace.sweep
    clear(sweep.total)
    for entry in range(len(ids)):
        quantise_row(sweep.row_stats, entry, node, sample, entry, params)
        add_row(sweep.total, sweep.row_stats, entry, node, params)
        splits[entry, 0].feature = splits[entry, 1].feature = NO_FEATURE
    build_order(column, sample.rows, ids, order, workspace.sorting)
    has_missing = rank_of(order[-1]) == MISSING_RANK
    for side in range(1 + has_missing):
        clear(sweep.left)
        for item in order:
            if side and rank_of(item) == MISSING_RANK:
                add_row(sweep.left, sweep.row_stats, id_of(item), node, params)
        for i in range(len(order) - 1):
            add_row(sweep.left, sweep.row_stats, id_of(order[i]), node, params)
            next_rank = rank_of(order[i + 1])
            if rank_of(order[i]) == next_rank or (side and next_rank == MISSING_RANK):
                continue
            split = splits[i, side]
            is_left_heavier = 2 * sweep.left[WEIGHT] > sweep.total[WEIGHT]
            low = value_at(column, sample.rows[id_of(order[i])])
            split.threshold = midpoint(low, value_at(column, sample.rows[id_of(order[i + 1])]))
            split.feature = 0
            split.missing_branch = RIGHT - (side if has_missing else is_left_heavier)
            split.score = cut_score(sweep.left, sweep.total, node, params)
            split.gain = gain_of(split.score, node, params)


@kernel
def score_sums(
    lefts: Int64Cube, totals: Int64Matrix, root: Nodes, params: SplitParams, gains: Float64Matrix
) -> None:
    """Fill the gain of (groups, cuts) sums vectors, out of each group's total, in a root's scale.

    It is NaN if a side is empty.
    """
    node = root[0]
    for group in range(len(lefts)):
        total = totals[group]
        for cut in range(lefts.shape[1]):
            left = lefts[group, cut]
            gains[group, cut] = np.nan
            if 0 < left[WEIGHT] < total[WEIGHT]:
                gains[group, cut] = gain_of(cut_score(left, total, node, params), node, params)
