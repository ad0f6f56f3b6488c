"""Score sums that were added up over the partitions of a cluster.

These read no rows, so they run on the host for every device.
"""

from histree_kernels.cpu.compilation import kernel
from histree_kernels.cpu.criteria import cut_score, is_allowed, midpoint, xlogx
from histree_kernels.cpu.histogram import add_bin, bin_size, clear, sum_bins
from histree_kernels.cpu.quantise import gain_of
from histree_kernels.cpu.subsets import add_sums
from histree_kernels.cpu.sweep import Sweep, offer
from histree_kernels.records import (
    MISSING_UNSEEN,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    WEIGHT,
    Array,
    Rules,
)


@kernel
def sweep_open_bins(
    nodes: Array,
    feature: int,
    bins: tuple[Array, Array, Array, Array],
    tallies: tuple[Array, Array],
    rules: Rules,
    splits: Array,
    sweep: Sweep,
) -> None:
    """Fill one SPLIT of one node with the best cut in or between a feature's open bins.

    `bins` is the histogram, the edges, and which bins are open and mixed. `tallies` is the distinct
    values of those that are both, in rising order, and their sums.
    """
    (histogram, edges, is_open, is_mixed), (values, sums) = bins, tallies
    node, split, left, total = nodes[0], splits[0], sweep.left, sweep.total
    missing_code = len(histogram) - 1
    has_missing = bin_size(histogram, missing_code, rules)[0] > 0
    sum_bins(total, histogram, rules)
    split.feature, split.score = NO_FEATURE, NO_SCORE
    for side in range(1 + has_missing):
        missing = side if has_missing else MISSING_UNSEEN
        clear(left)
        if side:
            add_bin(left, histogram, missing_code, rules)
        low, follows_known, i = 0.0, False, 0
        for code in range(len(histogram)):
            rows_to_come = bin_size(histogram, code, rules)[0]
            is_known = is_open[code] if code < missing_code else side == 0
            is_tallied = code < missing_code and is_known and is_mixed[code]
            while rows_to_come > 0:
                value = values[i] if is_tallied else edges[code]
                is_cut = follows_known and is_known
                if is_cut and is_allowed(left[ROWS], left[WEIGHT], total, node, rules):
                    score = cut_score(left, total, rules, sweep.logs)
                    offer(split, score, feature, midpoint(low, value), missing)
                if is_tallied:
                    add_sums(left, sums[i], 1)
                    rows_to_come, i = rows_to_come - sums[i, ROWS], i + 1
                else:
                    add_bin(left, histogram, code, rules)
                    rows_to_come = 0
                low, follows_known = value, is_known
    split.gain = gain_of(split.score, node, rules)


@kernel
def take_xlogx(values: Array) -> None:
    """Replace each x by x log2 x, rounded as in every kernel."""
    for i in range(len(values)):
        values[i] = xlogx(values[i])
