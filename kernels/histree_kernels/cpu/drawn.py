"""Search nodes that each drew a few features: count only those, then bound and refine at once.

Parents and children draw different features, so no histogram is kept or subtracted.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.amounts import BLOCK_ROWS, amount_space, stage_amounts
from histree_kernels.cpu.bounds import BoundSpace, bound_feature, bound_space
from histree_kernels.cpu.columns import LOOK_AHEAD, gather_codes
from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.histogram import sum_bins
from histree_kernels.cpu.intrinsics import add_vector, prefetch, stay_scalar
from histree_kernels.cpu.quantise import gain_of
from histree_kernels.cpu.refine import Dataset, RefineSpace, refine_feature, refine_space
from histree_kernels.records import (
    NO_FEATURE,
    NO_SCORE,
    REFINE_JOB,
    Array,
    Record,
    Rules,
    bin_layout,
)

_LINE, _ROW_PENALTY = 64, 2


class DrawnSpace(NamedTuple):
    """One thread's scratch arrays."""

    features: Array  # that the node drew
    histograms: Array  # (drawn features, 256, channels)
    ceilings: Array  # (drawn features, 257): of each bin, and then of all
    amounts: Array
    codes: Array  # (drawn features, entries)
    is_open: Array
    job: Array
    bounds: BoundSpace
    refine: RefineSpace


def drawn_space(n_rows: int, n_drawn: int, rules: Rules) -> DrawnSpace:
    """Allocate a DrawnSpace."""
    n_channels, counter = bin_layout(rules)
    return DrawnSpace(
        features=np.empty(n_drawn, np.int64),
        histograms=np.empty((n_drawn, 256, n_channels), counter),
        ceilings=np.empty((n_drawn, 257)),
        amounts=amount_space(),
        codes=np.empty((n_drawn, n_rows + _LINE), np.uint8),
        is_open=np.empty(256, np.bool_),
        job=np.zeros(1, REFINE_JOB),
        bounds=bound_space(rules),
        refine=refine_space(n_rows, n_rows, rules),
    )


@inline
def _count_block(codes: Array, amounts: Array, rules: Rules, width: int, counts: Array) -> None:
    weights, seconds, squares = amounts[0], amounts[1], amounts[2]
    if rules.n_classes == 0:
        for i in range(len(codes)):
            add_vector(counts, codes[i] * 4, (seconds[i], 1, weights[i], squares[i]))
    elif rules.is_weighted:
        for i in range(len(codes)):
            counts[np.uintp(codes[i] * width + seconds[i])] += weights[i]
            counts[np.uintp(codes[i] * width + width - 1)] += 1
    else:
        for i in range(len(codes)):
            counts[np.uintp(codes[i] * width + seconds[i])] += weights[i]


@inline
def _gather_by_row(by_row: Array, features: Array, rows: Array, first: int, codes: Array) -> None:
    for i in range(len(rows)):
        later = np.int64(rows[np.uintp(min(i + LOOK_AHEAD, len(rows) - 1))]) * by_row.shape[1]
        prefetch(by_row, later + features[0])
        prefetch(by_row, later + features[-1])
        row = by_row[rows[i]]
        for j in range(len(features)):
            stay_scalar()
            codes[j, np.uintp(first + i)] = row[np.uintp(features[j])]


@helper
def _count(
    node: Record, features: Array, data: Dataset, rules: Rules, flat: Array, space: DrawnSpace
) -> None:
    offsets, width = data.bins.offsets, space.histograms.shape[2]
    for j in range(len(features)):
        counts = flat[j]
        for i in range((offsets[features[j] + 1] - offsets[features[j]]) * width):
            counts[i] = 0
    # Take the layout in which fewer lines of the cache are touched.
    n_rows, n_features = data.bins.by_row.shape
    by_column = len(features) * min(n_rows // _LINE, node.stop - node.start)
    is_sparse = (node.stop - node.start) * (n_features // _LINE + 1) * _ROW_PENALTY < by_column
    for start in range(node.start, node.stop, BLOCK_ROWS):
        rows = data.sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
        stage_amounts(node, start, len(rows), data.sample, space.amounts)
        first = start - node.start
        if is_sparse:
            _gather_by_row(data.bins.by_row, features, rows, first, space.codes)
        for j in range(len(features)):
            codes = space.codes[j][first : first + len(rows)]
            if not is_sparse:
                gather_codes(data.bins.by_column[features[j]], rows, codes)
            _count_block(codes, space.amounts, rules, width, flat[j])


@kernel
def search_drawn(
    nodes: Array,
    is_drawn: Array,
    data: Dataset,
    rules: Rules,
    splits: Array,
    split_codes: Array,
    flat: Array,
    space: DrawnSpace,
) -> None:
    """Write each node's best SPLIT, and each entry's code in that feature.

    `flat` is `space.histograms` with the last two axes joined. If the Rules are unweighted but the
    Sample is not, a row counts as many rows as its integer weight.
    """
    bins, bounds, job = data.bins, space.bounds, space.job[0]
    for i in range(len(nodes)):
        node, split, n_drawn = nodes[i], splits[i], 0
        for feature in range(is_drawn.shape[1]):
            if is_drawn[i, feature]:
                space.features[n_drawn], n_drawn = feature, n_drawn + 1
        features, bar = space.features[:n_drawn], 0.0
        if n_drawn:
            _count(node, features, data, rules, flat, space)
        for j in range(n_drawn):
            first, last = bins.offsets[features[j]], bins.offsets[features[j] + 1]
            histogram, ceilings = space.histograms[j][: last - first], space.ceilings[j]
            if j == 0:
                sum_bins(bounds.total, histogram, rules)
            floor, ceilings[256] = bound_feature(
                histogram, bins.is_mixed[first:last], node, rules, bounds
            )
            bar = max(bar, floor)
            for code in range(last - first - 1 if ceilings[256] >= bar else 0):
                ceilings[code] = bounds.ceilings[code]

        split.feature, split.score = NO_FEATURE, NO_SCORE
        for k in range(len(bounds.total)):
            stay_scalar()
            space.refine.sweep.total[k] = bounds.total[k]
        for j in range(n_drawn):
            if space.ceilings[j, 256] < bar:
                continue
            n_bins = bins.offsets[features[j] + 1] - bins.offsets[features[j]]
            for code in range(n_bins - 1):
                space.is_open[code] = space.ceilings[j, code] >= bar
            job.feature, job.stop_bin = features[j], n_bins - 1
            histogram = space.histograms[j][:n_bins]
            refine_feature(
                job,
                node,
                histogram,
                space.is_open,
                space.codes[j],
                data,
                rules,
                split,
                space.refine,
            )
            bar = max(bar, split.score)
        for j in range(n_drawn):
            if features[j] == split.feature:
                codes, kept = space.codes[j], split_codes[node.start : node.stop]
                for entry in range(len(kept)):
                    kept[entry] = codes[entry]
        split.gain = gain_of(split.score, node, rules)
